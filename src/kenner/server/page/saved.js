// The models that earlier fits and uploads have left beside the decisions.

import { post } from "./api.js";
import { h } from "./dom.js";
import { size } from "./format.js";
import { button, card } from "./parts.js";
import { go, refreshStatus } from "./state.js";

const when = ({ saved }) =>
  new Date(saved).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** Ask the server to serve another model, and show it. */
export async function serve(path, body) {
  await post(path, body);
  await refreshStatus();
  go("", { time: null });
}

const opener = (selector, { file }) =>
  Object.assign(
    button(selector, "Open", () => serve("models/open", { file })),
    { ariaLabel: `Open ${file}` },
  );

export function savedModels(models) {
  if (models.every((one) => one.is_served)) return null;
  const line = (one) =>
    h(
      "li",
      h("span", h("b", one.file), h("small", `Saved ${when(one)} · ${size(one.bytes)}`)),
      one.is_served ? h("span.tag.accent", "in use") : opener("", one),
    );
  return card("Saved models", h("ul.facts", models.map(line)));
}

export function newerModel(models) {
  const newest = models.find((one) => one.is_newer);
  return (
    newest &&
    h(
      "div.offer",
      h("p", "There is a newer model: ", h("b", newest.file), `, saved ${when(newest)}.`),
      opener(".primary", newest),
    )
  );
}
