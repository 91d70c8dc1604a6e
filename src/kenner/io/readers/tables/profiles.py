"""What the columns of a table hold, judged by a sample of its rows."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.vocabulary import parse_column, tokens

Kind = Literal["whole", "decimal", "date", "record", "text"]

ROWS_TO_JUDGE_BY = 8
_SAMPLE_ROWS = 5_000
_MOST = 0.9
_OVERLAP = 0.25  # of the smaller of two columns' names, if both name the same kind of thing
_PROSE_WORDS = 6
YEARS = (1000, 2200)
_UNIX_TIMES = (3e8, 4e12)  # from 1979 in seconds to 2096 in milliseconds
_SCREENED_VALUES = 300
_PLACEHOLDERS = ("na", "n/a", "nan", "null", "none", "-", "?", "present", "now", "ongoing")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_SHAPES: dict[Kind, re.Pattern[str]] = {
    "whole": re.compile(r"[+-]?[0-9]+(\.0+)?$"),
    "decimal": re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)? ?%?$"),
    "date": re.compile(
        r"(?i)([a-z]+, )?(\d{4}([-/.]\d\d?){1,2}|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?/\d{4}|\d{4}"
        rf"|(\d\d?[a-z]*[ -])?{_MONTH}[ -](\d\d?[a-z]*,? )?\d{{2,4}})(,?[T ]\d\d?:.*)?$"
    ),
    "record": re.compile(r"""\{\s*["'}]|\[\s*["'{\[\]]"""),  # JSON, or Python's spelling of it
}
_PARTICLES = "of|in|to|by|at|on|with|for|from|near|as|a"
# English verbs, after any namespace: part_of, hasPart, TREATS.
_RELATION_NAME = (
    rf"(^|[:/#])_?((?i:has|is|was)[_ A-Z].*|.+[_ -](?i:{_PARTICLES})|.*[a-z](Of|In|To|By|At|On|With"
    r"|For|From)|[a-z]{2,}([a-rt-z]s|ed)([_ ].*)?|[A-Z]{2,}(S|ED)(_.*)?)$"
)


@dataclass(frozen=True, eq=False)
class Profile:
    index: int
    title: str
    cells: pl.Series  # the sample, with nulls
    sampled_share: float

    @cached_property
    def word(self) -> str:
        return parse_column(self.title).word

    @property
    def has_id_space(self) -> bool:
        return parse_column(self.title).id_space is not None

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        return tokens(self.title)

    @cached_property
    def values(self) -> pl.Series:
        return self.cells.drop_nulls().str.strip_chars()

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(self.values.unique().to_list())

    @cached_property
    def shapes(self) -> frozenset[str]:
        """Its names without their numbers, so that `p12` is like `p7`."""
        return frozenset(map(shape_of, self.names))

    @property
    def distinct(self) -> int:
        return len(self.names)

    @cached_property
    def kind(self) -> Kind:
        screened = self.values.gather_every(len(self.values) // _SCREENED_VALUES + 1)
        given = [text for text in screened if text.lower() not in _PLACEHOLDERS]
        fitting = {kind: sum(has_shape(text, kind) for text in given) for kind in _SHAPES}
        if fitting["whole"] < fitting["decimal"]:  # one fraction shows that all are amounts
            del fitting["whole"]
        for kind, count in fitting.items():
            if count and count >= _MOST * len(given):
                return kind
        return "text"

    @cached_property
    def span(self) -> tuple[float, float]:
        """The least and the greatest of its numbers."""
        numbers = self.values.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
        return (numbers.min(), numbers.max()) if len(numbers) else (0, 0)

    @property
    def is_number(self) -> bool:
        return self.kind in ("whole", "decimal")

    @property
    def is_mostly_figures(self) -> bool:
        """Numbers or dates, in any spelling and with some slips."""
        figures = self.values.str.contains(r"^[0-9][^A-Za-z]*$").sum()
        return self.is_number or self.kind == "date" or 2 * figures >= len(self.values)

    @property
    def is_time(self) -> bool:
        is_unix = self._is_within(*_UNIX_TIMES) and self.span[1] < 3 * self.span[0]
        return self.kind == "date" or is_unix

    @property
    def is_years(self) -> bool:
        return self._is_within(*YEARS)

    @property
    def is_full(self) -> bool:
        """Whether its empty cells are few enough to be slips."""
        return 2 * len(self.values) > len(self.cells)

    @property
    def is_key(self) -> bool:
        """Whether its values are all different, but for a few repeated rows."""
        return self.distinct > max(_MOST * len(self.cells), 2)

    @property
    def numbers_rows(self) -> bool:
        return not self.title and self.kind == "whole" and self.is_key and not self.is_time

    @property
    def may_name(self) -> bool:
        return self.is_full and self.kind in ("text", "whole")

    @cached_property
    def is_prose(self) -> bool:
        spaces = self.values.str.count_matches(" ", literal=True).sum()
        return spaces >= _PROSE_WORDS * len(self.values)

    @cached_property
    def sounds_like_relations(self) -> bool:
        return self.kind == "text" and 2 * self.values.str.contains(_RELATION_NAME).sum() > len(
            self.values
        )

    @property
    def holds_phrases(self) -> bool:
        """`works_at` is a relation, but in a table of records `sales` may be a department."""
        return bool(self.values.str.contains(r"_|[a-z][A-Z]").any())

    @property
    def has_no_proper_names(self) -> bool:
        """Relations are written as `knows` or `ACTED_IN`, where names are as `Paris` or `p12`."""
        return bool(self.values.str.contains(r"^(\p{Ll}\D*|[\p{Lu}_]{4,})$").all())

    def is_fewer(self, *others: "Profile", times: float = 2) -> bool:
        return all(times * self.distinct <= other.distinct for other in others)

    def shares_names(self, other: "Profile") -> bool:
        return self.kind == other.kind == "text" and len(self.names & other.names) > 1

    def overlap(self, other: "Profile") -> float:
        """The share of names that two columns of text have in common; 0 if it is too small."""
        if not self.shares_names(other):
            return 0
        share = len(self.names & other.names) / min(self.distinct, other.distinct)
        # The smaller the sample, the less of an overlap it can show.
        return share if share >= _OVERLAP * self.sampled_share else 0

    def likeness(self, other: "Profile") -> float:
        """From 0 to 1, for whole numbers. They always overlap, so their range and variety count."""
        if not self.kind == other.kind == "whole":
            return 0
        (low, high), (other_low, other_high) = self.span, other.span
        shared = max(min(high, other_high) - max(low, other_low) + 1, 0)
        fewer, more = sorted([self.distinct, other.distinct])
        return shared / (max(high, other_high) - min(low, other_low) + 1) * fewer / more

    def _is_within(self, low: float, high: float) -> bool:
        return self.kind == "whole" and low <= self.span[0] and self.span[1] <= high


def profiles(grid: Grid) -> dict[int, Profile]:
    """Of each column that holds anything, by its index."""
    rows = grid.rows
    sample = rows
    if len(rows) > _SAMPLE_ROWS:
        sample = rows[np.random.default_rng(0).choice(len(rows), _SAMPLE_ROWS, replace=False)]
    return {
        i: Profile(
            i, grid.header[i] if grid.header else "", sample[str(i)], len(sample) / len(rows)
        )
        for i in grid.filled_columns()
    }


def shape_of(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def has_shape(text: str, *kinds: Kind) -> bool:
    return any(_SHAPES[kind].match(text.strip()) for kind in kinds)


def sounds_like_relation(text: str) -> bool:
    return bool(pl.Series([text]).str.contains(_RELATION_NAME).item())
