"""A header without the usual names, known by how it differs from the rows below it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import mode

import polars as pl

from kenner.io.readers.tables.grid import Grid, Row, cell, filled
from kenner.io.readers.tables.profiles import (
    ROWS_TO_JUDGE_BY,
    Profile,
    has_shape,
    profiles,
    shape_of,
    sounds_like_relation,
)
from kenner.io.readers.tables.vocabulary import (
    ENTITY_NOUNS,
    TIME_WORDS,
    candidates,
    names_id,
    names_pairs,
    names_weight,
    tokens,
    word_set,
)

_NOUNS = ENTITY_NOUNS | word_set(
    "name id title category city country place parent child other link von nach origen destino"
)
_SEARCHED_ROWS = 4
_LONGEST_TITLE = 60
_MOST_LONERS = 0.02  # the share of other rows that may be as foreign to the rest


def unusual_header(grid: Grid, start: int) -> tuple[int, bool] | None:
    """The index of the header at or soon after `start`, and whether it is beyond doubt."""
    top = grid.rows.slice(start, _SEARCHED_ROWS + 1).rows()
    if len(top) == 1:
        only = top[0][1:]
        is_fact = not _may_be_titles(only) or any(sounds_like_relation(t or "") for t in only[1:2])
        return (start, True) if not is_fact and _has_telling_titles(only) else None
    usual = mode(grid.widths.values()) if grid.widths else grid.width
    found, is_first = None, True
    for i, (place, *row) in enumerate(top[:-1]):
        if grid.widths.get(place, usual) > usual or filled(row) < max(filled(top[-1]) - 2, 2):
            continue  # a title
        if _may_be_titles(row):
            below = replace(grid, rows=grid.rows.slice(start + i + 1))
            columns = [(c, title.strip()) for j, c in profiles(below).items() if (title := row[j])]
            if _heads_figures(below, columns):
                found = start + i, True  # unless the next row does too: a title may be as wide
                continue
            if not found and is_first and _is_foreign(below, columns):
                if _has_telling_titles(row):
                    return start + i, True
                if _stands_apart(columns):
                    return start + i, False
        if found or not is_first:
            break
        is_first = filled(row) < filled(top[-1][1:])
    return found


def is_no_part(grid: Grid, index: int) -> bool:
    """Whether a row is the `0, 1, 2` that pandas writes above names, or a title above numbers."""
    place, *row = grid.rows.row(index)
    titles = {i: text for i, text in enumerate(row) if text}
    is_count = list(titles.values()) == [str(n) for n in range(max(len(titles), 2))]
    is_odd = grid.widths and grid.widths.get(place) != mode(grid.widths.values())
    if not (is_count or is_odd) or len(grid.rows) < index + 3:
        return False
    below = profiles(replace(grid, rows=grid.rows.slice(index + 1)))
    if is_count:
        return sum(column.kind == "text" and i in titles for i, column in below.items()) > 1
    return all(c.is_number for c in below.values()) and not has_shape(row[0] or "0", "decimal")


def _has_telling_titles(row: Row) -> bool:
    """Such as `gene1, gene2`, Cypher's `type(r)`, or `drug, effect, disease`."""
    titles = [title for title in row if title]
    nouns = sum(set(tokens(title)) <= _NOUNS and bool(tokens(title)) for title in titles)
    return names_pairs(titles) or nouns > 1 or bool(candidates(titles, ":type"))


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
        return not _recurs(columns[1:2]) or len(titles) > 1 or names_pairs([t for _, t in columns])
    # In a few rows, a number may be the tail of some facts only.
    is_telling = below.rows.height > 2 or any(c.is_time or c.is_number for c, _ in columns[3:])
    is_telling |= len(titles) == len(columns)
    return bool(titles) and is_telling and _is_foreign(below, columns)


def _recurs(columns: Sequence[tuple[Profile, str]]) -> bool:
    return any(title in column.names for column, title in columns)


def _is_foreign(below: Grid, columns: Sequence[tuple[Profile, str]]) -> bool:
    """No title is a name further down, or like the names of its column but for its digits."""
    if not columns:
        return False
    titles = [title for _, title in columns]
    repeat = pl.all_horizontal(cell(c.index).str.strip_chars() == t for c, t in columns)
    if _recurs(columns):
        sample = pl.DataFrame([column.cells for column, _ in columns]).filter(~repeat)
        if sample.select(pl.any_horizontal(pl.all().is_in(titles).any())).item():
            return False
    if any(shape_of(title) in map(shape_of, c.names - {title}) for c, title in columns):
        return False
    if len(columns) == 3 and sounds_like_relation(titles[1]) and columns[1][0].kind == "text":
        return False
    used = below.rows.filter(pl.any_horizontal(cell(c.index).is_in(titles) for c, _ in columns))
    return 2 * used.height < below.rows.height and used.filter(~repeat).is_empty()


def _stands_apart(columns: Sequence[tuple[Profile, str]]) -> bool:
    """Whether nearly every row below shares a name with another, as the row above does not."""
    if not columns or len(columns[0][0].cells) < ROWS_TO_JUDGE_BY:
        return False
    if any(re.search(r"\d\d|[:/]\w", title) for _, title in columns):  # rather ids than words
        return False
    names = pl.concat(column.cells for column, _ in columns)
    is_lone = (names.is_unique() | names.is_null()).to_numpy().reshape(len(columns), -1)
    return bool(is_lone.all(axis=0).mean() <= _MOST_LONERS)
