// The small pieces that the views are made of.

import { fill, h, svg } from "./dom.js";
import { percent, sentence } from "./format.js";
import { href } from "./state.js";

export const spinner = (text = "Loading…") => h("p.loading", { role: "status" }, text);
export const empty = (title, ...rest) => h("div.empty", h("h3", title), rest);
export const heading = (title, lead, ...actions) =>
  h(
    "header.heading",
    h("div", h("h1", title), lead && h("p.lead", lead)),
    h("div.actions", actions),
  );
export const card = (title, ...rest) => h("section.card", title && h("h2", title), rest);
export const field = (label, control) => h("label.field", h("span", label), control);
export const entityLink = (id, label) =>
  h("a", { href: href("entity", { id }), title: id }, label ?? id);
export const notices = (texts) =>
  texts?.length > 0 &&
  h(
    "ul.notices",
    texts.map((text) => h("li", sentence(text))),
  );
export const problem = (message, ...rest) =>
  h("div.problem", { role: "alert" }, h("p", sentence(message)), rest);

export function toast(message, isProblem = false) {
  const note = h(isProblem ? "p.toast.bad" : "p.toast", sentence(message));
  fill(document.getElementById("toasts"), note);
  setTimeout(() => note.remove(), isProblem ? 12_000 : 4000);
}

/** A button that ignores clicks while its action runs, and reports a failure. */
export function button(selector, content, action) {
  const element = h(`button${selector}`, { type: "button" }, content);
  element.addEventListener("click", async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toast(error.message, true);
    } finally {
      element.ariaBusy = null;
    }
  });
  return element;
}

/** Let a double click, or a held Enter key, count as one click. */
export function onlyOnce(element) {
  const drop = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  element.addEventListener("click", (event) => event.detail > 1 && drop(event), true);
  element.addEventListener("keydown", (e) => e.repeat && e.key === "Enter" && drop(e), true);
  return element;
}

export function form(selector, onsubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit();
  };
  return h(`form${selector}`, { onsubmit: submit }, children);
}

/** `choices` are [value, label] pairs. */
export function select(choices, chosen, attributes = {}) {
  const options = choices.map(([value, label]) =>
    h("option", { value: String(value), selected: String(value) === String(chosen ?? "") }, label),
  );
  return h("select", attributes, options);
}

const turns = new WeakMap();

/** Show in `place` what `work` builds, with loading and error states. The latest call wins. */
export function load(place, work, text) {
  const turn = {};
  turns.set(place, turn);
  const show = (content) => turns.get(place) === turn && fill(place, content);
  show(spinner(text));
  const retry = () => load(place, work, text);
  const isPassing = ({ status }) => !status || status >= 429;
  (async () => work())().then(show, (error) =>
    show(problem(error.message, isPassing(error) && button("", "Try again", retry))),
  );
  return place;
}

export function bar(share) {
  const filled = svg("rect", { width: `${100 * (share ?? 0)}%`, height: "100%" });
  return svg("svg.bar", { "aria-hidden": "true" }, filled);
}

export const chance = (probability) =>
  h("span.chance", probability != null && bar(probability), h("b", percent(probability)));
export const standing = ({ known, probability }) =>
  known && (probability ?? 1) === 1 ? h("span.tag", "stored") : chance(probability);

/** A fact with labels, as one line. */
export function statement(fact, { linked = false } = {}) {
  const end = (role) =>
    linked ? entityLink(fact[role], fact[`${role}_label`]) : h("span", fact[`${role}_label`]);
  const when = fact.time && [" ", h("span.tag", fact.time)];
  return h("span.statement", end("head"), " ", h("i", fact.relation_label), " ", end("tail"), when);
}

/** `columns` are [heading, cell of a row, whether it is a number]. */
export function table(columns, rows) {
  const cell = (tag, content, isNumber) => h(isNumber ? `${tag}.number` : tag, content);
  const head = h(
    "tr",
    columns.map(([title, , isNumber]) => cell("th", title, isNumber)),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      columns.map(([, of, isNumber]) => cell("td", of(row), isNumber)),
    ),
  );
  return h("div.scrolls", { tabindex: 0 }, h("table", h("thead", head), h("tbody", body)));
}

export const figures = (pairs) =>
  h(
    "dl.figures",
    pairs.filter(Boolean).map(([value, label]) => h("div", h("dt", label), h("dd", value))),
  );

export function confirmed(title, text, verb) {
  const choices = [
    h("button", { value: "" }, "Cancel"),
    h("button.primary", { value: "yes" }, verb),
  ];
  const buttons = onlyOnce(h("form.actions", { method: "dialog" }, choices));
  const dialog = h("dialog", { "aria-label": title }, h("h2", title), h("p", text), buttons);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}

/** A button that opens the file chooser. */
export function fileButton(selector, label, onfiles) {
  const input = h("input", { type: "file", multiple: true, hidden: true });
  input.addEventListener("change", () => {
    if (input.files.length) onfiles([...input.files]);
    input.value = "";
  });
  return [button(selector, label, () => input.click()), input];
}
