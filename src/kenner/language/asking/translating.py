"""Reading a question in another language word by word, with a multilingual encoder."""

import tomllib
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from kenner.language.asking.lexicon import DEGREES, LISTS, kinds, synonyms
from kenner.language.asking.linking import NameIndex
from kenner.language.asking.question import Token
from kenner.language.asking.vectors import WordVectors
from kenner.support.caching import cached_property

_TABLES = tomllib.loads(Path(__file__).with_name("languages.toml").read_text(encoding="utf-8"))
_LANGUAGES = [
    {word: english for english, words in table.items() for word in words.split()}
    for table in _TABLES.values()
]
_PROBES = {"country": "país", "water": "Wasser", "language": "langue"}
# The least likeness to its translation of a word, of a name, and of a name without a capital.
_WORD, _NAME, _PLAIN_NAME = 0.7, 0.85, 0.93
_NAMES = 2000  # of the best known entities, whose foreign names are understood
_NEIGHBOURS, _LEAD = 10, 0.1  # a translation stands out from that many by this much
_STEM = 5  # letters, at least


class Translator:
    def __init__(self, names: NameIndex, own: Collection[str], vectors: WordVectors) -> None:
        """`own` are the words of the graph's relations, attributes and types."""
        self._names, self._own, self._vectors = names, own, vectors

    def translated(self, tokens: Sequence[Token]) -> list[str] | None:
        """An English word for each token. None for English, or if the encoder knows no other."""
        words = [token.folded for token in tokens]
        table = max(_LANGUAGES, key=lambda own: sum(word in own for word in words))
        foreign = {word for word in words if word in table}
        english = LISTS["grammar"].intersection(words)
        if len(foreign - english) <= len(english - foreign) or not self._is_multilingual:
            return None
        return [self._english(token, place, table) for place, token in enumerate(tokens)]

    def _english(self, token: Token, place: int, table: dict[str, str]) -> str:
        word = token.folded
        is_name = token.typed[0].isupper() and self._names.has_word(word)
        if word in table and not (is_name and place):
            return table.get(token.typed.lower(), table[word])
        if is_name or not word.isalpha() or (word in self._own and word not in LISTS["grammar"]):
            return word
        choices, vectors, n_words, crowding = self._choices
        likeness = self._vectors.scaled(self._vectors.of(_spellings(token)) @ vectors.T)
        # A word that the encoder does not know is close to all the others that it does not know.
        likeness *= (likeness - _crowding(likeness)[:, None]) > _LEAD  # (spellings, choices)
        likeness = likeness.max(axis=0)
        best = int(np.argmax(2 * likeness - crowding))
        least = _WORD if best < n_words else _NAME if token.typed[0].isupper() else _PLAIN_NAME
        return choices[best] if likeness[best] > least else word

    @cached_property
    def _is_multilingual(self) -> bool:
        likeness = self._vectors.likeness(list(_PROBES), list(_PROBES.values()))
        return bool(likeness.diagonal().min() > _WORD)

    @cached_property
    def _choices(self) -> tuple[list[str], np.ndarray, int, np.ndarray]:
        """Words and then names, their vectors, how many are words, and how crowded each is.

        A word with many close neighbours is near to everything, and is marked down for that.
        """
        lines = (*synonyms().lines, *kinds().lines)
        entries = {entry.lstrip("<~") for line in lines for entry in line}
        words = sorted({word for word in (*entries, *DEGREES) if word.isalpha()} - LISTS["grammar"])
        names = self._names.best_known(_NAMES)
        vectors = self._vectors.of([*words, *map(str.title, names)])
        crowding = _crowding(self._vectors.scaled(vectors @ vectors.T))
        return [*words, *names], vectors, len(words), crowding


def _spellings(token: Token) -> list[str]:
    """An encoder may know a word only in one letter case, or without its ending."""
    small = token.typed.lower()
    stems = [small[:-cut] for cut in (1, 2) if len(small) - cut >= _STEM and token.typed == small]
    return [small, small.title(), *stems]


def _crowding(likeness: np.ndarray) -> np.ndarray:
    """For each row, the mean likeness of its nearest neighbours."""
    return np.partition(likeness, -_NEIGHBOURS)[:, -_NEIGHBOURS:].mean(axis=1)
