// The decisions so far: change them, export them, and apply them to the model.

import { download, get, post, remove } from "../api.js";
import { decide, decisionButton, FACT_WORDS, PAIR_WORDS, verdictTag } from "../deciding.js";
import { fill, h } from "../dom.js";
import { count, counted, percent } from "../format.js";
import * as parts from "../parts.js";
import { announce, can, model, redraw, refreshStatus } from "../state.js";
import { pairLine, pairLinks } from "./findings.js";

const { button, card, field, select, toast } = parts;
const MOST_LISTED = 500;
const TABLES = { csv: "CSV", xlsx: "Excel", tsv: "TSV", parquet: "Parquet", jsonl: "JSON Lines" };
const FORMATS = {
  facts: {
    ...TABLES,
    ttl: "Turtle",
    graphml: "GraphML",
    cypher: "Cypher script",
    sql: "SQL script",
    ru: "SPARQL Update",
  },
  pairs: { ...TABLES, ttl: "Turtle", "sssom.tsv": "SSSOM" },
};
const USES = {
  facts: "A script adds the accepted facts to your database and removes the rejected.",
  pairs: "Give this file to “kenner merge --pairs” to merge them in your own files.",
};
const isPair = (row) => "other" in row;
const listing = new Intl.ListFormat("en");

function changesText({ accepted, rejected, merged, kept_apart: apart, unsaved }) {
  const changes = [
    accepted && counted(accepted, "accepted fact"),
    rejected && counted(rejected, "rejected fact"),
    merged && counted(merged, "merged pair"),
    apart && `${counted(apart, "pair")} kept apart`,
    unsaved &&
      `${counted(unsaved, "decision")} applied before this fit, which the page heeds but the file lacks`,
  ];
  return listing.format(changes.filter(Boolean));
}

function applying(waiting) {
  const changes = changesText(waiting);
  const apply = button(".primary", "Apply to the model", async () => {
    const text = `This rewrites ${model().file}, with ${changes}.`;
    if (!(await parts.confirmed("Apply the decisions?", text, "Apply"))) return;
    const { notices } = await post("decisions/apply");
    await refreshStatus();
    toast([`Applied to ${model().file}.`, ...notices].join(" "));
    redraw();
  });
  apply.disabled = !changes || !can("apply");
  const status = changes ? `Still to apply: ${changes}.` : "The model agrees with every decision.";
  const text = can("apply")
    ? status
    : "This method cannot be updated. Export the decisions, and fit again.";
  return card("Apply", h("p", text), h("div.row", apply));
}

function exporting(rows) {
  const pairs = rows.filter(isPair).length;
  const sets = [
    rows.length > pairs && [
      ["facts", "All facts"],
      ["facts accepted", "Accepted facts"],
      ["facts rejected", "Rejected facts"],
    ],
    pairs > 0 && [["pairs", "All pairs"]],
  ];
  const [format, use] = [h("select"), h("p.muted")];
  const which = select(sets.filter(Boolean).flat(), null, { onchange: offer });

  function offer() {
    const [[of], before] = [which.value.split(" "), format.value];
    const options = Object.entries(FORMATS[of]).map(([value, name]) =>
      h("option", { value }, name),
    );
    fill(format, options).value = before in FORMATS[of] ? before : "csv";
    use.textContent = USES[of];
  }

  const save = button("", "Export", async () => {
    const [of, verdict] = which.value.split(" ");
    const name = `${verdict ?? "decisions"}${of === "pairs" ? "-on-pairs" : ""}.${format.value}`;
    const headers = await download("decisions/export", { of, verdict, format: format.value }, name);
    const notices = JSON.parse(headers.get("kenner-notices"));
    if (notices.length) toast(notices.join(" "));
  });
  offer();
  return card(
    "Export",
    h("div.row", field("Decisions on", which), field("Format", format), save),
    use,
  );
}

/** The list is drawn anew even after a refusal, which means that it was out of date. */
const changing = (label, work) => decisionButton(".quiet", label, () => work().finally(redraw));

function change(row) {
  if (!row.applied) return changing("Undo", () => remove(`decisions/${row.id}`));
  if (row.status === "foreign") return null;
  const [verdict, choice] =
    row.verdict === "accepted" ? ["rejected", "reject"] : ["accepted", "accept"];
  if (!isPair(row)) return changing(FACT_WORDS[choice][0], () => decide(row, verdict, row));
  const { entity, other } = row;
  return changing(PAIR_WORDS[choice][0], () => post("decisions/pairs", { entity, other, verdict }));
}

function subject(row) {
  const linked = row.status !== "foreign";
  if (!isPair(row)) return parts.statement(row, { linked });
  return (linked ? pairLinks : pairLine)(row);
}

function inModel({ status, pending }) {
  if (status === "foreign") return h("span.muted", "lacks a name");
  return pending ? "to apply" : h("span.muted", "agrees");
}

/** The first row of a batch that can still be undone offers to undo all of it. */
function batchButtons(rows) {
  const batches = Map.groupBy(
    rows.filter((row) => row.batch && !row.applied),
    (row) => row.batch,
  );
  return (row) => {
    const own = batches.get(row.batch) ?? [];
    const undo = () => remove(`batches/${row.batch}`);
    return own.length > 1 && own[0] === row && changing(`Undo all ${count(own.length)}`, undo);
  };
}

export async function decided() {
  const [waiting, facts, pairs] = await Promise.all(
    ["decisions/waiting", "decisions", "decisions/pairs"].map((path) => get(path)),
  );
  const rows = [...facts, ...pairs].sort((a, b) => b.id - a.id);
  announce("waiting", rows.filter(({ pending }) => pending).length);
  if (!rows.length) {
    return card(null, parts.empty("No decisions yet", h("p", "What you decide is listed here.")));
  }
  const when = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const undoAll = batchButtons(rows);
  const columns = [
    ["Fact or pair", subject],
    ["Decision", (row) => verdictTag(row, isPair(row) ? PAIR_WORDS : FACT_WORDS)],
    ["Model", inModel],
    ["Chance shown", ({ probability }) => percent(probability), true],
    ["When", (row) => h("span.muted", when.format(new Date(row.decided))), true],
    ["", (row) => [undoAll(row), change(row)], true],
  ];
  return [
    h("div.columns", applying(waiting), exporting(rows)),
    card(
      ["Decisions ", h("small", count(rows.length))],
      parts.table(columns, rows.slice(0, MOST_LISTED)),
      rows.length > MOST_LISTED &&
        h("p.muted", `These are the latest ${MOST_LISTED}. An export holds all.`),
    ),
  ];
}
