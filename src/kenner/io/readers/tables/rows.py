"""Tidying a table's rows: each has the fields it needs, and none is a total."""

import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import mode

import polars as pl

from kenner.io.readers.part import counted, listed
from kenner.io.readers.tables.grid import PLACE, Grid, cell, extent, filled
from kenner.io.readers.tables.profiles import ROWS_TO_JUDGE_BY, Profile
from kenner.io.readers.tables.vocabulary import parse_column

_TOTAL = (
    r"(?i)^\s*(((grand|sub|overall)[ -]?)?totals?( (rows|general|count))?|sum|summe|gesamt\w*"
    r"|totaa?le?|average|\(\d+ rows?( affected)?\))\s*(:[\s\d.,]*)?$"
)
_FIGURE = r"^\W*(\d[\d\W]*( \p{L}+)?)?$"  # 1,234.50, $20, 57 rows, or a dash
_NOTE = re.compile(r": |( \S+){3}")
_QUOTED = r'^"(.*[^"\s].*)"$'
_FLOAT_ID = r"^([0-9]+)[.,]0$"


def without_totals(grid: Grid) -> Grid:
    """Rows with a word such as "Total" and otherwise only figures, if last or not full.

    Any other name in the row shows that it is a fact, perhaps about the company Total.
    """
    columns = grid.filled_columns()
    if len(columns) < 2:
        return grid
    grid = _without_footnote(grid)
    cells = [cell(i) for i in columns]
    is_last = pl.col(PLACE) == grid.rows[PLACE][-1]
    has_gaps = any(grid.rows[str(i)].has_nulls() for i in columns)
    suspects = grid.rows if has_gaps else grid.rows.tail(1)
    first = pl.coalesce(cells)
    totals = suspects.filter(is_last | pl.any_horizontal(c.is_null() for c in cells)).filter(
        first.str.contains(_TOTAL)
    )
    if totals.is_empty():
        return grid
    places = totals.filter(
        pl.all_horizontal(c.is_null() | (c == first) | c.str.contains(_FIGURE) for c in cells)
    )[PLACE]
    if places.is_empty():
        return grid
    return replace(grid, rows=grid.rows.filter(~pl.col(PLACE).is_in(places.implode()))).noting(
        f"{grid.name}: {counted(len(places), 'total')} set aside ({grid.unit} {listed(places)})."
    )


def _without_footnote(grid: Grid) -> Grid:
    """A last line of several words, such as `Source: survey`, below a blank one."""
    if grid.rows.height < 2:
        return grid
    (before, *full), (place, *row) = grid.rows.tail(2).rows()
    is_note = filled(row) == 1 < filled(full) and _NOTE.search(row[0] or "")
    if place == before + 1 or not is_note:
        return grid
    return replace(grid, rows=grid.rows.head(-1)).noting(
        f"{grid.name}: text below the table was set aside ({grid.unit} {place})."
    )


def without_padding(grid: Grid, columns: Sequence[Profile], head: Profile, tail: Profile) -> Grid:
    """Undo what programs add to names: aligning spaces, Neo4j Browser's quotes, pandas' 7.0."""
    padded = [cell(c.index).str.strip_chars() for c in columns if _is_padded(c)]
    grid = replace(grid, rows=grid.rows.with_columns(padded))
    texts = [column for column in columns if column.kind == "text"]
    if grid.header and len(texts) > 1 and all(c.values.str.contains(_QUOTED).all() for c in texts):
        bare = (cell(column.index).str.replace(_QUOTED, "$1") for column in texts)
        grid = replace(grid, rows=grid.rows.with_columns(bare))
    for column, other in ((head, tail), (tail, head)):
        if example := _decimal_id(column, other):
            whole = cell(column.index).str.replace(_FLOAT_ID, "$1")
            grid = replace(grid, rows=grid.rows.with_columns(whole)).noting(
                f"{grid.name}: the ids in {grid.title(column.index)} were written as decimals, so "
                f"{example} was read as {example[:-2]}."
            )
    return grid


def _decimal_id(column: Profile, other: Profile) -> str | None:
    """One such as 7.0, if most are so and, unlike versions, are like the names at the other end."""
    decimals = column.values.filter(column.values.str.contains(_FLOAT_ID))
    has_fractions = column.kind == "decimal" and len(decimals) < len(column.values)
    if 2 * len(decimals) <= len(column.values) or has_fractions:
        return None
    if any(name.isdecimal() for name in column.names):
        return None
    is_alike = other.kind == "whole" or any(name[:-2] in other.names for name in decimals)
    return decimals[0] if is_alike else None


def _is_padded(column: Profile) -> bool:
    written = column.cells.drop_nulls()
    padded = written != column.values
    if not padded.any():
        return False
    is_regular = padded.all() or written.str.len_chars().n_unique() == 1
    return column.kind == "whole" or (is_regular and len(written) >= ROWS_TO_JUDGE_BY)


def complete_rows(grid: Grid, needed: dict[str, int], *, skip: bool) -> Grid:
    """`grid` without rows that lack a `needed` cell or run over; an error unless told to skip."""
    usual = mode(grid.widths.values()) if grid.widths else grid.width
    width = max(usual, max(needed.values()) + 1)
    bad = pl.any_horizontal(
        *(cell(i).is_null() for i in needed.values()),
        *(cell(i).is_not_null() for i in range(width, grid.width)),
    )
    is_short = any(grid.rows[str(i)].has_nulls() for i in needed.values())
    if not is_short and not any(grid.rows[str(i)].count() for i in range(width, grid.width)):
        return grid
    index = grid.rows.select(bad.arg_true().first()).item()
    if index is None:
        return grid
    row = grid.rows.row(index)[1:]
    found = extent(row)
    if found > width:
        fault = f"expected {width} fields, found more: a name may hold the separator"
    else:
        role = next(role for role, i in needed.items() if row[i] is None)
        fault = f"the {role} ({grid.title(needed[role])}) is empty"
        if found <= needed[role]:
            fault = f"expected {width} fields, found {found}: {fault}"
    if grid.unit == "line" and any(text and '"' in (text[0], text[-1]) for text in row):
        fault += " (if the fields of a TSV file are quoted, pass --format csv)"
    return grid.without_bad_rows(bad, fault, skip=skip)


def entity_ids(grid: Grid, column: int) -> pl.Expr:
    """A column of ids. Those of a Neo4j ID space get its name in front, as in `Film:12`."""
    space = parse_column(grid.header[column]).id_space if grid.header else None
    return f"{space}:" + cell(column) if space else cell(column)
