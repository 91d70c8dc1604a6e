// An entity's stored facts, relation by relation.

import { get } from "./api.js";
import { h } from "./dom.js";
import { count, counted } from "./format.js";
import { button, card, entityLink, load } from "./parts.js";
import { can, model, time } from "./state.js";

const FIRST_GROUPS = 15;

/** Whether a rejection takes the neighbour away. In a dated graph it is of one time only. */
export const isStruck = ({ decision, time: last, times }) =>
  Boolean(decision) && (!last || (times === 1 && last.startsWith(decision.time)));

/** The neighbours by one relation. `onpick` shows a rejected fact, so that it can be undone. */
export function neighbours(entity, { relation, incoming, count: size, neighbours: first }, onpick) {
  function item(neighbour) {
    const { entity: id, label, time: last, times, decision } = neighbour;
    const link = entityLink(id, label);
    const mark = decision && ["rejected", decision.time && ` for ${decision.time}`];
    return h(
      "li",
      isStruck(neighbour) ? h("s", link) : link,
      last && [" ", h("small", `${times > 1 ? `${count(times)} times, last ` : ""}${last}`)],
      decision && button(".tag.rejected", mark, () => onpick(decision)),
    );
  }
  const list = h("ul.names", first.map(item));
  const more = button(".quiet", "Show more", async () => {
    const asked = { entity: entity.id, relation, incoming, time: time() };
    const found = await get("neighbours", { ...asked, offset: list.children.length });
    list.append(...found.map(item));
    more.hidden = list.children.length >= size;
  });
  more.hidden = first.length >= size;
  return h("div.neighbours", list, more);
}

export function storedFacts(entity, onpick) {
  function group(own) {
    const name = own.incoming ? ["… ", h("i", own.label), ` ${entity.label}`] : h("i", own.label);
    const title = h("h3", name, " ", h("small", count(own.facts)));
    return h("div.group", title, neighbours(entity, own, onpick));
  }
  const before = model().time_kind ? ` before ${time() ?? model().next_time}` : "";
  const groups = entity.groups.slice(0, FIRST_GROUPS).map(group);
  const rest = entity.groups.slice(FIRST_GROUPS);
  const more = button("", `Show ${counted(rest.length, "more relation")}`, () =>
    more.replaceWith(...rest.map(group)),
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
    groups.length ? groups : h("p.muted", `No fact names this entity${before}.`),
  );
}
