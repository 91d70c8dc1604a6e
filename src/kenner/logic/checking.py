"""Whether every sequence that a symbolic trace allows satisfies a formula."""

from kenner.logic.formula import Formula, evaluate
from kenner.logic.parsing import untimed
from kenner.logic.search import find_trace
from kenner.logic.trace import Trace
from kenner.support.progress import Deadline

# A set of places in a trace is an integer with a bit for each. A node's value is two of them: where
# it holds however the free atoms are chosen, and where it fails however they are chosen.
_Value = tuple[int, int]


def satisfies(trace: Trace, formula: str | Formula, deadline: Deadline | None = None) -> bool:
    """Exact. Most cases take one pass; the others need a search for a counterexample."""
    formula = untimed(formula)
    holds, fails = _evaluate(formula, trace)
    if (holds | fails) & 1:
        return bool(holds & 1)
    return find_trace(formula, deadline or Deadline(), trace, negated=True) is None


def _evaluate(formula: Formula, trace: Trace) -> _Value:
    """In Kleene's three-valued logic, which never errs but cannot see that `a | !a` holds."""
    positions = trace.positions
    everywhere, last, start = (1 << len(positions)) - 1, len(positions) - 1, len(trace.prefix)
    atoms = {name: [0, 0] for name in formula.atoms}
    for place, position in enumerate(positions):
        for name in position.keys() & atoms.keys():
            atoms[name][not position[name]] |= 1 << place

    def following(places: int) -> int:
        return places >> 1 | (places >> start & 1) << last

    def least(staying: int, goal: int) -> int:
        while (more := goal | staying & following(goal)) != goal:
            goal = more
        return goal

    def until(a: _Value, b: _Value) -> _Value:
        return least(a[0], b[0]), everywhere & ~least(everywhere & ~a[1], everywhere & ~b[1])

    def either(a: _Value, b: _Value) -> _Value:
        return a[0] | b[0], a[1] & b[1]

    def no(a: _Value) -> _Value:
        return a[1], a[0]

    def after(a: _Value) -> _Value:
        return following(a[0]), following(a[1])

    given = {name: (holds, fails) for name, (holds, fails) in atoms.items()}
    return evaluate(formula, given, (everywhere, 0), no, either, after, until)[formula.root]
