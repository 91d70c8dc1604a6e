"""Names and labels of entities, relations or types, and their numbering."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kenner.graph.tables import NAME_SCHEMA
from kenner.support.caching import cached_property
from kenner.support.errors import UnknownNameError

_UNKNOWN = -1
_CHOICES_SHOWN = 8
_NEAREST = 3
_ALIKE, _CONTAINED = 40, 60  # of 100: the least likeness shown, and that of a name within another
_LOOKED_UP = 2**22
_IRI_TAIL = pl.col("id").str.extract(r"^[A-Za-z][A-Za-z0-9+.-]*://.*[/#]([^/#]+)$")
_ALIASES = pl.col("label"), _IRI_TAIL


@dataclass(frozen=True, eq=False)
class Names:
    """A numbering: row i of `table` (id, label, description) is number i."""

    kind: str  # "entity", "relation" or "type", for messages
    table: pl.DataFrame

    AMBIGUOUS = -2  # what `match` gives for a label that several ids share

    @classmethod
    def empty(cls, kind: str) -> "Names":
        return cls(kind, NAME_SCHEMA.to_frame())

    def __len__(self) -> int:
        return self.table.height

    def extended(self, ids: pl.Series, descriptions: pl.DataFrame) -> "Names":
        """Keep all numbers, append unseen `ids` in sorted order, and take in new labels."""
        unseen = ids.unique().to_frame("id").join(self.table, on="id", how="anti").sort("id")
        texts = descriptions.group_by("id").agg(pl.col("label", "description").drop_nulls().first())
        table = pl.concat([self.table, unseen], how="diagonal")
        return Names(self.kind, table.update(texts, on="id"))

    @property
    def ids(self) -> pl.Series:
        return self.table["id"]

    @cached_property
    def shown(self) -> pl.Series:
        """What people read: the label, else the last part of an IRI, else the id."""
        return self.table.select(pl.coalesce(*_ALIASES, "id")).to_series()

    def at(self, numbers: np.ndarray, *, labels: bool = False) -> pl.Series:
        """The id or label of each number; null for a negative one."""
        places = pl.Series(numbers, dtype=pl.Int64).scatter(np.flatnonzero(numbers < 0), None)
        return (self.shown if labels else self.ids).gather(places)

    def numbers(self, ids: pl.Series) -> np.ndarray:
        """The number of each id, or -1."""
        return _look_up(ids, self.ids.to_frame("name").with_row_index("number"))

    def match(self, names: pl.Series) -> np.ndarray:
        """The number of each id or unambiguous label; negative where there is none."""
        return _look_up(names, self._spellings)

    def find(self, name: object) -> int:
        """The number of one id or label. Raises with the choices or the nearest names."""
        text = str(name).encode(errors="replace").decode()  # a command line may hold any bytes
        if (number := self.ids.index_of(text)) is not None:  # spares listing millions of spellings
            return number
        hit = self._spellings.filter(pl.col("name") == text)["number"]
        if hit.is_empty() or hit[0] < 0:
            raise UnknownNameError(self.complaint(text, suggest=True))
        return int(hit[0])

    def complaint(self, name: str, *, suggest: bool = False) -> str:
        """Why `name` picks out no single number."""
        if choices := self._sharing_a_label.get(name):
            more = ", ..." if len(choices) > _CHOICES_SHOWN else ""
            listed = ", ".join(choices[:_CHOICES_SHOWN])
            remedy = f"Use one of its ids: {listed}{more}"
            return f"the {self.kind} label {name!r} is ambiguous. {remedy}"
        nearest = self._nearest(name) if suggest else []
        hint = f". Nearest: {', '.join(map(repr, nearest))}" if nearest else ""
        return f"unknown {self.kind} {name!r}{hint}"

    @cached_property
    def _spellings(self) -> pl.DataFrame:
        """(name, number): every id, then labels, then the last parts of IRIs. The first wins."""
        spellings = self._spelt(pl.col("id")).drop("id")
        only = pl.when(pl.len() == 1).then(pl.first("number")).otherwise(self.AMBIGUOUS)
        for spelling in _ALIASES:
            more = self._spelt(spelling).group_by("name").agg(number=only)
            spellings = pl.concat([spellings, more.join(spellings, on="name", how="anti")])
        return spellings

    def _spelt(self, spelling: pl.Expr) -> pl.DataFrame:
        """(name, number, id) of those that have this kind of spelling."""
        number = pl.int_range(pl.len(), dtype=pl.Int32)
        return self.table.select(name=spelling, number=number, id="id").drop_nulls("name")

    @cached_property
    def _sharing_a_label(self) -> dict[str, list[str]]:
        shared = self._spellings.filter(number=self.AMBIGUOUS)
        spelt = pl.concat(map(self._spelt, _ALIASES)).join(shared, on="name", how="semi")
        return dict(spelt.group_by("name").agg(pl.col("id").unique().sort()).iter_rows())

    def _nearest(self, name: str) -> list[str]:
        from rapidfuzz import fuzz, process

        names, wanted = self._spellings["name"], name.lower()[:100]
        lower = names.str.to_lowercase()
        likeness = process.cdist([wanted], lower.str.head(200).to_list(), scorer=fuzz.ratio)[0]
        contains = lower.str.contains(wanted, literal=True).to_numpy() & bool(wanted)
        table = names.to_frame().with_columns(
            raised=np.maximum(likeness, _CONTAINED * contains), likeness=likeness
        )
        order = [-pl.col("raised"), -pl.col("likeness"), pl.col("name")]
        best = table.filter(pl.col("raised") >= _ALIKE).bottom_k(_NEAREST, by=order)
        return best.sort(order)["name"].to_list()


def _look_up(names: pl.Series, numbering: pl.DataFrame) -> np.ndarray:
    numbers = np.empty(len(names), np.int32)
    for start in range(0, len(names), _LOOKED_UP):  # a join takes many times its result's memory
        part = names.slice(start, _LOOKED_UP).to_frame("name")
        found = part.join(numbering, on="name", how="left", maintain_order="left")["number"]
        numbers[start : start + _LOOKED_UP] = found.cast(pl.Int32).fill_null(_UNKNOWN)
    return numbers
