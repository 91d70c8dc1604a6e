"""Reasons, suggestions, rules and vectors of the default method."""

import numpy as np
import polars as pl
import pytest


@pytest.fixture
def missing_fact(hidden):
    return next(fact for fact in hidden if fact[1] == "works_in")


def test_the_first_reason_is_the_planted_rule_in_labels(model, missing_fact):
    person, _, city = missing_fact
    team = f"team{int(person[1:]) % 30}"
    explanation = model.explain(*missing_fact)
    first = explanation.reasons[0]
    assert first.facts == [[person, "member_of", team], [team, "based_in", city]]
    assert f"{team} based_in Town {city[-1]}" in first.text
    assert first.confidence > 0.9
    assert f"held in {first.support} of {first.support} cases" in first.text
    assert sum(map(abs, explanation.shares.values())) == pytest.approx(1)
    assert explanation.probability == model.score([missing_fact])["probability"].item()


def test_every_cited_fact_is_stored(model, kept, hidden):
    questions = [(h, r, "?") if n % 2 else ("?", r, t) for n, (h, r, t) in enumerate(hidden[:20])]
    answers = pl.concat(one.answers for one in model.predict_many(questions, top=3, why=True))
    reasons = [reason for row in answers["reasons"].to_list() for reason in row]
    assert {"rule", "peers", "similar", "shares"} <= {reason["kind"] for reason in reasons}
    assert {tuple(fact) for reason in reasons for fact in reason["facts"]} <= set(kept)


def test_a_stored_fact_is_not_its_own_reason(model, kept):
    for fact in kept[25:45]:
        explanation = model.explain(*fact)
        stored, *others = explanation.reasons
        assert (explanation.probability, explanation.known, stored.facts) == (1, True, [list(fact)])
        assert not any(list(fact) in reason.facts for reason in others)


def test_it_is_said_when_only_the_embedding_speaks(model):
    reasons = model.explain("book1", "based_in", "book2").reasons
    assert [reason.kind for reason in reasons] == ["embedding", "shares"]
    assert "only the embedding" in reasons[0].text


def test_rules_are_listed_by_confidence(model):
    rules = model.rules("works_in")
    assert rules["rule"][0] == "X works_in Y if X member_of A and A based_in Y"
    assert rules["confidence"].is_sorted(descending=True)


def test_suggestions_are_the_hidden_facts_and_agree_with_score(model, hidden):
    suggested = model.suggest(top=15)
    facts = suggested.select("head", "relation", "tail")
    assert len(set(facts.rows()) & set(hidden)) >= 11  # `speaks` follows its rule 3 times in 4
    assert suggested["probability"].is_sorted(descending=True)
    assert suggested["probability"].equals(model.score(facts)["probability"])


def test_suggestions_for_one_relation_match_scoring_every_triple(model):
    every = [(f"p{p}", "works_in", f"city{c}") for p in range(240) for c in range(10)]
    best = model.score(every).drop_nulls("score").top_k(10, by="probability")
    np.testing.assert_allclose(
        model.suggest("works_in", top=10)["probability"],
        sorted(best["probability"])[::-1],
        atol=0.005,
    )


def test_among_limits_the_tails_of_suggestions(model):
    assert set(model.suggest(top=30, among=["city1", "team2"])["tail"]) == {"city1", "team2"}


def test_vectors_come_by_name_and_similar_uses_them(model):
    exported = model.export()
    vectors = dict(zip(exported["entity"], exported["vector"].to_numpy(), strict=True))
    similar = model.similar("p7", top=5, type="person")
    assert [int(name[1:]) % 10 for name in similar["entity"]] == [7] * 5
    own, other = vectors["p7"], vectors[similar["entity"][0]]
    cosine = own @ other / np.linalg.norm(own) / np.linalg.norm(other)
    assert similar["similarity"][0] == pytest.approx(cosine, abs=1e-5)
