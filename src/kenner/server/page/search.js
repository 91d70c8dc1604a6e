// The search for entities, with its list of matches, by keyboard or mouse.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";
import { toast } from "./parts.js";
import { go, time } from "./state.js";

let lists = 0;

export function entitySearch(placeholder) {
  const list = h("ul.suggestions", { role: "listbox", id: `suggestions-${++lists}`, hidden: true });
  const input = h("input", {
    type: "search",
    placeholder,
    role: "combobox",
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": "Search entities",
    "aria-autocomplete": "list",
    "aria-expanded": "false",
    "aria-controls": list.id,
  });
  let matches = [];
  let options = [];
  let active = 0;
  let latest = null; // the search that has yet to answer

  function show(found) {
    [matches, latest, list.hidden] = [found ?? [], null, !found];
    input.ariaExpanded = String(Boolean(found));
    options = matches.map(option);
    const note = (text) => h("li.none", { role: "presentation" }, text);
    const isRespelt = matches[0]?.approximate;
    fill(
      list,
      isRespelt && note("No name matches exactly. These are close:"),
      options.length ? options : note("No name matches."),
    );
    activate(0);
  }

  function option(match, place) {
    const { id, label, types, facts } = match;
    const about = [types[0], id !== label && id, counted(facts, "fact")].filter(Boolean);
    const onmousedown = (event) => {
      event.preventDefault();
      pick(match);
    };
    const attributes = { role: "option", id: `${list.id}-${place}`, onmousedown };
    return h("li", attributes, h("b", label), h("small", about.join(" · ")));
  }

  function activate(place) {
    input.removeAttribute("aria-activedescendant");
    if (!options.length) return;
    active = (place + options.length) % options.length;
    options.forEach((item, i) => (item.ariaSelected = String(i === active)));
    input.setAttribute("aria-activedescendant", options[active].id);
    options[active].scrollIntoView({ block: "nearest" });
  }

  function pick({ id }) {
    show(null);
    input.value = "";
    go("entity", { id });
  }

  input.addEventListener("input", () => {
    if (!input.value.trim()) return show(null);
    const own = get("search", { text: input.value, time: time() })
      .catch((error) => toast(error.message, true))
      .then((found) => latest === own && show(found));
    latest = own;
  });
  input.addEventListener("blur", () => show(null));
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && options.length) {
      event.preventDefault();
      activate(active + step);
    } else if (event.key === "Escape") show(null);
    else if (event.key === "Enter" && !event.isComposing) {
      await latest; // a quick typist means the match for all that was typed
      if (matches.length) pick(matches[active]);
    }
  });
  return h("div.completing", input, list);
}
