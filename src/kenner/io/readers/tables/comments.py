"""The comment lines above a text table, which may hold its header and say that it is undirected."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from kenner.io.readers.tables.vocabulary import (
    names_entities,
    names_facts,
    names_pairs,
    names_weight,
)

_MARK = r"(?:[#%!]|//)"
_OPENING = re.compile(rf"(?:{_MARK}.*\n|[ \t,;]*\n)*")
_BEFORE_TEXT = re.compile(rf"{_MARK}+[ \t]*")
# SNAP's "# Undirected graph", KONECT's "% sym" and a Matrix Market banner
_UNDIRECTED = re.compile(r"(?im)^(#\s*undirected\b|% ?sym\b|%%MatrixMarket.* symmetric)")
_MATRIX_SIZES = re.compile(r"\d+ +\d+ +\d+ *\n")
_LONGEST_TITLE = 5  # words


@dataclass(frozen=True)
class Comments:
    """`kept` takes the place of `text`. It has as many lines, so that all keep their numbers."""

    text: str
    kept: str
    lines: list[int]  # of the comments
    end_in_header: bool

    @property
    def say_undirected(self) -> bool:
        return bool(self.lines and _UNDIRECTED.search(self.text))


def opening(sample: str) -> str:
    """The first lines, as far as they look like comments; nothing if all lines do."""
    end = found.end() if (found := _OPENING.match(sample)) else 0
    if sample.startswith("%%MatrixMarket") and (sizes := _MATRIX_SIZES.match(sample, end)):
        end = sizes.end()
    return sample[:end] if sample[end:].strip() and not re.match(_MARK, sample[end:]) else ""


def comments_in(text: str, body: str, width: int, split: Callable[[str], list[str]]) -> Comments:
    """Keep the rows of `text` that are a header, or facts such as `#1 Again, version_of, ...`."""
    lines = text.split("\n")
    kept = [line if _is_row(line, split(line), width, body) else "" for line in lines]
    bare = [_BEFORE_TEXT.sub("", line, count=1) for line in lines]
    last = max((i for i, line in enumerate(bare) if line.strip()), default=0)
    titles, first = split(bare[last]), split(body.lstrip("\n").partition("\n")[0])
    is_header = (
        len(titles) == width
        and _names_columns(titles, bare[last])
        and not names_facts(first)
        and not names_entities(first)
    )
    if is_header and kept[last] and not _is_usual(titles):
        is_header = not any(title in body for title in titles[1:])  # else a fact about a #hashtag
        is_header &= len(lines) > 2
    if is_header:
        kept = [bare[last] if i == last else "" for i in range(len(lines))]
    dropped = [i + 1 for i, line in enumerate(lines) if line.strip(" \t,;") and not kept[i]]
    return Comments(text, "\n".join(kept), dropped, is_header)


def _is_row(line: str, cells: list[str], width: int, body: str) -> bool:
    if len(cells) != width or not all(cells[:3]) or line.startswith(("%%", "##")):
        return False
    if not re.match(rf"{_MARK}(\s|$)", line):
        return re.match(_MARK, line) is not None
    return " " in cells[0].strip() and any(text.strip() in body for text in cells[1:2])


def _names_columns(titles: list[str], line: str) -> bool:
    """Where spaces or `, ` separate them, any sentence would pass for titles."""
    if len(titles) < 2 or any(len(title.split()) > _LONGEST_TITLE for title in titles):
        return False
    is_list = re.search(r"\t|[,;|]\S", line) and not re.search(r"[:=] ", line)
    return _is_usual(titles) or bool(is_list) or any(map(names_weight, titles[2:]))


def _is_usual(titles: list[str]) -> bool:
    return names_facts(titles) or names_entities(titles) or names_pairs(titles)
