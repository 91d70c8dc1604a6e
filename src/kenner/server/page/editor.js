// The query editor: CodeMirror, with the graph's names to complete.

import { get } from "./api.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { toast } from "./parts.js";
import { nameAt, tokens } from "./sparql.js";
import {
  acceptCompletion,
  autocompletion,
  closeCompletion,
  completionKeymap,
  completionStatus,
  pickedCompletion,
} from "./vendor/codemirror-autocomplete.js";
import {
  defaultKeymap,
  history,
  historyKeymap,
  insertNewlineAndIndent,
  isolateHistory,
} from "./vendor/codemirror-commands.js";
import { StateEffect, StateField } from "./vendor/codemirror-state.js";
import { Decoration, EditorView, keymap, lineNumbers } from "./vendor/codemirror-view.js";

const theme = EditorView.theme({
  "&": { border: "1px solid var(--edge)", borderRadius: "7px", background: "var(--page)" },
  "&.cm-focused": { outline: "2px solid var(--accent)", outlineOffset: "1px" },
  ".cm-scroller": {
    maxHeight: "50vh",
    fontFamily: 'ui-monospace, "DejaVu Sans Mono", monospace',
    lineHeight: "1.6",
  },
  ".cm-content": { minHeight: "150px", padding: "10px 0", caretColor: "var(--text)" },
  ".cm-gutters": { border: "none", background: "none", color: "var(--muted)" },
  ".word": { fontWeight: "600" },
  ".variable": { color: "var(--good)" },
  ".closed, .open, .prefixed": { color: "var(--accent)" },
  ".comment": { color: "var(--muted)" },
  ".fault": { background: "var(--bad-soft)", textDecoration: "underline wavy var(--bad)" },
  ".cm-tooltip": {
    overflow: "hidden",
    border: "1px solid var(--line)",
    borderRadius: "8px",
    background: "var(--surface)",
    boxShadow: "var(--shadow)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { maxHeight: "20em", fontFamily: "inherit" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "6px 10px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": {
    background: "var(--accent-soft)",
    color: "inherit",
  },
  ".cm-completionDetail": { color: "var(--muted)", fontSize: "12.5px", fontStyle: "normal" },
});

const marked = (kind, from, to) => Decoration.mark({ class: kind }).range(from, to);
const colours = EditorView.decorations.compute(["doc"], ({ doc }) =>
  Decoration.set(tokens(doc.toString()).map(({ kind, from, to }) => marked(kind, from, to))),
);

const showFault = StateEffect.define();
const fault = StateField.define({
  create: () => Decoration.none,
  update: (old, { effects, docChanged }) =>
    effects.find((one) => one.is(showFault))?.value ?? (docChanged ? Decoration.none : old),
  provide: (field) => EditorView.decorations.from(field),
});

const nameAtCaret = ({ doc, selection }) => nameAt(doc.toString(), selection.main.head);

/** Replaces a whole name, in one step that can be undone. */
function replace(view, { from, to }, option) {
  const next = view.state.sliceDoc(to, to + 1);
  const insert = option.term + (/[ \t/|)]/.test(next) ? "" : " ");
  const isAtCaret = view.state.selection.main.head <= to;
  view.dispatch({
    changes: { from, to, insert },
    selection: isAtCaret ? { anchor: from + insert.length + (next === " " ? 1 : 0) } : undefined,
    annotations: [pickedCompletion.of(option), isolateHistory.of("full")],
    userEvent: "input.complete",
  });
}

function complete(view, option) {
  const name = nameAtCaret(view.state);
  if (name) replace(view, name, option);
}

async function options({ typed, kind }) {
  const matches = await get("query/names", { text: typed, kind }).catch((error) => {
    toast(error.message, true);
    return [];
  });
  return matches.map(({ id, label, types, facts, term }) => {
    const about = [types[0], id !== label && id, counted(facts, "fact")];
    return { label, term, detail: about.filter(Boolean).join(" · "), apply: complete };
  });
}

async function names({ state, pos }) {
  const name = nameAt(state.doc.toString(), pos);
  return name && { from: name.from, options: await options(name), filter: false };
}

// The names that were accepted before their matches came. They move with the text around them.
const [awaitName, endWait] = [StateEffect.define(), StateEffect.define()];
const awaited = StateField.define({
  create: () => [],
  update(old, { effects, changes }) {
    const given = (type) => effects.filter((one) => one.is(type)).map(({ value }) => value);
    return [...old, ...given(awaitName)]
      .filter(({ key }) => !given(endWait).includes(key))
      .map(({ key, from, to }) => ({
        key,
        from: changes.mapPos(from, 1),
        to: changes.mapPos(to, -1),
      }));
  },
});

/** A quick typist means the best match for all that was typed, though it has yet to be shown. */
function accept(view, waiting) {
  if (acceptCompletion(view)) return true;
  const name = nameAtCaret(view.state);
  if (!name?.typed || completionStatus(view.state) !== "pending") return false;
  const { from, to } = name;
  const text = view.state.sliceDoc(from, to);
  const gap = view.state.sliceDoc(to, to + 1) === " " ? undefined : { from: to, insert: " " };
  const key = Symbol();
  view.dispatch({
    changes: gap,
    selection: { anchor: to + 1 },
    effects: awaitName.of({ key, from, to }),
  });
  closeCompletion(view);
  waiting.push(
    options(name).then(([best]) => {
      const now = view.state.field(awaited).find((one) => one.key === key);
      view.dispatch({ effects: endWait.of(key) });
      if (best && view.state.sliceDoc(now.from, now.to) === text) replace(view, now, best);
    }),
  );
  return true;
}

// Typing over coloured text, Chromium would copy its style inline, against the security policy.
const typingOver = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    if (inputType !== "insertText" || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type" });
    return true;
  },
});

/** `onchange` gets the text after each edit. Ctrl+Enter calls `onrun`. */
export function editor(text, onchange, onrun) {
  // The page's security policy allows the styles of CodeMirror only in a shadow root.
  // Keys are kept from the page's shortcuts, which cannot see that this is a field.
  const element = h("query-editor", { onkeydown: (event) => event.stopPropagation() });
  const root = element.attachShadow({ mode: "open" });
  const waiting = [];
  const keys = [
    { key: "Mod-Enter", run: () => Boolean(onrun()) },
    { key: "Enter", run: (view) => accept(view, waiting) || insertNewlineAndIndent(view) },
    { key: "Tab", run: (view) => accept(view, waiting) },
  ];
  const view = new EditorView({
    doc: text,
    root,
    parent: root,
    extensions: [
      keymap.of([...keys, ...completionKeymap, ...historyKeymap, ...defaultKeymap]),
      autocompletion({
        override: [names],
        defaultKeymap: false,
        icons: false,
        interactionDelay: 0,
      }),
      [history(), lineNumbers(), EditorView.lineWrapping, theme],
      [colours, fault, awaited, typingOver],
      EditorView.contentAttributes.of({ "aria-label": "SPARQL query" }),
      EditorView.updateListener.of((one) => one.docChanged && onchange(one.state.doc.toString())),
    ],
  });
  return {
    element,
    /** Once the accepted names are complete. */
    async text() {
      await Promise.all(waiting.splice(0));
      return view.state.doc.toString();
    },
    /** Mark the token at a line and a column of `asked`, unless the text has changed since. */
    markFault(asked, line, column) {
      if (asked !== view.state.doc.toString()) return;
      const own = view.state.doc.line(line);
      const anchor = own.from + [...own.text].slice(0, column - 1).join("").length;
      const token = tokens(asked).findLast(({ from }) => from <= anchor);
      const marks = token ? [marked("fault", token.from, token.to)] : [];
      const effects = showFault.of(Decoration.set(marks));
      view.dispatch({ effects, selection: { anchor }, scrollIntoView: true });
      view.focus();
    },
  };
}
