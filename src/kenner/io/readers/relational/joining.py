"""Tables of one name in two sources: later exports of one table, or different tables."""

from collections.abc import Sequence
from itertools import combinations

import polars as pl

from kenner.io.readers.part import Part, listed
from kenner.support.errors import InputError


def shared_table_notices(parts: Sequence[Part]) -> list[str]:
    """Rows with one key become one entity, so raise where such rows are plainly different."""
    shared: set[str] = set()
    for one, other in combinations([part for part in parts if part.mapping], 2):
        for name in _tables(one) & _tables(other):
            both = _cells(one, name).join(_cells(other, name), on=["id", "column"])
            differing = both.filter(pl.col("value") != pl.col("value_right"))
            has_keys = "key" in one.mapping[name] and "key" in other.mapping[name]
            if 2 * differing.height > both.height or not has_keys:
                why = "the same keys stand for different rows" if has_keys else "it has no key"
                raise InputError(
                    f"two sources have a table {name!r}, and {why}. Give one of the sources, or "
                    "rename the table in one."
                )
            shared.add(name)
    names = listed(sorted(shared))
    return [f"Tables that several sources have were joined by their keys: {names}."] * bool(shared)


def _tables(part: Part) -> set[str]:
    """Those whose rows are entities."""
    return set(part.types["type"].unique()) & set(part.mapping)


def _cells(part: Part, table: str) -> pl.DataFrame:
    labels = part.entities.select("id", column=pl.lit(""), value="label")
    facts = part.facts.select(id="head", column="relation", value="tail")
    values = part.attributes.select(id="entity", column="attribute", value="value")
    cells = pl.concat([labels, facts.filter(pl.col("column").str.starts_with(f"{table}.")), values])
    is_own_key = pl.col("id") == f"{table}:" + pl.col("value")
    return cells.filter(pl.col("id").str.starts_with(f"{table}:") & ~is_own_key)
