"""Constraints on how many values an entity has."""

import numpy as np
import polars as pl

from kenner.graph.checking.check import Check, without_values
from kenner.graph.checking.statements import rising
from kenner.support.caching import cached_property


class MaxCount(Check):
    @cached_property
    def faults(self) -> np.ndarray:
        pairs = self.pairs(self.constraint.path)
        nodes = rising(pairs.focus)
        return without_values(nodes[pairs.counts(nodes) > self.constraint.count])

    @property
    def cases(self) -> int:
        counts = self.pairs(self.constraint.path).counts(self.target)
        return int(np.count_nonzero(counts)) if self.constraint.count else len(counts)

    def broken_rows(self, facts: np.ndarray) -> np.ndarray:
        pairs = self.pairs(self.constraint.path)
        rows, focus, value = self.targeted(facts, self.constraint.path)
        is_over = pairs.counts(focus) + ~pairs.holds(focus, value) > self.constraint.count
        return np.asarray(rows[is_over])

    def room(self, facts: np.ndarray, backward: np.ndarray) -> np.ndarray:
        """How many more values each fact's head may have, or its tail where `backward`."""
        room, path = np.full(len(facts), np.inf), self.constraint.path
        for step in path:
            rows, focus, _ = self.targeted(facts, (step,))
            own = backward[rows] == step.inverse
            room[rows[own]] = self.constraint.count - self.pairs(path).counts(focus[own])
        return room

    def keeps(self, facts: np.ndarray) -> np.ndarray:
        pairs, kept = self.pairs(self.constraint.path), np.ones(len(facts), bool)
        walked = self.targeted(facts, self.constraint.path)
        new = pl.DataFrame(walked._asdict()).with_columns(held=pairs.counts(walked.focus))
        new = new.filter(~pairs.holds(walked.focus, walked.value)).sort("row")
        # A fact and its twin bring one value between them.
        place = pl.col("row").min().over("focus", "value")
        new = new.with_columns(place=place).with_columns(
            pl.col("place").rank("dense").over("focus")
        )
        kept[new.filter(pl.col("held") + pl.col("place") > self.constraint.count)["row"]] = False
        return kept


class Required(Check):
    def fails(self, nodes: np.ndarray) -> np.ndarray:
        own, pairs = self.constraint, self.pairs(self.constraint.path)
        if not own.values:
            return np.asarray(pairs.counts(nodes) < own.count)
        if not len(wanted := self.statements.nodes(own.values)):
            return np.ones(len(nodes), bool)
        return ~pairs.holds(nodes, np.full(len(nodes), wanted[0]))

    @cached_property
    def violations(self) -> np.ndarray:
        return without_values(self.target[self.fails(self.target)])

    @property
    def cases(self) -> int:
        return len(self.target)

    def admits_failure(self, facts: np.ndarray) -> np.ndarray:
        """A fact that gives what is required never breaks it."""
        broken = super().admits_failure(facts)
        broken[self.targeted(facts, self.constraint.path).row] = False
        return broken
