// From files to a model: upload, see how they were read, correct that, and fit.

import { get, post, upload } from "../api.js";
import { fill, h } from "../dom.js";
import { size } from "../format.js";
import { isRunning, job, jobPanel, startJob } from "../jobs.js";
import * as parts from "../parts.js";
import { go, href, model, refreshStatus, state } from "../state.js";
import { sizes } from "./overview.js";

const { button, card, field, heading, notices, problem, select, table } = parts;
const same = (...names) => names.map((name) => [name, name]);
const ROLES = { head: "Head", relation: "Relation", tail: "Tail", time: "Time" };
const QUALIFIERS = { weight: "Weight", truth: "True or false" };
const ENCODINGS =
  "utf-8 utf-16 cp1252 cp1250 cp1251 cp1253 cp1254 latin-1 mac-roman shift_jis gb18030 big5 euc-kr";
const settings = () => ({
  header: [
    "First row",
    [
      [true, "names"],
      [false, "a fact"],
    ],
  ],
  separator: ["Separator", same("tab", "comma", "semicolon", "bar", "space")],
  date_order: [
    "Dates",
    [
      ["dmy", "day first"],
      ["mdy", "month first"],
      ["ymd", "year first"],
    ],
  ],
  format: ["Format", same(...state.status.formats)],
  encoding: ["Encoding", same(...ENCODINGS.split(" "))],
  sheet: ["Sheet", same(1, 2, 3, 4, 5, 6, 7, 8, 9)],
  skip_bad_rows: ["Bad rows", [[true, "skip"]], "stop"],
  undirected: ["Direction", [[true, "both ways"]], "as in the file"],
  separate_ids: [
    "Head 1 and tail 1",
    [
      [false, "one entity"],
      [true, "two entities"],
    ],
  ],
});
const chosen = new Map(); // each upload's options, kept while other views are open

function dropZone() {
  const progress = h("div");
  async function take(sending) {
    fill(progress, parts.spinner("Uploading…"));
    try {
      go("data", { upload: (await sending()).id });
    } catch (error) {
      fill(progress, problem(error.message));
    }
  }
  const send = (files) => take(() => upload(files, state.status.upload_bytes));
  const sample = button("", "Try a graph of countries", () => take(() => post("uploads/sample")));
  const zone = h(
    "div.drop",
    h("h2", "Drop your facts here"),
    h(
      "p",
      "A table of facts, related tables or a SQLite file, RDF, a graph export, or a kenner model.",
    ),
    h("p.muted", "Add a table with the columns id and label, and entities are shown by name."),
    h(
      "div.actions",
      parts.fileButton(".primary", "Choose files…", send),
      state.status.has_sample && sample,
    ),
    progress,
  );
  for (const name of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(name, () => zone.classList.toggle("over", name === "dragover"));
  }
  zone.addEventListener("drop", ({ dataTransfer: { files } }) => files.length && send([...files]));
  return zone;
}

function controls(preview, options, onchange) {
  function control(name, title, choices, otherwise = "detect") {
    const change = ({ target }) => {
      if (target.selectedIndex) options[name] = choices[target.selectedIndex - 1][0];
      else delete options[name];
      onchange(name);
    };
    return field(
      title,
      select([["", otherwise], ...choices], options[name], { name, onchange: change }),
    );
  }
  const columns = preview?.columns.map((title, place) => [place + 1, title]);
  const role = ([name, title]) => {
    const choices = ["head", "tail"].includes(name) ? columns : [[false, "none"], ...columns];
    return control(name, title, choices);
  };
  return [
    preview && h("div.fields", Object.entries({ ...ROLES, ...QUALIFIERS }).map(role)),
    h(
      "div.fields",
      Object.entries(settings()).map(([name, setting]) => control(name, ...setting)),
    ),
  ];
}

function firstRows({ columns, rows, roles }) {
  const column = (title, place) => {
    const role = Object.keys(roles).find((name) => roles[name] === place + 1);
    return [[title, " ", role && h("span.tag.accent", role)], (row) => row[place]];
  };
  return table(columns.map(column), rows);
}

function outcome({ error, summary, examples }) {
  if (error) return problem(error);
  const columns = Object.values(ROLES).slice(0, examples[0]?.length);
  return [
    sizes(summary),
    table(
      columns.map((title, place) => [title, (row) => row[place]]),
      examples,
    ),
    h(
      "ul.understood",
      summary.understood.map((line) => h("li", line)),
    ),
    notices(summary.notices),
  ];
}

function reading(id, signal) {
  const options = chosen.get(id) ?? chosen.set(id, {}).get(id);
  const [columns, result] = [h("div.stack"), h("div.stack")];
  const budget = h("input", {
    type: "number",
    min: 0.05,
    max: 90,
    step: "any",
    placeholder: "no limit",
  });
  const gap = select(same("refuse", "accept"), "refuse", { name: "allow_gap" });
  const farTimes = h("div", { hidden: true }, field("Far times", gap));
  const fit = button(
    ".primary",
    "Fit a model",
    () =>
      budget.reportValidity() &&
      startJob("fit", {
        upload: id,
        options,
        minutes: Number(budget.value) || null,
        allow_gap: gap.value === "accept",
      }),
  );
  let turn = 0;

  function read(changed) {
    const own = ++turn;
    fit.disabled = true;
    const work = async () => {
      const found = await post("inspect", { upload: id, options });
      if (own !== turn) return null;
      const focused = columns.contains(document.activeElement) && document.activeElement.name;
      fill(columns, found.table && firstRows(found.table), controls(found.table, options, read));
      columns.querySelector(`[name="${focused || changed}"]`)?.focus();
      fit.disabled = Boolean(found.error);
      farTimes.hidden = !(found.examples?.[0]?.length > 3); // only dated facts have a fourth part
      return outcome(found);
    };
    parts.load(result, work, "Reading…");
  }

  read();
  const kept = `It is saved as a new file${model() ? `; ${model().file} stays as it is` : ""}.`;
  const start = h("div.row", field("Minutes at most", budget), farTimes, fit, h("p.muted", kept));
  return [
    h("div.columns", card("1. Check the columns", columns), card("2. See what was read", result)),
    card("3. Fit", jobPanel("fit", signal, start)),
  ];
}

function opening(id) {
  const open = button(".primary", "Open this model", async () => {
    await post(`uploads/${id}/open`);
    await refreshStatus();
    go("", { time: null });
  });
  return card(
    null,
    parts.empty("This is a kenner model", h("p", "It is kept as a new file."), open),
  );
}

export default async function data(values, signal) {
  const id = values.upload ?? (isRunning("fit") ? job.upload : null);
  if (!id) {
    const lead =
      "kenner learns from your facts which ones are missing, how likely each is, and why.";
    return [heading(model() ? "Fit a new model" : "Start from your graph", lead), dropZone()];
  }
  const again = h("a.button", { href: href("data") }, "Choose other files");
  const found = await get(`uploads/${encodeURIComponent(id)}`).catch((error) => ({ error }));
  if (found.error) return problem(found.error.message, again);
  const files = found.files.map(({ name, bytes }) => `${name} (${size(bytes)})`).join(", ");
  return [heading("Your files", files, again), found.is_model ? opening(id) : reading(id, signal)];
}
