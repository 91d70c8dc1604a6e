"""The `Model`'s verbs on a dated graph: each row is answered at its own time."""

import datetime
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from kenner.api import scoring
from kenner.api.predicting import Prediction, Predictor
from kenner.core.contract import Answerer, Forecasts, Method
from kenner.evaluation.forecasting import notify_if_learned
from kenner.graph.graph import Graph
from kenner.graph.times import (
    DATE,
    during,
    facts_of,
    time_text,
)
from kenner.io.readers.times import parse_times
from kenner.support.errors import InputError, UnsupportedError

Time = str | int | datetime.date | None


def time_of(method: Method | Forecasts, given: Time, *, quietly: bool = False) -> int | None:
    """The time that the user means: by default the next step. None for an undated model."""
    kind = method.graph.time_kind
    if not isinstance(method, Forecasts):
        if given is not None:
            raise UnsupportedError(
                "this model knows no times. Fit the default method on dated facts."
            )
        return None
    if given is None:
        return method.next_time
    times = parse_times(pl.Series([str(given)]), None, "--time")
    if times[0] is None or times.name != kind:
        example = time_text(method.next_time, kind or "")
        noun = "date" if kind == DATE else "whole number"
        raise InputError(f"--time must be a {noun} such as {example}, not {given!r:.60}.")
    if times[0] <= (first := method.graph.history[0, 3]):
        began = time_text(first, kind or "")
        raise InputError(f"nothing is known from before {given}. The first facts are of {began}.")
    if not quietly:
        notify_if_learned(method, times[0])
    return int(times[0])


def at(method: Method, time: int | None) -> Answerer:
    return method.at(time) if isinstance(method, Forecasts) and time is not None else method


def predict(
    predictor: Predictor, method: Forecasts, rows: pl.DataFrame, given: Time
) -> Iterator[Prediction]:
    found: dict[int, Prediction] = {}
    for time, places, own in _by_time(method, rows, given):
        text = time_text(time, method.graph.time_kind or "")
        answers = replace(predictor, method=method.at(time)).answer_rows(own)
        found.update(zip(places, (replace(one, time=text) for one in answers), strict=True))
    return (found[place] for place in range(rows.height))


def score(
    method: Forecasts, rows: pl.DataFrame, given: Time, missing: float, why: bool
) -> pl.DataFrame:
    tables, order = [], []
    for time, places, own in _by_time(method, rows, given):
        scored = pl.concat(scoring.score(method.at(time), own, missing, why))
        tables.append(stamped(method.graph, scored, time))
        order += places
    return pl.concat(tables)[np.argsort(order)]


def _by_time(
    method: Forecasts, rows: pl.DataFrame, given: Time
) -> Iterator[tuple[int, list[int], pl.DataFrame]]:
    """Each time, the places of its rows, and those rows. A row's time is its own, else `given`."""
    if "time" not in rows.columns:
        rows = rows.with_columns(time=pl.lit(time_of(method, given), pl.Int64))
    elif given is not None:
        raise InputError("the rows have times of their own. Leave out --time, or pass --no-time.")
    else:
        notify_if_learned(method, rows["time"].to_numpy().min())
    for (time,), own in rows.with_row_index("place").group_by("time", maintain_order=True):
        yield time, own["place"].to_list(), own.drop("place", "time")


def stamped(graph: Graph, table: pl.DataFrame, time: int | None) -> pl.DataFrame:
    """A table of facts with its time, in which those stored for that time are known."""
    if time is None:
        return table
    stored = graph.name(facts_of(during(graph.history, time, time + 1))).with_columns(stored=True)
    ids = graph.name(graph.number(table, labels=True))
    known = ids.join(stored, ids.columns, "left", maintain_order="left")["stored"].fill_null(False)
    return table.with_columns(
        known=known,
        probability=pl.when(known).then(1.0).otherwise("probability"),
        score=pl.when(~known).then("score"),
    ).insert_column(3, pl.lit(time_text(time, graph.time_kind or "")).alias("time"))
