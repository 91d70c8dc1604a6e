"""A graph's duplicates as a table, in the user's names."""

import numpy as np
import polars as pl

from kenner.curation.matching.entities import doubled_entities
from kenner.curation.matching.groups import LIKELY
from kenner.curation.matching.meaning import Meanings
from kenner.curation.matching.profiles import Profiles
from kenner.curation.matching.reasons import entity_reasons, relation_reasons
from kenner.curation.matching.relations import doubled_relations
from kenner.graph.facts import pair_keys
from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.graph.spelling import expanded_name
from kenner.graph.wording import Reason
from kenner.support.progress import notify, task

_STATED = {"owl:sameAs": 1.0, "skos:exactMatch": 1.0, "owl:differentFrom": 0.0}
DOUBTFUL = 0.2


def list_duplicates(
    graph: Graph,
    decisions: pl.DataFrame,
    *,
    top: int | None,
    min_probability: float,
    relations: bool,
    encoder: str | None,
    why: bool,
) -> pl.DataFrame:
    """`decisions` has the columns entity, other, kind and same. They overrule the model's own."""
    decisions = pl.concat([graph.pair_decisions(), decisions], how="diagonal_relaxed")
    is_relation = pl.col("kind").ne_missing("entity") & pl.col("kind").is_not_null()
    merged = _merged_names(graph)
    graph = graph.compacted()
    profiles = Profiles(graph)
    decided = _numbered(graph.entities, decisions.filter(~is_relation))
    stated = _stated(graph).join(decided, on=["short", "long"], how="anti")
    with task("Comparing entities", 1):
        meanings = Meanings(graph, encoder) if encoder and profiles.size else None
        pairs = doubled_entities(profiles, pl.concat([stated, decided]), merged, meanings)
    pairs = _undecided(pairs, decided, "short", "long")
    if doubtful := pairs["probability"].is_between(DOUBTFUL, min_probability, "left").sum():
        notify(
            f"Pairs that are possible but less likely: {doubtful:,}. "
            f"--min-probability {DOUBTFUL} lists them too."
        )
    pairs = pairs.filter(pl.col("probability") >= min_probability)[:top]
    short, long = pairs["short", "long"].to_numpy().T
    keeps_short = pl.Series(profiles.degrees[short] > profiles.degrees[long])
    pairs = pairs.with_columns(
        entity=pl.when(keeps_short).then("short").otherwise("long"),
        other=pl.when(keeps_short).then("long").otherwise("short"),
    )
    table = _named(graph.entities, pairs)
    if why:
        table = table.with_columns(_column(entity_reasons(profiles, pairs)))
    if relations:
        doubled = _relations(graph, decisions.filter(is_relation), min_probability, why)
        table = pl.concat([table, doubled]).sort(-pl.col("probability"), maintain_order=True)[:top]
    first_row = pl.int_range(pl.len()).alias("row")
    return (
        table.with_columns(first_row)
        .with_columns(
            group=pl.when(pl.col("probability") >= LIKELY)
            .then(pl.min("row").over("kind", "group"))
            .rank("dense")
            .cast(pl.Int64)
        )
        .drop("row")
    )


def _relations(graph: Graph, decisions: pl.DataFrame, least: float, why: bool) -> pl.DataFrame:
    pairs = doubled_relations(graph).filter(pl.col("probability") >= least)
    pairs = _undecided(pairs, _numbered(graph.relations, decisions), "entity", "other")
    table = _named(graph.relations, pairs)
    return table.with_columns(_column(relation_reasons(pairs))) if why else table


def _column(reasons: list[list[Reason]]) -> pl.Series:
    from kenner.core.records import reasons_column  # which brings in Numba

    return reasons_column(reasons)


def _merged_names(graph: Graph) -> pl.DataFrame:
    """The label of each entity that was merged away, and of the one that took it in."""
    entities = graph.entities
    gone, kept = entities.gone, entities.survivor(entities.gone)
    return pl.DataFrame({"gone": entities.shown.gather(gone), "kept": entities.shown.gather(kept)})


def _numbered(names: Names, decisions: pl.DataFrame) -> pl.DataFrame:
    """As `doubled_entities` takes them. The last word on a pair counts."""
    ends = np.sort([names.match(decisions[end]) for end in ("entity", "other")], axis=0)
    rows = pl.DataFrame({"short": ends[0], "long": ends[1], "verdict": decisions["same"]})
    rows = rows.cast({"short": pl.Int32, "long": pl.Int32, "verdict": pl.Float64})
    rows = rows.filter(pl.col("short") >= 0, pl.col("short") != pl.col("long"))
    return rows.unique(["short", "long"], keep="last", maintain_order=True)


def _stated(graph: Graph) -> pl.DataFrame:
    """What the graph itself says to be the same or different."""
    numbers = graph.relations.numbers(pl.Series([*map(expanded_name, _STATED)]))
    facts = graph.known[np.isin(graph.known[:, 1], numbers)]
    verdicts = pl.Series(facts[:, 1]).replace_strict(
        dict(zip(numbers.tolist(), _STATED.values(), strict=True)), return_dtype=pl.Float64
    )
    return _numbered(
        graph.entities, graph.name(facts).select(entity="head", other="tail", same=verdicts)
    )


def _undecided(pairs: pl.DataFrame, decided: pl.DataFrame, *ends: str) -> pl.DataFrame:
    keys = pair_keys(*np.sort(pairs.select(ends).to_numpy(), axis=1).T)
    return pairs.filter(~np.isin(keys, pair_keys(*decided["short", "long"].to_numpy().T)))


def _named(names: Names, pairs: pl.DataFrame) -> pl.DataFrame:
    entity, other = pairs["entity"].to_numpy(), pairs["other"].to_numpy()
    return pairs.select(
        entity=names.at(entity),
        other=names.at(other),
        probability="probability",
        entity_label=names.at(entity, labels=True),
        other_label=names.at(other, labels=True),
        group=pl.col("group").cast(pl.Int64),
        kind=pl.lit(names.kind),
    )
