"""Formats that hold one record a line: SIF, GAF, and the numbered files of OpenKE."""

import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from kenner.io.readers.graphs.property_graph import FROM, ID, LABEL, TO
from kenner.io.readers.part import Part, joined
from kenner.io.readers.sniffing import OPENING_BYTES
from kenner.io.readers.tables.frames import polars_grid
from kenner.io.readers.tables.grid import PLACE, Grid, cell, numbered_rows, spread
from kenner.io.readers.tables.vocabulary import names_facts, names_pairs
from kenner.support.errors import InputError

_TEXT, _FIELDS = pl.col("text"), pl.col("fields")
_GAF_FIELDS = 12  # of its 17, up to the gene product's type
# Before GAF 2.2 the qualifier was optional, and the term's aspect implied the relation.
_GAF_RELATIONS = {"F": "enables", "P": "involved_in", "C": "located_in"}
_NUMBERED_TRIPLES = re.compile(
    rb"(\xef\xbb\xbf)?[\s,;]*(\d{1,12}[ \t,;]*[\r\n][\s,;]*)?(\d+[ \t,;]+){2}\d+[ \t]*([\r\n]|$)"
)
_ROWS_TO_OVERRULE = 30  # OpenKE's order of columns


def lines_of(data: bytes) -> pl.DataFrame:
    """(line, text) of the lines of UTF-8 text that are not blank."""
    texts = pl.Series("text", [data.decode()]).str.split("\n").explode()
    return texts.to_frame().with_row_index("line", 1).filter(_TEXT.str.contains(r"\S"))


def is_sif_table(data: bytes) -> bool:
    """Whether a header or a column of scores shows that further fields are no further targets."""
    fields = _sif_lines(data[:OPENING_BYTES].rpartition(b"\n")[0])["fields"]
    if fields.is_empty() or len(fields[0]) <= 3:
        return False
    if _is_sif_header(fields[0].to_list()):
        return True
    scores = fields.list.get(3, null_on_oob=True)
    is_number = scores.cast(pl.Float64, strict=False).is_not_null()
    return bool(is_number.all() and scores.str.contains(".", literal=True).any())


def _is_sif_header(fields: list[str]) -> bool:
    """Hetionet and Pathway Commons write one."""
    ends = fields[:3:2]
    return len(fields) > 2 and len(ends[0]) > 1 and (names_facts(ends) or names_pairs(ends))


def _sif_lines(data: bytes) -> pl.DataFrame:
    fields = _TEXT.str.extract_all(r"[^\t]*[^\s][^\t]*" if b"\t" in data else r"\S+")
    lines = lines_of(data).filter(~_TEXT.str.starts_with("# "))
    return lines.select("line", fields=fields.list.eval(pl.element().str.strip_chars()))


def sif_pieces(data: bytes, name: str, *, skip_bad_rows: bool) -> list[Grid | Part]:
    """A line is a node alone, or a node, a relation and any number of targets."""
    lines = _sif_lines(data)
    if len(lines) and _is_sif_header(lines["fields"][0].to_list()):
        lines = lines.slice(1)
    links = lines.filter(_FIELDS.list.len() > 1).select(
        "line",
        _FIELDS.list.get(0).alias(FROM),
        _FIELDS.list.get(1).alias(LABEL),
        _FIELDS.list.slice(2).alias(TO),
    )
    edges = _line_grid(links.explode(TO, empty_as_null=True), name, "SIF")
    if edges.rows["2"].has_nulls():
        fault = "a relation has no target after it"
        edges = edges.without_bad_rows(cell(2).is_null(), fault, skip=skip_bad_rows)
    alone = lines.filter(_FIELDS.list.len() == 1).select(id=_FIELDS.list.first())
    return [edges, joined([Part(entities=alone)])]


def gaf_pieces(data: bytes, name: str, *, skip_bad_rows: bool) -> list[Grid | Part]:
    """Each line links a gene product to a term of the Gene Ontology."""
    is_comment = _TEXT.str.contains(r'^"?!')
    is_title = (~_TEXT.str.contains(r"\S\t+\S")).cum_min()  # any lines above the first record
    lines = lines_of(data).filter(~is_comment).filter(~is_title | is_title.all())
    cells = spread(lines["text"].str.split("\t"), _GAF_FIELDS)
    grid = Grid(name, "GAF", numbered_rows(cells, lines["line"]), "line")
    database, key, symbol, qualifier, term, _, _, _, aspect, full_name, synonyms, kind = (
        cell(i).str.strip_chars() for i in range(_GAF_FIELDS)
    )
    is_bad = (
        ~aspect.is_in(_GAF_RELATIONS.keys()).fill_null(False) | (database + key + term).is_null()
    )
    if grid.rows.select(is_bad.any()).item():
        fault = "expected the tab-separated fields of GAF, with an id, a term and an aspect"
        grid = grid.without_bad_rows(is_bad, fault, skip=skip_bad_rows)
    ids = pl.when(key.str.starts_with(database + ":")).then(key).otherwise(database + ":" + key)
    stated = qualifier.str.replace(r"(?i)^NOT(\||$)|\|NOT$", "")
    links = grid.rows.select(
        pl.col(PLACE).alias("line"),
        ids.alias(FROM),
        pl.coalesce(stated.replace("", None), aspect.replace(_GAF_RELATIONS)).alias(LABEL),
        term.alias(TO),
        negated=(stated != qualifier).fill_null(False).cast(pl.String),
    )
    products = grid.rows.select(
        ids.alias(ID), label=symbol, description=full_name, synonyms=synonyms, types=kind
    ).unique(ID, keep="first", maintain_order=True)
    edges = replace(_line_grid(links, name, "GAF"), notices=grid.notices)
    return [polars_grid(products, f"{name}, gene products", "GAF"), edges]


def is_openke(path: Path, data: bytes) -> bool:
    return "2id" in path.name.lower() and bool(_NUMBERED_TRIPLES.match(data))


def openke_grid(data: bytes, name: str) -> Grid:
    """The number of facts, and then the facts as head, tail and relation.

    Other programs keep the file's name, but drop the count or put the relation second.
    """
    lines = lines_of(data).select("line", fields=_TEXT.str.extract_all(r"[^\s,;]+"))
    lines = lines.filter(_FIELDS.list.len() > 0)
    count = int(first[0]) if len(first := lines["fields"][0]) == 1 else None
    lines = lines.slice(int(count is not None))
    if len(odd := lines.filter(_FIELDS.list.len() != 3)):
        raise InputError(f"{name}, line {odd['line'][0]}: expected 3 numbers. Mend the line.")
    cells = spread(lines["fields"], 3)
    head, second, third = cells.cast(pl.Int64, strict=False).fill_null(0).max().row(0)
    # The tails are numbered as the heads are, and seldom are they the fewer.
    has_tails_second = (abs(second - head), -second) <= (abs(third - head), -third)
    is_usual = has_tails_second or (count is not None and len(lines) < _ROWS_TO_OVERRULE)
    cells.columns = [FROM, TO, LABEL] if is_usual else [FROM, LABEL, TO]
    how = f"OpenKE (head, {'tail, relation' if is_usual else 'relation, tail'})"
    grid = _line_grid(cells.with_columns(lines["line"]), name, how)
    if count not in (None, len(lines)):
        return grid.noting(f"{name}: line 1 announces {count:,} facts, but {len(lines):,} follow.")
    return grid


def numbered_names(data: bytes) -> pl.DataFrame:
    """(id, label) from lines of a name and its number, as in `entity2id.txt`."""
    pattern = r"^\s*(?<label>[^\t]*[^\s,;])(?:\s*[\t,;]\s*| +)(?<id>\d+)(?:\t.*)?\s*$"
    names = lines_of(data)["text"].str.extract_groups(pattern).struct.unnest()
    return names.select("id", "label").drop_nulls()


def _line_grid(rows: pl.DataFrame, name: str, how: str) -> Grid:
    cells = rows.drop("line")
    return Grid(name, how, numbered_rows(cells, rows["line"]), "line", tuple(cells.columns))
