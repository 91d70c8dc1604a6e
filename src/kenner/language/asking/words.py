"""The little that is known in advance about the words of an English question."""

import re
from collections.abc import Collection, Sequence

from kenner.language.english import WORDS

MASK = "X"  # stands for the entity; every other token is in lower case
RETURNING = WORDS["returning"]
_ASKING, _AUXILIARIES = WORDS["question_words"], WORDS["question_auxiliaries"]
FUNCTION_WORDS = WORDS["prepositions"] | RETURNING | _ASKING | _AUXILIARIES | WORDS["fillers"]
STAND_INS = {"when": "year", "where": "located in"}  # what these ask for


Words = tuple[str, ...]


def tokens(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def content(words: Words) -> list[int]:
    """The places of the words that may name a relation or a kind of entity."""
    return [
        place
        for place, word in enumerate(words)
        if word != MASK and (word not in FUNCTION_WORDS or word in STAND_INS)
    ]


def beyond_paths(words: Sequence[str], familiar: Collection[str]) -> str | None:
    """What a question needs that no path gives. The graph or examples make words `familiar`."""
    is_closed = words[0] in _AUXILIARIES and _ASKING.isdisjoint(words)
    if is_closed and f"^ {words[0]}" not in familiar:
        return "a yes or a no"
    for need in ("negation", "counting", "comparison"):
        if any(word in WORDS[need] and word not in familiar for word in words):
            return need
    return None
