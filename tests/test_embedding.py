import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from planted import random_graph

import kenner
from kenner.evaluation.edge_ranks import edge_mrr
from kenner.graph.facts import both_ways
from kenner.learn.adagrad import Gradient, adagrad, written_out
from kenner.learn.algebra import multiply
from kenner.methods.ensemble.sources.base import Batch, Pairs
from kenner.methods.ensemble.sources.embedding import table as table_module
from kenner.methods.ensemble.sources.embedding import training
from kenner.methods.ensemble.sources.embedding.batches import BatchSampler, TrainingBatch
from kenner.methods.ensemble.sources.embedding.gradient import gradients, room_needed
from kenner.methods.ensemble.sources.embedding.on_device import DeviceTable
from kenner.methods.ensemble.sources.embedding.source import Embedding
from kenner.methods.ensemble.sources.embedding.table import LocalTable, Shape
from kenner.methods.ensemble.sources.embedding.trainer import moved_to
from kenner.methods.ensemble.sources.embedding.vectors import Vectors
from kenner.methods.ensemble.sources.quantised import Quantised
from kenner.support.parallel import workers


def as_complex(rows):
    real, imaginary = np.split(rows.astype(float), 2, axis=-1)
    return real + 1j * imaginary


BATCH = TrainingBatch(
    *(np.array(rows, np.int32) for rows in ([0, 2, 6], [8, 8, 10], [2, 5, 4, 2, 3], [1, 2, 3, 6])),
    first=np.array([0, 3, 4, 5]),
    log_chance=np.log([0.5, 0.1, 0.9, 0.3], dtype=np.float32),
)


def plain_loss(table, batch, weight):
    table, total = as_complex(table), 0
    for b, (asked, directed) in enumerate(zip(batch.asked, batch.directed, strict=True)):
        answers = batch.answer[batch.first[b] : batch.first[b + 1]]
        scores = (table.conj() @ (table[asked] * table[directed])).real
        negatives = (scores[batch.negative] - batch.log_chance)[~np.isin(batch.negative, answers)]
        for answer in answers:
            total += np.logaddexp.reduce([*scores[answers], *negatives]) - scores[answer]
            total += weight * (np.abs(table[[asked, directed, answer]]) ** 3).sum()
    return total


def test_the_gradient_is_that_of_the_plain_loss():
    table = np.random.default_rng(0).normal(0, 0.8, (11, 6)).astype(np.float32)
    gradient = gradients(table, BATCH, 0.1, np.full((room_needed(BATCH), 6), np.nan, np.float32))
    fast, numeric = written_out(table, gradient.by_row()), np.zeros(table.shape)
    for place in np.ndindex(table.shape):
        nudge = np.zeros(table.shape)
        nudge[place] = 1e-5
        up, down = (plain_loss(table + move, BATCH, 0.1) for move in (nudge, -nudge))
        numeric[place] = (up - down) / 2e-5
    np.testing.assert_allclose(fast, numeric, atol=2e-4)


@pytest.mark.parametrize(
    ("squares", "moved"),
    [(np.full((3, 2), 9), 0.08), (np.full((3, 1), 8), 0.1)],
    ids=["by number", "by row"],
)
def test_adagrad_sums_a_repeated_row_and_leaves_the_others(squares, moved):
    table, gradient = np.zeros((3, 2), np.float32), np.array([[1, 0], [0, 4], [3, 0]], np.float32)
    by_row = Gradient.plain(np.array([0, 2, 0]), gradient).by_row()
    adagrad(table, squares.astype(np.float32), by_row, np.float32(0.1))
    np.testing.assert_allclose(table, [[-moved, 0], [0, 0], [0, -moved]], atol=1e-7)


@given(st.integers(0, 10_000), st.integers(1, 40))
def test_an_epoch_has_every_edge_once_and_can_start_anywhere(seed, size):
    graph = random_graph(seed, n_relations=1, n_facts=90)
    sampler, offset = BatchSampler(graph.index, size, 6, seed), len(graph.entities)
    count = sampler.batches_an_epoch
    batches = list(sampler.batches(0, 2 * count))
    edges = [
        (batch.asked[b], batch.directed[b] - offset, answer)
        for batch in batches[count:]
        for b in range(len(batch.asked))
        for answer in batch.answer[batch.first[b] : batch.first[b + 1]]
    ]
    assert sorted(edges) == sorted(map(tuple, both_ways(graph.facts)))
    assert np.array_equal(next(sampler.batches(2 * count - 1, 2 * count)).rows, batches[-1].rows)


def stepped(table, graph):
    with workers() as pool:
        for batch in BatchSampler(graph.index, 400, 32, 0).batches(0, 3):
            table.step(batch, 0.05, 0.2, pool)
    return table.last_rows(0)


@pytest.mark.parametrize("row_wise", [False, True])
def test_threads_and_pytorch_take_the_same_steps(monkeypatch, row_wise):
    graph = random_graph(0, n_entities=100, n_facts=900)
    shape, tables = Shape(len(graph.entities), 6, 16, row_wise), []
    for threads in (1, 3):
        monkeypatch.setattr(table_module, "thread_count", lambda threads=threads: threads)
        tables.append(stepped(LocalTable(*shape.untrained(0)), graph))
    for other in (tables[1], stepped(DeviceTable(shape, 0, "cpu"), graph)):
        assert np.median(np.abs(tables[0] - other)) < 1e-5 < 1e-2 < np.median(np.abs(tables[0]))


@pytest.fixture
def vectors():
    graph = random_graph(0, n_entities=200, n_facts=900)
    rng = np.random.default_rng(0)
    entity, relation = (rng.standard_normal((n, 512), np.float32) for n in (len(graph.entities), 6))
    return graph, entity, relation, Vectors.trained(Quantised.of(entity), relation, graph.index)


def test_a_device_gives_the_same_scores_and_finds_the_best(vectors):
    quantised, queries = vectors[3], np.array([[e, e % 6] for e in range(9)], np.int32)
    moved, scores = moved_to(quantised, "cpu:0"), quantised.scores(queries)
    assert np.array_equal(moved.scores(queries), scores)
    found = moved.nearest(multiply(quantised.codes, quantised.relation, queries), np.arange(1, 10))
    assert [own[0] for own in found] == scores.argmax(axis=1).tolist()
    assert [len(own) for own in found] == list(range(1, 10))


def test_a_device_is_never_handed_float64(vectors, monkeypatch):
    handed, from_numpy = set(), torch.from_numpy
    monkeypatch.setattr(torch, "from_numpy", lambda a: handed.add(a.dtype.name) or from_numpy(a))
    graph, entity, _, quantised = vectors
    table = DeviceTable(Shape(len(entity), 6, 512, row_wise=True), 0, "cpu")
    table.restore({name: array.astype(float) for name, array in table.state().items()})
    table.assign(np.arange(3), entity[:3].astype(float), np.ones(3))
    stepped(table, graph)
    moved = moved_to(quantised, "cpu:0")
    moved.products(entity[:2].astype(float))
    moved.nearest(entity[:2].astype(float), np.array([1, 2]))
    assert {name for name in handed if "float" in name} == {"float32"}


def test_the_mrr_of_bare_scores_filters_known_answers_and_shares_ties():
    graph = kenner.read([("a", "r", "b"), ("a", "r", "c"), ("d", "r", "e")])
    edges = np.array([[0, 0, 1], [3, 0, 4]], np.int32)
    table = np.array([[0, 1, 9, 1, 2], [0, 0, 0, 0, 1]], np.float32)
    assert edge_mrr(lambda _: table, graph, edges) == pytest.approx((1 / 2.5 + 1) / 2)


def test_quantised_scores_are_close_to_complex_ones_and_ignore_the_batch(vectors):
    _, entity, relation, quantised = vectors
    queries = np.array([[e, e % 6] for e in range(50)], np.int32)
    wanted = as_complex(entity)[queries[:, 0]] * as_complex(relation)[queries[:, 1]]
    plain, together = (wanted @ as_complex(entity).conj().T).real, quantised.scores(queries)
    assert np.abs(together - plain).max() < 0.07 * plain.std()
    assert np.array_equal(together, np.vstack([quantised.scores(one[None]) for one in queries]))


def test_the_score_from_the_other_end_is_that_of_the_reversed_query(vectors):
    graph, _, _, quantised = vectors
    source, queries = Embedding(quantised, graph.index), np.array([[3, 2]], np.int32)
    features = source.score(Batch(queries, graph.settled(queries))).features(
        Pairs(np.array([0, 1]), np.array([9], np.int32))
    )
    reverse = quantised.scores(np.array([[9, 3]], np.int32))[0, 3]
    assert features[0, source.features.index("score_from_other_end")] == pytest.approx(
        reverse, abs=1
    )


def test_a_huge_graph_gets_a_table_that_fits():
    ring = np.arange(600_000).astype(str)
    graph = kenner.read(pl.DataFrame({"head": ring, "relation": "next", "tail": np.roll(ring, 1)}))
    assert 2 * training.plan(graph.index).dimensions * len(graph.entities) * 4 <= 2**29
