// Following the server's one job, whichever view is open.

import { get, post, remove } from "./api.js";
import { fill, h } from "./dom.js";
import { duration } from "./format.js";
import { button, notices, problem, toast } from "./parts.js";
import { announce, refreshStatus, state } from "./state.js";

export const TITLES = {
  fit: "Fitting a model",
  evaluate: "Measuring the model",
  suggest: "Looking for missing facts",
  audit: "Looking for wrong facts",
  duplicates: "Looking for doubled entities",
};

/** The running job, or else the last one. */
export let job = null;
export const isRunning = (kind) => job?.state === "running" && (!kind || job.kind === kind);

export async function startJob(kind, body) {
  try {
    follow(await post(`jobs/${kind}`, body));
  } catch (error) {
    // The job may have begun though its reply was lost, or one may be running from another tab.
    await refreshStatus().catch(() => {});
    if (state.status.job) follow(state.status.job);
    if (error.status || !state.status.job) throw error;
  }
}

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** The job goes on in the server while that cannot be reached, so it is not given up for that. */
async function latest(known) {
  const gone = {
    ...known,
    state: "failed",
    error: "the server was restarted, and the work was lost.",
  };
  const unlessGone = (error) => (error.status === 404 ? gone : Promise.reject(error));
  try {
    const found = await get(`jobs/${known.id}`).catch(unlessGone);
    if (found.state !== "running") await refreshStatus();
    return found.kind === known.kind ? found : gone;
  } catch {
    return { ...known, isOutOfReach: true };
  }
}

export async function follow(started) {
  if (isRunning() && job.id === started.id) return;
  job = started;
  while (job.state === "running") {
    announce("job");
    await pause(job.isOutOfReach ? 1000 : 400);
    const found = await latest(job);
    if (job.id !== started.id) return;
    job = found;
  }
  const ending = { done: "finished.", cancelled: "cancelled.", failed: job.error }[job.state];
  const isNewModel = job.kind === "fit" && job.state === "done";
  if (isNewModel) toast(`The fit has finished, and ${state.status.model.file} is now in use.`);
  else toast(`${TITLES[job.kind]}: ${ending}`, job.state === "failed");
  announce("job");
  announce("job-ended", job);
}

/** Call `action` when a job of one of these kinds succeeds, until the view is left. */
export function whenDone(kinds, signal, action) {
  const listener = ({ detail }) =>
    detail.state === "done" && kinds.includes(detail.kind) && action();
  state.events.addEventListener("job-ended", listener, { signal });
}

/** Shows a job of this kind while it runs, and its error if it fails. `idle` shows otherwise. */
export function jobPanel(kind, signal, ...idle) {
  const [tasks, clock, failure] = [h("div.tasks"), h("span.muted"), h("div")];
  const cancel = button("", "Cancel", () => remove(`jobs/${job.id}`));
  const lost = notices([
    "The server cannot be reached. This page keeps trying, and will catch up.",
  ]);
  const title = h("header", h("h3.loading", TITLES[kind]), clock, cancel);
  const running = h("div.job", title, lost, tasks);
  const otherwise = h("div.stack", failure, idle);

  function update() {
    otherwise.hidden = isRunning(kind);
    running.hidden = !otherwise.hidden;
    fill(failure, job?.kind === kind && job.error && problem(job.error));
    if (running.hidden) return;
    lost.hidden = !job.isOutOfReach;
    clock.textContent = duration(job.seconds);
    const bars = job.progress.map(({ task, share }) =>
      h("label", task, h("progress", { value: share })),
    );
    fill(tasks, bars.length ? bars : h("label", "Preparing", h("progress")));
  }

  state.events.addEventListener("job", update, { signal });
  update();
  return h("div", running, otherwise);
}
