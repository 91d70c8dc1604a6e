// A SPARQL editor that completes names, with each answer's bindings drawn.

import { get, post } from "../api.js";
import { choose, fill, h } from "../dom.js";
import { withLabels } from "../explanation.js";
import { count, percent } from "../format.js";
import { card, chance, empty, form, heading, load, notices, statement } from "../parts.js";
import { paths } from "../paths.js";
import { href, model, remember, route } from "../state.js";

const DOUBTED = 0.9;

const standing = (isStored, probability) =>
  isStored ? h("span.tag", "stored") : chance(probability);

/** A negation holds in the stored facts, but a fact that is merely missing would undo it. */
const doubt = ({ known, probability }) =>
  known && (probability ?? 1) < DOUBTED && `${percent(probability)} likely to hold`;

function bindings(answer, labels) {
  const roles = new Map();
  for (const [name, id] of Object.entries(answer.bindings))
    roles.set(id, `${roles.get(id) ?? ""} ?${name}`.trim());
  const fact = (edge) => {
    const link = href("entity", {
      id: edge.head,
      head: edge.head,
      relation: edge.relation,
      tail: edge.tail,
    });
    const why = !edge.stored && h("a", { href: link }, "Why?");
    return h(
      "li",
      statement(withLabels(edge, labels), { linked: true }),
      why,
      edge.verdict && h(`span.tag.${edge.verdict}`, edge.verdict),
      standing(edge.stored, edge.probability),
    );
  };
  const ends = answer.edges.flatMap(({ head, tail }) => [head, tail]);
  const start =
    ends.find((id) => !roles.has(id)) ?? ends.find((id) => id !== answer.entity) ?? ends[0];
  const end = ends.includes(answer.entity) ? answer.entity : undefined;
  return [
    h("header.headline", h("h2", answer.label), standing(answer.known, answer.probability)),
    doubt(answer) &&
      h("p.muted", `It is only ${doubt(answer)}: the graph may lack a fact that would rule it out.`),
    ends.length > 0 && paths("The answer's bindings", answer.edges, labels, { start, end, roles }),
    h("ul.facts", answer.edges.map(fact)),
  ];
}

function tally(answers, stored) {
  const shown = answers.filter(({ known }) => known).length;
  const of = shown < stored ? `${count(shown)} of ` : "";
  // Stored answers that fill the list say nothing of how many predicted ones there are.
  const predicted = shown < answers.length ? `, ${count(answers.length - shown)} predicted` : "";
  return `${of}${count(stored)} stored${predicted}`;
}

function results({ answers, stored, labels, notices: notes }) {
  if (!answers.length)
    return [notices(notes), card(null, empty("No answers", h("p", "None is stored or likely.")))];
  const stage = h("section.card.stage");
  const buttons = answers.map((answer, place) => {
    const others = Object.entries(answer.labels)
      .slice(1)
      .filter(([, label]) => label);
    const about = [...others.map(([name, label]) => `?${name} ${label}`), doubt(answer)];
    const also = h("small", about.filter(Boolean).join(", "));
    return h(
      "button",
      { type: "button", onclick: () => show(place) },
      h("span", answer.label, also),
      standing(answer.known, answer.probability),
    );
  });
  function show(place) {
    choose(buttons, buttons[place]);
    fill(stage, bindings(answers[place], labels));
  }
  show(
    Math.max(
      0,
      answers.findIndex(({ known }) => !known),
    ),
  );
  const list = h(
    "ul.choices.queue",
    buttons.map((one) => h("li", one)),
  );
  requestAnimationFrame(() => {
    const top = (element) => element.getBoundingClientRect().top;
    list.scrollTop = top(list.querySelector("[aria-current=true]")) - top(list) - 120;
  });
  return [
    notices(notes),
    h(
      "div.columns.narrow-first",
      card(["Answers ", h("small", tally(answers, stored))], list),
      stage,
    ),
  ];
}

export default async function query(values) {
  // The text outlasts the view, and a reload. Another model has other names, and so its own text.
  const kept = `kenner-query ${model().file}`;
  const draft = JSON.parse(sessionStorage.getItem(kept)) ?? {};
  const isLink = values.q && values.q !== draft.asked;
  const text = isLink ? values.q : (draft.text ?? (await get("query/example")) ?? "");
  const keep = (changes) => sessionStorage.setItem(kept, JSON.stringify(Object.assign(draft, changes)));
  const { editor } = await import("../editor.js"); // large, and of no use to the other views
  const input = editor(text, (text) => keep({ text }), run);
  const predicted = values.q ? values.predicted : draft.predicted;
  const onlyNew = h("input", { type: "checkbox", checked: predicted === "only" });
  const output = h("div.stack");

  async function answer(asked) {
    try {
      return results(await post("query", { query: asked, known: !onlyNew.checked }));
    } catch (error) {
      const place = error.message.match(/^the query has a syntax error in line (\d+), column (\d+)/);
      if (place) input.markFault(asked, Number(place[1]), Number(place[2]));
      throw error;
    }
  }
  async function run() {
    const [asked, predicted] = [await input.text(), onlyNew.checked ? "only" : null];
    keep({ text: asked, asked, predicted });
    if (route().view === "query") remember({ q: asked, predicted });
    load(output, () => answer(asked), "Answering…");
  }
  if (isLink || text === draft.asked) run();
  const hint = h(
    "p.muted",
    "Type ",
    h("kbd", "<"),
    " or ",
    h("kbd", ":"),
    " to complete a name. ",
    h("kbd", "Ctrl Enter"),
    " runs.",
  );
  const controls = h(
    "div.row",
    h("button.primary", "Run"),
    h("label.check", onlyNew, "Predicted only"),
    hint,
  );
  return [
    heading(
      "Query",
      "SPARQL, answered with the stored results first, and then those that need a missing fact.",
    ),
    card(null, form(".stack", run, input.element, controls)),
    output,
  ];
}
