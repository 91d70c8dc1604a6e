"""Tables that describe both ends of each edge, as in `x_id, x_name, x_type, y_id, y_name, ...`."""

from collections.abc import Sequence

import polars as pl

from kenner.io.readers.tables.grid import Grid, cell
from kenner.io.readers.tables.profiles import Profile
from kenner.io.readers.tables.vocabulary import ID_WORDS, TIME_WORDS, paired_titles

_FIELDS = {"label": ("name", "label", "title", "symbol"), "type": ("type", "category", "class")}
_RANKED = (*ID_WORDS, *_FIELDS["label"], *_FIELDS["type"])
_NO_NAMES = {*_FIELDS["type"], *TIME_WORDS.split(), "source"}


def paired_ends(grid: Grid, columns: Sequence[Profile]) -> tuple[Profile, Profile] | None:
    """Two columns whose titles differ only in the side. Sound ids come before names."""
    pairs = [(columns[i], columns[j]) for i, j in paired_titles([c.title for c in columns])]
    pairs = [(h, t) for h, t in pairs if not _NO_NAMES & set(h.tokens) & set(t.tokens)]
    family = [pair for pair in pairs if _stem(pair[0]) == _stem(pairs[0][0])]
    family.sort(key=lambda pair: _rank(pair[0]))
    for head, tail in family[:-1]:
        labels = _both(head, tail, columns, "label")
        if not labels or not _varies(_by_end(grid, (head, tail), labels)):
            return head, tail
    return family[-1] if family else None


def describes(column: Profile, end: Profile) -> bool:
    """Whether `column` says more about `end`, as `user_name` does about `user_id`."""
    return bool(_stem(end)) and _stem(column) == _stem(end) and _rank(column) > _rank(end)


def side_columns(
    head: Profile, tail: Profile, free: Sequence[Profile]
) -> dict[str, tuple[Profile, Profile]]:
    """The columns of the ends' labels and of their types, where both ends have one."""
    return {field: pair for field in _FIELDS if (pair := _both(head, tail, free, field))}


def ids_repeat_across_types(
    grid: Grid, ends: tuple[Profile, Profile], sides: dict[str, tuple[Profile, Profile]]
) -> bool:
    """Whether each type has its own numbering, so that drug 7 is not disease 7."""
    is_numbered = "type" in sides and all(end.kind == "whole" for end in ends)
    return is_numbered and all(_varies(_by_end(grid, ends, pair)) for pair in sides.values())


def _both(
    head: Profile, tail: Profile, columns: Sequence[Profile], field: str
) -> tuple[Profile, Profile] | None:
    def of(end: Profile) -> Profile | None:
        found = [c for c in columns if describes(c, end) and set(c.tokens) & set(_FIELDS[field])]
        return min(found, key=_rank, default=None)

    of_head, of_tail = of(head), of(tail)
    return (of_head, of_tail) if of_head and of_tail and of_head is not of_tail else None


def _stem(column: Profile) -> frozenset[str]:
    return frozenset(column.tokens) - set(_RANKED)


def _rank(column: Profile) -> int:
    return max((_RANKED.index(word) for word in column.tokens if word in _RANKED), default=-1)


def _by_end(grid: Grid, ends: Sequence[Profile], values: Sequence[Profile]) -> pl.DataFrame:
    return pl.concat(
        grid.rows.select(id=cell(end.index), value=cell(value.index)).drop_nulls().unique()
        for end, value in zip(ends, values, strict=True)
    ).unique()


def _varies(values: pl.DataFrame) -> bool:
    return values["id"].n_unique() < values.height
