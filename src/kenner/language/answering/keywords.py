"""The English words by which a question compares, counts, or points to an image."""

import re

from kenner.language.verbalising.phrases import word_set

EARLIER = word_set("earlier earliest first older oldest")
LATER = word_set("last later latest newer newest recent recently younger youngest")
LOWER = word_set(
    "cheaper cheapest fewer fewest least less lighter lightest lower lowest min minimum shorter "
    "shortest slower slowest smaller smallest"
)
HIGHER = word_set(
    "best bigger biggest faster fastest greater greatest heavier heaviest higher highest larger "
    "largest longer longest max maximum more most taller tallest top"
)
EXTREMES = EARLIER | LATER | LOWER | HIGHER
ORDINALS = {
    word: place
    for place, word in enumerate(
        "first second third fourth fifth sixth seventh eighth ninth tenth".split(),  # noqa: SIM905
        1,
    )
}
CLOSED = word_set("are can could did do does had has have is was were will would")
PICTURES = word_set(
    "badge badges cover covers crest crests drawing drawings emblem emblems flag flags icon icons "
    "illustration image images logo logos photo photograph photographs photos picture pictures "
    "poster posters screenshot screenshots"
)
LOOKS = word_set("color colors colour colours depicted holding pictured shape shapes wearing")
SHOWING = word_set("depict depicting depicts feature features featuring showing shown shows")

_CLAUSE_ENDS = re.compile(
    r"[,:;?]|\b(?:or|whose|who|which|what|that|has|have|had|with|shows?|showing|depicts?|"
    r"depicting|features?|featuring|contains?|is|are|was|were|and (?=\w+ed\b|is|are|was|were))\b",
    re.I,
)


def tokenise(text: str) -> list[str]:
    return re.findall(r"\d+(?:[.,]\d+)+|[^\W_]+", text.lower())


def direction(tokens: list[str]) -> tuple[int, bool]:
    """1 for the greatest, -1 for the least and 0 for neither; and whether it is in time."""
    for kind, sign, timed in ((LATER, 1, True), (EARLIER, -1, True), (LOWER, -1, False)):
        if not kind.isdisjoint(set(tokens) - {"first"}):
            return sign, timed
    if not HIGHER.isdisjoint(tokens):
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
