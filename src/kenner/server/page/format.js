// Numbers and messages as people read them.

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const fixed = (number, digits = 3) => (number == null ? "–" : number.toFixed(digits));

export function percent(share) {
  if (share == null) return "–";
  if (share === 0 || share === 1) return `${100 * share}%`;
  if (share < 0.001) return "<0.1%";
  if (share > 0.995) return ">99%";
  return `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}

export function duration(seconds) {
  const whole = Math.round(seconds);
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

export const size = (bytes) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

/** A graph's summary, as pairs of a figure and its noun. */
export const sizes = (summary) => [
  [count(summary.facts + summary.validation_facts), "facts"],
  [count(summary.entities), "entities"],
  [count(summary.relations), "relations"],
  summary.types > 0 && [count(summary.types), "types"],
  summary.times > 0 && [count(summary.times), `times, ${summary.first_time} to ${summary.last_time}`],
];

/** A path or an IRI is told apart by its end, and any other name by its start. */
export function shortened(name, length) {
  const letters = [...name];
  if (letters.length <= length) return name;
  const isPath = name.split("/").length > 2;
  return isPath
    ? `…${letters.slice(1 - length).join("")}`
    : `${letters.slice(0, length - 1).join("")}…`;
}

/** The label of one of `all`, with its id if another has the same label. */
export const told = (label, id, all) =>
  all.filter((one) => one.label === label).length > 1 ? `${label} (${id})` : label;

// The library's messages name the command line's options; these are the page's controls for them.
const CONTROLS = {
  "--head-column": "“Head”",
  "--relation-column": "“Relation”",
  "--tail-column": "“Tail”",
  "--time-column": "“Time”",
  "--weight-column": "“Weight”",
  "--truth-column": "“True or false”",
  "--separate-ids": "“Head 1 and tail 1: two entities”",
  "--shared-ids": "“Head 1 and tail 1: one entity”",
  "--encoding": "“Encoding”",
  "--undirected": "“Direction: both ways”",
  "--mapping": "“Read as: related tables”",
  "--allow-gap": "“Far times: accept”",
  "--no-time": "“Time: none”",
  "--separator": "“Separator”",
  "--header": "“First row: names”",
  "--no-header": "“First row: a fact”",
  "--skip-bad-rows": "“Bad rows: skip”",
  "--date-order": "“Dates”",
  "--format": "“Format”",
  "--sheet": "“Sheet”",
  "--no-known": "“Predicted only”",
  "--relation": "A search of one relation",
  "--time": "the time",
  "--text": "The command `kenner fit --text`",
};

export function sentence(message) {
  const text = message.replace(/(pass )?(--[a-z-]+)/g, (all, pass, flag) =>
    flag in CONTROLS ? (pass ? "choose " : "") + CONTROLS[flag] : all,
  );
  return text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
}
