"""A table with named columns of text, and what its database declares about it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from kenner.io.readers.formats import format_of
from kenner.io.readers.relational.mapping import Reference
from kenner.io.readers.tables.grid import PLACE, Grid, Row, cell, extent, filled
from kenner.io.readers.tables.header import first_after_blank, split_header
from kenner.io.readers.tables.rows import without_totals
from kenner.io.readers.tables.vocabulary import tokens
from kenner.support.caching import cached_property

_SEARCHED_ROWS, _TITLE_ROWS = 30, 5
_EMPTY_MARKS = ["NULL", "null", "\\N", "NaN", "nan", "N/A", "n/a", "#N/A", "NA"]
_SHEET = re.compile(r".*, sheet ['\"](.*)['\"]")
_VALUE = re.compile(r"[\W\d_]+|.*://.*|.{100,}", re.DOTALL)  # a number, a date, an IRI or prose


@dataclass(frozen=True)
class Declared:
    key: list[str] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)
    schema: str = ""
    unquoted: list[str] = field(default_factory=list)
    binary: list[str] = field(default_factory=list)
    required: list[str] = field(default_factory=list)  # not null, and with no default


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    grid: Grid  # with its header split off
    declared: Declared = field(default_factory=Declared)

    @cached_property
    def columns(self) -> dict[str, int]:
        """The place of each column that has a name."""
        return {title: i for i, title in enumerate(self.header) if title}

    @property
    def header(self) -> tuple[str, ...]:
        return self.grid.header or ()

    @cached_property
    def is_misshapen(self) -> pl.Expr:
        """Rows with too many fields or too few, whose cells may stand in the wrong columns."""
        grid, width = self.grid, extent(self.header)
        if grid.unit != "line" or grid.width == width or grid.rows.is_empty():
            return pl.col(PLACE).is_null()
        if grid.field_counts is None:  # a spreadsheet pads all lines to the longest
            is_column = 2 * grid.rows[str(width)].count() > grid.rows.height
            return pl.col(PLACE).is_null() if is_column else cell(width).is_not_null()
        counts = pl.DataFrame(list(grid.field_counts().items()), [PLACE, "fields"], orient="row")
        counts = counts.filter(pl.col(PLACE).is_in(grid.rows[PLACE].implode()))
        usual = pl.col("fields").min().clip(width)  # some programs end each line with a separator
        return pl.any_horizontal(
            pl.col(PLACE).is_in(counts.filter(pl.col("fields") != usual)[PLACE].implode()),
            *(cell(i).is_not_null() for i in range(width, grid.width)),
        )

    @cached_property
    def empty_marks(self) -> list[str]:
        """The texts that this table writes for an empty cell."""
        cells = [cell(i) for i in self.columns.values()]
        marks = self.grid.rows.select(
            c.filter(c.is_in(_EMPTY_MARKS)).unique().implode() for c in cells
        )
        found = dict(zip(marks.columns, marks.row(0), strict=True))
        others = (
            pl.col(i).filter(~pl.col(i).is_in(_EMPTY_MARKS)) for i in found if "NA" in found[i]
        )
        # Among codes in capitals, NA is Namibia or North America.
        are_codes = [c.str.contains("^[A-Z]{2,5}$").all() & (c.len() > 0) for c in others]
        values = {"NA"} if are_codes and any(self.grid.rows.select(are_codes).row(0)) else set()
        return sorted({mark for own in found.values() for mark in own} - values)

    def cells(self, empty: list[str]) -> pl.DataFrame:
        """The well-formed rows by column name, with null for the `empty` marks and 7 for 7.0."""
        rows = self.grid.rows.filter(~self.is_misshapen).select(
            pl.when(~cell(i).is_in(empty)).then(cell(i)) for i in self.columns.values()
        )
        # pandas writes a column of whole numbers so, once one of its cells is empty.
        are_floats = rows.select(pl.all().str.contains(r"^-?\d+\.0$").all())
        floats = [column.name for column in are_floats if column.item()]
        rows = rows.with_columns(pl.col(floats).str.strip_suffix(".0"))
        rows.columns = list(self.columns)
        return rows


def table_of(grid: Grid) -> Table | None:
    """The grid as a table, unless its columns have no names."""
    is_open = grid.header is None and grid.may_hold_header and not grid.is_positional
    if is_open and (start := _header_place(grid.rows.head(_SEARCHED_ROWS))) is not None:
        grid = split_header(grid, start, has_header=True)
    if not any(grid.header or ()):
        return None
    return Table(_table_name(grid.name), without_totals(grid) if grid.rows.height else grid)


def top_of(grid: Grid) -> Table | None:
    """As `table_of`, but with only the first rows, and so at no cost."""
    return table_of(replace(grid, rows=grid.rows.head(_SEARCHED_ROWS)))


def _header_place(top: pl.DataFrame) -> int | None:
    """The first row that is no title, if it is a header."""
    rows = top.drop(PLACE).rows()
    widest = max(map(filled, rows), default=0)
    wide = [
        i
        for i, row in enumerate(rows)
        if filled(row) >= min(widest, max(2, widest / 2)) and not (row[0] or "").startswith("# ")
    ]
    if not wide:
        return None
    first = wide[0]
    # A title may have several cells. Of these three signs of a header below it, two must hold.
    for i in wide[1:_TITLE_ROWS]:
        is_wider = filled(rows[i]) > max(map(extent, rows[:i]))
        signs = is_wider + (i == first_after_blank(top)) + _names_key(rows[i])
        if signs > 1 and not _names_key(rows[first]) and _is_header(rows[i], rows[i + 1 :]):
            return i
    return first if _is_header(rows[first], rows[first + 1 :]) else None


def _names_key(row: Row) -> bool:
    return any(tokens(title or "")[-1:] == ("id",) for title in row)


def _is_header(row: Row, below: Sequence[Row]) -> bool:
    titles = [title.strip() for title in row if title]
    values = {text for other in below if other != row for text in other}
    # `G12` above `G13` is a value, and so is a word that comes again.
    shapes = {re.sub(r"\d+", "0", text) for text in values if text}
    like_values = sum(
        bool(_VALUE.fullmatch(title)) or re.sub(r"\d+", "0", title) in shapes for title in titles
    )
    return 4 * like_values < len(titles)


def _table_name(source: str) -> str:
    if sheet := _SHEET.fullmatch(source):
        return sheet[1]
    path = Path(source)
    if not format_of(path):
        return path.stem.removeprefix("the ")
    while format_of(path):
        path = Path(path.stem)
    return path.name
