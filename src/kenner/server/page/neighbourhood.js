// An entity's neighbourhood as a tree: the entity, its relations, and a few neighbours of each.

import { drawing, edge, node, wrapped } from "./drawing.js";
import { count, percent, shortened } from "./format.js";
import { go } from "./state.js";
import { isStruck } from "./stored.js";

const ROW = 28;
const MOST_BRANCHES = 10;
const TWO_SIDED_FROM = 660; // pixels

function withoutRejected(group) {
  const neighbours = group.neighbours.filter((one) => !isStruck(one));
  return { ...group, neighbours, count: group.count - group.neighbours.length + neighbours.length };
}

/** The relations to draw, those with predictions first, sharing a budget of rows. */
function branchesOf(entity, predicted, budget) {
  const all = entity.groups.map((group) => ({ ...withoutRejected(group), guesses: [], shown: 0 }));
  for (const fact of predicted) {
    const incoming = fact.head !== entity.id;
    let branch = all.find((one) => one.relation === fact.relation && one.incoming === incoming);
    if (!branch) {
      const { relation, relation_label: label } = fact;
      all.push(
        (branch = { relation, label, incoming, count: 0, neighbours: [], guesses: [], shown: 0 }),
      );
    }
    branch.guesses.push(fact);
  }
  all.sort((a, b) => Math.sign(b.guesses.length) - Math.sign(a.guesses.length));
  const branches = all
    .filter(({ count: stored, guesses }) => stored || guesses.length)
    .slice(0, Math.min(MOST_BRANCHES, budget / 3));
  let left = budget - predicted.length - branches.length;
  for (let round = 0; round < 12; round++) {
    for (const branch of branches) {
      if (round < branch.neighbours.length && (left-- > 0 || round === 0)) branch.shown++;
    }
  }
  return branches;
}

/** Each is [label, classes, data]. */
function leavesOf(branch, length) {
  const guesses = branch.guesses.map((fact) => {
    const title = branch.incoming ? fact.head_label : fact.tail_label;
    const chance = fact.chance == null ? "" : `  ${percent(fact.chance)}${fact.known ? " ✓" : ""}`;
    return [shortened(title, length - 4) + chance, "predicted", { fact, title }];
  });
  const stored = branch.neighbours
    .slice(0, branch.shown + (branch.count === branch.shown + 1))
    .map(({ entity, label }) => [shortened(label, length), "", { entity, title: label }]);
  const more = branch.count - stored.length;
  return [...guesses, ...stored, ...(more ? [[`${count(more)} more`, "note", {}]] : [])];
}

function arrange(entity, predicted, width) {
  const sides = (width < TWO_SIDED_FROM ? [1] : [1, -1]).map((sign) => ({
    sign,
    rows: 0,
    branches: [],
  }));
  const isTight = width < 440;
  for (const branch of branchesOf(entity, predicted, sides.length > 1 ? 34 : 24)) {
    const side = sides.reduce((best, one) => (one.rows < best.rows ? one : best));
    const leaves = leavesOf(branch, isTight ? 20 : 24);
    side.branches.push({ ...branch, leaves, first: side.rows });
    side.rows += Math.max(leaves.length, 1.6) + 0.35;
  }
  const centre = node("centre", wrapped(entity.label, isTight ? 10 : 14), { x: 0, y: 0 }, "main");
  const elements = [centre];
  for (const { sign, rows, branches } of sides) {
    const hubs = branches.map(({ label }, i) =>
      node(`${sign} ${i}`, wrapped(shortened(label, 34), 13), {}, "note", { title: label }),
    );
    const hubWidth = Math.max(...hubs.map(({ data }) => data.width));
    const hubX = centre.data.width / 2 + 34 + hubWidth / 2;
    branches.forEach(({ leaves, first, incoming, count: stored }, i) => {
      const y = (place) => ROW * (first + place - (rows - 1.35) / 2);
      const hub = Object.assign(hubs[i], {
        position: { x: sign * hubX, y: y((leaves.length - 1) / 2) },
      });
      hub.data.width = hubWidth;
      const trunk = `branch plain ${stored ? "" : "predicted"}`;
      elements.push(hub, edge("centre", hub.data.id, trunk, { turn: 20 }));
      leaves.forEach(([label, kind, data], place) => {
        const leaf = node(`${hub.data.id} ${place}`, label, {}, kind, data);
        leaf.position = { x: sign * (hubX + hubWidth / 2 + 32 + leaf.data.width / 2), y: y(place) };
        const twig = `branch ${incoming ? "incoming" : ""} ${kind}`;
        elements.push(leaf, edge(hub.data.id, leaf.data.id, twig, { turn: incoming ? 20 : 12 }));
      });
    });
  }
  return elements;
}

export function neighbourhood(entity, predicted, onchoose) {
  const description = `The neighbours of ${entity.label}. The lists on this page hold the same facts.`;
  return drawing(
    description,
    (width) => arrange(entity, predicted.slice(0, 8), width),
    (data) => (data.fact ? onchoose(data.fact) : data.entity && go("entity", { id: data.entity })),
  );
}
