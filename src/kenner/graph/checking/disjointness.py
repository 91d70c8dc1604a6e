"""Which facts put something into two types that exclude each other."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from kenner.graph.checking.check import SUBCLASSING, TYPING
from kenner.graph.checking.classes import Disjoint
from kenner.graph.checking.statements import NO_NODES, Statements, incidence, rising
from kenner.graph.facts import pair_keys


class Disjointness:
    """Each type of each constraint is a *side*. The matrices are (nodes, sides)."""

    def __init__(self, statements: Statements, checks: Mapping[int, Disjoint]) -> None:
        self._statements, size = statements, statements.first_literal
        sides = [
            (number, name, members)
            for number, check in checks.items()
            for name, members in zip(check.constraint.types, check.members, strict=True)
        ]
        self._constraint = np.array([number for number, _, _ in sides], int)
        self._below = incidence([statements.subclasses((name,)) for _, name, _ in sides], size)
        self._members = incidence([members for _, _, members in sides], size)
        deep = np.array([checks[number].deep for number in self._constraint.tolist()], bool)
        # The classes that have a member on each side.
        holding = [
            statements.classes_of(own[2], deep=is_deep)
            for own, is_deep in zip(sides, deep, strict=True)
        ]
        self._holding = incidence(holding, size)
        places = np.arange(len(sides))
        self._of_constraint = sparse.csr_array(
            (np.ones(len(sides), np.int32), (places, self._constraint))
        )

    def breaches(self, facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the facts that break a constraint, and its number."""
        keys = [NO_NODES]
        for steps, on_side in ((TYPING, self._members), (SUBCLASSING, self._holding)):
            rows, heads, classes = self._statements.walk(facts, steps)
            place, side = self._below[classes].nonzero()
            if len(place):
                own, number = on_side[heads], self._constraint[side]
                elsewhere = (own @ self._of_constraint)[place, number] > own[place, side]
                keys.append(pair_keys(rows[place], number)[elsewhere])
        found = rising(*keys)
        return found >> 32, found & 0xFFFFFFFF
