// Deciding on facts one after another, by keyboard. A fact leaves only once the server has it.

import { get, remove } from "../api.js";
import { choose, fill, h, shortcuts } from "../dom.js";
import { decide, explain, headline, isSame, reasonsFor } from "../explanation.js";
import { count, counted, percent } from "../format.js";
import { button, chance, empty, load, statement, toast } from "../parts.js";
import { href, model, redraw, remember, route } from "../state.js";

const VERBS = { suggest: ["Accept", "Reject"], audit: ["Keep", "Remove"] };
const words = (fact) => statement({ ...fact, time: null }).textContent;
const keyOf = ({ head, relation, tail }) => JSON.stringify([head, relation, tail]);
const IMPLIED = "It only follows from stored facts, by transitivity.";

function precisionText({ decided, precision, recent, recent_precision: lately }) {
  const last = decided > recent ? `, and ${percent(lately)} of the last ${recent}` : "";
  return `You accepted ${percent(precision)} of ${counted(decided, "suggestion")}${last}.`;
}

/** A suspect fact comes with the audit's own reasons, for it and against it. */
async function reasons(fact, cited) {
  const found = await explain(fact);
  const merged = (kind) => ({ ...cited[kind], ...found.labels[kind] });
  const labels = { entities: merged("entities"), relations: merged("relations") };
  return reasonsFor({ ...found, labels, reasons: fact.reasons ?? found.reasons });
}

export function queue(kind, { facts, labels, precision }, search, signal) {
  const [list, top, why, left] = [h("ul.choices.queue"), h("div"), h("div"), h("small")];
  const running = h("p.muted.precision");
  const done = []; // what can be undone, the latest last
  let place = Math.max(
    0,
    facts.findIndex((fact) => isSame(fact, route().values)),
  );
  let turn = Promise.resolve();
  let resting;
  let changes = 0; // decisions made or undone

  /** Keys may come faster than the server answers, so each waits for the one before. */
  const inTurn = (action) => (event) => {
    if (event?.repeat) return turn;
    turn = turn.then(action).catch((error) => toast(error.message, true));
    return turn;
  };

  const row = (fact) => {
    const onclick = inTurn(() => move(facts.findIndex((one) => isSame(one, fact))));
    const implied = fact.implied && [" ", h("span.tag", { title: IMPLIED }, "implied")];
    const content = [h("span", statement(fact), implied), chance(fact.probability)];
    return h("li", h("button", { type: "button", tabindex: -1, onclick }, content));
  };

  const title = (fact) => fact && [headline(fact), fact.implied && h("p.muted", IMPLIED)];

  function showPrecision(latest) {
    const idle = "Each decision changes the chances of similar facts.";
    running.textContent = latest ? precisionText(latest) : idle;
    running.hidden = kind === "audit" || (!latest && Boolean(model().time_kind));
  }

  /** The chosen row and those above it keep their places. The rest take the server's order. */
  function rearrange(latest) {
    if (signal.aborted) return;
    const scored = new Map(latest.facts.map((fact) => [keyOf(fact), fact]));
    const seen = facts.slice(0, place + 1).map((fact) => scored.get(keyOf(fact)) ?? fact);
    const taken = new Set([...seen, ...done.map(({ fact }) => fact)].map(keyOf));
    facts = [...seen, ...latest.facts.filter((fact) => !taken.has(keyOf(fact)))];
    fill(list, facts.map(row));
    showPrecision(latest.precision);
    if (!seen.length) return move(0);
    left.textContent = count(facts.length);
    choose(list.querySelectorAll("button"), list.children[place].firstChild);
    top.querySelector(".chance").replaceWith(chance(facts[place].probability));
  }

  /** One request at a time, and no key waits for it. */
  async function rescore() {
    changes++;
    if (kind === "audit" || list.ariaBusy) return;
    list.ariaBusy = "true";
    try {
      for (let heeded = 0; heeded < changes && !signal.aborted; ) {
        heeded = changes;
        const latest = await get(`queues/${kind}`);
        await inTurn(() => rearrange(latest))();
      }
    } catch (error) {
      toast(error.message, true);
    } finally {
      list.ariaBusy = null;
    }
  }

  function move(to) {
    if (signal.aborted) return;
    place = Math.max(0, Math.min(to, facts.length - 1));
    const [fact, item] = [facts[place], list.children[place]];
    left.textContent = count(facts.length);
    accept.disabled = reject.disabled = !fact;
    remember({ head: fact?.head, relation: fact?.relation, tail: fact?.tail });
    choose(list.querySelectorAll("button"), item?.firstChild);
    fill(top, title(fact));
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
      rescore();
    });

  const undo = inTurn(async () => {
    const last = done.at(-1);
    if (!last) return undoEarlier();
    await remove(`decisions/${last.id}`);
    done.pop();
    facts.splice(last.place, 0, last.fact);
    list.insertBefore(row(last.fact), list.children[last.place] ?? null);
    toast(`Undone: ${words(last.fact)}`);
    rescore();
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
  showPrecision(precision);
  move(place);
  const name = kind === "audit" ? "Likeliest to be wrong " : "Likeliest to be missing ";
  const buttons = h("div.actions.verdicts", accept, reject, keyed("", "Undo", "U", undo), others);
  return h(
    "div.columns.narrow-first.detail-leads",
    h(
      "section.card",
      h("h2", name, left),
      running,
      kind === "audit" && h("p.muted", "The chance that each is true, given that it was stored."),
      list,
      h("div.again", search),
    ),
    h("section.card.stage", top, buttons, why),
  );
}
