"""Evidence from text: a score for every entity, shared words, and entities described alike."""

import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.index import Groups, Index, edge_range, group_by, spread
from kenner.graph.wording import Reason, label
from kenner.methods.ensemble.sources import sparse
from kenner.methods.ensemble.sources.alike import most_alike
from kenner.methods.ensemble.sources.base import REST, Batch, Pairs
from kenner.methods.ensemble.sources.dense import SOFTMAX_FEATURES, DenseSource, FullSoftmax
from kenner.methods.ensemble.sources.embedding.source import COSINE_FEATURES, compare
from kenner.methods.ensemble.sources.text.lexicon import OVERLAPS
from kenner.methods.ensemble.sources.text.texts import Texts
from kenner.support.caching import cached_property
from kenner.support.parallel import kernel

_VOTES = ("vote", "nearest_voter", "vote_by_rank")
_COMPARED = (0,)
_AROUND_FEATURES = ("best_neighbour", "mean_neighbour", "nearest_neighbour")
_PROPOSED, _VOTED = 50, 20
_VOTERS, _VOTES_EACH, _NEIGHBOURS = 32, 32, 16
_TEMPERATURE = 0.1  # of the voters' cosines
_ALIKE = 0.5  # the least cosine of an entity described alike that a reason names
_QUOTED = 200  # letters of a description


@dataclass(frozen=True, eq=False)
class Text(DenseSource):
    texts: Texts
    graph: Graph

    name = "text"
    features = (
        *SOFTMAX_FEATURES,
        *OVERLAPS,
        *COSINE_FEATURES,
        *_AROUND_FEATURES,
        *sparse.feature_names(_VOTES, _COMPARED),
    )
    prior_weights: ClassVar = {"log_share": 0.4, "is_rest": 0.0, "vote_log": 0.1}

    def score(self, batch: Batch) -> "TextScores":
        return TextScores(self, batch)

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        found = []
        for own, other in ((entity, answer), (answer, entity)):
            description, name = graph.entities.table["description"][own], label(graph, other)
            if description and (quote := _around(description, name.replace("_", " "))):
                text = f'The description of {label(graph, own)} names {name}: "{quote}"'
                found.append(Reason("text", text))
                break
        rows, edge = self.texts.vectors.rows, (entity, directed, answer)
        if alike := most_alike(graph, edge, lambda a, b: rows(b) @ rows(a), _ALIKE):
            text = f"{alike.clauses}. The text of {alike.end} is like that of {alike.names}."
            found.append(Reason("text", text, alike.facts))
        return found

    @cached_property
    def groups_by_relation(self) -> Groups:
        return group_by(self.graph.index.group_relation, self.graph.index.n_directed)


class TextScores(FullSoftmax):
    def __init__(self, source: Text, batch: Batch) -> None:
        texts, (asked, directed) = source.texts, batch.queries.T
        self._source, self._overlaps = source, texts.lexicon.overlaps(asked)
        logits = texts.logits(batch.queries)
        for kind, found in enumerate(self._overlaps):
            cells = found.tocoo()
            logits[cells.coords] += texts.head.lift(kind, directed[cells.row], cells.data)
        source.graph.demote_self(batch.queries, logits)
        super().__init__(batch, logits, _PROPOSED)

        self._cosines = texts.vectors.products(texts.vectors.rows(asked))  # (q, entities)
        reached = sparse.Reached.room_for(batch, len(_VOTES))
        _vote(source.graph.index, source.groups_by_relation, batch.queries, self._cosines, reached)
        self._votes = sparse.SparseScores(batch, reached, _COMPARED, ((0, _VOTED),))

    def propose(self, excluded: np.ndarray) -> list[np.ndarray]:
        return [*super().propose(excluded), *self._votes.propose(excluded)]

    def features(self, pairs: Pairs) -> np.ndarray:
        index, vectors = self._source.graph.index, self._source.texts.vectors
        query, real = pairs.query, pairs.entity != REST
        overlaps = [found.toarray()[query, pairs.entity] * real for found in self._overlaps]
        parts = [
            super().features(pairs),
            np.stack(overlaps, axis=1),
            compare(vectors.codes, vectors.scale, index, self.batch.queries, pairs),
            _describe_neighbours(index, self.logits, self.log_total, self._cosines, pairs),
            self._votes.features(pairs),
        ]
        return np.hstack(parts)


def _around(description: str, name: str) -> str | None:
    """The part of a description that has the name as whole words, if any does."""
    if not (found := re.search(rf"(?<!\w){re.escape(name)}s?(?!\w)", description, re.IGNORECASE)):
        return None
    start = max(min(found.start() - _QUOTED // 2, len(description) - _QUOTED), 0)
    end = max(start + _QUOTED, found.end())
    return "..." * (start > 0) + description[start:end] + "..." * (end < len(description))


@kernel
def _vote(
    index: Index, groups: Groups, queries: np.ndarray, cosines: np.ndarray, reached: sparse.Reached
) -> None:
    """The entities described most like the asked one vote for their own answers."""
    first, listed, values, slot = reached
    first_group, order = groups
    voters, likeness = np.empty(_VOTERS, np.int32), np.empty(_VOTERS, np.float32)
    for q in range(len(queries)):
        sparse.start_query(first, q)
        asked, directed = queries[q, 0], queries[q, 1]
        likeness[:] = 0
        for group in order[first_group[directed] : first_group[directed + 1]]:
            voter = index.group_source[group]
            if cosines[q, voter] > likeness[-1] and voter != asked:
                sparse.offer(voters, likeness, group, cosines[q, voter])
        for v in range(np.count_nonzero(likeness)):
            first_edge = index.first_edge[voters[v]]
            size = index.first_edge[voters[v] + 1] - first_edge
            taken, weight = min(size, _VOTES_EACH), np.exp((likeness[v] - 1) / _TEMPERATURE)
            for i in range(taken):
                answer = index.target[first_edge + spread(i, taken, size, 0)]
                row = sparse.row_of(first, listed, values, slot, q, answer)
                values[row, 0] += weight / np.sqrt(size)
                values[row, 1] = max(values[row, 1], likeness[v])
                values[row, 2] += 1 / (1 + v)


@kernel
def _describe_neighbours(
    index: Index, logits: np.ndarray, log_total: np.ndarray, cosines: np.ndarray, pairs: Pairs
) -> np.ndarray:
    """What surrounds a candidate tells apart those that share a name."""
    out = np.full((len(pairs.entity), len(_AROUND_FEATURES)), np.nan, np.float32)
    for q in range(len(logits)):
        for pair in range(pairs.first[q], pairs.first[q + 1]):
            if pairs.entity[pair] == REST:
                continue
            first, last = edge_range(index, pairs.entity[pair])
            taken = min(last - first, _NEIGHBOURS)
            best, total, nearest = -np.inf, 0.0, -1.0
            for i in range(taken):
                other = index.target[first + spread(i, taken, last - first, 0)]
                best, total = max(best, logits[q, other]), total + logits[q, other]
                nearest = max(nearest, cosines[q, other])
            if taken:
                out[pair, 0], out[pair, 1] = best - log_total[q], total / taken - log_total[q]
                out[pair, 2] = nearest
    return out
