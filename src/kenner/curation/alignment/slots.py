"""Which relations and attributes of one graph say what those of the other do."""

from dataclasses import dataclass

import numpy as np

from kenner.curation.alignment.sides import Side
from kenner.curation.matching.pairs import Pairs, best_of_each, keys_of, looked_up, no_pairs

_PRIOR_CASES = 2
_USUAL = 0.3  # the share of edges that a partner is taken to repeat, before any is counted
_MOST = 0.9


@dataclass(frozen=True)
class Agreement:
    """Counts over the edges of matched entities whose other end is matched too."""

    slots: Pairs  # sorted
    together: np.ndarray  # (slots,) how often the one's edge has the other's as its counterpart
    cases: tuple[np.ndarray, np.ndarray]  # by side, (its slots,): the edges that could have one
    repeated: tuple[np.ndarray, np.ndarray]  # those that have one, in whatever slot

    @classmethod
    def unknown(cls, sides: tuple[Side, Side]) -> "Agreement":
        none = np.zeros(len(sides[0].slots)), np.zeros(len(sides[1].slots))
        return cls(no_pairs(), np.empty(0), none, none)

    def rates(self, slots: Pairs, prior: np.ndarray | float) -> np.ndarray:
        """The chance that an edge in the one slot has its counterpart in the other."""
        together = looked_up(keys_of(self.slots), self.together, keys_of(slots), 0)
        cases = np.sqrt(self.cases[0][slots[:, 0]] * self.cases[1][slots[:, 1]])
        return np.asarray(((together + _PRIOR_CASES * prior) / (cases + _PRIOR_CASES)).clip(0, 1))

    def repeat_rates(self, side: int) -> np.ndarray:
        """(slots,) the chance that a partner has an edge's counterpart at all."""
        rates = (self.repeated[side] + _PRIOR_CASES * _USUAL) / (self.cases[side] + _PRIOR_CASES)
        return np.asarray(rates.clip(0, _MOST))

    def counterparts(self) -> np.ndarray:
        """The rows of `slots` whose two slots agree best with each other."""
        rates = self.rates(self.slots, 0)
        best = [best_of_each(end, rates, 1) for end in self.slots.T]
        return np.flatnonzero(best[0] & best[1])
