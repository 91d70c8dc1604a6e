"""The tables of a source and their columns, for someone who corrects their mapping."""

from pathlib import Path
from typing import Any

import polars as pl

from kenner.io.readers.archives import is_zip, read_archive
from kenner.io.readers.content import read_bytes
from kenner.io.readers.folders import sort_folder
from kenner.io.readers.formats import format_of
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part
from kenner.io.readers.relational import is_database
from kenner.io.readers.relational.inference import infer, is_secret
from kenner.io.readers.relational.mapping import to_data
from kenner.io.readers.relational.table import Table, table_of
from kenner.io.readers.sources import is_folder, open_source
from kenner.io.readers.tables.grid import Grid
from kenner.support.errors import InputError

_EXAMPLES, _CELL_SHOWN, _ROWS_SEARCHED = 3, 40, 200


def outline(source: Path, options: ReadOptions) -> list[dict[str, Any]]:
    """Each table's `name`, `rows`, `columns` and default `mapping`, related or not.

    A column has a `name` and `examples`, but none if it is named like a password.
    """
    if not (tables := _tables(source, options)):
        raise InputError(f"{source} holds no table with a header, so there is nothing to map.")
    mappings = infer(tables)
    data = to_data(mappings)
    outlines = []
    for table in tables:
        own = mappings[table.name]
        cells = table.cells(own.empty)
        columns = [
            {"name": column.name, "examples": [] if is_secret(column.name) else _some(column)}
            for column in cells.head(_ROWS_SEARCHED)
        ]
        outlines.append(
            {"name": table.name, "rows": cells.height, "columns": columns}
            | {"mapping": data[table.name]}
        )
    return outlines


def _some(column: pl.Series) -> list[str]:
    distinct = column.drop_nulls().unique(maintain_order=True)
    return [text[:_CELL_SHOWN] for text in distinct.head(_EXAMPLES)]


def _tables(source: Path, options: ReadOptions) -> list[Table]:
    if is_database(source):
        from kenner.io.readers.relational.database import database_tables

        return database_tables(source, None)[0]
    if is_zip(source):
        found: list[Table] = []

        def read(top: Path) -> list[Part]:
            found.extend(_tables(top, options))
            return []

        read_archive(source, read)
        return found
    if is_folder(source):
        files = sort_folder(source, any_ending=options.format is not None)
        paths = sorted(p for use in ("other", "entities", "relations", "types") for p in files[use])
        return [table for path in paths for table in _tables(path, options)]
    if (options.format or format_of(source)) == "xlsx":
        from kenner.io.readers.workbook import sheets_of

        grids = [*sheets_of(read_bytes(source), str(source), options.sheet).values()]
    else:
        grids = [p for p in open_source(source, options, of_facts=True) if isinstance(p, Grid)]
    return [table for grid in grids if (table := table_of(grid))]
