"""Sparse similarities between entities, and the two ways in which they point at answers.

Entities like the asked one vote for their own answers, and a query's answers resemble each other.
A *table* is a sparse (q, entities) array of values from 0 up.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kenner.graph.index import Index, answer_range, spread
from kenner.methods.ensemble.sources.base import Batch, Pairs
from kenner.methods.ensemble.sources.sparse import Reached, SparseScores, feature_names, offer
from kenner.support.caching import cached_property
from kenner.support.parallel import kernel

_VOTERS, _ANSWERS_EACH = 32, 64
_CENTROID_TERMS = 48


@dataclass(frozen=True, eq=False)
class Similarity:
    """Cosines between the rows of a sparse (entities, terms) array."""

    vectors: sparse.csr_array
    searched: sparse.csr_array  # the same, without the terms that cost too much to look up

    def to(self, entities: np.ndarray) -> sparse.csr_array:
        """The table of every entity's cosine to each of `entities`."""
        return self.vectors[entities] @ self._by_term

    def to_answers(self, index: Index, queries: np.ndarray) -> sparse.csr_array:
        """The table of every entity's mean cosine to each query's answers."""
        asked = sparse.csr_array(
            (np.ones(len(queries), np.float32), queries[:, 0], np.arange(len(queries) + 1)),
            (len(queries), index.n_entities),
        )
        answers = _answers(index, queries, asked, 1.0)
        return _largest(answers @ self.vectors, _CENTROID_TERMS) @ self._by_term

    def between(self, entity: int, others: np.ndarray) -> np.ndarray:
        return np.asarray(self.vectors[others] @ self.vectors[[entity]].toarray()[0])

    @cached_property
    def _by_term(self) -> sparse.csr_array:
        return self.searched.T.tocsr()


def votes(index: Index, queries: np.ndarray, likeness: sparse.csr_array) -> sparse.csr_array:
    """The table of the answers in `index` of the entities most like each asked one."""
    voters = likeness.power(2)
    voters.data *= _can_vote(index, queries, voters.indptr, voters.indices)
    return _answers(index, queries, _largest(voters, _VOTERS), 0.5)


def column_of(reached: Reached, column: int) -> sparse.csr_array:
    first, size = reached.first, reached.first[-1]
    cells = reached.values[:size, column].copy(), reached.entity[:size].copy(), first.copy()
    return sparse.csr_array(cells, (len(first) - 1, len(reached.slot)))


def table_features(tables: Iterable[str]) -> tuple[str, ...]:
    """The names of what `TableScores.features` returns."""
    return tuple(name for table in tables for name in feature_names((table,), (0,)))


class TableScores:
    """Each table proposes so many of its best entities, and gives the usual sparse features.

    The asked entity counts for nothing: it is always the one most like itself.
    """

    def __init__(
        self, batch: Batch, tables: Sequence[sparse.csr_array], quotas: Iterable[int]
    ) -> None:
        self._parts = [
            SparseScores(batch, _without_asked(table, batch), (0,), ((0, quota),) if quota else ())
            for table, quota in zip(tables, quotas, strict=True)
        ]

    def propose(self, excluded: np.ndarray) -> list[np.ndarray]:
        return [ranked for part in self._parts for ranked in part.propose(excluded)]

    def features(self, pairs: Pairs) -> np.ndarray:
        return np.hstack([part.features(pairs) for part in self._parts])


def _without_asked(table: sparse.csr_array, batch: Batch) -> Reached:
    reached = _as_reached(table)
    is_other = reached.entity != np.repeat(batch.queries[:, 0], np.diff(reached.first))
    return reached._replace(values=reached.values * is_other[:, None])


def _as_reached(table: sparse.csr_array) -> Reached:
    return Reached(
        table.indptr.astype(np.int64),
        table.indices.astype(np.int32, copy=False),
        table.data.astype(np.float32, copy=False).reshape(-1, 1),
        np.full(table.shape[1], -1, np.int32),
    )


def _largest(table: sparse.csr_array, count: int) -> sparse.csr_array:
    """With only the `count` largest values of each row."""
    first, columns, values, _ = _as_reached(table)
    columns, values = _largest_of_rows(first, columns, values, count)
    kept = values > 0
    first = np.append(0, np.cumsum(kept.sum(axis=1)))
    return sparse.csr_array((values[kept], columns[kept], first), table.shape)


def _answers(
    index: Index, queries: np.ndarray, voters: sparse.csr_array, power: float
) -> sparse.csr_array:
    """Each voter's weight goes to its answers, divided by their number to this power."""
    first, entities, weights, _ = _as_reached(voters)
    first, answers, values = _spread_votes(index, queries, first, entities, weights, power)
    table = sparse.csr_array((values, answers, first), voters.shape)
    table.sum_duplicates()
    return table


@kernel
def _can_vote(
    index: Index, queries: np.ndarray, first: np.ndarray, entities: np.ndarray
) -> np.ndarray:
    able = np.empty(len(entities), np.bool_)
    for q in range(len(queries)):
        for cell in range(first[q], first[q + 1]):
            start, stop = answer_range(index, entities[cell], queries[q, 1])
            able[cell] = stop > start and entities[cell] != queries[q, 0]
    return able


@kernel
def _largest_of_rows(
    first: np.ndarray, columns: np.ndarray, values: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    best_columns = np.zeros((len(first) - 1, count), np.int32)
    best_values = np.zeros((len(first) - 1, count), np.float32)
    for q in range(len(first) - 1):
        for cell in range(first[q], first[q + 1]):
            if values[cell, 0] > best_values[q, count - 1]:
                offer(best_columns[q], best_values[q], columns[cell], values[cell, 0])
    return best_columns, best_values


@kernel
def _spread_votes(
    index: Index,
    queries: np.ndarray,
    first: np.ndarray,
    voters: np.ndarray,
    weights: np.ndarray,
    power: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first_vote, room = np.zeros(len(first), np.int64), len(voters) * _ANSWERS_EACH
    answers, values, n_votes = np.empty(room, np.int32), np.empty(room, np.float32), 0
    for q in range(len(queries)):
        for cell in range(first[q], first[q + 1]):
            start, stop = answer_range(index, voters[cell], queries[q, 1])
            taken = min(stop - start, _ANSWERS_EACH)
            for i in range(taken):
                answers[n_votes] = index.target[start + spread(i, taken, stop - start, 0)]
                values[n_votes] = weights[cell, 0] / taken**power
                n_votes += 1
        first_vote[q + 1] = n_votes
    return first_vote, answers[:n_votes], values[:n_votes]
