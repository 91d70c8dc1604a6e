// Following the server's one job, whichever view is open.

import { get, post, remove } from "./api.js";
import { fill, h } from "./dom.js";
import { duration } from "./format.js";
import { button, problem, toast } from "./parts.js";
import { announce, refreshStatus, state } from "./state.js";

export const TITLES = {
  fit: "Fitting a model",
  evaluate: "Measuring the model",
  suggest: "Looking for missing facts",
  audit: "Auditing the stored facts",
};

/** The running job, or else the last one. */
export let job = null;
export const isRunning = (kind) => job?.state === "running" && (!kind || job.kind === kind);

export async function startJob(kind, body) {
  follow(await post(`jobs/${kind}`, body));
}

export async function follow(started) {
  if (isRunning() && job.id === started.id) return;
  job = started;
  while (job.state === "running") {
    announce("job");
    await new Promise((resolve) => setTimeout(resolve, 400));
    if (job.id !== started.id) return;
    job = await get(`jobs/${job.id}`).catch((error) => ({
      ...job,
      state: "failed",
      error: error.message,
    }));
  }
  await refreshStatus().catch(() => {}); // the job's own error says that the server is gone
  const ending = { done: "finished.", cancelled: "cancelled.", failed: job.error }[job.state];
  toast(`${TITLES[job.kind]}: ${ending}`, job.state === "failed");
  announce("job");
  announce("job-ended", job);
}

/** Shows a job of this kind while it runs, and its error if it fails. `idle` shows otherwise. */
export function jobPanel(kind, signal, ...idle) {
  const [tasks, clock, failure] = [h("div.tasks"), h("span.muted"), h("div")];
  const cancel = button("", "Cancel", () => remove(`jobs/${job.id}`));
  const running = h("div.job", h("header", h("h3.loading", TITLES[kind]), clock, cancel), tasks);
  const otherwise = h("div.stack", failure, idle);

  function update() {
    otherwise.hidden = isRunning(kind);
    running.hidden = !otherwise.hidden;
    fill(failure, job?.kind === kind && job.error && problem(job.error));
    if (running.hidden) return;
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
