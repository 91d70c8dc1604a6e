"""A graph keeps its times as the clock shows them in one zone, so that its days are local days."""

import polars as pl

from kenner.graph.times import SECONDS_A_DAY

_SUMMER_TIME = 3600
_IS_MIDNIGHT = pl.col("time") % SECONDS_A_DAY == 0


def shared_zone(rows: pl.DataFrame) -> int | None:
    """The zone of all times of day, in seconds east of UTC. With summer time, the commoner one."""
    if "zone" not in rows.columns:
        return None
    zones = rows.filter(pl.col("zone").is_not_null() | ~_IS_MIDNIGHT)["zone"]
    if zones.is_empty() or zones.null_count():
        return None
    own = zones.to_numpy()
    in_utc = pl.col("time") - pl.col("zone").fill_null(0)
    are_days_of_utc = rows.select((in_utc % SECONDS_A_DAY == 0).all()).item()
    if are_days_of_utc or own.max() - own.min() > _SUMMER_TIME:
        return None
    return int(zones.mode().to_numpy().min())


def in_zone(rows: pl.DataFrame, zone: int | None, *, may_be_days: bool) -> pl.DataFrame:
    """`rows` without their `zone` column. A time that bears no zone is taken to be in `zone`.

    With `may_be_days`, times that are all midnight where they were written keep their days.
    """
    if "zone" not in rows.columns:
        return rows
    if not (may_be_days and rows.select(_IS_MIDNIGHT.all()).item()):
        rows = rows.with_columns(pl.col("time") + ((zone or 0) - pl.col("zone")).fill_null(0))
    return rows.drop("zone")
