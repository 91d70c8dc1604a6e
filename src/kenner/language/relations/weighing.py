"""The graph's say in what a text is read to state."""

import numpy as np
import polars as pl

from kenner.language.protocol import Completer, Time
from kenner.support.defaults import MISSING_SHARE
from kenner.support.progress import notify

_FACT = ["head", "relation", "tail"]
# Chosen on WebNLG's development texts, with categories and facts held out of the graph.
_NEUTRAL = 0.01  # the graph's probability that leaves a reading as it is
_LEAST, _MOST, _KNOWN = 0.03, 10.0, 100.0  # factors; bounded, so that a text can still surprise
_SUREST = 0.999
_COLUMNS = """head relation tail time probability known sentence source sentences text_probability
    graph_probability head_label relation_label tail_label head_mention tail_mention"""


def scored(model: Completer, readings: pl.DataFrame, time: Time) -> pl.DataFrame:
    """With each fact's `graph_probability`, labels and time, and whether it is `known`."""
    graph, facts = model.graph, readings.select(_FACT).unique(maintain_order=True)
    numbers = graph.number(facts)
    facts = facts.with_columns(
        *graph.name(numbers, labels=True).rename(lambda role: f"{role}_label"),
        unseen=pl.Series(np.isin(numbers[:, [0, 2]], graph.facts[:, [0, 2]]).sum(axis=1) < 2),
        graph_probability=pl.lit(None, pl.Float64),
        plausibility=pl.lit(None, pl.Float64),
        known=False,
    )
    # An extractor may know relations that the graph lacks.
    if (asked := facts.select(_FACT).filter(numbers[:, 1] >= 0)).height:
        # That a text states it shows that the graph may lack it, however complete it looks.
        for column, missing in (("graph_probability", None), ("plausibility", MISSING_SHARE)):
            scores = model.score(asked, time=time, missing=missing)
            facts = facts.update(scores.select(*_FACT, "known", **{column: "probability"}), _FACT)
    if (moment := model.time(time)) is not None:
        facts = facts.with_columns(time=pl.lit(moment))
    return readings.join(facts, on=_FACT, maintain_order="left")


def best_readings(readings: pl.DataFrame, threshold: float, *, weigh: bool) -> pl.DataFrame:
    """A row a fact, with the sentence that states it best; the likeliest new facts first."""
    graph, chance, known = pl.col("graph_probability"), pl.col("chance"), pl.col("known")
    lift = pl.lit(1.0)
    if weigh:
        lift = _lift()
        if (readings["graph_probability"].is_null() & ~readings["known"]).any():
            notify("Facts to which the model gives no probability are judged by the text alone.")
    # The readings of one pair, and "none", still share a probability of 1.
    whole = 1 + (chance * (lift - 1)).sum().over("pair")
    facts = (
        readings.with_columns(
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
    logs, chance = pl.col("plausibility").clip(1e-30).log(), pl.col("chance")
    usual = ((logs * chance).sum() / chance.filter(logs.is_not_null()).sum()).over("pair")
    neutral = pl.when("unseen").then(usual).otherwise(np.log(_NEUTRAL))
    lift = ((logs - neutral) / 2).exp().clip(_LEAST, _MOST).fill_null(1)
    return pl.when("known").then(_KNOWN).otherwise(lift)
