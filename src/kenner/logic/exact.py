"""The exact solver. Its trace is returned only if the checker passes it."""

from dataclasses import dataclass

from kenner.logic.checking import satisfies
from kenner.logic.formula import Formula
from kenner.logic.search import find_trace
from kenner.logic.tableau import OutOfTimeError
from kenner.logic.trace import Trace
from kenner.support.progress import Deadline

SECONDS = 30.0


@dataclass(frozen=True)
class Solution:
    satisfiable: bool | None  # None if the time ran out
    trace: Trace | None = None
    solver: str | None = None  # who answered: "transformer" or "exact"


def solve_exactly(formula: Formula, deadline: Deadline) -> Solution:
    try:
        if (trace := find_trace(formula, deadline)) is None:
            return Solution(False, None, "exact")
        if not satisfies(trace, formula, deadline):
            raise AssertionError(
                "the checker refused the solver's trace, which is a fault in kenner"
            )
    except OutOfTimeError:
        return Solution(None)
    return Solution(True, trace, "exact")
