"""What every evidence source offers, and the records that pass between sources and ranker."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.wording import Reason

# In place of a candidate: all the entities that are not candidates, taken together.
REST = -1
# A pattern that holds less often than this still counts as evidence, but is no reason to show.
FAINTEST_REASON = 0.02

Csr = tuple[np.ndarray, np.ndarray, np.ndarray]  # for kernels: indptr, indices and data

_EDGES_TIMES_FACTOR, MOST_SAMPLE_FACTOR = 600_000, 8


def affordable_sample_factor(n_edges: int) -> int:
    """How many times their least size the samples at hubs may be: a power of two."""
    affordable = _EDGES_TIMES_FACTOR // max(n_edges, 1)
    return min(1 << max(affordable.bit_length() - 1, 0), MOST_SAMPLE_FACTOR)


class Batch(NamedTuple):
    """Queries that are answered together."""

    queries: np.ndarray  # (q, 2) int32: entity, directed relation
    filtered: np.ndarray  # (q, entities) bool: known to be true or false, so no candidate
    # (entities,) bool: candidates to treat as new, so that the ranker learns to do without vectors.
    masked: np.ndarray | None = None
    # (q, k) the dense source's best, padded with -1: a yardstick for scores that have no scale.
    dense_best: np.ndarray | None = None
    # (q,) bool: asked entities to treat as having no types or attributes, as a new one may not.
    no_attributes: np.ndarray | None = None


class Pairs(NamedTuple):
    """Candidates of each query in a batch: entity[first[q] : first[q + 1]]."""

    first: np.ndarray  # (q + 1,) int64
    entity: np.ndarray  # (pairs,) int32, or REST

    @classmethod
    def of(cls, chosen: np.ndarray, wanted: np.ndarray) -> "Pairs":
        """From a (q, k) table of entities and a mask of those to keep."""
        first = np.concatenate([[0], np.cumsum(wanted.sum(axis=1))])
        return cls(first, chosen[wanted].astype(np.int32))

    @property
    def query(self) -> np.ndarray:
        """(pairs,) the query that each pair belongs to."""
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))


class Scores(Protocol):
    """One source's scores for a batch of queries."""

    def propose(self, excluded: np.ndarray) -> list[np.ndarray]:
        """Ranked lists, each (q, k): entities that are not excluded, best first, padded with -1."""

    def features(self, pairs: Pairs) -> np.ndarray:
        """(pairs, features) float32, NaN where the source has nothing to say."""


class Source(ABC):
    """A source's scores for a query never depend on the other queries in the batch."""

    # Saved rankers pick their features by `name.feature`, so neither may ever change.
    name: ClassVar[str]
    features: ClassVar[tuple[str, ...]]
    # Set by hand: the weights of the features that score a candidate before anything is learned.
    prior_weights: ClassVar[Mapping[str, float]]

    @abstractmethod
    def score(self, batch: Batch) -> Scores: ...

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        """Why `answer` may answer the query, strongest first."""
        return []
