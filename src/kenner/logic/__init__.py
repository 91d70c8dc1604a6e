"""Linear temporal logic: solving formulas, checking traces, and checking entities' histories."""

from typing import TYPE_CHECKING, Any

from kenner.logic.checking import satisfies
from kenner.logic.parsing import parse
from kenner.logic.solving import Solution, solve
from kenner.logic.trace import Trace

if TYPE_CHECKING:
    from kenner.logic.histories import check

__all__ = ["Solution", "Trace", "check", "parse", "satisfies", "solve"]


def __getattr__(name: str) -> Any:
    """`check` needs Polars and Numba, which solving a formula should not wait for."""
    if name != "check":
        raise AttributeError(f"module 'kenner.logic' has no attribute {name!r}")
    from kenner.logic.histories import check

    return check
