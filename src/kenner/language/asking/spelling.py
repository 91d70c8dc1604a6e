"""Reading a typo as the word that was meant, and a foreign word as an English one."""

from collections.abc import Collection, Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from kenner.language.asking.lexicon import DEGREES, LISTS, known_words, stem
from kenner.language.asking.linking import NameIndex, singular
from kenner.language.asking.question import Token
from kenner.language.asking.vectors import WordVectors
from kenner.language.verbalising.lexicon import classes_of, plural_noun
from kenner.support.caching import cached_property

_SHORTEST, _LONG = 4, 9  # letters: one slip is forgiven from the first on, and two from the second
_TRANSLATION = 0.7  # the least likeness
_PROBES = {"country": "país", "water": "Wasser", "language": "langue"}
_OPERATORS = ["or", "than", "most", "more", "least", "fewer", "over", "under", "million", "why"]


class Speller:
    def __init__(self, names: NameIndex, own: Collection[str], vectors: WordVectors) -> None:
        """`own` are the words of the graph's relations, attributes and types."""
        self._names, self._vectors = names, vectors
        self._english = sorted({*known_words(), *_OPERATORS})
        self._stems = {stem(word) for word in (*self._english, *own)}
        inflected = {*own, *map(plural_noun, (*own, *self._english))}
        inflected |= {f"{word.removesuffix('e')}ed" for word in (*own, *self._english)}
        inflected |= {stem(word) + ending for word in own for ending in ("", "e")}
        first = [*sorted(LISTS["grammar"]), *sorted(own), *self._english, *sorted(inflected)]
        self._ordinary = list(dict.fromkeys(first))  # of equally near words, the first is taken

    def mended(self, tokens: Sequence[Token]) -> tuple[list[str], bool]:
        """The words, and whether they are a translation."""
        words = [token.folded for token in tokens]
        strange = [p for p, word in enumerate(words) if not self._is_known(word)]
        english = sum(word in LISTS["grammar"] for word in words)
        if len(strange) > english and self._is_multilingual:
            return self._translated(tokens), True
        for place in strange:
            words[place] = self._nearest(tokens[place])
        return words, False

    def near_name(self, word: str) -> str | None:
        if len(word) <= _SHORTEST or classes_of(word) or self._is_known(word):
            return None
        near = process.extractOne(word, self._names.words, scorer=OSA.distance, score_cutoff=1)
        return near[0] if near else None

    def _is_known(self, word: str) -> bool:
        return not word.isalpha() or stem(word) in self._stems or self._names.has_word(word)

    def _nearest(self, token: Token) -> str:
        word = token.folded
        # A word of the encoder's vocabulary is a real one: Prussia is no slip for Russia.
        if len(word) < _SHORTEST - 1 or token.typed.isupper() or self._vectors.is_word(word):
            return word
        most, found = 1 + (len(word) >= _LONG), []
        lists = [
            (word, self._ordinary),
            (singular(word), self._names.words),
            (word, self._names.words),
        ]
        for rank, (sought, choices) in enumerate(lists[: 1 if len(word) < _SHORTEST else None]):
            near = process.extract(sought, choices, scorer=OSA.distance, score_cutoff=most, limit=3)
            is_fitting = bool(rank) == token.typed.istitle()
            found += [
                (slips, not is_fitting, other[0] != word[0], len(other) < len(word), n, other)
                for n, (other, slips, _) in enumerate(near)
            ]
        return min(found)[-1] if found else word

    @cached_property
    def _is_multilingual(self) -> bool:
        likeness = self._vectors.likeness(list(_PROBES), list(_PROBES.values()))
        return bool(likeness.diagonal().min() > _TRANSLATION)

    def _translated(self, tokens: Sequence[Token]) -> list[str]:
        choices = [
            word
            for word in self._english
            if len(word) > 2 or word in ("in", "is", "of", "or", "to")
        ]
        words = [token.folded for token in tokens]
        likeness = self._vectors.likeness([token.typed.lower() for token in tokens], choices)
        for place, (word, row) in enumerate(zip(words, likeness, strict=True)):
            nearest = choices[int(np.argmax(row))] if row.max() > _TRANSLATION else word
            is_decisive = nearest in {*LISTS["negation"], *_OPERATORS, *DEGREES, *LISTS["grammar"]}
            if (
                tokens[place].typed[0].isupper() and self._names.has_word(word)
            ) or not word.isalpha():
                continue
            # The shortest words of any language are nearly all articles and prepositions.
            words[place] = "the" if len(word) < _SHORTEST and not is_decisive else nearest
        return words
