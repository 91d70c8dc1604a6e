// The model at a glance: its size, its accuracy, what its graph lacks, and its reliability.

import { download, get, remove } from "../api.js";
import { reliabilityPlot } from "../charts.js";
import { completeness } from "../completeness.js";
import { h } from "../dom.js";
import { counted, duration, fixed, percent, sizes } from "../format.js";
import { job, jobPanel, whenDone } from "../jobs.js";
import * as parts from "../parts.js";
import { newerModel } from "../saved.js";
import { can, go, href, model, redraw, refreshStatus } from "../state.js";
import { sendFiles } from "../uploading.js";

const { button, card, empty, figures, fileButton, heading, load, notices, toast } = parts;

const ranking = (first, inTen, mrr) => [
  [percent(first), "right answer first"],
  [percent(inTen), "in the top 10"],
  [fixed(mrr), "mean reciprocal rank"],
];

function ofTheFit(report) {
  const { mrr, mrr_low: low, mrr_high: high, popularity_mrr: popular } = report;
  if (mrr == null) {
    return h("p.muted", "The fit measured none: it had too few facts, or continued another model.");
  }
  const on = report.added ? "facts added since an earlier export" : "facts that the fit held out";
  const interval =
    low != null &&
    ` The 95% interval of the mean reciprocal rank is ${fixed(low)} to ${fixed(high)}.`;
  const warning =
    "The model found no pattern in this graph: it does no better than always offering the " +
    "commonest answers.";
  return [
    figures([
      ...ranking(report.hits_at_1, report.hits_at_10, mrr),
      popular != null && [fixed(popular), "by popularity alone"],
    ]),
    h("p.muted", `On ${counted(report.questions, "question")} from ${on}.`, interval),
    report.found_a_pattern === false && notices([warning]),
  ];
}

function ofATestFile({ evaluation, can_remove_evaluation: isRemovable }) {
  const forget = button(".quiet", "Remove", async () => {
    await remove("evaluation");
    redraw();
  });
  return h(
    "section.tested",
    h("header.titled", h("h3", `On ${evaluation.on}`), isRemovable && forget),
    figures(ranking(evaluation["hits@1"], evaluation["hits@10"], evaluation.mrr)),
    h("p.muted", `From ${counted(evaluation.questions, "question")}.`),
    notices(evaluation.notices),
  );
}

function reliability({ evaluation }, signal) {
  async function check(files) {
    try {
      go("data", { upload: (await sendFiles(files)).id, use: "test" });
    } catch (error) {
      toast(error.message, true);
    }
  }
  const chooser = fileButton("", "Measure on a test file…", check);
  if (!evaluation?.reliability.length) {
    const why = evaluation
      ? "This model had too little data to give probabilities."
      : "Give true facts that the model has not seen, to check its answers against.";
    return jobPanel("evaluate", signal, empty("No plot yet", h("p", why), chooser));
  }
  const text =
    `Measured on ${evaluation.on ?? "facts kept back from the fit"}, where each question lacks ` +
    "an answer. On the diagonal, answers are right as often as the model says. They lie " +
    `${percent(evaluation.calibration_error)} from it on average. Bars are two standard errors.`;
  const plot = reliabilityPlot(evaluation.reliability);
  return jobPanel("evaluate", signal, plot, h("p.muted", text), chooser);
}

function nextSteps() {
  const step = (view, title, text) => h("a", { href: href(view) }, h("b", title), h("span", text));
  return h(
    "div.steps",
    step("entity", "Explore", "See what an entity is missing, and why."),
    step("review", "Review", "Decide on what is missing, wrong or doubled."),
    can("query") && step("query", "Query", "Get the answers that need a missing fact."),
    step("relations", "Relations", "See what the model has learned of each."),
  );
}

export default async function overview(values, signal) {
  const [saved] = await Promise.all([get("models"), refreshStatus()]);
  whenDone(["fit", "evaluate"], signal, redraw);
  const { file, method, summary, report, evaluation, waiting } = model();
  const how = ["default", "history"].includes(method) ? "" : ` with ${method}`;
  const unapplied = waiting > 0 && [
    " ",
    h("a", { href: href("review", { tab: "decided" }) }, counted(waiting, "decision")),
    ` ${waiting > 1 ? "are" : "is"} not applied to it yet.`,
  ];
  const save = button("", "Download the model", () => download("model", {}, file));
  const gaps = async () => completeness(await get("gaps"));
  const measures = [
    card("Graph", figures(sizes(summary))),
    !model().time_kind && card("How complete it is", load(h("div.stack"), gaps)),
    card("Accuracy", ofTheFit(report), evaluation?.on && ofATestFile(model())),
  ];
  return [
    heading(file, [`Fitted${how} in ${duration(report.seconds)}.`, unapplied], save),
    newerModel(saved),
    job?.kind === "fit" && job.state === "done" && notices(job.notices),
    h(
      "div.columns.wide-first",
      h("div.stack", measures),
      h("div.stack", card("Reliability", reliability(model(), signal)), nextSteps()),
    ),
  ];
}
