"""The one probability: the same everywhere, and true to what the graph lacks."""

from copy import deepcopy
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import kenner
from kenner.query import edge, select, variables

ROLES = ["head", "relation", "tail"]
LACKING = [f"p{n}" for n in range(10)]


@pytest.fixture(scope="module")
def town_file(tmp_path_factory):
    """People are born where they live or where they studied, and ten lack a birthplace.

    Friends are in one circle of six, and are stored both ways, but for one half of one pair.
    """
    rng, facts = np.random.default_rng(0), []
    for person in range(240):
        lives, studied = rng.choice(12, 2, replace=False)
        own = {"lives_in": lives, "studied_in": studied, "born_in": rng.choice([lives, studied])}
        facts += [(f"p{person}", relation, f"city{city}") for relation, city in own.items()]
    facts = [fact for fact in facts if fact[1] != "born_in" or fact[0] not in LACKING]
    for one, other in combinations(range(240), 2):
        if one // 6 == other // 6 and (rng.random() < 0.8 or other == 1):
            facts += [(f"p{one}", "friend", f"p{other}"), (f"p{other}", "friend", f"p{one}")]
    facts.remove(("p1", "friend", "p0"))
    kenner.fit(facts).save(path := tmp_path_factory.mktemp("town") / "town.kenner")
    return path


@pytest.fixture
def town(town_file):
    return kenner.load(town_file)


def test_every_verb_gives_a_fact_the_same_probability(town):
    (answer,) = variables("answer")
    suggested = pl.concat(town.suggest(own, top=3) for own in ("born_in", "friend"))
    for head, relation, tail, chance in suggested.select(*ROLES, "probability").rows():
        queried = town.query(select(answer, where=edge(head, relation, answer)), top=30)
        others = [
            town.score([(head, relation, tail)])["probability"][0],
            town.explain(head, relation, tail).probability,
            town.predict(head, relation, among=[tail])["probability"][0],
            town.predict(None, relation, tail, among=[head])["probability"][0],
            queried.filter(entity=tail)["probability"][0],
            town.suggest(relation, head=head, among=[tail], top=1)["probability"][0],
        ]
        assert others == pytest.approx([chance] * 6)


def test_rivals_for_one_answer_share_it(town):
    for found in town.predict_many([(person, "born_in", "?") for person in LACKING], top=12):
        chances = found.answers["probability"]
        assert chances.sum() <= 1
        assert 0.1 < chances[1] < 0.7
        assert not found.summary


def test_a_query_with_its_one_answer_lacks_nothing(town, town_file, cli):
    found = list(town.predict_many([(f"p{n}", "born_in", "?") for n in range(10, 240)], top=2))
    assert max(one.answers["probability"].max() for one in found) < 0.05
    assert np.mean([one.answers["share"][0] for one in found]) > 0.3
    (line,) = cli("predict", town_file, "--head", "p10", "--relation", "born_in", "--json").lines
    assert line["stored"] == found[0].stored == town.stored("p10", "born_in")
    assert len(line["stored"]) == 1
    assert len(line["answers"]) == 10
    shown = cli("predict", town_file, "--head", "p10", "--relation", "born_in").out
    assert f"Stored: {line['stored'][0]['label']}.\nNothing is likely to be missing." in shown


def test_the_incomplete_relation_is_named_with_a_range(town, town_file, cli):
    rows = {line["relation"]: line for line in cli("relations", town_file, "--json").lines}
    assert rows["born_in"]["missing_low"] <= 10 <= rows["born_in"]["missing_high"] < 25
    assert "10 of 240" in rows["born_in"]["text"]
    assert rows["lives_in"]["text"] == "lives_in looks complete."
    assert town.gaps().filter(completeness="incomplete")["relation"].to_list()[-1] == "born_in"


def test_the_users_missing_share_overrides_the_estimate(town):
    few, usual = (town.predict("p0", "born_in", missing=own, top=2) for own in (1e-5, None))
    assert few["entity"].equals(usual["entity"])
    assert few["probability"].max() < usual["probability"].min() / 10


def test_a_statement_is_one_row_but_a_lone_half_is_a_finding(town):
    found = town.suggest("friend", top=60)
    pairs = found.select("head", "tail").rows()
    assert len(pairs) == len({frozenset(pair) for pair in pairs}) == 60
    assert dict(zip(pairs, found["probability"], strict=True))["p1", "p0"] > 0.8
    head, tail = pairs[5]
    both = town.score([(head, "friend", tail), (tail, "friend", head)])["probability"]
    assert both[0] == both[1]


def test_suggestions_can_be_narrowed(town, town_file, cli):
    assert set(town.suggest(head="p3")["head"]) == {"p3"}
    lines = cli(
        "suggest", town_file, "--exclude", "friend", "--min-probability", 0.15, "--json"
    ).lines
    assert {(line["relation"], line["head"] in LACKING) for line in lines} == {("born_in", True)}
    assert min(line["probability"] for line in lines) >= 0.15
    assert (
        "leaves no relation"
        in cli("suggest", town_file, "--relation", "friend", "--exclude", "friend").err
    )
    assert "from 0 to 1" in cli("suggest", town_file, "--min-probability", 5).err


def test_rejections_lower_their_kind_and_survive_saving(town, tmp_path):
    friends = town.suggest("friend", top=61, missing=None).select(ROLES)[1:]
    births = town.suggest("born_in", top=5).select(ROLES)
    before = [town.score(own)["probability"].mean() for own in (friends[40:], births)]
    assert town.precision() is None
    town.update(false=friends[:40])
    town.save(tmp_path / "later.kenner")
    later = kenner.load(tmp_path / "later.kenner")
    after = [later.score(own)["probability"].mean() for own in (friends[40:], births)]
    assert after[0] / before[0] < 0.5 * after[1] / before[1]
    assert later.precision() == {"decided": 40, "precision": 0, "recent": 25, "recent_precision": 0}
    mirrors = friends[:40].select(head="tail", relation="relation", tail="head")
    assert later.score(mirrors)["probability"].max() < 0.01


def test_acceptances_raise_their_kind_without_a_change_to_the_graph(town):
    friends = town.suggest("friend", top=41).select(ROLES)[1:]
    informed = town.reviewed(accepted=friends[:25])
    before, after = (own.score(friends[25:])["probability"].mean() for own in (town, informed))
    assert after > max(before, 0.7)
    assert not informed.score(friends[:25])["known"].any()


def test_an_export_of_unforeseen_facts_inflates_nothing(town):
    births = town.suggest("born_in", top=5).select(ROLES)
    before = town.score(births)["probability"]
    town.update([(f"p{n}", "friend", f"p{n + 100}") for n in range(20, 40)])
    np.testing.assert_allclose(town.score(births)["probability"], before, atol=0.1)


@pytest.mark.slow
def test_random_links_stored_both_ways_show_no_pattern(tsv, cli, tmp_path):
    pairs = np.random.default_rng(0).integers(200, size=(500, 2))
    links = [(f"p{a}", "binds", f"p{b}") for a, b in pairs if a != b]
    mirrors = [(tail, relation, head) for head, relation, tail in links]
    path = tmp_path / "links.kenner"
    shown = cli("fit", tsv("links.tsv", links + mirrors[5:]), "-o", path).out
    model = kenner.load(path)
    assert "it found no pattern" in shown
    assert model.report.mrr < 0.08
    # The ranker still knows that mirrors predict each other, and `evaluate` says how many did.
    found = model.evaluate([*mirrors[:5], ("p1", "binds", "p2")])
    assert (found.given_away, found.facts) == (5, 6)
    assert found.mrr > 0.7 > 0.2 > found.mrr_without_given_away


def test_filling_the_gaps_leaves_none_and_a_new_entity_still_lacks_its_own(town):
    births = town.suggest("born_in", top=30).unique("head").filter(pl.col("head").is_in(LACKING))
    town.update(births.select(ROLES))
    assert town.gaps().filter(relation="born_in")["missing"].item() <= 3
    town.update([("newcomer", "studied_in", "city1"), ("newcomer", "born_in", "city2")])
    assert town.predict("newcomer", "lives_in", top=1)["probability"].item() > 0.3


def test_a_shortlist_or_a_full_one_does_not_claim_that_nothing_is_missing(town):
    (limited,) = town.predict_many([("p0", "born_in", "?")], among=["p5"])
    (full,) = town.predict_many([("?", "born_in", "city1")], known=True, top=2)
    assert limited.summary == ["None of the answers on offer is likely."]
    assert [line[:7] for line in full.summary] == ["Stored:"]


def test_a_model_that_has_answered_can_be_copied_whole(town):
    found = town.predict("p0", "born_in")
    assert deepcopy(town.graph.patterns).twin(0) == town.graph.patterns.twin(0)
    assert deepcopy(town).predict("p0", "born_in").equals(found)


def test_far_down_a_list_of_heads_probabilities_stay_near_those_of_score(town):
    found = town.predict(None, "born_in", "city1", top=200)
    scored = town.score([(head, "born_in", "city1") for head in found["entity"]])
    np.testing.assert_allclose(found["probability"], scored["probability"], atol=0.01)


def test_a_relation_of_a_few_facts_is_not_called_complete():
    found = kenner.fit([("a", "r", "b"), ("b", "r", "c"), ("a", "s", "c")]).gaps()
    assert found["completeness"].to_list() == ["unsettled"] * 2
    assert found["missing_high"].min() >= 1


def test_a_column_lacks_no_more_facts_than_it_has_empty_cells(tmp_path):
    rows = [f"{n},town{n % 3},{'ab'[n % 2] if n else ''}" for n in range(12)]
    (source := tmp_path / "shop.csv").write_text("\n".join(["id,town,kind", *rows]))
    mapping = {"shop": {"key": ["id"], "categories": {"town": "town", "kind": "kind"}}}
    found = kenner.fit(kenner.read(source, mapping=mapping)).gaps()
    assert dict(found["label", "missing_high"].rows()) == {"town": 0, "kind": 1}
    assert found.filter(label="town")["completeness"].item() == "complete"
