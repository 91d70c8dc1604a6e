"""The table of results: a row a statement, with the text's word and the graph's apart."""

import polars as pl

from kenner.graph.graph import Graph
from kenner.language.protocol import Completer, Time
from kenner.language.statements.checking import STATEMENT
from kenner.language.statements.dating import dated

_FACT = STATEMENT[:3]
_SUREST = 0.999
_COLUMNS = """head relation tail time probability negated known sentence source sentences
    text_probability graph_probability head_label relation_label tail_label head_mention
    tail_mention head_type tail_type head_new tail_new"""


def listed(stated: pl.DataFrame, graph: Graph, model: Completer | None, time: Time) -> pl.DataFrame:
    """Each statement with its best sentence: the likeliest new facts first, and denials last."""
    keys, own = STATEMENT, _FACT
    if model is not None and (moment := model.time(time)) is not None:
        stated, keys, own = dated(stated, moment), [*keys, "time"], [*own, "time"]
    facts = (
        stated.sort("probability", descending=True, nulls_last=True, maintain_order=True)
        .with_columns(sentences=pl.struct("source", "sentence").n_unique().over(keys))
        .unique(keys, keep="first", maintain_order=True)
        .with_columns(
            pl.col("probability", "text_probability").clip(0, _SUREST),
            graph_probability=pl.lit(None, pl.Float64),
            known=False,
        )
    )
    labels = graph.name(graph.number(facts), labels=True)
    facts = facts.with_columns(labels[r].fill_null(facts[r]).alias(f"{r}_label") for r in _FACT)
    if model is not None:
        is_scored = model.graph.number(facts).min(axis=1) >= 0
        if (asked := facts.select(own).filter(is_scored).unique()).height:
            scores = model.score(asked, missing=None)
            scores = asked.hstack(scores.select("known", graph_probability="probability"))
            facts = facts.update(scores, own)
    facts = facts.sort("negated", "known", -pl.col("probability"), maintain_order=True)
    return facts.select(name for name in _COLUMNS.split() if name in facts.columns)
