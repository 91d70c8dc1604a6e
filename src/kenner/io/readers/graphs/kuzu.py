"""The folder that Kùzu's or Ladybug's EXPORT DATABASE writes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import polars as pl

from kenner.io.readers.content import damaged, decode, read_bytes
from kenner.io.readers.graphs.property_graph import with_column
from kenner.io.readers.tables.frames import parquet_grid, polars_grid
from kenner.io.readers.tables.grid import LIST_MARK, Grid, cell
from kenner.support.errors import InputError

_NAME = r"(?:`[^`]+`|\w+)"
_TABLE = re.compile(
    rf"^CREATE (NODE|REL) TABLE (?:GROUP )?({_NAME})\s*\((.*?)\)(?: WITH .*)?;", re.MULTILINE
)
_COPY = re.compile(rf"""^COPY ({_NAME})\s*(\(.*?\))?\s*FROM ["'](.+?)["'](.*);""", re.MULTILINE)
_PROPERTY = re.compile(rf"(?:^|,)\s*(?!FROM |PRIMARY KEY)({_NAME}) (\w+)(\[\d*\])?")
_INTEGER = re.compile(r"SERIAL|U?INT\d+")
# Kùzu marks a SERIAL column with a converted type, 22, that Parquet lacks; 18 is INT_64.
_SERIAL_MARK, _INTEGER_MARK = (
    re.compile(rb"(\x18[\x01-\x7f][^\x00-\x1f]+\x25)\x2c\x00"),
    b"\\1\x24\x00",
)


@dataclass(frozen=True)
class _Table:
    name: str
    definition: str  # what stands between its brackets

    @property
    def types(self) -> dict[str, str]:
        plain = re.sub(r"\([^()]*\)", "", self.definition)  # a STRUCT's fields are no columns
        return {own.strip("`"): kind + many for own, kind, many in _PROPERTY.findall(plain)}

    def named(self, pattern: str) -> list[str]:
        found = re.search(pattern.replace("NAME", f"({_NAME})"), self.definition)
        return [own.strip("`") for own in found.groups()] if found else []


def is_kuzu_export(folder: Path) -> bool:
    return (folder / "schema.cypher").is_file() and (
        (folder / "copy.cypher").is_file() or any(folder.glob("nodes_*.parquet"))
    )


def kuzu_grids(folder: Path) -> Iterator[Grid]:
    """Titled as for Neo4j's import, with an ID space for each node table."""
    found = _TABLE.findall(_script(folder / "schema.cypher"))
    tables = {own: _Table(own.strip("`"), body) for _, own, body in found}
    if (folder / "copy.cypher").is_file():
        copies = _COPY.findall(_script(folder / "copy.cypher"))
    else:  # Ladybug names the files after their tables
        starts = {"NODE": "nodes", "REL": "rels"}
        copies = [
            (own, "", f"{starts[kind]}_{tables[own].name}.parquet", "") for kind, own, _ in found
        ]
    for own, listed, file, settings in copies:
        if (table := tables.get(own)) is None:
            raise InputError(f"{folder}: schema.cypher has no table {own}. Export it again.")
        titles = [title.strip("`") for title in re.findall(_NAME, listed)] or list(table.types)
        grid = _rows(folder / PureWindowsPath(file).name, settings)
        if grid.rows.height:
            yield _titled(grid, table, titles, settings)


def _script(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def _rows(path: Path, settings: str) -> Grid:
    data, name = read_bytes(path), str(path)
    if data.startswith(b"PAR1"):
        start = max(len(data) - 8 - int.from_bytes(data[-8:-4], "little"), 0)  # of the footer
        return parquet_grid(data[:start] + _SERIAL_MARK.sub(_INTEGER_MARK, data[start:]), name)
    separator = re.search(r"(?i)delim\w*='(\\t|[ -~\t])'", settings)
    try:
        cells = pl.read_csv(
            data,
            has_header=bool(re.search("(?i)header=true", settings)),
            separator=separator[1].replace(r"\t", "\t") if separator else ",",
            infer_schema=False,
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError as error:
        raise damaged(name, "a CSV file", error) from None
    return polars_grid(cells, name, "CSV")


def _titled(grid: Grid, table: _Table, titles: list[str], settings: str) -> Grid:
    types = table.types
    if ends := table.named("FROM NAME TO NAME"):
        given = dict(re.findall(r"\b(from|to)='([^']*)'", settings))
        spaces = given.get("from", ends[0]), given.get("to", ends[1])
        titles, kind = [f":START_ID({spaces[0]})", f":END_ID({spaces[1]})", *titles], ":TYPE"
        header = titles
    else:
        key, kind = "".join(table.named(r"PRIMARY KEY\s*\(NAME\)")), ":LABEL"
        is_number = _INTEGER.fullmatch(types.get(key, ""))
        key_title = f"{key}:ID({table.name})" + "{id-type:long}" * bool(is_number)
        header = [key_title if title == key else title for title in titles]
    if len(header) != grid.width:
        raise InputError(
            f"{grid.name} has {grid.width} columns, but its table has {len(header)}. "
            "Export the database again."
        )
    lists = (
        cell(i).str.replace(r"^\[(.*)\]$", "$1").str.replace_all(",", LIST_MARK)
        for i, title in enumerate(titles)
        if grid.how == "CSV" and types.get(title, "").endswith("]")
    )
    rows = grid.rows.with_columns(lists)
    grid = Grid(grid.name, f"Kùzu's {grid.how}", rows, header=tuple(header))
    return with_column(grid, kind, pl.lit(table.name))
