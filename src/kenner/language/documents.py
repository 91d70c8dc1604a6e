"""Documents, the spans that are marked in them, and their sentences."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kenner.io.readers.content import read_bytes
from kenner.io.readers.formats import format_of
from kenner.io.readers.sources import is_table
from kenner.language.mentions import valid_text
from kenner.language.records import Record, records
from kenner.support.errors import InputError
from kenner.support.forks import check_not_forked
from kenner.support.progress import notify

_TABLES = ("json", "jsonl", "csv", "tsv", "xlsx", "parquet")
_IN_FOLDERS = (".txt", ".md", ".jsonl")
_SPLIT_AT_ONCE = 20_000  # characters


class Span(NamedTuple):
    start: int
    end: int
    entity: str | None = None  # in an example, the right answer


class Document(NamedTuple):
    text: str
    source: str = "text"
    spans: tuple[Span, ...] | None = None  # None: the mentions are still to be found


def read_documents(*sources: Any) -> list[Document]:
    """From texts (`str`), files and folders (`Path`), tables, dictionaries, or lists of them."""
    check_not_forked()
    documents = [document for source in sources for document in _documents(source)]
    unnamed = [n for n, document in enumerate(documents) if document.source == "text"]
    for count, n in enumerate(unnamed if len(unnamed) > 1 else (), 1):
        documents[n] = documents[n]._replace(source=f"text {count}")
    return [_checked(document) for document in documents]


def decoded(data: bytes, name: str) -> Document:
    """Line endings stay as they are, so that offsets fit the file."""
    try:
        if b"\0" not in data and not data.startswith(b"%PDF"):
            return Document(data.decode("utf-8-sig"), name)
    except UnicodeDecodeError:
        pass
    raise InputError(f"{name} is not UTF-8 text. Save or export it as plain text in UTF-8.")


def sentence_starts(text: str) -> np.ndarray:
    """Ascending, from 0."""
    from sentencex import get_sentence_boundaries  # type: ignore[import-untyped]

    starts, at = [0], 0
    while at < len(text):
        part = text[at : at + _SPLIT_AT_ONCE]
        found = [
            at + s["start_index"] for s in get_sentence_boundaries("en", part) if s["text"].strip()
        ]
        starts += found[1:]
        # The last sentence of a part may be cut, so the next part begins with it.
        whole = at + len(part) == len(text) or len(found) < 2
        at = at + len(part) if whole else found[-1]
    return np.array(starts)


def around(text: str, start: int, end: int, reach: int) -> tuple[str, str]:
    """Up to `reach` characters before and after a span, without parts of words."""
    left, right = text[max(start - reach, 0) : start], text[end : end + reach]
    if start > reach and " " in left[: reach // 2]:
        left = left.partition(" ")[2]
    if end + reach < len(text) and " " in right[reach // 2 :]:
        right = right.rpartition(" ")[0]
    return left, right


def _documents(source: Any) -> Iterator[Document]:
    if isinstance(source, Document):
        yield source
    elif isinstance(source, str):
        if "." in source and os.path.isfile(source):  # noqa: PTH113 (Path's raises on a long text)
            notify(f"{source!r} is read as a text. To read the file, give a pathlib.Path.")
        yield Document(source)
    elif isinstance(source, os.PathLike):
        yield from _file(Path(source))
    elif is_table(source):
        yield from _from_records(records(source))
    elif isinstance(source, Mapping):
        yield from _from_records([Record("text", source)])
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        items = list(source)
        if items and all(isinstance(item, Mapping) for item in items):
            yield from _from_records(records(items))
        else:
            yield from (document for item in items for document in _documents(item))
    else:
        raise InputError(
            f"cannot read text from a value of type {type(source).__name__}. Give a str, a Path or "
            "a table with a `text` column."
        )


def _file(path: Path) -> Iterator[Document]:
    if os.path.isdir(path):  # noqa: PTH112 (as above)
        files = sorted(file for file in path.rglob("*") if file.is_file())
        read = [
            file for file in files if file.name.lower().removesuffix(".gz").endswith(_IN_FOLDERS)
        ]
        if not read:
            raise InputError(f"{path} holds no files that end in {', '.join(_IN_FOLDERS)}.")
        if aside := len(files) - len(read):
            notify(f"{path}: files set aside, as not {', '.join(_IN_FOLDERS)}: {aside:,}.")
        yield from (document for file in read for document in _file(file))
    elif format_of(path) in _TABLES:
        yield from _from_records(records(path))
    else:
        yield decoded(read_bytes(path), str(path))


def _from_records(rows: Iterable[Record]) -> Iterator[Document]:
    """A row is a document, or one span of it; the spans of a document are in neighbouring rows."""
    document: Document | None = None
    spans: list[Span] = []
    for row in rows:
        text, flat = row.text(), row.get("start", "end") is not None
        name = row.name("id", "source")
        if document and flat and text == document.text and name in (None, document.source):
            spans.append(_span(row))
            continue
        if document:
            yield document._replace(spans=tuple(spans))
        document, marked = Document(text, name or row.place), row.get("mentions")
        if flat:
            spans = [_span(row)]
            continue
        if marked is not None:
            if not isinstance(marked, list):
                raise InputError(f"{row.place}: `mentions` must be a list of `start` and `end`.")
            document = document._replace(spans=tuple(_span(Record(row.place, m)) for m in marked))
        yield document
        document = None
    if document:
        yield document._replace(spans=tuple(spans))


def _span(row: Record) -> Span:
    entity = (row.name("entity", "title") or "").strip()
    return Span(row.offset("start"), row.offset("end"), entity or None)


def _checked(document: Document) -> Document:
    for start, end, _ in document.spans or ():
        if not 0 <= start < end <= len(document.text):
            raise InputError(
                f"{document.source}: the span {start}:{end} is empty or lies outside the text "
                f"of {len(document.text):,} characters. Count from 0, and end after the mention."
            )
    return document._replace(text=valid_text(document.text), source=valid_text(document.source))
