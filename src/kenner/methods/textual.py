"""What the methods that make an entity's vector from its text share."""

from typing import Self

import numpy as np

from kenner.core.contract import FitRequest
from kenner.encoders import DEFAULT_ENCODER
from kenner.encoders.entities import PinnedEncoder, entity_texts, rewritten
from kenner.graph.graph import Graph
from kenner.io.schema import Array, As, Via
from kenner.methods.published import Published
from kenner.support.caching import cached_property, fresh_copy
from kenner.support.errors import UnsupportedError


class Textual(Published):
    """A method supplies `learn`, `vectors_for` and `queries`, and the rest of its schema."""

    stored = Published.stored | {
        "encoder": As("pinned", Via((str, str), PinnedEncoder._make)),
        "table": Array(np.floating, ("entities", "width")),
    }
    reads_text = True
    pinned: PinnedEncoder
    table: np.ndarray  # (entities, width) float32: a score is a product with a query's vector

    def vectors_for(self, entities: np.ndarray, texts: list[str]) -> np.ndarray:
        """The rows of `table` for entities whose text is new."""
        raise NotImplementedError

    def queries(self, asked: np.ndarray, directed: np.ndarray) -> np.ndarray:
        """(q, width) from the asked entities' rows, in float64: the batch changes nothing."""
        raise NotImplementedError

    @staticmethod
    def encoder_for(request: FitRequest) -> PinnedEncoder:
        return PinnedEncoder.named(request.encoder or DEFAULT_ENCODER)

    def scores(self, queries: np.ndarray) -> np.ndarray:
        wanted = self.queries(self._precise[queries[:, 0]], queries[:, 1])
        table = (wanted @ self._precise.T).astype(np.float32)
        self.graph.demote_self(queries, table)
        return table

    def updated(self, graph: Graph) -> Self:
        if len(graph.relations) > len(self.graph.relations):
            raise UnsupportedError("this model cannot take in a new relation. Fit it again.")
        other, fresh = fresh_copy(self), rewritten(self.graph.entities, graph.entities)
        other.graph = graph
        if len(fresh):
            other.table = np.pad(self.table, ((0, len(graph.entities) - len(self.table)), (0, 0)))
            texts = entity_texts(graph.entities).gather(fresh).to_list()
            other.table[fresh] = other.vectors_for(fresh, texts)
        return other

    def entity_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(len(self.table)), self.table

    def likeness(self, entity: int) -> np.ndarray:
        lengths = np.linalg.norm(self.table, axis=1).clip(1e-12)
        return self.table @ self.table[entity] / (lengths * lengths[entity])

    @cached_property
    def _precise(self) -> np.ndarray:
        return self.table.astype(np.float64)
