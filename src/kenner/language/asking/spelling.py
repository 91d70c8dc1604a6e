"""Reading a typo as the word that was meant."""

from collections.abc import Collection, Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from kenner.language.asking.lexicon import LISTS, known_words, stem
from kenner.language.asking.linking import NameIndex, singular
from kenner.language.asking.question import Token
from kenner.language.asking.vectors import WordVectors
from kenner.language.verbalising.lexicon import classes_of, plural_noun

_SHORTEST, _LONG = 4, 9  # letters: one slip is forgiven from the first on, and two from the second
_OPERATORS = ["or", "than", "most", "more", "least", "fewer", "over", "under", "million", "why"]


class Speller:
    def __init__(self, names: NameIndex, own: Collection[str], vectors: WordVectors) -> None:
        """`own` are the words of the graph's relations, attributes and types."""
        self._names, self._vectors = names, vectors
        english = sorted({*known_words(), *_OPERATORS})
        self._stems = {stem(word) for word in (*english, *own)}
        inflected = {*own, *map(plural_noun, (*own, *english))}
        inflected |= {f"{word.removesuffix('e')}ed" for word in (*own, *english)}
        inflected |= {stem(word) + ending for word in own for ending in ("", "e")}
        first = [*sorted(LISTS["grammar"]), *sorted(own), *english, *sorted(inflected)]
        self._ordinary = list(dict.fromkeys(first))  # of equally near words, the first is taken

    def mended(self, tokens: Sequence[Token]) -> list[str]:
        return [t.folded if self._is_known(t.folded) else self._nearest(t) for t in tokens]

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
