"""Handing a file's content to the reader of its format."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kenner.io.readers.content import plain_bytes, read_bytes, to_utf8
from kenner.io.readers.formats import format_of
from kenner.io.readers.graphs.json_tables import json_grids
from kenner.io.readers.graphs.lines import (
    gaf_pieces,
    is_openke,
    is_sif_table,
    openke_grid,
    sif_pieces,
)
from kenner.io.readers.graphs.property_graph import GRAPHRAG_MARK, graphrag_piece
from kenner.io.readers.graphs.split_headers import Headed
from kenner.io.readers.graphs.xml_graphs import gexf_grids, graphml_grids
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part
from kenner.io.readers.sniffing import OPENING_BYTES, check_kind, format_in, is_csv_of_results
from kenner.io.readers.tables.delimited import read_delimited
from kenner.io.readers.tables.frames import parquet_grid
from kenner.io.readers.tables.grid import PLACE, Grid
from kenner.io.readers.tables.header import with_fact_header

_DELIMITED = ("csv", "tsv", "txt")
_BY_LINE = ("sif", "gaf", "obo")


def open_content(
    data: bytes, path: Path, options: ReadOptions, *, of_facts: bool
) -> Sequence[Grid | Part]:
    if not data or data.isspace():
        return []
    name, form = str(path), options.format or format_of(path) or "txt"
    check_kind(path, data, form)
    if form in _DELIMITED:
        form = format_in(path, data, options, of_facts=of_facts)
    if form == "xlsx":
        from kenner.io.readers.workbook import workbook_pieces

        return workbook_pieces(data, name, options, of_facts=of_facts)
    if form == "parquet":
        return [graphrag_piece(parquet_grid(data, name), of_facts=of_facts)]
    if form in _DELIMITED:
        is_open = of_facts and not (options.format or options.separator)
        if is_open and is_openke(path, data):
            return [openke_grid(plain_bytes(data, name, options.encoding)[0], name)]
        if not (is_open and is_csv_of_results(data[:OPENING_BYTES])):
            grid = read_delimited(data, name, form, options)
            if GRAPHRAG_MARK.encode() in data[:OPENING_BYTES]:
                return [graphrag_piece(with_fact_header(grid, options), of_facts=of_facts)]
            return [grid]
        form = "sparql"
    text, notices = (plain_bytes if form in _BY_LINE else to_utf8)(data, name, options.encoding)
    if not text.strip():
        return []
    if form == "sif" and is_sif_table(text):
        return [read_delimited(data, name, "txt", options)]
    if form != "sparql":
        form = format_in(path, text, options, of_facts=of_facts)
    pieces = list(_open_text(text, name, form, options))
    if notices and pieces:
        first = pieces[0]
        pieces[0] = (
            first.noting(notices[0])
            if isinstance(first, Grid)
            else replace(first, notices=notices + first.notices)
        )
    return pieces


def open_headed(source: Headed, options: ReadOptions) -> list[Grid]:
    header, notices = to_utf8(read_bytes(source.header), str(source.header), options.encoding)
    rows, more = to_utf8(read_bytes(source.rows), str(source.rows), options.encoding)
    form = options.format or format_of(source.rows) or "txt"
    options = replace(options, encoding="utf-8", header=True)
    grid = read_delimited(header.strip() + b"\n" + rows, str(source.rows), form, options)
    grid = with_fact_header(grid, options)
    how = grid.how.replace("header in line 1", f"header in {source.header.name}")
    return [
        replace(
            grid,
            how=how,
            notices=(*notices, *more, *grid.notices),
            rows=grid.rows.with_columns(grid.rows[PLACE] - 1),
        )
    ]


def _open_text(text: bytes, name: str, form: str, options: ReadOptions) -> Sequence[Grid | Part]:
    match form:
        case "json" | "jsonl":
            return json_grids(text, name, options)
        case "graphml":
            return graphml_grids(text, name)
        case "gexf":
            return gexf_grids(text, name)
        case "sif":
            return sif_pieces(text, name, skip_bad_rows=options.skip_bad_rows)
        case "gaf":
            return gaf_pieces(text, name, skip_bad_rows=options.skip_bad_rows)
        case "obo":
            from kenner.io.readers.rdf.obo import read_obo

            return [read_obo(text, name)]
        case "sparql":
            from kenner.io.readers.rdf.sparql_results import sparql_pieces

            return sparql_pieces(text, name, options)
        case _:
            from kenner.io.readers.rdf.facts import read_rdf

            return [read_rdf(text, name, form, skip_bad_rows=options.skip_bad_rows)]
