// The review's frame: its tabs, and the search that fills a queue.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, sentence, told } from "../format.js";
import { jobPanel, startJob, whenDone } from "../jobs.js";
import { button, card, empty, field, heading, select } from "../parts.js";
import { announce, can, href, redraw, route, state, time } from "../state.js";
import { decided } from "./decided.js";
import { KINDS } from "./findings.js";
import { queue } from "./queue.js";

async function searchable(name, signal) {
  const kind = KINDS[name];
  const isOfFacts = kind.listed === "facts";
  const [found, relations] = await Promise.all([
    get(`queues/${name}`),
    isOfFacts ? get("search", { kind: "relation", top: 1000 }) : [],
  ]);
  const relation = select(
    [["", "All relations"], ...relations.map(({ id, label }) => [id, told(label, id, relations)])],
    route().values.relation ?? found.relation,
  );
  const search = button(
    found.searched ? "" : ".primary",
    found.searched ? "Search again" : kind.search,
    () => startJob(name, isOfFacts ? { relation: relation.value || null, time: time() } : {}),
  );
  const controls = h("div.row", isOfFacts && field("Search in", relation), search);
  whenDone([name], signal, redraw);
  announce("waiting", found.waiting);
  if (!found.searched) {
    const invitation = empty("Nothing to review yet", h("p", kind.about), controls);
    return card(null, jobPanel(name, signal, invitation));
  }
  // The page has no control for the bound that one notice of `duplicates` names.
  const said = found.notices.filter((text) => !text.includes("--min-probability"));
  const panel = jobPanel(
    name,
    signal,
    controls,
    said.map((text) => h("p.muted", sentence(text))),
  );
  return queue(name, found, panel, signal);
}

export default async function review(values, signal) {
  const tabs = [
    ...Object.keys(KINDS).filter((name) => name === "duplicates" || can(name)),
    "decided",
  ];
  const tab = tabs.includes(values.tab) ? values.tab : tabs[0];
  const waiting = h("small");
  const showWaiting = ({ detail }) =>
    (waiting.textContent = detail ? ` ${count(detail)} to apply` : "");
  state.events.addEventListener("waiting", showWaiting, { signal });
  const link = (name) =>
    h(
      "a",
      { href: href("review", { tab: name }), "aria-current": name === tab && "page" },
      KINDS[name]?.tab ?? ["Decided", waiting],
    );
  const lead = `Each decision is saved at once, in ${state.status.decisions_file}. The model takes them in when you apply them.`;
  return [
    heading("Review", lead, h("nav.tabs", { "aria-label": "Queues" }, tabs.map(link))),
    await (tab === "decided" ? decided() : searchable(tab, signal)),
  ];
}
