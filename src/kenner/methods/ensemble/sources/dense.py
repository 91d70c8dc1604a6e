"""Scores for every entity, as a softmax. They order whatever the ranker does not look at."""

from abc import ABC, abstractmethod

import numpy as np

from kenner.graph.index import Index
from kenner.methods.ensemble.sources.base import REST, Batch, Pairs, Source
from kenner.methods.ensemble.sources.sparse import offer
from kenner.support.parallel import in_place

SOFTMAX_FEATURES = (
    "log_share",
    "gap_to_best",
    "rank",
    "log_share_of_best",
    "open_share",
    "is_rest",
)
LISTED = 200  # entities a query, on a large graph
_RANKED = 100  # ranks past this are not told apart
_KNOWN_TAKEN = 256
_LOWEST_LOGIT = np.float32(-60.0)


class Softmax(ABC):
    """A softmax over each query's entities, less the filtered ones."""

    entities: np.ndarray  # (q, k) whom the `weights` belong to

    def __init__(self, batch: Batch, logits: np.ndarray, filtered: np.ndarray, quota: int) -> None:
        """`logits` and `filtered` are (q, k), for whichever entities the subclass has scored."""
        self.batch, self._quota = batch, quota
        self._top, self._top_logits = _best(logits, filtered)
        self.weights = np.empty_like(logits)  # exp(logit - best), and 0 where filtered
        best = self._top_logits[:, 0].copy()
        self._filtered_weight = np.zeros(len(logits))
        _shift(logits, best, filtered, self.weights, self._filtered_weight)
        np.exp(self.weights, out=self.weights)
        np.putmask(self.weights, filtered, 0)
        self.total = np.maximum(self.weights.sum(axis=1, dtype=np.float64), 1.0)  # (q,)

    @abstractmethod
    def logits_of(self, pairs: Pairs) -> np.ndarray: ...

    @abstractmethod
    def row(self, q: int) -> np.ndarray:
        """(entities,) one query's logits."""

    @abstractmethod
    def rest_share(self, pairs: Pairs) -> np.ndarray:
        """(q,) the share of the entities that are not among a query's pairs."""

    @abstractmethod
    def divide_rest(self, pairs: Pairs, log_rest: np.ndarray) -> np.ndarray:
        """(q, entities) log shares, by which the entities outside `pairs` divide `log_rest`."""

    def propose(self, excluded: np.ndarray) -> list[np.ndarray]:
        if excluded is self.batch.filtered:
            return [self._top[:, : self._quota]]
        tops = [_best(self.row(q)[None], excluded[q : q + 1])[0] for q in range(len(excluded))]
        return [np.vstack(tops)[:, : self._quota]]

    def features(self, pairs: Pairs) -> np.ndarray:
        query, rest = pairs.query, pairs.entity == REST
        logit = self.logits_of(pairs)
        gap = logit - self._top_logits[query, 0]
        best = -np.log(self.total[query])
        log_share = np.maximum(gap, _LOWEST_LOGIT) + best
        if rest.any():
            log_share[rest] = np.log(self.rest_share(pairs)[query[rest]])
        rank = np.empty(len(logit), np.float32)
        _rank(self._top_logits, query, logit, rank)
        gap[rest] = rank[rest] = np.nan
        unfiltered_share = self.total / (self.total + self._filtered_weight)
        columns = log_share, gap, rank, best, unfiltered_share[query], rest
        return np.stack(columns, axis=1, dtype=np.float32)

    def _left(self, query: np.ndarray, columns: np.ndarray) -> np.ndarray:
        shares = self.weights[query, columns] / self.total[query]
        taken = np.bincount(query, shares, len(self.total))
        return np.maximum(1 - taken, 1e-7)


class DenseSource(Source):
    """A source that scores every entity."""

    @abstractmethod
    def score(self, batch: Batch) -> Softmax: ...


class FullSoftmax(Softmax):
    """From a logit for every entity."""

    def __init__(self, batch: Batch, logits: np.ndarray, quota: int) -> None:
        super().__init__(batch, logits, batch.filtered, quota)
        self.logits = logits  # (q, entities)
        self.log_total = np.log(self.total) + self._top_logits[:, 0]  # of exp(logit)
        self.entities = np.broadcast_to(np.arange(logits.shape[1], dtype=np.int32), logits.shape)

    def logits_of(self, pairs: Pairs) -> np.ndarray:
        return np.asarray(self.logits[pairs.query, pairs.entity])

    def row(self, q: int) -> np.ndarray:
        return np.asarray(self.logits[q])

    def rest_share(self, pairs: Pairs) -> np.ndarray:
        real = pairs.entity != REST
        return self._left(pairs.query[real], pairs.entity[real])

    def divide_rest(self, pairs: Pairs, log_rest: np.ndarray) -> np.ndarray:
        return self.logits + (log_rest - np.log(self.rest_share(pairs)) - self.log_total)[:, None]


class ShortlistSoftmax(Softmax):
    """From the logits of each query's `listed` entities, and the log weight of all others.

    Only `divide_rest`, and `propose` among chosen entities, take time in proportion to the graph.
    """

    def __init__(
        self, batch: Batch, index: Index, listed: list[np.ndarray], others: np.ndarray, quota: int
    ) -> None:
        self.batch = batch
        known = [index.answers(*query) for query in batch.queries]
        listed = [
            np.union1d(own, more[:: 1 + len(more) // _KNOWN_TAKEN])
            for own, more in zip(listed, known, strict=True)
        ]
        sizes = np.array([len(own) for own in listed])
        filled = np.arange(sizes.max(initial=1)) < sizes[:, None]
        self.entities = np.full(filled.shape, -1, np.int32)
        self.entities[filled] = np.concatenate(listed)
        logits = np.full(filled.shape, -1e30, np.float32)
        logits[filled] = self.logits_of(Pairs.of(self.entities, filled))
        filtered = np.take_along_axis(batch.filtered, self.entities, axis=1) | ~filled
        super().__init__(batch, logits, filtered, quota)
        self._top = np.where(self._top < 0, -1, np.take_along_axis(self.entities, self._top, 1))
        # Summed over its own list alone, a query's total does not depend on the batch's padding.
        rows = zip(self.weights, sizes, strict=True)
        totals = np.array([row[:size].sum(dtype=np.float64) for row, size in rows])
        unlisted = np.exp(np.clip(others - self._top_logits[:, 0], -60, 60))
        self.total = np.maximum(totals, 1) + unlisted

    def rest_share(self, pairs: Pairs) -> np.ndarray:
        query = pairs.query
        pair, column = np.nonzero(self.entities[query] == pairs.entity[:, None])
        return self._left(query[pair], column)

    def divide_rest(self, pairs: Pairs, log_rest: np.ndarray) -> np.ndarray:
        """Exactly, so that an entity which the list missed still gets its place."""
        table = np.empty(self.batch.filtered.shape)
        for q, out in enumerate(table):
            row, own = self.row(q), pairs.entity[pairs.first[q] : pairs.first[q + 1]]
            rest = np.where(self.batch.filtered[q], np.float32(-1e30), row)
            rest[own[own != REST]] = -1e30
            top = rest.max()
            rest -= top
            total = np.exp(np.maximum(rest, _LOWEST_LOGIT, out=rest), out=rest).sum()
            np.add(row, np.float64(log_rest[q] - top - np.log(total)), out=out)
        return table


def _best(logits: np.ndarray, excluded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    top = np.full((len(logits), _RANKED), -1, np.int32)
    top_logits = np.full((len(logits), _RANKED), -1e30, np.float32)
    _select(logits, excluded, top, top_logits)
    return top, top_logits


@in_place
def _select(
    logits: np.ndarray, excluded: np.ndarray, top: np.ndarray, top_logits: np.ndarray
) -> None:
    for q in range(len(logits)):
        row, skipped, lowest = logits[q], excluded[q], top_logits[q, -1]
        for entity in range(len(row)):
            if row[entity] > lowest and not skipped[entity]:
                offer(top[q], top_logits[q], entity, row[entity])
                lowest = top_logits[q, -1]


@in_place
def _shift(
    logits: np.ndarray,
    best: np.ndarray,
    filtered: np.ndarray,
    out: np.ndarray,
    filtered_weight: np.ndarray,
) -> None:
    """Write the logits less the best unfiltered one, and add up the weight of those filtered."""
    for q in range(len(logits)):
        row, skipped, shifted, top = logits[q], filtered[q], out[q], best[q]
        for entity in range(len(row)):
            shifted[entity] = min(max(row[entity] - top, _LOWEST_LOGIT), -_LOWEST_LOGIT)
        for entity in range(len(row)):
            if skipped[entity]:
                filtered_weight[q] += np.exp(shifted[entity])


@in_place
def _rank(top_logits: np.ndarray, query: np.ndarray, logit: np.ndarray, ranks: np.ndarray) -> None:
    for pair in range(len(logit)):
        higher = 0
        for other in top_logits[query[pair]]:
            higher += other > logit[pair]
        ranks[pair] = higher
