"""How files are read: their graph, some of its facts, and the top of their first table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from kenner.graph.graph import Graph
from kenner.io.readers import ReadOptions, Source, read_tables
from kenner.io.readers.folders import sort_folder
from kenner.io.readers.outline import outline
from kenner.io.readers.relational import is_database
from kenner.io.readers.relational.conversion import describes_a_table
from kenner.io.readers.relational.mapping import to_text
from kenner.io.readers.sources import open_source
from kenner.io.readers.tables.grid import PLACE, Grid
from kenner.io.readers.tables.header import with_fact_header
from kenner.support.errors import KennerError

_ROWS_SHOWN, _COLUMNS_SHOWN, _CELL_SHOWN = 6, 60, 200


def read_graph(*sources: Source, entities: Source | None = None, options: ReadOptions) -> Graph:
    """As `kenner.read`, with its options in one piece."""
    return Graph.from_tables(read_tables(*sources, entities=entities, options=options))


def mapping_text(graph: Graph) -> str:
    """How the graph's relational tables were read, as a file for `ReadOptions.mapping`."""
    return to_text(graph.mapping)


def mappable_tables(source: Path, options: ReadOptions) -> list[dict[str, Any]]:
    """Each table with its columns, and the mapping that it would get as a relational one."""
    return outline(source, options)


def relation_examples(graph: Graph) -> pl.DataFrame:
    """By label: each relation, its number of facts, and a head and a tail. The largest first."""
    ids = graph.name(graph.facts)["relation"].alias("id")
    return (
        graph.name(graph.facts, labels=True)
        .group_by(ids)
        .agg(pl.first("relation"), pl.len().alias("facts"), pl.first("head", "tail"))
        .sort("facts", "id", descending=True)
        .drop("id")
    )


def first_table(
    source: Path,
    options: ReadOptions,
    understood: Sequence[str],
    uses: Sequence[str] = ("train", "other", "relations"),
) -> dict[str, Any] | None:
    """The top of the first table of facts, and the role that each of its columns was given.

    Of a folder, that is the first file with one of these `uses`.
    """
    if is_database(source) or any(map(describes_a_table, understood)):
        return None
    if source.is_dir():
        files = sort_folder(source, any_ending=options.format is not None)
        source = next((path for use in uses for path in files[use]), source)
    try:
        grids = [p for p in open_source(source, options, of_facts=True) if isinstance(p, Grid)]
        grids = [with_fact_header(grid, options) for grid in grids]
    except KennerError:
        return None
    lines = {line.partition(": ")[0]: line for line in understood if "; head = " in line}
    if (grid := next((g for g in [*(g for g in grids if g.name in lines), *grids]), None)) is None:
        return None
    columns = range(min(grid.width, _COLUMNS_SHOWN))
    rows = grid.rows.drop(PLACE).head(_ROWS_SHOWN).rows()
    return {
        "file": source.name,
        "columns": [(grid.header and grid.header[i]) or f"column {i + 1}" for i in columns],
        "rows": [[(row[i] or "")[:_CELL_SHOWN] for i in columns] for row in rows],
        "roles": {
            role: i + 1
            for role in ("head", "relation", "tail", "time", "weight", "truth")
            for i in columns
            if re.search(f" {role} = {re.escape(grid.title(i))}[,;]", lines.get(grid.name, ""))
        },
    }
