"""Satisfiability. Whoever proposes a trace, it is returned only if the checker passes it."""

from collections.abc import Iterator
from typing import Protocol

from kenner.logic.checking import satisfies
from kenner.logic.exact import SECONDS, Solution, solve_exactly
from kenner.logic.formula import Formula
from kenner.logic.parsing import untimed
from kenner.logic.tableau import OutOfTimeError
from kenner.logic.trace import Trace
from kenner.support.errors import InputError
from kenner.support.extras import require
from kenner.support.files import PathLike
from kenner.support.progress import Deadline


class Proposer(Protocol):
    def propose(self, formula: Formula) -> Iterator[Trace]: ...


def solve(
    formula: str | Formula, *, seconds: float = SECONDS, model: PathLike | Proposer | None = None
) -> Solution:
    """Find an infinite trace that satisfies the formula, or prove that there is none.

    A `model` from `kenner ltl train` proposes first, and the exact solver takes over if it fails.
    """
    if not seconds > 0:
        raise InputError(f"--seconds must be above 0, not {seconds}.")
    formula = untimed(formula)
    if model is not None and not hasattr(model, "propose"):
        require("neural", "--model")
        from kenner.logic.transformer.network import TraceTransformer

        model = TraceTransformer.load(model)
    deadline = Deadline.after(seconds)
    for proposal in () if model is None else model.propose(formula):
        try:
            if satisfies(proposal, formula, deadline.share(0.1)):
                return Solution(True, proposal, "transformer")
        except OutOfTimeError:
            continue
    return solve_exactly(formula, deadline)
