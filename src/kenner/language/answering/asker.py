"""Putting questions to an index by one method."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from kenner.language.answering import cues
from kenner.language.answering.clues import Clues
from kenner.language.answering.decomposing import Hops
from kenner.language.answering.probe import Probe
from kenner.language.answering.question_types import TABLE
from kenner.language.answering.reading import Outcome, read
from kenner.language.answering.searching import SEARCHES
from kenner.language.answering.settings import METHODS, Settings
from kenner.language.answering.table_module import Selection
from kenner.language.answering.tuned import Models, Tuning
from kenner.language.answering.type_rules import likely_type, single_type
from kenner.language.library.contents import Library
from kenner.language.library.units import IMAGE, PASSAGE, ROW, Unit, tidy
from kenner.support.errors import InputError, UnsupportedError

LONGEST, MOST_WORDS = 1000, 120
TOO_LONG = f"a question may have up to {MOST_WORDS} words and {LONGEST:,} characters."
_NEEDS = {"mdr": PASSAGE, "fusion": ROW, "iterative": ROW}
_WRITTEN = 0.9  # of a question's words, weighed by their rarity
_JOINED = 20  # items of a list, in `answer`


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str | None = None
    confidence: float | None = None
    evidence: list[dict[str, Any]] = field(default_factory=list)  # in the order of the hops
    items: list[str] = field(default_factory=list)  # of an answer that is a list; else it alone
    reason: str | None = None  # why there is no answer
    type: str | None = None  # the program that ran, if the question was decomposed
    unused: list[str] = field(default_factory=list)  # words that matched nothing in the table

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Attempt(NamedTuple):
    answer: Answer
    retrieved: Sequence[int] = ()  # units, the best first


def too_long(question: str) -> bool:
    return len(question) > LONGEST or len(cues.words(question)) > MOST_WORDS


class Asker:
    def __init__(self, library: Library, method: str, settings: Settings, tuning: Tuning) -> None:
        if method not in METHODS:
            raise InputError(f"unknown method {method!r:.60}. Choose from: {', '.join(METHODS)}")
        if method in _NEEDS and not library.numbers[_NEEDS[method]]:
            raise UnsupportedError(
                f"--method {method} needs {_NEEDS[method]}s, and this index has none."
            )
        if settings.modality != "all" and method != "implicit-decomp":
            raise InputError("the setting modality is for --method implicit-decomp.")
        self.method, self.settings = method, settings
        self.models = Models(library, tuning, settings.reader)
        self.library = self.models.seen_by_tuning(library)

    def probe(self, question: str) -> Probe:
        return Probe(tidy(question), self.library, self.models, self.settings)

    def attempt(self, question: str) -> Attempt:
        if too_long(question) or not cues.words(question):
            reason = TOO_LONG if too_long(question) else "the question has no words."
            return Attempt(Answer(question, reason=reason))
        hops = Hops(Clues(probe := self.probe(question)))
        if self.method == "implicit-decomp":
            kind = self._type_of(hops)
            return self._concluded(question, hops.run(kind), kind)
        if self.method == "default" and (attempt := self._decomposed(question, hops)):
            return attempt
        found = SEARCHES[self.method](probe)
        return Attempt(self._concluded(question, read(probe, found)).answer, found.units)

    def _type_of(self, hops: Hops) -> str:
        if self.settings.modality != "all":
            return single_type(hops.clues, self.settings.modality)
        classifier = self.models.classifier
        return (
            classifier.classify(hops.probe.question)[0] if classifier else likely_type(hops.clues)
        )

    def _decomposed(self, question: str, hops: Hops) -> Attempt | None:
        """For what a reader of text cannot do: to see, to count, and to compare a table's rows."""
        is_written = _is_written(hops.probe)
        if (
            self.library.numbers[IMAGE]
            and not is_written
            and "Image" in (kind := self._type_of(hops))
        ):
            attempt = self._concluded(question, hops.run(kind), kind)
            # Text cannot say which thing an image shows, but it may say what one looks like.
            if attempt.answer.items or "ImageList" in kind:
                return attempt
        if (table := hops.clues.selection) and _suffices(table, hops.clues.said):
            if table.unused and is_written:
                return None
            if table.items:
                return self._concluded(question, hops.table_outcome(table), TABLE)
            return Attempt(Answer(question, reason="no row of the table fits.", type=TABLE))
        return None

    def _concluded(self, question: str, outcome: Outcome, kind: str | None = None) -> Attempt:
        if not outcome.items:
            reason = "nothing in the index answers it."
        elif outcome.confidence < self.settings.threshold:
            reason = f"the best guess has a confidence of only {outcome.confidence:.3f}."
        else:
            items, more = list(outcome.items), len(outcome.items) - _JOINED
            text = ", ".join(items[:_JOINED]) + f" and {more:,} more" * (more > 0)
            evidence = [_described(self.library[unit]) for unit in outcome.evidence]
            answer = Answer(
                question, text, outcome.confidence, evidence, items, None, kind, [*outcome.unused]
            )
            return Attempt(answer, outcome.evidence)
        return Attempt(Answer(question, reason=reason, type=kind), outcome.evidence)


def _is_written(probe: Probe) -> bool:
    """Whether one passage has nearly all of the question's words, as for "who manages Sales"."""
    return any(probe.coverage([n]) > _WRITTEN for n in probe.library.best(probe.lexical, 3))


def _suffices(table: Selection, said: list[str]) -> bool:
    """Whether the table accounts for enough of a question to answer it alone."""
    if table.is_beyond:
        return False
    if not table.items:
        return not table.unused and table.conditions > 0 and not len(table.rows)
    if table.operation == "cells" and not table.conditions:  # "what is Acme" asks for no list
        return not table.unused and (said[0] in ("which", "list", "name") or "are" in said[:2])
    if table.operation in ("sum", "mean"):
        return len(table.unused) <= 1
    # A verb is often left, as in "who works in Sales". In "where was the winner born" it matters.
    asks_for_rows = table.operation == "count" or table.column == table.sheet.naming
    return len(table.unused) <= (table.conditions > 0 and asks_for_rows)


def _described(unit: Unit) -> dict[str, Any]:
    shown = {"kind": unit.kind, "source": unit.source, "title": unit.heading, "text": unit.text}
    cells = {"header": list(unit.header), "cells": list(unit.cells)} if unit.kind == ROW else {}
    return shown | {"file": unit.file} | cells
