// Related tables: what each table and column becomes, and how to correct that.

import { h } from "./dom.js";
import { counted } from "./format.js";
import { button, field, select } from "./parts.js";

const BLANK = {
  key: [],
  link: [],
  weight: "",
  label: [],
  description: "",
  references: [],
  categories: {},
  attributes: [],
  ignored: [],
};
const whole = (mapping) => structuredClone({ ...BLANK, ...mapping });
const nameOf = ({ columns }) => columns.join("+");
const endsOf = (own) => [...own.references.map(nameOf), ...Object.keys(own.categories)];
const hasCategory = (own, column) => Object.hasOwn(own.categories, column);

export const detectedMapping = (tables) =>
  Object.fromEntries(tables.map(({ name, mapping }) => [name, mapping]));

/** A use is a word, or "reference TABLE", or "category DOMAIN". */
function useOf(own, column) {
  const reference = own.references.find(({ columns }) => columns.includes(column));
  if (reference) return `reference ${reference.table}`;
  if (hasCategory(own, column)) return `category ${own.categories[column]}`;
  const lists = { label: own.label, attribute: own.attributes };
  const cells = { description: [own.description], weight: [own.weight] };
  const uses = Object.entries({ ...lists, ...cells });
  return uses.find(([, columns]) => columns.includes(column))?.[0] ?? "nothing";
}

function setUse(all, own, column, use) {
  const others = (columns) => columns.filter((name) => name !== column);
  [own.label, own.attributes] = [others(own.label), others(own.attributes)];
  own.references = own.references.filter(({ columns }) => !columns.includes(column));
  delete own.categories[column];
  for (const key of ["description", "weight"]) if (own[key] === column) own[key] = "";
  const [, kind, name] = use.match(/^(\w+) ?(.*)$/s);
  if (kind === "reference") {
    own.references.push({ columns: [column], table: name, to: all.get(name).key });
  } else if (kind === "category") own.categories = { ...own.categories, [column]: name };
  else if (kind === "label") own.label.push(column);
  else if (kind === "attribute") own.attributes.push(column);
  else if (kind !== "nothing") own[kind] = column;
}

function setRows(all, tables, { name, mapping }, rows) {
  if (rows === "unread") return all.delete(name);
  if (!all.has(name)) all.set(name, whole(mapping));
  const own = all.get(name);
  if (rows === "links") {
    const link = endsOf(own);
    return Object.assign(own, { link, key: [], label: [], description: "", attributes: [] });
  }
  if (own.link.length && !mapping.link) all.set(name, whole(mapping));
  else Object.assign(own, { link: [], weight: "" });
  // The references that were dropped with the table come back with it.
  for (const other of tables.filter((table) => all.has(table.name))) {
    const { references, ignored, key } = all.get(other.name);
    const isFree = (column) =>
      [...ignored, ...key].includes(column) && useOf(all.get(other.name), column) === "nothing";
    const isLost = ({ table, columns }) => table === name && columns.every(isFree);
    references.push(...(other.mapping.references ?? []).filter(isLost));
  }
}

/** Draw the consequences of a change, so that the mapping stays one that the reader takes. */
function settle(all, tables) {
  for (const { name, columns } of tables.filter((table) => all.has(table.name))) {
    const own = all.get(name);
    own.references = own.references.filter(({ table }) => all.get(table)?.link.length === 0);
    const ends = endsOf(own);
    if (ends.length !== 2) Object.assign(own, { link: [], weight: "" });
    else if (own.link.some((end) => !ends.includes(end))) own.link = ends;
    own.ignored = columns
      .map((column) => column.name)
      .filter((column) => useOf(own, column) === "nothing" && !own.key.includes(column));
  }
  return Object.fromEntries(all);
}

function useControl(all, table, column, change) {
  const own = all.get(table);
  const chosen = useOf(own, column);
  const nothing = ["nothing", own.key.includes(column) ? "only the key" : "not read"];
  const plain = own.link.length
    ? [["weight", "the link's weight"]]
    : [
        ["label", "the row's name"],
        ["description", "the row's description"],
        ["attribute", "an attribute"],
      ];
  const targets = [...all]
    .filter(([name, { key }]) => key.length === 1 || chosen === `reference ${name}`)
    .map(([name]) => [`reference ${name}`, `a link to ${name}`]);
  const domains = new Set([
    hasCategory(own, column)
      ? own.categories[column]
      : all.has(column)
        ? `${column}_value`
        : column,
    ...[...all.values()].flatMap(({ categories }) => Object.values(categories)),
  ]);
  const categories = [...domains].map((domain) => [`category ${domain}`, `a category: ${domain}`]);
  return select([nothing, ...plain, ...targets, ...categories], chosen, {
    name: `use ${table} ${column}`,
    "aria-label": `What ${table}.${column} becomes`,
    onchange: ({ target }) => change(() => setUse(all, own, column, target.value)),
  });
}

function columnRows(all, { name, columns }, change) {
  const own = all.get(name);
  const row = ({ name: column, examples }) => {
    const isKey = own.key.includes(column);
    const toggle = () =>
      (own.key = isKey ? own.key.filter((c) => c !== column) : [...own.key, column]);
    const key = h("input", {
      type: "checkbox",
      checked: isKey,
      name: `key ${name} ${column}`,
      "aria-label": `${name}.${column} tells rows apart`,
      onchange: () => change(toggle),
    });
    return h(
      "tr",
      h("td", column, h("small", examples.join(", "))),
      h("td", useControl(all, name, column, change)),
      h("td", !own.link.length && key),
    );
  };
  const titles = ["Column", "Becomes", own.link.length ? "" : "Key"].map((title) => h("th", title));
  return h("table", h("thead", h("tr", titles)), h("tbody", columns.map(row)));
}

function inWords(own) {
  if (!own) return "not read";
  const target = (end) => own.references.find((one) => nameOf(one) === end)?.table ?? end;
  if (own.link.length) return `each links ${own.link.map(target).join(" to ")}`;
  const targets = [...new Set(own.references.map(({ table }) => table))];
  return targets.length ? `linked to ${targets.join(", ")}` : "";
}

/** `opened` holds the names of the unfolded tables. `onchange` gets the whole new mapping. */
export function mappingEditor(tables, mapping, opened, onchange) {
  const all = new Map(Object.entries(mapping).map(([name, own]) => [name, whole(own)]));
  function change(edit) {
    edit();
    onchange(settle(all, tables));
  }
  function section(table) {
    const { name, rows } = table;
    const own = all.get(name);
    const kinds = [
      ["entities", "an entity"],
      endsOf(own ?? whole(table.mapping)).length === 2 && ["links", "a link between two entities"],
      (all.size > 1 || !own) && ["unread", "not read"],
    ];
    const kind = select(
      kinds.filter(Boolean),
      !own ? "unread" : own.link[0] ? "links" : "entities",
      {
        name: `rows ${name}`,
        onchange: ({ target }) => change(() => setRows(all, tables, table, target.value)),
      },
    );
    const swap = button("", "Swap its ends", () => change(() => own.link.reverse()));
    swap.name = `swap ${name}`;
    const about = [counted(rows, "row"), inWords(own)].filter(Boolean).join(" · ");
    const ontoggle = ({ target }) => (target.open ? opened.add(name) : opened.delete(name));
    return h(
      "details",
      { open: opened.has(name) || tables.length === 1, ontoggle },
      h("summary", h("b", name), " ", h("small", about)),
      h("div.row", field("Each row is", kind), own?.link.length > 0 && swap),
      own && columnRows(all, table, change),
    );
  }
  return h("div.mapping", tables.map(section));
}
