"""What the values of a column are like."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from kenner.io.readers.relational.words import ends_in
from kenner.io.readers.tables.profiles import has_shape
from kenner.support.caching import cached_property

_SAMPLE = 200
_FEW = 5_000  # values, which sets compare sooner than Polars starts a query
_LONGEST_NAME = 100  # characters, on average
_NUMBER = re.compile(
    r"[$€£¥]?\s*[+-]?(\d+|\d{1,3}([,.' ]\d{3})+)?([.,]\d+)?([eE][+-]?\d+)?\s*[$€£¥%]?$"
)
_WHOLE, _CLOCK = re.compile(r"-?\d+$"), re.compile(r"\d\d?:\d\d")
_BYTES = re.compile(r"(0x|\\x|X')[0-9A-Fa-f]{64}")
_MOST = 0.9
_QUANTITIES = "count quantity qty amount price total cost age year size rating score level"


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    values: pl.Series  # distinct and sorted, so that the order of rows decides nothing
    filled: int
    has_gaps: bool
    repeated: int  # cells whose value is in another cell too

    @classmethod
    def of(cls, column: pl.Series) -> "Profile":
        counts = column.drop_nulls().rename("value").value_counts().sort("value")
        repeated = counts.filter(pl.col("count") > 1)["count"].sum()
        return cls(column.name, counts["value"], column.count(), column.has_nulls(), int(repeated))

    @property
    def distinct(self) -> int:
        return len(self.values)

    @cached_property
    def _sample(self) -> list[str]:
        return [text.strip() for text in self.values[:: self.distinct // _SAMPLE + 1]]

    def _mostly(self, fits: Callable[[str], object]) -> bool:
        return sum(map(bool, map(fits, self._sample))) >= _MOST * len(self._sample) > 0

    @cached_property
    def kind(self) -> str:
        """One of "bytes", "date", "number" and "text". A code such as 01234 is text."""
        if self._mostly(_BYTES.match):
            return "bytes"
        if self._mostly(_NUMBER.match):
            return "text" if self.values.str.contains(r"^0\d+$").any() else "number"
        is_date = self._mostly(lambda text: has_shape(text, "date") or _CLOCK.match(text))
        return "date" if is_date else "text"

    @cached_property
    def is_whole(self) -> bool:
        return self._mostly(_WHOLE.match)

    @cached_property
    def counts_up(self) -> bool:
        """Whether the values are whole numbers with few gaps, as serial numbers are."""
        numbers = self.values.cast(pl.Int64, strict=False).drop_nulls().sort()
        return len(numbers) == self.distinct > 0 and numbers[-1] - numbers[0] < 2 * self.distinct

    @property
    def is_quantity(self) -> bool:
        return self.kind == "number" and (not self.is_whole or ends_in(self.name, _QUANTITIES))

    @cached_property
    def is_long(self) -> bool:
        return sum(map(len, self._sample)) > _LONGEST_NAME * len(self._sample)

    def shared_with(self, other: "Profile") -> int:
        """How many distinct values both have."""
        if max(self.distinct, other.distinct) <= _FEW:
            return len(self._set & other._set)
        fewer, more = sorted([self.values, other.values], key=len)
        return int((more.gather(more.search_sorted(fewer).clip(0, len(more) - 1)) == fewer).sum())

    @cached_property
    def _set(self) -> frozenset[str]:
        return frozenset(self.values.to_list())


Profiles = dict[str, Profile]  # by column
