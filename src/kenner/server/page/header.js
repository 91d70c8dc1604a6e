// The bar at the top: views, search, the running job, the date control and the theme.

import { entitySearch } from "./completion.js";
import { fill, h, shortcuts } from "./dom.js";
import { isRunning, job, TITLES } from "./jobs.js";
import { button, field } from "./parts.js";
import { announce, can, href, model, redraw, remember, route, state, time } from "./state.js";

const isDark = matchMedia("(prefers-color-scheme: dark)");
const [finder, working, when] = [
  entitySearch("Search entities  ( / )"),
  h("a.loading"),
  h("div.when"),
];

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

function dateControl({ time_kind: kind, next_time: next }) {
  const type = kind === "step" ? "number" : next.includes("T") ? "datetime-local" : "date";
  const input = h("input", { type, value: time() ?? next, step: 1 });
  let waiting;
  // A date field reports a change at each digit typed.
  input.addEventListener("change", () => {
    clearTimeout(waiting);
    waiting = setTimeout(() => {
      remember({ time: input.value });
      redraw();
    }, 400);
  });
  return field("Forecast for", input);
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
  if (!when.contains(document.activeElement))
    fill(when, model()?.time_kind && dateControl(model()));
}

export function startHeader() {
  finder.hidden = working.hidden = true;
  fill(document.getElementById("tools"), working, when, finder, themeButton());
  shortcuts({ "/": () => finder.firstChild.focus() });
  document
    .getElementById("skip")
    .addEventListener("click", () => document.getElementById("view").focus());
  state.events.addEventListener("status", updateHeader);
  state.events.addEventListener("job", () => {
    working.hidden = !isRunning();
    working.title = TITLES[job.kind];
    working.textContent = working.title.split(" ")[0];
    working.href =
      { fit: href("data"), evaluate: href("") }[job.kind] ?? href("review", { tab: job.kind });
  });
}
