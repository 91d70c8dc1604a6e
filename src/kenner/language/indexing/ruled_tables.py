"""Tables on a PDF's page. Horizontal rules of one width mark them, and space or rules part columns.

pdfplumber's own finder needs vertical rules too, or else cuts the cells between any aligned words.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from pdfplumber.page import Page
from pdfplumber.table import merge_edges
from pdfplumber.utils import cluster_objects

Box = dict[str, Any]  # a word or a rule: x0, x1, top and bottom, in points from the top left
Line = list[Box]
Band = list[Line]  # what stands between two rules

_SLACK, _SHORTEST_RULE, _CAPTION_REACH = 3, 80, 40  # points
_SPACE, _GAP = 0.15, 0.7  # of the letters' height: the least between words, and between columns
_LEADING = 3  # in letters' heights: the most from one row to the next
_FEW_WORDS = 4
_NUMBER = re.compile(r"\W*\d[\d\W]*")
_CAPTION = re.compile(r"(?:Table|Tab\.|Exhibit) \S+", re.IGNORECASE)


class Table(NamedTuple):
    rows: list[list[str]]
    caption: str
    box: tuple[float, float, float, float]  # left, top, right, bottom

    @property
    def is_captioned(self) -> bool:
        """Rather than only standing under some line, such as a running head."""
        return bool(_CAPTION.match(self.caption))


def tables_on(page: Page) -> list[Table]:
    """From the top down. Of two that overlap, the larger is kept."""
    edges = merge_edges(page.horizontal_edges, *[_SLACK] * 4)
    if not (rules := [edge for edge in edges if edge["x1"] - edge["x0"] >= _SHORTEST_RULE]):
        return []
    words = [word for word in page.extract_words(x_tolerance_ratio=_SPACE) if word["upright"]]
    _note_walls(words, page.vertical_edges)
    found = (
        table
        for aligned in cluster_objects(rules, "x0", _SLACK)
        for alike in cluster_objects(aligned, "x1", _SLACK)
        for table in _along(alike, words)
    )
    kept: list[Table] = []
    for table in sorted(found, key=lambda own: -len(own.rows) * len(own.rows[0])):
        if not any(_overlap(table, other) for other in kept):
            kept.append(table)
    return sorted(kept, key=lambda table: table.box[1])


def _note_walls(words: Sequence[Box], walls: Sequence[Box]) -> None:
    """Give each word the place of the nearest vertical rule on its left."""
    x, top, bottom = np.array([(w["x0"], w["top"], w["bottom"]) for w in walls]).reshape(-1, 3).T
    for word in words:
        is_beside = (top < _middle(word)) & (_middle(word) < bottom) & (x <= word["x0"] + 1)
        word["wall"] = x[is_beside].max(initial=-np.inf)


def _along(rules: Sequence[Box], words: Sequence[Box]) -> Iterator[Table]:
    left, right = rules[0]["x0"] - _SLACK, rules[0]["x1"] + _SLACK
    words = [word for word in words if left <= word["x0"] and word["x1"] <= right]
    bands: list[Band] = []
    for top, bottom in pairwise([-np.inf, *sorted(rule["top"] for rule in rules), np.inf]):
        lines = _lines(words, top, bottom)
        if not lines or (bottom - top < np.inf and _may_be_rows(lines, bottom - top)):
            bands += [lines] * bool(lines)
            continue
        # Rules may stand only between the rows, so the table reaches a little beyond them.
        last = _rows_beside(lines, top)
        yield from _table([*bands, last] if last else bands, words, left, right)
        first = _rows_beside(lines[len(last) :][::-1], bottom)[::-1]
        bands = [first] * bool(first)
    yield from _table(bands, words, left, right)


def _table(bands: Sequence[Band], words: Sequence[Box], left: float, right: float) -> list[Table]:
    if not (rows := _rows(bands)):
        return []
    top, bottom = bands[0][0][0]["top"], bands[-1][-1][0]["bottom"]
    return [Table(rows, _caption(words, top, bottom), (left, top, right, bottom))]


def _middle(word: Box) -> float:
    return float(word["top"] + word["bottom"]) / 2


def _lines(words: Sequence[Box], top: float, bottom: float) -> Band:
    inside = [word for word in words if top < _middle(word) < bottom]
    return [sorted(own, key=lambda w: w["x0"]) for own in cluster_objects(inside, "top", _SLACK)]


def _may_be_rows(lines: Band, height: float) -> bool:
    """Unlike the prose between two tables. A single line may head a group of rows."""
    if any(_CAPTION.match(_text(line)) for line in lines):
        return False
    if len(lines) == 1 and len(lines[0]) <= _FEW_WORDS:
        return bool(height < _LEADING * lines[0][0]["height"]) or _is_parted(lines)
    parted = [line for line in lines if _is_parted([line])]
    return _is_parted(lines) or 2 * len(parted) >= len(lines)


def _rows_beside(lines: Band, height: float) -> Band:
    """The first of the lines, as far as they have columns and follow closely from `height` on."""
    for count, line in enumerate(lines):
        is_near = abs(_middle(line[0]) - height) < _LEADING * line[0]["height"]
        if not is_near or not _is_parted([line]) or _CAPTION.match(_text(line)):
            return lines[:count]
        height = _middle(line[0])
    return lines


def _is_parted(lines: Band) -> bool:
    """Into columns, of which one at least is no running text."""
    if len(starts := _column_starts(lines)) < 2:
        return False
    columns = np.searchsorted(starts, [word["x0"] for line in lines for word in line], "right")
    return bool(np.bincount(columns)[1:].min() <= _FEW_WORDS * len(lines))


def _column_starts(lines: Band) -> np.ndarray:
    boxes = sorted((w["x0"], w["x1"], w["height"], w["wall"]) for line in lines for w in line)
    starts, ends, heights, walls = np.array(boxes).T
    reached = np.maximum.accumulate(ends)[:-1]
    opens = (starts[1:] - reached > _GAP * np.median(heights)) | (walls[1:] > reached - 1)
    return np.asarray(starts[np.append(True, opens)])


def _rows(bands: Sequence[Band]) -> list[list[str]]:
    """Empty unless they are a table, rather than a chart's labels or a box of text."""
    body = [line for band in bands[1:] or bands for line in band if _is_parted([line])]
    if not body:
        return []
    starts = max(_column_starts([*body, bands[0][-1]]), _column_starts(body), key=len)
    cells = [[_cells(line, starts) for line in band] for band in bands]
    # Where lines are rows, a column has numbers on several of them. A wrapped cell has text.
    lines_are_rows = len(bands) < 3 or any(map(_has_column_of_numbers, cells))
    rows: list[list[str]] = []
    for number, lines in enumerate(cells):
        if number == 0 and len(bands) > 1 and not _has_column_of_numbers(lines):
            rows.append(_header(lines, bands[0][0], starts))
        else:
            rows += _unwrapped(lines) if lines_are_rows else [_joined(lines)]
    rows = [row for row in rows if sum(map(bool, row)) > 1]  # the others head groups of rows
    return rows if 2 * sum(map(bool, np.ravel(rows))) > len(rows) * len(starts) else []


def _phrases(line: Line) -> list[Line]:
    """Words that stand close together belong to one cell."""
    starts = _column_starts([line])
    return [[*own] for _, own in groupby(line, lambda w: np.searchsorted(starts, w["x0"], "right"))]


def _cells(line: Line, starts: np.ndarray) -> list[str]:
    cells = [""] * len(starts)
    for phrase in _phrases(line):
        column = max(int(np.searchsorted(starts, phrase[-1]["x1"])) - 1, 0)
        cells[column] = f"{cells[column]} {_text(phrase)}".strip()
    return cells


def _header(lines: Sequence[list[str]], top_line: Line, starts: np.ndarray) -> list[str]:
    """Names that repeat are told apart by the nearest words of the top line, which span them."""
    names = lines[-1]
    if len(lines) == 1 or not any(name and names.count(name) > 1 for name in names):
        return _joined(lines)
    above = _phrases(top_line)
    middles = np.array([(own[0]["x0"] + own[-1]["x1"]) / 2 for own in above])
    centres = starts + np.diff(starts, append=2 * starts[-1] - starts[-2]) / 3
    return [
        f"{_text(above[np.abs(middles - x).argmin()])} {name}" if names.count(name) > 1 else whole
        for name, whole, x in zip(names, _joined(lines), centres, strict=True)
    ]


def _has_column_of_numbers(lines: Sequence[list[str]]) -> bool:
    counts = (sum(bool(_NUMBER.fullmatch(c)) for c in own) for own in zip(*lines, strict=True))
    return max(counts) > 1


def _unwrapped(lines: Sequence[list[str]]) -> list[list[str]]:
    """A line that is at least half empty, and has no number, goes on from the one above."""
    rows = [lines[0]]
    for line in lines[1:]:
        if 2 * sum(map(bool, line)) <= len(line) and not any(map(_NUMBER.fullmatch, line)):
            rows[-1] = _joined([rows[-1], line])
        else:
            rows.append(line)
    return rows


def _joined(lines: Sequence[list[str]]) -> list[str]:
    return [" ".join(filter(None, column)) for column in zip(*lines, strict=True)]


def _caption(words: Sequence[Box], top: float, bottom: float) -> str:
    """A line near it that calls itself a caption, or else a heading above it."""
    above = list(map(_text, _lines(words, top - _CAPTION_REACH, top)))[::-1]
    below = map(_text, _lines(words, bottom, bottom + _CAPTION_REACH))
    headings = (
        line for line in above[:1] if len(line.split()) <= 2 * _FEW_WORDS and line[-1] != "."
    )
    return next(chain(filter(_CAPTION.match, [*above, *below]), headings), "")


def _text(line: Line) -> str:
    return " ".join(word["text"] for word in line)


def _overlap(table: Table, other: Table) -> bool:
    boxes = np.array([table.box, other.box])
    return bool((boxes[:, :2].max(axis=0) + 2 * _SLACK < boxes[:, 2:].min(axis=0)).all())
