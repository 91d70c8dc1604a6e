"""Building the readings of a question from the bottom up, in a beam.

A reading starts from the names in the question. It grows by steps along relations, and by types,
negations and comparisons, and two readings of different words may join.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from kenner.language.asking.accounting import Accountant, Reading
from kenner.language.asking.combining import Combiner
from kenner.language.asking.forms import (
    Anything,
    Form,
    Named,
    Not,
    Step,
    Typed,
)
from kenner.language.asking.linking import Mention
from kenner.language.asking.matching import Matches
from kenner.language.asking.measuring import Measurer
from kenner.language.asking.naming import Namer
from kenner.language.asking.partial import Builder, Partial
from kenner.language.asking.question import Question
from kenner.language.asking.schema import Schema
from kenner.language.asking.scoring import WEIGHTS, doubts
from kenner.language.asking.stepping import Stepper
from kenner.language.asking.walks import HOPS

_ROUNDS, _BEAM, _ALIKE = 6, 30, 5  # and readings kept in a round, and of those, of the same words
_HOPELESS = -3.0  # a score from which no reading recovers
_MARGIN = 5.0  # nor does one that is this far below a finished one
_PER_WORD = 2.0  # what the beam credits a reading with for each word that it accounts for
_MOST_STEPS = 6


class Search(Builder):
    def __init__(
        self, question: Question, mentions: Sequence[Mention], matches: Matches, schema: Schema
    ) -> None:
        super().__init__(question, matches, schema)
        given = question, matches, schema
        self._namer, self._stepper = Namer(*given), Stepper(*given)
        self._measurer, self._combiner = Measurer(*given), Combiner(*given)
        self._accountant, self._names = Accountant(*given), self._namer.names(mentions)
        self._floor = _HOPELESS

    def readings(self) -> list[Reading]:
        """Those that account for every word: the best first, and each meaning once."""
        frontier = self._starts()
        found = list(filter(None, map(self._accountant.finished, frontier)))
        joinable, seen = list[Partial](), set[tuple[Form, int]]()
        for _ in range(_ROUNDS):
            grown = [
                more
                for one in frontier
                if one.score > self._floor
                for more in self._grown(one, joinable)
            ]
            frontier = self._beam(grown, seen)
            found += filter(None, map(self._accountant.finished, frontier))
            self._floor = max([self._floor, *(reading.score - _MARGIN for reading in found)])
        best = {reading[:2]: reading for reading in sorted(found, key=lambda own: own.score)}
        return sorted(best.values(), key=lambda own: -own.score)

    def _starts(self) -> list[Partial]:
        types = [
            Partial.start(Typed(own.types), own.words, doubts("type", own.likeness), own.suits)
            for own in self.matches.types
        ]
        anything = Partial.start(Anything(), 0, (("anything", 1),), np.ones(len(self.matches.kind)))
        return [*self._names, *self._namer.lists(self._names), *types, anything]

    def _grown(self, one: Partial, joinable: list[Partial]) -> Iterator[Partial]:
        if one.depth < HOPS and len(one.steps) < _MOST_STEPS and not isinstance(one.form, Not):
            yield from self._steps(one)
        yield from self._stepper.coordinated(one)
        yield from self._combiner.typed(one)
        yield from self._combiner.negated(one)
        if one.steps or isinstance(one.form, Named | Not):
            least = self._floor + WEIGHTS["bias"] - one.score
            for other in joinable:
                is_open = not one.used & other.used and other.score > least
                if is_open and (joined := self._combiner.joined(one, other)):
                    yield joined
            joinable.append(one)

    def _steps(self, source: Partial) -> Iterator[Partial]:
        nodes = self.nodes
        for step in self._stepper.steps(source, self._floor):
            if self.question.comparisons:
                yield from self._measurer.measured(step, source, self._names)
            # The rest serve only as measures: "tallest" does not ask for a height.
            if (
                step.claim.words & self.question.comparing
                if step.claim
                else not source.names and not source.steps
            ):
                continue
            directed, is_open = step.arrivals[0], isinstance(source.form, Anything)
            if is_open and nodes.to_flags[directed ^ 1]:  # as in "which products are discontinued"
                ends = nodes.ends_of(directed ^ 1)
                yield step.changed(
                    form=Step(directed, Named(tuple(ends[nodes.is_true[ends]].tolist())))
                )
            elif not is_open:
                yield step
            elif not (directed & 1 and nodes.is_attribute(directed)):
                # It stays cheap where it is denied, as in "countries with no borders".
                yield step.extended(
                    0,
                    (
                        ("from_anything", not self.question.negations),
                        ("from_anything_denied", bool(self.question.negations)),
                    ),
                )

    def _beam(self, grown: list[Partial], seen: set[tuple[Form, int]]) -> list[Partial]:
        required = self.question.required
        grown = [one for one in grown if one.score > self._floor and len(one.steps) <= _MOST_STEPS]
        grown.sort(key=lambda one: -one.score - _PER_WORD * (one.used & required).bit_count())
        kept, alike = list[Partial](), Counter[int]()
        for one in grown:
            if len(kept) < _BEAM and alike[one.used] < _ALIKE and (one.form, one.used) not in seen:
                seen.add((one.form, one.used))
                alike[one.used] += 1
                kept.append(one)
        return kept
