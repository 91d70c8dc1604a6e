"""The probabilities of given facts."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kenner.api import dated
from kenner.core.beliefs import Beliefs
from kenner.core.contract import Forecasts
from kenner.core.records import complaints, fact_table, with_reasons
from kenner.support.progress import notify

_ROWS_AT_ONCE, _EXPLAINED_AT_ONCE = 2**17, 8192  # rows of one query share most of their work


def score(beliefs: Beliefs, rows: pl.DataFrame, why: bool) -> Iterator[pl.DataFrame]:
    """A row out for each named row in, a part at a time."""
    graph = beliefs.graph
    numbers = graph.number(rows, labels=True)
    if failed := np.count_nonzero((numbers < 0).any(axis=1)):
        notify(f"Rows with an unknown or ambiguous name get no probability: {failed:,}.")
    size = _EXPLAINED_AT_ONCE if why else _ROWS_AT_ONCE
    for start in range(0, max(rows.height, 1), size):
        part, facts = rows.slice(start, size), numbers[start : start + size]
        scored, known = beliefs.assess(facts)
        # A row keeps the names that it came with.
        table = fact_table(graph, facts, *scored, known).with_columns(
            *part.select(list(graph.roles)), complaints(graph, part, facts < 0)
        )
        yield with_reasons(table, beliefs.method, facts) if why else table


def score_dated(
    method: Forecasts, rows: pl.DataFrame, given: dated.Time, why: bool
) -> pl.DataFrame:
    """As `score`, each row at its own time."""
    tables, order = [], []
    for time, places, own in dated.by_time(method, rows, given):
        scored = pl.concat(score(Beliefs(method.at(time)), own, why))
        tables.append(dated.stamped(method.graph, scored, time))
        order += places
    return pl.concat(tables)[np.argsort(order)]
