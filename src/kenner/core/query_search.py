"""Asking more queries of the kinds that keep yielding good facts, and giving up on the others.

A kind is a directed relation, together with whether the query already has an answer. Each kind's
queries are asked from the most promising down, twice as deep in each round.
"""

from collections.abc import Iterator

import numpy as np

from kenner.core.contract import Assessment, Merit
from kenner.core.query_prior import QueryPrior

_FEW = 10_000  # so many queries are all asked
_FIRST_DEPTH = 32
_GOOD, _GOOD_A_RESULT = 1000, 2  # how many of the best facts so far count as good
_PATIENCE = 4  # a kind is given up this many times as deep as its last good fact


class QuerySearch:
    def __init__(self, prior: QueryPrior, queries: np.ndarray) -> None:
        self._kind = 2 * queries[:, 1] + (prior.index.answer_counts(queries) > 0)
        order = np.lexsort((-prior.promise(queries), self._kind))
        kinds = self._kind[order]
        self._place = np.empty(len(queries), np.int64)  # within its kind
        self._place[order] = np.arange(len(queries)) - np.searchsorted(kinds, kinds)
        self._noted: list[tuple[np.ndarray, ...]] = []

    def note(self, owners: np.ndarray, facts: np.ndarray, assessed: Assessment) -> None:
        """Facts that this round found, each with the number of its query."""
        self._noted.append((owners, facts, *assessed))

    def rounds(self, count: int, merit: Merit) -> Iterator[np.ndarray]:
        """The numbers of each round's queries, in search of the `count` best facts."""
        kind, place = self._kind, self._place
        if len(kind) <= _FEW:
            yield np.arange(len(kind))
            return
        depth, asked = np.full(kind.max() + 1, _FIRST_DEPTH), np.zeros(len(kind), bool)
        best, good = np.full(len(kind), -np.inf), np.full(_GOOD + _GOOD_A_RESULT * count, -np.inf)
        while (new := (place < depth[kind]) & ~asked).any():
            yield np.flatnonzero(new)
            asked |= new
            owners, facts, *assessed = map(np.concatenate, zip(*self._noted, strict=True))
            merits, self._noted = merit(facts, Assessment(*assessed)), []
            np.maximum.at(best, owners, merits)
            good = np.sort(np.append(good, merits))[-len(good) :]
            yielding, last = asked & (best >= good[0]), np.zeros_like(depth)
            np.maximum.at(last, kind[yielding], place[yielding] + 1)
            depth[_PATIENCE * last > depth] *= 2
