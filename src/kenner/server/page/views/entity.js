// One entity: its facts, its likely missing facts with their reasons, and its neighbourhood.

import { get, remove } from "../api.js";
import { entitySearch } from "../completion.js";
import { choose, fill, h } from "../dom.js";
import { decide, explain, headline, isSame, reasonsFor, withLabels } from "../explanation.js";
import { count, counted, percent } from "../format.js";
import { neighbourhood } from "../neighbourhood.js";
import { button, card, chance, empty, entityLink, heading, load, select } from "../parts.js";
import { can, href, model, remember, time } from "../state.js";

const FIRST_GROUPS = 15;
const FIRST_STORED = 12;
const LIKELY = 0.1; // as `kenner predict` has it

const isLikely = ({ probability, decision }) => Boolean(decision) || (probability ?? 1) >= LIKELY;

async function start() {
  const tile = ({ id, label, types, facts }) => {
    const about = [types[0], counted(facts, "fact")].filter(Boolean).join(" · ");
    return h("a", { href: href("entity", { id }) }, h("b", label), h("span", about));
  };
  return [
    heading("Explore", "Find an entity to see what is known of it, and what is probably missing."),
    h("div.large", entitySearch("Search by label or id")),
    h("h2", "Best connected"),
    h("div.steps", (await get("search", { top: 24 })).map(tile)),
  ];
}

function about(entity) {
  const tags = entity.types.map((type) => h("span.tag.accent", type));
  const id = entity.id !== entity.label && h("code", entity.id);
  const attributes = entity.attributes.map(({ attribute, value }) =>
    h("span", `${attribute}: `, h("b", value)),
  );
  return h(
    "header.about",
    h("h1", entity.label),
    h("p.tags", tags, id, attributes),
    entity.description && h("p.lead", entity.description),
  );
}

function group(entity, { relation, label, incoming, count: size, neighbours }) {
  const item = ({ entity: id, label: name, time: last, times }) =>
    h(
      "li",
      entityLink(id, name),
      last && " ",
      last && h("small", `${times > 1 ? `${times} times, last ` : ""}${last}`),
    );
  const list = h("ul.names", neighbours.map(item));
  const more = button(".quiet", "Show more", async () => {
    const asked = {
      entity: entity.id,
      relation,
      incoming,
      time: time(),
      offset: list.children.length,
    };
    list.append(...(await get("neighbours", asked)).map(item));
    more.hidden = list.children.length >= size;
  });
  more.hidden = neighbours.length >= size;
  const title = incoming ? ["… ", h("i", label), ` ${entity.label}`] : h("i", label);
  return h("div.group", h("h3", title, " ", h("small", count(size))), h("div", list, more));
}

function storedFacts(entity) {
  const before = model().time_kind ? ` before ${time() ?? model().next_time}` : "";
  const groups = entity.groups.slice(0, FIRST_GROUPS).map((one) => group(entity, one));
  const rest = entity.groups.slice(FIRST_GROUPS);
  const more = button("", `Show ${counted(rest.length, "more relation")}`, () =>
    more.replaceWith(...rest.map((one) => group(entity, one))),
  );
  if (rest.length) groups.push(more);
  const text = h("div");
  const write = async () => h("p.prose", (await get("describe", { entity: entity.id })).text);
  const describe =
    can("describe") && button("", "Describe in words", () => load(text, write, "Writing…"));
  const title = h("h2", `Stored facts${before} `, h("small", count(entity.facts)));
  return card(
    null,
    h("header.titled", title, describe),
    text,
    groups.length ? groups : h("p.muted", "No fact names this entity."),
  );
}

/** Accept or reject a fact from its explanation. `onchange` follows each change. */
function verdictButtons(found, onchange) {
  const place = h("div.actions");
  function show(decision) {
    const act = (work) => async () => {
      show(await work());
      place.querySelector("button")?.focus();
      await onchange();
    };
    const undo = act(() => remove(`decisions/${decision.id}`).then(() => null));
    if (decision && !decision.applied) {
      return fill(
        place,
        h(`span.tag.${decision.verdict}`, decision.verdict),
        button("", "Undo", undo),
      );
    }
    return fill(
      place,
      button(
        ".accept",
        "Accept",
        act(() => decide(found, "accepted")),
      ),
      button(
        ".reject",
        "Reject",
        act(() => decide(found, "rejected")),
      ),
    );
  }
  return show(found.decision);
}

/** The stored answers to one question about the entity, and the best others as facts. */
async function answersTo(entity, { relation, label, incoming }) {
  const [own, other] = incoming ? ["tail", "head"] : ["head", "tail"];
  const asked = { [own]: entity.id, relation, time: time(), top: 12 };
  const { stored, answers } = await get("predict", asked);
  const shared = { [own]: entity.id, relation, relation_label: label, time: time() };
  const facts = answers.map((answer) => ({
    ...shared,
    ...answer,
    [other]: answer.entity,
    [`${other}_label`]: answer.label,
  }));
  return { stored, facts };
}

function storedAnswers(stored) {
  const names = stored.slice(0, FIRST_STORED).map((one) => entityLink(one.entity, one.label));
  if (stored.length > FIRST_STORED) names.push(`${count(stored.length - FIRST_STORED)} more`);
  const items = names.map((name) => h("li", name));
  return h("div.stored", h("span.tag", "stored"), " ", h("ul.names", items));
}

export default async function entityView(values) {
  if (!values.id) return start();
  const entity = await get("entity", { entity: values.id, time: time() });
  const [list, stage] = [h("div"), h("section.card.stage")];
  let predicted = [];
  let chosen = values.relation ? { ...values, time: time() } : null;

  function show(fact) {
    chosen = fact;
    remember({ head: fact?.head, relation: fact?.relation, tail: fact?.tail });
    const buttons = [...list.querySelectorAll(".choices button")];
    choose(buttons, fact && buttons[predicted.findIndex((one) => isSame(one, fact))]);
    const drawn = () => neighbourhood(entity, predicted.filter(isLikely), pick);
    if (!fact) return load(stage, () => [h("h2", "Neighbourhood"), drawn()]);
    const back = button(".quiet.back", "← Neighbourhood", () => show(null));
    return load(stage, async () => {
      const found = await explain(fact);
      const [title, why] = [h("div"), h("div", reasonsFor(found))];
      const buttons = verdictButtons(found, async () => {
        ask();
        const latest = await explain(fact);
        title.querySelector(".chance").replaceWith(chance(latest.probability));
        fill(why, reasonsFor(latest));
      });
      return [back, fill(title, headline(withLabels(found, found.labels), buttons)), why];
    });
  }

  function pick(fact) {
    show(fact);
    if (stage.offsetTop > list.offsetTop) stage.scrollIntoView();
  }

  function row(fact) {
    const relation = h("i", fact.relation_label);
    const words =
      fact.head === entity.id
        ? [relation, " ", fact.tail_label]
        : [fact.head_label, " ", relation, " ", h("span.muted", entity.label)];
    if (fact.share != null && !model().time_kind)
      words.push(h("small", `${percent(fact.share)} if an answer is missing`));
    const decided = fact.decision && h("span.tag.accepted", "accepted");
    const attributes = {
      type: "button",
      onclick: () => pick(fact),
      "aria-current": String(isSame(fact, chosen ?? {})),
    };
    return h(
      "li",
      h("button", attributes, h("span.statement", words), decided || chance(fact.probability)),
    );
  }

  const questions = entity.groups.map(({ label, incoming }, i) => [
    i,
    incoming ? `? ${label} ${entity.label}` : `${label} ?`,
  ]);
  const question = select([["", "Any relation"], ...questions], "", {
    "aria-label": "Question",
    onchange: ask,
  });

  function ask() {
    const place = question.value;
    const work = async () => {
      const { stored = [], facts } = place
        ? await answersTo(entity, entity.groups[place])
        : { facts: await get("missing", { entity: entity.id, time: time() }) };
      if (place !== question.value) return null;
      const [likely, unlikely] = [facts.filter(isLikely), facts.filter((one) => !isLikely(one))];
      predicted = [...likely, ...unlikely];
      if (!chosen && stage.isConnected) show(null);
      if (!facts.length && !stored.length)
        return empty("Nothing to suggest", h("p", "Too little is known of this entity."));
      const isDated = Boolean(model().time_kind);
      const meaning = `The chance that each ${isDated ? "happens at this time" : "is true"}.`;
      const nothing = isDated ? "Nothing is likely to happen." : "Nothing is likely to be missing.";
      const open = isDated || unlikely.some((one) => isSame(one, chosen ?? {}));
      const summary = h("summary", counted(unlikely.length, "unlikely candidate"));
      return [
        stored.length > 0 && storedAnswers(stored),
        likely.length
          ? [h("ul.choices", likely.map(row)), h("p.muted", `${meaning} Choose one to see why.`)]
          : h("p", nothing),
        unlikely.length > 0 &&
          h("details.unlikely", { open }, summary, h("ul.choices", unlikely.map(row))),
      ];
    };
    load(list, work, "Predicting…");
  }

  show(chosen);
  ask();
  const title = model().time_kind ? "Likely to happen" : "Likely missing";
  return [
    about(entity),
    h(
      "div.columns.narrow-first",
      h("section.card", h("header.titled", h("h2", title), question), list),
      stage,
    ),
    storedFacts(entity),
  ];
}
