// Two entities side by side, a row for each thing that is known of either.

import { h } from "../dom.js";
import { count, counted } from "../format.js";
import { entityLink } from "../parts.js";

const MOST_ROWS = 14;

/** Rows of {title, values, more}. A value is [what makes it the same as another, what is shown]. */
function known({ description, types, attributes, groups }) {
  const rows = new Map();
  const add = (id, title, values, more = 0) => {
    if (!rows.has(id)) rows.set(id, { title, values: [], more });
    rows.get(id).values.push(...values);
  };
  const plain = (text) => [text, text];
  if (description) add("description", "Description", [plain(description)]);
  if (types.length) add("types", "Types", types.map(plain));
  for (const { attribute, value } of attributes) add(`=${attribute}`, attribute, [plain(value)]);
  for (const { relation, label, incoming, count: size, neighbours } of groups) {
    const values = neighbours.map(({ entity, label: name }) => [entity, entityLink(entity, name)]);
    const title = h("i", incoming ? `… ${label}` : `${label} …`);
    add(`${incoming ? "<" : ">"}${relation}`, title, values, size - values.length);
  }
  return rows;
}

function cell(own, other) {
  if (!own) return h("td.muted", "–");
  const theirs = new Set(other?.values.map(([id]) => id));
  const values = own.values.toSorted(([a], [b]) => theirs.has(b) - theirs.has(a));
  const items = values.map(([id, shown]) => h("li", theirs.has(id) ? h("mark", shown) : shown));
  const more = own.more > 0 && h("li.muted", `${count(own.more)} more`);
  return h("td", h("div.clipped", { tabindex: -1 }, h("ul.names", items, more)));
}

export function sideBySide(pair, entities) {
  const [left, right] = entities.map(known);
  const isOfBoth = (id) => left.has(id) && right.has(id);
  const ids = [...new Set([...left.keys(), ...right.keys()])];
  ids.sort((a, b) => isOfBoth(b) - isOfBoth(a));
  const row = (id) =>
    h(
      "tr",
      h("th", { scope: "row" }, (left.get(id) ?? right.get(id)).title),
      cell(left.get(id), right.get(id)),
      cell(right.get(id), left.get(id)),
    );
  const head = ["entity", "other"].map((end, place) => {
    const [label, into, { facts }] = [pair[`${end}_label`], pair[`${end}_into`], entities[place]];
    const about = [pair[end] !== label && pair[end], counted(facts, "fact")];
    if (into) about.push(`merged into ${into}`);
    const small = h("small", about.filter(Boolean).join(" · "));
    const isKept = place === 0 && !into && [" ", h("span.tag", "a merge keeps this name")];
    return h("th", { scope: "col" }, entityLink(pair[end], label), isKept, small);
  });
  const rest = ids.length - MOST_ROWS;
  return [
    h(
      "table.pair",
      h("thead", h("tr", h("td"), head)),
      h("tbody", ids.slice(0, MOST_ROWS).map(row)),
    ),
    rest > 0 && h("p.muted", `Their own pages have ${count(rest)} more.`),
  ];
}
