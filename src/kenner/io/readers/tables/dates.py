"""The common spellings of a date, with or without a time of day."""

import polars as pl

from kenner.graph.times import SECONDS_A_DAY

ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y", "ymd": "%Y %m %d"}

_ZONE = r"Z|UTC|GMT|(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?"
_CLOCK = rf",?[T ](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([AaPp][Mm])?\s*({_ZONE})?$"
_WEEKDAY = r"(?i)^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b[,.]?\s*"
_CLEAR = ("%Y %m %d", "%d %B %Y", "%B %d %Y")
_RESPELLINGS = {
    r"\s+(at\s+)?": " ",
    r"\[[\w/+-]+\]$| Uhr$|\.$": "",  # Java's [Europe/Paris] follows the offset
    r"(:\d\d),(\d+)": "$1.$2",
    r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)": "$1-$2-$3 $4:$5:$6",
    r"^(\d\d)([A-Za-z]{3})(\d{4})": "$1 $2 $3",  # SAS and Stata
    r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]": "$1-$2-$3",
}


def respelt(text: pl.Expr) -> pl.Expr:
    """Rarer spellings, in a form that the other functions here take."""
    for rare, usual in _RESPELLINGS.items():
        text = text.str.replace_all(rare, usual)
    return text


def days(text: pl.Expr, order: str) -> pl.Expr:
    """Days since 1970, in UTC where a zone is given."""
    return local_days(text, order) - zone_seconds(text).fill_null(0) / SECONDS_A_DAY


def has_clock(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_CLOCK)


def zone_seconds(text: pl.Expr) -> pl.Expr:
    """How far east of UTC a time of day says it is; null if it does not say."""
    clock = text.str.extract_groups(_CLOCK).struct
    hours, minutes = (
        clock.field(group).cast(pl.Int32, strict=False).fill_null(0) for group in "78"
    )
    seconds = (hours * 60 + minutes) * pl.when(clock.field("6") == "-").then(-60).otherwise(60)
    return pl.when(clock.field("5").is_not_null()).then(seconds.cast(pl.Int32))


def local_days(text: pl.Expr, order: str, *, short_years: bool = False) -> pl.Expr:
    """Days since 1970 as written, whatever the zone. `order` is for dates in numbers alone.

    Without `short_years` a year has four digits, so that 1.2.3 is no date.
    """
    day = (
        text.str.replace(rf"{_CLOCK}|(Z|[+-]\d\d:\d\d)$", "")
        .str.replace(_WEEKDAY, "")
        .str.replace(r"(?i)(\d)(st|nd|rd|th)\b( of\b)?", "$1")
        .str.replace_all(r"[-/., ]+", " ")
    )

    def spelt(*spellings: str) -> pl.Expr:
        return pl.coalesce(day.str.to_date(spelling, strict=False) for spelling in spellings)

    # Only the part of four digits may be the year, though %Y would take any.
    year_first, year_last = day.str.contains(r"^\d{4} "), day.str.contains(r" \d{4}$")
    date = (
        pl.when(year_first)
        .then(spelt(_CLEAR[0]))
        .when(year_last)
        .then(spelt(*_CLEAR[1:], *[ORDERS[order]] * (order != "ymd")))
    )
    if short_years:
        short = [spelling.replace("%Y", "%y") for spelling in (*_CLEAR[1:], ORDERS[order])]
        date = date.when(day.str.contains(r"^\w+ \w+ \d\d$")).then(spelt(*short))
    clock = text.str.extract_groups(_CLOCK).struct
    hour, minute, second = (
        clock.field(group).cast(pl.Float64, strict=False).fill_null(0) for group in "123"
    )
    half = clock.field("4").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    seconds = (hour * 60 + minute) * 60 + second
    is_real = (hour <= 24) & (minute < 60) & (second < 61)
    return pl.when(is_real).then(date.cast(pl.Int32) + seconds / SECONDS_A_DAY)
