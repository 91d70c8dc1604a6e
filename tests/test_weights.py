"""Weights as evidence, and as a reason to put one answer before another."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from planted import random_graph

import kenner
from kenner.evaluation import splits
from kenner.graph.strengths import USUAL, Strengths
from kenner.methods.ensemble.sources.base import Batch, Pairs
from kenner.methods.ensemble.sources.weights import Weights, fit_weighted_ease
from kenner.support.progress import Deadline


def weighted(graph, weights):
    return replace(graph, weighted=graph.facts, weights=np.asarray(weights, np.float32))


@pytest.mark.parametrize("seed", range(3))
def test_strengths_do_not_depend_on_a_relations_units(seed):
    graph = random_graph(seed)
    weights = np.random.default_rng(seed).integers(1, 6, len(graph.facts))
    rescaled = weights * 100.0 ** graph.facts[:, 1] - 7
    own, other = (Strengths(weighted(graph, w)).of(graph.facts) for w in (weights, rescaled))
    assert np.array_equal(own, other)
    assert own.mean() == pytest.approx(USUAL)
    assert own[weights.argmax()] > USUAL > own[weights.argmin()]


def test_equal_weights_are_no_evidence():
    graph = random_graph(0)
    assert not Strengths(graph).differ
    assert not Strengths(weighted(graph, 1 + graph.facts[:, 1])).differ


def test_a_held_out_facts_weight_is_no_evidence():
    whole = random_graph(0, n_facts=120)
    whole = weighted(whole, np.arange(len(whole.facts)))
    graph = replace(whole, facts=whole.facts[::2])
    ease, unseen = fit_weighted_ease(graph, 0, Deadline()), np.zeros(len(graph.entities), bool)
    queries = graph.index.queries
    filtered = graph.settled(queries)
    pairs = Pairs.of(np.broadcast_to(np.arange(filtered.shape[1]), filtered.shape), ~filtered)
    features = Weights(graph, ease, unseen, 1).score(Batch(queries, filtered)).features(pairs)

    strengths = Strengths(whole).of(graph.facts) - USUAL
    for answer, directed, total in zip(
        pairs.entity,
        queries[pairs.query, 1],
        features[:, Weights.features.index("answer_total")],
        strict=True,
    ):
        end = graph.facts[:, 0 if directed % 2 else 2]
        own = (end == answer) & (graph.facts[:, 1] == directed // 2)
        assert total == pytest.approx(strengths[own].sum(), abs=1e-5)


def test_what_people_rate_highly_comes_first(monkeypatch, tmp_path):
    """Everybody sees films at random, so only the ratings tell the good ones."""
    monkeypatch.setattr(splits, "_MOST_FOLDS", 2)
    seen = np.argwhere(np.random.default_rng(0).random((60, 40)) < 0.4)
    rows = [(f"user{u}", "rated", f"film{f}", 5 if f < 12 else 1) for u, f in seen]
    frame = pl.DataFrame(rows, ["head", "relation", "tail", "rating"], orient="row")
    kenner.fit(frame).save(path := tmp_path / "model.kenner")
    found = kenner.load(path).predict_many([(f"user{u}", "rated", "?") for u in range(60)], top=2)
    assert np.mean([int(film[4:]) < 12 for one in found for film in one.answers["entity"]]) > 0.9
