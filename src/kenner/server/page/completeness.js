// How complete each relation is, in words.

import { h } from "./dom.js";
import { count, counted, told } from "./format.js";
import { bar, button } from "./parts.js";
import { can, href } from "./state.js";

const FIRST_GAPS = 8;

const WIDE = 10; // percentage points

/** In percent. A relation that lacks facts is never rounded up to 100. */
const stored = ({ facts }, missing) =>
  missing ? Math.min(99, Math.round((100 * facts) / (facts + missing))) : 100;
const range = (gap) => `${count(gap.missing_low)} to ${count(gap.missing_high)}`;

/** A verdict of a few words, and a sentence behind it. */
export function completenessOf(gap) {
  const has = `It has ${counted(gap.facts, "fact")}`;
  if (gap.completeness === "complete") return ["Looks complete", `${has}.`];
  if (gap.completeness === "unsettled") {
    return ["Cannot tell", `${has}, and may lack anywhere from ${range(gap)}.`];
  }
  const lacks = `lacks about ${count(gap.missing)} (${range(gap)})`;
  const [least, most] = [stored(gap, gap.missing_high), stored(gap, gap.missing_low)];
  const share =
    most - least > WIDE ? `${least}% to ${most}%` : `About ${stored(gap, gap.missing)}%`;
  return [`${share} complete`, `${has}, and ${lacks}.`];
}

function summary(gaps) {
  const kinds = Object.groupBy(gaps, (gap) => gap.completeness);
  const { incomplete = [], complete = [], unsettled = [] } = kinds;
  const subject = ({ length }) =>
    length < gaps.length
      ? counted(length, "relation")
      : length > 1
        ? "Every relation"
        : "The relation";
  const verb = (own, word) => (own.length > 1 && own.length < gaps.length ? word : `${word}s`);
  const missing = incomplete.reduce((sum, gap) => sum + gap.missing, 0);
  const sentences = [
    incomplete.length &&
      `${subject(incomplete)} probably ${verb(incomplete, "lack")} facts, about ${count(missing)} in all.`,
    complete.length && `${subject(complete)} ${verb(complete, "look")} complete.`,
    unsettled.length && `For ${subject(unsettled).toLowerCase()}, the data cannot tell.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

export function completeness(gaps) {
  function line(gap) {
    const [verdict, details] = completenessOf(gap);
    const { relation, label, completeness: kind } = gap;
    const name = h("a", { href: href("relations", { relation }) }, told(label, relation, gaps));
    const isLacking = kind === "incomplete";
    const review = href("review", { tab: "suggest", relation });
    const find = isLacking && can("suggest") && [" ", h("a", { href: review }, "Review")];
    return h(
      `li.${kind}`,
      h("span", h("b", name), h("small", details, find)),
      h("span.verdict", verdict, isLacking && bar(stored(gap, gap.missing) / 100)),
    );
  }
  const list = h("ul.facts.gaps", gaps.slice(0, FIRST_GAPS).map(line));
  const more = button(".quiet", `Show all ${count(gaps.length)} relations`, () => {
    list.append(...gaps.slice(FIRST_GAPS).map(line));
    list.children[FIRST_GAPS].querySelector("a").focus();
    more.remove();
  });
  const caveat = "These are estimates, from the patterns in the stored facts.";
  return [h("p", summary(gaps)), list, gaps.length > FIRST_GAPS && more, h("p.muted", caveat)];
}
