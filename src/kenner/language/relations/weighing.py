"""The graph's say in what a text is read to state."""

import numpy as np
import polars as pl

from kenner.api import dated, scoring
from kenner.api.dated import Time
from kenner.api.model import Model
from kenner.core.records import fact_table
from kenner.support.defaults import MISSING_SHARE
from kenner.support.progress import notify

_FACT = ["head", "relation", "tail"]
# Chosen on WebNLG's development texts, with categories and facts held out of the graph.
_NEUTRAL = 0.01  # the graph's probability that leaves a reading as it is
_LEAST, _MOST, _KNOWN = 0.03, 10.0, 100.0  # factors; bounded, so that a text can still surprise
_SUREST = 0.999
_COLUMNS = """head relation tail time probability known sentence source sentences text_probability
    graph_probability head_label relation_label tail_label head_mention tail_mention"""


def judged(model: Model, readings: pl.DataFrame, time: Time) -> pl.DataFrame:
    """With the columns of `score`, in which the probability is the `graph_probability`."""
    facts = readings.select(_FACT).unique(maintain_order=True)
    graph, moment = model.graph, dated.time_of(model.method, time)
    numbers = graph.number(facts)
    verdict, known = scoring.assess(dated.at(model.method, moment), numbers, MISSING_SHARE)
    table = fact_table(graph, numbers, *verdict, known).with_columns(facts)
    table = (
        dated.stamped(graph, table, moment)
        .drop("score")
        .rename({"probability": "graph_probability"})
    )
    stranger = np.isin(numbers[:, [0, 2]], graph.facts[:, [0, 2]]).sum(axis=1) < 2
    table = table.with_columns(stranger=pl.Series(stranger))
    return readings.join(table, on=_FACT, maintain_order="left")


def best_readings(judged: pl.DataFrame, threshold: float, *, weigh: bool) -> pl.DataFrame:
    """A row a fact, with the sentence that states it best; the likeliest new facts first."""
    graph, chance, known = pl.col("graph_probability"), pl.col("chance"), pl.col("known")
    lift = pl.lit(1.0)
    if weigh:
        lift = _lift()
        if (judged["graph_probability"].is_null() & ~judged["known"]).any():
            notify("Facts to which the model gives no probability are judged by the text alone.")
    # The readings of one pair, and "none", still share a probability of 1.
    whole = 1 + (chance * (lift - 1)).sum().over("pair")
    facts = (
        judged.with_columns(
            probability=(chance * lift / whole * pl.col("linked")).clip(0, _SUREST),
            text_probability=chance * pl.col("linked"),
        )
        .filter(pl.col("probability") >= threshold, graph.ne_missing(0))
        .sort("probability", descending=True, maintain_order=True)
        .with_columns(sentences=pl.struct("source", "sentence").n_unique().over(_FACT))
        .unique(_FACT, keep="first", maintain_order=True)
        .sort("known", maintain_order=True)
        .with_columns(probability=pl.when(known).then(1.0).otherwise("probability"))
    )
    return facts.select(name for name in _COLUMNS.split() if name in facts.columns)


def _lift() -> pl.Expr:
    """The factor on a reading's odds: the root of the graph's probability over a neutral one.

    The graph doubts everything about an entity without facts, so there it only compares the
    pair's readings with each other.
    """
    logs, chance = pl.col("graph_probability").clip(1e-30).log(), pl.col("chance")
    usual = ((logs * chance).sum() / chance.filter(logs.is_not_null()).sum()).over("pair")
    neutral = pl.when("stranger").then(usual).otherwise(np.log(_NEUTRAL))
    lift = ((logs - neutral) / 2).exp().clip(_LEAST, _MOST).fill_null(1)
    return pl.when("known").then(_KNOWN).otherwise(lift)
