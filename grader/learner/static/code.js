// CodeMirror in place of a text box, which it keeps up to date so that the form works as before.

import { defaultKeymap, history, historyKeymap, indentLess, indentMore, undo } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { Annotation, EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

const INDENT = "    ";
const notTyped = Annotation.define();
const setFaults = StateEffect.define();
const faults = StateField.define({
  create: () => Decoration.none,
  update: (marks, change) => change.effects.find((each) => each.is(setFaults))?.value ?? marks.map(change.changes),
  provide: (field) => EditorView.decorations.from(field),
});

export function codeEditor(area) {
  let tabIndents = false; // Not until something is typed or clicked here, nor after Escape, so a keyboard passes by.
  const view = new EditorView({
    doc: area.value,
    extensions: [
      lineNumbers(),
      history(),
      python(),
      syntaxHighlighting(classHighlighter),
      highlightSpecialChars({ addSpecialChars: /\u00a0/ }),
      bracketMatching(),
      indentOnInput(),
      indentUnit.of(INDENT),
      EditorState.tabSize.of(4),
      EditorView.lineWrapping,
      faults,
      keymap.of([
        { key: "Tab", run: () => tabIndents && indentMore(view), shift: () => tabIndents && indentLess(view) },
        { key: "Mod-Enter", run: () => true }, // The page's key for Check.
        ...defaultKeymap,
        ...historyKeymap,
      ]),
      EditorView.domEventObservers({
        keydown: ({ key }) => ["Tab", "Shift"].includes(key) || (tabIndents = key !== "Escape"),
        pointerdown: () => (tabIndents = true),
        blur: () => (tabIndents = false),
      }),
      EditorView.contentAttributes.of({ "aria-labelledby": area.labels[0].id, "aria-describedby": "keys", tabindex: 0 }),
      EditorView.updateListener.of(({ docChanged, state, transactions }) => {
        if (!docChanged) return;
        area.value = state.doc.toString();
        if (!transactions.some((each) => each.annotation(notTyped))) area.dispatchEvent(new Event("input", { bubbles: true }));
      }),
    ],
  });
  area.labels[0].addEventListener("click", () => view.focus());
  area.labels[0].removeAttribute("for");
  area.after(view.dom);
  if (document.activeElement === area) view.focus();
  area.hidden = true;
  const lineAt = (number) => view.state.doc.line(Math.min(number, view.state.doc.lines));

  return {
    setText: (insert) => view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert }, annotations: notTyped.of(true) }),
    run: (name) => ({ indentMore, indentLess, undo })[name](view),

    goTo(number) {
      view.dispatch({ selection: { anchor: lineAt(number).to }, scrollIntoView: true });
      view.focus();
    },

    // Each has the number of a line, and the characters of it to underline.
    mark(places) {
      const marks = places.flatMap(({ line: number, start, end }) => {
        const line = lineAt(number);
        const [from, to] = [start, end].map((offset) => Math.min(line.from + offset, line.to));
        const underline = from < to ? [Decoration.mark({ class: "fault" }).range(from, to)] : [];
        return [Decoration.line({ class: "faulty-line" }).range(line.from), ...underline];
      });
      view.dispatch({ effects: setFaults.of(Decoration.set(marks, true)) });
      // Only the editor's own box is scrolled: on a phone, the page must stay with the feedback.
      const top = places.length && view.lineBlockAt(lineAt(places[0].line).from).top - view.scrollDOM.scrollTop;
      const height = view.scrollDOM.clientHeight;
      if (top < 0 || top > height - 40) view.scrollDOM.scrollBy(0, top - height / 2);
    },
  };
}
