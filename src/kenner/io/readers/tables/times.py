"""The time column of a table of facts: finding it, and reading its dates or whole numbers."""

import polars as pl

from kenner.graph.times import DATE, SECONDS_A_DAY, STEP, Precision
from kenner.io.readers.options import DETECT, ReadOptions
from kenner.io.readers.tables.dates import ORDERS, has_clock, local_days, respelt, zone_seconds
from kenner.io.readers.tables.grid import Grid, cell
from kenner.io.readers.tables.profiles import YEARS
from kenner.io.readers.tables.vocabulary import REMARK_WORDS, TIME_WORDS, candidates
from kenner.support.errors import InputError

ROWS_TO_SHOW_REPEATS = 30
_NOUNS = {DATE: "date", STEP: "whole number"}
_SHARE_NEEDED = 0.9  # of a column's cells that must be times, unless the user named it
_TEXT = pl.col("text").str.normalize("NFKC").str.strip_chars()
_PLAIN = pl.col("plain")
_UNIX_FRACTION = r"^(\d{10})\.\d+$"  # times are kept to the second
_WHOLE = (
    _TEXT.str.replace(_UNIX_FRACTION, "$1").str.extract(r"^([+-]?\d{1,18})(\.0*)?$").cast(pl.Int64)
)
_SERIALS, _SERIAL_OF_1970 = (10_000, 80_000), 25_569  # a spreadsheet's days since 1899-12-30
_MONTHS = {
    r"^(\d{4})[-/](\d\d?)$": "$1-$2-01",
    r"^(\d\d?)[-/](\d{4})$": "$2-$1-01",
    r"^(\p{L}+\.?[ -]\d{4})$": "1 $1",
}
# What was meant as a date, even if it is none.
_LIKE_A_DATE = (
    r"^\w+[-/.]\w+[-/.]\w*\d|^(19|20)\d\d([-/]\d|\d{4}$)|"
    r"(?i)\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\.? \d"
)
_LIKE_A_STEP, _NO_FRACTION = r"^[+-]?\d\w*(\.0*)?$", r"^[^.]*\d[^.]*$"
_CELLS_LOOKED_AT = 1000


def time_column(
    grid: Grid, free: list[int], relation: int | None, options: ReadOptions = DETECT
) -> int | None:
    """A column that some relation never fills is a property of the others, not the facts' time."""
    if options.event_times:
        return _expected_column(grid, free, options)
    column = _likely_column(grid, free)
    if column is None or relation is None:
        return column
    always = grid.rows.group_by(cell(relation)).agg(filled=cell(column).count() > 0)["filled"].all()
    return column if always else None


def _likely_column(grid: Grid, free: list[int]) -> int | None:
    """Among the columns that have no role: one named as a time, else the only one that varies."""
    if grid.header is not None:
        named = [i for i in candidates(grid.header, TIME_WORDS) if i in free]
        return named[0] if named else _dates_of_repeats(grid, free)
    if len(free) > 1:
        free = [i for i in free if grid.rows[str(i)].n_unique() > 1]
    if len(free) != 1:
        return None
    numbers = grid.rows.select(text=cell(free[0])).select(_WHOLE).to_series()
    if numbers.null_count() > len(numbers) / 2:
        return free[0]
    # Unnamed whole numbers may as well be weights, unless they are years or rise row by row.
    numbers = numbers.drop_nulls()
    are_steps = numbers.is_sorted() and numbers.n_unique() > 2
    return free[0] if are_steps or numbers.is_between(*YEARS).all() else None


def _dates_of_repeats(grid: Grid, free: list[int]) -> int | None:
    """The only column of dates, whatever its title, if most rows repeat a fact on another date."""
    if (
        grid.rows.height < ROWS_TO_SHOW_REPEATS
        or len(dates := _holding(grid, free, _LIKE_A_DATE)) != 1
    ):
        return None
    fact = [str(i) for i in range(grid.width) if i not in free]
    recur = grid.rows.n_unique([*fact, str(dates[0])]) >= 2 * grid.rows.n_unique(fact)
    return dates[0] if recur else None


def _holding(grid: Grid, columns: list[int], pattern: str) -> list[int]:
    """Those whose first cells mostly match."""
    top, matches = grid.rows.head(_CELLS_LOOKED_AT), _TEXT.str.contains(pattern).mean() >= 0.5
    return [i for i in columns if top.select(text=cell(i).cast(pl.String)).select(matches).item()]


def _expected_column(grid: Grid, free: list[int], options: ReadOptions) -> int | None:
    """A time that went unread would widen a retraction to the fact's whole history."""
    empty = set(range(grid.width)) - set(grid.filled_columns())
    named = candidates(grid.header or (), TIME_WORDS)
    if found := [i for i in named if i in free] or [i for i in named if i in empty]:
        return found[0]
    dates = _holding(grid, free, _LIKE_A_DATE)
    numbers = [] if options.event_times == DATE else _holding(grid, free, _LIKE_A_STEP)
    if grid.header is None and (found := dates or numbers or _holding(grid, free, _NO_FRACTION)):
        return found[0]
    if len(dates) == 1:
        return dates[0]
    remarks = candidates(grid.header or (), f"{REMARK_WORDS} reason")
    unknown = [i for i in free if i not in remarks] if options.retracts else []
    if unclear := dates or numbers or sorted(empty) or unknown:
        raise InputError(
            f"{grid.name}: it is not clear whether {grid.title(unclear[0])} holds the facts' "
            "times. Name their column with --time-column, or pass --no-time if they have none."
        )
    return None


def with_times(grid: Grid, column: int, options: ReadOptions) -> tuple[Grid, pl.Series | None]:
    """The grid without rows whose time is bad, and their times; None if the column holds none."""
    title = grid.header[column] if grid.header else ""
    texts, place = grid.rows[str(column)].cast(pl.String), f"{grid.name}, {grid.title(column)}"
    times = parse_times(
        texts,
        options.date_order,
        place,
        may_be_serial="date" in title.lower() or "datum" in title.lower(),
        kind=options.event_times,
    )
    is_certain = options.time is not None or options.event_times
    if times.count() < _SHARE_NEEDED * len(times) and not is_certain:
        return grid, None
    if times.null_count():
        text = texts.filter(times.is_null())[0]
        fault = "is empty" if text is None else f"{text!r:.40} is not a {_NOUNS[times.name]}"
        fault = f"the time ({grid.title(column)}) {fault}"
        fault += "; --no-time would ignore the column" * (not options.event_times)
        grid = grid.without_bad_rows(pl.lit(times.is_null()), fault, skip=options.skip_bad_rows)
    return grid, times.drop_nulls()


def parse_times(
    texts: pl.Series,
    order: str | None,
    place: str,
    *,
    may_be_serial: bool = False,
    kind: str | None = None,
) -> pl.Series:
    """Whole numbers in a series named STEP, or dates in one named DATE; null for what is neither.

    A date is a struct of the columns `time`, `zone` and `precision` that `Tables` describes.
    """
    distinct = texts.unique().drop_nulls().to_frame("text")
    which = texts.replace_strict(
        distinct["text"], pl.int_range(distinct.height, eager=True), default=None
    ).cast(pl.UInt32)
    numbers = distinct.select(_WHOLE).to_series()
    if kind == STEP:
        return numbers.gather(which).alias(STEP)
    serials = distinct.select(_TEXT.cast(pl.Float64, strict=False)).to_series()
    distinct = distinct.with_columns(plain=respelt(_TEXT))
    readings = {
        own: distinct.select(local_days(_dated(_PLAIN), own, short_years=True)).to_series()
        for own in ([order] if order else ORDERS)
    }
    counts = {own: values.gather(which).count() for own, values in readings.items()}
    best, *rivals = (own for own in readings if counts[own] == max(counts.values()))
    if may_be_serial and serials.count() > len(serials) / 2 and serials.is_between(*_SERIALS).all():
        readings[best], rivals = serials - _SERIAL_OF_1970, []
    elif kind != DATE and numbers.gather(which).count() > counts[best]:
        return numbers.gather(which).alias(STEP)
    for rival in rivals:
        if (differs := readings[best].ne_missing(readings[rival])).any():
            raise InputError(
                f"{place}: {distinct['text'].filter(differs).min()!r:.40} could be in the order "
                f"{best} or {rival}, and no other date settles it. Say which with --date-order, "
                "or write dates as YYYY-MM-DD."
            )
    return _dates(distinct.with_columns(days=readings[best])).gather(which).alias(DATE)


def _dates(read: pl.DataFrame) -> pl.Series:
    """From the columns `text`, `plain` and `days`."""
    seconds = (pl.col("days") * SECONDS_A_DAY + 1e-3).floor().cast(pl.Int64)
    precision = (
        pl.when(has_clock(_PLAIN) | (seconds % SECONDS_A_DAY != 0))
        .then(Precision.SECOND.value)
        .when(_TEXT.str.contains("|".join(_MONTHS)))
        .then(Precision.MONTH.value)
        .otherwise(Precision.DAY.value)
    )
    date = pl.struct(time=seconds, zone=zone_seconds(_PLAIN), precision=precision.cast(pl.Int8))
    return read.select(pl.when(seconds.is_not_null()).then(date)).to_series()


def _dated(text: pl.Expr) -> pl.Expr:
    """20140131 with its hyphens, and a month as its first day."""
    text = text.str.replace(r"^(1[89]\d\d|2[01]\d\d)(\d\d)(\d\d)$", "$1-$2-$3")
    for month, first_day in _MONTHS.items():
        text = text.str.replace(month, first_day)
    return text
