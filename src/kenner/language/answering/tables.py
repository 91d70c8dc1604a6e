"""One table of an index, with its cells as names, numbers and dates."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from kenner.io.readers.tables.attributes import with_kinds
from kenner.language.indexing.contents import Index
from kenner.language.mentions import keys_for
from kenner.support.caching import cached_property

_SUMMARY = r"(?i)^((grand |sub-?)?totals?|sum|average|mean)\W*$"
_CODES = re.compile(r"(?i:(^|[ _])(id|no|nr|number|code)\.?$)|#|[a-z]I[dD]$")
_UNIT = r"^[^\p{L}]*\d\s*(\p{L}{1,5}\.?)$"


class Values(NamedTuple):
    numbers: np.ndarray  # (rows,) NaN where there is none; a date counts in days
    years: np.ndarray | None  # the same, if the column holds dates or years
    doubts: list[str]


class Table:
    def __init__(self, index: Index, rows: range) -> None:
        first = index[rows.start]
        self.header, self.heading, self.source = list(first.header), first.heading, first.file
        cells = index.chunks["cells"][rows.start : rows.stop]
        is_data = _are_data(cells)
        self.rows = np.arange(rows.start, rows.stop)[is_data.to_numpy()]
        self.cells = [
            cells.filter(is_data).list.get(n).alias("value") for n in range(len(self.header))
        ]
        self.values = cache(self._parsed)

    @cached_property
    def keys(self) -> list[pl.Series]:
        """The cells' folded words, by column."""
        keys = keys_for(pl.concat(self.cells))
        return [keys.slice(n * len(self.rows), len(self.rows)) for n in range(len(self.cells))]

    @cached_property
    def subject_column(self) -> int:
        """The column that says what a row is about: the first one of mostly distinct words."""
        worded = [
            column
            for column, cells in enumerate(self.cells)
            if 2 * cells.str.contains(r"^\D*\p{L}\p{L}").sum() > len(cells)
        ]
        distinct = [n for n in worded if self.cells[n].n_unique() >= 0.8 * len(self.rows)]
        return [*distinct, *worded, 0][0]

    def subjects(self) -> Iterator[tuple[str, str]]:
        """The cells of the subject column, each with its folded words."""
        return zip(self.cells[self.subject_column], self.keys[self.subject_column], strict=True)

    def holds_codes(self, column: int) -> bool:
        """Numbers that name things, and are never added up."""
        return bool(_CODES.search(self.header[column]))

    def _parsed(self, column: int) -> Values | None:
        """None for a column of text."""
        cells, name = self.cells[column], self.header[column]
        if cells.str.extract(_UNIT).drop_nulls().n_unique() == 1:  # one unit, as in "12 kg"
            cells = cells.str.replace(r"(\d)\s*\p{L}{1,5}\.?$", "$1")
        given = (
            cells.to_frame()
            .with_row_index()
            .filter(pl.col("value") != "")
            .with_columns(
                attribute=pl.lit(name),
                kind=pl.lit(None, pl.String),
                number=pl.lit(None, pl.Float64),
            )
        )
        typed, doubts = with_kinds(given)
        if (typed := typed.drop_nulls("number")).is_empty():
            return None
        numbers = np.full(len(cells), np.nan)
        numbers[typed["index"].to_numpy()] = typed["number"].to_numpy()
        if typed["kind"][0] == "date":
            days = pl.Series(numbers, nan_to_null=True).floor().cast(pl.Int32).cast(pl.Date)
            return Values(numbers, days.dt.year().cast(pl.Float64).to_numpy(), doubts)
        are_years = typed["value"].str.contains(r"^(1[0-9]|20)\d\d$").all()
        return Values(numbers, numbers if are_years else None, doubts)


def _are_data(rows: pl.Series) -> pl.Series:
    """Rows of totals, of units under the header, or of marks alone must not be counted."""
    opening = rows.list.eval(pl.element().filter(pl.element() != "")).list.first()
    line = rows.list.join(" ")
    are_data = line.str.contains(r"[\p{L}\p{N}]") & ~opening.str.contains(_SUMMARY)
    has_digit = line.str.contains(r"\d")
    if len(rows) > 1 and not rows[0][0] and not has_digit[0] and (has_digit | ~are_data)[1:].all():
        are_data[0] = False
    return are_data


table_of = lru_cache(maxsize=8)(Table)
