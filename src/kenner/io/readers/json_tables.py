"""JSON Lines, and JSON that holds a list of rows or lists of nodes and edges."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from kenner.io.readers.content import plain_text
from kenner.io.readers.frames import rows_grid
from kenner.io.readers.grid import Grid
from kenner.io.readers.limits import check_json_depth
from kenner.support.errors import InputError

# Numbers stay as they are written, since they may be names: 1.10 is not 1.1.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_GRAPH_LISTS = ("nodes", "edges", "links")
_VALUE_START = re.compile(r"\S")


def json_grids(data: bytes, name: str) -> list[Grid]:
    check_json_depth(data, name)
    lines, values = [], []
    for line, value in _values(plain_text(data, name), name):
        lines.append(line)
        values.append(value)
    if len(values) == 1:
        document = values[0]
        if isinstance(document, list) and all(isinstance(row, list | dict) for row in document):
            return [rows_grid(document, name, "JSON")]
        if isinstance(document, dict):
            lists = [key for key in _GRAPH_LISTS if isinstance(document.get(key), list)]
            if lists:
                return [rows_grid(document[key], f"{name}, {key}", "JSON") for key in lists]
    return [rows_grid(values, name, "JSON Lines", pl.Series(lines, dtype=pl.Int64))]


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
