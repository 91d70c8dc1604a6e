"""EASE, against plain ridge regression."""

import numpy as np
from planted import random_graph

from kenner.methods.ensemble.sources.base import Batch, Pairs
from kenner.methods.ensemble.sources.ease import weights
from kenner.methods.ensemble.sources.ease.source import Ease
from kenner.support.progress import Deadline


def test_ease_weights_are_each_entitys_own_ridge_regression():
    graph = random_graph(0, n_entities=20, n_facts=200)
    ease = weights.fit_ease(graph.index, 0, Deadline())
    atoms = weights._atoms(graph.index, np.arange(20)).toarray().astype(float)
    dense = np.zeros((20, 20))
    np.put_along_axis(dense, ease.neighbours, ease.codes * ease.scale[:, None], axis=1)
    others = atoms[1:]
    plain = np.linalg.solve(others @ others.T + weights._RIDGE * np.eye(19), others @ atoms[0])
    np.testing.assert_allclose(dense[0], [0, *plain], atol=0.001)

    answers = np.zeros((20, 20))
    answers[tuple(graph.facts[graph.facts[:, 1] == 1][:, [0, 2]].T)] = 1
    source, queries = Ease(ease, graph.index, np.arange(20) == 7), np.array([[0, 2]], np.int32)
    everyone = Pairs(np.array([0, 20]), np.arange(20, dtype=np.int32))
    table = source.score(Batch(queries, graph.settled(queries))).features(everyone)
    found = dict(zip(source.features, table.T, strict=True))
    np.testing.assert_allclose(found["sum"], dense[0] @ answers, atol=1e-6)
    np.testing.assert_allclose(
        found["sum_of_known"], answers[0] @ dense * (np.arange(20) != 7), atol=1e-6
    )


def test_blocks_keep_alike_entities_together():
    rng = np.random.default_rng(0)
    kinds = rng.permutation(np.repeat([0, 1], [250, 150]))
    atoms = weights.sparse.csr_array(
        (rng.random((400, 60)) < 0.3) * (np.arange(60) % 2 == kinds[:, None])
    )
    blocks = list(weights._blocks(atoms.astype(np.float32), np.arange(400), 300, rng))
    assert sorted(np.concatenate(blocks)) == list(range(400))
    assert len(blocks) == 2
    assert all(abs(kinds[block].mean() - 0.5) > 0.45 for block in blocks)
