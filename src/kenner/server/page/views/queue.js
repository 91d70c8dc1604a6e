// Deciding on findings one after another, by keyboard. A row leaves only once the server has it.

import { get, post, remove } from "../api.js";
import { decisionButton, despiteConflicts } from "../deciding.js";
import { fill, h, shortcuts } from "../dom.js";
import { count, counted, percent } from "../format.js";
import { button, chance, confirmed, empty, load, toast } from "../parts.js";
import { announce, href, redraw, remember, route } from "../state.js";
import { expectation, KINDS } from "./findings.js";
import { narrowing } from "./narrowing.js";

/** What this tab has decided in one queue, the latest last. It outlasts a reload. */
function ownActs(name) {
  const item = `kenner-undo-${name}`;
  const acts = JSON.parse(sessionStorage.getItem(item) ?? "[]");
  const keep = () => sessionStorage.setItem(item, JSON.stringify(acts.slice(-200)));
  return {
    last: () => acts.at(-1),
    push: (act) => keep(acts.push(act)),
    pop: () => keep(acts.pop()),
  };
}

function precisionText(kind, latest) {
  if (!latest) return `Each figure is the ${kind.meaning}.`;
  const { decided, precision, recent, recent_precision: lately } = latest;
  const last = decided > recent ? `, and ${percent(lately)} of the last ${recent}` : "";
  return `${kind.tally(percent(precision), decided)}${last}.`;
}

function undoneText({ text }, { stay, restored }) {
  return [
    `Undone: ${text}.`,
    stay > 0 && `${counted(stay, "decision")} had to stay, being applied or overruled.`,
    restored > 0 && "What was decided before stands again.",
  ]
    .filter(Boolean)
    .join(" ");
}

const hint = (key) => h("kbd", { "aria-hidden": "true" }, key);
const keyed = (make, selector, verb, key, action) =>
  Object.assign(make(selector, [verb, hint(key)], action), { ariaKeyShortcuts: key });

export function queue(name, found, search, signal) {
  const [kind, acts] = [KINDS[name], ownActs(name)];
  const list = h("ul.choices.queue", { tabindex: 0, "aria-label": kind.heading });
  const [top, offered, alike, why] = [
    h("div.asked"),
    h("div.offer"),
    h("div.alike"),
    h("div.stack"),
  ];
  const [size, running, latest, together] = [
    h("small"),
    h("p.muted.precision"),
    h("p.muted.latest"),
    h("div.together"),
  ];
  let rows = found[kind.listed];
  let shown = []; // the rows that the narrowing leaves
  let current; // the chosen one
  let changes = 0; // decisions made or undone

  // Keys may come faster than the server answers, so each waits for the one before. Those that
  // were typed before a question or a failure were meant for other rows, and are dropped.
  let [turn, setbacks] = [Promise.resolve(), 0];
  const inTurn = (action) => (event) => {
    if (event?.repeat) return turn;
    const before = setbacks;
    turn = turn
      .then(() => before === setbacks && !signal.aborted && action(event))
      .catch((error) => {
        setbacks++;
        toast(error.message, true);
      });
    return turn;
  };

  const items = new Map(); // kept, since building them all takes longer than a decision
  function item(row) {
    const shows = `${row.probability?.toFixed(4)} ${Boolean(row.instead)}`;
    if (items.get(row.key)?.shows !== shows) {
      const onclick = inTurn(() => choose(shown.find(({ key }) => key === row.key)));
      const content = [h("span", kind.line(row)), chance(row.probability)];
      const element = h("li", h("button", { type: "button", tabindex: -1, onclick }, content));
      items.set(row.key, { shows, element });
    }
    return items.get(row.key).element;
  }

  /** List the rows anew. The one with this key is chosen, or else the one at this place. */
  function draw(key, place = 0) {
    shown = filter.apply(rows);
    const wanted = shown.map(item);
    const staying = new Set(wanted);
    for (const element of [...list.children]) if (!staying.has(element)) element.remove();
    wanted.forEach((element, n) => {
      if (list.children[n] !== element) list.insertBefore(element, list.children[n] ?? null);
    });
    size.textContent = (filter.isOn() ? `${count(shown.length)} of ` : "") + count(rows.length);
    fill(together, filter.isOn() && shown.length > 1 && groupButtons());
    latest.textContent = acts.last() ? `Your last: ${acts.last().text}` : "";
    undoButton.disabled = !acts.last();
    choose(shown.find((row) => row.key === key) ?? shown[Math.min(place, shown.length - 1)]);
  }

  function choose(row) {
    const isNew = !row || row.key !== current?.key;
    current = row;
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    accept.disabled = reject.disabled = !row;
    if (kind.offer?.show)
      fill(offered, row && kind.offer.suits(row) && [h("div", kind.offer.show(row)), offerButton]);
    else if (kind.offer) offerButton.disabled = !row;
    const like = row?.ground ? rows.filter(({ ground }) => ground === row.ground).length : 0;
    const isOffered = like > 1 && route().values.reason !== row.ground;
    const sharing =
      isOffered && h("p.muted", `${count(like)} rows share the reason “${row.ground}”.`);
    fill(alike, isOffered && [sharing, groupButton]);
    fill(top, row && headline(row));
    if (isNew) remember({ row: row?.key });
    if (!row) return load(why, nothingLeft);
    const element = item(row);
    element.firstChild.setAttribute("aria-current", "true");
    if (!isNew) return undefined;
    requestAnimationFrame(() => (list.scrollTop = element.offsetTop - list.clientHeight / 3));
    return load(why, () => kind.details(row, found.labels));
  }

  const headline = (row) => [
    h("p.muted", kind.question(row)),
    h(
      "header.headline",
      h("h2", kind.title(row)),
      h(
        "div.likelihood",
        chance(row.probability),
        row.probability != null && h("small", kind.meaning),
      ),
    ),
  ];

  function nothingLeft() {
    if (rows.length)
      return empty("No row is left here", h("p", "Choose “Show all” for the others."));
    const onward = h("a.button", { href: href("review", { tab: "decided" }) }, "See the decisions");
    return empty("This queue is empty", h("p", "A new search may find more."), onward);
  }

  /** Take the server's rows and order. Those in `held` stay first, and as they are if it lacks them. */
  function take(fresh, held = []) {
    const byKey = new Map(fresh[kind.listed].map((row) => [row.key, row]));
    const first = held.map((row) => byKey.get(row.key) ?? (row === current && row)).filter(Boolean);
    for (const { key } of first) byKey.delete(key);
    [found, rows] = [fresh, [...first, ...byKey.values()]];
    running.textContent = precisionText(kind, fresh.precision);
    announce("waiting", fresh.waiting);
  }

  async function fetched() {
    const fresh = await get(`queues/${name}`);
    if (!fresh.searched) redraw(); // another model is being served
    return fresh;
  }

  /** One request at a time, and no key waits for it. The chosen row and those above it stay. */
  async function reorder() {
    if (list.ariaBusy) return;
    list.ariaBusy = "true";
    try {
      for (let heeded = -1; heeded < changes && !signal.aborted;) {
        heeded = changes;
        const fresh = await fetched();
        await inTurn(() => {
          if (heeded < changes) return;
          take(fresh, shown.slice(0, shown.indexOf(current) + 1));
          draw(current?.key);
        })();
      }
    } catch (error) {
      toast(error.message, true);
    } finally {
      list.ariaBusy = null;
    }
  }

  /** Wait for the server's rows, and go on from the same place. */
  async function reload(place, key) {
    take(await fetched(), key ? [] : shown.slice(0, place));
    draw(key, place);
  }

  async function decide(chosen, choice) {
    const [[verb, past], place] = [kind.words[choice], Math.max(0, shown.indexOf(chosen[0]))];
    const sent = chosen.map(({ key, probability }) => ({ key, probability }));
    const made = await despiteConflicts(verb, (overrule) =>
      post(`queues/${name}`, { rows: sent, choice, overrule }).catch(async (error) => {
        setbacks++;
        if (error.status === 404) await reload(place);
        throw error;
      }),
    );
    changes++;
    if (made?.batch) {
      const one = (choice === kind.offer?.choice ? kind.offer : kind).text(chosen[0]);
      const text = `${past} ${chosen.length > 1 ? counted(made.decided, kind.noun) : one}`;
      acts.push({ batch: made.batch, key: chosen[0].key, text });
    }
    if (made && made.decided < chosen.length) {
      const left = chosen.length > 1 ? `${count(chosen.length - made.decided)} of these` : "this";
      toast(`Other decisions had settled ${left} already.`);
    }
    // Only suggestions take long to score. In the other queues, a decision may settle the next row.
    if (name !== "suggest" || !made) return reload(place);
    rows = rows.filter((row) => !chosen.includes(row));
    draw(null, place);
    reorder();
    return undefined;
  }

  const suits = (choice, row) => choice !== kind.offer?.choice || kind.offer.suits(row);

  async function decideAll(choice) {
    const chosen = shown.filter((row) => suits(choice, row));
    if (!filter.isOn() || !chosen.length || (kind.offer?.isForOne && choice === kind.offer.choice))
      return;
    const what = `${kind.words[choice][0]} ${counted(chosen.length, kind.noun)}`;
    const text = `${expectation(kind, chosen)} One Undo takes them all back.`;
    setbacks++;
    if (await confirmed(`${what}?`, text.trim(), what)) await decide(chosen, choice);
  }

  const judge = (choice) =>
    inTurn((event) => {
      if (event?.shiftKey) return decideAll(choice);
      return current && suits(choice, current) && decide([current], choice);
    });

  const undo = inTurn(async () => {
    const act = acts.last();
    if (!act) return toast("This tab has nothing to undo here. Decided lists every decision.");
    try {
      toast(undoneText(act, await remove(`batches/${act.batch}`)));
    } catch (error) {
      if (error.status !== 404 && error.status !== 409) throw error;
      setbacks++;
      toast(`Not undone: ${error.message}`, true);
    }
    changes++;
    acts.pop();
    return reload(Math.max(0, shown.indexOf(current)), act.key);
  });

  function groupButtons() {
    const choices = [
      ["accept", "A"],
      ["reject", "R"],
    ];
    if (kind.offer && !kind.offer.isForOne) choices.push([kind.offer.choice, kind.offer.key]);
    return choices.map(([choice, key]) => {
      const many = shown.filter((row) => suits(choice, row)).length;
      const label = `${kind.words[choice][0]} all ${count(many)}`;
      const element = decisionButton(
        "",
        label,
        inTurn(() => decideAll(choice)),
      );
      element.title = element.ariaKeyShortcuts = `Shift+${key}`;
      return many > 1 && element;
    });
  }

  const filter = narrowing(
    kind,
    () => draw(current?.key),
    () => list.focus({ preventScroll: true }),
  );
  const step = (by) => () => inTurn(() => choose(shown[shown.indexOf(current) + by] ?? current))();
  const group = inTurn(() => current?.ground && filter.set({ reason: current.ground }));
  const choiceButton = (selector, choice, key) =>
    keyed(decisionButton, selector, kind.words[choice][0], key, judge(choice));
  const accept = choiceButton(".accept", "accept", "A");
  const reject = choiceButton(".reject", "reject", "R");
  const offerButton = kind.offer && choiceButton("", kind.offer.choice, kind.offer.key);
  const undoButton = keyed(decisionButton, "", "Undo", "U", undo);
  const groupButton = keyed(button, ".quiet", "Show them", "G", group);
  const keys = { a: judge("accept"), r: judge("reject"), u: undo, j: step(1), k: step(-1) };
  if (kind.offer) keys[kind.offer.key.toLowerCase()] = judge(kind.offer.choice);
  shortcuts({ ...keys, g: group, f: filter.focus }, signal);

  top.ariaLive = latest.ariaLive = "polite";
  take(found);
  draw(route().values.row);
  const moves = [
    keyed(button, ".quiet", "Next", "J", step(1)),
    keyed(button, ".quiet", "Back", "K", step(-1)),
  ];
  return [
    filter.element,
    h(
      "div.columns.narrow-first.detail-leads",
      h(
        "section.card",
        h("h2", kind.heading, " ", size),
        running,
        together,
        list,
        h("div.again", search),
      ),
      h(
        "section.card.stage",
        top,
        h(
          "div.actions.verdicts",
          accept,
          !kind.offer?.show && offerButton,
          reject,
          undoButton,
          moves,
          latest,
        ),
        offered,
        alike,
        why,
      ),
    ),
  ];
}
