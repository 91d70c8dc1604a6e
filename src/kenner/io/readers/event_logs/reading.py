"""From a file or a frame to its events."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from kenner.io.readers.event_logs import columns
from kenner.io.readers.event_logs.instants import with_instants
from kenner.io.readers.formats import format_of
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import counted
from kenner.io.readers.relational import is_database
from kenner.io.readers.sources import name_of, open_source
from kenner.io.readers.tables.grid import PLACE, Grid, cell
from kenner.io.readers.tables.rows import complete_rows, without_totals
from kenner.support.errors import InputError
from kenner.support.progress import notify

_TABLES = (None, "csv", "tsv", "txt", "xlsx", "parquet", "jsonl", "json")


@dataclass(frozen=True)
class EventLog:
    events: pl.DataFrame  # case, activity, clock, zone and place, in the order of the file
    time_kind: str  # DATE or STEP


def read_event_log(
    source: Any,
    options: ReadOptions,
    activities: Collection[str] = (),
    *,
    case: str | int | None = None,
    activity: str | int | None = None,
) -> EventLog | None:
    """None if the source, which is a single one, holds dated facts instead."""
    is_named = case is not None or activity is not None
    if not is_named and (options.tail or options.time is False or not _may_be_table(source)):
        return None
    match open_source(source, options, of_facts=False):
        case [Grid() as grid] if grid.rows.height:
            grid = without_totals(columns.with_log_header(grid, options))
        case _ if is_named:
            raise InputError(f"{name_of(source)} is no table of events.")
        case _:
            return None
    if grid.rows.is_empty():
        raise InputError(f"{grid.name} has a header, but no events.")
    if not is_named and not columns.is_log(grid):
        return None
    given = {
        "case": case or options.head,
        "activity": activity or options.relation or None,
        "time": options.time or None,
    }
    roles = columns.log_columns(grid, given, activities)
    if len(grid.filled_columns()) > len(roles):
        read = ", ".join(f"the {role} is {grid.title(roles[role])}" for role in given)
        grid = grid.noting(f"{grid.name} is read as an event log: {read}.")
    grid = complete_rows(_completed(grid), roles, skip=options.skip_bad_rows)
    grid, kind = with_instants(columns.with_clock(grid, roles["time"]), roles["time"], options)
    for notice in grid.notices:
        notify(notice)
    names = {r: cell(roles[r]).cast(pl.String).str.strip_chars() for r in ("case", "activity")}
    return EventLog(grid.rows.select("clock", "zone", PLACE, **names), kind)


def _may_be_table(source: Any) -> bool:
    """A pipe can be read only once, and so cannot be tried as a log first."""
    if not isinstance(source, Path):
        return True
    return source.is_file() and format_of(source) in _TABLES and not is_database(source)


def _completed(grid: Grid) -> Grid:
    """In logs of the XES standard, an activity has rows for its start and for other stages."""
    if (column := columns.lifecycle_column(grid)) is None:
        return grid
    stage = cell(column).cast(pl.String).str.to_lowercase().str.strip_chars()
    rows = grid.rows.filter(stage.fill_null("complete").is_in(["complete", "completed"]))
    if rows.height in (0, grid.rows.height):
        return grid
    return replace(grid, rows=rows).noting(
        f"{grid.name}: {counted(grid.rows.height - rows.height, 'row')} set aside, whose "
        f"{grid.title(column)} is not 'complete'."
    )
