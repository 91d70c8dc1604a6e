// Narrowing a queue by relation, entity or reason. The address holds the choices.

import { fill, h } from "../dom.js";
import { count, shortened, told } from "../format.js";
import { button, field } from "../parts.js";
import { remember, route } from "../state.js";

/** [value, label, how many] of each value that `rows` have, the commonest first. */
function tally(pairs) {
  const counts = new Map();
  for (const [value, label] of pairs)
    if (value) counts.set(value, [value, label, (counts.get(value)?.[2] ?? 0) + 1]);
  return [...counts.values()].sort((a, b) => b[2] - a[2]);
}

/** `onchange` follows each choice, and `ondone` gives the keys back to the queue. */
export function narrowing(kind, onchange, ondone) {
  const { relation = "", entity = "", reason = "" } = route().values;
  const chosen = { relation, entity, reason };
  const names = (row) => kind.ends.flatMap((end) => [row[end], row[`${end}_label`]]);
  let isWholeName = false; // "p1" then means p1, and not p12 too

  const tests = {
    relation: (row) => row.relation === chosen.relation,
    reason: (row) => row.ground === chosen.reason,
    entity(row) {
      const text = chosen.entity.toLowerCase();
      const own = names(row).map((name) => name.toLowerCase());
      return isWholeName ? own.includes(text) : own.some((name) => name.includes(text));
    },
  };
  const passing = (rows, except) =>
    rows.filter((row) =>
      Object.keys(tests).every((name) => name === except || !chosen[name] || tests[name](row)),
    );

  function set(changes) {
    if ("entity" in changes) isWholeName = false;
    remember(Object.assign(chosen, changes));
    onchange();
  }

  let isPointing = false;
  const menu = (name) =>
    h("select", {
      onpointerdown: () => (isPointing = true),
      onchange: ({ target }) => {
        set({ [name]: target.value });
        if (isPointing) ondone();
      },
    });
  const menus = { relation: menu("relation"), reason: menu("reason") };
  const suggestions = h("datalist", { id: "queue-entities" });
  const input = h("input", {
    list: suggestions.id,
    value: entity,
    placeholder: "Any",
    autocomplete: "off",
    oninput: () => set({ entity: input.value.trim() }),
  });
  const clear = button(".quiet", "Show all", () => {
    input.value = "";
    set({ relation: "", entity: "", reason: "" });
    ondone();
  });
  const onkeydown = ({ key, target }) => {
    isPointing = false;
    if (key === "Escape" || (key === "Enter" && target === input)) ondone();
  };
  const element = h(
    "div.narrowing",
    { role: "search", "aria-label": "Narrow the queue", onkeydown },
    kind.listed === "facts" && field("Relation", menus.relation),
    field("Entity", input),
    suggestions,
    field("Reason", menus.reason),
    clear,
  );
  const labels = new Map(); // so that a choice keeps its words once its last row is decided

  function offer(name, pairs, fewest = 1) {
    const options = tally(pairs).filter(([value, , n]) => n >= fewest || value === chosen[name]);
    const all = options.map(([, label]) => ({ label }));
    for (const [value, label] of options) labels.set(value, told(label, value, all));
    if (chosen[name] && !options.some(([value]) => value === chosen[name]))
      options.unshift([chosen[name], null, 0]);
    const option = ([value, , size]) => {
      const label = labels.get(value) ?? value;
      return h("option", { value, title: label }, `${shortened(label, 120)} (${count(size)})`);
    };
    fill(menus[name], h("option", { value: "" }, "Any"), options.map(option)).value = chosen[name];
  }

  return {
    element,
    set,
    focus: () => element.querySelector("select, input").focus(),
    isOn: () => Object.values(chosen).some(Boolean),
    /** The rows that pass. Each menu then offers what the other choices leave. */
    apply(rows) {
      const text = chosen.entity.toLowerCase();
      isWholeName ||= rows.some((row) => names(row).some((name) => name.toLowerCase() === text));
      offer(
        "relation",
        passing(rows, "relation").map((row) => [row.relation, row.relation_label]),
      );
      offer(
        "reason",
        passing(rows, "reason").map((row) => [row.ground, row.ground]),
        2, // most rules that name an entity have one row, and would bury the groups
      );
      const ends = passing(rows, "entity").flatMap((row) =>
        kind.ends.map((end) => [row[`${end}_label`]]),
      );
      fill(
        suggestions,
        tally(ends)
          .slice(0, 30)
          .map(([value]) => h("option", { value })),
      );
      clear.hidden = !this.isOn();
      return passing(rows);
    },
  };
}
