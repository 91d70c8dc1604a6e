// A list of suggestions under a text field, by keyboard or mouse.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";
import { toast } from "./parts.js";
import { go } from "./state.js";

let lists = 0;

/** `find()` resolves to the matches for what is typed, or to null if there is nothing to complete. */
export function completing(input, find, onpick) {
  const list = h("ul.suggestions", { role: "listbox", id: `suggestions-${++lists}`, hidden: true });
  let matches = [];
  let active = 0;
  let latest = null; // the search that has yet to answer

  function show(found) {
    [matches, latest, list.hidden] = [found ?? [], null, !found];
    input.ariaExpanded = String(Boolean(found));
    fill(list, matches.length ? matches.map(option) : h("li.none", "No name matches."));
    activate(0);
  }

  function option(match, place) {
    const about = [
      match.types[0],
      match.id !== match.label && match.id,
      counted(match.facts, "fact"),
    ];
    const onmousedown = (event) => {
      event.preventDefault();
      pick(match);
    };
    const attributes = { role: "option", id: `${list.id}-${place}`, onmousedown };
    return h("li", attributes, h("b", match.label), h("small", about.filter(Boolean).join(" · ")));
  }

  function activate(place) {
    input.removeAttribute("aria-activedescendant");
    if (!matches.length) return;
    active = (place + matches.length) % matches.length;
    [...list.children].forEach((item, i) => (item.ariaSelected = String(i === active)));
    input.setAttribute("aria-activedescendant", list.children[active].id);
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function pick(match) {
    show(null);
    if (match) onpick(match);
  }

  input.addEventListener("input", () => {
    const own = find()
      .catch((error) => toast(error.message, true))
      .then((found) => latest === own && show(found));
    latest = own;
  });
  input.addEventListener("blur", () => show(null));
  input.addEventListener("keydown", async (event) => {
    const isPicking =
      event.key === "Enter" && !event.ctrlKey && !event.metaKey && !event.isComposing;
    if (isPicking && latest && input.tagName === "INPUT") {
      await latest; // a quick typist means the match for all that was typed
      pick(matches[0]);
      return;
    }
    if (event.key === "Escape") show(null);
    if (!matches.length) return;
    if (event.key === "ArrowDown") activate(active + 1);
    else if (event.key === "ArrowUp") activate(active - 1);
    else if (isPicking) pick(matches[active]);
    else return;
    event.preventDefault();
  });
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
  Object.assign(input, { autocomplete: "off", spellcheck: false });
  input.setAttribute("aria-controls", list.id);
  return h("div.completing", input, list);
}

export function entitySearch(placeholder) {
  const input = h("input", { type: "search", placeholder, "aria-label": "Search entities" });
  const find = async () => (input.value.trim() ? get("search", { text: input.value }) : null);
  return completing(input, find, ({ id }) => {
    input.value = "";
    go("entity", { id });
  });
}
