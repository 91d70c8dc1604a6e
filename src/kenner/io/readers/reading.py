"""The ways to read: a whole graph, a list of facts, or a list of names."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.tables import Tables
from kenner.io.readers.addresses import address_of
from kenner.io.readers.archives import is_zip
from kenner.io.readers.collecting import as_valid, read_entities, read_sources, read_split
from kenner.io.readers.doubts import spelling_notices
from kenner.io.readers.finishing import finished
from kenner.io.readers.identity import joined_by_label
from kenner.io.readers.name_list import plain_names, read_listing
from kenner.io.readers.numbering import kept_apart
from kenner.io.readers.options import DETECT, ReadOptions
from kenner.io.readers.part import DENIED, Part, joined, listed
from kenner.io.readers.relational.joining import shared_table_notices
from kenner.io.readers.sources import Source, is_table, name_of, open_source, single_sources
from kenner.io.readers.tables.frames import texts
from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.id_spaces import following
from kenner.support.errors import InputError
from kenner.support.files import PathLike

_UNDATED = ReadOptions(time=False)


def read(
    *sources: Source,
    entities: Source | None = None,
    valid: Source | None = None,
    head: str | int | None = None,
    relation: str | int | None = None,
    tail: str | int | None = None,
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    format: str | None = None,
    skip_bad_rows: bool = False,
    time: str | int | Literal[False] | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    undirected: bool = False,
    mapping: PathLike | Mapping[str, Any] | None = None,
    weight: str | int | Literal[False] | None = None,
    truth: str | int | Literal[False] | None = None,
    separate_ids: bool | None = None,
) -> Graph:
    """Read files, folders, data frames, tuples or NetworkX graphs into one graph.

    `entities` is a table of id, label, description, types and attributes, and `valid` a source of
    validation facts. `head`, `relation`, `tail`, `time`, `weight` and `truth` choose columns by
    name or by position, counted from 1. `undirected` makes every fact hold both ways, and
    `mapping`, a file or a dictionary, says how relational tables become facts.

    What is left at None is detected: see the graph's `understood` and `notices`.
    """
    options = ReadOptions(
        head=head,
        relation=relation,
        tail=tail,
        separator=separator,
        header=header,
        sheet=sheet,
        format=format,
        skip_bad_rows=skip_bad_rows,
        time=time,
        date_order=date_order,
        encoding=encoding,
        undirected=undirected,
        mapping=mapping,
        weight=weight,
        truth=truth,
        separate_ids=separate_ids,
    )
    return Graph.from_tables(read_tables(*sources, entities=entities, valid=valid, options=options))


def read_tables(
    *sources: Source,
    entities: Source | None = None,
    valid: Source | None = None,
    options: ReadOptions = DETECT,
    need_facts: bool = True,
    held: Graph | None = None,
) -> Tables:
    """Everything that the sources say. A folder's test file is never opened.

    `held` is the graph that they will be added to, whose ids they may reuse for other nodes.
    """
    singles: list[Any] = []
    for source in sources:
        singles += [address] if (address := address_of(source)) else single_sources(source)
    parts = read_sources(singles, options, alone=need_facts)
    if need_facts:
        _require_facts(joined(parts), singles, true=True)
    if valid is not None:
        later = following(options, joined(parts).facts)
        parts += map(as_valid, _read_split(valid, later, "valid"))
    whole = joined(kept_apart(parts, held, options, may_add=True))
    if entities is not None:
        # First, so that its labels win.
        whole = joined([_read_entity_source(entities, options, whole), whole])
    whole = joined_by_label(whole, held)
    whole.notices += shared_table_notices(parts) + spelling_notices(whole.all_facts)
    return finished(whole, options, held)


def read_facts(
    source: Source,
    options: ReadOptions = DETECT,
    *,
    split: str | None = None,
    every_row: bool = False,
    held: Graph | None = None,
) -> Tables:
    """Facts in the order written, repeats kept. `split` picks a folder's file, such as "test".

    With `every_row`, the rows that the source denies keep their places among the facts.
    """
    whole = joined(kept_apart(_read_split(source, options, split), held, options, may_add=False))
    if every_row and options.other_columns:
        whole.facts = whole.facts.rename({DENIED: "negated"}, strict=False)
    elif every_row:
        whole.facts = whole.facts.drop(DENIED, strict=False)
    return finished(whole, options, held)


def read_names(source: Source) -> list[str]:
    """The distinct names in a list, an entity table, or the heads and tails of facts."""
    if isinstance(source, Iterable) and not isinstance(source, str) and not is_table(source):
        source = list(source)
        if not any(
            isinstance(item, tuple | list | os.PathLike) or is_table(item) for item in source
        ):
            return texts(source).drop_nulls().unique(maintain_order=True).to_list()
    singles = list(single_sources(source))
    names = pl.concat(_names_in(single) for single in singles)
    if names.is_empty():
        raise InputError(f"{listed(map(name_of, singles))} holds no names. Write one on each line.")
    return names.unique(maintain_order=True).to_list()


def _names_in(source: Any) -> pl.Series:
    if isinstance(source, Path) and (source.is_dir() or is_zip(source)):
        part = joined(read_sources([source], _UNDATED, alone=False))
    elif (plain := plain_names(source)) is not None:
        return plain
    else:
        part = joined(
            read_listing(piece) if isinstance(piece, Grid) else piece
            for piece in open_source(source, DETECT, of_facts=False)
        )
    facts = part.all_facts
    ends = pl.concat(facts[end].cast(pl.String) for end in ("head", "tail"))
    return ends if facts.height else part.entities["id"]


def _read_entity_source(source: Source, options: ReadOptions, rest: Part) -> Part:
    singles = list(single_sources(source))
    options = following(options, rest.facts)
    part = joined(read_entities(single, options) for single in singles)
    name, ids = listed(map(name_of, singles)), pl.concat([part.entities["id"], part.labels["id"]])
    if ids.is_empty() and part.attributes.is_empty():
        raise InputError(f"{name} holds no entities. Give a table with an `id` column.")
    names = pl.concat([ids, part.entities["label"].drop_nulls()])
    if rest.facts.height and not rest.ends.is_in(names.implode()).any():
        part.notices.append(f"{name}: none of its ids occurs in the facts that were read.")
    return part


def _read_split(source: Source, options: ReadOptions, split: str | None) -> list[Part]:
    singles = list(single_sources(source))
    parts = read_split(singles, options, split)
    _require_facts(joined(parts), singles)
    return parts


def _require_facts(part: Part, sources: Iterable[Any], *, true: bool = False) -> None:
    """With `true`, denied facts are not enough."""
    names = [name_of(source) for source in sources]
    subject = f"{listed(names) or 'The input'} {'hold' if len(names) > 1 else 'holds'}"
    denied = part.facts[DENIED].sum() if DENIED in part.facts.columns else 0
    if true and denied == part.facts.height and (denied or part.false.height):
        raise InputError(f"{subject} only facts that are denied. Give some true facts too.")
    if part.facts.is_empty() and part.false.is_empty():
        details = [f"{line}." for line in part.understood] + part.notices
        details = [line for line in details if line != f"{subject} no facts."]
        raise InputError(
            f"{subject} no facts. Give a table with a head, a relation and a tail in each row, "
            "or an RDF or GraphML file with links." + "".join(f"\n  {line}" for line in details[:8])
        )
