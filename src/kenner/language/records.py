"""Rows with named fields, from JSON Lines, tables, data frames or dictionaries."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kenner.io.readers.content import plain_text, read_bytes
from kenner.io.readers.formats import format_of
from kenner.io.readers.limits import check_json_depth
from kenner.io.readers.options import DETECT
from kenner.io.readers.sources import name_of, open_source, single_sources
from kenner.io.readers.tables.grid import Grid
from kenner.support.errors import InputError

_HEADER_ROWS = 20  # how far down a table's header may stand


class Record:
    """One row. Its fields' names are compared in lower case."""

    def __init__(self, place: str, fields: Any) -> None:
        if not isinstance(fields, Mapping):
            raise InputError(f"{place}: {fields!r:.60} is not an object with named fields.")
        self.place = place
        self.fields = {_spelt(key): value for key, value in fields.items() if value is not None}

    def get(self, *keys: str) -> Any:
        return next((self.fields[key] for key in keys if key in self.fields), None)

    def name(self, *keys: str) -> str | None:
        return None if (value := self.get(*keys)) is None else str(value)

    def text(self) -> str:
        if not isinstance(text := self.get("text", "sentence"), str):
            raise InputError(f"{self.place}: there is no text. Give each row a `text` field.")
        return text

    def offset(self, key: str) -> int:
        try:
            if (number := float(str(self.get(key)))).is_integer():
                return int(number)
        except ValueError:
            pass
        raise InputError(
            f"{self.place}: `{key}` must be a whole number, not {self.get(key)!r:.40}."
        )


def records(source: Any, marks: tuple[str, ...] = ("text", "sentence")) -> Iterator[Record]:
    """A table's header is the row that names one of `marks`."""
    for single in single_sources(source):
        name = name_of(single)
        if isinstance(single, Path) and format_of(single) in ("json", "jsonl"):
            yield from _json_records(read_bytes(single), name)
        elif isinstance(single, list) or hasattr(single, "to_dicts"):
            rows = single if isinstance(single, list) else single.to_dicts()
            yield from (Record(f"{name}, row {n}", row) for n, row in enumerate(rows, 1))
        else:
            for grid in open_source(single, DETECT, of_facts=False):
                if not isinstance(grid, Grid):
                    raise InputError(
                        f"{name} holds a graph. Give a table with a `{marks[0]}` column."
                    )
                yield from _table_records(grid, marks)


def _json_records(data: bytes, name: str) -> Iterator[Record]:
    """The readers of facts flatten nested lists, and a document's mentions are one."""
    check_json_depth(data, name)
    text = plain_text(data, name)
    try:
        whole = json.loads(text)
    except ValueError:
        pass
    else:
        rows = whole if isinstance(whole, list) else [whole]
        yield from (Record(f"{name}, row {n}", row) for n, row in enumerate(rows, 1))
        return
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield Record(f"{name}, line {number}", json.loads(line))
        except json.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {number}: this is not JSON ({error.msg}). Write one object a line."
            ) from None


def _table_records(grid: Grid, marks: tuple[str, ...]) -> Iterator[Record]:
    header, rows = grid.header, grid.rows.iter_rows()
    for _ in range(0 if header else _HEADER_ROWS):
        first = next(rows, ())[1:]
        if set(marks) & set(map(_spelt, first)):
            header = first
            break
    if not header:
        raise InputError(f"{grid.name} needs a header that names a `{marks[0]}` column.")
    for place, *cells in rows:
        if tuple(cells) != header:
            yield Record(grid.at(place), dict(zip(header, cells, strict=False)))


def _spelt(key: object) -> str:
    return "_".join(str(key).lower().replace("-", " ").split())
