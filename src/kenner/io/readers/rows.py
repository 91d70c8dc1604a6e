"""Checking that each row has the fields it needs, and no more than the table has."""

from statistics import mode

import polars as pl

from kenner.io.readers.grid import Grid, cell, extent
from kenner.io.readers.vocabulary import parse_column


def complete_rows(grid: Grid, needed: dict[str, int], *, skip: bool) -> Grid:
    """`grid` without rows that lack a `needed` cell or run over; an error unless told to skip."""
    usual = mode(grid.widths.values()) if grid.widths else grid.width
    width = max(usual, max(needed.values()) + 1)
    bad = pl.any_horizontal(
        *(cell(i).is_null() for i in needed.values()),
        *(cell(i).is_not_null() for i in range(width, grid.width)),
    )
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
