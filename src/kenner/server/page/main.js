// Starts the page, and draws the view that the address names.

import { keepToken } from "./api.js";
import { h } from "./dom.js";
import { startHeader, updateHeader } from "./header.js";
import { follow } from "./jobs.js";
import { empty, field, form, load } from "./parts.js";
import { go, model, refreshStatus, remember, route, state } from "./state.js";
import ask from "./views/ask.js";
import data from "./views/data.js";
import entity from "./views/entity.js";
import overview from "./views/overview.js";
import query from "./views/query.js";
import relations from "./views/relations.js";
import review from "./views/review.js";

const VIEWS = new Map(
  Object.entries({ "": overview, ask, data, entity, query, relations, review }),
);
const main = document.getElementById("view");
let leaving = new AbortController();

function tokenForm() {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const submit = () => {
    keepToken(input.value.trim());
    draw();
  };
  return empty(
    "This server needs its token",
    h("p", "It is at the end of the link that `kenner serve` printed."),
    form(".row", submit, field("Token", input), h("button.primary", "Continue")),
  );
}

const notFound = () => empty("There is no such page", h("a", { href: "#/" }, "Go to the overview"));

function draw() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const { view, values } = route();
  if (values.token) {
    keepToken(values.token);
    remember({ token: null }); // so that links can be shared without it
  }
  load(main, async () => {
    try {
      if (!state.status) await refreshStatus();
    } catch (error) {
      if (error.status === 401) return tokenForm();
      throw error;
    }
    if (state.status.job) follow(state.status.job);
    updateHeader();
    const page = h(
      "div.page",
      await (model() ? (VIEWS.get(view) ?? notFound) : data)(values, signal),
    );
    if (!signal.aborted) document.title = `${page.querySelector("h1, h3")?.textContent} · kenner`;
    return page;
  });
}

startHeader();
state.events.addEventListener("redraw", draw);
addEventListener("hashchange", () => {
  draw();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
// A file that misses the drop zone would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(
    name,
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
}
draw();
