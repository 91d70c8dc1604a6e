// The review's frame: its tabs, and the search that fills a queue.

import { get } from "../api.js";
import { h } from "../dom.js";
import { told } from "../format.js";
import { jobPanel, startJob } from "../jobs.js";
import { button, card, empty, field, heading, notices, select } from "../parts.js";
import { can, href, state, time } from "../state.js";
import { decided } from "./decided.js";
import { queue } from "./queue.js";

const TABS = { suggest: "Suggested", audit: "Suspect", decided: "Decided" };
const SEARCHES = {
  suggest: [
    "Find missing facts",
    "kenner looks through the graph for the facts that it most likely lacks.",
  ],
  audit: [
    "Find suspect facts",
    "kenner judges each stored fact by the others. It learns from those that you keep or remove.",
  ],
};

async function searchable(kind, signal) {
  const [found, relations] = await Promise.all([
    get(`queues/${kind}`),
    get("search", { kind: "relation", top: 1000 }),
  ]);
  const relation = select(
    [["", "All relations"], ...relations.map(({ id, label }) => [id, told(label, id, relations)])],
    found.relation,
  );
  const [verb, text] = SEARCHES[kind];
  const search = button(
    found.searched ? "" : ".primary",
    found.searched ? "Search again" : verb,
    () => startJob(kind, { relation: relation.value || null, time: time() }),
  );
  const controls = h("div.row", field("Relation", relation), search);
  if (!found.searched)
    return card(
      null,
      jobPanel(kind, signal, empty("Nothing to review yet", h("p", text), controls)),
    );
  return queue(kind, found, jobPanel(kind, signal, controls, notices(found.notices)), signal);
}

export default async function review(values, signal) {
  const tabs = Object.keys(TABS).filter((name) => name === "decided" || can(name));
  const tab = tabs.includes(values.tab) ? values.tab : tabs[0];
  const link = (name) =>
    h(
      "a",
      { href: href("review", { tab: name }), "aria-current": name === tab && "page" },
      TABS[name],
    );
  const lead = `Each decision is saved at once, in ${state.status.decisions_file}.`;
  return [
    heading("Review", lead, h("nav.tabs", { "aria-label": "Queues" }, tabs.map(link))),
    await (tab === "decided" ? decided() : searchable(tab, signal)),
  ];
}
