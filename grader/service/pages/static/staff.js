// The staff's forms work without this. With it, a refusal appears beside the form, which keeps what was typed and
// chosen; a mark's effect appears as it is typed; and progress keeps itself up to date.

const TYPING_MS = 150;
const POLL_MS = 500;

async function ask(address, body) {
  const response = await fetch(address, { method: body ? "POST" : "GET", body, headers: { Accept: "text/html" } });
  return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

function say(form, text, isError) {
  const line = Object.assign(document.createElement("p"), { textContent: text, className: isError ? "note error" : "muted" });
  form.querySelector(".answer").replaceChildren(line);
}

// Gives where the form led, or throws why it led nowhere.
async function send(form) {
  const fields = new FormData(form);
  const size = [...fields.values()].reduce((sum, each) => sum + (each.size ?? 0), 0);
  if (size > form.dataset.most) throw new Error(`That is more than ${form.dataset.most / 2 ** 20} MB. Split it, and upload each part.`);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const { response, page } = await ask(form.getAttribute("action"), body).catch(() => {
    throw new Error("The server did not answer. Try again: nothing is done twice.");
  });
  if (page.querySelector("[name=token]")) throw new Error("Your sign-in has ended, so nothing was done. Copy what you typed, and reload the page.");
  if (!response.ok) throw new Error((page.querySelector("#refusal, main p") ?? page.body).textContent);
  return { address: response.url, page };
}

function whenSent(form, act) {
  let isBusy = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    await act().catch((error) => say(form, error.message, true));
    isBusy = false;
  });
}

function sendInPlace(form) {
  whenSent(form, async () => {
    say(form, "Sending…");
    const { address } = await send(form);
    form.querySelector(".answer").replaceChildren();
    if (form.id !== "confirm") location.assign(address);
    else if (address === location.href) location.reload();
    else location.replace(address);
  });
}

// The button confirms the effect that is on the screen. If that is not of what is typed now, it first shows that.
function previewAsTyped(form) {
  let shown = null, edits = 0, timer;
  async function preview() {
    const edit = ++edits;
    const { address, page } = await send(form).catch((error) => ({ page: error }));
    if (edit !== edits) return;
    if (!address) return say(form, page.message, true);
    shown = page.querySelector("#confirm");
    if (shown) form.querySelector(".answer").replaceChildren(page.querySelector("#effect"));
    else say(form, "The server is busy. Try again.", true);
  }
  form.addEventListener("input", () => {
    [shown, edits] = [null, edits + 1];
    clearTimeout(timer);
    if (form.checkValidity()) timer = setTimeout(preview, TYPING_MS);
    else form.querySelector(".answer").replaceChildren();
  });
  whenSent(form, async () => {
    clearTimeout(timer);
    if (!shown) return preview();
    const confirmation = shown;
    shown = null;
    location.assign((await send(confirmation)).address);
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      form.requestSubmit();
    }
  });
}

async function followProgress() {
  const { page } = await ask(location.href).catch(() => ({ page: document }));
  const working = page.querySelector("#working");
  if (!working) return location.reload();
  document.querySelector("#working").replaceChildren(...working.cloneNode(true).childNodes);
  setTimeout(followProgress, POLL_MS);
}

for (const form of document.querySelectorAll("[data-action]")) ("live" in form.dataset ? previewAsTyped : sendInPlace)(form);
for (const choice of document.querySelectorAll(".finder select, .finder [type=checkbox]")) {
  // Not by the arrow keys, each press of which is a change.
  choice.addEventListener("change", () => choice.matches(":hover") && choice.form.requestSubmit());
}
document.addEventListener("keydown", (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.target.matches("textarea"));
  const skip = document.querySelector("#skip");
  if (skip && isPlain && event.key.toLowerCase() === "n") {
    event.preventDefault();
    const isTyped = [...document.querySelectorAll("[data-live] :is(input, textarea)")].some((each) => each.value !== each.defaultValue);
    if (!isTyped || confirm("Go on without giving the mark that you typed?")) skip.click();
  }
});
if (document.querySelector("#working")) setTimeout(followProgress, POLL_MS);
