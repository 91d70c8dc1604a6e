// The model at a glance: its size, its accuracy, what its graph lacks, and its reliability.

import { download, get, upload } from "../api.js";
import { reliabilityPlot } from "../charts.js";
import { h } from "../dom.js";
import { count, counted, duration, fixed, percent } from "../format.js";
import { job, jobPanel, startJob } from "../jobs.js";
import * as parts from "../parts.js";
import { can, href, model, refreshStatus, state } from "../state.js";

const { button, card, empty, figures, fileButton, heading, load, notices, toast } = parts;
const GAPS_SHOWN = 8;

export function sizes(summary) {
  return figures([
    [count(summary.facts + summary.validation_facts), "facts"],
    [count(summary.entities), "entities"],
    [count(summary.relations), "relations"],
    summary.types > 0 && [count(summary.types), "types"],
    summary.times > 0 && [
      count(summary.times),
      `times, ${summary.first_time} to ${summary.last_time}`,
    ],
  ]);
}

/** The baseline was measured in the fit, so it is compared with the fit's own figure. */
function baseline({ mrr, popularity_mrr: popular, found_a_pattern: found }, isShownAbove) {
  const comparison =
    `In the fit, the mean reciprocal rank was ${fixed(mrr)}, against ${fixed(popular)} for ` +
    "always offering the commonest answers.";
  const warning =
    "The model found no pattern in this graph: it does no better than always offering the " +
    "commonest answers.";
  return [
    popular != null && !isShownAbove && h("p.muted", comparison),
    found === false && notices([warning]),
  ];
}

function accuracy({ report, evaluation }) {
  const fitted = { ...report, "hits@1": report.hits_at_1, "hits@10": report.hits_at_10 };
  const on = report.added ? "facts added since an earlier export" : "facts that the fit held out";
  const measured = evaluation ?? { ...fitted, on };
  if (measured.mrr == null) {
    return h("p.muted", "The fit measured none: it had too few facts, or continued another model.");
  }
  const interval =
    measured.mrr_low == null
      ? ""
      : ` The 95% interval of the mean reciprocal rank is ${fixed(measured.mrr_low)} to ` +
        `${fixed(measured.mrr_high)}.`;
  return [
    figures([
      [percent(measured["hits@1"]), "right answer first"],
      [percent(measured["hits@10"]), "in the top 10"],
      [fixed(measured.mrr), "mean reciprocal rank"],
      measured.popularity_mrr != null && [fixed(measured.popularity_mrr), "by popularity alone"],
    ]),
    h("p.muted", `On ${counted(measured.questions, "question")} from ${measured.on}.${interval}`),
    baseline(report, !evaluation),
    notices(evaluation?.notices),
  ];
}

async function completeness() {
  const gaps = await get("gaps");
  const line = ({ completeness: kind, text }) =>
    h("li", h("span", text), h(kind === "incomplete" ? "span.tag.accent" : "span.tag", kind));
  const others = gaps.slice(GAPS_SHOWN);
  const counts = Object.entries(Object.groupBy(others, (gap) => gap.completeness)).map(
    ([kind, own]) => `${count(own.length)} ${kind}`,
  );
  return [
    h("ul.facts", gaps.slice(0, GAPS_SHOWN).map(line)),
    others.length > 0 &&
      h("p.muted", h("a", { href: href("relations") }, "The others"), `: ${counts.join(", ")}.`),
  ];
}

function reliability({ evaluation }, signal) {
  async function measure(files) {
    try {
      await startJob("evaluate", { upload: (await upload(files, state.status.upload_bytes)).id });
    } catch (error) {
      toast(error.message, true);
    }
  }
  const chooser = fileButton("", "Measure on a test file…", measure);
  if (!evaluation?.reliability.length) {
    const why = evaluation
      ? "This model had too little data to give probabilities."
      : "Give true facts that the model has not seen, to check its answers against.";
    return jobPanel("evaluate", signal, empty("No plot yet", h("p", why), chooser));
  }
  const text =
    "An answer's share is its chance given that the question lacks an answer, as each of these " +
    "does. On the diagonal, answers are right as often as their shares say. They lie " +
    `${percent(evaluation.calibration_error)} from it on average. Bars are two standard errors.`;
  return jobPanel(
    "evaluate",
    signal,
    reliabilityPlot(evaluation.reliability),
    h("p.muted", text),
    chooser,
  );
}

function nextSteps() {
  const step = (view, title, text) => h("a", { href: href(view) }, h("b", title), h("span", text));
  return h(
    "div.steps",
    step("entity", "Explore", "See what an entity is missing, and why."),
    step("review", "Review", "Accept or reject the likeliest missing facts."),
    can("query") && step("query", "Query", "Get the answers that need a missing fact."),
    step("relations", "Relations", "See what the model has learned of each."),
  );
}

export default async function overview(values, signal) {
  await refreshStatus();
  const { file, method, summary, report } = model();
  const how = ["default", "history"].includes(method) ? "" : ` with ${method}`;
  const save = button("", "Download the model", () => download("model", {}, file));
  const measures = [card("Graph", sizes(summary)), card("Accuracy", accuracy(model()))];
  if (!model().time_kind) measures.push(card("What is missing", load(h("div"), completeness)));
  return [
    heading(file, `Fitted${how} in ${duration(report.seconds)}.`, save),
    job?.kind === "fit" && notices(job.notices),
    h(
      "div.columns.wide-first",
      h("div.stack", measures),
      h("div.stack", card("Reliability", reliability(model(), signal)), nextSteps()),
    ),
  ];
}
