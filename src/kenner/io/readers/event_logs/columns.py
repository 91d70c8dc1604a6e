"""Whether a table is an event log, and which columns hold its cases, activities and times."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import polars as pl

from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import listed
from kenner.io.readers.tables.grid import PLACE, Grid, Row, filled
from kenner.io.readers.tables.header import split_header
from kenner.io.readers.tables.roles import chosen_column
from kenner.io.readers.tables.vocabulary import TIME_WORDS, names_facts
from kenner.support.errors import InputError

_ID = "(id|no|nr|num|number|nummer|key|ref|reference|code|name|uuid)?"
# Titles in lower case, without spaces and marks. An earlier pattern is a surer sign.
_TITLES = {
    "case": (
        f"caseconceptname|(case|trace|processinstance|instance|fall|vorgang|caso|cas|dossier){_ID}",
        "(purchase|sales|work)?(order|ticket|incident|issue|claim|invoice|application|request|"
        f"shipment|booking|job|loan|session|visit|po|auftrag|auftrags|commande|pedido){_ID}",
        f"(customer|client|patient|user|account|student|device|entity|kunde){_ID}",
        r"(?!event|activity|row|log|resource)\w*id",
    ),
    "activity": (
        "conceptname|(activity|aktivität|aktivitaet|activité|actividad|activiteit)(name|en)?",
        "(event|action|task|step|activity|processstep)(name|type|label)?|ereignis|evento|événement",
        r"\w*(status|state|stage|phase)|operation|transition|milestone",
    ),
    "time": (
        "timetimestamp|(event)?(timestamp|datetime)|zeitstempel|zeitpunkt|horodatage",
        "(complete|completed|completion|end)(timestamp|time|date|at)",
        "|".join([*TIME_WORDS.split(), "zeit"]),
    ),
}
_CLOCK_TITLE = r"\w*(time|zeit|heure|hora|tijd)\w*"
_SEARCHED_ROWS, _SAMPLED_ROWS, _MOST_ACTIVITIES = 30, 200, 1000
_DATE = r"\d[-/.]\d+[-/.]\d|\d[ -]?\p{L}{3,}\.?[ -]?\d|\p{L}{3}\.? \d+\w*,? \d{4}|\d[年년]"
_NUMBER, _CLOCK = r"^\s*[+-]?\d+([.,]\d+)?\s*$", r"^\s*\d\d?:\d\d"


def folded(names: pl.Expr) -> pl.Expr:
    """One spelling for Create Order, create_order and CREATE-ORDER."""
    return (
        names.str.normalize().str.to_lowercase().str.replace_all(r"[\s_-]+", " ").str.strip_chars()
    )


def with_log_header(grid: Grid, options: ReadOptions) -> Grid:
    """The header is the first full row, unless that holds a time, as each event does."""
    if not grid.may_hold_header:
        return grid
    rows = grid.rows.head(_SEARCHED_ROWS).drop(PLACE).rows()
    start = next((n for n, row in enumerate(rows) if filled(row) >= 3 and _is_top(rows[n:])), 0)
    has_header = not _has_time(rows[start]) if options.header is None else options.header
    return split_header(grid, start, has_header=has_header)


def is_log(grid: Grid) -> bool:
    """A table of dated facts has a tail besides."""
    if names_facts(grid.header or ()):
        return False
    if len(grid.filled_columns()) == 3:
        return bool(_titled(grid, "time") or _holding(grid, _DATE) or _holding(grid, _NUMBER))
    return bool(_titled(grid, "activity") or _titled(grid, "case", tiers=2))


def log_columns(
    grid: Grid, given: Mapping[str, str | int | None], activities: Collection[str]
) -> dict[str, int]:
    """By role. `activities` are some that the log is expected to have."""
    found = {role: chosen_column(grid, role, one) for role, one in given.items() if one is not None}

    def settle(role: str, *choices: list[int]) -> None:
        free = ([n for n in own if n not in found.values()] for own in choices)
        if role in found:
            return
        if len(best := next(filter(None, free), [])) != 1:
            among = listed([grid.title(n) for n in best or grid.filled_columns()])
            raise InputError(
                f"{grid.name}: it is not clear which column holds each event's {role}: {among}. "
                f"Name it with --{role}-column."
            )
        found[role] = best[0]

    dates, numbers, timed = _holding(grid, _DATE), _holding(grid, _NUMBER), _titled(grid, "time")
    is_small = len(grid.filled_columns()) == 3
    named_dates = _titled(grid, "time", among=dates)
    settle("time", named_dates, dates, timed, numbers[-1:] if is_small else [])
    naming = _naming(grid, activities)
    settle("activity", _titled(grid, "activity", among=naming), naming, _titled(grid, "activity"))
    others = [n for n in grid.filled_columns() if n not in found.values()]
    # A column in which nothing recurs numbers the events.
    recurring = others if is_small else [n for n in others if not _is_unique(grid, n)] or others
    settle("case", _titled(grid, "case", among=recurring), recurring)
    return found


def with_clock(grid: Grid, column: int) -> Grid:
    """With the time of day added to its date, where the two have a column each."""
    dates, clocks = grid.rows[str(column)].cast(pl.String), _holding(grid, _CLOCK)
    beside = [n for n in clocks if abs(n - column) == 1 and n in _matching(grid, _CLOCK_TITLE)]
    if not beside or dates.head(_SAMPLED_ROWS).str.contains(r"\d:\d").any():
        return grid
    clock = grid.rows[str(beside[-1])].cast(pl.String).str.strip_chars()
    return replace(grid, rows=grid.rows.with_columns((dates + " " + clock).fill_null(dates)))


def lifecycle_column(grid: Grid) -> int | None:
    return next(iter(_matching(grid, "lifecycle(transition)?")), None)


def _titled(grid: Grid, role: str, among: list[int] | None = None, tiers: int = 4) -> list[int]:
    """Those with the surest title that any has."""
    among = grid.filled_columns() if among is None else among
    found = ([n for n in _matching(grid, own) if n in among] for own in _TITLES[role][:tiers])
    return next(filter(None, found), [])


def _matching(grid: Grid, pattern: str) -> list[int]:
    titles = ("".join(filter(str.isalnum, title.lower())) for title in grid.header or ())
    return [n for n, title in enumerate(titles) if re.fullmatch(pattern, title)]


def _holding(grid: Grid, pattern: str) -> list[int]:
    """Those whose first cells mostly match."""
    top = grid.rows.head(_SAMPLED_ROWS).drop(PLACE).cast(pl.String)
    shares = top.select(pl.all().str.contains(pattern).mean()).row(0)
    return [n for n, share in enumerate(shares) if (share or 0) > 0.5]


def _naming(grid: Grid, activities: Collection[str]) -> list[int]:
    """The columns that have the most of these, among those that vary little."""
    wanted = pl.select(folded(pl.lit(pl.Series(list(activities), dtype=pl.String)))).to_series()
    counts = {}
    for column in grid.filled_columns():
        cells = grid.rows[str(column)]
        if cells.head(5 * _MOST_ACTIVITIES).n_unique() <= _MOST_ACTIVITIES:
            names = pl.select(folded(pl.lit(cells.unique().cast(pl.String)))).to_series()
            counts[column] = wanted.is_in(names.implode()).sum()
    return [column for column, count in counts.items() if count == max(counts.values()) > 0]


def _is_unique(grid: Grid, column: int) -> bool:
    return grid.rows[str(column)].n_unique() == grid.rows.height


def _is_top(rows: Sequence[Row]) -> bool:
    """Rather than a title of several cells."""
    return _has_time(rows[0]) or len(rows) < 2 or filled(rows[0]) >= filled(rows[1]) - 1


def _has_time(row: Row) -> bool:
    cells = pl.Series(row, dtype=pl.String)
    return bool(cells.str.contains(f"{_DATE}|{_NUMBER}").any())
