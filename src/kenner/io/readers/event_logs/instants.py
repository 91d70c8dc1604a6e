"""The times of a log, of which there may be millions that differ, to the microsecond."""

from dataclasses import replace

import polars as pl

from kenner.graph.times import DATE, FIRST_UNIX_TIME, STEP
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.tables.grid import Grid, cell
from kenner.io.readers.tables.times import parse_times, with_times

A_SECOND = 10**6
# Days and minutes recur, so each is read once.
_PARTS = r"^(?<day>.+?),?[T ](?<minute>\d\d?:\d\d)(?::(?<second>[0-5]\d(?:[.,]\d+)?))?(?<rest>.*)$"
_LAST_UNIX_TIME = 10**11  # a greater number counts in a smaller unit


def with_instants(grid: Grid, column: int, options: ReadOptions) -> tuple[Grid, str]:
    """With the columns `clock`, which is the time as written, and `zone`; and the kind of time.

    A date is in microseconds since 1970.
    """
    texts = grid.rows[str(column)].cast(pl.String)
    parts = texts.str.extract_groups(_PARTS).struct.unnest()
    clocks = parse_times(
        "1970-01-01 " + parts["minute"] + parts["rest"], "ymd", grid.name, kind=DATE
    ).struct.unnest()
    seconds = parts["second"].str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)
    is_split = clocks["time"].is_not_null()
    rows = grid.rows.with_columns(
        parts["day"].zip_with(is_split, texts).alias(str(column)),
        zone=clocks["zone"],
        clock=(clocks["time"] * A_SECOND + (seconds * A_SECOND).round().cast(pl.Int64)).fill_null(
            0
        ),
    )
    grid, days = with_times(replace(grid, rows=rows), column, replace(options, event_times="any"))
    assert days is not None
    if days.name == DATE:
        clock = pl.col("clock") + days.struct["time"] * A_SECOND
        zone = pl.coalesce("zone", days.struct["zone"])
        return replace(grid, rows=grid.rows.with_columns(clock=clock, zone=zone)), DATE
    if not len(days) or not (days >= FIRST_UNIX_TIME).all():
        return replace(grid, rows=grid.rows.with_columns(clock=days)), STEP
    usual, unit = int(days.median()), 1  # type: ignore[arg-type]
    while usual >= unit * _LAST_UNIX_TIME:
        unit *= 1000
    written = cell(column).cast(pl.String).cast(pl.Float64, strict=False).fill_null(days)
    clock = (written * (A_SECOND / unit)).round().cast(pl.Int64)
    return replace(grid, rows=grid.rows.with_columns(clock=clock)), DATE
