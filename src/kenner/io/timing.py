"""How the times in a user's rows stand to those of a dated graph."""

import numpy as np
import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.times import DATE, FIRST_UNIX_TIME, SECONDS_A_DAY, STEP, Precision
from kenner.support.errors import InputError

_TIME = pl.col("time")
_INTO_DAY = _TIME % SECONDS_A_DAY
_WIDEST_GAPS = 10  # so many of the widest gap so far are never far
_GAP_OF_DATES = (7 * SECONDS_A_DAY, 300 * SECONDS_A_DAY)  # a mistyped year is always more
_BACKWARDS = 10  # an early time moves no forecast, so it may lie this much farther
_STRAY_SHARE, _FINER_UNIT = 0.01, 100


def on_calendar(graph: Graph, rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` in the graph's zone, and without times of day if the graph has none."""
    rows = graph.in_own_zone(rows)
    if "time" not in rows.columns or graph.time_precision in (None, Precision.SECOND):
        return rows
    return rows.with_columns(_TIME - _INTO_DAY)


def with_spans(graph: Graph, rows: pl.DataFrame) -> pl.DataFrame:
    """As `on_calendar`. If any row covers several of the graph's times, each gets an `until`."""
    rows, own = on_calendar(graph, rows), graph.time_precision
    if own is None or "precision" not in rows.columns:
        return rows
    precision = pl.col("precision")
    # Spreadsheets and data frames write a day as its midnight.
    if rows.select((_INTO_DAY == 0).all()).item() and (graph.history[:, 3] % SECONDS_A_DAY).all():
        precision = precision.clip(Precision.DAY.value)
    next_month = pl.from_epoch(_TIME).dt.offset_by("1mo").dt.epoch("s")
    until = (
        pl.when(precision <= own.value)
        .then(_TIME + 1)
        .when(precision == Precision.DAY.value)
        .then(_TIME + SECONDS_A_DAY)
        .otherwise(next_month)
    )
    rows = rows.with_columns(until=until).drop("precision")
    return rows if (rows["until"] > rows["time"] + 1).any() else rows.drop("until")


def check_gaps(before: Graph, after: Graph) -> None:
    """Refuse new times that lie far from all others: a slip of the year, or another unit."""
    times = np.unique(after.history[:, 3])
    usual = np.unique(before.history[:, 3]) if before.time_kind else _all_but_the_last(after)
    if len(usual) < 2 or not len(times):
        return
    span = usual[-1] - usual[0]
    if after.time_kind == DATE:
        span = np.clip(span, *_GAP_OF_DATES)
    limit = max(int(span), _WIDEST_GAPS * int(np.diff(usual).max()))
    later = np.append(usual[-1], times[times > usual[-1]])
    earlier = np.append(usual[0], times[times < usual[0]][::-1])
    for outwards, most, side in ((later, limit, "after"), (earlier, _BACKWARDS * limit, "before")):
        if len(far := np.flatnonzero(np.abs(np.diff(outwards)) > most)):
            nearest, stray = outwards[far[0] : far[0] + 2].tolist()
            fact = after.name(after.history[after.history[:, 3] == stray][:1]).row(0)
            unit = "" if after.time_kind == DATE else ", or in another unit such as milliseconds"
            raise InputError(
                f"the time {after.time_text(stray)} of ({', '.join(fact)}) lies far {side} "
                f"{after.time_text(nearest)}, with nothing between them. It may be mistyped{unit}. "
                "Mend it, or pass --allow-gap if it is right."
            )


def _all_but_the_last(graph: Graph) -> np.ndarray:
    """The distinct times, without those of the few latest events, or in a finer unit."""
    times = graph.history[:, 3]
    if graph.time_kind == STEP and len(times) and times[0] >= FIRST_UNIX_TIME:
        times = times[times // _FINER_UNIT < times[0]]
    return np.unique(times[: len(times) - int(_STRAY_SHARE * len(times))])
