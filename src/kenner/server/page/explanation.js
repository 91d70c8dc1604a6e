// Why a fact is likely or doubtful: its reasons as sentences, as paths, and in time.

import { get } from "./api.js";
import { timeline } from "./charts.js";
import { choose, fill, h } from "./dom.js";
import { chance, notices, statement } from "./parts.js";
import { flowsOneWay, paths } from "./paths.js";

export const factOf = ({ head, relation, tail, time }) => ({ head, relation, tail, time });
export const isSame = (a, b) => a.head === b.head && a.relation === b.relation && a.tail === b.tail;
export const explain = (fact) => get("explain", factOf(fact));

export const withLabels = (fact, { entities, relations }) => ({
  ...fact,
  head_label: entities[fact.head],
  relation_label: relations[fact.relation],
  tail_label: entities[fact.tail],
});

export const headline = (fact, ...actions) =>
  h(
    "header.headline",
    h("h2", statement(fact, { linked: true })),
    chance(fact.probability),
    actions,
  );

/** The facts of as many reasons as can be read in one drawing. */
function firstFacts(cited, ends) {
  const [drawn, most] = [[], innerWidth < 600 ? 5 : 10];
  for (const own of cited) {
    const added = own.filter(
      (fact, i) => ![...drawn, ...own.slice(0, i)].some((other) => isSame(fact, other)),
    );
    const fits = drawn.length + added.length <= most && flowsOneWay([...drawn, ...added], ends);
    if (!drawn.length || fits) drawn.push(...added);
  }
  return drawn;
}

export function reasonsFor(found) {
  const reasons = found.reasons.filter(({ kind }) => kind !== "stored");
  const cited = reasons.map(({ facts }) =>
    facts.map(([head, relation, tail, time]) => ({ head, relation, tail, time, stored: true })),
  );
  const asked = {
    ...factOf(found),
    probability: found.probability,
    stored: found.known,
    isAsked: true,
  };
  const frame = h("div");
  let picture;
  let alone = null; // the facts of the one reason that was chosen

  function draw(facts) {
    alone = facts === alone ? null : facts;
    const ends = { start: found.head, end: found.tail };
    const isRepeat = (fact) => found.known && isSame(fact, found);
    const others = (alone ?? firstFacts(cited, ends)).filter((fact) => !isRepeat(fact));
    picture = paths("The facts that the reasons cite", [...others, asked], found.labels, ends);
    fill(frame, picture);
    choose(items, items[cited.indexOf(alone)]);
  }

  const items = reasons.map(({ kind, text }, place) => {
    const own = cited[place];
    const words = [h("span.tag", kind), h("span", text)];
    if (!own.length) return h("div", words);
    const isCited = ({ facts }) =>
      facts.some((fact) => !fact.isAsked && own.some((other) => isSame(fact, other)));
    const events = {
      onclick: () => draw(own),
      onmouseenter: () => picture.light(isCited),
      onmouseleave: () => picture.light(null),
    };
    return h("button", { type: "button", title: "Draw only this reason", ...events }, words);
  });
  draw(null);
  const events = cited.flat().filter(({ time }) => time);
  return [
    frame,
    items.length
      ? h(
          "ul.reasons",
          items.map((item) => h("li", item)),
        )
      : h("p.muted", "The model has no reasons to show for this."),
    events.length > 0 && [
      h("h3", "Timeline of the evidence"),
      timeline(events, asked, (fact) => withLabels(fact, found.labels)),
    ],
    notices(found.notices),
  ];
}
