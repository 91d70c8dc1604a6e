"""JSON and JSON Lines: a graph in one of the known forms, or else rows."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import polars as pl

from kenner.io.readers.graphs.json_graphs import json_graph_grids, name_in
from kenner.io.readers.graphs.neo4j_json import neo4j_grids
from kenner.io.readers.limits import check_json_depth
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.tables.frames import rows_grid
from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.vocabulary import FACT_ROLES, names_entities, recognise
from kenner.support.errors import InputError

# Numbers stay as they are written, since they may be names: 1.10 is not 1.1. But 7.0 is 7.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=lambda text: text.removesuffix(".0"), parse_constant=lambda _: None
)
_VALUE_START = re.compile(r"\S")
_MOST_PAIRS = 1_000_000  # that two lists in one row may give


def json_grids(data: bytes, name: str, options: ReadOptions) -> list[Grid]:
    check_json_depth(data, name)
    text = data.decode()
    values = _one_record_a_line(text)
    lines = list(range(1, len(values) + 1))
    for line, value in () if values else _values(text, name):
        lines.append(line)
        values.append(value)
    if (grids := neo4j_grids(data, values, name)) is not None:
        return grids
    if (grids := json_graph_grids(values, name)) is not None:
        return grids
    if len(values) == 1 and (rows := _rows_in(values[0])) is not None:
        return [_rows_grid(rows, name, "JSON", None, options)]
    return [_rows_grid(values, name, "JSON Lines", lines, options)]


def _rows_in(document: Any) -> list[Any] | None:
    """A list of rows, which may be the only such list in an object, as in {"triples": [...]}."""
    if isinstance(document, dict) and document and (rows := _rows_of_frame(document)):
        return rows
    is_wrapper = isinstance(document, dict) and len(recognise(list(document), FACT_ROLES)) < 2
    lists = [
        rows
        for rows in (document.values() if is_wrapper else [document])
        if isinstance(rows, list) and all(isinstance(row, list | dict) for row in rows)
    ]
    return lists[0] if len(lists) == 1 else None


def _rows_of_frame(document: dict[str, Any]) -> list[Any] | None:
    """As pandas and R write a data frame: split, by index, or by column."""
    if document.keys() - {"index"} == {"columns", "data"}:
        titles, rows = document["columns"], document["data"]
        if isinstance(titles, list) and isinstance(rows, list) and _are_all(rows, list):
            return [dict(zip(map(str, titles), row, strict=False)) for row in rows]
    columns = list(document.values())
    if _are_all(columns, dict) and all(map(str.isdecimal, document)):
        return columns
    if _are_all(columns, dict) and all(map(str.isdecimal, columns[0])):
        return [{title: cells.get(i) for title, cells in document.items()} for i in columns[0]]
    are_columns = _are_all(columns, list) and len(set(map(len, columns))) == 1 < len(columns)
    if are_columns and not any(isinstance(cell, list | dict) for cell in columns[0]):
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return None


def _are_all(values: list[Any], kind: type) -> bool:
    return all(isinstance(value, kind) for value in values)


def _relationships_in(rows: list[Any]) -> list[Any]:
    """Neo4j's Python driver gives one as [start, type, end], whichever way the query went."""
    if not _are_all(rows, dict) or not any(map(_is_relationship, rows[0].values() if rows else ())):
        return []
    found = [cell for row in rows for cell in row.values() if _is_relationship(cell)]
    return [dict(zip(FACT_ROLES, cells, strict=True)) for cells in found]


def _is_relationship(cell: Any) -> bool:
    return isinstance(cell, list) and list(map(type, cell)) == [dict, str, dict]


def _rows_grid(
    rows: list[Any], name: str, how: str, lines: list[int] | None, options: ReadOptions
) -> Grid:
    """A list of heads or tails gives a row for each, and an object stands for its id or name."""
    if relationships := _relationships_in(rows):
        rows, lines = relationships, None
    keys = _naming_keys(rows, options)
    if not any(isinstance(_field(row, key), list | dict) for key in keys for row in rows):
        return rows_grid(rows, name, how, pl.Series(lines, dtype=pl.Int64) if lines else None)
    plain, places = [], []
    for place, row in zip(lines or range(1, len(rows) + 1), rows, strict=True):
        where = f"{name}, {'line' if lines else 'row'} {place}"
        for n, names in enumerate(product(*(_names(_field(row, key), where) for key in keys))):
            if n == _MOST_PAIRS:
                raise InputError(
                    f"{where}: its lists give more than {_MOST_PAIRS:,} facts, which is the limit. "
                    "Write one fact a row."
                )
            plain.append(copy := row.copy())
            for key, found in zip(keys, names, strict=True):
                copy[key] = found
            places.append(place)
    grid = rows_grid(plain, name, how, pl.Series(places, dtype=pl.Int64))
    return grid if lines else replace(grid, unit="row")


def _naming_keys(rows: list[Any], options: ReadOptions) -> list[Any]:
    """The keys, or places in a list, that may hold the heads, relations and tails of facts."""
    if _are_all(rows, list):
        return list(range(min(len(FACT_ROLES), *map(len, rows)))) if rows else []
    if not _are_all(rows, dict):
        return []
    keys = list({key: None for row in rows for key in row})
    roles = recognise(keys, FACT_ROLES)
    chosen = {str(column).lower() for column in (options.head, options.relation, options.tail)}
    named = [key for i, key in enumerate(keys, 1) if {key.lower(), str(i)} & chosen]
    if not named and names_entities(keys):
        return []
    if len(keys) <= len(FACT_ROLES) and len(roles) < len(keys):
        return keys
    return list(dict.fromkeys([*named, *(keys[i] for i in roles.values())]))


def _field(row: Any, key: Any) -> Any:
    return row.get(key) if isinstance(row, dict) else row[key]


def _names(value: Any, where: str) -> list[Any]:
    items = value if isinstance(value, list) else [value]
    names = [name_in(item) for item in items]
    for item, found in zip(items, names, strict=True):
        if isinstance(item, list) or (isinstance(item, dict) and found is None):
            raise InputError(
                f"{where}: {item!r:.60} has no `id` or `name`. Write a name in its place."
            )
    return names


def _one_record_a_line(text: str) -> list[Any]:
    """The usual JSON Lines, decoded in one call. Empty for any other text."""
    text = text.replace("\r\n", "\n").rstrip()
    if not 0 < (breaks := text.count("\n")) == text.count("}\n{"):
        return []
    try:
        records: list[Any] = _DECODER.decode("[" + text.replace("\n", ",") + "]")
    except json.JSONDecodeError:
        return []
    return records if len(records) == breaks + 1 else []


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line that it starts on."""
    line, start, end = 1, 0, 0
    while found := _VALUE_START.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {error.lineno}, column {error.colno}: this JSON is cut off or not "
                f"valid ({error.msg}). Mend it there, or export the file again."
            ) from None
        yield line, value
