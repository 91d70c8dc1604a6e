"""Telling the kinds of source apart, and handing each to its reader."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from kenner.io.readers.content import read_bytes
from kenner.io.readers.delimited import read_delimited
from kenner.io.readers.formats import format_of
from kenner.io.readers.frames import pandas_grid, parquet_grid, polars_grid, rows_grid
from kenner.io.readers.grid import Grid
from kenner.io.readers.json_tables import json_grids
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part
from kenner.io.readers.property_graph import graphml_grids, networkx_grids
from kenner.support.errors import InputError
from kenner.support.forks import check_not_forked

# Iterable covers tuples, lists of sources, pandas frames and NetworkX graphs.
Source: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Iterable[Any]

_OPENING_BYTES = 1 << 16
_XML_OPENING = re.compile(rb"(\xef\xbb\xbf)?\s*<([?!]|[\w:.-]+\s)")
_JSON_LD_KEY = re.compile(rb'"@(context|graph|id)"\s*:')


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
    if isinstance(source, Path):
        return str(source)
    if isinstance(source, list):
        return "the list"
    return "the data frame" if _is_frame(source) else "the NetworkX graph"


def open_source(source: Any, options: ReadOptions, *, of_facts: bool) -> Sequence[Grid | Part]:
    """The tables of one source, still to be interpreted, or what an RDF file says."""
    name = name_of(source)
    if isinstance(source, Path):
        return _open_file(source, options, of_facts)
    if isinstance(source, list):
        return [rows_grid(source, name, "Python rows")]
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return [polars_grid(source.lazy().collect(), name)]
    return [pandas_grid(source, name)] if _is_frame(source) else networkx_grids(source, name)


def _open_file(path: Path, options: ReadOptions, of_facts: bool) -> Sequence[Grid | Part]:
    data, name = read_bytes(path), str(path)
    if not data or data.isspace():
        return []
    match form := _format(path, data, options):
        case "csv" | "tsv" | "txt":
            return [read_delimited(data, name, form, options)]
        case "parquet":
            return [parquet_grid(data, name)]
        case "json" | "jsonl":
            return json_grids(data, name)
        case "graphml":
            return graphml_grids(data, name)
        case "xlsx":
            from kenner.io.readers.workbook import workbook_grids

            return workbook_grids(data, name, options.sheet, of_facts=of_facts)
        case _:
            from kenner.io.readers.rdf import read_rdf

            return [read_rdf(data, name, form)]


def _format(path: Path, data: bytes, options: ReadOptions) -> str:
    """As given, or by the file's ending; some endings are shared by several formats."""
    form = options.format or format_of(path) or "txt"
    if form == "xml":
        return "graphml" if b"<graphml" in data[:_OPENING_BYTES] else "rdfxml"
    if form == "json" and _JSON_LD_KEY.search(data):
        return "jsonld"
    if form == "rdfxml" and not options.format and not _XML_OPENING.match(data):
        return "turtle"  # as many .owl files are
    return form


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
