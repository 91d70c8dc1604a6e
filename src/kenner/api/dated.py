"""Times in the `Model`'s verbs: on a dated graph, each row is answered at its own time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

import polars as pl

from kenner.core.beliefs import Beliefs
from kenner.core.contract import Answerer, Forecasts, Method, capable
from kenner.evaluation.forecasting import notify_if_learned
from kenner.graph.facts import distinct
from kenner.graph.graph import Graph
from kenner.graph.times import DATE, SECONDS_A_DAY, Precision, WholeDay, during, end_of, facts_of
from kenner.io import timing
from kenner.io.readers.tables.times import parse_times
from kenner.language.protocol import Time
from kenner.support.errors import InputError, UnsupportedError
from kenner.support.progress import notify

if TYPE_CHECKING:
    from kenner.methods.forecasting.base import Forecaster


def time_of(method: Answerer | Forecasts, given: Time, *, quietly: bool = False) -> int | None:
    """The time that the user means: by default the next time step. None for an undated model."""
    graph = method.graph
    if not isinstance(method, Forecasts):
        if given is not None:
            raise UnsupportedError(
                "this model knows no times. Fit the default method on dated facts."
            )
        return None
    if given is None:
        return method.next_time
    times = parse_times(pl.Series([str(given)]), None, "--time", kind=graph.time_kind)
    if times[0] is None:
        example = graph.time_text(method.next_time)
        noun = "date" if graph.time_kind == DATE else "whole number"
        raise InputError(f"--time must be a {noun} such as {example}, not {given!r:.60}.")
    row = times.struct.unnest() if graph.time_kind == DATE else times.to_frame("time")
    time = _asked_time(graph, *timing.with_spans(graph, row).row(0))
    if time <= (first := graph.history[0, 3]):
        began = graph.time_text(first)
        raise InputError(f"nothing is known from before {given}. The first facts are of {began}.")
    if not quietly:
        notify_if_learned(method, time)
        _notify_if_days_unlearned(method, time)
    return time


def _asked_time(graph: Graph, time: int, until: int | None = None) -> int:
    """A month is asked about by its first day."""
    is_long = until is not None and until > time + 1
    return WholeDay(time) if is_long and graph.time_precision == Precision.SECOND else time


def _notify_if_days_unlearned(method: Forecasts, time: int) -> None:
    if isinstance(time, WholeDay) and cast("Forecaster", method).daily is None:
        notify(
            "This model has learned only times of day, so a whole day gets no probability. Give "
            "a time of day, or fit the default method on facts of more days."
        )


def for_test(method: Forecasts, rows: pl.DataFrame) -> tuple[Forecasts, pl.DataFrame]:
    """Test facts that give only days are forecast by the day."""
    if "until" in rows.columns and method.graph.time_precision == Precision.SECOND:
        method = cast("Forecaster", method).by_day
        rows = rows.with_columns(pl.col("time") // SECONDS_A_DAY * SECONDS_A_DAY)
    return method, rows.drop("until", strict=False)


def at(method: Method, time: int | None) -> Answerer:
    return method.at(time) if isinstance(method, Forecasts) and time is not None else method


def beliefs_at(beliefs: Beliefs, time: int | None) -> Beliefs:
    return beliefs if time is None else Beliefs(capable(beliefs.method, Forecasts).at(time))


def text_of(graph: Graph, time: int | None) -> str | None:
    if time is None:
        return None
    has_clock = graph.time_precision == Precision.SECOND and not isinstance(time, WholeDay)
    return graph.time_text(time, clock=has_clock)


def by_time(
    method: Forecasts, rows: pl.DataFrame, given: Time
) -> Iterator[tuple[int, list[int], pl.DataFrame]]:
    """Each time, the places of its rows, and those rows. A row's time is its own, else `given`."""
    if "time" not in rows.columns:
        yield cast(int, time_of(method, given)), list(range(rows.height)), rows
        return
    if given is not None:
        raise InputError("the rows have times of their own. Leave out --time, or pass --no-time.")
    notify_if_learned(method, rows["time"].to_numpy().min())
    span = [column for column in ("time", "until") if column in rows.columns]
    groups = rows.with_row_index("place").partition_by(span, as_dict=True, include_key=False)
    times = [_asked_time(method.graph, *own) for own in groups]
    _notify_if_days_unlearned(method, max(times, key=lambda time: isinstance(time, WholeDay)))
    for time, own in zip(times, groups.values(), strict=True):
        yield time, own["place"].to_list(), own.drop("place")


def stamped(graph: Graph, table: pl.DataFrame, time: int | None) -> pl.DataFrame:
    """A table of facts with its time, in which those stored for that time are known."""
    if time is None:
        return table
    happened = distinct(facts_of(during(graph.history, time, end_of(time))))
    stored = graph.name(happened).with_columns(stored=True)
    ids = graph.name(graph.number(table, labels=True))
    known = ids.join(stored, ids.columns, "left", maintain_order="left")["stored"].fill_null(False)
    return table.with_columns(
        known=known,
        probability=pl.when(known).then(1.0).otherwise("probability"),
        score=pl.when(~known).then("score"),
    ).insert_column(3, pl.lit(text_of(graph, time)).alias("time"))
