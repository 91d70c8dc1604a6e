"""The English words by which a question compares, counts, or points to an image."""

import re

from kenner.language.english import ENGLISH, WORDS

EXTREMES = WORDS["earlier"] | WORDS["later"] | WORDS["lower"] | WORDS["higher"]
ORDINALS = {word: place for place, word in enumerate(ENGLISH["ordinals"], 1)}
PICTURES = WORDS["pictures"]
LOOKS = WORDS["looks"]
SHOWING = WORDS["showing"]

_CLAUSE_ENDS = re.compile(
    r"[,:;?]|\b(?:or|whose|who|which|what|that|has|have|had|with|shows?|showing|depicts?|"
    r"depicting|features?|featuring|contains?|is|are|was|were|and (?=\w+ed\b|is|are|was|were))\b",
    re.I,
)


def tokenise(text: str) -> list[str]:
    return re.findall(r"\d+(?:[.,]\d+)+|[^\W_]+", text.lower())


def direction(tokens: list[str]) -> tuple[int, bool]:
    """1 for the greatest, -1 for the least and 0 for neither; and whether it is in time."""
    for kind, sign, timed in (("later", 1, True), ("earlier", -1, True), ("lower", -1, False)):
        if not WORDS[kind].isdisjoint(set(tokens) - {"first"}):
            return sign, timed
    if not WORDS["higher"].isdisjoint(tokens):
        return 1, False
    return (-1, True) if "first" in tokens else (0, False)


def visual_phrase(question: str) -> str | None:
    """What an image is said to show: "a red star on its logo", or "logo ... a red star"."""
    clauses = [clause.strip() for clause in _CLAUSE_ENDS.split(question) if clause.strip()]
    for place, clause in enumerate(clauses):
        if keyword := re.search(rf"\b({'|'.join(sorted(PICTURES))})\b", clause, re.I):
            before, after = clause[: keyword.start()], clause[keyword.end() :].strip()
            if shown := re.fullmatch(
                r"(.+?) (?:on|in|as|for) (?:the|its|their|his|her|an?) ", before
            ):
                return shown[1]
            if after.startswith("of "):
                return after[3:]
            if len(tokenise(before)) > 1 and before.startswith(("a ", "an ")):
                return before.strip()
            return clauses[place + 1] if place + 1 < len(clauses) else None
    return None
