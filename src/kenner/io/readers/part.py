"""What one file or object says, before it is joined with the others."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields

import polars as pl

from kenner.graph.tables import ALIAS as ALIAS
from kenner.graph.tables import NAME_SCHEMA, Tables

DENIED, WEIGHT = "denied", "weight"
_LISTED = 8


@dataclass
class Part(Tables):
    """Attributes have no `number` yet, and a `kind` only if the source declares one.

    Dated facts have no `time` yet, but a column that is named after the kind of their times.
    Facts may also have the columns DENIED and WEIGHT, so that the rows stay in their order.
    """

    # RDF labels. Only when all files are read is it known whose ids are entities or relations.
    labels: pl.DataFrame = field(default_factory=NAME_SCHEMA.to_frame)
    source: str = ""  # the file's name, until it is joined with others

    @property
    def all_facts(self) -> pl.DataFrame:
        return _stacked([self.facts, self.valid])

    @property
    def ends(self) -> pl.Series:
        """The heads and tails of all facts, each at most twice."""
        facts = self.all_facts
        return pl.concat(facts[end].unique().cast(pl.String) for end in ("head", "tail"))


def joined(parts: Iterable[Part]) -> Part:
    parts = [Part(), *parts]
    whole = Part()
    for member in fields(Part):
        pieces = [getattr(part, member.name) for part in parts]
        if isinstance(pieces[0], list):
            setattr(whole, member.name, [line for piece in pieces for line in piece])
        elif isinstance(pieces[0], dict):
            setattr(whole, member.name, {k: v for piece in pieces for k, v in piece.items()})
        elif isinstance(pieces[0], pl.DataFrame):
            setattr(whole, member.name, _stacked(pieces))
    return whole


def _stacked(tables: list[pl.DataFrame]) -> pl.DataFrame:
    """Categorical names stay so, unless they meet plain text."""
    filled = [table for table in tables if table.height] or tables[:1]
    missing = tables[0].drop(filled[0].columns, strict=False)
    order = [*tables[0].columns, pl.exclude(tables[0].columns)]
    return pl.concat([*filled, missing], how="diagonal_relaxed").select(order)


def listed(names: Iterable[object]) -> str:
    """The first few of `names`, for a message."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - _LISTED:,} more" if len(texts) > _LISTED else ""
    return ", ".join(texts[:_LISTED]) + more


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
