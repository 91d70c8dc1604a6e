"""Measuring a forecaster on dated test facts, each at its own time."""

import numpy as np
import polars as pl

from kenner.core.contract import Forecasts
from kenner.evaluation.link_prediction import Figures, summarise
from kenner.evaluation.ranks import Ranked, rank_answers
from kenner.graph.facts import fully_named
from kenner.graph.tables import Tables
from kenner.graph.times import (
    by_time,
    distinct_events,
    during,
    events_without,
    facts_of,
)
from kenner.support.errors import InputError
from kenner.support.progress import notify, track


def evaluate(
    method: Forecasts,
    rows: pl.DataFrame,
    *,
    allowed: np.ndarray | None,
    ignored: pl.DataFrame | None,
    multi_step: bool,
) -> Figures:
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
        notify_if_learned(method, events[0, 3])

    def work(snapshot: tuple[int, np.ndarray]) -> list[Ranked]:
        time, truth = snapshot[0], graph.index_of(snapshot[1])
        others = facts_of(events_without(during(true, time, time + 1), snapshot[1]))
        filtered = graph.index_of(others) if len(others) else None
        return list(rank_answers(informed.at(time, end), truth, truth.queries, allowed, filtered))

    snapshots = by_time(events)
    outcomes = [
        o for part in track(map(work, snapshots), "Forecasting", len(snapshots)) for o in part
    ]
    unseen = rows.filter(~usable).unique()
    return summarise(graph, outcomes, unseen, len(events), len(named) - len(events), allowed)


def notify_if_learned(method: Forecasts, time: int) -> None:
    if time <= method.learned_until:
        until = method.graph.time_text(method.learned_until)
        notify(
            f"Only earlier facts serve as evidence, but the model's weights were learned from "
            f"facts up to {until}. For a fair backtest, fit on the earlier facts alone."
        )
