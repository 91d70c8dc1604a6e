"""Lists of entities: one name a line, an entity table, or facts."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from kenner.io.readers.content import plain_text, read_bytes
from kenner.io.readers.formats import format_of
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part
from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.header import with_fact_header
from kenner.io.readers.tables.vocabulary import names_entities, names_facts, names_list
from kenner.io.readers.tabular import read_names_table, read_table

_FEWEST_SPACED_FACTS = 10


def plain_names(source: Any) -> pl.Series | None:
    """The lines of a text file, if each is a name, spaces and commas included; otherwise None."""
    form = (format_of(source) or "txt") if isinstance(source, Path) else None
    if form not in ("txt", "tsv", "csv"):
        return None
    text = plain_text(read_bytes(source), str(source))
    lines = pl.Series("name", [text]).str.split("\n").explode()
    lines = lines.filter(lines.str.strip_chars() != "")
    if lines.is_empty():
        return lines
    first = re.split("[,;|]", lines[0])
    has_header = len(first) > 1 and (names_facts(first) or names_entities(first))
    if "\t" in text or has_header or _are_facts(lines, form):
        return None
    if form == "csv":
        unquoted = lines.str.extract(r'^"(.*)"$').str.replace_all('""', '"')
        lines = unquoted.zip_with(unquoted.is_not_null(), lines)
    return lines.slice(int(names_list([lines[0]])))


def read_listing(grid: Grid) -> Part:
    options = ReadOptions()
    header = with_fact_header(grid, options).header or ()
    if names_facts(header) or len(grid.filled_columns()) > 2:
        return read_table(grid, options)
    return read_names_table(grid, options)


def _are_facts(lines: pl.Series, form: str) -> bool:
    bare = lines.str.replace_all(r'"[^"]*"', "x")
    for mark in ",;|":
        marks = bare.str.count_matches(mark, literal=True)
        # In "Paris, Texas, USA" a space follows the comma.
        if (marks >= 2).all() and (form == "csv" or not bare.str.contains(", ").all()):
            return True
    # Unlike the middle words of names, relations are few.
    middles = bare.str.extract(r"^\s*\S+ +(\S+) +\S+\s*$")
    repeat = len(lines) >= _FEWEST_SPACED_FACTS and middles.n_unique() <= len(lines) / 2
    return not middles.has_nulls() and repeat
