// A question in words, answered with its evidence.

import { post } from "../api.js";
import { h } from "../dom.js";
import { sentence } from "../format.js";
import {
  card,
  chance,
  empty,
  entityLink,
  form,
  heading,
  load,
  notices,
  standing,
} from "../parts.js";
import { paths } from "../paths.js";
import { href, remember } from "../state.js";

function reply({ answer, confidence, answers, evidence, query, reason, labels, notices: notes }) {
  if (answer == null) {
    const advice = h("p", sentence(reason));
    return [card(null, empty("The graph gives no answer to this", advice)), notices(notes)];
  }
  const facts = evidence.map(({ fact: [head, relation, tail], stored, probability }) => ({
    head,
    relation,
    tail,
    stored,
    probability,
  }));
  const ends = facts.flatMap(({ head, tail }) => [head, tail]);
  const start = ends.find((id) => !answers.some(({ entity }) => entity === id)) ?? ends[0];
  const line = (one) => h("li", h("span", one.text), standing({ ...one, known: one.stored }));
  const stage = card(
    null,
    h("header.headline", h("h2", answer), chance(confidence)),
    facts.length > 0 && paths("The evidence", facts.slice(0, 12), labels, { start }),
    h("ul.facts", evidence.map(line)),
    query && h("p", h("a", { href: href("query", { q: query }) }, "Open it as a query")),
  );
  const list = h(
    "ul.facts",
    answers.map((one) => h("li", entityLink(one.entity, one.label), standing(one))),
  );
  return [h("div.columns.wide-first", stage, card("Answers", list)), notices(notes)];
}

export default function ask(values) {
  const attributes = {
    type: "search",
    value: values.q,
    required: true,
    maxlength: 1000,
    "aria-label": "Question",
  };
  const input = h("input", { ...attributes, placeholder: "Who, what or where…?" });
  const output = h("div.stack");
  function run() {
    remember({ q: input.value });
    const work = async () => reply(await post("ask", { question: input.value }));
    load(
      output,
      work,
      "Reading the question. The first one loads a text model, which takes longer…",
    );
  }
  if (values.q) run();
  return [
    heading(
      "Ask",
      "A question in English about the graph's entities, answered from stored and likely facts.",
    ),
    form(".row.large", run, input, h("button.primary", "Ask")),
    output,
  ];
}
