"""A formula's automaton, unfolded one transition at a time by a SAT solver.

A state is a set of obligations: subformulas that must hold from here on. A transition fulfils some
and passes others on. `a U b` may be *postponed*, but a run is accepted only if none is postponed
for ever.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from kenner.logic.formula import ATOM, FALSE, Formula
from kenner.logic.trace import Position
from kenner.support.extras import require
from kenner.support.progress import Deadline

_PROPAGATIONS = 1_000_000  # between looks at the clock


class OutOfTimeError(Exception):
    pass


class Transition(NamedTuple):
    position: Position
    obligations: frozenset[int]
    postponed: frozenset[int]


class Tableau:
    """For a formula in normal form. Node n has the variables 3n + 1 (it holds now), 3n + 2 (it is
    passed on) and 3n + 3 (it is postponed)."""

    def __init__(self, formula: Formula, deadline: Deadline) -> None:
        require("logic", "the exact LTL solver")
        from pysat.solvers import Minisat22

        self.nodes, self.deadline = formula.nodes, deadline
        self.atoms = {
            node.name: 3 * n + 1 for n, node in enumerate(self.nodes) if node.operator == ATOM
        }
        self._untils = [n for n, node in enumerate(self.nodes) if node.operator == "U"]
        self._top = 3 * len(self.nodes)
        self._solver = Minisat22()
        for number, (operator, operands, _) in enumerate(self.nodes):
            now, passed, postponed = 3 * number + 1, 3 * number + 2, 3 * number + 3
            a, b = (3 * operands[0] + 1, 3 * operands[-1] + 1) if operands else (0, 0)
            consequences: dict[str, list[list[int]]] = {
                FALSE: [[]],
                "!": [[-a]],
                "&": [[a], [b]],
                "|": [[a, b]],
                "X": [[a + 1]],
                "U": [[b, a], [b, postponed]],
                "R": [[b], [a, passed]],
            }
            for clause in consequences.get(operator, []):
                self._solver.add_clause([-now, *clause])
            self._solver.add_clause([-postponed, passed])

    def close(self) -> None:
        self._solver.delete()

    def new_switch(self) -> int:
        """A variable that turns on the clauses of one state."""
        self._top += 1
        return self._top

    def next_transition(
        self, obligations: Collection[int], given: Position, switch: int, urgent: Collection[int]
    ) -> Transition | None:
        """One that no earlier transition of this state beats, fulfilling `urgent` if it can.

        A transition beats another if it passes on and postpones no more than that one does.
        """
        fixed = [self.atoms[a] * (1 if v else -1) for a, v in given.items() if a in self.atoms]
        needed = [3 * number + 1 for number in obligations]
        # With nothing urgent: the fewer are postponed, the sooner a cycle closes.
        wishes = [-(3 * number + 3) for number in urgent or self._untils]
        while not self._solve([*needed, *fixed, switch, *wishes]):
            core = set(self._solver.get_core() or ())
            if refused := [wish for wish in wishes if wish in core]:
                wishes.remove(refused[-1])
                continue
            if not given and switch not in core:
                self.forbid(number for number in obligations if 3 * number + 1 in core)
            return None
        found = self._justified(obligations, self._solver.get_model())
        less = [*(-3 * n - 2 for n in found.obligations), *(-3 * n - 3 for n in found.postponed)]
        self._solver.add_clause([-switch, *less])
        return found

    def forbid(self, obligations: Iterable[int]) -> None:
        """No trace meets all of these, so no transition need pass them all on."""
        self._solver.add_clause([-3 * number - 2 for number in obligations])

    def retire(self, switch: int) -> None:
        self._solver.add_clause([-switch])

    def _solve(self, assumptions: list[int]) -> bool:
        while not self.deadline.passed:
            self._solver.prop_budget(_PROPAGATIONS)
            if (outcome := self._solver.solve_limited(assumptions)) is not None:
                return bool(outcome)
        raise OutOfTimeError

    def _justified(self, obligations: Collection[int], model: list[int]) -> Transition:
        """Only as much of the solver's model as the obligations need."""
        position, passed, postponed = {}, set(), set()
        seen, waiting = set(obligations), list(obligations)
        while waiting:
            operator, operands, name = self.nodes[number := waiting.pop()]
            needs = operands
            if operator == ATOM:
                position[name] = True
            elif operator == "!":
                position[self.nodes[operands[0]].name], needs = False, ()
            elif operator == "X":
                passed.add(operands[0])
                needs = ()
            elif operator == "|":
                holding = [operand for operand in operands if model[3 * operand] > 0]
                needs = (next((n for n in holding if n in seen), holding[0]),)
            elif operator == "U":
                needs = operands[1:]
                if model[3 * operands[1]] < 0:
                    needs = operands[:1]
                    postponed.add(number)
            elif operator == "R" and model[3 * operands[0]] < 0:
                passed.add(number)
                needs = operands[1:]
            waiting += (operand for operand in needs if operand not in seen)
            seen.update(needs)
        return Transition(position, frozenset(passed | postponed), frozenset(postponed))
