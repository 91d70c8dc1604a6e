// Reading a query that is still being typed: its tokens, and the name at the caret.

const TOKEN = new RegExp(
  [
    /(?<comment>#.*)/,
    /(?<text>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')/,
    /(?<variable>[?$][\p{L}\p{N}_]+)/u,
    /(?<closed><(?![\s=?$])[^<>\n]*>)/,
    // An open name has words, as in "<St. Lucia", up to whatever else a query can hold.
    /(?<open><(?![=?$])(?:(?!\s+(?:[?$:#.<;,{}]|$))[^<>{}\n])*)/,
    /(?<prefixed>[\p{L}\p{N}_-]*:(?:\.*(?:[\p{L}\p{N}_:%-]|\\.))*)/u,
    /(?<word>[\p{L}\p{N}_]+)/u,
    /(?<mark>\S)/,
  ]
    .map((part) => part.source)
    .join("|"),
  "gmu",
);
const [HEAD, RELATION, TAIL, END] = [0, 1, 2, 3];
const AFTER = { ".": HEAD, "{": HEAD, "}": HEAD, ";": RELATION, "[": RELATION, ",": TAIL };

export function tokens(text) {
  return [...text.matchAll(TOKEN)].map(({ 0: own, index, groups }) => ({
    text: own,
    from: index,
    to: index + own.length,
    kind: Object.keys(groups).find((name) => groups[name] !== undefined),
  }));
}

/** What a name is after these tokens: "entity", "relation", "type", or null outside a pattern. */
function expected(before) {
  const open = []; // for each open bracket, the place where it stands
  let [place, isType] = [HEAD, false];
  let list = null; // VALUES or FILTER, whose names are no triples: its depth and its last bracket
  for (const { text, kind } of before) {
    const last = { VALUES: "}", FILTER: ")" }[text.toUpperCase()];
    if (last) list = { depth: open.length, last };
    else if (text.toUpperCase() === "EXISTS") list = null;
    else if (kind === "mark") {
      if ("{[(".includes(text)) open.push(place);
      const outer = "}])".includes(text) && open.pop();
      if (list?.depth === open.length && list.last === text) [place, list] = [HEAD, null];
      else if (text === "]") place = outer + 1;
      else place = "/|".includes(text) ? RELATION : (AFTER[text] ?? place);
    } else if (kind !== "comment" && (kind !== "word" || text === "a")) {
      if (place === RELATION) isType = /^a$|^rdf:type$|[#<:]type>$/.test(text);
      place = place === END ? RELATION : place + 1; // as if a missing dot were there
    }
  }
  if (!open.length) return null;
  if (list) return "entity";
  return place === RELATION ? "relation" : place === TAIL && isType ? "type" : "entity";
}

/** The name around `caret`: where it is, what is `typed` of it, and its `kind`. Else null. */
export function nameAt(text, caret) {
  const all = tokens(text);
  const place = all.findLastIndex(({ from }) => from < caret);
  const token = all[place];
  if (!token || !/^[<:]/.test(token.text) || token.kind === "mark") return null;
  let { from, to } = token;
  if (token.kind === "open") {
    if (caret > to && !/^ +$/.test(text.slice(to, caret))) return null;
    to = caret + text.slice(caret).match(/^[\p{L}\p{N}_-]*/u)[0].length; // the rest of its word
  } else if (caret > to || (caret === to && token.kind === "closed")) return null;
  const kind = expected(all.slice(0, place));
  return kind && { from, to, kind, typed: text.slice(from + 1, caret).replaceAll("\\", "") };
}
