// From files to a model: upload, see how they were read, correct that, and fit or measure.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, size } from "../format.js";
import { isRunning, job, jobPanel, startJob, whenDone } from "../jobs.js";
import { button, card, empty, field, heading, problem, select } from "../parts.js";
import { reading } from "../reading.js";
import { savedModels, serve } from "../saved.js";
import { go, href, model, remember } from "../state.js";
import { dropZone } from "../uploading.js";

const FILES_NAMED = 4;

function fitting(upload, values, signal) {
  const budget = h("input", {
    type: "number",
    min: 0.05,
    max: 90,
    step: "any",
    placeholder: "no limit",
    value: values.minutes,
    oninput: () => remember({ minutes: budget.value }),
  });
  const choices = ["refuse", "accept"].map((name) => [name, name]);
  const gap = select(choices, values.gap, { onchange: () => remember({ gap: gap.value }) });
  const farTimes = h("div", { hidden: true }, field("Far times", gap));
  const fit = button(
    ".primary",
    "Fit a model",
    () =>
      budget.reportValidity() &&
      startJob("fit", {
        upload: upload.id,
        options: upload.options,
        minutes: Number(budget.value) || null,
        allow_gap: gap.value === "accept",
      }),
  );
  function onread(found) {
    fit.disabled = !found || Boolean(found.error);
    if (found) farTimes.hidden = !found.summary?.times;
  }
  const kept = `It is saved as a new file${model() ? `; ${model().file} stays as it is` : ""}.`;
  const start = h("div.row", field("Minutes at most", budget), farTimes, fit, h("p.muted", kept));
  return [reading(upload, "fit", onread), card("3. Fit", jobPanel("fit", signal, start))];
}

function measuring(upload, values, signal) {
  const measure = button(".primary", "Measure", () =>
    startJob("evaluate", { upload: upload.id, options: upload.options }),
  );
  const onread = (found) => (measure.disabled = !found || Boolean(found.error));
  const start = h("div.row", measure, h("p.muted", "The fit's own figures stay as they are."));
  return [reading(upload, "test", onread), card("3. Measure", jobPanel("evaluate", signal, start))];
}

function opening({ id }) {
  const open = button(".primary", "Open this model", () => serve(`uploads/${id}/open`));
  return card(null, empty("This is a kenner model", h("p", "It is kept as a new file."), open));
}

async function start() {
  const lead = "kenner learns from your facts which ones are missing, how likely each is, and why.";
  const saved = savedModels(await get("models"));
  const servers = h(
    "p.muted",
    "This page connects to no database server. For PostgreSQL or a SPARQL endpoint, run ",
    h("code", "kenner fit URL -o my.kenner"),
    " and drop that model here.",
  );
  return [
    heading(model() ? "Fit a new model" : "Start from your graph", lead),
    model() ? [dropZone(), servers, saved] : [saved, dropZone(), servers],
  ];
}

export default async function data(values, signal) {
  const id = values.upload ?? (isRunning("fit") ? job.upload : null);
  if (!id) return start();
  const isTest = values.use === "test" && Boolean(model());
  const again = h(
    "a.button",
    { href: href(isTest ? "" : "data") },
    isTest ? "Back to the overview" : "Choose other files",
  );
  const upload = await get(`uploads/${encodeURIComponent(id)}`).catch((error) => {
    if (error.status !== 404) throw error;
    return { error };
  });
  if (upload.error) return problem(upload.error.message, again);
  whenDone([isTest ? "evaluate" : "fit"], signal, () => go("", isTest ? {} : { time: null }));
  const files = upload.files.map(({ name, bytes }) => `${name} (${size(bytes)})`);
  if (files.length > FILES_NAMED)
    files.push(`and ${count(files.splice(FILES_NAMED - 1).length)} more`);
  const steps = isTest ? measuring : upload.is_model ? opening : fitting;
  return [
    heading(isTest ? `Measure ${model().file}` : "Your files", files.join(", "), again),
    steps(upload, values, signal),
  ];
}
