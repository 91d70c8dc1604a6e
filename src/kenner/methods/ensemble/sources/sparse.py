"""Scores for a few entities a query, kept as lists rather than full rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kenner.methods.ensemble.sources.base import Batch, Pairs
from kenner.support.parallel import in_place, inner

# A query's list is cut off here. Sampling at hubs keeps real lists far shorter.
MOST_REACHED = 16_384


class Reached(NamedTuple):
    """Entities reached from each query, entity[first[q] : first[q + 1]], and their values."""

    first: np.ndarray  # (q + 1,)
    entity: np.ndarray  # (room,)
    values: np.ndarray  # (room, columns); the first that is compared is never negative
    slot: np.ndarray  # (entities,) scratch: where an entity was last listed

    @classmethod
    def room_for(cls, batch: Batch, columns: int) -> "Reached":
        n_queries, n_entities = batch.filtered.shape
        # One spare row takes the overflow. Memory that is never written is never used.
        room = n_queries * min(n_entities, MOST_REACHED) + 1
        return cls(
            np.zeros(n_queries + 1, np.int64),
            np.empty(room, np.int32),
            np.empty((room, columns), np.float32),
            np.full(n_entities, -1, np.int32),
        )


@dataclass(frozen=True)
class SparseScores:
    """Features are the values, then the `compared` values over their query's best."""

    batch: Batch
    reached: Reached
    compared: tuple[int, ...]
    quotas: tuple[tuple[int, int], ...]  # (column, how many of its best to propose)

    def propose(self, excluded: np.ndarray) -> list[np.ndarray]:
        def best(column: int, count: int) -> np.ndarray:
            entities = np.full((len(excluded), count), -1, np.int32)
            _best(self.reached, excluded, column, entities, np.zeros(entities.shape, np.float32))
            return entities

        return [best(*quota) for quota in self.quotas]

    def features(self, pairs: Pairs) -> np.ndarray:
        compared = np.array(self.compared, np.int64)
        width = self.reached.values.shape[1] + len(compared) + 3
        out, best = np.zeros((len(pairs.entity), width), np.float32), np.empty(len(compared), "f4")
        _gather(self.reached, self.batch.filtered, pairs, compared, best, out)
        return out


def feature_names(columns: tuple[str, ...], compared: tuple[int, ...]) -> tuple[str, ...]:
    """The names of what `SparseScores.features` returns."""
    lead = columns[compared[0]]
    relative = (f"{columns[column]}_over_best" for column in compared)
    return (*columns, *relative, f"{lead}_of_best", f"{lead}_share", f"{lead}_log")


@inner
def start_query(first: np.ndarray, q: int) -> None:
    first[q + 1] = first[q]


@inner
def repeat_query(first: np.ndarray, listed: np.ndarray, values: np.ndarray, q: int) -> None:
    """Give the query the list of the one before it."""
    size = first[q] - first[q - 1]
    first[q + 1] = first[q] + size
    for row in range(first[q], first[q + 1]):
        listed[row] = listed[row - size]
        for column in range(values.shape[1]):
            values[row, column] = values[row - size, column]


@inner
def row_of(
    first: np.ndarray, listed: np.ndarray, values: np.ndarray, slot: np.ndarray, q: int, entity: int
) -> int:
    """The row of `entity` in the list being written; a new row starts at zero."""
    row = slot[entity]
    if row >= first[q]:
        return row
    row = first[q + 1]
    if row - first[q] >= MOST_REACHED:
        row = len(listed) - 1
    else:
        slot[entity], listed[row] = row, entity
        first[q + 1] += 1
    for column in range(values.shape[1]):
        values[row, column] = 0
    return row


@inner
def offer(entities: np.ndarray, values: np.ndarray, entity: int, value: float) -> None:
    """Insert into a list sorted from high to low, dropping its last. Earlier entries win ties."""
    place = len(values) - 1
    while place > 0 and values[place - 1] < value:
        entities[place], values[place] = entities[place - 1], values[place - 1]
        place -= 1
    entities[place], values[place] = entity, value


@in_place
def _best(
    reached: Reached, excluded: np.ndarray, column: int, entities: np.ndarray, values: np.ndarray
) -> None:
    for q in range(len(excluded)):
        for row in range(reached.first[q], reached.first[q + 1]):
            value, entity = reached.values[row, column], reached.entity[row]
            if value > values[q, -1] and not excluded[q, entity]:
                offer(entities[q], values[q], entity, value)


@in_place
def _gather(
    reached: Reached,
    filtered: np.ndarray,
    pairs: Pairs,
    compared: np.ndarray,
    best: np.ndarray,  # scratch
    out: np.ndarray,
) -> None:
    first, listed, values, slot = reached
    columns = values.shape[1]
    for q in range(len(filtered)):
        for c in range(len(compared)):
            best[c] = 1e-12
        total = 1e-12
        for row in range(first[q], first[q + 1]):
            slot[listed[row]] = row
            if not filtered[q, listed[row]]:
                total += values[row, compared[0]]
                for c in range(len(compared)):
                    best[c] = max(best[c], values[row, compared[c]])
        for pair in range(pairs.first[q], pairs.first[q + 1]):
            entity = pairs.entity[pair]
            if entity >= 0 and first[q] <= slot[entity] < first[q + 1]:
                for column in range(columns):
                    out[pair, column] = values[slot[entity], column]
            for c in range(len(compared)):
                out[pair, columns + c] = max(out[pair, compared[c]] / best[c], -3)
            lead = out[pair, compared[0]]
            out[pair, -3], out[pair, -2] = best[0], lead / total
            out[pair, -1] = np.log1p(200 * lead)
