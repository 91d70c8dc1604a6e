"""What every method for undated graphs must do. Here `model` runs over all of them."""

import numpy as np
import polars as pl
import pytest

import kenner
from kenner.api.methods import FORECASTERS, METHODS


@pytest.fixture(scope="module", params=[n for n in (*METHODS, "text") if n not in FORECASTERS])
def model(request, fitted):
    return kenner.load(fitted(request.param))


@pytest.fixture
def bar(model):
    """What the default must reach, or else what a published method must. They are weaker."""
    return lambda default, published: default if model.name == "default" else published


@pytest.fixture
def lost(model, hidden):
    """Somebody whose place of work is hidden, and that city: one that the model gets right."""
    places = [(head, tail) for head, relation, tail in hidden if relation == "works_in"]
    return max(places, key=lambda p: model.score([(p[0], "works_in", p[1])])["probability"][0])


def test_recovers_facts_that_follow_a_rule(model, hidden, bar):
    assert model.evaluate([fact for fact in hidden if fact[1] == "works_in"]).mrr > bar(0.9, 0.75)


def test_orders_every_unknown_entity(model):
    answers = model.predict("p7", "likes", top=10_000)
    assert answers["entity"].n_unique() == len(model.graph.entities) - 1
    assert answers["score"].is_sorted(descending=True)
    assert answers["share"].is_sorted(descending=True)
    assert answers["probability"].is_between(0, 1, closed="left").all()


def test_known_answers_are_left_out_unless_asked_for(model):
    assert "city3" not in model.predict("team3", "based_in", top=1000)["entity"]
    first = model.predict("team3", "based_in", known=True).row(0, named=True)
    assert first == {
        "entity": "city3",
        "label": "Town 3",
        "probability": 1,
        "known": True,
        "score": None,
        "share": None,
    }


def test_evaluate_ranks_exactly_as_predict_does(model, hidden):
    hidden, ranks = hidden[:24], []
    for head, relation, tail in hidden:
        for question, truth, others in (
            ({"head": head}, tail, [t for h, r, t in hidden if (h, r) == (head, relation)]),
            ({"tail": tail}, head, [h for h, r, t in hidden if (r, t) == (relation, tail)]),
        ):
            answers = model.predict(relation=relation, top=10_000, **question)
            own = answers.filter(entity=truth)["score"].item()
            rivals = answers.filter(~pl.col("entity").is_in(others))["score"]
            ranks.append(1 + (rivals > own).sum() + (rivals == own).sum() / 2)
    result = model.evaluate(hidden)
    assert result.questions == len(ranks)
    assert result.mr == pytest.approx(np.mean(ranks), abs=1e-9)
    assert result.mrr == pytest.approx(np.mean(1 / np.array(ranks)), abs=1e-9)


def test_a_question_gets_the_same_answers_alone_and_in_a_file(model, hidden):
    questions = [(h, r, "?") if n % 2 else ("?", r, t) for n, (h, r, t) in enumerate(hidden)]
    for one in model.predict_many(questions):
        assert one.answers.equals(model.predict(one.head, one.relation, one.tail))


def test_a_bad_question_does_not_stop_the_others(model, caplog):
    rows = [
        ("nobody", "likes", "?"),
        ("p7", "likes", "?"),
        ("Twin", "likes", "?"),
        ("?", "likes", "?"),
    ]
    unknown, good, ambiguous, malformed = model.predict_many(rows, top=3)
    assert (good.error, good.answers.height) == (None, 3)
    assert "unknown entity 'nobody'" in unknown.error
    assert "p0, p1" in ambiguous.error
    assert "exactly one end" in malformed.error
    assert unknown.answers.is_empty()
    assert "without answers: 3" in caplog.text


def test_type_and_among_limit_the_answers_without_inflating_them(model, lost):
    head, city = lost
    cities = model.predict(head, "works_in", type="city", top=50)
    assert (cities.height, cities["entity"][0]) == (10, city)
    hopeless = model.predict(head, "works_in", among=["book1", "book2"])
    assert sorted(hopeless["entity"]) == ["book1", "book2"]
    assert hopeless["probability"].max() < 0.05
    with pytest.raises(kenner.KennerError, match="no entity"):
        model.predict(head, "works_in", among=["book1"], type="city")


def test_score_gives_a_row_for_each_row(model, lost, bar):
    head, city = lost
    rows = [
        (head, "works_in", city),
        ("team3", "based_in", "Town 3"),
        (head, "sells", "nothing"),
        (head, "works_in", "book1"),
        (head, "works_in", city),
    ]
    scored = model.score(rows)
    assert scored.select("head", "relation", "tail").rows() == rows
    likely, known, unknown, absurd, again = scored["probability"]
    assert absurd < 0.01 < bar(0.5, 0.2) < likely == again < known == 1
    assert scored["known"].to_list() == [False, True, False, False, False]
    assert unknown is None
    assert scored["error"][2] == "unknown relation 'sells'; unknown entity 'nothing'"


def test_the_missing_share_scales_probabilities_and_keeps_their_order(model):
    rows = [("p7", "likes", f"book{n}") for n in range(40)]
    few, many = (
        model.score(rows, missing=share).filter(~pl.col("known")) for share in (1e-5, 2e-5)
    )
    np.testing.assert_allclose(many["probability"], 2 * few["probability"], rtol=1e-3)
    with pytest.raises(kenner.KennerError, match="--missing"):
        model.score(rows, missing=0)


def test_first_answers_are_about_as_often_right_as_they_claim(model, hidden, bar):
    bins = model.evaluate(hidden).reliability
    assert bins["probability"].mean() == pytest.approx(
        bins["share_true"].mean(), abs=bar(0.1, 0.15)
    )
    assert bins["share_true"][-3:].mean() > bar(0.8, 0.7) > 0.3 > bins["share_true"][:2].mean()


def test_a_saved_model_saves_the_same_again(model, tmp_path):
    model.save(tmp_path / "again.kenner")
    again = kenner.load(tmp_path / "again.kenner")
    assert again.predict("p7", "likes", top=50).equals(model.predict("p7", "likes", top=50))


def test_suggestions_are_mostly_hidden_facts(model, hidden):
    found = model.suggest("works_in", top=10)
    assert found["probability"].is_sorted(descending=True)
    assert len(set(found.select("head", "relation", "tail").rows()) & set(hidden)) >= 8


def test_a_query_finds_an_answer_behind_a_missing_fact(model, lost):
    head, city = lost
    first = model.query(f"SELECT ?team {{ :{head} :works_in/^:based_in ?team }}").row(0, named=True)
    assert not first["known"]
    assert [(edge["tail"], edge["stored"]) for edge in first["edges"]] == [
        (city, False),
        (city, True),
    ]
