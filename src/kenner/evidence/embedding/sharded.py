"""The table spread over a team's processes: row r is held by process r % size.

Each process takes a share of the batch, fetches the rows that it needs from their holders, and
returns their gradients. The result is that of one process, up to the order of additions.
"""

from concurrent.futures import Executor

import numpy as np

from kenner.evidence.embedding.batches import Bundles
from kenner.evidence.embedding.descent import Slopes, written_out
from kenner.evidence.embedding.table import LocalTable, Shape
from kenner.evidence.embedding.vectors import Rounded
from kenner.support.team import Arrays, Team


class ShardedTable:
    def __init__(self, shape: Shape, seed: int, team: Team) -> None:
        self._shape, self._team = shape, team
        self._own = LocalTable(*shape.untrained(seed, team.rank, team.size))

    def step(self, batch: Bundles, n3_weight: float, rate: float, pool: Executor) -> None:
        team = self._team
        part = batch.part(team.rank, team.size)
        needed, renumbered = np.unique(part.rows, return_inverse=True)
        by_holder = np.argsort(needed % team.size, kind="stable")
        asking, once = np.bincount(needed % team.size, minlength=team.size), [1] * team.size
        mine, theirs = asking.tolist(), team.swapped(asking, once, once).tolist()
        wanted = team.swapped(needed[by_holder] // team.size, mine, theirs)
        fetched = np.empty((len(needed), self._shape.width), np.float32)
        fetched[by_holder] = team.swapped(self._own.vectors[wanted], theirs, mine)

        local = part.renumbered(renumbered.astype(np.int32))
        summed = written_out(fetched, self._own.slopes(fetched, local, n3_weight, pool))
        returned = Slopes.plain(wanted, team.swapped(summed[by_holder], mine, theirs))
        self._own.descend(returned.by_row(), rate, pool)

    def assign(self, rows: np.ndarray, vectors: np.ndarray, squares: np.ndarray) -> None:
        own = rows % self._team.size == self._team.rank
        self._own.assign(rows[own] // self._team.size, vectors[own], squares[own])

    def last_rows(self, first: int) -> np.ndarray:
        skipped = first // self._team.size  # rows that every process has before `first`
        return self._whole(self._own.last_rows(skipped), skipped)[first % self._team.size :]

    def rounded(self) -> Rounded:
        own = self._own.rounded()
        return Rounded(self._whole(own.codes), self._whole(own.scale))

    def state(self) -> Arrays:
        return self._own.state()

    def restore(self, state: Arrays) -> None:
        self._own.restore(state)

    def _whole(self, own: np.ndarray, skipped: int = 0) -> np.ndarray:
        size = self._team.size
        whole = np.empty((self._shape.n_rows - skipped * size, *own.shape[1:]), own.dtype)
        for rank in range(size):
            whole[rank::size] = self._team.told({"rows": own}, rank)["rows"]
        return whole
