"""Epochs of Adagrad over a table, wherever it is held."""

import time
from dataclasses import dataclass, replace

import numpy as np

from kenner.graph.index import Index
from kenner.learn.process_group import process_group
from kenner.learn.stages import Stages
from kenner.methods.ensemble.sources.embedding.batches import BatchSampler
from kenner.methods.ensemble.sources.embedding.cells import Cells
from kenner.methods.ensemble.sources.embedding.sharded import ShardedTable
from kenner.methods.ensemble.sources.embedding.table import LocalTable, Shape, Table
from kenner.methods.ensemble.sources.embedding.vectors import Vectors
from kenner.support.parallel import workers
from kenner.support.progress import Deadline, task
from kenner.support.sizes import is_large

_RATE, _ROW_WISE_RATE = 0.2, 0.3
_COOLING = 0.4  # the share of training over which the rate falls to zero
_SQUARED_GRADIENT = 0.005  # typical of one mention in one epoch
_SAVED_EVERY, _ASKED_EVERY = 60.0, 16  # seconds; batches
_SAVING_SHARE = 0.05  # of the time, at most


@dataclass(frozen=True)
class EmbeddingSettings:
    dimensions: int  # complex
    batch: int  # training queries
    negatives: int
    n3_weight: float
    epochs: int


class Trainer:
    def __init__(
        self, index: Index, settings: EmbeddingSettings, seed: int, device: str = "cpu"
    ) -> None:
        self.settings, self._seed, self._runs = settings, seed, 0
        width = 2 * settings.dimensions
        self._shape = Shape(index.n_entities, index.n_directed, width, is_large(index.n_entities))
        self.table = _new_table(self._shape, seed, device)

    def adopt(self, rows: np.ndarray, vectors: np.ndarray, mentions: np.ndarray) -> None:
        """Start `rows` (entities, then relations) from vectors learned on so many mentions each.

        The optimiser's state is not saved. Left at zero, its first steps would wreck the vectors.
        """
        self.table.assign(rows, vectors, mentions * self.settings.epochs * _SQUARED_GRADIENT)

    def run(
        self, index: Index, epochs: int, deadline: Deadline, stages: Stages | None = None
    ) -> None:
        """Train, with the rate falling to zero over the end of the work or of the time."""
        settings, stages, self._runs = self.settings, stages or Stages(), self._runs + 1
        seed = 2 * self._seed + self._runs % 2
        sampler = BatchSampler(index, settings.batch, settings.negatives, seed)
        total, (done, state) = epochs * sampler.batches_an_epoch, stages.kept()
        if done:
            self.table.restore(state)
        if done == total:
            return
        rate = _ROW_WISE_RATE if self._shape.row_wise else _RATE
        seconds, next_save = deadline.left, Deadline.after(_SAVED_EVERY)
        with task("Training the embedding", total) as advance, workers() as pool:
            advance(done)
            for batch in deadline.limit(sampler.batches(done, total)):
                left = min(1 - done / total, deadline.left_of(seconds))
                self.table.step(batch, settings.n3_weight, rate * min(1, left / _COOLING), pool)
                advance(1)
                done += 1
                may_save = stages.folder and done % _ASKED_EVERY == 0
                if may_save and process_group().all_reduce_min(next_save.passed):
                    began = time.monotonic()
                    stages.keep(done, self.table.state())
                    took = time.monotonic() - began
                    next_save = Deadline.after(max(_SAVED_EVERY, took / _SAVING_SHARE))
        stages.keep(total, self.table.state())

    def vectors(self, index: Index) -> Vectors:
        """Those of the entities and relations that `index` has trained."""
        table, n_entities = self.table.quantised(), index.n_entities
        vectors = Vectors.trained(table, self.table.last_rows(n_entities), index)
        if not is_large(n_entities):
            return vectors
        own = process_group()
        cells = vars(Cells.around(vectors, index.degrees, self._seed)) if own.leads else {}
        return replace(vectors, cells=Cells(**own.broadcast(cells)))


def moved_to(vectors: Vectors, device: str) -> Vectors:
    """The same vectors, scored and searched there."""
    parts = vectors.codes, vectors.scale, vectors.relation, vectors.cells
    if device == "cpu":
        return Vectors(*parts)
    from kenner.methods.ensemble.sources.embedding.on_device import DeviceVectors

    return DeviceVectors(*parts, device)


def _new_table(shape: Shape, seed: int, device: str) -> Table:
    if process_group().size > 1:
        return ShardedTable(shape, seed, process_group())
    if device == "cpu":
        return LocalTable(*shape.untrained(seed))
    from kenner.methods.ensemble.sources.embedding.on_device import DeviceTable

    return DeviceTable(shape, seed, device)
