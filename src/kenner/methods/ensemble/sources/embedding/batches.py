"""An epoch as batches of training queries: each is a query with a few of its stored answers.

Those answers share one softmax, which saves most of the matrix products.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kenner.graph.index import Index
from kenner.support.parallel import in_place, kernel

_MOST_ANSWERS = 4  # a query with more is split into several


class TrainingBatch(NamedTuple):
    """Rows of the table, in which the directed relations follow the entities."""

    asked: np.ndarray  # (b,)
    directed: np.ndarray  # (b,)
    answer: np.ndarray  # query i has answer[first[i] : first[i + 1]]
    negative: np.ndarray  # (k,) distinct and sorted
    first: np.ndarray  # (b + 1,)
    log_chance: np.ndarray  # (k,) of each negative having been drawn

    @property
    def rows(self) -> np.ndarray:
        """Every mention of a row."""
        return np.concatenate(self[:4])

    def renumbered(self, rows: np.ndarray) -> "TrainingBatch":
        """With other `rows`, which must keep the order of the negatives."""
        starts = np.cumsum([len(own) for own in self[:3]])
        asked, directed, answer, negative = np.split(rows, starts)
        return TrainingBatch(asked, directed, answer, negative, self.first, self.log_chance)

    def part(self, number: int, parts: int) -> "TrainingBatch":
        """A share of the queries, with all the negatives."""
        start, stop = (len(self.asked) * n // parts for n in (number, number + 1))
        first = self.first[start : stop + 1]
        return self._replace(
            asked=self.asked[start:stop],
            directed=self.directed[start:stop],
            answer=self.answer[first[0] : first[-1]],
            first=first - first[0],
        )


def count_training_queries(index: Index) -> int:
    return int((-(-index.group_sizes // _MOST_ANSWERS)).sum())


class BatchSampler:
    """Any batch can be drawn again from the seed, so training can resume anywhere."""

    def __init__(self, index: Index, size: int, negatives: int, seed: int) -> None:
        self._index, self._size, self._half, self._seed = index, size, negatives // 2, seed
        self._count = count_training_queries(index)
        self.batches_an_epoch = -(-self._count // size)
        degrees = index.degrees
        self._present = np.flatnonzero(degrees).astype(np.int32)
        self._exhaustive = len(self._present) <= negatives
        missed = ((1 - degrees / len(index.target)) * (1 - 1 / len(self._present))) ** self._half
        self._log_chance = np.log1p(-missed).astype(np.float32)

    def batches(self, start: int, stop: int) -> Iterator[TrainingBatch]:
        """The batches with these numbers, counting through the epochs."""
        for number in range(start, stop):
            epoch, place = divmod(number, self.batches_an_epoch)
            if place == 0 or number == start:
                order = _list_queries(self._index.first_edge, self._count)
                np.random.default_rng([self._seed, epoch]).shuffle(order)
            rng = np.random.default_rng([self._seed, epoch, place + 1])
            chosen = order[place :: self.batches_an_epoch]
            chosen = chosen[np.argsort(self._index.group_relation[chosen >> 32], kind="stable")]
            asked, directed, answer, first = _fill(self._index, chosen, epoch + 1)
            negative, log_chance = self._negatives(rng)
            yield TrainingBatch(asked, directed, answer, negative, first, log_chance)

    def _negatives(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Half are drawn by frequency and half uniformly."""
        if self._exhaustive:
            return self._present, np.zeros(len(self._present), np.float32)
        pools = self._index.target, self._present
        drawn = np.sort([pool[rng.integers(len(pool), size=self._half)] for pool in pools], None)
        negative = drawn[np.append(True, drawn[1:] != drawn[:-1])]  # np.unique is ten times slower
        return negative, self._log_chance[negative]


@kernel
def _list_queries(first_edge: np.ndarray, count: int) -> np.ndarray:
    """Each as its group in the high half of a number, and its place there in the low half."""
    listed, made = np.empty(count, np.int64), 0
    for group in range(len(first_edge) - 1):
        for place in range(-(-(first_edge[group + 1] - first_edge[group]) // _MOST_ANSWERS)):
            listed[made], made = group << 32 | place, made + 1
    return listed


def _fill(
    index: Index, chosen: np.ndarray, salt: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    groups, first = chosen >> 32, np.zeros(len(chosen) + 1, np.int64)
    edges = np.empty(_MOST_ANSWERS * len(chosen), np.int32)
    _deal(index.first_edge, chosen, salt, first, edges)
    relation_rows = index.group_relation[groups] + index.n_entities
    return index.group_source[groups], relation_rows, index.target[edges[: first[-1]]], first


@in_place
def _deal(
    first_edge: np.ndarray, chosen: np.ndarray, salt: int, first: np.ndarray, edges: np.ndarray
) -> None:
    """A group is dealt to its training queries like cards, from a start that moves with `salt`."""
    for b in range(len(chosen)):
        start = first_edge[chosen[b] >> 32]
        first[b + 1], size = first[b], first_edge[(chosen[b] >> 32) + 1] - start
        for place in range(chosen[b] & 0xFFFFFFFF, size, -(-size // _MOST_ANSWERS)):
            edges[first[b + 1]] = start + (place + salt * 2654435761) % size
            first[b + 1] += 1
