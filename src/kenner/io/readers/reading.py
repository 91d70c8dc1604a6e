"""The ways to read: a whole graph, a list of facts, or a list of names."""

import os
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal

import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.tables import FACT_SCHEMA, Tables
from kenner.graph.times import DATE, STEP
from kenner.io.readers.attributes import with_kinds
from kenner.io.readers.doubts import spelling_notices
from kenner.io.readers.entity_table import NoIdColumnError
from kenner.io.readers.folders import sort_folder
from kenner.io.readers.frames import texts
from kenner.io.readers.grid import Grid
from kenner.io.readers.name_list import plain_names, read_listing
from kenner.io.readers.options import DETECT, ReadOptions
from kenner.io.readers.part import DENIED, WEIGHT, Part, joined, listed
from kenner.io.readers.sources import Source, is_table, name_of, open_source, single_sources
from kenner.io.readers.tabular import read_names_table, read_table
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
    mapping: PathLike | None = None,
) -> Graph:
    """Read files, folders, data frames, tuples or NetworkX graphs into one graph.

    `entities` is a table of id, label, description, types and attributes, and `valid` a source of
    validation facts. `head`, `relation`, `tail` and `time` choose columns by name or by position,
    counted from 1. `undirected` makes every fact hold both ways, and `mapping` is a file that says
    how relational tables become facts.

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
    )
    return Graph.from_tables(read_tables(*sources, entities=entities, valid=valid, options=options))


def read_tables(
    *sources: Source,
    entities: Source | None = None,
    valid: Source | None = None,
    options: ReadOptions = DETECT,
    need_facts: bool = True,
) -> Tables:
    """Everything that the sources say. A folder's test file is never opened."""
    singles = [single for source in sources for single in single_sources(source)]
    parts = [
        _read_folder(single, options) if _is_folder(single) else _read_one(single, options)
        for single in singles
    ]
    if need_facts:
        _require_facts(joined(parts), singles, true=True)
    if entities is not None:
        # First, so that its labels win.
        parts.insert(0, _read_entity_source(entities, options, joined(parts)))
    if valid is not None:
        parts.append(_as_valid(_read_split(valid, options, "valid")))
    whole = joined(parts)
    whole.notices += spelling_notices(whole.all_facts)
    return _finished(whole, options)


def read_facts(
    source: Source,
    options: ReadOptions = DETECT,
    *,
    split: str | None = None,
    every_row: bool = False,
) -> Tables:
    """Facts in the order written, repeats kept. `split` picks a folder's file, such as "test".

    With `every_row`, the rows that the source denies keep their places among the facts.
    """
    part = _read_split(source, options, split)
    if every_row:
        part.facts = part.facts.drop(DENIED, strict=False)
    return _finished(part, options)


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
    if _is_folder(source):
        part = _read_folder(source, _UNDATED)
    elif (plain := plain_names(source)) is not None:
        return plain
    else:
        part = joined(
            read_listing(piece) if isinstance(piece, Grid) else piece
            for piece in open_source(source, DETECT, of_facts=False)
        )
    facts = part.all_facts
    return pl.concat([facts["head"], facts["tail"]]) if facts.height else part.entities["id"]


def _is_folder(source: Any) -> bool:
    return isinstance(source, Path) and source.is_dir()


def _read_one(source: Any, options: ReadOptions) -> Part:
    pieces = open_source(source, options, of_facts=True)
    part = joined(read_table(p, options) if isinstance(p, Grid) else p for p in pieces)
    contents = part.facts, part.false, part.entities, part.labels, part.attributes
    if all(rows.is_empty() for rows in contents):
        part.notices.append(f"{name_of(source)} holds no facts.")
    return part


def _read_entities(source: Any, options: ReadOptions) -> Part:
    # The other options describe the files of facts.
    options = ReadOptions(skip_bad_rows=options.skip_bad_rows, encoding=options.encoding)
    if _is_folder(source):
        raise InputError(f"{source} is a folder. Give the file that lists the entities.")
    pieces = open_source(source, options, of_facts=False)
    part = joined(read_names_table(p, options) if isinstance(p, Grid) else p for p in pieces)
    if not pieces:
        part.notices.append(f"{name_of(source)} is empty.")
    return part


def _read_entity_source(source: Source, options: ReadOptions, rest: Part) -> Part:
    singles = list(single_sources(source))
    part = joined(_read_entities(single, options) for single in singles)
    name, ids = listed(map(name_of, singles)), pl.concat([part.entities["id"], part.labels["id"]])
    if ids.is_empty() and part.attributes.is_empty():
        raise InputError(f"{name} holds no entities. Give a table with an `id` column.")
    used = pl.col("head", "tail").is_in(ids.implode())
    if rest.facts.height and not rest.facts.select(pl.any_horizontal(used).any()).item():
        part.notices.append(f"{name}: none of its ids occurs in the facts that were read.")
    return part


def _read_folder(folder: Path, options: ReadOptions) -> Part:
    files = sort_folder(folder, any_ending=options.format is not None)
    unread = files["unread"] + files["test"] + (files["other"] if files["train"] else [])
    parts = [_read_one(path, options) for path in files["train"] or files["other"]]
    parts += [_as_valid(_read_one(path, options)) for path in files["valid"]]
    for use in ("entities", "relations", "types"):
        parts += [_read_beside(path, use, options, bool(files["train"])) for path in files[use]]
    if unread:
        names = [path.name + "/" * path.is_dir() for path in sorted(unread)]
        parts.append(Part(notices=[f"{folder}: not read: {listed(names)}."]))
    return joined(parts)


def _read_beside(path: Path, use: str, options: ReadOptions, has_train: bool) -> Part:
    """A folder's `entities`, `relations` or `types` file."""
    try:
        as_names = has_train or use == "entities"  # `relations.csv` may well hold the facts
        part = _read_entities(path, options) if as_names else _read_one(path, options)
    except NoIdColumnError:
        return Part(notices=[f"{path} was not read: it has no header with an `id` column."])
    if use == "entities" or part.entities.is_empty() or part.types.height:
        return part
    if use == "relations":
        return Part(relations=part.entities, understood=part.understood, notices=part.notices)
    return Part(type_names=part.entities, understood=part.understood, notices=part.notices)


def _read_split(source: Source, options: ReadOptions, split: str | None) -> Part:
    singles = list(single_sources(source))
    parts = []
    for single in singles:
        if not _is_folder(single):
            parts.append(_read_one(single, options))
            continue
        files = sort_folder(single, any_ending=options.format is not None)
        paths = files[split] if split else files["train"] or files["other"] + files["relations"]
        if split and not paths:
            raise InputError(f"{single} has no {split} file. Give the path of the file itself.")
        parts += [_read_one(path, options) for path in paths]
    whole = joined(parts)
    _require_facts(whole, singles)
    return whole


def _as_valid(part: Part) -> Part:
    return replace(part, facts=part.valid, valid=part.facts)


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


def _finished(part: Part, options: ReadOptions) -> Tables:
    _place_labels(part)
    _settle_times(part)
    if options.undirected:
        part.undirected = part.all_facts["relation"].unique().to_list()
    part.undirected = sorted(set(part.undirected))
    _set_denied_apart(part)
    _set_weights_apart(part)
    part.attributes, notices = with_kinds(part.attributes)
    part.notices += notices
    return Tables(**{member.name: getattr(part, member.name) for member in fields(Tables)})


def _set_denied_apart(part: Part) -> None:
    rows = part.all_facts
    if DENIED in rows.columns:
        denied = pl.col(DENIED).fill_null(False)
        false = rows.filter(denied).drop(DENIED, WEIGHT, strict=False)
        part.false = pl.concat([part.false, false], how="diagonal")
        part.facts, part.valid = (
            rows.filter(~denied).drop(DENIED) for rows in (part.facts, part.valid)
        )


def _set_weights_apart(part: Part) -> None:
    """Validation facts are never evidence, so their weights are dropped."""
    if WEIGHT in part.facts.columns:
        weighted = part.facts.select(*FACT_SCHEMA, WEIGHT).filter(pl.col(WEIGHT).is_finite())
        part.weights = pl.concat([part.weights, weighted])
        part.facts, part.valid = part.facts.drop(WEIGHT), part.valid.drop(WEIGHT)


def _settle_times(part: Part) -> None:
    """Facts are dated only if all of them are, and in the same kind of time."""
    rows = part.all_facts
    kinds = [kind for kind in (DATE, STEP) if kind in rows.columns]
    if len(kinds) > 1:
        raise InputError(
            "some files give their times as dates and others as whole numbers. Use one kind, or "
            "ignore the times with --no-time."
        )
    if kinds and (undated := rows[kinds[0]].null_count()):
        part.notices.append(f"All times are set aside, because {undated:,} facts have none.")
        rows = rows.drop(kinds)
    elif kinds:
        part.time_kind, rows = kinds[0], rows.rename({kinds[0]: "time"})
    part.facts, part.valid = rows.head(part.facts.height), rows.slice(part.facts.height)


def _place_labels(part: Part) -> None:
    """Give RDF labels to the entities and relations that they describe, and create none."""
    if part.labels.is_empty():
        return
    facts = part.all_facts
    predicates = pl.concat([facts["relation"], part.attributes["attribute"]]).unique().implode()
    linked = pl.concat([facts["head"], facts["tail"], part.entities["id"]]).unique().implode()
    part.attributes = part.attributes.filter(
        pl.col("entity").is_in(linked) | ~pl.col("entity").is_in(predicates)
    )
    is_entity = pl.col("id").is_in(linked) | pl.col("id").is_in(part.attributes["entity"].implode())
    # Labels that come without any facts are meant for the entities of an existing model.
    of_entities = part.labels.filter(is_entity) if facts.height else part.labels
    part.entities = pl.concat([part.entities, of_entities])
    part.relations = pl.concat([part.relations, part.labels])
