"""Matching a question's words with a table: which rows it means, and which columns it names."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from kenner.encoders.text import Encoder
from kenner.language.answering.keywords import EXTREMES, ORDINALS
from kenner.language.answering.tables import Table, Values
from kenner.language.asking.words import FUNCTION_WORDS
from kenner.language.english import WORDS
from kenner.language.indexing.bm25 import stems_of
from kenner.language.mentions import words_of

_NUMBER = r"(?:[$€£¥] )?(-?\d+(?:\.\d+)?)"
_COMPARISONS = [
    (re.compile(rf"(?<!\S){pattern}(?!\S)"), tests)
    for pattern, tests in (
        (rf"between {_NUMBER} and {_NUMBER}", (np.greater_equal, np.less_equal)),
        (rf"(?:at least|since|no (?:less|fewer) than) {_NUMBER}", (np.greater_equal,)),
        (rf"(?:at most|up to|until|no more than) {_NUMBER}", (np.less_equal,)),
        (rf"{_NUMBER} or (?:more|later|higher)", (np.greater_equal,)),
        (rf"{_NUMBER} or (?:less|fewer|earlier|lower)", (np.less_equal,)),
        (rf"(?:more|greater|higher|larger|later|older) than {_NUMBER}", (np.greater,)),
        (rf"(?:less|fewer|lower|smaller|earlier|younger) than {_NUMBER}", (np.less,)),
        (rf"(?:over|above|after) {_NUMBER}", (np.greater,)),
        (rf"(?:under|below|before) {_NUMBER}", (np.less,)),
    )
]
# Left over, any of these means that the question asks for more than was understood.
_DECISIVE = WORDS["excluding"] | WORDS["of_time"] | EXTREMES | set(ORDINALS) | WORDS["decisive"]
_ALIKE = 0.38  # the cosine at which a word may stand for a column's name


class Match:
    """Each step takes words out of `free`, and narrows `kept`."""

    def __init__(self, table: Table, question: str, encoder: Encoder) -> None:
        self.table, self._encoder = table, encoder
        found = words_of([question])
        self.written: list[str] = found["word"].to_list()
        self.words: list[str] = found["key"].to_list()
        self._is_negative = [
            bool(re.search(r"(^|\s)[-\u2212]$", question[:at])) for at in found["start"]
        ]
        self.free = set(range(len(self.words)))
        self.kept = np.ones(len(table.rows), bool)
        self.equal: dict[int, int] = {}  # by column: how many of its cells are quoted
        self.compared: set[int] = set()
        self.subject = self.kept.copy()  # the rows that the question names
        self._stems = [own[0] if own else "" for own in stems_of(self.words)]
        self._headers = [set(own) - {""} for own in stems_of(map(_spaced, table.header))]
        self._heading = set(stems_of([table.heading])[0]) - {""}
        self.named = self._named_columns()  # by the place of a word

    def narrow(self, given: np.ndarray | None = None) -> None:
        """`given` are the rows that an earlier hop found, to be compared with those named here."""
        self._compare()
        wanted: dict[tuple[int, bool], np.ndarray] = {}
        for places, column, rows in self._quotes():
            before = range(max(places[0] - 4, 0), places[0])
            is_negated = bool(self.take(WORDS["excluding"], before))
            wanted[column, is_negated] = wanted.get((column, is_negated), False) | rows
            self.equal[column] = self.equal.get(column, 0) + 1
        if given is not None:
            option = (self.table.subject_column, False)
            wanted[option] = wanted.get(option, False) | given
        self.subject = wanted.get((self.table.subject_column, False), self.kept.copy())
        for (_, is_negated), rows in wanted.items():
            self.kept &= ~rows if is_negated else rows
        if given is not None or max(self.equal.values(), default=0) > 1:
            self.take({"or"})
        self.free -= {*self.named, *self.of_heading}

    @property
    def conditions(self) -> int:
        return len(self.equal.keys() | self.compared)

    @property
    def of_heading(self) -> list[int]:
        return [place for place, stem in enumerate(self._stems) if stem in self._heading]

    @property
    def unused(self) -> list[int]:
        plain = (FUNCTION_WORDS | WORDS["vague"]) - _DECISIVE
        return [place for place in sorted(self.free) if self.words[place] not in plain]

    @property
    def is_unsupported(self) -> bool:
        """Whether a name, a number or a decisive word is left over."""
        return any(self._is_name(n) or self.words[n] in _DECISIVE for n in self.unused)

    def take(self, words: Iterable[str], among: Iterable[int] | None = None) -> list[int]:
        wanted, free = set(words), self.free if among is None else self.free & set(among)
        taken = sorted(place for place in free if self.words[place] in wanted)
        self.free -= set(taken)
        return taken

    def ordered_column(self, places: Sequence[int], *, is_temporal: bool = False) -> int | None:
        """The column of numbers or dates that the words at `places` are about."""
        table, tokens = self.table, {self.words[place] for place in places}

        def fits(column: int) -> bool:
            values = table.values(column)
            return values is not None and (values.years is not None or not is_temporal)

        ages = [n for n, own in enumerate(self._headers) if "age" in own]
        if ages and tokens & WORDS["of_age"]:
            return ages[0] if table.values(ages[0]) else None
        near = sorted(self.named, key=lambda at: min(abs(at - 0.5 - place) for place in places))
        open_columns = (self.named[at] for at in near if self.named[at] not in self.equal)
        if (column := next(filter(fits, open_columns), None)) is not None:
            return column
        fitting = list(filter(fits, range(len(table.header))))
        if is_temporal and len(fitting) == 1:
            return fitting[0]
        return self.column_like([*places, *self.unused], fitting)

    def column_like(self, places: Sequence[int], columns: Sequence[int]) -> int | None:
        """The one whose name means what one of these words means, as "salary" for "earns"."""
        places = [place for place in places if not self._is_name(place)]
        if not places or not columns:
            return None
        names = [_spaced(self.table.header[column]) for column in columns]
        vectors = self._encoder.vectors([*(self.words[place] for place in places), *names])
        similarity = vectors[: len(places)] @ vectors[len(places) :].T  # (words, columns)
        word, column = np.unravel_index(similarity.argmax(), similarity.shape)
        if similarity[word, column] < _ALIKE:
            return None
        self.free.discard(places[word])
        return columns[column]

    def _is_name(self, place: int) -> bool:
        first = self.written[place][0]
        return first.isdigit() or (place > 0 and first.isupper())

    def _named_columns(self) -> dict[int, int]:
        """A word of several columns' names means the one that is named most fully."""
        tokens = set(self._stems)
        fullness = [(len(own & tokens) / max(len(own), 1), len(own)) for own in self._headers]
        return {
            place: max(columns, key=fullness.__getitem__)
            for place, stem in enumerate(self._stems)
            if (columns := [column for column, own in enumerate(self._headers) if stem in own])
        }

    def _compare(self) -> None:
        signed = ["-" * minus + w for w, minus in zip(self.words, self._is_negative, strict=True)]
        line = " ".join(signed)
        for pattern, tests in _COMPARISONS:
            for found in pattern.finditer(line):
                first = line.count(" ", 0, found.start())
                places = range(first, first + found[0].count(" ") + 1)
                is_temporal = not WORDS["of_time"].isdisjoint(found[0].split())
                if not self.free.issuperset(places):
                    continue
                if (column := self.ordered_column(places, is_temporal=is_temporal)) is None:
                    continue
                values = self.table.values(column)
                assert isinstance(values, Values)
                if values.years is not None and not WORDS["of_age"].isdisjoint(found[0].split()):
                    continue  # an age is not a year of birth
                numbers = values.numbers if values.years is None else values.years
                for test, bound in zip(tests, found.groups(), strict=True):
                    self.kept &= test(numbers, float(bound))
                self.free -= set(places)
                self.compared.add(column)

    def _quotes(self) -> Iterator[tuple[range, int, np.ndarray]]:
        """Words that are a cell, the longest first; then names and years that are part of one."""
        count = len(self.words)
        spans = [range(at, at + n) for n in range(count, 0, -1) for at in range(count - n + 1)]
        spelt = {span: " ".join(self.words[span.start : span.stop]) for span in spans}
        forms = {span: {key, key.removesuffix("s"), key + "s"} for span, key in spelt.items()}
        every = list(set().union(*forms.values()))
        present = [set(keys.filter(keys.is_in(every))) for keys in self.table.keys]
        for span in spans:
            columns = [n for n, own in enumerate(present) if own & forms[span]]
            if columns and self._may_be_cell(span):
                column = self._nearest(span, columns)
                keys = [spelt[span]] if spelt[span] in present[column] else list(forms[span])
                self.free -= set(span)
                yield span, column, self.table.keys[column].is_in(keys).to_numpy()
        heading = set(self.of_heading)
        for span in spans:
            if (
                all(map(self._is_name, span))
                and self._may_be_cell(span)
                and not heading >= set(span)
            ):
                hits = [
                    (" " + keys + " ").str.contains(f" {spelt[span]} ", literal=True).to_numpy()
                    for keys in self.table.keys
                ]
                is_number = not any(self.words[n][0].isalpha() for n in span)
                is_year = re.fullmatch(r"(1\d|20)\d\d", spelt[span])
                columns = [n for n, own in enumerate(hits) if own.any()]
                if columns and (is_year or not is_number) and not self.named.keys() >= set(span):
                    self.free -= set(span)
                    yield span, (column := self._nearest(span, columns)), hits[column]

    def _may_be_cell(self, span: range) -> bool:
        common = FUNCTION_WORDS | _DECISIVE
        return self.free.issuperset(span) and any(
            self._is_name(n) or not (self.words[n] in common or n in self.named) for n in span
        )

    def _nearest(self, span: range, columns: list[int]) -> int:
        """Of the columns that have such a cell, the one that is named beside it."""
        beside = [self.named.get(at) for at in (span.start - 1, span.stop, span.start - 2)]
        return next(n for n in (*beside, self.table.subject_column, *columns) if n in columns)


def _spaced(name: str) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name)
