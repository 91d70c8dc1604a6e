// What each relation is like, how well it is predicted, and the rules learned for it.

import { get } from "../api.js";
import { choose, fill, h } from "../dom.js";
import { count, fixed, percent, told } from "../format.js";
import { button, card, chance, empty, figures, heading, load, table } from "../parts.js";
import { can, model, remember } from "../state.js";

const missing = (number, { missing_low: low, missing_high: high }) =>
  h("span.estimate", count(number), " ", h("small", `${count(low)} to ${count(high)}`));

const COLUMNS = [
  ["label", "Relation"],
  ["facts", "Facts", count],
  ["missing", "Missing", missing],
  ["cardinality", "Shape", String],
  ["symmetry", "Both ways", percent],
  ["mrr", "MRR", (number) => fixed(number)],
  ["questions", "Tested", (number) => count(number ?? 0)],
];

async function details(relation, all) {
  const inverse = all.find((one) => one.relation === relation.inverse);
  const rules = can("rules") ? await get("rules", { relation: relation.relation, top: 12 }) : [];
  const rule = ({ rule: text, confidence, support, cases }) =>
    h(
      "li",
      h("span", text, h("small", `Held in ${count(support)} of ${count(cases)} cases`)),
      chance(confidence),
    );
  return [
    h("h2", relation.label),
    figures([
      [fixed(relation.tails_per_head, 1), "tails a head"],
      [fixed(relation.heads_per_tail, 1), "heads a tail"],
      relation["hits@10"] != null && [percent(relation["hits@10"]), "in the top 10"],
    ]),
    relation.text && h("p", relation.text),
    inverse &&
      h(
        "p",
        `${percent(relation.inverse_share)} of its facts are stored backwards as `,
        h("i", inverse.label),
        ".",
      ),
    relation.type && h("p.muted", `Its vectors suggest a relation of ${relation.type}.`),
    h("h3", "Rules"),
    rules.length
      ? h("ul.facts", rules.map(rule))
      : h("p.muted", "The model has no path rules for this relation."),
  ];
}

export default async function relations(values) {
  const all = await get("relations");
  const [list, stage] = [h("div.listing"), h("section.card.stage")];
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter relations",
    oninput: () => draw(),
  });
  const links = new Map(
    all.map((one) => [one, button(".link", told(one.label, one.relation, all), () => pick(one))]),
  );
  const shown = COLUMNS.filter(([key]) => key !== "missing" || !model().time_kind);
  let order = ["facts", -1];

  function show(relation) {
    choose(links.values(), links.get(relation));
    load(stage, () => details(relation, all));
  }

  function pick(relation) {
    remember({ relation: relation.relation });
    show(relation);
    if (stage.offsetTop > list.offsetTop) stage.scrollIntoView();
  }

  const sorters = shown.map(([key, title]) => {
    const sorter = button(".link", title, () => {
      order = [key, order[0] === key ? -order[1] : key === "label" ? 1 : -1];
      draw();
      sorter.focus();
    });
    return sorter;
  });

  function draw() {
    const [key, sign] = order;
    const rows = all.filter(({ label }) =>
      label.toLowerCase().includes(filter.value.toLowerCase()),
    );
    rows.sort(
      (a, b) =>
        (a[key] == null) - (b[key] == null) || sign * (a[key] > b[key] ? 1 : -(a[key] < b[key])),
    );
    const columns = shown.map(([name, , text], i) => [
      sorters[i],
      (row) => (text ? text(row[name], row) : links.get(row)),
      Boolean(text),
    ]);
    fill(list, rows.length ? table(columns, rows) : empty("No relation matches"));
    const sorted = list.querySelectorAll("th")[shown.findIndex(([name]) => name === key)];
    sorted?.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  }

  draw();
  show(all.find(({ relation }) => relation === values.relation) ?? all[0]);
  return [
    heading(
      "Relations",
      "What each is like, how well it was predicted in the fit, and the rules behind that.",
      filter,
    ),
    h("div.columns", card(null, list), stage),
  ];
}
