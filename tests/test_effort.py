"""Work keeps within its cores and its time, and stops where it no longer pays."""

import os
from collections import Counter
from itertools import count

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import random_graph

from kenner.core import query_search
from kenner.core.contract import Assessment, Scope
from kenner.core.query_prior import QueryPrior
from kenner.graph.cooccurrence import Cooccurrence
from kenner.methods.ensemble.sources.path_network.training import train_networks
from kenner.rules.book import LONGEST
from kenner.rules.mining import mine_rules, promising_bodies
from kenner.support import openmp, parallel, progress
from kenner.support.progress import Deadline


@pytest.mark.parametrize(
    ("given_policy", "expected"),
    [
        ({}, {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "1000"}),
        ({"OMP_WAIT_POLICY": "ACTIVE"}, {"OMP_WAIT_POLICY": "ACTIVE"}),
    ],
)
def test_openmp_does_not_spin_unless_the_user_says_so(monkeypatch, given_policy, expected):
    assert "OMP_WAIT_POLICY" in os.environ  # importing kenner is enough
    monkeypatch.setattr(os, "environ", dict(given_policy))
    openmp.wait_passively()
    assert os.environ == expected


def test_threads_keep_within_a_cpu_quota(monkeypatch):
    monkeypatch.setattr(parallel.numba.config, "NUMBA_NUM_THREADS", 64)
    monkeypatch.setattr(parallel, "allowed_cores", parallel.allowed_cores.__wrapped__)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    assert parallel.thread_count() == 3


@pytest.fixture
def slow_clock(monkeypatch):
    """Each look at it takes 10 ms."""
    ticks = count()
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(ticks) / 100)


def test_mining_ends_soon_after_its_deadline_with_the_largest_relations_done(slow_clock):
    index = random_graph(0, n_entities=30, n_relations=300, n_facts=900).index
    heads = np.unique(mine_rules(index, 0, Deadline.after(0)).head)
    assert 0 < len(heads) < 60
    assert index.relation_sizes[1].argmax() in heads


def test_network_training_ends_soon_after_its_deadline(model, slow_clock):
    index = random_graph(0, n_entities=30, n_relations=100, n_facts=2000).index
    vectors = model.method.evidence.vectors.grown(len(model.graph.entities), index.n_directed)
    assert 0 < len(train_networks(index, vectors, 1, 0, Deadline.after(0)).directed) < 60


@given(st.integers(0, 10_000))
def test_bodies_are_ordered_by_the_best_path_of_each_fact_that_they_explain(seed):
    rng = np.random.default_rng(seed)
    hops = rng.integers(2, size=(80, LONGEST)) * 100_000
    hops[np.arange(LONGEST) > rng.integers(LONGEST, size=(80, 1))] = -1
    found, chances = np.column_stack([rng.integers(4, size=80), hops]), rng.random(80)
    best, worth, facts = {}, Counter(), Counter()
    for (fact, *body), chance in zip(found.tolist(), chances, strict=True):
        best[fact, *body] = max(best.get((fact, *body), 0), np.ceil(1000 * chance**0.5))
    for key, own in best.items():
        worth[key[1:]] += own
        facts[key[1:]] += 1
    length = {body: LONGEST - body.count(-1) for body in worth}
    usable = [body for body in worth if facts[body] > 1 or length[body] <= 2]
    expected = sorted(usable, key=lambda body: (worth[body] / length[body], body), reverse=True)
    assert [*map(tuple, promising_bodies(found, chances).tolist())] == expected


def test_the_search_goes_deep_only_in_the_relation_that_yields():
    index = random_graph(0, n_entities=3000, n_relations=8, n_facts=9000).index
    prior = QueryPrior(index, Cooccurrence.of(index), np.zeros(8, bool))
    queries, _ = prior.promising(10**6, Scope(np.arange(8), None))
    search, asked = query_search.QuerySearch(prior, queries), Counter()
    for places in search.rounds(10, lambda _, assessed: assessed.score):
        owners = np.repeat(places, 20)
        score = (queries[owners, 1] == 6) - 1e-6 * owners * (queries[owners, 1] != 6)
        search.note(owners, queries[owners][:, [0, 1, 0]], Assessment(score, score))
        asked.update(places.tolist())
    assert set(asked.values()) == {1}
    assert {*np.flatnonzero(queries[:, 1] == 6)} <= {*asked}
    assert len(asked) < len(queries) / 5
