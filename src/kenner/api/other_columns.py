"""The columns of a user's table that `score` does not read, and passes on beside its own."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl
import polars.selectors as cs

from kenner.graph.graph import Graph
from kenner.io import changes
from kenner.io.readers import ReadOptions, Source
from kenner.io.readers.sources import is_table
from kenner.io.writers.cells import as_polars

_MARK = "other:"  # before their titles, in the rows that the reader gives
_RENAMED = "_input"
_NEGATED = "negated"


def read(graph: Graph, source: Source, options: ReadOptions) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every row's fact, and the other columns under the user's titles."""
    rows = changes.read_rows(graph, source, replace(options, other_columns=True), every_row=True)
    marked = cs.starts_with(_MARK)
    others = rows.select(marked).rename(lambda name: name.removeprefix(_MARK))
    is_frame = is_table(source) and hasattr(source, "columns")
    given = as_polars(source) if is_frame and others.width else pl.DataFrame()
    originals = given.columns if given.height == rows.height else []
    typed = (given[own.name] if own.name in originals else _typed(own) for own in others)
    others = others.with_columns(typed)
    if _NEGATED in rows.columns and _NEGATED not in others.columns and rows[_NEGATED].any():
        # However the table said so, a script must not add these rows.
        others = pl.DataFrame([rows[_NEGATED].fill_null(False), *others])
    return rows.drop(marked, _NEGATED, strict=False), others


def beside(batches: Iterable[pl.DataFrame], others: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Results in the order of the rows, followed by those rows' `others`."""
    start = 0
    for batch in batches:
        taken = {*batch.columns, "reasons"}
        yield batch.hstack(_renamed(others.slice(start, batch.height), taken).get_columns())
        start += batch.height


def _typed(text: pl.Series) -> pl.Series:
    """As numbers if that changes no cell, which it would for 007 or 1.50."""
    for dtype in (pl.Int64, pl.Float64):
        numbers = text.cast(dtype, strict=False)
        is_exact = numbers.cast(pl.String).eq_missing(text).all()
        if text.count() and is_exact and (numbers.abs() < 2**53).all():  # as JSON readers hold
            return numbers
    return text


def _renamed(others: pl.DataFrame, taken: set[str]) -> pl.DataFrame:
    names = {}
    for title in taken.intersection(others.columns):
        names[title] = title + _RENAMED
        while names[title] in others.columns:
            names[title] += _RENAMED
    return others.rename(names)
