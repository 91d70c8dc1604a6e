"""Constraints on how an entity's links stand to one another."""

import numpy as np

from kenner.graph.checking.check import Check, chosen
from kenner.graph.checking.statements import NO_NODES, Pairs, has, rising
from kenner.graph.constraint import SYMMETRIC
from kenner.graph.index import Index, build_index
from kenner.graph.paths import reaches
from kenner.graph.patterns import on_cycles, stay_acyclic
from kenner.support.caching import cached_property


class Equal(Check):
    """An unknown fact does not break it: it is one statement with its twin."""

    @cached_property
    def _either(self) -> Pairs:
        return self.pairs(self.constraint.path + self.constraint.other)

    @cached_property
    def faults(self) -> np.ndarray:
        either, own = self._either, self.constraint
        in_path, in_other = (has(self.pairs(s).keys, either.keys) for s in (own.path, own.other))
        return chosen(either, in_path != in_other)

    @property
    def cases(self) -> int:
        own = self.constraint
        pairs = self.pairs(own.having) if own.kind == SYMMETRIC else self._either
        return int(has(self.target, pairs.focus).sum())

    def broken_rows(self, facts: np.ndarray) -> np.ndarray:
        rows, focus, value = self.walk(facts, self.constraint.path + self.constraint.other)
        is_stored = self.statements.are_stored(facts[rows])
        return np.asarray(rows[is_stored & Pairs(*self.violations.T).holds(focus, value)])


class Exclusive(Check):
    @cached_property
    def faults(self) -> np.ndarray:
        pairs = self.pairs(self.constraint.path)
        return chosen(pairs, has(self.pairs(self.constraint.other).keys, pairs.keys))

    def broken_rows(self, facts: np.ndarray) -> np.ndarray:
        rows, rivals = self.rivals(facts)
        is_itself = (rivals == facts[rows]).all(axis=1)
        return np.asarray(rows[is_itself | self.statements.are_stored(rivals)])

    def rivals(self, facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own, rows, rivals = self.constraint, [NO_NODES], [np.empty((0, 3), int)]
        for steps, opposite in ((own.path, own.other), (own.other, own.path)):
            row, focus, value = self.walk(facts, steps)
            for step in opposite:
                # Together they are in the target, if it is all that have either.
                inside = has(self.target, focus) | bool({step, *steps} & {*own.having})
                if self.statements.relation(step.predicate) >= 0:
                    rows.append(row[inside])
                    rivals.append(self.statements.facts_of((step,), focus, value)[0, inside])
        return np.concatenate(rows), np.vstack(rivals)


class Irreflexive(Check):
    @cached_property
    def faults(self) -> np.ndarray:
        pairs = self.pairs(self.constraint.path)
        return chosen(pairs, pairs.focus == pairs.value)

    def broken_rows(self, facts: np.ndarray) -> np.ndarray:
        rows, focus, value = self.targeted(facts, self.constraint.path)
        return np.asarray(rows[focus == value])


class Acyclic(Check):
    @cached_property
    def faults(self) -> np.ndarray:
        pairs = self.pairs(self.constraint.path)
        return chosen(pairs, on_cycles(pairs.focus, pairs.value) if len(pairs) else NO_NODES)

    @cached_property
    def _links(self) -> np.ndarray:
        pairs, n = self.pairs(self.constraint.path), len(self.statements.graph.entities)
        return chosen(pairs, (pairs.focus < n) & (pairs.value < n))

    @cached_property
    def _index(self) -> Index:
        facts = np.insert(self._links, 1, 0, axis=1)
        return build_index(facts, len(self.statements.graph.entities), 1)

    def broken_rows(self, facts: np.ndarray) -> np.ndarray:
        rows, focus, value = self.targeted(facts, self.constraint.path)
        # The way back is sought in the direction that branches least.
        is_down = len(rising(self._links[:, 0])) < len(rising(self._links[:, 1]))
        start, end = (focus, value) if is_down else (value, focus)
        edges = np.column_stack([start, np.full(len(rows), is_down), end]).astype(np.int32)
        return np.asarray(rows[(focus == value) | reaches(self._index, edges)])

    def rivals(self, facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        path = self.constraint.path
        rows, focus, value = self.targeted(facts, path)
        rivals = self.statements.facts_of(path, value, focus).reshape(-1, 3)
        return np.tile(rows, len(path))[rivals[:, 1] >= 0], rivals[rivals[:, 1] >= 0]

    def keeps(self, facts: np.ndarray) -> np.ndarray:
        kept, walked = (
            np.ones(len(facts), bool),
            np.column_stack(self.walk(facts, self.constraint.path)),
        )
        walked = walked[np.argsort(walked[:, 0], kind="stable")]
        kept[walked[~stay_acyclic(walked[:, 1:], self._links), 0]] = False
        return kept
