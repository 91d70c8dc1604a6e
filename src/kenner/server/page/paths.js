// A few facts drawn as paths, in columns by their distance from one entity.

import { drawing, edge, node, wrapped } from "./drawing.js";
import { percent, shortened } from "./format.js";
import { go } from "./state.js";

/**
 * Breadth first from `start`, with `end`, if there is one, alone in the last column. An edge to
 * `end` that skips columns gets a slot `{from}` in each, so that it runs through no node.
 */
function columnsOf(facts, start, end) {
  const near = (name) =>
    facts.flatMap(({ head, tail, isAsked }) =>
      isAsked ? [] : head === name ? [tail] : tail === name ? [head] : [],
    );
  const placed = new Set([start, end]);
  const unplaced = (names) => names.filter((name) => !placed.has(name) && placed.add(name));
  const reached = new Set([start]);
  for (const name of reached) if (name !== end) near(name).forEach((other) => reached.add(other));
  // What only `end` leads to, or nothing, starts beside the first step.
  const apart = [...near(end), ...facts.map(({ head }) => head)].filter(
    (name) => !reached.has(name),
  );

  const columns = [[start], unplaced([...near(start), ...apart])].filter((column) => column.length);
  const onward = (slot) =>
    slot.from
      ? [slot]
      : [...unplaced(near(slot)), ...(near(slot).includes(end) ? [{ from: slot }] : [])];
  while (columns.length > 1) {
    const next = columns.at(-1).flatMap(onward);
    if (next.every((slot) => slot.from)) break;
    columns.push(next);
  }
  return end === undefined || end === start ? columns : [...columns, [end]];
}

/** Whether every fact leads from one column to another, which keeps a drawing readable. */
export function flowsOneWay(facts, { start, end }) {
  const columns = columnsOf(facts, start, end);
  return !facts.some(({ head, tail }) =>
    columns.some((own) => own.includes(head) && own.includes(tail)),
  );
}

/** The control point, as Cytoscape counts it, of a curve from `a` to `b` whose middle is `middle`. */
function through(a, b, middle) {
  const [x, y] = [b.x - a.x, b.y - a.y];
  const [u, v] = [2 * (middle.x - a.x) - x / 2, 2 * (middle.y - a.y) - y / 2];
  return { along: (u * x + v * y) / (x * x + y * y), aside: (v * x - u * y) / Math.hypot(x, y) };
}

/** One arrow for all the facts of a kind from one entity to another. */
function bundled(facts) {
  const bundles = new Map();
  for (const fact of facts) {
    const ends = JSON.stringify([fact.head, fact.tail, fact.stored, fact.isAsked]);
    bundles.set(ends, [...(bundles.get(ends) ?? []), fact]);
  }
  return [...bundles.values()];
}

function arrange(facts, labels, { start, end, roles }, width, spread) {
  const columns = columnsOf(facts, start, end);
  const tallest = Math.max(...columns.map((column) => column.length));
  const isUpright = width < 190 * columns.length - 60 && tallest <= columns.length;
  const gap = isUpright ? 105 : Math.min(330, Math.max(215, (width - 150) / (columns.length - 1)));
  // Height costs only scrolling, but width shrinks the whole drawing.
  const [taller, wider] = [spread, spread ** 0.3];
  const [along, across] = isUpright ? [gap * taller, 140 * wider] : [gap * wider, 62 * taller];
  const at = (depth, lane) =>
    isUpright ? { x: lane * across, y: depth * along } : { x: depth * along, y: lane * across };
  const [nodes, lanes] = [new Map(), new Map()];
  columns.forEach((column, depth) =>
    column.forEach((slot, place) => {
      const lane = place - (column.length - 1) / 2;
      if (slot.from) {
        lanes.set(slot.from, lanes.get(slot.from) ?? lane);
        return;
      }
      const title = labels.entities[slot];
      const label = [roles?.get(slot), wrapped(title, 17)].filter(Boolean).join("\n");
      const kind = slot === start || slot === end ? "main" : "";
      nodes.set(
        slot,
        node(`n${nodes.size}`, label, at(depth, lane), kind, { entity: slot, title, depth, lane }),
      );
    }),
  );

  /** Where the middle of an edge must be, if a straight one would run through a node. */
  function middleOf({ head, tail, isAsked }) {
    const [a, b] = [nodes.get(head).data, nodes.get(tail).data];
    const [depth, near] = [(a.depth + b.depth) / 2, head === end ? tail : head];
    if (head === tail) return null;
    if (Math.abs(a.depth - b.depth) > 1 && near === start)
      return at(depth, (isAsked ? -1 : 1) * (tallest / 2 + 0.45));
    if (Math.abs(a.depth - b.depth) > 1) return at(depth, lanes.get(near));
    const passesAnother = a.depth === b.depth && Math.abs(a.lane - b.lane) > 1;
    return passesAnother ? at(depth + 0.42, (a.lane + b.lane) / 2) : null;
  }

  const edges = bundled(facts).map((own) => {
    const { head, tail, stored, probability } = own[0];
    const [from, to, middle] = [nodes.get(head), nodes.get(tail), middleOf(own[0])];
    const names = [...new Set(own.map(({ relation }) => labels.relations[relation]))];
    // Several names get a line each, so that they do not read as one.
    const line = (name) =>
      names.length > 1 ? shortened(name, 26) : wrapped(shortened(name, 40), 21);
    const lines = names.slice(0, 2).map(line);
    if (names.length > 2) lines.push(`and ${names.length - 2} more`);
    if (!stored && probability != null) lines.push(percent(probability));
    const curve = middle && through(from.position, to.position, middle);
    const data = { label: lines.join("\n"), title: names.join(", "), facts: own, ...curve };
    return edge(
      from.data.id,
      to.data.id,
      `${stored ? "" : "predicted"} ${curve ? "arched" : ""}`,
      data,
    );
  });
  return [...nodes.values(), ...edges];
}

/** `facts` have head, relation, tail and stored. `ends.roles` maps entities to their variables. */
export const paths = (description, facts, labels, ends) =>
  drawing(
    description,
    (width, spread) => arrange(facts, labels, ends, width, spread),
    ({ entity }) => go("entity", { id: entity }),
  );
