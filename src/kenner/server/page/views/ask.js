// A question in words, answered with its reading and its evidence.

import { post } from "../api.js";
import { h } from "../dom.js";
import { count, counted, sentence } from "../format.js";
import * as parts from "../parts.js";
import { paths } from "../paths.js";
import { href, remember } from "../state.js";

const { button, card, chance, empty, entityLink, form, heading, load, notices, standing } = parts;
const [FIRST_ANSWERS, MOST_ANSWERS] = [50, 1000];
const [FACTS_DRAWN, NAMED_IN_HEADLINE] = [12, 3];

function howItWasRead({ reading, corrections, unused, query }) {
  const quoted = (words) => words.map((word) => `“${word}”`).join(", ");
  const remarks = [
    ...corrections.map(({ typed, read }) => `“${typed}” was taken for “${read}”. `),
    unused.length > 0 && `Nothing in the graph matches ${quoted(unused)}. `,
    query && h("a", { href: href("query", { q: query }) }, "Open it as a query"),
  ].filter(Boolean);
  return [
    reading && h("p", h("span.muted", "Read as "), h("b", reading)),
    remarks.length > 0 && h("p.muted", remarks),
  ];
}

/** A question with many stored answers has no one answer to put first. */
function headline({ answer, answers, confidence, kind, known, predicted }) {
  const isList = known > 1 && !["count", "yes or no"].includes(kind);
  const names = answers.slice(0, known).map(({ label }) => label);
  const listed = known > NAMED_IN_HEADLINE ? counted(known, "stored answer") : names.join(", ");
  return h(
    "header.headline",
    h("h2", isList ? listed : answer),
    predicted && [h("span.tag.guess", "predicted, not stored"), chance(confidence)],
  );
}

function evidenceFor({ answers, evidence, labels }) {
  const facts = evidence
    .filter(({ kind }) => kind !== "attribute")
    .map(({ fact: [head, relation, tail], ...rest }) => ({ head, relation, tail, ...rest }));
  const ends = facts.flatMap(({ head, tail }) => [head, tail]);
  const start = ends.find((id) => !answers.some(({ entity }) => entity === id)) ?? ends[0];
  const line = (one) => h("li", h("span", one.text), standing({ ...one, known: one.stored }));
  return (
    evidence.length > 0 && [
      h("h3", answers.length > 1 ? `Evidence for ${answers[0].label}` : "Evidence"),
      facts.length > 0 && paths("The evidence", facts.slice(0, FACTS_DRAWN), labels, { start }),
      h("ul.facts", evidence.map(line)),
    ]
  );
}

function answerList({ answers, known }, showMore) {
  const line = ({ entity, label, detail }) =>
    h("span", entity == null ? label : entityLink(entity, label), detail && h("small", detail));
  const [stored, guesses] = [true, false].map((kind) =>
    answers.filter((one) => one.known === kind),
  );
  const isCut = stored.length < known;
  const total = isCut ? `${count(stored.length)} of ${count(known)}` : count(stored.length);
  const more = known > MOST_ANSWERS ? `Show the first ${count(MOST_ANSWERS)}` : "Show all";
  return card(
    null,
    stored.length > 0 && [
      h("h2", "Stored answers ", h("small", total)),
      h(
        "ul.facts",
        stored.map((one) => h("li", line(one))),
      ),
      isCut && stored.length < MOST_ANSWERS && button("", more, showMore),
    ],
    guesses.length > 0 && [
      h("h2", "Predicted answers"),
      h(
        "ul.facts",
        guesses.map((one) => h("li", line(one), chance(one.probability))),
      ),
    ],
  );
}

function reply(found, showMore) {
  if (found.answer == null) {
    const advice = [h("p", sentence(found.reason)), howItWasRead({ ...found, unused: [] })];
    return [card(null, empty("The graph gives no answer to this", advice)), notices(found.notices)];
  }
  const note = found.note && h("p", found.note);
  const stage = card(null, headline(found), note, howItWasRead(found), evidenceFor(found));
  const list = found.answers.length > 0 && answerList(found, showMore);
  return [list ? h("div.columns.wide-first.at-top", stage, list) : stage, notices(found.notices)];
}

export default function ask(values) {
  const input = h("input", {
    type: "search",
    value: values.q,
    required: true,
    maxlength: 1000,
    placeholder: "Who, what or where…?",
    "aria-label": "Question",
  });
  const output = h("div.stack");
  function run(question, top = FIRST_ANSWERS) {
    remember({ q: question });
    const showMore = () => run(question, MOST_ANSWERS);
    const work = async () => reply(await post("ask", { question, top }), showMore);
    load(
      output,
      work,
      "Reading the question. The first one loads a text model, which takes longer…",
    );
  }
  if (values.q) run(values.q);
  return [
    heading(
      "Ask",
      "A question in English about the graph's entities, answered from stored and likely facts.",
    ),
    form(".row.large", () => run(input.value), input, h("button.primary", "Ask")),
    output,
  ];
}
