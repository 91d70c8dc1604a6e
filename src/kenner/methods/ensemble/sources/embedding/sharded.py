"""The table spread over a process group: row r is held by process r % size.

Each process takes a share of the batch, fetches the rows that it needs from their holders, and
returns their gradients. The result is that of one process, up to the order of additions.
"""

from concurrent.futures import Executor

import numpy as np

from kenner.learn.adagrad import Gradient, written_out
from kenner.learn.process_group import ProcessGroup
from kenner.methods.ensemble.sources.embedding.batches import TrainingBatch
from kenner.methods.ensemble.sources.embedding.table import LocalTable, Shape
from kenner.methods.ensemble.sources.quantised import Quantised


class ShardedTable(LocalTable):
    def __init__(self, shape: Shape, seed: int, process_group: ProcessGroup) -> None:
        self._shape, self._group = shape, process_group
        super().__init__(*shape.untrained(seed, process_group.rank, process_group.size))

    def step(self, batch: TrainingBatch, n3_weight: float, rate: float, pool: Executor) -> None:
        group = self._group
        part = batch.part(group.rank, group.size)
        needed, renumbered = np.unique(part.rows, return_inverse=True)
        by_holder = np.argsort(needed % group.size, kind="stable")
        asking, once = np.bincount(needed % group.size, minlength=group.size), [1] * group.size
        mine, theirs = asking.tolist(), group.all_to_all(asking, once, once).tolist()
        wanted = group.all_to_all(needed[by_holder] // group.size, mine, theirs)
        fetched = np.empty((len(needed), self._shape.width), np.float32)
        fetched[by_holder] = group.all_to_all(self.vectors[wanted], theirs, mine)

        local = part.renumbered(renumbered.astype(np.int32))
        summed = written_out(fetched, self.gradient(fetched, local, n3_weight, pool))
        returned = Gradient.plain(wanted, group.all_to_all(summed[by_holder], mine, theirs))
        self.descend(returned.by_row(), rate, pool)

    def assign(self, rows: np.ndarray, vectors: np.ndarray, squares: np.ndarray) -> None:
        own = rows % self._group.size == self._group.rank
        super().assign(rows[own] // self._group.size, vectors[own], squares[own])

    def last_rows(self, first: int) -> np.ndarray:
        skipped = first // self._group.size  # rows that every process has before `first`
        return self._whole(super().last_rows(skipped), skipped)[first % self._group.size :]

    def quantised(self) -> Quantised:
        own = super().quantised()
        return Quantised(self._whole(own.codes), self._whole(own.scale))

    def _whole(self, own: np.ndarray, skipped: int = 0) -> np.ndarray:
        size = self._group.size
        whole = np.empty((self._shape.n_rows - skipped * size, *own.shape[1:]), own.dtype)
        for rank in range(size):
            whole[rank::size] = self._group.broadcast({"rows": own}, rank)["rows"]
        return whole
