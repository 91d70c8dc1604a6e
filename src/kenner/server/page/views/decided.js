// The decisions so far: change them, export them, and apply them to the model.

import { download, get, post, remove } from "../api.js";
import { h } from "../dom.js";
import { decide } from "../explanation.js";
import { count, counted, percent } from "../format.js";
import * as parts from "../parts.js";
import { can, model, redraw, refreshStatus } from "../state.js";

const { button, card, field, select, toast } = parts;
const MOST_LISTED = 500;
const FORMATS = Object.entries({
  csv: "CSV",
  xlsx: "Excel",
  tsv: "TSV",
  parquet: "Parquet",
  jsonl: "JSON Lines",
  ttl: "Turtle",
  graphml: "GraphML",
  cypher: "Cypher script",
  sql: "SQL script",
  ru: "SPARQL Update",
});

function applying(rows) {
  const pending = rows.filter((row) => row.pending);
  const added = pending.filter(({ verdict }) => verdict === "accepted").length;
  const fate = model().time_kind ? "taken out" : "marked as false";
  const changes = `${counted(added, "fact")} added and ${count(pending.length - added)} ${fate}`;
  const apply = button(".primary", "Apply to the model", async () => {
    if (
      !(await parts.confirmed(
        "Apply the decisions?",
        `This rewrites ${model().file}, with ${changes}.`,
        "Apply",
      ))
    )
      return;
    await post("decisions/apply");
    await refreshStatus();
    toast(`Updated ${model().file}.`);
    redraw();
  });
  apply.disabled = !pending.length || !can("apply");
  const status = pending.length ? `Waiting: ${changes}.` : "The model agrees with every decision.";
  const text = can("apply")
    ? status
    : "This method cannot be updated. Export the decisions, and fit again.";
  return card("Apply", h("div.row", apply, h("p.muted", text)));
}

function exporting() {
  const verdict = select([
    ["", "All decisions"],
    ["accepted", "Accepted"],
    ["rejected", "Rejected"],
  ]);
  const format = select(FORMATS);
  const save = button("", "Export", () => {
    const name = `${verdict.value || "decisions"}.${format.value}`;
    return download("decisions/export", { verdict: verdict.value, format: format.value }, name);
  });
  return card(
    "Export",
    h("div.row", field("Facts", verdict), field("Format", format), save),
    h("p.muted", "A script adds the accepted facts to your database and removes the rejected."),
  );
}

function change(row) {
  const other = row.verdict === "accepted" ? "rejected" : "accepted";
  const work = () => (row.applied ? decide(row, other) : remove(`decisions/${row.id}`));
  return button(".quiet", row.applied ? "Reverse" : "Undo", () => work().then(redraw));
}

export async function decided() {
  const all = await get("decisions");
  const rows = all.filter(({ status }) => status !== "foreign");
  const notes = parts.notices(
    [
      all.length > rows.length &&
        `Decisions on names that this model lacks are kept, but not listed: ${count(all.length - rows.length)}.`,
      rows.length > MOST_LISTED && `These are the latest ${MOST_LISTED}. An export holds all.`,
    ].filter(Boolean),
  );
  if (!rows.length) {
    return card(
      null,
      parts.empty("No decisions yet", h("p", "What you accept or reject is listed here.")),
      notes,
    );
  }
  const columns = [
    ["Fact", (row) => parts.statement(row, { linked: true })],
    ["Verdict", ({ verdict }) => h(`span.tag.${verdict}`, verdict)],
    ["Model", ({ pending }) => (pending ? "waiting" : "agrees")],
    ["Probability", ({ probability }) => percent(probability), true],
    ["", change, true],
  ];
  return [
    h("div.columns", applying(rows), exporting()),
    card(
      ["Decisions ", h("small", count(rows.length))],
      parts.table(columns, rows.slice(0, MOST_LISTED)),
      notes,
    ),
  ];
}
