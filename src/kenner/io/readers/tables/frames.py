"""Typed tables as text: Polars and pandas frames, Parquet files, and Python rows."""

import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from kenner.io.readers.content import damaged
from kenner.io.readers.tables.grid import LIST_MARK, Grid, numbered_rows
from kenner.support.errors import InputError

_GENERATED_TITLE = re.compile(r"(column_?|field_|_c|V)?\d+")
_EXACT_INTEGERS = 2**63


def polars_grid(frame: pl.DataFrame, name: str, how: str = "data frame") -> Grid:
    try:
        cells = frame.select(_column_text(column) for column in frame)
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{name} has a column that cannot be read as text ({reason}). Drop or convert it."
        ) from None
    return _titled(Grid(name, how, numbered_rows(cells)), frame.columns)


def parquet_grid(data: bytes, name: str) -> Grid:
    try:
        frame = pl.read_parquet(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise damaged(name, "a Parquet file", error) from None
    return polars_grid(frame.drop("^__index_level_.*$"), name, "Parquet")


def pandas_grid(frame: Any, name: str) -> Grid:
    """Column by column, since `polars.from_pandas` needs pyarrow for text."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    cells = {}
    for i, (_, column) in enumerate(frame.items()):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufb":
            cells[str(i)] = _column_text(pl.Series(column.to_numpy()))
        else:
            cells[str(i)] = texts(column.astype(object).where(column.notna(), None).tolist())
    grid = Grid(name, "data frame", numbered_rows(pl.DataFrame(cells)))
    return _titled(grid, [str(title) for title in frame.columns])


def rows_grid(rows: Sequence[Any], name: str, how: str, places: pl.Series | None = None) -> Grid:
    """Rows that are all sequences, or all mappings from column name to value."""
    unit = "row" if places is None else "line"
    keyed = bool(rows) and isinstance(rows[0], Mapping)
    kinds = Mapping if keyed else (tuple, list, np.ndarray)
    for i, row in enumerate(rows):
        if not isinstance(row, kinds):
            raise InputError(
                f"{name}, {unit} {i + 1 if places is None else places[i]}: {row!r:.60} is not a "
                f"{'record' if keyed else 'list of fields'}. Give every row the same form."
            )
    if keyed:
        keys = list(dict.fromkeys(key for row in rows for key in row))
        columns = ([row.get(key) for row in rows] for key in keys)
    else:
        width = max(map(len, rows), default=0)
        columns = ([row[i] if i < len(row) else None for row in rows] for i in range(width))
    try:
        cells = pl.DataFrame({str(i): texts(column) for i, column in enumerate(columns)})
    except UnicodeEncodeError as error:
        raise InputError(f"{name}: {error.object!r:.60} is not valid Unicode. Mend it.") from None
    grid = Grid(name, how, numbered_rows(cells, places), unit)
    if keyed:
        return replace(grid, header=tuple(map(str, keys)))
    return replace(grid, may_hold_header=True, is_positional=True)


def texts(values: Iterable[Any]) -> pl.Series:
    return pl.Series([v if type(v) is str else as_text(v) for v in values], dtype=pl.String)


def as_text(value: Any) -> str | None:
    """A value as a person would write it: 7 for 7.0, and nothing for NaN."""
    if value is None:
        return None
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return None
        if float(value).is_integer() and abs(float(value)) < _EXACT_INTEGERS:
            return str(int(value))
    if isinstance(value, list | set | frozenset | np.ndarray):
        items = list(filter(None, map(as_text, value)))
        return LIST_MARK.join(sorted(items) if isinstance(value, set | frozenset) else items)
    return str(value)


def _column_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        column = column.fill_nan(None)
        whole = column.cast(pl.Int64, strict=False)
        is_whole = (whole == column).fill_null(False)
        return whole.cast(pl.String).zip_with(is_whole, column.cast(pl.String))
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration):
        return texts(column.to_list()).alias(column.name)
    return column.cast(pl.String)


def _titled(grid: Grid, titles: Sequence[str]) -> Grid:
    generated = all(_GENERATED_TITLE.fullmatch(title) for title in titles)
    if generated:
        return replace(grid, may_hold_header=True, is_positional=True)
    return replace(grid, header=tuple("" if t.startswith("Unnamed: ") else t for t in titles))
