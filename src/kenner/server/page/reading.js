// How an upload is read: the controls on one side, and what they give on the other.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { count, sizes } from "./format.js";
import { detectedMapping, mappingEditor } from "./mapping.js";
import * as parts from "./parts.js";
import { state } from "./state.js";

const { button, card, field, figures, load, notices, problem, select, table, toast } = parts;
const same = (...names) => names.map((name) => [name, name]);
const ROLES = { head: "Head", relation: "Relation", tail: "Tail", time: "Time" };
const QUALIFIERS = { weight: "Weight", truth: "True or false" };
const ENCODINGS =
  "utf-8 utf-16 cp1252 cp1250 cp1251 cp1253 cp1254 latin-1 mac-roman shift_jis gb18030 big5 euc-kr";
const OF_RELATED_TABLES = ["separator", "encoding", "skip_bad_rows"];
const FEW_FILES = 3;
const settings = () => ({
  header: [
    "First row",
    [
      [true, "names"],
      [false, "a fact"],
    ],
  ],
  separator: ["Separator", same("tab", "comma", "semicolon", "bar", "space")],
  date_order: [
    "Dates",
    [
      ["dmy", "day first"],
      ["mdy", "month first"],
      ["ymd", "year first"],
    ],
  ],
  format: ["Format", same(...state.status.formats)],
  encoding: ["Encoding", same(...ENCODINGS.split(" "))],
  sheet: ["Sheet", same(1, 2, 3, 4, 5, 6, 7, 8, 9)],
  skip_bad_rows: ["Bad rows", [[true, "skip"]], "stop"],
  undirected: ["Direction", [[true, "both ways"]], "as in the file"],
  separate_ids: [
    "Head 1 and tail 1",
    [
      [false, "one entity"],
      [true, "two entities"],
    ],
  ],
});

function controls(preview, isRelated, options, onchange) {
  function control(name, title, choices, otherwise = "detect") {
    const change = ({ target }) => {
      if (target.selectedIndex) options[name] = choices[target.selectedIndex - 1][0];
      else delete options[name];
      onchange();
    };
    return field(
      title,
      select([["", otherwise], ...choices], options[name], { name, onchange: change }),
    );
  }
  const columns = preview?.columns.map((title, place) => [place + 1, title]);
  const role = ([name, title]) => {
    const choices = ["head", "tail"].includes(name) ? columns : [[false, "none"], ...columns];
    return control(name, title, choices);
  };
  const others = Object.entries(settings()).filter(
    ([name]) => !isRelated || OF_RELATED_TABLES.includes(name),
  );
  return [
    preview && h("div.fields", Object.entries({ ...ROLES, ...QUALIFIERS }).map(role)),
    h(
      "div.fields",
      others.map(([name, setting]) => control(name, ...setting)),
    ),
  ];
}

function firstRows({ columns, rows, roles }) {
  const column = (title, place) => {
    const role = Object.keys(roles).find((name) => roles[name] === place + 1);
    return [[title, " ", role && h("span.tag.accent", role)], (row) => row[place]];
  };
  return h("div.preview", table(columns.map(column), rows));
}

const testSizes = (test) => [
  [count(test.new), "facts to measure on"],
  test.held > 0 && [count(test.held), "already stored"],
  test.unknown > 0 && [count(test.unknown), "with an unknown name"],
];

function outcome({ error, summary, test, examples, mapping, notices: notes }, skipBadRows) {
  const columns = Object.values(ROLES).slice(0, examples[0]?.length);
  const lines = summary?.understood.map((line) => h("li", line)) ?? [];
  const understood = h("ul.understood", lines);
  const remedy = error?.includes("--skip-bad-rows") && button("", "Skip such rows", skipBadRows);
  const file = !error && mapping && `data:application/toml,${encodeURIComponent(mapping)}`;
  return [
    error && problem(error, remedy),
    (summary || test) && figures(summary ? sizes(summary) : testSizes(test)),
    examples.length > 0 &&
      table(
        columns.map((title, place) => [title, (row) => row[place]]),
        examples,
      ),
    lines.length > FEW_FILES
      ? h("details.folded", h("summary", "How each table was read"), understood)
      : lines.length > 0 && understood,
    notices(notes),
    file &&
      h(
        "p.muted",
        h("a", { href: file, download: "mapping.toml" }, "Download the mapping"),
        " to read these tables in the same way on the command line.",
      ),
  ];
}

/**
 * `use` is "fit" or "test". `upload.options` change in place, and the server keeps them.
 * `onread` gets what they give, and null while that is not known.
 */
export function reading({ id: upload, options }, use, onread) {
  const [columns, result, opened] = [h("div.stack"), h("div.stack"), new Set()];
  const frame = h(
    "div.columns.at-top.reading",
    card("1. Check the columns", columns),
    card("2. See what was read", result),
  );
  let known = {}; // the tables, and the options that they were read with
  let found = null;
  let underWay = Promise.resolve();
  let turn = 0;

  async function relatedTables() {
    const how = OF_RELATED_TABLES.map((name) => options[name]).join();
    if (known.how !== how) known = { how, tables: await post("tables", { upload, options }) };
    return known.tables;
  }

  async function readAs(kind) {
    if (kind === "tables") {
      const mapping = detectedMapping(await relatedTables());
      for (const name of Object.keys(options)) {
        if (!OF_RELATED_TABLES.includes(name)) delete options[name];
      }
      options.mapping = mapping;
    } else {
      delete options.mapping;
      // Chosen columns are what keeps the reader from seeing related tables.
      if ((await post("inspect", { upload, options })).mapping) {
        Object.assign(options, { head: 1, tail: 2 });
      }
    }
  }

  function remap(mapping) {
    options.mapping = mapping;
    show(known.tables);
    read();
  }

  function show(tables) {
    const focused = columns.contains(document.activeElement) && document.activeElement.name;
    const kinds = [
      ["facts", "a fact in each row"],
      ["tables", "related tables"],
    ];
    const kind = select(kinds, tables ? "tables" : "facts", {
      name: "kind",
      onchange: () => read(() => readAs(kind.value).catch((error) => toast(error.message, true))),
    });
    const reset = button(".quiet", "Undo my corrections", () => {
      for (const name of Object.keys(options)) delete options[name];
      read();
    });
    const mapping = tables && (options.mapping ?? detectedMapping(tables));
    const preview = tables ? null : found.table;
    fill(
      columns,
      h(
        "div.row",
        use === "fit" && (tables || preview) && field("Read as", kind),
        Object.keys(options).length > 0 && reset,
      ),
      tables ? mappingEditor(tables, mapping, opened, remap) : preview && firstRows(preview),
      controls(preview, Boolean(tables), options, read),
    );
    [...columns.querySelectorAll("[name]")].find(({ name }) => name === focused)?.focus();
    // No control helps with a file that is of no readable kind.
    const isHopeless = found.error && !found.table && !tables && !found.error.includes("--");
    frame.classList.toggle("hopeless", Boolean(isHopeless) && !Object.keys(options).length);
  }

  /** Readings take turns, and those that a later change has overtaken are not made. */
  function read(prepare) {
    const own = ++turn;
    onread(null);
    async function work() {
      await prepare?.();
      if (own !== turn) return null;
      const latest = await post("inspect", { upload, options, use });
      const isRelated = options.mapping || latest.mapping;
      // If the tables cannot be read, `latest` says why.
      const tables = isRelated ? await relatedTables().catch(() => null) : null;
      if (own !== turn) return null;
      found = latest;
      show(tables);
      onread(found);
      return outcome(found, () => {
        options.skip_bad_rows = true;
        read();
      });
    }
    load(result, () => (underWay = underWay.then(work, work)), "Reading…");
  }

  read();
  return frame;
}
