// What deciding is called, and how it is done, wherever on the page it happens.

import { get, post, remove } from "./api.js";
import { fill, h } from "./dom.js";
import { factOf } from "./explanation.js";
import { button, confirmed, onlyOnce } from "./parts.js";

/** A choice's button, and what messages and lists say once it is made. */
export const FACT_WORDS = { accept: ["Accept", "Accepted"], reject: ["Reject", "Rejected"] };
export const PAIR_WORDS = { accept: ["Merge", "Merged"], reject: ["Keep apart", "Kept apart"] };
export const choiceOf = (verdict) => (verdict === "accepted" ? "accept" : "reject");

export const verdictTag = ({ verdict }, words = FACT_WORDS) =>
  h(`span.tag.${verdict}`, words[choiceOf(verdict)][1].toLowerCase());

/** The second click of a double click would fall on whatever has come next. */
export const decisionButton = (selector, content, action) =>
  onlyOnce(button(selector, content, action));

/** `send(overrule)`, and again if the user overrules a decision made elsewhere. Null if not. */
export async function despiteConflicts(verb, send) {
  try {
    return await send(false);
  } catch (error) {
    if (error.status !== 409) throw error;
    const agrees = await confirmed("Decided elsewhere", error.message, `${verb} all the same`);
    return agrees ? send(true) : null;
  }
}

/** `seen` is the decision that the page shows for this fact, if any. */
export const decide = (fact, verdict, seen) =>
  despiteConflicts(FACT_WORDS[choiceOf(verdict)][0], (overrule) =>
    post("decisions", {
      ...factOf(fact),
      probability: fact.probability,
      verdict,
      replaces: overrule ? null : (seen?.id ?? 0),
    }),
  );

/** Accept, reject or undo for one fact, which has its `decision`. `onchange` follows each. */
export function verdictButtons(fact, onchange) {
  const place = h("div.actions");

  /** What stands afterwards is asked anew, since another tab may have had a say. */
  const act = (work) => async () => {
    try {
      await work();
    } finally {
      show(await get("decisions/standing", factOf(fact)));
      place.querySelector("button")?.focus();
      await onchange();
    }
  };

  function show(decision) {
    if (decision && !decision.applied) {
      const undo = act(() => remove(`decisions/${decision.id}`));
      return fill(place, verdictTag(decision), decisionButton("", "Undo", undo));
    }
    const verdicts = ["accepted", "rejected"].filter((one) => one !== decision?.verdict);
    const buttons = verdicts.map((verdict) =>
      decisionButton(
        `.${choiceOf(verdict)}`,
        FACT_WORDS[choiceOf(verdict)][0],
        act(() => decide(fact, verdict, decision)),
      ),
    );
    return fill(place, decision && verdictTag(decision), buttons);
  }

  return show(fact.decision);
}
