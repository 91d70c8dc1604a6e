"""When a stated fact happened, for a dated model."""

import polars as pl

from kenner.io.readers.tables import dates
from kenner.support.progress import notify

_YEAR = r"\b(?:1[6-9]|20)\d\d\b"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_NTH = r"\d\d?(?:st|nd|rd|th)?"
_DAY = rf"\b(?:\d{{4}}-\d\d-\d\d|(?:{_NTH} (?:of )?{_MONTH}|{_MONTH} {_NTH}),? \d{{4}})\b"
_PART_OF_YEAR = rf"{_DAY}|{_MONTH},? \d{{4}}|\d[-/.]\d{{4}}|\d{{4}}[-/.]\d"


def dated(stated: pl.DataFrame, moment: str) -> pl.DataFrame:
    """With the `time` that each sentence gives, or else `moment`.

    A sentence that puts its fact at another time, but does not say at which, is left out.
    """
    # A year in a name, as in "Expo 2020", dates nothing.
    words = pl.col("sentence")
    for mention in ("head_mention", "tail_mention"):
        words = pl.struct(text=words, name=mention).map_elements(
            lambda row: row["text"].replace(row["name"], " "), pl.String
        )
    years = words.str.extract_all(_YEAR).list.unique()
    if "-" in moment[1:]:
        said = words.str.extract_all(_DAY).list.unique()
        day = dates.local_days(said.list.first(), "ymd").cast(pl.Int32).cast(pl.Date)
        own: pl.Expr = pl.when(said.list.len() == 1).then(day.cast(pl.String))
        is_now = ~words.str.contains(_PART_OF_YEAR) & (years.list.first() == moment[:4])
    elif pl.Series([moment]).str.contains(_YEAR).item():
        own, is_now = years.list.first(), pl.lit(False)
    else:  # steps, of which a text knows nothing
        return stated.with_columns(time=pl.lit(moment))
    time = (
        pl.when(years.list.len() == 0)
        .then(pl.lit(moment))
        .when(years.list.len() == 1)
        .then(pl.when(is_now).then(pl.lit(moment)).otherwise(own))
    )
    placed = stated.with_columns(time=time).drop_nulls("time")
    if unplaced := stated.height - placed.height:
        notify(f"Statements left out, as their sentence gives no one clear time: {unplaced:,}.")
    return placed
