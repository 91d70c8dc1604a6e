"""What each relation is like: in the graph, in the model's accuracy, and in its embedding."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kenner.core.contract import Geometry, HasGeometry, Method
from kenner.graph.graph import Graph

_MANY = 1.5  # answers to a query, on average (Bordes et al., 2013)
_MOSTLY = 0.5
_ACCURACY = pl.Schema(
    {"relation": pl.Int32(), "questions": pl.Int64(), "mrr": pl.Float64(), "hits@10": pl.Float64()}
)
_GEOMETRY = pl.Schema(
    {
        "matrix_symmetry": pl.Float64(),
        "translation": pl.Float64(),
        "relatedness": pl.Float64(),
        "eigenvalues": pl.List(pl.Float64),
    }
)


def describe_relations(
    method: Method, reported: Sequence[Sequence[float]], tested: pl.DataFrame | None
) -> pl.DataFrame:
    """A row for each relation with facts, the largest first.

    Its accuracy is from `tested`, by relation id, or else what the fit `reported` by number.
    """
    graph = method.graph
    if tested is None:
        tested = pl.DataFrame(list(reported), _ACCURACY, orient="row")
        tested = tested.with_columns(relation=graph.relations.ids.gather(tested["relation"]))
    shapes = _shapes(graph)
    numbers = shapes["number"].to_numpy()
    geometries = [
        method.geometry(number) if isinstance(method, HasGeometry) else Geometry()
        for number in numbers.tolist()
    ]
    return (
        shapes.select(
            graph.relations.at(numbers).alias("relation"),
            graph.relations.at(numbers, labels=True).alias("label"),
            pl.exclude("number"),
        )
        .with_columns(
            graph.relations.at(shapes["inverse"].fill_null(-1).to_numpy()).alias("inverse")
        )
        .join(tested.select(_ACCURACY.names()), on="relation", how="left", maintain_order="left")
        .hstack(pl.DataFrame(list(map(_geometry_row, geometries)), _GEOMETRY, orient="row"))
        .with_columns(type=_suggested_type())
    )


def _shapes(graph: Graph) -> pl.DataFrame:
    facts = pl.DataFrame(graph.known, ["head", "number", "tail"], orient="row")
    mirrored = facts.filter(pl.col("head") != pl.col("tail")).join(
        facts.rename({"number": "inverse"}), left_on=["head", "tail"], right_on=["tail", "head"]
    )
    counts = mirrored.group_by("number", "inverse").len().sort("len", "inverse", descending=True)
    is_own = pl.col("number") == pl.col("inverse")
    side = {True: pl.lit("N"), False: pl.lit("1")}
    heads, tails = (
        pl.when(pl.col(name) >= _MANY).then(side[True]).otherwise(side[False])
        for name in ("heads_per_tail", "tails_per_head")
    )
    inverse_share = pl.col("len_right") / pl.col("facts")
    return (
        facts.group_by("number")
        .agg(
            facts=pl.len(),
            tails_per_head=pl.len() / pl.n_unique("head"),
            heads_per_tail=pl.len() / pl.n_unique("tail"),
        )
        .join(counts.filter(is_own).drop("inverse"), on="number", how="left")
        .join(counts.filter(~is_own).unique("number", keep="first"), on="number", how="left")
        .select(
            "number",
            "facts",
            pl.concat_str(heads, tails, separator="-").alias("cardinality"),
            "tails_per_head",
            "heads_per_tail",
            symmetry=pl.col("len").fill_null(0) / pl.col("facts"),
            inverse=pl.when(inverse_share >= _MOSTLY).then("inverse"),
            inverse_share=pl.when(inverse_share >= _MOSTLY).then(inverse_share),
        )
        .sort("facts", "number", descending=[True, False])
    )


def _geometry_row(geometry: Geometry) -> tuple[object, ...]:
    if geometry.eigenvalues is None:
        return geometry.symmetry, geometry.translation, None, None
    sizes = np.sort(np.abs(geometry.eigenvalues).astype(float))[::-1]
    profile = sizes / max(sizes[0], 1e-30)
    return geometry.symmetry, geometry.translation, profile.mean(), profile.tolist()


def _suggested_type() -> pl.Expr:
    """Allen et al. assign types by hand; this rule is ours.

    A symmetric relation adds no context. Of the others, those whose ends share the most of the
    embedding's space add it on one side only.
    """
    shifts = (pl.col("translation") > pl.median("translation")).fill_null(False)
    mirrors = pl.col("matrix_symmetry").fill_null(0) >= 0.8
    related = (pl.col("symmetry") >= _MOSTLY) | (mirrors & ~shifts)
    strength = pl.coalesce("relatedness", -pl.col("translation"), "matrix_symmetry")
    return (
        pl.when(related)
        .then(pl.lit("relatedness"))
        .when(strength > strength.filter(~related).median())
        .then(pl.lit("specialisation"))
        .when(strength.is_not_null())
        .then(pl.lit("context shift"))
    )
