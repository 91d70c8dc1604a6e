"""Evidence from the graph's shape: nearness, degrees, and whether each end suits the relation."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from kenner.graph.cooccurrence import Cooccurrence
from kenner.graph.index import Index, answer_range, degree_of, edge_range, spread
from kenner.methods.ensemble.sources import sparse
from kenner.methods.ensemble.sources.base import REST, Batch, Csr, Pairs, Source
from kenner.methods.ensemble.sources.similarity import column_of
from kenner.support.caching import cached_property
from kenner.support.parallel import in_place, inner

_COLUMNS = ("nearness", "direct_links", "two_step_chance", "closeness")
_NEARNESS, _DIRECT, _TWO_HOPS, _CLOSENESS = range(len(_COLUMNS))
_COMPARED = (_NEARNESS, _TWO_HOPS)
_END_FEATURES = ("degree", "answers", "best_fit", "mean_fit", "worst_fit")
_RELATION_FEATURES = ("step", "step_fan_out", "step_fan_in", "step_novelty")

_WALK_HOPS = 6
_FAINTEST = 1e-4  # a walk stops where it would pass less than this along each edge
_FIRST_EDGES = 4096


@dataclass(frozen=True, eq=False)
class Structure(Source):
    index: Index
    cooccurrence: Cooccurrence

    name = "structure"
    features = (
        *sparse.feature_names(_COLUMNS, _COMPARED),
        *(f"{end}_{name}" for end in ("asked", "candidate") for name in _END_FEATURES),
        "is_asked",
        "log_fit",
        *_RELATION_FEATURES,
        "log_prior",
    )
    prior_weights: ClassVar = {"nearness_log": 0.2, "log_fit": 0.3, "is_asked": -3.0}

    def score(self, batch: Batch) -> "_StructureScores":
        reached = _walked(self.index, batch)
        return _StructureScores(batch, reached, _COMPARED, ((_NEARNESS, 15),), self)

    @cached_property
    def relation_table(self) -> np.ndarray:
        """(directed relations, 4): its number, its answers a query each way, and its novelty."""
        directed, (groups, edges) = np.arange(self.index.n_directed), self.index.relation_sizes
        fan_out = edges / np.maximum(groups, 1)
        # Coarse, or trees would recognise a relation by a figure that every update moves.
        fan_out = np.rint(np.log2(fan_out + 0.1))
        columns = directed, fan_out, fan_out[directed ^ 1], np.rint(np.log2(self._novelty))
        return np.stack(columns, axis=1, dtype=np.float32)

    def log_prior(self, directed: np.ndarray, uses: np.ndarray, degree: np.ndarray) -> np.ndarray:
        """Of a candidate being the answer, given how often it is one and how many facts it has."""
        novelty, n_edges = self._novelty[directed], self._n_edges[directed]
        new = novelty * (degree + 1) / (len(self.index.target) + self.index.n_entities)
        return np.log(new + (1 - novelty) * uses / np.maximum(n_edges, 1), dtype=np.float32)

    @cached_property
    def _n_edges(self) -> np.ndarray:
        """(directed relations,) kept, since counting them takes a pass over the index."""
        return np.asarray(self.index.relation_sizes[1])

    @cached_property
    def _novelty(self) -> np.ndarray:
        """(directed relations,) the Good-Turing chance that the next answer has never been one."""
        index = self.index
        once = np.bincount(index.group_relation[index.group_sizes == 1] ^ 1, None, index.n_directed)
        return np.asarray((once + 0.5) / (self._n_edges + 1))


def nearness(index: Index, batch: Batch) -> csr_array:
    """(q, entities): how much of a short random walk from each asked entity reaches each other."""
    return column_of(_walked(index, batch), _NEARNESS)


def _walked(index: Index, batch: Batch) -> sparse.Reached:
    reached, room = sparse.Reached.room_for(batch, len(_COLUMNS)), int(1.01 / _FAINTEST)
    front, met = np.empty((2, room + _FIRST_EDGES), np.int32)
    scratch = front, np.empty(len(front), np.float32), met, np.zeros(index.n_entities, np.float32)
    _walk_randomly(index, batch.queries, scratch, reached)
    return reached


@dataclass(frozen=True)
class _StructureScores(sparse.SparseScores):
    source: Structure

    def features(self, pairs: Pairs) -> np.ndarray:
        given, queries = self.source.cooccurrence.given, self.batch.queries
        shares = given.indptr, given.indices, given.data
        ends = np.full((len(pairs.entity), 2 * len(_END_FEATURES) + 2), np.nan, np.float32)
        fit = np.zeros((2, self.source.index.n_directed), np.float32)
        _describe_ends(self.source.index, shares, queries, pairs, fit, ends)
        directed, (degree, uses) = queries[pairs.query, 1], ends[:, len(_END_FEATURES) :].T[:2]
        of_relation = self.source.relation_table[directed]
        prior = self.source.log_prior(directed, uses, degree)
        return np.column_stack([super().features(pairs), ends, of_relation, prior])


@in_place
def _walk_randomly(
    index: Index, queries: np.ndarray, scratch: tuple[np.ndarray, ...], reached: sparse.Reached
) -> None:
    """Spread a random walk from the asked entity. Each hop costs at most 1 / _FAINTEST."""
    first, listed, values, slot = reached
    front, front_chance, met, arriving = scratch
    for q in range(len(queries)):
        if q and queries[q, 0] == queries[q - 1, 0]:  # the relation plays no part
            sparse.repeat_query(first, listed, values, q)
            continue
        sparse.start_query(first, q)
        front[0], front_chance[0], n_front = queries[q, 0], 1.0, 1
        for depth in range(1, _WALK_HOPS + 1):
            n_met = 0
            for f in range(n_front):
                first_edge, last_edge = edge_range(index, front[f])
                degree = last_edge - first_edge
                taken = min(degree, _FIRST_EDGES)
                if degree == 0 or (depth > 1 and front_chance[f] < _FAINTEST * degree):
                    continue
                for i in range(taken):
                    entity = index.target[first_edge + spread(i, taken, degree, 0)]
                    if arriving[entity] == 0:
                        met[n_met], n_met = entity, n_met + 1
                    arriving[entity] += front_chance[f] / degree
            for m in range(n_met):
                entity = met[m]
                chance, arriving[entity] = arriving[entity], 0
                front[m], front_chance[m] = entity, chance
                row = sparse.row_of(first, listed, values, slot, q, entity)
                values[row, _CLOSENESS] = max(values[row, _CLOSENESS], 1 / depth)
                values[row, _NEARNESS] += chance * 0.8**depth
                if depth == 1:
                    values[row, _DIRECT] = np.rint(chance * degree)
                elif depth == 2:
                    values[row, _TWO_HOPS] = chance
            n_front = n_met


@in_place
def _describe_ends(
    index: Index, given: Csr, queries: np.ndarray, pairs: Pairs, fit: np.ndarray, out: np.ndarray
) -> None:
    """`fit`, (2, directed relations), is scratch."""
    first_given, given_relation, given_share = given
    width = len(_END_FEATURES)
    for q in range(len(queries)):
        asked, directed = queries[q, 0], queries[q, 1]
        for side in range(2):
            for other in range(fit.shape[1]):
                fit[side, other] = 0
            for entry in range(first_given[directed ^ side], first_given[(directed ^ side) + 1]):
                fit[side, given_relation[entry]] = given_share[entry]
        for pair in range(pairs.first[q], pairs.first[q + 1]):
            row, entity = out[pair], pairs.entity[pair]
            if pair == pairs.first[q]:
                _describe(index, asked, directed, fit[0], row)
            for column in range(width):
                row[column] = out[pairs.first[q], column]
            if entity != REST:
                _describe(index, entity, directed ^ 1, fit[1], row[width:])
                row[-2], row[-1] = entity == asked, np.log(row[width + 3] + 0.01)


@inner
def _describe(index: Index, entity: int, directed: int, fit: np.ndarray, out: np.ndarray) -> None:
    first_answer, last_answer = answer_range(index, entity, directed)
    first, last = index.first_group[entity], index.first_group[entity + 1]
    best, total, worst = 0.0, 0.0, 1.0
    for group in range(first, last):
        share = fit[index.group_relation[group]]
        best, total, worst = max(best, share), total + share, min(worst, share)
    out[0], out[1] = degree_of(index, entity), last_answer - first_answer
    out[2], out[3], out[4] = best, total / max(last - first, 1), worst
