"""Tables as row segments: each row with its table's title and header."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import fastexcel

from kenner.io.readers.content import read_bytes
from kenner.io.readers.options import DETECT, ReadOptions
from kenner.io.readers.sources import open_source
from kenner.io.readers.tables.grid import Grid, filled
from kenner.io.readers.workbook import workbook_pieces
from kenner.language.indexing.chunks import ROW, Chunk, passages, tidy, titled
from kenner.language.records import Record, records
from kenner.support.errors import InputError

MOST_COLUMNS = 500
_HEADER_ROWS = 30  # how far down a header may stand
_UNSAID = ("text", "title", "id", "_id", "url")  # fields that are not added to a passage

Lines = Iterable[tuple[str, Sequence[Any]]]  # each row's place and cells


def row_segments(
    header: Sequence[Any], lines: Lines, title: str, within: str = "", table: int = 0
) -> Iterator[Chunk]:
    rows = [(place, [_cell(cell) for cell in cells]) for place, cells in lines]
    names = [_cell(name) for name in header]
    columns = zip_longest(names, *(cells for _, cells in rows), fillvalue="")
    used = [number for number, column in enumerate(columns) if any(column)]
    if len(used) > MOST_COLUMNS:
        raise InputError(f"a table has {len(used):,} columns, and the limit is {MOST_COLUMNS}.")

    def kept(cells: list[str]) -> list[str]:
        return [cells[number] if number < len(cells) else "" for number in used]

    names, titles = kept(names), titled(title, within)
    for place, all_cells in rows:
        if any(cells := kept(all_cells)) and cells != names:
            clauses = (f"{n} is {c}" if n else c for n, c in zip(names, cells, strict=True) if c)
            text = "; ".join(clauses) + "."
            yield Chunk(ROW, titles["title"], text, titles["within"], place, names, cells, table)


def headed_table(lines: Lines, title: str, within: str = "", table: int = 0) -> Iterator[Chunk]:
    """The header is the first row that is over half as full as the fullest. Above it is a title."""
    rows = [(place, [_cell(cell) for cell in cells]) for place, cells in lines]
    counts = [filled(cells) for _, cells in rows[:_HEADER_ROWS]]
    if not any(counts):
        return
    at = next(n for n, count in enumerate(counts) if 2 * count > max(counts))
    if max(counts) == 2 and counts[0] == 1 and len(rows[0][1]) == 2 and not rows[0][1][0]:
        at = 0  # two columns, of which the first has no name
    above = [cell for _, cells in rows[:at] for cell in cells if cell and cell[:4] != "sep="]
    if above:
        title, within = " ".join(above), ", ".join(filter(None, (within, title)))
    yield from row_segments(rows[at][1], rows[at + 1 :], title, within, table)


def read_grid(path: Path, name: str) -> Iterator[Chunk]:
    for grid in open_source(path, DETECT, of_facts=False):
        assert isinstance(grid, Grid)
        lines = _lines(grid, "")
        yield from (
            row_segments(grid.header, lines, name) if grid.header else headed_table(lines, name)
        )


def read_workbook(path: Path, name: str) -> Iterator[Chunk]:
    """Every sheet that is not hidden."""
    data = read_bytes(path)
    # Refuses what is damaged or swells.
    workbook_pieces(data, str(path), ReadOptions(sheet=1), of_facts=False)
    book = fastexcel.read_excel(data)
    for number, sheet in enumerate(book.sheet_names):
        if book.load_sheet(sheet, n_rows=0).visible == "visible":
            title = "" if sheet.rstrip("0123456789 ").lower() == "sheet" else sheet
            for grid in workbook_pieces(data, str(path), ReadOptions(sheet=sheet), of_facts=False):
                assert isinstance(grid, Grid)  # only sheets of facts are read as related tables
                yield from headed_table(_lines(grid, f"sheet {sheet!r}, "), title, name, number)


def read_objects(path: Path, name: str) -> Iterator[Chunk]:
    """An object is a passage if it has `text`, a table if it has `rows`, and else a row."""
    flat: list[tuple[str, Record]] = []
    for number, record in enumerate(records(path), 1):
        place, title = record.place.removeprefix(f"{path}, "), record.name("title") or name
        header, rows, text = record.get("header"), record.get("rows"), record.get("text")
        if isinstance(header, list) and isinstance(rows, list):
            if not all(isinstance(row, list) for row in rows):
                raise InputError(f"{record.place}: each of `rows` must be a list of cells.")
            lines = ((f"{place}, table row {n}", row) for n, row in enumerate(rows, 1))
            yield from row_segments(header, lines, record.name("caption") or "", title, number)
        elif isinstance(text, str):
            others = [f"{k}: {_cell(v)}." for k, v in record.fields.items() if k not in _UNSAID]
            yield from passages([*text.split("\n\n"), *others], title, place=place)
        else:
            flat.append((place, record))
    keys = list(dict.fromkeys(key for _, record in flat for key in record.fields))
    if len(keys) > MOST_COLUMNS:
        raise InputError(f"its objects have {len(keys):,} keys, and the limit is {MOST_COLUMNS}.")
    lines = ((place, [record.get(key) for key in keys]) for place, record in flat)
    yield from row_segments([key.replace("_", " ") for key in keys], lines, name)


def _lines(grid: Grid, lead: str) -> Lines:
    return ((f"{lead}{grid.unit} {place}", cells) for place, *cells in grid.rows.iter_rows())


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return tidy(json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value)
