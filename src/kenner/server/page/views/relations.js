// What each relation is like, how well it is predicted, and the rules learned for it.

import { get } from "../api.js";
import { completenessOf } from "../completeness.js";
import { choose, fill, h } from "../dom.js";
import { count, counted, fixed, percent, told } from "../format.js";
import * as parts from "../parts.js";
import { can, model, remember } from "../state.js";

const { button, card, empty, figures, heading, load, statement, table } = parts;
const RULES_SHOWN = 12;
const FEW_CASES = 30;
const FEW_QUESTIONS = 10;
const WEAK = 0.1; // a rule that holds less often
const SOME = 0.05; // of a relation's facts

const shape = (cardinality) =>
  cardinality.replace("-", " to ").replace(/N/g, "many").replace(/1/g, "one");
const isTested = ({ questions }) => questions >= FEW_QUESTIONS;
const storedShare = ({ completeness, facts, missing }) =>
  completeness === "unsettled" ? null : facts / (facts + missing);

/** Each is a heading, what it is sorted by, its cell, and whether it holds numbers. */
const columnsOf = (isDated) => [
  [isDated ? "Pairs" : "Facts", (row) => row.facts, (row) => count(row.facts), true],
  !isDated && [
    "Completeness",
    storedShare,
    (row) => h("span.verdict", completenessOf(row)[0]),
    false,
  ],
  [
    "In the top 10",
    (row) => (isTested(row) ? row["hits@10"] : null),
    (row) => (isTested(row) ? percent(row["hits@10"]) : "–"),
    true,
  ],
];

function sentences(relation, all, { head_type: head, tail_type: tail }) {
  const { label, symmetry, questions } = relation;
  const inverse = all.find((one) => one.relation === relation.inverse);
  const backwards = (share, name) => [
    `For ${percent(share)} of its facts, Y `,
    h("i", name),
    " X is stored too.",
  ];
  const typed = (variable, type) =>
    type && [`${variable} is usually of the type `, h("b", type), ". "];
  return [
    (head || tail) && [typed("X", head), typed("Y", tail)],
    symmetry >= SOME && backwards(symmetry, label),
    inverse && backwards(relation.inverse_share, inverse.label),
    relation.completeness && completenessOf(relation)[1],
    isTested(relation)
      ? `When stored facts were hidden, the right answer was in the top 10 for ` +
        `${percent(relation["hits@10"])} of ${counted(questions, "question")}.`
      : "Too few of its facts were tested to say how well it is predicted.",
  ].filter(Boolean);
}

function rule({ rule: text, support, cases }) {
  const record = `Held in ${count(support)} of ${counted(cases, "case")}`;
  const share = cases < FEW_CASES ? h("span.tag", "few cases") : h("b", percent(support / cases));
  return h("li", h("span", text, h("small", record)), share);
}

function ruleList(rules) {
  const { strong = [], weak = [] } = Object.groupBy(rules, ({ support, cases }) =>
    support < WEAK * cases ? "weak" : "strong",
  );
  const list = (own) => own.length > 0 && h("ul.facts", own.map(rule));
  const summary = h("summary", `Rules that hold in under ${percent(WEAK)} of their cases`);
  return [
    h("p.muted", "The most dependable come first. A rule with many cases counts for more."),
    list(strong),
    weak.length > 0 && h("details.folded", { open: !strong.length }, summary, list(weak)),
  ];
}

async function details(relation, all) {
  const asked = { relation: relation.relation };
  const [sample, rules] = await Promise.all([
    get("relation", asked),
    can("rules") ? get("rules", { ...asked, top: RULES_SHOWN }) : [],
  ]);
  return [
    h("h2", "X ", relation.label, " Y"),
    sample.example && h("p", "For example: ", statement(sample.example, { linked: true })),
    figures([
      [fixed(relation.tails_per_head, 1), "Y for each X, on average"],
      [fixed(relation.heads_per_tail, 1), "X for each Y"],
    ]),
    h(
      "ul.remarks",
      sentences(relation, all, sample).map((words) => h("li", words)),
    ),
    h("h3", "Rules"),
    rules.length ? ruleList(rules) : h("p.muted", "The model has no rules for this relation."),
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
  const shown = [
    [
      "Relation",
      (row) => row.label.toLowerCase(),
      (row) => [links.get(row), h("small", shape(row.cardinality))],
      false,
    ],
    ...columnsOf(model().time_kind).filter(Boolean),
  ];
  let [sortedBy, sign] = [1, -1];

  function show(relation) {
    choose(links.values(), links.get(relation));
    load(stage, () => details(relation, all));
  }

  function pick(relation) {
    remember({ relation: relation.relation });
    show(relation);
    if (stage.offsetTop > list.offsetTop) stage.scrollIntoView();
  }

  const sorters = shown.map(([title, , , isNumber], place) =>
    button(".link", title, () => {
      [sortedBy, sign] = [place, place === sortedBy ? -sign : isNumber ? -1 : 1];
      draw();
      sorters[place].focus();
    }),
  );

  function draw() {
    const key = shown[sortedBy][1];
    const compare = (a, b) => (a == null) - (b == null) || sign * (a > b ? 1 : -(a < b));
    const rows = all
      .filter(({ label }) => label.toLowerCase().includes(filter.value.toLowerCase()))
      .sort((a, b) => compare(key(a), key(b)));
    const columns = shown.map(([, , cell, isNumber], place) => [sorters[place], cell, isNumber]);
    fill(list, rows.length ? table(columns, rows) : empty("No relation matches"));
    const sorted = list.querySelectorAll("th")[sortedBy];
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
    h("div.columns.at-top", card(null, list), stage),
  ];
}
