"""Types and attributes, turned into shared atoms and into columns that can be compared."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from kenner.graph.graph import Graph
from kenner.support.caching import cached_property

_BANDS = 12  # a number becomes an atom by the band of equally many entities that it falls in
_MOST_COLUMNS = 24


@dataclass(frozen=True, eq=False)
class Profiles:
    # One row an atom: `attribute` (null for a type), and `value`, or `low` and `high` for a band.
    described: pl.DataFrame
    having: sparse.csr_array  # (entities, atoms)
    columns: tuple[str, ...]
    is_category: np.ndarray  # (columns,) bool
    # (entities, columns): a category's code or a number's quantile; NaN where there is none.
    values: np.ndarray

    @classmethod
    def of(cls, graph: Graph) -> "Profiles":
        n_entities = len(graph.entities)
        rows = pl.concat([_type_rows(graph), _attribute_rows(graph)], how="diagonal_relaxed")
        key = ["attribute", "code"]
        # A value that only one entity has, such as a name or an address, tells nothing.
        rows = rows.filter(pl.col("entity").n_unique().over(key) > 1)
        described = (
            rows.group_by(key)
            .agg(
                value=pl.col("value").min(),
                low=pl.col("value").sort_by("number", "value").first(),
                high=pl.col("value").sort_by("number", "value").last(),
                banded=pl.col("number").n_unique() > 1,
            )
            .sort(key)
            .with_row_index("atom")
        )
        held = rows.join(described, on=key, nulls_equal=True).select("entity", "atom").unique()
        having = sparse.csr_array(
            (np.ones(held.height, np.float32), (held["entity"], held["atom"])),
            shape=(n_entities, described.height),
        )

        comparable = rows.drop_nulls("attribute")
        columns = (
            comparable.group_by("attribute")
            .agg(filled=pl.len(), is_category=pl.col("number").is_null().all())
            .sort("filled", "attribute", descending=True)
            .head(_MOST_COLUMNS)
            .with_row_index("column")
        )
        cells = (
            comparable.join(columns, on="attribute")
            .group_by("entity", "column")
            .agg(
                pl.when(pl.first("is_category")).then(pl.min("code")).otherwise(pl.mean("quantile"))
            )
        )
        values = np.full((n_entities, columns.height), np.nan, np.float32)
        values[cells["entity"].to_numpy(), cells["column"].to_numpy()] = cells["code"].to_numpy()
        is_category = columns["is_category"].to_numpy(writable=True)
        return cls(described, having, tuple(columns["attribute"]), is_category, values)

    def nearest(self, entity: int, column: int, count: int) -> np.ndarray:
        """Up to `count` other entities with the closest values, or of the same category."""
        order, places = self._sorted
        place = places[entity, column]
        window = order[max(place - count, 0) : place + count + 1, column]
        gaps = np.abs(self.values[window, column] - self.values[entity, column])
        kept = (window != entity) & (gaps == 0 if self.is_category[column] else gaps >= 0)
        return window[kept][np.argsort(gaps[kept], kind="stable")[:count]]

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        """For each column: the entities in order of value, and each entity's place there."""
        order = np.argsort(self.values, axis=0, kind="stable").astype(np.int32)
        return order, np.argsort(order, axis=0).astype(np.int32)

    def phrase(self, atom: int) -> str:
        row = self.described.row(atom, named=True)
        if row["banded"]:
            return f"{row['attribute']} from {row['low']} to {row['high']}"
        return f"{row['attribute'] or 'type'} {row['value']}"


def _type_rows(graph: Graph) -> pl.DataFrame:
    entity, type_ = graph.typed.T
    return pl.DataFrame({"entity": entity, "code": type_, "value": graph.types.shown.gather(type_)})


def _attribute_rows(graph: Graph) -> pl.DataFrame:
    """Each value with a `code`: its band (negative) if it is a number, else its category."""
    number = pl.col("number")
    quantile = ((number.rank() - 0.5) / number.count()).over("attribute")
    band = -1 - (pl.col("quantile") * _BANDS).cast(pl.Int64)
    category = pl.col("value").rank("dense").over("attribute").cast(pl.Int64)
    return graph.attributes.with_columns(quantile=quantile).with_columns(
        code=pl.coalesce(band, category)
    )
