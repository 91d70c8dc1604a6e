"""Times in the `Model`'s verbs: on a dated graph, each row is answered at its own time."""

from collections.abc import Iterator

import polars as pl

from kenner.core.beliefs import Beliefs
from kenner.core.contract import Answerer, Forecasts, Method, capable
from kenner.evaluation.forecasting import notify_if_learned
from kenner.graph.graph import Graph
from kenner.graph.times import DATE, during, facts_of, time_text
from kenner.io.readers.times import parse_times
from kenner.language.protocol import Time
from kenner.support.errors import InputError, UnsupportedError


def time_of(method: Answerer | Forecasts, given: Time, *, quietly: bool = False) -> int | None:
    """The time that the user means: by default the next time step. None for an undated model."""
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


def beliefs_at(beliefs: Beliefs, time: int | None) -> Beliefs:
    return beliefs if time is None else Beliefs(capable(beliefs.method, Forecasts).at(time))


def text_of(graph: Graph, time: int | None) -> str | None:
    return None if time is None else time_text(time, graph.time_kind or "")


def by_time(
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
    ).insert_column(3, pl.lit(text_of(graph, time)).alias("time"))
