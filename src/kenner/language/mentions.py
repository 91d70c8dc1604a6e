"""Finding names in texts, whatever their case, accents and punctuation. Offsets count characters.

Names and texts are cut into words and folded alike, so a name is found only as whole words. In
scripts that do not part words from each other, or from their particles, a letter counts as a word.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kenner.graph.names import Names

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ"
_LETTER = rf"[\p{{L}}\p{{N}}\p{{M}}--[{_UNSPACED}]]"
_WORD = "|".join(
    [
        rf"\d+(?:[.,]\d+)+|{_LETTER}+",
        r"[\u1100-\u115f][\u1160-\u11ff]+",  # a Hangul syllable that is spelt in parts
        rf"[{_UNSPACED}\p{{Sm}}\p{{Sc}}\p{{So}}#][\p{{M}}ﾞﾟ]*",  # symbols tell C++ from C
    ]
)
_QUALIFIER = r"\s*\([^()]*\)$"


def folded(words: pl.Expr) -> pl.Expr:
    """One spelling for Straße and STRASSE, for Suárez and Suarez, and for 2,700 and 2700.0."""
    plain = words.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"[\u0300-\u036f ]", "")
    plain = plain.str.replace_many(list("ßςøłđæœ\u0131"), ["ss", *"σold", "ae", "oe", "i"])
    grouped = plain.str.contains(r"^\d{1,3}(,\d{3})+(\.\d+)?$")
    plain = pl.when(grouped).then(plain.str.replace_all(",", "")).otherwise(plain)
    return plain.str.replace(r"^(\d+)\.0+$", "$1")


def keys_of(names: pl.Expr) -> pl.Expr:
    """A name's folded words, with a space between them."""
    words = names.str.extract_all(_WORD).list.eval(folded(pl.element()))
    return words.list.filter(pl.element() != "").list.join(" ")


def keys_for(names: Sequence[str] | pl.Series) -> pl.Series:
    return pl.select(keys_of(pl.lit(pl.Series(names, dtype=pl.String)))).to_series()


def words_of(texts: Sequence[str]) -> pl.DataFrame:
    """(text, start, end, word, key): the number of each word's text, its place and its folding."""
    pieces = (
        pl.DataFrame({"word": [valid_text(text) for text in texts]}, {"word": pl.String})
        .with_row_index("text")
        .with_columns(pl.col("word").str.extract_all(rf"{_WORD}|(?s:.)"))
        .explode("word")
    )
    size = pl.col("word").str.len_chars().cast(pl.Int64)
    end = size.cum_sum().over("text")
    return (
        pieces.select(pl.col("text").cast(pl.Int32), start=end - size, end=end, word="word")
        .filter(pl.col("word").str.contains(_WORD))
        .with_columns(key=folded(pl.col("word")))
        .filter(pl.col("key") != "")
    )


def valid_text(text: str) -> str:
    """As long as `text`, without the lone surrogates that a command line or JSON may hold."""
    return text.encode(errors="replace").decode()


def readable(names: pl.Expr) -> pl.Expr:
    """New_York as New York, and without quotes around the whole."""
    spaced = names.str.replace_all(r"[_\s]+", " ").str.strip_chars()
    return spaced.str.replace(r'^"(.+)"(@[\w-]+)?$', "$1")


def unqualified(names: pl.Expr) -> pl.Expr:
    """Mercury (planet) as Mercury."""
    return names.str.replace(rf"(.){_QUALIFIER}", "$1").str.strip_chars()


class NameFinder:
    """Finds the names in a table of (entity, name). Its other columns come back with each hit."""

    def __init__(self, names: pl.DataFrame) -> None:
        keyed = names.with_columns(key=keys_of(pl.col("name"))).filter(pl.col("key") != "")
        self.names = keyed.unique(["entity", "key"], keep="first", maintain_order=True)
        self._keys = self.names.select(pl.col("key").unique()).with_columns(
            first=pl.col("key").str.extract(r"^(\S+)"), last=pl.col("key").str.extract(r"(\S+)$")
        )

    @classmethod
    def of(cls, names: Names) -> "NameFinder":
        """By what people read, with and without a qualifier in brackets."""
        shown = pl.DataFrame(
            {"entity": names.survivor(np.arange(len(names), dtype=np.int32)), "name": names.shown}
        )
        shown = shown.with_columns(readable(pl.col("name")))
        return cls(pl.concat([shown, shown.with_columns(unqualified(pl.col("name")))]))

    def find(self, texts: Sequence[str], *, overlapping: bool = False) -> pl.DataFrame:
        """(text, start, end, mention, entity, name): a row for each entity that a span may name.

        Of spans that overlap, the longest is kept. Each call scans the names once, so give it many
        texts at a time.
        """
        spans = self._spans(words_of(texts))
        if not overlapping:
            spans = spans.filter(apart(spans, (spans["end"] - spans["start"]).to_numpy()))
        places = spans.select("text", "start", "end").iter_rows()
        mentions = [valid_text(texts[text][start:end]) for text, start, end in places]
        return (
            spans.with_columns(mention=pl.Series(mentions, dtype=pl.String))
            .join(self.names, on="key")
            .drop("key")
            .sort("text", "start", "end", "entity")
        )

    def _spans(self, words: pl.DataFrame) -> pl.DataFrame:
        """(text, start, end, key), by Aho-Corasick over the folded words of all the texts."""
        present = words["key"].unique().implode()
        possible = self._keys.filter(pl.col("first").is_in(present), pl.col("last").is_in(present))
        if possible.is_empty():
            return words.clear().drop("word")
        patterns = (" " + possible["key"] + " ").implode()
        line = pl.DataFrame({"line": [f" {words['key'].str.join(' ').item()} "]})
        hits = line.select(
            at=pl.col("line").str.find_many(patterns, overlapping=True),
            key=pl.col("line").str.extract_many(patterns, overlapping=True),
        ).explode("at", "key")
        hits = hits.drop_nulls().with_columns(pl.col("key").str.strip_chars(" "))
        sizes = words["key"].str.len_chars().to_numpy().astype(np.int64) + 1
        first = np.searchsorted(np.cumsum(sizes) - sizes, hits["at"].to_numpy())
        last = first + hits["key"].str.count_matches(" ").to_numpy()
        spans = words[first].select("text", "start", end=words["end"][last], key=hits["key"])
        return spans.filter(words["text"][last] == spans["text"])


def apart(spans: pl.DataFrame, merit: np.ndarray) -> np.ndarray:
    """Which of (text, start, end) to keep so that none overlap: the best first, then the first."""
    text, start, end = (spans[name].to_numpy() for name in ("text", "start", "end"))
    lengths = np.zeros(text.max(initial=0) + 1, np.int64)
    np.maximum.at(lengths, text, end)
    offset = (np.cumsum(lengths) - lengths)[text]
    taken, kept = np.zeros(lengths.sum(), bool), np.zeros(len(spans), bool)
    for span in np.lexsort((start, -merit)):
        place = taken[offset[span] + start[span] : offset[span] + end[span]]
        if not place.any():
            place[:] = kept[span] = True
    return kept
