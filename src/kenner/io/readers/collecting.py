"""Reading the files that go together: those of a folder, or those given side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from kenner.io.readers.archives import is_zip, read_archive
from kenner.io.readers.content import plain_bytes, read_bytes
from kenner.io.readers.folders import sort_folder
from kenner.io.readers.graphs.lines import numbered_names
from kenner.io.readers.graphs.property_graph import FROM
from kenner.io.readers.graphs.split_headers import with_headers
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part, counted, joined, listed
from kenner.io.readers.relational import with_related
from kenner.io.readers.sources import is_folder, name_of, open_source
from kenner.io.readers.tables.entity_table import NoIdColumnError
from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.id_spaces import following
from kenner.io.readers.tabular import read_names_table, read_table
from kenner.support.errors import InputError

_NAME_TABLES = ("entities", "relations", "types")


@dataclass(frozen=True)
class _Opened:
    source: Any
    pieces: Sequence[Grid | Part]
    use: str  # as `sort_folder` says
    as_names: bool


def read_sources(sources: Sequence[Any], options: ReadOptions, *, alone: bool) -> list[Part]:
    """A part for each file, in order. `alone` says that these are all the facts of a graph."""
    sources = with_headers(sources)
    loose = [_opened(source, options) for source in sources if not _holds_files(source)]
    own, related = _interpreted(loose, options, alone=alone and len(loose) == len(sources))
    parts, files, is_alone = [], iter(own), alone and len(sources) == 1
    for source in sources:
        if is_zip(source):
            parts += read_archive(source, lambda top: read_sources([top], options, alone=is_alone))
        else:
            parts += _read_folder(source, options, is_alone) if is_folder(source) else [next(files)]
    return parts + related


def read_split(sources: Sequence[Any], options: ReadOptions, split: str | None) -> list[Part]:
    """Only files of facts. `split` picks a folder's file, such as "test"."""
    parts = []
    for source in with_headers(sources):
        if is_zip(source):
            parts += read_archive(source, lambda top: read_split([top], options, split))
        elif is_folder(source):
            files = sort_folder(source, any_ending=options.format is not None)
            paths = files[split] if split else files["train"] or files["other"] + files["relations"]
            if split and not paths:
                raise InputError(f"{source} has no {split} file. Give the path of the file itself.")
            parts += read_split(paths, options, None)
        else:
            parts.append(_read(_opened(source, options), options))
    return parts


def read_entities(source: Any, options: ReadOptions) -> Part:
    if is_folder(source):
        raise InputError(f"{source} is a folder. Give the file that lists the entities.")
    return _read(_opened(source, options, as_names=True), options)


def as_valid(part: Part) -> Part:
    return replace(part, facts=part.valid, valid=part.facts)


def _holds_files(source: Any) -> bool:
    return is_zip(source) or is_folder(source)


def _for_names(options: ReadOptions) -> ReadOptions:
    """The other options describe the files of facts."""
    return ReadOptions(
        skip_bad_rows=options.skip_bad_rows, encoding=options.encoding, id_spaces=options.id_spaces
    )


def _opened(
    source: Any, options: ReadOptions, use: str = "other", *, as_names: bool = False
) -> _Opened:
    options = _for_names(options) if as_names else options
    return _Opened(source, open_source(source, options, of_facts=not as_names), use, as_names)


def _interpreted(
    files: Sequence[_Opened], options: ReadOptions, *, alone: bool
) -> tuple[list[Part], list[Part]]:
    """A part for each file, and those that tables give together, where they are relational."""
    pieces = [piece for file in files for piece in file.pieces]
    left = {id(piece): piece for piece in with_related(pieces, options, alone=alone)}
    parts = []
    for file in files:
        own = [left.pop(id(piece)) for piece in file.pieces if id(piece) in left]
        is_used_up = file.pieces and not own
        parts.append(Part() if is_used_up else _read(replace(file, pieces=own), options))
    return parts, [_read_piece(piece, options, as_names=False) for piece in left.values()]


def _read_piece(piece: Grid | Part, options: ReadOptions, *, as_names: bool) -> Part:
    if isinstance(piece, Part):
        return piece
    if as_names and FROM in (piece.header or ()):
        return Part(notices=[f"{piece.name} were not read: only its nodes were asked for."])
    return read_names_table(piece, _for_names(options)) if as_names else read_table(piece, options)


def _read(file: _Opened, options: ReadOptions) -> Part:
    name = name_of(file.source)
    try:
        part = joined(_read_piece(p, options, as_names=file.as_names) for p in file.pieces)
    except NoIdColumnError:
        if file.use not in _NAME_TABLES:
            raise
        return Part(notices=[f"{name} was not read: it has no header with an `id` column."])
    contents = part.facts, part.false, part.entities, part.labels, part.attributes
    if file.as_names and not file.pieces:
        part.notices.append(f"{name} is empty.")
    elif (
        not file.as_names
        and (part.understood or not part.notices)
        and all(rows.is_empty() for rows in contents)
    ):
        part.notices.append(f"{name} holds no facts.")
    if file.use in ("relations", "types") and part.entities.height and not part.types.height:
        said = Part(understood=part.understood, notices=part.notices)
        if file.use == "relations":
            return replace(said, relations=part.entities)
        return replace(said, type_names=part.entities)
    part.source = file.source.name if isinstance(file.source, Path) else ""
    return as_valid(part) if file.use == "valid" else part


def _read_folder(folder: Path, options: ReadOptions, alone: bool) -> list[Part]:
    files = sort_folder(folder, any_ending=options.format is not None)
    has_train = bool(files["train"])
    unread = files["unread"] + files["test"] + (files["other"] if has_train else [])
    read = "train" if has_train else "other", "valid", *_NAME_TABLES
    uses = {path: use for use in read for path in files[use]}
    opened = []
    for source in with_headers(list(uses)):
        use = uses.get(source, "other")
        # Without a training file, `relations.csv` may well hold the facts.
        as_names = use == "entities" or (has_train and use in _NAME_TABLES)
        opened.append(_opened(source, options, use, as_names=as_names))
    if has_train:
        parts = [_read(file, options) for file in opened if file.use == "train"]
        later = following(options, joined(parts).facts) if len(opened) > len(parts) else options
        parts += [_read(file, later) for file in opened if file.use != "train"]
    else:
        own, related = _interpreted(opened, options, alone=alone)
        parts = own + related
    for path in files["entity map"] + files["relation map"]:
        if part := _read_map(path, joined(parts), options, of_entities=path in files["entity map"]):
            parts.append(part)
        else:
            unread.append(path)
    if unread:
        names = [path.name + "/" * path.is_dir() for path in sorted(unread)]
        parts.append(Part(notices=[f"{folder}: not read: {listed(names)}."]))
    if files["test"] and not has_train:  # then the name may well mean something else
        tests = listed(path.name for path in files["test"])
        why = "is kept for measuring and not learned from. To learn from it, rename it"
        parts.insert(0, Part(notices=[f'{tests}: a file with "test" in its name {why}.']))
    return parts


def _read_map(path: Path, rest: Part, options: ReadOptions, *, of_entities: bool) -> Part | None:
    """The names of the numbers that the facts are written in. None if they are not in numbers."""
    text, notices = plain_bytes(read_bytes(path), str(path), options.encoding)
    names = numbered_names(text)
    used = rest.ends if of_entities else rest.all_facts["relation"].unique().cast(pl.String)
    if used.is_empty() or not used.is_in(names["id"].implode()).all():
        return None
    understood = [f"{path}: the labels of numbers; {counted(len(names), 'row')}"]
    part = Part(entities=names) if of_entities else Part(relations=names)
    return joined([part, Part(understood=understood, notices=notices)])
