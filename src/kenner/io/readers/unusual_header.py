"""A header without the usual names, known by how it differs from the rows below it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from kenner.io.readers.grid import PLACE, Grid, Row, cell, filled
from kenner.io.readers.profiles import (
    ROWS_TO_JUDGE_BY,
    Profile,
    has_shape,
    profiles,
    sounds_like_relation,
)
from kenner.io.readers.vocabulary import (
    TIME_WORDS,
    candidates,
    names_id,
    names_weight,
    paired_titles,
)

_SEARCHED_ROWS = 4
_LONGEST_TITLE = 60
_MOST_LONERS = 0.02  # the share of other rows that may be as foreign to the rest


def unusual_header(grid: Grid, start: int) -> tuple[int, bool] | None:
    """The index of the header at or soon after `start`, and whether it is beyond doubt."""
    rows = grid.rows.slice(start, _SEARCHED_ROWS + 1).drop(PLACE).rows()
    found = None
    for i, row in enumerate(rows[:-1]):
        if filled(row) < filled(rows[-1]) - 1 or filled(row) < 2:
            continue  # a title
        if not _may_be_titles(row):
            if i == 0 and filled(row) != filled(rows[-1]):
                continue
            break
        below = replace(grid, rows=grid.rows.slice(start + i + 1))
        columns = [(c, title.strip()) for j, c in profiles(below).items() if (title := row[j])]
        if _heads_figures(below, columns):
            found = start + i, True  # unless the next row does too: a title may be as wide
        elif found is None and _is_foreign(below, columns):
            if paired_titles(row):
                return start + i, True
            if _stands_apart([column for column, _ in columns]) and _may_be_titles_only(columns):
                return start + i, False
        elif filled(row) >= filled(rows[-1]):
            break
    return found


def _may_be_titles(row: Row) -> bool:
    titles = [text for text in row if text]
    is_plain = all(len(t) <= _LONGEST_TITLE and "://" not in t for t in titles)
    are_values = any(has_shape(title, "decimal", "date", "record") for title in titles)
    return is_plain and not are_values and len(set(titles)) == len(titles)


def _heads_figures(below: Grid, columns: Sequence[tuple[Profile, str]]) -> bool:
    """Whether a word stands above a column of numbers or dates."""
    titles = [title for column, title in columns if column.is_number or column.kind == "date"]
    if any(
        names_weight(t, lesser=True) or names_id(t) or candidates([t], TIME_WORDS) for t in titles
    ):
        return (
            not _recurs(columns[1:2])
            or len(titles) > 1
            or bool(paired_titles([t for _, t in columns]))
        )
    return bool(titles) and below.rows.height > 2 and _is_foreign(below, columns)


def _recurs(columns: Sequence[tuple[Profile, str]]) -> bool:
    return any(title in column.names for column, title in columns)


def _is_foreign(below: Grid, columns: Sequence[tuple[Profile, str]]) -> bool:
    """No title is a name further down, or like the names of its column but for its digits."""
    titles = [title for _, title in columns]
    repeat = pl.all_horizontal(cell(c.index).str.strip_chars() == t for c, t in columns)
    if _recurs(columns):
        sample = pl.DataFrame([column.cells for column, _ in columns]).filter(~repeat)
        if sample.select(pl.any_horizontal(pl.all().is_in(titles).any())).item():
            return False
    for column, title in columns:
        shape = re.sub(r"\d+", "0", title)
        if (
            shape != title
            and (column.values.str.replace_all(r"\d+", "0") == shape).sum()
            > (column.values == title).sum()
        ):
            return False
    if len(columns) == 3 and sounds_like_relation(titles[1]) and columns[1][0].kind == "text":
        return False
    used = pl.any_horizontal(cell(column.index).is_in(titles) for column, _ in columns)
    return below.rows.filter(used).filter(~repeat).is_empty()


def _stands_apart(columns: Sequence[Profile]) -> bool:
    """Whether nearly every row below shares a name with another, as the row above does not."""
    if not columns or len(columns[0].cells) < ROWS_TO_JUDGE_BY:
        return False
    names = pl.concat(column.cells for column in columns)
    is_lone = (names.is_unique() | names.is_null()).to_numpy().reshape(len(columns), -1)
    return bool(is_lone.all(axis=0).mean() <= _MOST_LONERS)


def _may_be_titles_only(columns: Sequence[tuple[Profile, str]]) -> bool:
    """Titles are words, where names often hold digits or a namespace."""
    return not any(re.search(r"\d\d|[:/]\w", title) for _, title in columns)
