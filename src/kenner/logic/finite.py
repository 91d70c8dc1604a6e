"""A formula on many finite traces at once, and the positions at which they break it.

The semantics is that of De Giacomo and Vardi (2013): `X a` fails at the last position.
"""

from collections.abc import Iterator, Mapping
from operator import or_
from typing import NamedTuple

import numpy as np

from kenner.logic.formula import Formula, evaluate


class Clock(NamedTuple):
    times: np.ndarray  # (positions,) rising within each trace
    due: Mapping[str, np.ndarray]  # (positions,) for each deadline: when it runs out
    now: float = np.inf  # a deadline that runs out after this may still be met


class Breach(NamedTuple):
    node: int  # the subformula that has the wrong value
    should_hold: bool
    places: np.ndarray


class FiniteTraces:
    """Each subformula's truth at every position of many traces, laid end to end.

    A value is (2, positions): whether it surely holds, and whether it may. The two differ only
    through deadlines that have not run out. So `value[wanted] != wanted` is where it surely errs.
    """

    def __init__(
        self, formula: Formula, atoms: Mapping[str, np.ndarray], last: np.ndarray, clock: Clock
    ) -> None:
        self.formula, self.clock = formula, clock
        self.last = last  # (positions,) the last one of the same trace
        self.places = np.arange(len(last), dtype=last.dtype)
        self.starts = np.diff(last, prepend=-1) > 0
        # With no open deadline one row serves as both.
        true = np.ones((1 + np.isfinite(clock.now), len(last)), bool)
        given = {name: true & holds for name, holds in atoms.items()}
        self.values = evaluate(
            formula, given, true, lambda a: ~a[::-1], or_, self._next, self._until, self._within
        )

    def breaches(self) -> Iterator[Breach]:
        """Follows each broken obligation down to the events at which it was not met."""
        root = self.formula.root
        blamed = {(root, True): self.starts & self._errs(root, True)}
        for number in range(root, -1, -1):
            for wanted in (True, False):
                if (here := blamed.pop((number, wanted), None)) is None or not here.any():
                    continue
                if not (causes := self._causes(number, wanted, here)):
                    yield Breach(number, wanted, self._moved(number, wanted, here))
                for operand, should_hold, where in causes:
                    own = where & self._errs(operand, should_hold)
                    blamed[operand, should_hold] = blamed.get((operand, should_hold), False) | own

    def first(self, holds: np.ndarray) -> np.ndarray:
        """The next position where it holds, from each one on; else the trace's last."""
        places = np.where(holds, self.places, self.last)
        return np.minimum.accumulate(places[..., ::-1], axis=-1)[..., ::-1]

    def _errs(self, number: int, wanted: bool) -> np.ndarray:
        return np.asarray(self.values[number][-wanted] != wanted)

    def _causes(
        self, number: int, wanted: bool, here: np.ndarray
    ) -> list[tuple[int, bool, np.ndarray]]:
        """The operands to blame instead, with the value that each should have had, and where."""
        operator, operands, _ = self.formula.nodes[number]
        if operator == "!":
            return [(operands[0], not wanted, here)]
        if operator == ("&" if wanted else "|"):
            return [(operand, wanted, here) for operand in operands]
        if operator == ("G" if wanted else "F"):
            since = np.maximum.accumulate(np.where(here, self.last, -1))
            return [(operands[0], wanted, since == self.last)]
        is_implication = operator == "|" and self.formula.nodes[operands[0]].operator == "!"
        if wanted and (operator == "->" or is_implication):
            return [(operands[1], True, here)]
        return []

    def _moved(self, number: int, wanted: bool, here: np.ndarray) -> np.ndarray:
        """An `a U b` fails at the event that has neither, if there is one."""
        (operator, operands, _), places = self.formula.nodes[number], np.flatnonzero(here)
        if not wanted or operator not in ("U", "W", "R"):
            return places
        broken = self._errs(operands[1], True) & (operator == "R" or self._errs(operands[0], True))
        there = self.first(broken)[places]
        return np.unique(np.where(broken[there], there, places))

    def _next(self, a: np.ndarray) -> np.ndarray:
        return np.roll(a, -1, axis=1) & (self.places < self.last)

    def _until(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.take_along_axis(b, self.first(b | ~a), 1)

    def _within(self, a: np.ndarray, deadline: str) -> np.ndarray:
        there, due = self.first(a), self.clock.due[deadline]
        holds = np.take_along_axis(a, there, 1) & (self.clock.times[there] <= due)
        holds[-1] |= due > self.clock.now
        return holds
