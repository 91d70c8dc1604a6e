"""The `Model`'s verbs on a dated graph: each row is answered at its own time."""

import datetime
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from kenner.graph.facts import fully_named
from kenner.graph.graph import Graph
from kenner.graph.readers.times import parse_times
from kenner.graph.tables import Tables
from kenner.graph.times import (
    DATE,
    by_time,
    distinct_events,
    during,
    events_without,
    facts_of,
    time_text,
)
from kenner.model import judging
from kenner.model.contract import Answerer, Forecasts, Method
from kenner.model.evaluation import Evaluation, summarise
from kenner.model.predicting import Prediction, Predictor
from kenner.model.ranks import Ranked, rank_answers
from kenner.support.errors import InputError, UnsupportedError
from kenner.support.progress import notify, track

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
        _notify_if_learned(method, times[0])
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
        scored = pl.concat(judging.score(method.at(time), own, missing, why))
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
        _notify_if_learned(method, rows["time"].to_numpy().min())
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


def evaluate(
    method: Forecasts,
    rows: pl.DataFrame,
    *,
    allowed: np.ndarray | None,
    ignored: pl.DataFrame | None,
    multi_step: bool,
) -> Evaluation:
    """With the time-aware filter. Unless `multi_step`, earlier test facts become history."""
    for table in (rows, ignored):
        if table is not None and "time" not in table.columns:
            raise InputError(
                "a dated model is measured on dated facts. Name their times with --time-column."
            )
    own = method.graph
    # A new relation cannot be forecast by any method, but a new entity can once it has appeared.
    numbers = own.number(rows, labels=True)
    by_id = rows.with_columns(ids.fill_null(rows[ids.name]) for ids in own.name(numbers))
    usable = (numbers[:, 1] >= 0) & (numbers != own.entities.AMBIGUOUS).all(axis=1)
    if multi_step:
        usable &= fully_named(numbers)
    graph = own.extended(Tables(by_id.filter(usable), time_kind=own.time_kind))
    named = distinct_events(graph.number_events(by_id.filter(usable)))
    events = events_without(named, own.history)
    end = int(rows["time"].min()) if multi_step else None  # type: ignore[arg-type]
    informed = method if multi_step else method.updated(graph)
    true = graph.history
    if ignored is not None:
        more = graph.number_events(ignored, labels=True)
        true = distinct_events(true, more[fully_named(more)])
    if allowed is not None:
        allowed = np.pad(allowed, (0, len(graph.entities) - len(allowed)))
    if len(events):
        _notify_if_learned(method, events[0, 3])

    def work(step: tuple[int, np.ndarray]) -> list[Ranked]:
        time, truth = step[0], graph.index_of(step[1])
        others = facts_of(events_without(during(true, time, time + 1), step[1]))
        filtered = graph.index_of(others) if len(others) else None
        return list(rank_answers(informed.at(time, end), truth, truth.questions, allowed, filtered))

    steps = by_time(events)
    outcomes = [o for part in track(map(work, steps), "Forecasting", len(steps)) for o in part]
    unseen = rows.filter(~usable).unique()
    return summarise(graph, outcomes, unseen, len(events), len(named) - len(events), allowed)


def _notify_if_learned(method: Forecasts, time: int) -> None:
    if time <= method.learned_until:
        until = time_text(method.learned_until, method.graph.time_kind or "")
        notify(
            f"Only earlier facts serve as evidence, but the model's weights were learned from "
            f"facts up to {until}. For a fair backtest, fit on the earlier facts alone."
        )
