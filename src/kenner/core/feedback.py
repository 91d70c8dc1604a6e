"""Learning from a curator's decisions, with no refit.

It is a logistic regression of each decision on what the model had said, so a list that shows only
the top does not bias it. Each kind of fact gets a shift of its own, which starts at none.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from kenner.graph.facts import forward_edges, no_facts, places_in
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.graph.paths import path_types
from kenner.io.schema import Array, Record
from kenner.learn.linear import minimise
from kenner.learn.losses import logistic_loss

_MOST_KEPT = 20_000  # the latest
# The prior's standard deviations: of the shift of all facts, and of that in proportion to log odds
# above 0; then of the shifts by relation, by head, by tail, and by the three types of path.
_SHARED, _KINDS = np.array([1.5, 0.3]), np.array([0.8, 1.0, 1.0, 1.2, 0.7, 0.5])
_FAMILY = np.array([0, 1, 2, 3, 3, 3])


@dataclass(frozen=True, eq=False)
class Decisions:
    """Oldest first."""

    facts: np.ndarray = field(default_factory=no_facts)
    accepted: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))
    log_odds: np.ndarray = field(default_factory=lambda: np.empty(0))  # before any decision
    weight: np.ndarray = field(default_factory=lambda: np.empty(0))  # below 1 if maybe no review

    @classmethod
    def removing(cls, facts: np.ndarray) -> "Decisions":
        """On stored facts that were marked false. They weigh nothing here, and teach an audit."""
        return cls(
            facts, np.zeros(len(facts), np.uint8), np.zeros(len(facts)), np.zeros(len(facts))
        )

    @property
    def is_removal(self) -> np.ndarray:
        return np.asarray((self.accepted == 0) & (self.weight == 0))

    def followed_by(self, later: "Decisions") -> "Decisions":
        parts = zip(self.without(later.facts)._columns, later._columns, strict=True)
        return Decisions(*(np.concatenate(pair)[-_MOST_KEPT:] for pair in parts))

    def without(self, facts: np.ndarray) -> "Decisions":
        kept = places_in(np.unique(facts, axis=0), self.facts) < 0
        return Decisions(*(column[kept] for column in self._columns))

    def folded(self, graph: Graph) -> "Decisions":
        """They are kept under the names that they came with, and count for the merged entity."""
        return replace(self, facts=graph.folded(self.facts))

    @property
    def _columns(self) -> tuple[np.ndarray, ...]:
        return self.facts, self.accepted, self.log_odds, self.weight


_NUMBERS = Array(np.float64, ("decisions",))
DECISIONS = Record(
    Decisions,
    {
        "facts": Array(np.int32, ("decisions", 3)),
        "accepted": Array(np.uint8, ("decisions",)),
        "log_odds": _NUMBERS,
        "weight": _NUMBERS,
    },
)


class Feedback:
    def __init__(self, decisions: Decisions, index: Index) -> None:
        self._index = index
        keys = self._keys(decisions.facts)
        self._known = np.unique(keys[keys >= 0])
        columns = self._columns(keys, decisions.log_odds)

        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logits = decisions.log_odds + columns @ weights
            total, gradient, _ = logistic_loss(logits, decisions.accepted, decisions.weight)
            return total + weights @ weights / 2, gradient @ columns + weights

        self._weights = minimise(objective, np.zeros(columns.shape[1]), 200)
        self._weights[1] = max(self._weights[1], -0.9 / _SHARED[1])  # higher odds stay higher

    def shift(self, facts: np.ndarray, log_odds: np.ndarray, *, paths: bool = True) -> np.ndarray:
        """What to add to `log_odds`. Without `paths` it is rougher, and far quicker."""
        return np.asarray(self._columns(self._keys(facts, paths), log_odds) @ self._weights)

    def _keys(self, facts: np.ndarray, paths: bool = True) -> np.ndarray:
        """(facts, kinds): a number for each kind that a fact is of, or -1."""
        values = np.full((len(facts), len(_KINDS)), -1, np.int64)
        values[:, 0], values[:, 1:3] = 0, facts[:, ::2]
        if paths:
            values[:, 3:] = path_types(self._index, forward_edges(facts))
        return np.where(values < 0, -1, (_FAMILY << 16 | facts[:, 1:2]) << 33 | values)

    def _columns(self, keys: np.ndarray, log_odds: np.ndarray) -> sparse.csr_array:
        """Scaled so that each weight's prior is the standard normal."""
        place = np.searchsorted(self._known, keys).clip(max=len(self._known) - 1)
        row, kind = np.nonzero(self._known[place] == keys)
        shape = len(keys), len(self._known)
        own = sparse.csr_array((_KINDS[kind], (row, place[row, kind])), shape)
        shared = np.column_stack([np.ones(len(keys)), np.maximum(log_odds, 0)]) * _SHARED
        return sparse.hstack([sparse.csr_array(shared), own], "csr")
