"""The words of a graph's names and descriptions, without the ids that say nothing."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from scipy import sparse

from kenner.graph.names import Names
from kenner.methods.ensemble.sources.similarity import Similarity
from kenner.methods.ensemble.sources.text.lexicon import OVERLAPS, Lexicon
from kenner.support.caching import cached_property

_SPELLING, _WORDS = OVERLAPS.index("spelling"), OVERLAPS.index("shared_words")
_WORD = r"\b(?:\p{L}{3,}|[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]+)\b"
_MARKUP = r"</?[A-Za-z][^<>]*>|https?://\S+"
_LEAST_WORDED = 0.25  # of the entities
_MOST_NUMBERED = 20  # ids that differ only by their numbers, as "item 1" and "item 2" do
_LEAST_SHARED, _WORDS_SHOWN = 0.25, 4  # the overlap that is worth a reason, and its words

_BUILT: "WeakKeyDictionary[Names, Vocabulary]" = WeakKeyDictionary()


def has_words(entities: Names) -> bool:
    """Whether enough entities have a label, a description or an id that is made of words."""
    texts = pl.col("label", "description").str.contains(_WORD)
    worded = _readable(entities).select(pl.any_horizontal(texts)).to_series()
    return bool(worded.sum() >= _LEAST_WORDED * len(entities))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    readable: Names

    @classmethod
    def of(cls, entities: Names) -> "Vocabulary":
        """Built once for all the graphs that have these entities, as the folds of a fit do."""
        if entities not in _BUILT:
            _BUILT[entities] = cls(Names(entities.kind, _readable(entities)))
        return _BUILT[entities]

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.of(self.readable)

    @cached_property
    def words(self) -> Similarity:
        return Similarity(*self.lexicon.sides[_WORDS])

    def likeness(self, overlaps: list[sparse.csr_array]) -> sparse.csr_array:
        """One figure from the lexicon's overlaps: how alike in spelling and in words."""
        return (overlaps[_SPELLING] + overlaps[_WORDS]) / 2

    def shared_words(self, entity: int, other: int) -> list[str]:
        """The longest words of either's name that the other's text has, if they share much."""
        overlaps = self.lexicon.overlaps(np.array([entity]), np.array([other]))
        if max(table.sum() for table in overlaps) < _LEAST_SHARED:
            return []
        texts = pl.col("label", "description").str.to_lowercase().str.extract_all(_WORD)
        (name, about), (other_name, other_about) = (
            map(set, row) for row in self.readable.table[[entity, other]].select(texts).rows()
        )
        shared = name & (other_name | other_about) | other_name & about
        return sorted(shared, key=lambda word: (-len(word), word))[:_WORDS_SHOWN]


def _readable(entities: Names) -> pl.DataFrame:
    """The table of names, with texts split into words. An opaque name's label is empty."""
    name = pl.col("name")
    words = name.str.extract_all(_WORD).list.join(" ")
    is_wordy_id = (2 * words.str.len_chars() > name.str.len_chars()) & (
        pl.len().over(words) <= _MOST_NUMBERED
    )
    is_wordy = pl.when(pl.col("label").is_null()).then(is_wordy_id).otherwise(words != "")
    return entities.table.with_columns(name=_split(pl.lit(entities.shown))).select(
        "id",
        label=pl.when(is_wordy).then(name).otherwise(pl.lit("")),
        description=_split(pl.col("description").fill_null("").str.replace_all(_MARKUP, " ")),
    )


def _split(text: pl.Expr) -> pl.Expr:
    """With camelCase and snake_case as separate words."""
    spaced = text.str.replace_all(r"(\p{Ll})(\p{Lu})", "${1} ${2}")
    spaced = spaced.str.replace_all(r"(\p{Lu})(\p{Lu}\p{Ll}{2})", "${1} ${2}")
    return spaced.str.replace_all("_", " ", literal=True)
