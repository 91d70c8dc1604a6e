// One entity: its facts, its likely missing facts with their reasons, and its neighbourhood.

import { get } from "../api.js";
import { candidates, findCandidates, isLikely, questionControl } from "../candidates.js";
import { verdictButtons } from "../deciding.js";
import { choose, fill, h } from "../dom.js";
import { explain, isSame, reasonsFor, withLabels } from "../explanation.js";
import { counted } from "../format.js";
import { neighbourhood } from "../neighbourhood.js";
import { button, chance, heading, load, notices, standing, statement } from "../parts.js";
import { entitySearch } from "../search.js";
import { href, model, remember, time } from "../state.js";
import { storedFacts } from "../stored.js";

async function start() {
  const tile = ({ id, label, types, facts }) => {
    const about = [types[0], counted(facts, "fact")].filter(Boolean).join(" · ");
    return h("a", { href: href("entity", { id }) }, h("b", label), h("span", about));
  };
  return [
    heading("Explore", "Find an entity to see what is known of it, and what is probably missing."),
    h("div.large", entitySearch("Search by label or id")),
    h("h2", "Best connected"),
    h("div.steps", (await get("search", { top: 24, time: time() })).map(tile)),
  ];
}

function about(entity) {
  const tags = entity.types.map((type) => h("span.tag.accent", type));
  const id = entity.id !== entity.label && h("code", entity.id);
  const attributes = entity.attributes.map(({ attribute, value }) =>
    h("span", `${attribute}: `, h("b", value)),
  );
  return h(
    "header.about",
    h("h1", entity.label),
    h("p.tags", tags, id, attributes),
    entity.description && h("p.lead", entity.description),
  );
}

/** A rejected fact may be of another time than the page. */
const isOfThePage = (fact) => !fact.time || fact.time === (time() ?? model().next_time);

/** What is known of a fact. One that happened keeps the chance that was forecast for it. */
function verdict(found, listed) {
  if (!found.known || !found.time) return standing(found);
  return [h("span.tag.accepted", "happened"), listed && chance(listed.chance)];
}

export default async function entityView(values, signal) {
  if (!values.id) return start();
  const fetchEntity = () => get("entity", { entity: values.id, time: time() });
  let entity = await fetchEntity();
  const [list, stage, stored] = [h("div"), h("section.card.stage"), h("div")];
  const note = (changes) => signal.aborted || remember(changes);
  let predicted = [];
  let predicting = null;
  const { head, relation, tail, at } = values;
  let chosen = relation ? { head, relation, tail, time: at ?? time() } : null;

  async function explanation(fact) {
    const [state, why] = [h("div.actions"), h("div")];
    async function update() {
      const found = await explain(fact);
      if (found.known && found.time) await predicting.catch(() => {});
      const listed = isOfThePage(fact) && predicted.find((one) => isSame(one, found));
      fill(state, verdict(found, listed));
      fill(why, reasonsFor(found));
      return found;
    }
    const found = await update();
    const buttons = verdictButtons(found, async () => {
      entity = await fetchEntity();
      fill(stored, storedFacts(entity, pick));
      predict();
      await update();
    });
    const title = h("h2", statement(withLabels(found, found.labels), { linked: true }));
    const back = button(".quiet.back", "← Neighbourhood", () => show(null));
    return [back, h("header.headline", title, state, buttons), why];
  }

  function show(fact) {
    chosen = fact;
    const at = fact && !isOfThePage(fact) ? fact.time : null;
    note({ head: fact?.head, relation: fact?.relation, tail: fact?.tail, at });
    const buttons = [...list.querySelectorAll(".choices button")];
    choose(buttons, fact && buttons[predicted.findIndex((one) => isSame(one, fact))]);
    const drawn = () => neighbourhood(entity, predicted.filter(isLikely), pick);
    load(stage, () => (fact ? explanation(fact) : [h("h2", "Neighbourhood"), drawn()]));
  }

  function pick(fact) {
    show(fact);
    const { top } = stage.getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) stage.scrollIntoView();
  }

  const question = questionControl(entity, values, (asked) => {
    note({ only: asked?.relation, incoming: asked?.incoming ? 1 : null });
    predict();
  });

  function predict() {
    const asked = question.asked();
    async function work() {
      const finding = findCandidates(entity, asked).then((facts) => {
        if (predicting === finding) predicted = facts;
      });
      await (predicting = finding);
      if (predicting !== finding) return null;
      if (!chosen && stage.isConnected) show(null);
      return candidates(entity, asked, predicted, chosen, pick);
    }
    load(list, work, "Predicting…");
  }

  predict();
  show(chosen);
  const title = model().time_kind ? "Forecasts" : "Likely missing";
  return [
    about(entity),
    notices(entity.notices),
    h(
      "div.columns.narrow-first",
      h("section.card", h("header.titled", h("h2", title), question), list),
      stage,
    ),
    fill(stored, storedFacts(entity, pick)),
  ];
}
