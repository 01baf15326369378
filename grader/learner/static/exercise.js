// An exercise's page: saving as one types, Check, and the marks in the editor. Its form also works without this.

import { keepDraft } from "./draft.js";
import { serverOf } from "./server.js";

const form = document.getElementById("editor");
const [status, choice, feedback, notice] = ["saved", "choice", "feedback", "notice"].map((id) => document.getElementById(id));
const server = await serverOf(form);
const { state } = server;
const boxes = [...form.querySelectorAll("[data-entry]")];
const fields = () => Object.fromEntries(boxes.map((box) => [box.name, box.value]));
const asText = (values) => (boxes.length > 1 ? boxes.map(({ name }) => `${name} = ${values[name]}`).join("\n") : values[boxes[0].name]);
let editor; // CodeMirror, for code, once it has loaded.
let checked = asText(fields()); // The text that the feedback is about.
let isChecking = false;

function say(element, text, isTrouble = false) {
  if (element.textContent !== text) element.textContent = text;
  element.classList.toggle("failed", isTrouble);
}

const page = {
  fields,
  setFields(values) {
    for (const box of boxes) box.value = values[box.name];
    editor?.setText(values.code);
    noteChange();
  },
  saving: () => status.classList.contains("failed") || say(status, "Saving…"),
  async saved(state, isInConflict) {
    say(status, isInConflict ? "Kept aside until you choose." : state.status, isInConflict);
    document.getElementById("sign-in-again").hidden = true;
    const readings = !isInConflict && (await state.readings); // On a site they come later, from Python.
    for (const output of readings ? form.querySelectorAll("output") : []) output.innerHTML = readings[output.dataset.reading];
  },
  failed({ message, mayPass, needsSignIn }) {
    say(status, `Not saved. ${message}${mayPass ? " Your text stays here, and saving is tried again." : ""}`, true);
    document.getElementById("sign-in-again").hidden = !needsSignIn;
  },
  ask(question, answer) {
    if (choice.contains(document.activeElement) && !question) form.querySelector("[contenteditable], [data-entry]:not([hidden])").focus();
    const isNew = choice.hidden;
    choice.hidden = !question;
    if (!question) return;
    for (const words of choice.querySelectorAll("[data-reason]")) words.hidden = !words.dataset.reason.split(" ").includes(question.reason);
    choice.querySelector("pre").textContent = asText(question.fields);
    for (const button of choice.querySelectorAll("button")) button.onclick = () => answer(button.value === "other");
    if (isNew) choice.scrollIntoView({ block: "nearest" }); // On a phone it may be far above the line being typed.
  },
};
const draft = keepDraft(page, server, server.place, state);

function noteChange() {
  say(notice, feedback.querySelector("[data-faults]") && asText(fields()) !== checked ? "You have changed your answer since this feedback." : "");
}

function markFaults() {
  const found = feedback.querySelector("[data-faults]")?.dataset.faults;
  const faults = found && asText(fields()) === checked ? JSON.parse(found) : [];
  editor?.mark(faults.filter((each) => each.line));
  for (const box of boxes) box.ariaInvalid = faults.some((each) => each.name === box.name) ? "true" : null;
}

async function check() {
  if (isChecking || !form.querySelector("[value=check]")) return;
  const sent = fields();
  isChecking = feedback.ariaBusy = true;
  say(notice, "Checking…");
  draft.flush();
  try {
    feedback.innerHTML = await server.check(sent);
    checked = asText(sent);
    noteChange();
    markFaults();
    document.getElementById("announcement").textContent = feedback.querySelector(".verdict").textContent;
  } catch (failure) {
    say(notice, `Not checked. ${failure.message}`, true);
  }
  isChecking = feedback.ariaBusy = false;
  const pane = feedback.closest(".pane");
  pane.scrollTop = 0;
  if (pane.getBoundingClientRect().top > innerHeight * 0.7) scrollBy(0, pane.getBoundingClientRect().top - innerHeight / 2);
}

// An example or a plot opens below the paragraph that names it.
async function illustrate(link) {
  const isOpen = link.ariaExpanded === "true";
  link.ariaExpanded = !isOpen;
  if (isOpen) return link.shown.remove();
  const shown = (link.shown = Object.assign(document.createElement("div"), { textContent: "Loading…" }));
  (link.closest("p, ul, ol, table") ?? link).after(shown);
  try {
    shown.replaceChildren(new DOMParser().parseFromString(await server.page(link.href), "text/html").querySelector(".illustration"));
  } catch (failure) {
    say(shown, failure.message, true);
  }
}

form.addEventListener("input", ({ target }) => {
  if (!boxes.includes(target)) return;
  target.ariaInvalid = null;
  draft.typed();
  noteChange();
});

form.addEventListener("change", async ({ target }) => {
  if (target.type === "file" && (await draft.flush())) {
    say(status, "Sending your files…");
    form.requestSubmit(form.querySelector("[value=attach]"));
  }
});

form.addEventListener("submit", async (event) => {
  const action = event.submitter.value;
  for (const [name, value] of Object.entries(draft.stamp())) form.elements[name].value = value;
  if (["attach", "detach"].includes(action)) return;
  event.preventDefault();
  if (action === "check") return check();
  if (!(await draft.flush())) (choice.hidden ? status : choice).scrollIntoView({ block: "nearest" });
  else if (action === "hand-in") location.assign(event.submitter.dataset.address);
});

// Whatever leaves the page waits for the save. Should that fail, the browser asks.
document.addEventListener("submit", async (event) => {
  if (event.target === form || !draft.isUnsaved()) return;
  event.preventDefault();
  await draft.flush();
  event.target.submit();
});

document.addEventListener("click", async (event) => {
  const target = event.target.closest("a[href], [data-line], [data-command]");
  if (!target || target.target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (target.dataset.line) return editor?.goTo(Number(target.dataset.line));
  if (target.dataset.command) return editor.run(target.dataset.command);
  if (target.href.startsWith(`${form.action}/illustrations/`)) {
    event.preventDefault();
    illustrate(target);
  } else if (draft.isUnsaved()) {
    event.preventDefault();
    await draft.flush();
    location.assign(target.href);
  }
});

// A phone's keyboard would close if these buttons took the focus.
form.addEventListener("mousedown", (event) => event.target.dataset.command && event.preventDefault());

document.addEventListener("keydown", (event) => {
  const act = (event.ctrlKey || event.metaKey) && { Enter: check, s: draft.flush }[event.key];
  if (!act) return;
  event.preventDefault();
  act();
});

document.body.classList.add("scripted");
if (JSON.stringify(Object.entries(fields()).sort()) !== JSON.stringify(Object.entries(state.fields).sort())) draft.typed(); // Before this ran.
markFaults();
if (form.dataset.editor) {
  const loaded = await import("./code.js").catch(reportError); // The text box does the same work.
  editor = loaded?.codeEditor(form.elements.code);
  form.classList.toggle("has-editor", Boolean(editor));
  markFaults();
}
