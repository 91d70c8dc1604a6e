// A SPARQL editor that completes names, with each answer's bindings drawn.

import { get, post } from "../api.js";
import { completing } from "../completion.js";
import { choose, fill, h } from "../dom.js";
import { withLabels } from "../explanation.js";
import { count } from "../format.js";
import { card, empty, form, heading, load, notices, standing, statement } from "../parts.js";
import { paths } from "../paths.js";
import { href, remember } from "../state.js";

// A name that is being typed: after an open angle bracket, or after a lone colon.
const TYPED = /(?:<([^<>\n]*)|(?<![^\s{(/|^]):([^\s<>{}()]*))$/;
const TERM = /<[^<>\n]*>|[^\s<>{}()]+/g;

/** Whether the next term is the second of its triple. */
function expectsRelation(before) {
  const bare = before.replace(/<[^<>\n]*>/g, "<>");
  const [, opener, rest] = bare.match(/(^|[{};,]|\.\s)((?:(?![{};,]|\.\s).)*)$/s);
  const place = (rest.match(TERM)?.length ?? 0) + ({ ";": 1, ",": 2 }[opener] ?? 0);
  return place === 1 || /[/|^]\s*$/.test(rest);
}

function editor(text) {
  const input = h("textarea", { rows: 6, "aria-label": "SPARQL query", maxlength: 20_000 }, text);
  const typed = () => input.value.slice(0, input.selectionStart).match(TYPED);
  async function find() {
    const name = typed();
    if (!name || /^[a-z]+:\/\//.test(name[1] ?? "")) return null;
    const kind = expectsRelation(input.value.slice(0, name.index)) ? "relation" : "entity";
    return (await get("search", { text: name[1] ?? name[2], kind, top: 8 })).filter(
      ({ term }) => term,
    );
  }
  function insert({ term }) {
    const rest = input.value.slice(input.selectionStart).match(/^[^<>\n]*> ?/)?.[0].length ?? 0;
    input.setRangeText(
      `${term} `,
      typed()?.index ?? input.selectionStart,
      input.selectionStart + rest,
      "end",
    );
  }
  return [input, completing(input, find, insert)];
}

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
      standing({ ...edge, known: edge.stored }),
    );
  };
  const ends = answer.edges.flatMap(({ head, tail }) => [head, tail]);
  const start =
    ends.find((id) => !roles.has(id)) ?? ends.find((id) => id !== answer.entity) ?? ends[0];
  const end = ends.includes(answer.entity) ? answer.entity : undefined;
  return [
    h("header.headline", h("h2", answer.label), standing(answer)),
    ends.length > 0 && paths("The answer's bindings", answer.edges, labels, { start, end, roles }),
    h("ul.facts", answer.edges.map(fact)),
  ];
}

function results({ answers, labels, notices: notes }) {
  if (!answers.length)
    return [notices(notes), card(null, empty("No answers", h("p", "None is stored or likely.")))];
  const stage = h("section.card.stage");
  const buttons = answers.map((answer, place) => {
    const others = Object.entries(answer.labels)
      .slice(1)
      .filter(([, label]) => label);
    const also = h("small", others.map(([name, label]) => `?${name} ${label}`).join(", "));
    return h(
      "button",
      { type: "button", onclick: () => show(place) },
      h("span", answer.label, also),
      standing(answer),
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
    list.scrollTop = list.querySelector("[aria-current=true]").offsetTop - list.offsetTop - 120;
  });
  return [
    notices(notes),
    h(
      "div.columns.narrow-first",
      card(["Answers ", h("small", count(answers.length))], list),
      stage,
    ),
  ];
}

export default async function query(values) {
  const [input, box] = editor(values.q ?? (await get("query/example")) ?? "");
  const onlyNew = h("input", { type: "checkbox", checked: values.predicted === "only" });
  const output = h("div.stack");
  function run() {
    remember({ q: input.value, predicted: onlyNew.checked ? "only" : null });
    const asked = {
      query: input.value,
      known: !onlyNew.checked,
      top: /\blimit\s+\d/i.test(input.value) ? 1000 : 50,
    };
    load(output, async () => results(await post("query", asked)), "Answering…");
  }
  input.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run(),
  );
  if (values.q) run();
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
    card(null, form(".stack", run, box, controls)),
    output,
  ];
}
