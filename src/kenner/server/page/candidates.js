// What an entity is likely to lack, or on a dated graph what is forecast for it.

import { get } from "./api.js";
import { h } from "./dom.js";
import { isSame } from "./explanation.js";
import { count, counted, percent, told } from "./format.js";
import { chance, empty } from "./parts.js";
import { model, time } from "./state.js";
import { neighbours } from "./stored.js";

const LIKELY = 0.1; // as `kenner predict` has it
const TOP = 12;

export const isLikely = (fact) => Boolean(fact.decision) || (fact.chance ?? 1) >= LIKELY;
const isAbout = (a, b) => a.relation === b.relation && a.incoming === b.incoming;

/** The choice of one relation. Its `asked()` gives that with its direction, or undefined for any. */
export function questionControl(entity, { only, incoming }, onchange) {
  const all = [...entity.groups, ...entity.lacks];
  const linked = { relation: only, incoming: Boolean(incoming) };
  const option = (one) => {
    const alike = all.filter((other) => other.incoming === one.incoming);
    const label = told(one.label, one.relation, alike);
    const text = one.incoming ? `? ${label} ${entity.label}` : `${label} ?`;
    return h("option", { value: all.indexOf(one), selected: isAbout(one, linked) }, text);
  };
  const group = (label, own) => own.length > 0 && h("optgroup", { label }, own.map(option));
  const control = h(
    "select",
    { "aria-label": "Relation", onchange: () => onchange(control.asked()) },
    h("option", { value: "" }, "Any relation"),
    group("It has", entity.groups),
    group(
      "It lacks, but entities like it have",
      entity.lacks.filter(({ usual }) => usual),
    ),
    group(
      "Others that it lacks",
      entity.lacks.filter(({ usual }) => !usual),
    ),
  );
  control.asked = () => all[control.value];
  return control;
}

async function answersTo(entity, { relation, label, incoming }) {
  const [own, other] = incoming ? ["tail", "head"] : ["head", "tail"];
  const asked = { [own]: entity.id, relation, time: time() };
  const { answers } = await get("predict", { ...asked, top: TOP });
  return answers.map((answer) => ({
    ...answer,
    ...asked,
    relation_label: label,
    [other]: answer.entity,
    [`${other}_label`]: answer.label,
  }));
}

/** Facts with their `chance`, the likely ones first. Those that happened are `known`. */
export async function findCandidates(entity, asked) {
  const found = asked
    ? await answersTo(entity, asked)
    : await get("missing", { entity: entity.id, time: time(), top: TOP });
  const facts = found.map((fact) => ({
    ...fact,
    chance: fact.known && model().time_kind ? fact.forecast : fact.probability,
    known: entity.happened.some((other) => isSame(fact, other)),
  }));
  return [...facts.filter(isLikely), ...facts.filter((fact) => !isLikely(fact))];
}

function words(entity, fact) {
  const relation = h("i", fact.relation_label);
  return fact.head === entity.id
    ? [relation, " ", fact.tail_label]
    : [fact.head_label, " ", relation, " ", h("span.muted", entity.label)];
}

/** What happened at a time that is stored, beside what was forecast. */
function outcome(entity, asked, facts) {
  const isAsked = ({ head, relation, tail }) =>
    !asked || (relation === asked.relation && (asked.incoming ? tail : head) === entity.id);
  const happened = entity.happened.filter(isAsked);
  const others = happened.filter((fact) => !facts.some((other) => isSame(fact, other)));
  if (!happened.length) return null;
  const score = `${count(happened.length - others.length)} of these ${count(facts.length)} happened.`;
  return [
    h("p", score),
    others.length > 0 &&
      h(
        "details.folded",
        h("summary", `${counted(others.length, "other fact")} happened too`),
        h(
          "ul.facts",
          others.map((fact) => h("li", h("span.statement", words(entity, fact)))),
        ),
      ),
  ];
}

export function candidates(entity, asked, facts, chosen, onpick) {
  const isDated = Boolean(model().time_kind);
  const isChosen = (fact) => isSame(fact, chosen ?? {});
  function row(fact) {
    const share =
      fact.share != null && !isDated && `${percent(fact.share)} if an answer is missing`;
    const attributes = { type: "button", onclick: () => onpick(fact) };
    return h(
      "li",
      h(
        "button",
        { ...attributes, "aria-current": String(isChosen(fact)) },
        h("span.statement", words(entity, fact), share && h("small", share)),
        fact.known && h("span.tag.accepted", "happened"),
        fact.decision && !fact.known ? h("span.tag.accepted", "accepted") : chance(fact.chance),
      ),
    );
  }
  const group = asked && !isDated && entity.groups.find((one) => isAbout(one, asked));
  const stored =
    group && h("div.stored", h("span.tag", "stored"), neighbours(entity, group, onpick));
  if (!facts.length && !group) {
    return empty("Nothing to suggest", h("p", "Too little is known of this entity."));
  }
  // Any one event is rarely likely, so no forecast is folded away.
  const [shown, folded] = [true, false].map((kind) =>
    facts.filter((fact) => (isDated || isLikely(fact)) === kind),
  );
  const meaning = isDated ? "happens at this time, from earlier facts alone" : "is true";
  const summary = h("summary", counted(folded.length, "unlikely candidate"));
  return [
    stored,
    shown.length
      ? [
          h("ul.choices", shown.map(row)),
          h("p.muted", `The chance that each ${meaning}. Choose one to see why.`),
        ]
      : h("p", "Nothing is likely to be missing."),
    folded.length > 0 &&
      h(
        "details.folded",
        { open: folded.some(isChosen) },
        summary,
        h("ul.choices", folded.map(row)),
      ),
    outcome(entity, asked, facts),
  ];
}
