"""Evidence from the embedding: a score for every entity, and likeness to known answers."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.index import Index, answer_range, search, spread
from kenner.graph.wording import Reason, listing
from kenner.learn.algebra import dot, multiply, times_conjugate
from kenner.methods.ensemble.sources import dense
from kenner.methods.ensemble.sources.alike import most_alike
from kenner.methods.ensemble.sources.base import REST, Batch, Pairs
from kenner.methods.ensemble.sources.dense import LISTED
from kenner.methods.ensemble.sources.embedding.vectors import Embedded, Vectors
from kenner.methods.ensemble.sources.popularity import commonest_answers
from kenner.support.caching import cached_property
from kenner.support.parallel import in_place, inner, kernel

_OTHER_END_FEATURES = ("score_from_other_end", "gap_from_other_end", "log_share_from_other_end")
COSINE_FEATURES = (
    "cosine_to_asked",
    "best_cosine_to_known",
    "mean_cosine_to_known",
    "best_cosine_to_peer",
    "mean_cosine_to_peer",
)
_PROPOSED = 80
_USUAL = 24  # of a relation's commonest answers, which stand in for a softmax over all entities
_SAMPLED, _MOST_KNOWN = 2048, 2048  # the search looks past so many known answers
_ALIKE = 0.3  # the least cosine of a similar entity that a reason names
_COMPARED = 16  # known answers, or entities with the same answer, that a pair is compared with


@dataclass(frozen=True, eq=False)
class Embedding(dense.DenseSource):
    vectors: Vectors
    index: Index
    # Facts that the vectors were trained on and that no longer hold: their scores are withheld.
    retracted: Index | None = None

    name = "embedding"
    features = (
        *dense.SOFTMAX_FEATURES,
        "no_vector",
        "score",
        *_OTHER_END_FEATURES,
        *COSINE_FEATURES,
    )
    prior_weights: ClassVar = {"log_share": 0.5, "is_rest": 0.0, "no_vector": 0.0}

    @cached_property
    def usual_answers(self) -> np.ndarray:
        """(directed relations, _USUAL): the commonest answers with a vector, padded with -1."""
        return commonest_answers(self.index, self.vectors.scale > 0, _USUAL)

    @cached_property
    def importance_sample(self) -> tuple[np.ndarray, np.ndarray]:
        """A fixed sample of the entities with a vector, and how many each stands for."""
        present = np.flatnonzero(self.vectors.scale)
        turns = np.cumsum(weight := np.sqrt(1 + self.index.degrees[present]))
        stride = turns[-1] / _SAMPLED
        places = np.unique(np.searchsorted(turns, np.arange(0.5, _SAMPLED) * stride))
        return present[places].astype(np.int32), np.maximum(stride / weight[places], 1)

    def score(self, batch: Batch) -> dense.Softmax:
        return (_Searched if self.vectors.cells else _Scored)(self, batch)

    def withheld(self, batch: Batch, query: np.ndarray, entity: np.ndarray) -> np.ndarray:
        """Which of these pairs get the mean score, for want of a vector that can be trusted."""
        withheld = self.vectors.scale[entity] == 0
        if batch.masked is not None:
            withheld |= batch.masked[entity]
        if self.retracted is not None:
            withheld |= self.retracted.holds(np.column_stack([batch.queries[query], entity]))
        return withheld

    def all_logits(self, batch: Batch, mean: np.ndarray | None = None) -> np.ndarray:
        """(q, entities). Withheld ones get `mean`; by default, that of the others in the row."""
        absent = self.vectors.scale == 0
        if batch.masked is not None:
            absent |= batch.masked
        withheld = np.tile(absent, (len(batch.queries), 1))
        if self.retracted is not None:
            self.retracted.mark_answers(batch.queries, withheld)
        logits = self.vectors.scores(batch.queries)
        if mean is None:
            _fill_with_mean(logits, withheld)
        else:
            np.copyto(logits, mean[:, None], where=withheld)
        return logits

    def describe(self, softmax: dense.Softmax, pairs: Pairs) -> np.ndarray:
        """The features that follow those of the softmax."""
        vectors, index, queries = self.vectors, self.index, softmax.batch.queries
        withheld = self.withheld(softmax.batch, pairs.query, pairs.entity) & (pairs.entity != REST)
        seen = Pairs(pairs.first, np.where(withheld, REST, pairs.entity))
        score = np.where(seen.entity == REST, np.nan, softmax.logits_of(pairs))
        embedding = vectors.codes, vectors.scale, vectors.relation
        parts = [
            np.stack([withheld, score], axis=1),
            _from_other_end(embedding, index, self.usual_answers, queries, seen),
            compare(vectors.codes, vectors.inverse_norm, index, queries, seen),
        ]
        return np.hstack(parts)

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        """The entities most like one end for which the fact is stored."""
        alike = most_alike(graph, (entity, directed, answer), self.vectors.cosines, _ALIKE)
        if not alike:
            return []
        text = (
            f"{alike.clauses}. The embedding finds {alike.end} similar to {alike.names} "
            f"(cosine {listing([f'{cosine:.2f}' for cosine in alike.cosines])})."
        )
        return [Reason("similar", text, alike.facts)]


class _Scored(dense.FullSoftmax):
    def __init__(self, source: Embedding, batch: Batch) -> None:
        self._source = source
        super().__init__(batch, source.all_logits(batch), _PROPOSED)

    def features(self, pairs: Pairs) -> np.ndarray:
        return np.hstack([super().features(pairs), self._source.describe(self, pairs)])


class _Searched(dense.ShortlistSoftmax):
    """For a large graph: the search lists the best, and a sample gives the weight of the rest."""

    def __init__(self, source: Embedding, batch: Batch) -> None:
        vectors, queries = source.vectors, batch.queries
        self._source, self.batch = source, batch
        wanted = multiply(vectors.codes, vectors.relation, queries)
        self._wanted, scale = vectors.quantise_queries(wanted)
        self._factor = scale * vectors.scale[queries[:, 0]]
        sample, counts = source.importance_sample
        sampled = self._wanted @ vectors.codes[sample].T.astype(np.float32)
        sampled *= vectors.scale[sample] * self._factor[:, None]
        self._mean = np.average(sampled, axis=1, weights=counts).astype(np.float32)

        known = np.minimum(source.index.answer_counts(queries), _MOST_KNOWN)
        found = vectors.nearest(self._wanted, LISTED + known)
        usual = source.usual_answers[queries[:, 1]]
        listed = [np.union1d(own, more[more >= 0]) for own, more in zip(found, usual, strict=True)]
        rest = [
            np.logaddexp.reduce(row + np.log(counts), where=~np.isin(sample, own), initial=-1e30)
            for row, own in zip(sampled, listed, strict=True)
        ]
        super().__init__(batch, source.index, listed, np.array(rest), _PROPOSED)

    def logits_of(self, pairs: Pairs) -> np.ndarray:
        vectors, query = self._source.vectors, pairs.query
        logits = _pair_dots(vectors.codes, self._wanted, pairs) * vectors.scale[pairs.entity]
        withheld = self._source.withheld(self.batch, query, pairs.entity)
        return np.where(withheld, self._mean[query], logits * self._factor[query])

    def row(self, q: int) -> np.ndarray:
        own, batch = slice(q, q + 1), self.batch
        alone = Batch(batch.queries[own], batch.filtered[own], batch.masked)
        return np.asarray(self._source.all_logits(alone, self._mean[own])[0])

    def features(self, pairs: Pairs) -> np.ndarray:
        return np.hstack([super().features(pairs), self._source.describe(self, pairs)])


@kernel
def _pair_dots(codes: np.ndarray, wanted: np.ndarray, pairs: Pairs) -> np.ndarray:
    products = np.empty(len(pairs.entity), np.float32)
    for q in range(len(wanted)):
        for pair in range(pairs.first[q], pairs.first[q + 1]):
            products[pair] = dot(wanted[q], codes[pairs.entity[pair]])
    return products


@in_place
def _fill_with_mean(logits: np.ndarray, withheld: np.ndarray) -> None:
    for q in range(len(logits)):
        row, missing = logits[q], withheld[q]
        total, count = np.float32(0), 0
        for entity in range(len(row)):
            total += np.float32(0) if missing[entity] else row[entity]
            count += not missing[entity]
        mean = np.float32(total / max(count, 1))
        for entity in range(len(row)):
            row[entity] = mean if missing[entity] else row[entity]


def _from_other_end(
    embedding: Embedded, index: Index, usual: np.ndarray, queries: np.ndarray, pairs: Pairs
) -> np.ndarray:
    """The asked entity as an answer to the candidate's own query, against its usual answers."""
    out = np.full((len(pairs.entity), len(_OTHER_END_FEATURES)), np.nan, np.float32)
    scratch = np.empty(_USUAL, np.int32), np.empty((1 + _USUAL, embedding[0].shape[1]), np.float32)
    _score_backwards(embedding, index, usual, queries, pairs, scratch, out)
    return out


@in_place
def _score_backwards(
    embedding: Embedded,
    index: Index,
    usual: np.ndarray,
    queries: np.ndarray,
    pairs: Pairs,
    scratch: tuple[np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    (codes, scale, relation), (others, back) = embedding, scratch
    for q in range(len(queries)):
        asked, directed, n_others = queries[q, 0], queries[q, 1] ^ 1, 0
        for answer in usual[directed]:
            if answer >= 0 and answer != asked:
                others[n_others], n_others = answer, n_others + 1
        # Re <t, r, conj(h)> is a plain dot product of t with h * conj(r).
        for place in range(1 + n_others):
            answer = others[place - 1] if place else asked
            times_conjugate(codes[answer], relation[directed], back[place])
            for i in range(back.shape[1]):
                back[place, i] *= scale[answer]
        for pair in range(pairs.first[q], pairs.first[q + 1]):
            entity = pairs.entity[pair]
            if entity == REST:
                continue
            own = dot(back[0], codes[entity]) * scale[entity]
            first, last = answer_range(index, entity, directed)
            best, total = np.float32(-60), np.float32(1)
            for place in range(n_others):
                if search(index.target, first, last, others[place]) < 0:
                    lead = dot(back[place + 1], codes[entity]) * scale[entity] - own
                    best, total = max(best, lead), total + np.exp(min(lead, np.float32(60)))
            out[pair, 0], out[pair, 1], out[pair, 2] = own, -best, -np.log(total)


def compare(
    codes: np.ndarray, inverse_norm: np.ndarray, index: Index, queries: np.ndarray, pairs: Pairs
) -> np.ndarray:
    out = np.full((len(pairs.entity), len(COSINE_FEATURES)), np.nan, np.float32)
    _compare(codes, inverse_norm, index, queries, pairs, out)
    return out


@in_place
def _compare(
    codes: np.ndarray,
    inverse_norm: np.ndarray,
    index: Index,
    queries: np.ndarray,
    pairs: Pairs,
    out: np.ndarray,
) -> None:
    for q in range(len(queries)):
        asked, directed = queries[q, 0], queries[q, 1]
        first, last = answer_range(index, asked, directed)
        for pair in range(pairs.first[q], pairs.first[q + 1]):
            row, entity = out[pair], pairs.entity[pair]
            if entity == REST:
                continue
            row[0] = dot(codes[asked], codes[entity]) * inverse_norm[asked] * inverse_norm[entity]
            row[1], row[2] = _likeness(codes, inverse_norm, index.target[first:last], entity)
            start, stop = answer_range(index, entity, directed ^ 1)
            row[3], row[4] = _likeness(codes, inverse_norm, index.target[start:stop], asked)


@inner
def _likeness(
    codes: np.ndarray, inverse_norm: np.ndarray, others: np.ndarray, entity: int
) -> tuple[float, float]:
    """The best and the mean cosine between `entity` and a sample of `others`."""
    taken = min(len(others), _COMPARED)
    if taken == 0:
        return np.nan, np.nan
    best, total = -1.0, 0.0
    for i in range(taken):
        other = others[spread(i, taken, len(others), 0)]
        cosine = dot(codes[entity], codes[other]) * inverse_norm[entity] * inverse_norm[other]
        best, total = max(best, cosine), total + cosine
    return best, total / taken
