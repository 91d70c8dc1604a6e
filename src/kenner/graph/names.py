"""Names and labels of entities, relations or types, and their numbering."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np
import polars as pl

from kenner.graph.spelling import IRI_START, canonical
from kenner.graph.tables import NAME_SCHEMA
from kenner.support.caching import cached_property
from kenner.support.errors import UnknownNameError

_UNKNOWN = -1
_CHOICES_SHOWN = 8
_NEAREST = 3
_ALIKE, _CONTAINED = 40, 60  # of 100: the least likeness shown, and that of a name within another
_LOOKED_UP = 2**22
_IRI_TAIL = pl.col("id").str.extract(IRI_START + r".*[/#]([^/#]+)$")
_OBO_TERM = pl.col("id").str.extract(r"^http://purl\.obolibrary\.org/obo/([A-Za-z]\w*_[^/#]+)$")
_ALIASES = pl.col("label"), _IRI_TAIL, _OBO_TERM.str.replace("_", ":")


@dataclass(frozen=True, eq=False)
class Names:
    """A numbering: row i of `table` (id, label, description) is number i."""

    kind: str  # "entity", "relation" or "type", for messages
    table: pl.DataFrame
    # After merges, the number that stands for each. Names past its end stand for themselves.
    survivors: np.ndarray | None = None
    follows_merges: bool = False  # whether a name that was merged away gives its survivor

    AMBIGUOUS = -2  # what `match` gives for a label that several ids share

    @classmethod
    def empty(cls, kind: str) -> "Names":
        return cls(kind, NAME_SCHEMA.to_frame())

    def __len__(self) -> int:
        return self.table.height

    def extended(self, ids: pl.Series, descriptions: pl.DataFrame) -> "Names":
        """Keep all numbers, append unseen `ids` in sorted order, and take in new labels.

        An id is kept as it was written. Of several spellings of one, the canonical one is.
        """
        if ids.is_empty() and descriptions.is_empty():
            return self
        unseen = ids.unique().to_frame("id").join(self.table, on="id", how="anti")
        spelt = canonical(unseen["id"])
        if len(self) or not spelt.equals(unseen["id"]):
            unseen = unseen.with_columns(name=spelt).join(self._by_id, on="name", how="anti")
            unseen = unseen.sort(pl.col("id") != pl.col("name"), "id").unique("name", keep="first")
        table = pl.concat([self.table, unseen[["id"]].sort("id")], how="diagonal")
        names = replace(self, table=table)
        if descriptions.is_empty():
            return names
        texts = descriptions.with_columns(id=names.at(names.numbers(descriptions["id"])))
        texts = texts.group_by("id").agg(pl.col("label", "description").drop_nulls().first())
        return replace(self, table=table.update(texts, on="id"))

    @property
    def ids(self) -> pl.Series:
        return self.table["id"]

    def survivor(self, numbers: np.ndarray) -> np.ndarray:
        """The number that stands for each after the merges. A negative one stays."""
        if self.survivors is None:
            return numbers
        is_grouped = (numbers >= 0) & (numbers < len(self.survivors))
        return np.where(is_grouped, self.survivors.take(numbers, mode="clip"), numbers)

    @cached_property
    def is_kept(self) -> np.ndarray:
        """(names,) false for those that were merged away."""
        own = np.arange(len(self))
        return np.asarray(self._followed(own) == own)

    @cached_property
    def gone(self) -> np.ndarray:
        """The numbers that were merged away. They have no facts, and are never an answer."""
        return np.flatnonzero(~self.is_kept) if self.follows_merges else np.empty(0, np.int64)

    @cached_property
    def shown(self) -> pl.Series:
        """What people read: the label, else the last part of an IRI, else the id."""
        return self.table.select(pl.coalesce("label", _IRI_TAIL, "id")).to_series()

    def at(self, numbers: np.ndarray, *, labels: bool = False) -> pl.Series:
        """The id or label of each number; null for a negative one."""
        places = pl.Series(numbers, dtype=pl.Int64).scatter(np.flatnonzero(numbers < 0), None)
        return (self.shown if labels else self.ids).gather(places)

    def numbers(self, ids: pl.Series) -> np.ndarray:
        """The number of each id, or -1."""
        return self._look_up(ids, lambda: self._by_id)

    def match(self, names: pl.Series) -> np.ndarray:
        """The number of each id or unambiguous label; negative where there is none."""
        return self._look_up(names, lambda: self._spellings)

    def find(self, name: object) -> int:
        """The number of one id or label. Raises with the choices or the nearest names."""
        text = str(name).encode(errors="replace").decode()  # a command line may hold any bytes
        if (number := self.ids.index_of(text)) is not None:  # spares listing millions of spellings
            return int(self._followed(np.array(number)))
        if (number := int(self.match(pl.Series([text]))[0])) < 0:
            raise UnknownNameError(self.complaint(text, suggest=True))
        return number

    def complaint(self, name: str, *, suggest: bool = False) -> str:
        """Why `name` picks out no single number."""
        if choices := self._sharing_a_label.get(normalize("NFC", name)):
            more = ", ..." if len(choices) > _CHOICES_SHOWN else ""
            listed = ", ".join(choices[:_CHOICES_SHOWN])
            remedy = f"Use one of its ids: {listed}{more}"
            return f"the {self.kind} label {name!r} is ambiguous. {remedy}"
        nearest = self._nearest(name) if suggest else []
        hint = f". Nearest: {', '.join(map(repr, nearest))}" if nearest else ""
        return f"unknown {self.kind} {name!r}{hint}"

    def _look_up(self, names: pl.Series, others: Callable[[], pl.DataFrame]) -> np.ndarray:
        """What is no id as it is written is sought among `others`, which are costly to list."""
        if names.is_empty():
            return np.empty(0, np.int32)
        if names.dtype == pl.Categorical:
            distinct = names.unique()
            codes = distinct.to_physical().to_numpy()
            by_code = np.empty(codes.max(initial=0) + 1, np.int32)
            by_code[codes] = self._look_up(distinct.cast(pl.String), others)
            return np.asarray(by_code[names.to_physical().to_numpy()])
        numbers = _joined(names, self.ids.to_frame("name").with_row_index("number"))
        if len(missed := np.flatnonzero(numbers < 0)):
            numbers[missed] = _joined(canonical(names.gather(missed)), others())
        return self._followed(numbers)

    def _followed(self, numbers: np.ndarray) -> np.ndarray:
        return self.survivor(numbers) if self.follows_merges else numbers

    @cached_property
    def _by_id(self) -> pl.DataFrame:
        """(name, number): the ids in their canonical spelling."""
        spellings = self._spelt(pl.col("id")).drop("id")
        is_as_written = spellings["name"].equals(self.ids)
        return spellings if is_as_written else spellings.unique("name", keep="first")

    @cached_property
    def _spellings(self) -> pl.DataFrame:
        """(name, number): every id, then labels, then the last parts of IRIs. The first wins."""
        spellings = self._by_id
        is_one_group = pl.min("into") == pl.max("into")
        alone = pl.when(pl.len() == 1).then(pl.first("number"))
        only = alone.when(is_one_group).then(pl.first("into")).otherwise(self.AMBIGUOUS)
        for spelling in _ALIASES:
            spelt = self._spelt(spelling)
            spelt = spelt.with_columns(into=self.survivor(spelt["number"].to_numpy()))
            more = spelt.group_by("name").agg(number=only)
            spellings = pl.concat([spellings, more.join(spellings, on="name", how="anti")])
        return spellings

    def _spelt(self, spelling: pl.Expr) -> pl.DataFrame:
        """(name, number, id) of those that have this kind of spelling."""
        number = pl.int_range(pl.len(), dtype=pl.Int32)
        spelt = self.table.select(name=spelling, number=number, id="id").drop_nulls("name")
        return spelt.with_columns(canonical(spelt["name"]))

    @cached_property
    def _sharing_a_label(self) -> dict[str, list[str]]:
        shared = self._spellings.filter(number=self.AMBIGUOUS)
        spelt = pl.concat(map(self._spelt, _ALIASES)).join(shared, on="name", how="semi")
        spelt = spelt.with_columns(id=self.at(self.survivor(spelt["number"].to_numpy())))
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


def _joined(names: pl.Series, numbering: pl.DataFrame) -> np.ndarray:
    numbers = np.empty(len(names), np.int32)
    for start in range(0, len(names), _LOOKED_UP):  # a join takes many times its result's memory
        part = names.slice(start, _LOOKED_UP).to_frame("name")
        found = part.join(numbering, on="name", how="left", maintain_order="left")["number"]
        numbers[start : start + _LOOKED_UP] = found.cast(pl.Int32).fill_null(_UNKNOWN)
    return numbers
