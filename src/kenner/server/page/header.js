// The bar at the top: views, search, the running job, the date control and the theme.

import { fill, h, shortcuts } from "./dom.js";
import { isRunning, job, TITLES } from "./jobs.js";
import { button, field } from "./parts.js";
import { entitySearch } from "./search.js";
import { announce, can, href, model, redraw, route, state, time } from "./state.js";

const isDark = matchMedia("(prefers-color-scheme: dark)");
const [finder, working] = [entitySearch("Search entities  ( / )"), h("a.loading")];
const date = h("input", { step: 1, autocomplete: "off" });
const when = h("div.when", field("Forecast for", date));
const DATE_TYPES = { "datetime-local": /^\d{4}-\d\d-\d\dT[\d:]+$/, date: /^\d{4}-\d\d-\d\d$/ };
let typing = null; // the wait for more digits

function themeButton() {
  const root = document.documentElement;
  root.style.colorScheme = localStorage.getItem("kenner-theme") ?? "";
  isDark.addEventListener("change", () => announce("theme"));
  const toggle = button(".quiet.theme", "", () => {
    const system = isDark.matches ? "dark" : "light";
    const next = (root.style.colorScheme || system) === "dark" ? "light" : "dark";
    root.style.colorScheme = next === system ? "" : next;
    localStorage.setItem("kenner-theme", root.style.colorScheme);
    announce("theme");
  });
  return Object.assign(toggle, { title: "Light or dark", ariaLabel: "Light or dark" });
}

/** The field shows the time of the page, in whatever form the address has it. */
function showDate() {
  when.hidden = !model()?.time_kind;
  if (when.hidden || typing) return;
  const value = time() ?? model().next_time;
  const type = Object.keys(DATE_TYPES).find((name) => DATE_TYPES[name].test(value)) ?? "text";
  date.type = model().time_kind === "step" ? "number" : type;
  if (date.value !== value) date.value = value;
}

function stopTyping() {
  clearTimeout(typing);
  typing = null;
}

function takeDate() {
  stopTyping();
  const isUnfinished = !date.value || (date.type !== "number" && date.value.startsWith("0"));
  if (isUnfinished || date.value === (time() ?? model().next_time)) return;
  const { view, values } = route();
  // As a step that Back undoes, but without the change of address that would take the focus.
  history.pushState(null, "", href(view, { ...values, time: date.value }));
  redraw();
}

function startDate() {
  date.addEventListener("input", () => {
    stopTyping();
    typing = setTimeout(takeDate, 400);
  });
  date.addEventListener("blur", () => {
    takeDate();
    showDate();
  });
  addEventListener("hashchange", stopTyping);
}

export function updateHeader() {
  const { view } = route();
  const links = [
    model() && ["", "Overview"],
    model() && ["entity", "Explore"],
    model() && ["review", "Review"],
    can("query") && ["query", "Query"],
    can("ask") && ["ask", "Ask"],
    model() && ["relations", "Relations"],
    state.status && ["data", "Data"],
  ];
  const current = model() ? view : "data";
  const link = ([name, title]) =>
    h("a", { href: href(name), "aria-current": name === current && "page" }, title);
  fill(document.getElementById("views"), links.filter(Boolean).map(link));
  finder.hidden = !model();
  showDate();
}

function startSearch() {
  finder.firstChild.focus();
  finder.firstChild.select();
}

export function startHeader() {
  finder.hidden = working.hidden = when.hidden = true;
  startDate();
  fill(document.getElementById("tools"), working, when, finder, themeButton());
  shortcuts({ "/": startSearch });
  document
    .getElementById("skip")
    .addEventListener("click", () => document.getElementById("view").focus());
  state.events.addEventListener("status", updateHeader);
  state.events.addEventListener("job", () => {
    working.hidden = !isRunning();
    working.title = TITLES[job.kind];
    working.textContent = working.title.split(" ")[0];
    working.href =
      { fit: href("data", { upload: job.upload }), evaluate: href("") }[job.kind] ??
      href("review", { tab: job.kind });
  });
}
