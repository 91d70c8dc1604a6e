"""What every evidence source offers, and the records that pass between sources and ranker."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.wording import Reason

# In place of a candidate: all the entities that are not candidates, taken together.
REST = -1
# A pattern that holds less often than this still counts as evidence, but is no reason to show.
FAINTEST_REASON = 0.02

_EDGES_TIMES_DETAIL, MOST_DETAIL = 600_000, 8


def affordable_detail(n_edges: int) -> int:
    """How many times their least size the samples at hubs may be: a power of two."""
    return min(1 << max((_EDGES_TIMES_DETAIL // max(n_edges, 1)).bit_length() - 1, 0), MOST_DETAIL)


class Batch(NamedTuple):
    """Questions that are answered together."""

    queries: np.ndarray  # (q, 2) int32: entity, step
    closed: np.ndarray  # (q, entities) bool: known to be true or false, so not in question
    # (entities,) bool: candidates to treat as new, so that the ranker learns to do without vectors.
    masked: np.ndarray | None = None
    # (q, k) the dense source's best, padded with -1: a yardstick for scores that have no scale.
    leaders: np.ndarray | None = None
    # (q,) bool: asked entities to treat as having no types or attributes, as a new one may not.
    bare: np.ndarray | None = None


class Pairs(NamedTuple):
    """Candidates of each question in a batch: entity[first[q] : first[q + 1]]."""

    first: np.ndarray  # (q + 1,) int64
    entity: np.ndarray  # (pairs,) int32, or REST

    @classmethod
    def of(cls, chosen: np.ndarray, wanted: np.ndarray) -> "Pairs":
        """From a (q, k) table of entities and a mask of those to keep."""
        first = np.concatenate([[0], np.cumsum(wanted.sum(axis=1))])
        return cls(first, chosen[wanted].astype(np.int32))

    @property
    def query(self) -> np.ndarray:
        """(pairs,) the question that each pair belongs to."""
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))


class Findings(Protocol):
    """What one source has found out about a batch of questions."""

    def propose(self, barred: np.ndarray) -> list[np.ndarray]:
        """Ranked lists, each (q, k): entities that are not barred, best first, padded with -1."""

    def features(self, pairs: Pairs) -> np.ndarray:
        """(pairs, features) float32, NaN where the source has nothing to say."""


class Source(Protocol):
    """A source's findings for a question never depend on the other questions in the batch."""

    @property
    def name(self) -> str: ...

    @property
    def features(self) -> tuple[str, ...]: ...

    @property
    def prior_weights(self) -> Mapping[str, float]:
        """Weights of the features that score a candidate before anything is learned."""

    def look(self, batch: Batch) -> Findings: ...

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        """Why `answer` may answer the question, strongest first."""
