"""The time column of a table of facts: finding it, and reading its dates or whole numbers."""

import polars as pl

from kenner.graph.times import DATE, STEP
from kenner.io.readers.dates import ORDERS, SECONDS_A_DAY, days
from kenner.io.readers.grid import Grid, cell
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.vocabulary import TIME_WORDS, candidates
from kenner.support.errors import InputError

_NOUNS = {DATE: "date", STEP: "whole number"}
_SHARE_NEEDED = 0.9  # of a column's cells that must be times, unless the user named it
_TEXT = pl.col("text").str.normalize("NFKC").str.strip_chars()
_WHOLE = _TEXT.str.extract(r"^([+-]?\d{1,15})(\.0*)?$").cast(pl.Int64)
_YEARS = (1000, 2200)
_SERIALS, _SERIAL_OF_1970 = (10_000, 80_000), 25_569  # a spreadsheet's days since 1899-12-30


def time_column(grid: Grid, free: list[int], relation: int | None) -> int | None:
    """A column that some relation never fills is a property of the others, not the facts' time."""
    column = _likely_column(grid, free)
    if column is None or relation is None:
        return column
    always = grid.rows.group_by(cell(relation)).agg(filled=cell(column).count() > 0)["filled"].all()
    return column if always else None


def _likely_column(grid: Grid, free: list[int]) -> int | None:
    """Among the columns that have no role: one named as a time, else the fourth of four."""
    if grid.header is not None:
        return next((i for i in candidates(grid.header, TIME_WORDS) if i in free), None)
    if len(free) != 1:
        return None
    numbers = grid.rows.select(text=cell(free[0])).select(_WHOLE).to_series()
    if numbers.null_count() > len(numbers) / 2:
        return free[0]
    # Unnamed whole numbers may as well be weights, unless they are years or rise row by row.
    numbers = numbers.drop_nulls()
    are_steps = numbers.is_sorted() and numbers.n_unique() > 2
    return free[0] if are_steps or numbers.is_between(*_YEARS).all() else None


def with_times(grid: Grid, column: int, options: ReadOptions) -> tuple[Grid, pl.Series | None]:
    """The grid without rows whose time is bad, and their times; None if the column holds none."""
    title = grid.header[column] if grid.header else ""
    texts, place = grid.rows[str(column)], f"{grid.name}, {grid.title(column)}"
    times = parse_times(texts, options.date_order, place, may_be_serial="date" in title.lower())
    if times.count() < _SHARE_NEEDED * len(times) and options.time is None:
        return grid, None
    if times.null_count():
        text = texts.filter(times.is_null())[0]
        fault = "is empty" if text is None else f"{text!r:.40} is not a {_NOUNS[times.name]}"
        fault = f"the time ({grid.title(column)}) {fault}; --no-time would ignore the column"
        grid = grid.without_bad_rows(pl.lit(times.is_null()), fault, skip=options.skip_bad_rows)
    return grid, times.drop_nulls()


def parse_times(
    texts: pl.Series, order: str | None, place: str, *, may_be_serial: bool = False
) -> pl.Series:
    """Seconds since 1970 in a series named DATE, or whole numbers in one named STEP."""
    distinct = texts.unique().drop_nulls().to_frame("text")
    numbers = distinct.select(_WHOLE).to_series()
    serials = distinct.select(_TEXT.cast(pl.Float64, strict=False)).to_series()
    readings = {
        own: distinct.select(days(_dated(_TEXT), own, short_years=True)).to_series()
        for own in ([order] if order else ORDERS)
    }

    def by_row(values: pl.Series) -> pl.Series:
        return texts.replace_strict(
            distinct["text"], values, default=None, return_dtype=values.dtype
        )

    counts = {own: by_row(values).count() for own, values in readings.items()}
    best, *rivals = (own for own in readings if counts[own] == max(counts.values()))
    if may_be_serial and serials.count() > len(serials) / 2 and serials.is_between(*_SERIALS).all():
        readings[best], rivals = serials - _SERIAL_OF_1970, []
    elif by_row(numbers).count() > counts[best]:
        return by_row(numbers).alias(STEP)
    for rival in rivals:
        if (differs := readings[best].ne_missing(readings[rival])).any():
            raise InputError(
                f"{place}: {distinct['text'].filter(differs).min()!r:.40} could be in the order "
                f"{best} or {rival}, and no other date settles it. Say which with --date-order, "
                "or write dates as YYYY-MM-DD."
            )
    return by_row((readings[best] * SECONDS_A_DAY + 1e-3).floor().cast(pl.Int64)).alias(DATE)


def _dated(text: pl.Expr) -> pl.Expr:
    """20140131 with its hyphens, and a month as its first day."""
    return (
        text.str.replace(r"^(1[89]\d\d|2[01]\d\d)(\d\d)(\d\d)$", "$1-$2-$3")
        .str.replace(r"^(\d{4})[-/](\d\d?)$", "$1-$2-01")
        .str.replace(r"^(\d\d?)[-/](\d{4})$", "$2-$1-01")
        .str.replace(r"^(\p{L}+\.?[ -]\d{4})$", "1 $1")
    )
