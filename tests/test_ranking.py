import json

import numpy as np
import pytest
from planted import random_graph

from kenner import read
from kenner.core.query_prior import QueryPrior, choose_directions
from kenner.graph.cooccurrence import Cooccurrence
from kenner.learn.losses import BinaryExamples, RankingExamples, logistic_loss
from kenner.methods.ensemble.pretrained import pretrained
from kenner.methods.ensemble.ranking.fine_tuning import FineTuning
from kenner.methods.ensemble.ranking.noise import draw_answers
from kenner.methods.ensemble.ranking.perceptron import PERCEPTRONS
from kenner.methods.ensemble.ranking.perceptron_training import Schedule, gradients
from kenner.methods.ensemble.ranking.scorer import Scorer, TreeSettings, boost
from kenner.methods.ensemble.ranking.unlabelled import Unlabelled
from kenner.support.progress import Deadline


def test_the_softmax_loss_is_the_filtered_one_and_has_that_gradient():
    # Two queries. The first has REST with two missed answers, two answers and a rival.
    examples = RankingExamples(
        features=np.zeros((6, 0)),
        offset=np.array([0, 0, 0, 0.5, 0, 0], np.float32),
        opens=np.array([1, 0, 0, 0, 1, 0], bool),
        wanted=np.array([2, 1, 1, 0, 0, 1], np.float32),
        is_rest=np.array([1, 0, 0, 0, 0, 0], bool),
        crowd=np.zeros(6),
    )
    scores = np.random.default_rng(0).normal(size=6)
    rest, a, b, rival, c, d = np.exp(scores + examples.offset)
    shares = [rest / (rest + rival)] * 2 + [x / (x + rest + rival) for x in (a, b)] + [d / (c + d)]
    total, gradient, hessian = examples.loss(scores)
    assert total == pytest.approx(-np.log(shares).sum())
    for row, nudge in enumerate(np.eye(6) * 1e-3):
        up, down = examples.loss(scores + nudge)[0], examples.loss(scores - nudge)[0]
        assert gradient[row] == pytest.approx((up - down) / 2e-3, abs=1e-4)
        assert hessian[row] == pytest.approx((up + down - 2 * total) / 1e-6, abs=1e-3)


def test_queries_are_drawn_at_the_rates_that_are_claimed():
    graph = random_graph(0, n_facts=25)
    prior = QueryPrior(graph.index, Cooccurrence.of(graph.index), np.array([True, False, False]))
    every = np.array(
        [(e, s) for e in range(len(graph.entities)) for s in prior.directed_relations], np.int32
    )
    drawn = prior.draw(200_000, np.random.default_rng(0))
    seen = [(drawn == query).all(axis=1).mean() for query in every]
    assert sum(seen) == pytest.approx(1)
    np.testing.assert_allclose(prior.chance(every), seen, atol=0.002)


def test_answers_are_drawn_at_the_rates_that_are_claimed(model):
    found = model.method.evidence.warm.examine(np.array([[70, 2]]))
    answers, chances = draw_answers(found, np.empty(0), 200_000, np.random.default_rng(0))
    np.testing.assert_allclose(
        chances[0], np.bincount(answers[0])[answers[0]] / 200_000, atol=0.004
    )


def test_a_relation_is_asked_from_the_end_with_fewer_answers():
    graph = read(
        [(f"p{n}", "born_in", "x") for n in range(5)] + [("x", "has", f"p{n}") for n in range(5)]
    )
    assert choose_directions(graph.index).tolist() == [False, True]


def test_trees_learn_what_weights_cannot_and_find_features_by_name():
    rng, names = np.random.default_rng(0), ("left.x", "right.y", "noise.z")

    def rows(count):
        features = rng.normal(size=(count, 3)).astype(np.float32)
        return BinaryExamples(features, np.zeros(count), features[:, 0] ** 2 > 1)

    start, fresh = Scorer({"right.y": 0.1}), rows(500)
    scorer = boost(start, names, rows(3000), rows(500), TreeSettings(80, 7, 0.3, 0), Deadline(), "")
    scores = scorer(fresh.features, names)
    assert ((scores > 0) == fresh.true).mean() > 0.95
    assert np.array_equal(scorer(fresh.features[:, ::-1], names[::-1]), scores)
    parts = scorer.parts(fresh.features, names)
    assert np.ptp(sum(parts.values()) - scores) < 1e-6
    assert parts["left"].std() > 5 * parts["noise"].std()


def examples_of(features, scores):
    """Five rivals a query, won by the highest score."""
    wanted = scores.reshape(-1, 5) == scores.reshape(-1, 5).max(axis=1, keepdims=True)
    zeros, opens = np.zeros(len(scores), np.float32), np.arange(len(scores)) % 5 == 0
    return RankingExamples(
        features, zeros, opens, wanted.ravel().astype(np.float32), zeros > 0, zeros
    )


def test_a_perceptrons_gradient_is_the_gradient_of_its_loss():
    rng = np.random.default_rng(0)
    rows, directed_relations = (
        examples_of(rng.normal(size=(20, 3)), rng.random(20)),
        np.arange(20) // 10,
    )
    weights = [rng.normal(size=shape) for shape in [(3, 4), 4, (2, 4), (4, 3), 3, 3]]

    def loss():
        wide = np.maximum(
            rows.features @ weights[0] + weights[1] + weights[2][directed_relations], 0
        )
        return rows.loss(np.maximum(wide @ weights[3] + weights[4], 0) @ weights[5])[0]

    for part, fast in zip(weights, gradients(weights, rows, directed_relations), strict=True):
        for place in np.ndindex(part.shape):
            before, part[place] = loss(), part[place] + 1e-7
            assert fast[place] == pytest.approx((loss() - before) / 1e-7, abs=1e-3)


def test_perceptrons_learn_each_relations_own_pattern_and_survive_json():
    rng, names = np.random.default_rng(0), ("left.x", "noise.z", "structure.step")
    features = rng.normal(size=(25_000, 3)).astype(np.float32)
    features[:, 2], features[::3, 1] = np.arange(25_000) // 5 % 2, np.nan
    rows = examples_of(features, features[:, 0] * (1 - 2 * features[:, 2]))
    tuning = FineTuning(pretrained("ranker"), names, rows, lambda _: Scorer({}))
    tuned = tuning.tuned(slice(None), Schedule(6, 4e-3, 0, 0, 96), 0, Deadline())
    np.testing.assert_allclose(tuned(features, names), tuning.scores(tuned), atol=1e-4)
    fitted = tuned.perceptrons
    saved = PERCEPTRONS.dump(fitted).contents
    scorer = Scorer({}, names, (), PERCEPTRONS.load(json.loads(json.dumps(saved))))
    scores = scorer(features, names)
    assert rows.wanted.reshape(-1, 5)[np.arange(5000), scores.reshape(-1, 5).argmax(1)].mean() > 0.8
    np.testing.assert_allclose(scores, fitted(features), atol=0.02)
    assert np.array_equal(scorer(features[7:8], names), scores[7:8])
    parts = scorer.parts(features[:100:10], names)
    assert np.ptp(sum(parts.values()) - scores[:100:10]) < 1e-5
    with pytest.raises(ValueError, match="do not fit"):
        PERCEPTRONS.load(saved | {"flagged": []})


@pytest.mark.parametrize("kind", ["ranker", "triple_scorer"])
def test_a_pretrained_perceptron_scores_other_features_as_it_would_its_own(kind):
    """Those left out count as missing, and new ones count for nothing."""
    whole, rng = pretrained(kind), np.random.default_rng(0)
    features = rng.random((50, len(whole.names)), np.float32)
    features[rng.random(features.shape) < 0.2] = np.nan
    features[:, (relation := whole.names.index("structure.step"))] = 3
    kept = rng.permutation(np.union1d(rng.choice(len(whole.names), 60), relation))
    features[:, np.setdiff1d(np.arange(len(whole.names)), kept)] = np.nan
    own = np.column_stack([features[:, kept], features[:, kept[0]] * 5])
    moved = whole.moved_to(own, [*(whole.names[place] for place in kept), "new.x"])
    np.testing.assert_allclose(moved(own), whole(features), atol=1e-4)


def test_shifted_rows_have_the_loss_of_the_summed_scores():
    rng = np.random.default_rng(0)
    first, second, offset, missing = rng.normal(size=(4, 30))
    true, unused = np.arange(30) < 10, np.zeros(30)
    kinds = (
        Unlabelled(unused, offset, true, unused, unused + 1, unused, missing),
        BinaryExamples(unused, offset, true),
        examples_of(unused, offset),
    )
    for rows in kinds:
        assert rows.shifted(first).loss(second)[0] == pytest.approx(rows.loss(first + second)[0])


def test_the_unlabelled_loss_is_the_plain_one_and_spares_sure_unknown_facts():
    rng = np.random.default_rng(0)
    scores, offset, missing, weight = *rng.normal(size=(3, 30)), rng.random(30)
    true, unused = np.arange(30) < 10, np.zeros(30)
    rows = Unlabelled(unused, offset, true, unused, weight, unused, missing)
    total, gradient, _ = rows.loss(scores)
    plain = logistic_loss(offset - np.logaddexp(missing, -scores), true, weight)[0]
    assert total == pytest.approx(plain)
    for row, nudge in enumerate(np.eye(30) * 1e-4):
        up, down = rows.loss(scores + nudge)[0], rows.loss(scores - nudge)[0]
        assert gradient[row] == pytest.approx((up - down) / 2e-4, abs=1e-5)
    assert np.abs(rows.loss(scores + 20)[1]).max() < 1e-6
