"""Telling the kinds of source apart, and handing each to its reader."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from kenner.io.readers.addresses import Address
from kenner.io.readers.archives import is_zip, members_of
from kenner.io.readers.content import read_bytes
from kenner.io.readers.files import open_content, open_headed
from kenner.io.readers.folders import is_note, is_partitioned
from kenner.io.readers.graphs.kuzu import is_kuzu_export, kuzu_grids
from kenner.io.readers.graphs.partitions import partition_pieces
from kenner.io.readers.graphs.property_graph import networkx_grids
from kenner.io.readers.graphs.split_headers import Headed
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part
from kenner.io.readers.relational import is_database, open_database
from kenner.io.readers.tables.frames import pandas_grid, polars_grid, rows_grid
from kenner.io.readers.tables.grid import Grid
from kenner.support.errors import InputError
from kenner.support.forks import check_not_forked

# Iterable covers tuples, lists of sources, pandas frames and NetworkX graphs.
Source: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Iterable[Any]


def single_sources(source: Any) -> Iterator[Any]:
    """Take lists of sources apart, into paths, frames, graphs and lists of rows."""
    check_not_forked()
    if isinstance(source, str | os.PathLike):
        if source == "":
            raise InputError("A path is empty. Give the path of a file or folder.")
        yield Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on "~$book.xlsx")
    elif is_table(source):
        yield source
    elif isinstance(source, Iterable) and not _is_no_list(source):
        items = source.tolist() if isinstance(source, np.ndarray) else list(source)
        if not items or _is_row(items[0]):
            yield items
        else:
            for item in items:
                yield from single_sources(item)
    else:
        raise InputError(
            f"Cannot read from a value of type {type(source).__name__}. Give a path, a data frame, "
            "a list of (head, relation, tail) tuples or a NetworkX graph."
        )


def name_of(source: Any) -> str:
    if isinstance(source, Path | Address):
        return str(source)
    if isinstance(source, Headed):
        return str(source.rows)
    if isinstance(source, list):
        return "the list"
    return "the data frame" if _is_frame(source) else "the NetworkX graph"


def is_folder(source: Any) -> bool:
    """Whether `source` is a folder of separate files, rather than one export."""
    is_directory = isinstance(source, Path) and source.is_dir()
    return is_directory and not (is_kuzu_export(source) or is_partitioned(source))


def open_source(source: Any, options: ReadOptions, *, of_facts: bool) -> Sequence[Grid | Part]:
    """The tables of one source, still to be interpreted, or what an RDF file says."""
    if is_database(source):
        return open_database(source, options)
    name = name_of(source)
    if isinstance(source, Headed):
        return open_headed(source, options)
    if isinstance(source, Path):
        return _open_path(source, options, of_facts)
    if isinstance(source, list):
        return [rows_grid(source, name, "Python rows")]
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return [polars_grid(source.lazy().collect(), name)]
    return [pandas_grid(source, name)] if _is_frame(source) else networkx_grids(source, name)


def _open_path(path: Path, options: ReadOptions, of_facts: bool) -> Sequence[Grid | Part]:
    if path.is_dir() and is_kuzu_export(path):
        return list(kuzu_grids(path))
    if path.is_dir() and is_partitioned(path):
        return partition_pieces(path, options, lambda file: _open_path(file, options, of_facts))
    if not is_zip(path):
        return open_content(read_bytes(path), path, options, of_facts=of_facts)
    files = {inner: data for inner, data in members_of(path).items() if not is_note(Path(inner))}
    if len(files) > 1:
        raise InputError(f"{path} holds {len(files):,} files, where one is expected. Unpack it.")
    return [
        piece
        for inner, data in files.items()
        for piece in open_content(data, path / inner, options, of_facts=of_facts)
    ]


def is_table(source: Any) -> bool:
    """Whether iterating over `source` would give something else than its rows."""
    is_networkx = hasattr(source, "is_multigraph")
    return is_networkx or (_is_frame(source) and getattr(source, "ndim", 2) == 2)


def _is_frame(source: Any) -> bool:
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or hasattr(type(source), "iloc")


def _is_no_list(source: Any) -> bool:
    return isinstance(source, bytes | Mapping) or hasattr(source, "read")


def _is_row(item: Any) -> bool:
    if isinstance(item, tuple):
        return True
    if isinstance(item, list | np.ndarray):
        return not any(
            isinstance(field, tuple | list | Mapping | os.PathLike) for field in item[:1]
        )
    return isinstance(item, Mapping)
