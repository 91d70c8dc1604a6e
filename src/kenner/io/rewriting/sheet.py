"""The nodes or the edges of a user's file, whatever its format, and what is to change in them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kenner.io.readers.tables.frames import texts
from kenner.io.rewriting.combining import PLAIN, Record, Style


@dataclass(eq=False)
class Sheet:
    # Text as written, a row a node or edge: `id`; or `head`, `tail`, and any of `relation`,
    # `head_label` and `tail_label`.
    keys: pl.DataFrame
    titles: Mapping[str, str]  # the column of the file that holds each key
    record: Callable[[int], Record]  # all of one row
    style: Style = PLAIN
    prefixes: Mapping[str, list[pl.Expr]] = field(default_factory=dict)  # that an id may have got
    is_undirected: bool = False
    # For a plain table, a hash of each row's other cells: only rows that agree in all become one.
    rest: pl.Series | None = None
    has_fixed_columns: bool = True

    def __post_init__(self) -> None:
        self.is_kept = np.ones(self.keys.height, bool)
        self.renamed = self.keys.clear(self.keys.height)  # null where a key stays
        self.values: dict[int, Record] = {}  # by row, its other new values
        self.taken_into: dict[int, int] = {}  # by dropped row, the row that holds its values

    @property
    def lists_nodes(self) -> bool:
        return "id" in self.keys.columns

    @property
    def changed_rows(self) -> np.ndarray:
        """Those that are kept, but not as they were."""
        is_changed = self.renamed.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        rows = np.union1d(is_changed.arg_true(), [*self.values]).astype(np.int64)
        return np.asarray(rows[self.is_kept[rows]])

    def changes(self, row: int) -> dict[str, Any]:
        """By title."""
        keys = self.renamed.row(row, named=True).items()
        renamed = {self.titles[role]: text for role, text in keys if text is not None}
        if "relation" in self.titles and self.titles["relation"] in renamed:  # it may stand twice
            old, new = self.keys[row, "relation"], renamed[self.titles["relation"]]
            ends = self.titles["head"], self.titles["tail"]
            same = (t for t, own in self.record(row).items() if own == old and t not in ends)
            renamed |= dict.fromkeys(same, new)
        return self.values.get(row, {}) | renamed


class Document(NamedTuple):
    """An opened file. `write` is called once its sheets say what is to change."""

    sheets: list[Sheet]
    write: Callable[[], bytes]


Documents = dict[Path, Document]


def relation_title(
    edges: list[Record], named_share: Callable[[pl.Series, str], float]
) -> dict[str, str]:
    """The property whose values are the graph's relations, if there is one."""
    titles = dict.fromkeys(title for edge in edges for title in edge)
    shares = {own: named_share(texts(e.get(own) for e in edges), "relation") for own in titles}
    return {"relation": max(shares, key=shares.__getitem__)} if any(shares.values()) else {}


def text_keys(records: list[Record], titles: Mapping[str, str]) -> pl.DataFrame:
    return pl.DataFrame({role: texts(r.get(own) for r in records) for role, own in titles.items()})
