import shutil

import numpy as np
import polars as pl
import pytest
from planted import company, hide

import kenner
from kenner.methods.ensemble import fitting, scorer_training
from kenner.methods.ensemble.ranking import ranker_training


def test_reports_held_out_accuracy_and_takes_every_fact_in(model, kept):
    assert 0.4 < model.report.mrr < 0.9  # a quarter of the facts are noise
    assert sorted(model.graph.to_frame().rows()) == sorted(kept)


@pytest.mark.slow
def test_a_seed_repeats_a_run_whatever_the_order_of_rows(kept):
    runs = [(kept[:200], 1), (kept[199::-1], 1), (kept[:200], 2)]
    one, same, other = (kenner.fit(rows, seed=seed).predict("p7", "likes") for rows, seed in runs)
    assert one.equals(same)
    assert not one.equals(other)


@pytest.mark.parametrize("name", ["too-sparse.tsv", "missing-value-names.tsv", "empty-split"])
def test_too_little_data_gives_a_model_that_claims_nothing(cases, name, caplog):
    model = kenner.fit(cases / name)
    head, relation, _ = model.graph.to_frame().row(0)
    answers = model.predict(head, relation, top=2, why=True)
    assert "too little to judge by" in caplog.text
    assert model.report.mrr is None
    assert answers["probability"].to_list() == [None, None]
    assert model.suggest(top=2)["probability"].to_list() == [None, None]


@pytest.mark.parametrize("facts", [[("a", "r", "b")], [("a", "r", "a")]])
def test_one_fact_is_enough_to_run(facts):
    model = kenner.fit(facts)
    assert model.predict("a", "r", known=True)["entity"][0] == facts[0][2]
    with pytest.raises(kenner.KennerError, match="at least two"):
        model.audit()
    assert model.rules().is_empty()


def test_sixty_facts_are_enough_to_follow_a_rule(cases):
    model = kenner.fit(cases / "save-and-reload.tsv")
    missing = {
        "w5": "West",
        "w20": "West",
        "w10": "east",
        "w25": "east",
        "w15": "North",
        "w30": "North",
    }
    assert {who: model.predict(who, "works_at")["entity"][0] for who in missing} == missing


def test_validation_facts_are_known_but_never_evidence_and_test_is_not_opened(
    tsv, tmp_path, kept, hidden
):
    tsv("train.tsv", kept)
    tsv("valid.tsv", hidden)
    (tmp_path / "test.tsv").write_bytes(b"\x00\xff unreadable")
    model = kenner.fit(tmp_path, minutes=0.05)
    assert model.score(hidden)["known"].all()
    assert sorted(model.graph.to_frame().rows()) == sorted(kept)


def test_validation_facts_may_use_labels():
    table = pl.DataFrame({"id": ["q1", "q2"], "label": ["Paris", "Lyon"]})
    graph = kenner.fit(
        [("q1", "near", "q2")], valid=[("Lyon", "near", "Paris")], entities=table
    ).graph
    assert graph.name(graph.valid).rows() == [("q2", "near", "q1")]


@pytest.mark.slow
def test_accuracy_is_reported_on_queries_that_the_ranker_never_saw(kept, monkeypatch):
    learned, reported = set(), set()
    gather, rank = ranker_training.ranking_examples, fitting.reported_rankings

    def gathering(fold, warm, queries, thin):
        learned.update(map(tuple, queries[:, :2].tolist()))
        return gather(fold, warm, queries, thin)

    def ranking(method, graph, held_out, queries):
        reported.update(map(tuple, queries.tolist()))
        return rank(method, graph, held_out, queries)

    monkeypatch.setattr(ranker_training, "ranking_examples", gathering)
    monkeypatch.setattr(fitting, "reported_rankings", ranking)
    report = kenner.fit(kept).report
    assert len(learned) > 5 * len(reported) > 0
    assert not learned & reported
    assert report.mrr_low < report.mrr < report.mrr_high


def test_compare_fits_no_ranker_on_the_validation_facts(kept, hidden, monkeypatch):
    held_out, fit_ranker = [], scorer_training.fit_ranker

    def fitting_on(folds, *more):
        held_out.extend(
            row for own in folds for row in own.evidence.graph.name(own.held_out).rows()
        )
        return fit_ranker(folds, *more)

    monkeypatch.setattr(scorer_training, "fit_ranker", fitting_on)
    kenner.compare(kept, methods=[], valid=hidden[::2], test=hidden[1::2], minutes=0.05)
    assert held_out
    assert set(held_out) <= set(kept)


def test_what_updates_brought_is_learned_by_the_next_continuation(model, hidden, caplog):
    model.update(false=hidden[:1])
    kenner.fit(start=model, minutes=0.01)
    assert "new false facts" in caplog.text


def test_accuracy_is_never_reported_from_a_handful_of_questions():
    rows = [(f"e{n}", "next", f"e{(n + step) % 3000}") for n in range(3000) for step in (1, 2, 3)]
    assert kenner.fit(rows, minutes=1e-6).report.questions > 150


def test_a_budget_that_is_already_spent_still_gives_a_model(kept, caplog):
    assert kenner.fit(kept, minutes=1e-6).predict("p7", "likes").height == 10
    assert "Allow more --minutes" in caplog.text


@pytest.mark.slow
def test_false_facts_teach_score_and_are_never_offered(kept, hidden):
    def elsewhere(facts):
        own = [(h, r, int(t[-1])) for h, r, t in facts if r == "works_in"]
        return [(h, r, f"city{(city + 3) % 10}") for h, r, city in own]

    false = elsewhere(kept)
    model = kenner.fit(kept, false=false)
    true = [fact for fact in hidden if fact[1] == "works_in"]
    assert model.evaluate(true, false=elsewhere(true)).classification["accuracy"] > 0.9
    assert model.score(false[:3])["probability"].to_list() == [0, 0, 0]
    assert false[0][2] not in model.predict(*false[0][:2], top=1000)["entity"]


@pytest.mark.slow
def test_attributes_find_answers_that_no_fact_points_to():
    rng = np.random.default_rng(0)
    places = rng.random(400)
    order = np.argsort(places)
    facts = [(f"e{a}", "near", f"e{b}") for a, b in zip(order[::2], order[1::2], strict=True)]
    facts += [(f"e{n}", "is", "thing") for n in range(400)]
    table = pl.DataFrame({"id": [f"e{n}" for n in range(400)], "place": places})
    described, plain = (
        kenner.fit(facts[30:], entities=e).evaluate(facts[:30]).mrr for e in (table, None)
    )
    assert described > 0.5 > 0.2 > plain


def test_continuing_keeps_the_old_facts_and_gives_new_entities_vectors(
    model_file, tmp_path, hidden
):
    new = [("newcomer", "member_of", "team3"), ("newcomer", "speaks", "language3")]
    start = shutil.copy(model_file, tmp_path)
    model = kenner.fit(new, start=start)
    assert len(model.graph.facts) == len(kenner.load(start).graph.facts) + 2
    assert "newcomer" in model.export()["entity"]
    assert model.predict("newcomer", "works_in")["entity"][0] == "city3"
    assert model.evaluate(hidden).mrr > kenner.load(start).evaluate(hidden).mrr - 0.05


def test_continuing_from_a_model_that_knew_too_little_starts_again(caplog):
    kept, _ = hide(company())
    model = kenner.fit(kept[10:300], start=kenner.fit(kept[:10]))
    assert "Fitting from the start" in caplog.text
    assert len(model.graph.facts) == 300
    assert model.report.mrr is not None


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"minutes": 0}, "--minutes"), ({"seed": -1}, "--seed"), ({"method": "x"}, "default")],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(kenner.KennerError, match=message):
        kenner.fit([("a", "r", "b")], **settings)


def test_a_relation_for_every_row_is_refused_with_the_likely_cause():
    with pytest.raises(kenner.KennerError, match=r"20,001 relations.*--relation-column"):
        kenner.fit([("a", f"r{n}", "b") for n in range(20_001)])
