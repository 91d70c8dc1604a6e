from dataclasses import replace

import numpy as np
import pytest

import kenner
from kenner.core.beliefs import Beliefs
from kenner.methods.ensemble.ranking import reweighing
from kenner.methods.ensemble.ranking.examples import Fold
from kenner.support.progress import Deadline


@pytest.fixture
def tuning(model, hidden):
    """Random books are left out: no weight helps with them."""
    facts = kenner.read([fact for fact in hidden if fact[1] != "likes"]).to_frame()
    return Fold(model.method.evidence, model.graph.number(facts), 0)


def first_answers(ranker, fold):
    queries = fold.queries[fold.queries[:, 1] % 2 == 0]
    best = ranker.log_shares(fold.evidence.warm.examine(queries)).argmax(axis=1)
    return fold.answers.holds(np.column_stack([queries[:, :2], best])).mean()


def test_tuning_facts_mend_weights_that_point_the_wrong_way(model, tuning, monkeypatch):
    ranker = model.method.learned.warm.ranker
    weights = ranker.scorer.weights | {"embedding.log_share": -4.0}
    astray = replace(ranker, scorer=replace(ranker.scorer, weights=weights))
    assert reweighing.reweighed(astray, tuning, Deadline()) is astray  # too few queries
    monkeypatch.setattr(reweighing, "_FEWEST_QUERIES", 20)
    mended = reweighing.reweighed(astray, tuning, Deadline())
    assert first_answers(astray, tuning) < 0.5 < 0.75 < first_answers(mended, tuning)
    assert mended.scorer.perceptrons is ranker.scorer.perceptrons
    assert mended.scorer.forests == ranker.scorer.forests


def test_only_an_untaught_relation_leans_towards_the_answers_of_alike_entities(model, tuning):
    ranker, queries = model.method.learned.warm.ranker, tuning.queries
    assert not ranker.untaught
    ignorant = replace(ranker, scorer=replace(ranker.scorer, weights={}, gain=0.0))
    works_in = model.graph.relations.find("works_in")
    leaning, found = replace(ignorant, untaught=[works_in]), tuning.evidence.warm.examine(queries)
    before, after = ignorant.log_shares(found), leaning.log_shares(found)
    is_its = queries[:, 1] // 2 == works_in
    np.testing.assert_array_equal(before[~is_its], after[~is_its])
    np.testing.assert_allclose(np.exp(after).sum(axis=1), 1, atol=1e-3)
    own = replace(tuning, held_out=tuning.held_out[tuning.held_out[:, 1] == works_in])
    assert first_answers(ignorant, own) < 0.5 < 0.75 < first_answers(leaning, own)


def test_the_weights_are_saved(model, tmp_path):
    learned, queries = model.method.learned, model.graph.index.queries[::50]
    ranker = learned.warm.ranker
    ranker = replace(ranker, scorer=replace(ranker.scorer, gain=0.3), untaught=[1])
    warm = replace(learned.warm, ranker=ranker)
    method = replace(model.method, learned=replace(learned, warm=warm))
    kenner.Model(model.name, Beliefs(method), model.report).save(tmp_path / "tuned.kenner")
    opened = kenner.load(tmp_path / "tuned.kenner").method
    np.testing.assert_array_equal(opened.rank(queries, None), method.rank(queries, None))
