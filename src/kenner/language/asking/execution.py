"""The nodes that a form stands for, by the stored facts alone, and the facts that show why."""

from collections.abc import Iterator

import numpy as np

from kenner.language.asking.forms import (
    Anything,
    Both,
    Either,
    Form,
    Measured,
    Named,
    Not,
    Step,
    Typed,
    origin,
    parts_of,
)
from kenner.language.asking.schema import Schema

Edge = tuple[int, int, int]  # source, directed relation, target


class Execution:
    """It remembers the parts of forms, which the readings of one question share."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._nodes = schema, schema.nodes
        self._kept: dict[Form, np.ndarray] = {}

    def members(self, form: Form) -> np.ndarray:
        """(nodes,) bool."""
        if form not in self._kept:
            self._kept[form] = self._members(form)
        return self._kept[form]

    def ordered(self, form: Form) -> np.ndarray:
        """By their measure if they have one, and else the best known first."""
        found = np.flatnonzero(self.members(form))
        merit = self._nodes.degrees[found].astype(float)
        if measured := measure_in(form):
            merit = (
                self.measures(measured)[found]
                * (1 if measured.test.high == np.inf else -1)
                * measured.test.sign
            )
        return found[np.argsort(-merit, kind="stable")]

    def edges(self, step: Step) -> tuple[np.ndarray, np.ndarray]:
        """The sources and the targets of those that the step walks."""
        sources, targets = self._nodes.edges(step.directed)
        if self._schema.is_mutual[step.directed // 2]:
            sources, targets = (
                np.concatenate([sources, targets]),
                np.concatenate([targets, sources]),
            )
        is_walked = self.members(step.source)[sources]
        if start := origin(step):
            is_walked &= ~self.members(start)[targets]
        return sources[is_walked], targets[is_walked]

    def measures(self, measured: Measured) -> np.ndarray:
        """(nodes,), and NaN where none is stored. Of several numbers, the best for the test."""
        size, (sources, targets) = self._nodes.size, self.edges(measured.step)
        if measured.counts:
            pairs = np.unique(targets.astype(np.int64) * size + sources)
            counts = np.bincount(pairs // size, minlength=size)
            return np.where(counts > 0, counts, np.nan)
        found, numbers, test = np.full(size, np.nan), self._nodes.numbers[sources], measured.test
        np.fmax.at(found, targets, test.sign * numbers)
        found *= test.sign
        is_within = (numbers >= test.low) & (numbers <= test.high) & bool(test.text)
        found[targets[is_within]] = numbers[is_within]
        return found

    def evidence(self, form: Form, node: int) -> Iterator[Edge]:
        """Stored edges that make the node a member, from the names onwards."""
        match form:
            case Step(directed, source) if self.members(form)[node]:
                sources, targets = self.edges(form)
                near = int(sources[targets == node][0])
                yield from self.evidence(source, near)
                is_stored = node in self._nodes.index.answers(near, directed)
                yield near, directed if is_stored else directed ^ 1, node
            case Measured(step, test, counts=False):
                for own in (node, *(test.than.nodes if test.than else ())):
                    yield from self.evidence(step, own)
            case Both(parts):
                for part in parts:
                    yield from self.evidence(part, node)
            case Either(parts):
                yield from self.evidence(
                    next((p for p in parts if self.members(p)[node]), parts[0]), node
                )

    def _members(self, form: Form) -> np.ndarray:
        marks = np.zeros(self._nodes.size, bool)
        match form:
            case Anything():
                marks[:] = True
            case Named(nodes):
                marks[list(nodes)] = True
            case Typed(types):
                marks = self._nodes.members(types)
            case Step():
                marks[self.edges(form)[1]] = True
            case Either(parts):
                marks = np.logical_or.reduce([self.members(part) for part in parts])
            case _:
                marks = self._narrowed(parts_of(form))
        return marks

    def _narrowed(self, parts: tuple[Form, ...]) -> np.ndarray:
        """A superlative chooses among those that meet all the other conditions."""
        plain = [self.members(part) for part in parts if not isinstance(part, Measured | Not)]
        marks = np.logical_and.reduce([self.members(Anything()), *plain])
        for part in parts:
            if isinstance(part, Not):
                marks = marks & ~self.members(part.form) & self._could_be(part.form, bool(plain))
        measured = [part for part in parts if isinstance(part, Measured)]
        for part in sorted(measured, key=lambda part: part.test.best):
            marks = marks & self._passing(part, marks)
        return marks

    def _could_be(self, form: Form, is_narrowed: bool) -> np.ndarray | bool:
        """What a negation chooses from. Who has no stored gender is not thereby not male."""
        inner = next((p for p in parts_of(form) if isinstance(p, Step | Measured)), None)
        if inner is None:
            return True
        step = inner.step if isinstance(inner, Measured) else inner
        if self._nodes.is_attribute(step.directed):
            return self.members(Step(step.directed, Anything()))
        if is_narrowed:
            return True
        main = int(self._schema.main_type[step.directed])
        return (
            self._nodes.members((main,)) if main >= 0 else self._nodes.like_ends_of(step.directed)
        )

    def _passing(self, measured: Measured, among: np.ndarray) -> np.ndarray:
        test, measures = measured.test, self.measures(measured)
        signed = test.sign * measures
        if test.best:
            ranked = np.sort(signed[among & ~np.isnan(signed)])[::-1]
            kept = ranked[test.skipped : test.best]
            return (signed >= kept.min(initial=np.inf)) & (signed <= kept.max(initial=-np.inf))
        if test.than:
            return signed > signed[list(test.than.nodes)].max()
        return (measures >= test.low) & (measures <= test.high)


def measure_in(form: Form) -> Measured | None:
    found = [part for part in parts_of(form) if isinstance(part, Measured)]
    return max(found, key=lambda part: part.test.best, default=None)
