// Building elements. Strings only ever become text nodes, so a name can never become markup.

const isShown = (child) => child != null && child !== false && child !== "";
const nodes = (children) => children.flat(Infinity).filter(isShown);

function build(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(rest));
  return element;
}

/** h("a.button", {href, onclick}, ...children); the attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

/** Mark one child of a list as the chosen one. */
export function choose(items, chosen) {
  for (const item of items) item.setAttribute("aria-current", String(item === chosen));
}

/** Call `actions[key]` for plain key presses outside fields and dialogs. */
export function shortcuts(actions, signal) {
  const listener = (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    const isTyping = event.target.closest("input, textarea, select, dialog");
    if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(event);
  };
  document.addEventListener("keydown", listener, { signal });
}
