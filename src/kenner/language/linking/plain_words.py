"""English words that only spell a proper name, as "apple" spells that of a company."""

import re
from collections.abc import Sequence

import polars as pl

from kenner.language.english import WORDS
from kenner.language.linking.catalogue import Catalogue
from kenner.language.verbalising.lexicon import PREPOSITIONS, classes_of


def _any_of(words: frozenset[str]) -> str:
    return rf"\b(?:{'|'.join(sorted(words))})\b"


_ENDS_A_PHRASE = _any_of(PREPOSITIONS | {"that", "which", "who", "whose", "where"})
_PARTICIPLE = r"(?!used)\w+ed|written|made|built"
_KIND = rf"(?:(?!{_ENDS_A_PHRASE})[^.;])*{_any_of(WORDS['named_kinds'])}"
# Of a statement. "A city in France" and "a British band" are named, but "a book of maps" defines.
_HAS_A_PROPER_NAME = re.compile(
    rf"[.;] (?:{_any_of(WORDS['facts_of_named_things'])}"
    rf"|{_KIND}(?=$|[.,;]| (?:in|by|from|and|of (?:the )?(?-i:[A-Z]\w+)|{_PARTICIPLE})\b)"
    rf"|(?:[^.;]*? (?:is|was) )?an? (?-i:[A-Z\d]){_KIND} {_ENDS_A_PHRASE})",
    re.IGNORECASE,
)


def _is_in_dictionary(mention: str) -> bool:
    """Whether it is all English words in lower case."""
    words = mention.split()
    return mention.islower() and all(w in WORDS["unlikely_names"] or classes_of(w) for w in words)


def lacks_capital(rows: pl.DataFrame, texts: Sequence[str]) -> pl.Series:
    """Of (text, mention, name): whether plain English stands for a name that has a capital.

    A text with no capital at all says nothing by that.
    """
    is_cased = pl.Series([not text.islower() for text in texts], dtype=pl.Boolean)
    suspect = is_cased.gather(rows["text"]) & rows["name"].str.contains(r"^\p{Lu}")
    words = filter(_is_in_dictionary, rows["mention"].filter(suspect).unique())
    return suspect & rows["mention"].is_in(pl.Series([*words], dtype=pl.String).implode())


def without_plain_words(
    hits: pl.DataFrame, catalogue: Catalogue, texts: Sequence[str]
) -> pl.DataFrame:
    """Of (text, mention, name, entity)."""
    asked = hits.filter(lacks_capital(hits, texts)).select("mention", "entity")
    asked = asked.unique().sort(pl.all())
    if asked.is_empty():
        return hits
    described = zip(asked["mention"], catalogue.texts(asked["entity"].to_numpy()), strict=True)
    is_plain = [
        bool(_HAS_A_PROPER_NAME.search(said)) and not re.search(rf"\b{re.escape(word)}", said)
        for word, said in described
    ]
    return hits.join(asked.filter(is_plain), on=asked.columns, how="anti", maintain_order="left")
