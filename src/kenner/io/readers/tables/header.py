"""Finding the header among a table's first rows, and the title above it."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import chain

import polars as pl

from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import counted, listed
from kenner.io.readers.tables.grid import PLACE, Grid, Row, cell, extent, filled
from kenner.io.readers.tables.unusual_header import is_no_part, unusual_header
from kenner.io.readers.tables.vocabulary import (
    ENTITY_ROLES,
    FACT_ROLES,
    SURE_RELATION_WORDS,
    candidates,
    is_reserved,
    names_entities,
    names_facts,
    names_list,
    recognise,
)
from kenner.io.spreadsheet_text import unguarded
from kenner.support.errors import InputError

_SEARCHED_ROWS, _TITLE_ROWS = 30, 5
_RULER = re.compile(r"[-+=|: ]*--[-+=|: ]{3,}")  # under the header of psql, sqlcmd or Markdown
HEADER_DOUBT = "was taken for a header. If it is a fact, pass --no-header."


def with_fact_header(grid: Grid, options: ReadOptions) -> Grid:
    """Split off the header of a table that holds facts or, if its header says so, entities."""
    chosen = {
        name.strip().lower()
        for name in options.columns.values()
        if isinstance(name, str) and not name.isdecimal()
    }

    def is_sure(row: Row) -> bool:
        if chosen and chosen <= {(text or "").strip().lower() for text in row}:
            return True
        roles = recognise(row, FACT_ROLES)
        if len(roles) < 3:
            return False
        # In toy data, `s r t` is a fact.
        return len(row[roles["relation"]] or "") > 1 or not (grid.is_positional or recurs(row))

    def recurs(row: Row) -> bool:
        """The second cell of a fact is its relation, which tends to come again."""
        return row[1] is not None and (grid.rows["1"] == row[1]).sum() > _copies(grid.rows, row)

    def is_likely(row: Row) -> bool:
        relation_between = filled(row) == 3 and candidates(row, SURE_RELATION_WORDS) == [1]
        named = len(recognise(row, FACT_ROLES)) > 1 or names_entities(row) or relation_between
        return named and filled(row) > 1 and not recurs(row)

    if not grid.may_hold_header or grid.rows.is_empty():
        return grid
    if options.header is False:
        return split_header(grid, 0, has_header=False)
    if grid.is_positional:
        return split_header(grid, 0, has_header=options.header or is_sure(grid.rows.row(0)[1:]))
    start, found = _find(grid, is_sure, is_likely)
    if not found and grid.opens_with_header:
        return split_header(grid, 0, has_header=True)
    if not found and (titled := unusual_header(grid, start)):
        start, found = titled[0], True
        if titled[1]:
            return split_header(grid, start, has_header=True)
    elif not found and not options.header and is_no_part(grid, start):
        return split_header(grid, start + 1, has_header=False)
    split = split_header(grid, start, has_header=found or bool(options.header or chosen))
    if (
        options.header
        or not split.header
        or is_sure(split.header)
        or names_entities(split.header[:2])
        or names_entities(split.header)
    ):
        return split
    # As in `source, target, weight`, or with a graph database's own titles.
    if names_facts(split.header[:2]) or any(map(is_reserved, split.header)):
        return split
    place = grid.at(grid.rows[PLACE][start])
    return split.noting(f"{place} ({listed(split.header)}) {HEADER_DOUBT}")


def with_entity_header(grid: Grid) -> Grid:
    """Split off the header of a table that is known to list entities."""

    def is_sure(row: Row) -> bool:
        roles = recognise(row, ENTITY_ROLES)
        return "id" in roles and len(roles) > 1

    def is_likely(row: Row) -> bool:
        return bool({"id", "label"} & set(recognise(row, ENTITY_ROLES)))

    if not grid.may_hold_header or grid.rows.is_empty():
        return grid
    if grid.is_positional:
        return split_header(grid, 0, has_header=is_sure(grid.rows.row(0)[1:]))
    if len(grid.filled_columns()) == 1:
        return split_header(grid, 0, has_header=names_list(grid.rows.row(0)[1:]))
    start, found = _find(grid, is_sure, is_likely)
    return split_header(grid, start, has_header=found)


def _find(
    grid: Grid, is_sure: Callable[[Row], bool], is_likely: Callable[[Row], bool]
) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header."""
    rows = grid.rows.head(_SEARCHED_ROWS).drop(PLACE).rows()
    for i, row in enumerate(rows):
        above = [other for other in rows[:i] if not _is_title(other)]
        if i == first_after_blank(grid.rows) and filled(row) == 2 and names_facts(row):
            above = [other for other in above if filled(other) > 2 or is_likely(other)]
        narrower = all(filled(other) < filled(row) for other in above)
        if is_sure(row) and not narrower and not is_likely(above[0]):
            raise InputError(
                f"{grid.at(grid.rows[PLACE][i])} looks like a header, but full rows stand above "
                "it. Move it to the top or, if it is data, pass --no-header."
            )
        if narrower and (is_sure(row) or (all(filled(r) < 3 for r in above) and is_likely(row))):
            return i, True
    first = next((i for i, row in enumerate(rows) if filled(row) > 1), 0)
    return max(first, _title_rows(grid)), False


def _title_rows(grid: Grid) -> int:
    """The number of rows above a blank one that are narrower than the table, and foreign to it."""
    top = grid.rows.head(_SEARCHED_ROWS)
    rows, start = top.drop(PLACE).rows(), first_after_blank(top)
    above, below = rows[:start], rows[start:]
    if not above or max(map(filled, above)) >= min(map(filled, below)):
        return 0
    return start * {text for row in above for text in row if text}.isdisjoint(chain(*below))


def first_after_blank(rows: pl.DataFrame) -> int:
    """The index of the row below a title and a blank row; 0 if the top has no blank row."""
    steps = rows[PLACE].head(_TITLE_ROWS + 1).diff()
    return next((i for i, step in enumerate(steps) if step and step > 1), 0)


def _is_title(row: Row) -> bool:
    return filled(row) == 1 or (row[0] or "").startswith("# ")


def split_header(grid: Grid, start: int, *, has_header: bool) -> Grid:
    place, *first = grid.rows.row(start)
    if start:
        titles = grid.rows.head(start)[PLACE]
        grid = grid.noting(
            f"{grid.name}: text above the table was set aside ({grid.unit} {listed(titles)})."
        )
    if not has_header:
        return replace(grid, rows=grid.rows.slice(start), how=f"{grid.how}, no header")
    rows = grid.rows.slice(start + 1)
    if (
        grid.unit == "line"
        and rows.height
        and _RULER.fullmatch("".join(filter(None, rows.row(0)[1:])))
    ):
        rows = rows.slice(1)
    if repeats := _copies(rows, first):
        rows = rows.filter(~_equals(first))
        grid = grid.noting(f"{grid.name}: {counted(repeats, 'repeat')} of the header set aside.")
    width = grid.widths.get(place, extent(first))
    if _has_row_names(grid, place):
        first, width = [None, *first[:-1]], width + 1
    if grid.may_be_guarded:
        rows = rows.with_columns(unguarded(pl.exclude(PLACE)))
        first = (
            pl.select(unguarded(pl.lit(pl.Series(first, dtype=pl.String)))).to_series().to_list()
        )
    return replace(
        grid,
        rows=rows,
        how=f"{grid.how}, header in {grid.unit} {place}",
        header=tuple((text or "").strip() for text in first),
        may_hold_header=False,
        widths={place: width} if grid.widths else {},
    )


def _has_row_names(grid: Grid, place: int) -> bool:
    """R's `write.table` numbers the rows, and writes no title above the numbers."""
    below = {width for line, width in grid.widths.items() if line > place}
    if place not in grid.widths or below != {grid.widths[place] + 1}:
        return False
    numbers = grid.rows.filter(pl.col(PLACE) > place)["0"].cast(pl.Int64, strict=False)
    is_numbering = not numbers.has_nulls() and numbers.is_unique().all()
    return is_numbering and grid.widths[place] in grid.filled_columns()


def _equals(row: Row) -> pl.Expr:
    return pl.all_horizontal(cell(i).eq_missing(text) for i, text in enumerate(row))


def _copies(rows: pl.DataFrame, row: Row) -> int:
    first = next(i for i, text in enumerate(row) if text)
    return rows.filter(cell(first) == row[first]).select(_equals(row).sum()).item()
