"""An index's chunks: passages, rows of tables and images, each with the place it came from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

import polars as pl

from kenner.language.documents import sentence_starts
from kenner.language.mentions import valid_text

PASSAGE, ROW, IMAGE = KINDS = ("passage", "row", "image")
PASSAGE_LENGTH = 1500  # characters: two or three passages fit a reader's window
_TITLE_LENGTH = 200


class Chunk(NamedTuple):
    kind: str
    title: str  # the nearest heading, a table's caption or an image's name
    text: str = ""
    within: str = ""  # the document's title, where that is another
    place: str = ""  # in the file, such as "page 3"
    header: Sequence[str] = ()
    cells: Sequence[str] = ()
    table: int = 0  # tells a file's tables apart
    pixels: bytes = b""  # a small copy of an image
    file: str = ""

    @property
    def heading(self) -> str:
        return f"{self.within}, {self.title}" if self.within else self.title

    @property
    def full_text(self) -> str:
        """What is searched and read."""
        return f"{self.heading}: {self.text}" if self.text else self.heading

    @property
    def source(self) -> str:
        return f"{self.file}, {self.place}" if self.place else self.file

    @property
    def names(self) -> set[str]:
        """What an example's `evidence` may call it."""
        file = PurePath(self.file).name
        titles = {self.title, self.heading, self.within}
        if self.place.startswith(("under ", "table ")):  # its headings follow the document's title
            titles.add(self.within.partition(", ")[0])
        return {*titles, file, f"{file}, {self.place}"} - {""}


# The columns as they are stored, in the order of a chunk's fields.
SCHEMA = pl.Schema(
    dict.fromkeys(("kind", "title", "text", "within", "place"), pl.String())
    | dict.fromkeys(("header", "cells"), pl.List(pl.String))
    | {"table": pl.Int32(), "pixels": pl.Binary(), "file": pl.String()}
)


def frame_of(chunks: Iterable[Chunk]) -> pl.DataFrame:
    return pl.DataFrame([tuple(chunk) for chunk in chunks], SCHEMA, orient="row")


def tidy(text: object) -> str:
    """On one line, with single spaces."""
    return "" if text is None else " ".join(valid_text(str(text)).replace("\0", " ").split())


def titled(title: str, within: str) -> dict[str, str]:
    title, within = tidy(title)[:_TITLE_LENGTH], tidy(within)[:_TITLE_LENGTH]
    return {"title": title or within, "within": within if title and title != within else ""}


def passages(
    paragraphs: Iterable[str], title: str, within: str = "", place: str = ""
) -> Iterator[Chunk]:
    """Short paragraphs are joined, and long ones are cut between sentences."""
    pieces = [piece for paragraph in paragraphs for piece in _pieces(tidy(paragraph))]
    for text in _packed(pieces, PASSAGE_LENGTH // 2):
        yield Chunk(PASSAGE, text=text, place=place, **titled(title, within))  # type: ignore[arg-type]


def _pieces(paragraph: str) -> Iterator[str]:
    if len(paragraph) <= PASSAGE_LENGTH:
        yield from filter(None, [paragraph])
        return
    bounds = pairwise([*sentence_starts(paragraph).tolist(), len(paragraph)])
    # A sentence that is too long by itself is cut between words or, lacking those, anywhere.
    cut = re.compile(rf"\S.{{0,{PASSAGE_LENGTH - 1}}}(?= |$)|\S{{{PASSAGE_LENGTH}}}")
    parts = [part.strip() for start, end in bounds for part in cut.findall(paragraph[start:end])]
    yield from _packed(parts, PASSAGE_LENGTH)


def _packed(pieces: Iterable[str], length: int) -> Iterator[str]:
    text = ""
    for piece in pieces:
        if text and len(text) + 1 + len(piece) > length:
            yield text
            text = ""
        text = f"{text} {piece}" if text else piece
    if text:
        yield text
