"""One table that is spread over the folders `column=value/`, as Spark and Hive write it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from kenner.io.readers.folders import entries_of, split_named
from kenner.io.readers.graphs.property_graph import with_column
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part, counted
from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.header import with_fact_header
from kenner.support.errors import InputError

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_SPLIT_COLUMN = re.compile(r"(?i)(data_?)?(split|set|subset|fold)")

Opener = Callable[[Path], Sequence[Grid | Part]]


def partition_pieces(folder: Path, options: ReadOptions, opened: Opener) -> list[Grid | Part]:
    alike: dict[object, list[Grid]] = defaultdict(list)
    pieces: list[Grid | Part] = []
    for path, values in _files(folder, {}):
        if any(_SPLIT_COLUMN.fullmatch(k) and split_named(v) == "test" for k, v in values.items()):
            pieces.append(Part(notices=[f"{path} was not read: it holds test facts."]))
            continue
        for piece in opened(path):
            if not isinstance(piece, Grid):
                pieces.append(piece)
            elif (grid := _with_values(piece, values, options)).rows.height:
                alike[grid.header, grid.width].append(grid)
    for grids in alike.values():
        first, rows = grids[0], pl.concat(grid.rows for grid in grids)
        how = f"{counted(len(grids), 'partition file')}, {first.how}"
        notices = tuple(notice for grid in grids for notice in grid.notices)
        pieces.append(
            replace(first, name=str(folder), how=how, rows=rows, widths={}, notices=notices)
        )
    return pieces


def _files(folder: Path, values: dict[str, str]) -> Iterator[tuple[Path, dict[str, str]]]:
    for path in entries_of(folder):
        column, _, value = map(unquote, path.name.partition("="))
        if path.name.startswith("_"):
            continue
        if not path.is_dir():
            yield path, values
        elif value and not path.is_symlink():
            yield from _files(path, values | {column: value})


def _with_values(grid: Grid, values: dict[str, str], options: ReadOptions) -> Grid:
    grid = with_fact_header(grid, options)
    if values and grid.header is None and grid.rows.height:
        raise InputError(
            f"{grid.name} has no header, so the place of {next(iter(values))!r} among its columns "
            "is not known. Write the files with a header, or pass --header if they have one."
        )
    for column, value in values.items() if grid.rows.height else ():
        if column not in (grid.header or ()):
            grid = with_column(
                grid, column, pl.lit(None if value == _NO_VALUE else value, pl.String)
            )
    return grid
