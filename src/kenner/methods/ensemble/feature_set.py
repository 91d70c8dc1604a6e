"""Several sources together: their candidates merged, their features side by side."""

from dataclasses import dataclass

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.wording import Reason
from kenner.methods.ensemble.sources.base import REST, Batch, Pairs, Source
from kenner.methods.ensemble.sources.dense import DenseSource
from kenner.support.caching import cached_property
from kenner.support.sizes import batch_size

_LISTED_BATCH, _DENSE_BEST = 32, 16


@dataclass(frozen=True, eq=False)
class FeatureSet:
    graph: Graph
    dense: DenseSource
    sparse: tuple[Source, ...]
    listed: bool = False  # no source makes a row over all entities

    @property
    def batch_size(self) -> int:
        """For batches whose entities are not all ranked."""
        return _LISTED_BATCH if self.listed else batch_size(len(self.graph.entities))

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.dense, *self.sparse)

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(f"{source.name}.{name}" for source in self.sources for name in source.features)

    @property
    def prior_weights(self) -> dict[str, float]:
        return {
            f"{s.name}.{name}": weight
            for s in self.sources
            for name, weight in s.prior_weights.items()
        }

    def reasons(self, entity: int, directed: int, answer: int) -> list[Reason]:
        """Counted patterns first, the most reliable on top. If there is none, that is said."""
        counted, dense = (
            [
                reason
                for source in sources
                for reason in source.reasons(self.graph, entity, directed, answer)
            ]
            for sources in (self.sparse, [self.dense])
        )
        counted.sort(key=lambda reason: -(reason.confidence or 0))
        if counted:
            return counted + dense
        text = (
            "No rule or shared fact supports this: "
            f"only the {self.dense.name} and other learned scores speak for it."
        )
        return [*dense, Reason(self.dense.name, text)]

    def examine(
        self,
        queries: np.ndarray,
        allowed: np.ndarray | None = None,
        masked: np.ndarray | None = None,
        no_attributes: np.ndarray | None = None,
    ) -> "CandidateBatch":
        """Put (q, 2) queries to every source.

        An `allowed` mask over the entities brings candidates of its own. The usual ones still
        compete, so that a short list does not make its best member look certain.
        """
        queries = np.ascontiguousarray(queries[:, :2], np.int32)
        batch = Batch(queries, self.graph.settled(queries), masked, no_attributes=no_attributes)
        return CandidateBatch(self, batch, allowed)


class CandidateBatch:
    def __init__(self, feature_set: FeatureSet, batch: Batch, allowed: np.ndarray | None) -> None:
        self.batch, self.names, self._allowed = batch, feature_set.features, allowed
        self.softmax = feature_set.dense.score(batch)
        led = batch._replace(dense_best=self.softmax.propose(batch.filtered)[0][:, :_DENSE_BEST])
        self._scores = [self.softmax, *(source.score(led) for source in feature_set.sparse)]

    @cached_property
    def proposals(self) -> list[np.ndarray]:
        """Ranked lists of allowed entities, each (q, k) and padded with -1."""
        filtered = self.batch.filtered
        return self._propose(filtered if self._allowed is None else filtered | ~self._allowed)

    def candidates(self) -> Pairs:
        """Each query's distinct proposals, after REST if any unfiltered entity is left over."""
        usual = [] if self._allowed is None else self._propose(self.batch.filtered)
        chosen, wanted = distinct_rows(np.hstack([*self.proposals, *usual]))
        n_open = self.batch.filtered.shape[1] - np.array(
            [*map(np.count_nonzero, self.batch.filtered)]
        )
        rest = wanted.sum(axis=1) < n_open
        return Pairs.of(np.insert(chosen, 0, REST, axis=1), np.column_stack([rest, wanted]))

    def features(self, pairs: Pairs) -> np.ndarray:
        return np.hstack([scores.features(pairs) for scores in self._scores])

    def _propose(self, excluded: np.ndarray) -> list[np.ndarray]:
        return [ranked for scores in self._scores for ranked in scores.propose(excluded)]


def distinct_rows(entities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A (q, k) table with sorted rows, and a mask that drops its padding and repeats."""
    chosen = np.sort(entities, axis=1)
    return chosen, np.diff(chosen, axis=1, prepend=-1) > 0
