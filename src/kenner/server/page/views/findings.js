// The three kinds of finding: how each is worded, listed and shown in full.

import { get } from "../api.js";
import { FACT_WORDS, PAIR_WORDS } from "../deciding.js";
import { h } from "../dom.js";
import { explain, reasonsFor } from "../explanation.js";
import { count, counted, percent } from "../format.js";
import { entityLink, statement } from "../parts.js";
import { sideBySide } from "./pair.js";

const IMPLIED = "It only follows from stored facts, by transitivity.";
export const factText = (fact) => statement({ ...fact, time: null }).textContent;

/** A row brings its own reasons, unless an earlier release found it or an undo brought it back. */
async function factReasons(fact, cited, known) {
  const found = fact.reasons ? { ...fact, labels: cited } : await explain(fact);
  const ends = { [fact.head]: fact.head_label, [fact.tail]: fact.tail_label };
  const labels = {
    entities: { ...found.labels.entities, ...ends },
    relations: { ...found.labels.relations, [fact.relation]: fact.relation_label },
  };
  const reasons = found.reasons.filter(({ kind }) => kind !== "shares");
  // The probability changes with each decision, so only the headline has it.
  const [picture, sentences, ...rest] = reasonsFor({
    ...found,
    reasons,
    labels,
    known,
    probability: null,
  });
  return [sentences, picture, rest];
}

const FACTS = {
  listed: "facts",
  words: FACT_WORDS,
  ends: ["head", "tail"],
  text: factText,
  title: (fact) => statement(fact, { linked: true }),
  line: (fact) => [
    statement(fact),
    fact.implied && [" ", h("span.tag", { title: IMPLIED }, "implied")],
  ],
  noun: "fact",
  right: "to be true",
};

const suggest = {
  ...FACTS,
  tab: "Missing",
  search: "Find missing facts",
  about: "kenner looks through the graph for the facts that it most likely lacks.",
  heading: "Likeliest to be missing",
  question: (fact) => `The graph lacks this fact. ${fact.implied ? IMPLIED : "Is it true?"}`,
  meaning: "chance that it is true",
  tally: (share, decided) => `You accepted ${share} of ${counted(decided, "suggestion")}`,
  details: (fact, labels) => factReasons(fact, labels, false),
};

const audit = {
  ...FACTS,
  tab: "Wrong",
  search: "Find wrong facts",
  about: "kenner judges each stored fact by the others, and looks for the fact that was meant.",
  heading: "Likeliest to be wrong",
  words: { ...FACT_WORDS, replace: ["Replace", "Replaced"] },
  question: ({ twin }) =>
    `The graph has this fact${twin ? ` and its twin, “${factText(twin)}”` : ""}. Is it true?`,
  meaning: "chance that it is true",
  line: (fact) => [statement(fact), fact.instead && h("small", `Perhaps: ${changed(fact)}`)],
  tally: (share, decided) => `You rejected ${share} of ${counted(decided, "doubted fact")}`,
  /** A third choice, for the rows that it suits. */
  offer: {
    choice: "replace",
    key: "I",
    suits: ({ instead }) => Boolean(instead),
    text: (fact) => `${factText(fact)} by ${factText(fact.instead)}`,
    show: ({ instead }) => [
      h("p", "Instead: ", statement(instead, { linked: true })),
      h(
        "small",
        `If the stored fact is wrong, this was meant with a chance of ${percent(instead.share)}.`,
      ),
    ],
  },
  details: (fact, labels) => factReasons(fact, labels, true),
};

/** The part of a fact that its correction changes, or all of it. */
function changed(fact) {
  const roles = ["head", "relation", "tail"].filter((role) => fact[role] !== fact.instead[role]);
  return roles.length === 1 ? fact.instead[`${roles[0]}_label`] : factText(fact.instead);
}

const pairTitle = (name) => (pair) =>
  h("span.statement", name(pair, "entity"), " ", h("i", "and"), " ", name(pair, "other"));
export const pairLine = pairTitle((pair, end) => h("span", pair[`${end}_label`]));
export const pairLinks = pairTitle((pair, end) => entityLink(pair[end], pair[`${end}_label`]));

const duplicates = {
  listed: "pairs",
  words: { ...PAIR_WORDS, swap: ["Merge into the second", "Merged"] },
  ends: ["entity", "other"],
  text: (pair) => pairLine(pair).textContent,
  title: pairLine,
  line: pairLine,
  noun: "pair",
  right: "to be one thing",
  tab: "Doubled",
  search: "Find doubled entities",
  about:
    "kenner compares the names, descriptions and facts of entities, to find those that are one.",
  heading: "Likeliest to be doubled",
  question: () => "The graph has both. Are they one thing?",
  meaning: "chance that they are one",
  tally: (share, decided) => `You merged ${share} of ${counted(decided, "pair")}`,
  offer: {
    choice: "swap",
    key: "S",
    suits: () => true,
    isForOne: true,
    text: (pair) => `${pair.entity_label} into ${pair.other_label}`,
  },
  async details(pair) {
    const both = await Promise.all(this.ends.map((end) => get("entity", { entity: pair[end] })));
    const reason = ({ kind, text }) => h("li", h("div", h("span.tag", kind), h("span", text)));
    return [h("ul.reasons.brief", pair.reasons.map(reason)), sideBySide(pair, both)];
  },
};

export const KINDS = { suggest, audit, duplicates };

/** What the probabilities say of several rows together. */
export function expectation(kind, rows) {
  if (rows.some(({ probability }) => probability == null)) return "";
  const sum = Math.round(rows.reduce((total, { probability }) => total + probability, 0));
  return `Expect ${sum ? `about ${count(sum)}` : "none"} of them ${kind.right}.`;
}
