"""The little that is known in advance about the words of an English question."""

import re
from functools import lru_cache

from kenner.language.english import WORDS

MASK = "X"  # stands for the entity; every other token is in lower case
_ASKING, _AUXILIARIES = WORDS["question_words"], WORDS["question_auxiliaries"]
FUNCTION_WORDS = (
    WORDS["prepositions"] | WORDS["returning"] | _ASKING | _AUXILIARIES | WORDS["fillers"]
)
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


def bits(start: int, end: int) -> int:
    """The set of the words from `start` up to `end`. It has a bit for each."""
    return (1 << end) - (1 << start) if start < end else 0


@lru_cache(maxsize=4096)
def places(words: int) -> list[int]:
    return [place for place in range(words.bit_length()) if words >> place & 1]
