"""Pairs of names for one thing, as `duplicates` and `align` list them, and as owl:sameAs facts."""

from urllib.parse import quote

import polars as pl

from kenner.graph.spelling import IRI_START
from kenner.io.writers.findings import are_true, filled_texts, least_probability

MATCH_COLUMNS = ("entity", "other")


def whole_matches(rows: pl.DataFrame) -> pl.DataFrame:
    return filled_texts(rows, MATCH_COLUMNS, "pairs")


def predicates(rows: pl.DataFrame, of_entities: str) -> pl.Expr:
    """What each row says of its two names, which are relations' if its `kind` says so."""
    kind = pl.col("kind").cast(pl.String) if "kind" in rows.columns else pl.lit("entity")
    of_relations = {"relation": "owl:equivalentProperty", "inverse": "owl:inverseOf"}
    return kind.replace_strict(of_relations, default=of_entities)


def iris(rows: pl.DataFrame, column: str, base: str) -> pl.Series:
    """Two graphs may use one id for different things, so each has a namespace of its own."""
    names, source = rows[column], f"{column}_source"
    local = _encoded(names)
    if source in rows.columns:
        local = _encoded(rows[source].cast(pl.String).fill_null(column)) + ":" + local
    is_global = names.str.contains(rf'({IRI_START}|^urn:)[^\s<>"{{}}|\\^`]+$')
    return names.zip_with(is_global, base + local)


def same_as_facts(rows: pl.DataFrame, base: str, min_probability: float | None) -> pl.DataFrame:
    """A fact for each match. Those that are likely or accepted are `known`, and so asserted."""
    ends = [
        iris(rows, end, base) if f"{end}_source" in rows.columns else rows[end]
        for end in MATCH_COLUMNS
    ]
    labels = {"entity_label": "head_label", "other_label": "tail_label"}
    return rows.with_columns(
        head=ends[0],
        relation=predicates(rows, "owl:sameAs"),
        tail=ends[1],
        known=are_true(rows, least_probability(min_probability)),
        **{new: pl.col(old) for old, new in labels.items() if old in rows.columns},
    )


def _encoded(names: pl.Series) -> pl.Series:
    unsafe = names.filter(names.str.contains(r"[^A-Za-z0-9_.~-]")).unique()
    return names.replace(
        unsafe, pl.Series([quote(name, safe="") for name in unsafe], dtype=pl.String)
    )
