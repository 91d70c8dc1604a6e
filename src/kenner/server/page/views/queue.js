// Deciding on facts one after another, by keyboard. A fact leaves only once the server has it.

import { get, remove } from "../api.js";
import { choose, fill, h, shortcuts } from "../dom.js";
import { decide, explain, headline, isSame, reasonsFor } from "../explanation.js";
import { count } from "../format.js";
import { button, chance, empty, load, statement, toast } from "../parts.js";
import { href, redraw, remember, route } from "../state.js";

const VERBS = { suggest: ["Accept", "Reject"], audit: ["Keep", "Remove"] };
const words = (fact) => statement({ ...fact, time: null }).textContent;

/** A suspect fact comes with the audit's own reasons, which judge it as if it were not stored. */
async function reasons(fact, cited) {
  const found = await explain(fact);
  const merged = (kind) => ({ ...cited[kind], ...found.labels[kind] });
  const labels = { entities: merged("entities"), relations: merged("relations") };
  return reasonsFor({ ...found, labels, reasons: fact.reasons ?? found.reasons });
}

export function queue(kind, { facts, labels }, search, signal) {
  const [list, top, why, left] = [h("ul.choices.queue"), h("div"), h("div"), h("small")];
  const done = []; // what can be undone, the latest last
  let place = Math.max(
    0,
    facts.findIndex((fact) => isSame(fact, route().values)),
  );
  let turn = Promise.resolve();
  let resting;

  /** Keys may come faster than the server answers, so each waits for the one before. */
  const inTurn = (action) => (event) => {
    if (event?.repeat) return turn;
    turn = turn.then(action).catch((error) => toast(error.message, true));
    return turn;
  };

  const row = (fact) => {
    const onclick = inTurn(() => move(facts.indexOf(fact)));
    return h(
      "li",
      h(
        "button",
        { type: "button", tabindex: -1, onclick },
        statement(fact),
        chance(fact.probability),
      ),
    );
  };

  function move(to) {
    if (signal.aborted) return;
    place = Math.max(0, Math.min(to, facts.length - 1));
    const [fact, item] = [facts[place], list.children[place]];
    left.textContent = count(facts.length);
    accept.disabled = reject.disabled = !fact;
    remember({ head: fact?.head, relation: fact?.relation, tail: fact?.tail });
    choose(list.querySelectorAll("button"), item?.firstChild);
    fill(top, fact && headline(fact));
    clearTimeout(resting);
    if (!fact) {
      const onward = h(
        "a.button",
        { href: href("review", { tab: "decided" }) },
        "Apply or export the decisions",
      );
      load(why, () => empty("This queue is empty", h("p", "Search again for more."), onward));
      return;
    }
    list.scrollTop = item.offsetTop - list.offsetTop - list.clientHeight / 3;
    // A fact that is only passed on the way to another is not explained.
    load(why, () =>
      new Promise((resolve) => (resting = setTimeout(resolve, 80))).then(() =>
        reasons(fact, labels),
      ),
    );
  }

  const judge = (verdict) =>
    inTurn(async () => {
      const fact = facts[place];
      if (!fact) return;
      done.push({ fact, place, id: (await decide(fact, verdict)).id });
      facts.splice(place, 1);
      list.children[place].remove();
      toast(`${verdict} ${words(fact)}`);
      move(place);
    });

  const undo = inTurn(async () => {
    const last = done.at(-1);
    if (!last) return undoEarlier();
    await remove(`decisions/${last.id}`);
    done.pop();
    facts.splice(last.place, 0, last.fact);
    list.insertBefore(row(last.fact), list.children[last.place] ?? null);
    toast(`Undone: ${words(last.fact)}`);
    return move(last.place);
  });

  async function undoEarlier() {
    const [last] = await get("decisions");
    if (!last || last.applied || last.status === "foreign")
      return toast("There is nothing to undo.");
    await remove(`decisions/${last.id}`);
    toast(`Undone: ${words(last)}`);
    remember({ head: last.head, relation: last.relation, tail: last.tail });
    return redraw();
  }

  const step = (by) => () => inTurn(() => move(place + by))();
  const keyed = (selector, verb, key, action) =>
    Object.assign(button(selector, [verb, h("kbd", { "aria-hidden": "true" }, key)], action), {
      ariaKeyShortcuts: key,
    });
  const accept = keyed(".accept", VERBS[kind][0], "A", judge("accepted"));
  const reject = keyed(".reject", VERBS[kind][1], "R", judge("rejected"));
  const others = [keyed(".quiet", "Next", "J", step(1)), keyed(".quiet", "Back", "K", step(-1))];
  shortcuts(
    { a: judge("accepted"), r: judge("rejected"), u: undo, j: step(1), k: step(-1) },
    signal,
  );

  top.ariaLive = "polite";
  fill(list, facts.map(row));
  move(place);
  const title = kind === "audit" ? "Stored, but unlikely " : "Missing, but likely ";
  const buttons = h("div.actions.verdicts", accept, reject, keyed("", "Undo", "U", undo), others);
  return h(
    "div.columns.narrow-first.detail-leads",
    h(
      "section.card",
      h("h2", title, left),
      kind === "audit" && h("p.muted", "The chance that each would get if it were not stored."),
      list,
      h("div.again", search),
    ),
    h("section.card.stage", top, buttons, why),
  );
}
