"""The little that is known in advance about the words of an English question."""

import re
from collections.abc import Collection, Sequence

from kenner.language.verbalising.phrases import PREPOSITIONS, word_set

MASK = "X"  # stands for the entity; every other token is in lower case
RETURNING = word_set(
    "also another co common fellow other same share shared shares sharing together"
)
_ASKING = word_set("how what when where which who whom whose")
_AUXILIARIES = word_set("am are did do does had has have is was were")
FUNCTION_WORDS = (
    PREPOSITIONS
    | RETURNING
    | _ASKING
    | _AUXILIARIES
    | word_set(
        "a all an and any be been being both but can could few find give he her his i it its list "
        "listed me name or please s she show some tell that the their them there these they this "
        "those us we will would you"
    )
)
STAND_INS = {"when": "year", "where": "located in"}  # what these ask for
_BEYOND = {
    "negation": word_set("except never no not t without"),
    "counting": word_set("count many"),
    "comparison": word_set(
        "best biggest earliest fewest highest largest latest least longest lowest most oldest "
        "shortest smallest than worst youngest"
    ),
}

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
    for need, signs in _BEYOND.items():
        if any(word in signs and word not in familiar for word in words):
            return need
    return None
