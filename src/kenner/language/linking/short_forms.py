"""The names that a mention may stand for in English: Italy for Italians, or Florida for Fla."""

import tomllib
from functools import cache
from pathlib import Path

import polars as pl

from kenner.language.mentions import keys_of

# An adjective's ending, and those of the places that it is made from.
_ENDINGS = {
    "an": ("", "a", "o", "e", "i"),
    "ian": ("", "a", "e", "y"),
    "ese": ("", "a"),
    "i": ("",),
    "ic": ("",),
}


def full_forms(mentions: pl.Series) -> pl.DataFrame:
    """(mention, full): the keys of those names. Most that the rules give are no names at all."""
    asked = mentions.unique().to_frame("mention").filter(pl.col("mention").str.contains(r"^\p{Lu}"))
    key = keys_of(pl.col("mention").str.replace_all(r"(\p{Lu})\.", "$1"))
    asked = pl.concat(
        [asked.with_columns(key=form) for form in (key, key.str.replace(r"(\w{3})s$", "$1"))]
    ).unique()
    found = [asked.join(_listed(), on="key")]
    for ending, places in _ENDINGS.items():
        own = asked.filter(pl.col("key").str.contains(rf"\w{{3}}{ending}$"))
        stem = pl.col("key").str.strip_suffix(ending)
        found += [own.with_columns(full=stem + place) for place in places]
    return pl.concat(found).select("mention", "full").unique()


@cache
def _listed() -> pl.DataFrame:
    groups = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    rows = [
        (short, full)
        for names in groups.values()
        for full, shorts in names.items()
        for short in shorts.split("|")
    ]
    table = pl.DataFrame(rows, ["key", "full"], orient="row")
    return table.select(keys_of(pl.col("key")), keys_of(pl.col("full")))
