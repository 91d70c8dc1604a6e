"""Whether a sentence asserts what it says of a pair, by cue words and how far each reaches.

An entailment model takes "Some say that..." and many questions for statements, so these go first.
"""

import re
import tomllib
from collections.abc import Iterable, Sequence
from enum import Enum
from pathlib import Path

from kenner.language.relations.comentions import MASK, CoMention
from kenner.language.verbalising.lexicon import PREPOSITIONS

_CUES = {
    name: re.compile("|".join(rf"(?:(?<!\w)|(?!\w)){cue}(?:(?!\w)|(?<!\w))" for cue in cues))
    for name, cues in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
}
_ASIDE = re.compile(
    r"\([^()]*\)|[—–][^—–]*[—–]|, (?:who|whom|whose|which|where)\b[^,;]*"  # noqa: RUF001
    rf"|(?<={MASK}), (?:an?|the|not|once|then|now)\b[^,;]*(?=,)"
)
_JOINED = re.compile(rf"[\W{MASK}]*\b(?:and|or|nor)\b(?: the)?[\W{MASK}]*")  # the verb comes later
_LIST = re.compile(rf"(?:[\s,{MASK}]|\b(?:and|or|the)\b)*")
_MUTUAL = re.compile(r"\b(?:between|each other|one another)\b")
_COMPARES = re.compile(r"\W*(?:just |much )?(?:like|unlike|as with|as in) (?:the )?")
_PAST = re.compile(r"^\W*(?:once )?used to\b|\b(?:former|ex-|one-time|erstwhile)\W*\w")
_ASKS = re.compile(r"\?\W*$")
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-Z][a-z]+")  # as May, or a name that is not linked


class Stance(Enum):
    ASSERTS = "asserts"
    DENIES = "denies"
    OPEN = "open"  # a question, doubt, wish, report, condition, former state or mere list


def hedged(names: Iterable[str]) -> list[str]:
    """Those names of relations that have a cue in them, as "may cause" has."""
    cues = [_CUES[kind] for kind in ("denials", "hedges", "reports")]
    return [name for name in names if any(cue.search(name) for cue in cues)]


def stance_of(found: CoMention, relations: Sequence[str] = ()) -> Stance:
    """A cue counts for nothing where it is part of one of the names in `relations`."""
    text, first, second = _sentence(found)
    if not found.sentence and _are_only_listed(text, first, second):
        return Stance.OPEN
    for aside in _ASIDE.finditer(text):
        start, end = aside.span()
        if start <= second < end:  # an aside is asserted, whatever the sentence around it does
            text = _blanked(_blanked(text, end, len(text)), 0, start)
        elif not start <= first < end:
            text = _blanked(text, start, end)
    text = _CUES["harmless"].sub(lambda cue: " " * len(cue[0]), text)
    for name in relations:
        text = text.replace(name, " " * len(name))

    start = _last_end(_CUES["contrasts"], text, 0, second)
    if _CUES["concessions"].match(text) and 0 < (comma := text.find(",")) < second:
        start = max(start, comma)
    end = found_end.start() if (found_end := _CUES["contrasts"].search(text, second)) else len(text)
    reach = second
    if _JOINED.fullmatch(text, first, second):
        reach = turn.start() if (turn := _CUES["turns"].search(text, second, end)) else end
    near = max(_last_end(_CUES["turns"], text, start, second), text.rfind(",", 0, first))
    if (
        _ASKS.search(text)
        or _CUES["conditions"].search(text)
        or _CUES["reports"].search(text, start, reach)
        or _CUES["retractions"].search(text, second, end)
        or _CUES["hedges"].search(text, near, reach)
        or _PAST.search(text[max(first, near) : second].lstrip(MASK))
    ):
        return Stance.OPEN
    return Stance.DENIES if _CUES["denials"].search(text, near, reach) else Stance.ASSERTS


def _are_only_listed(text: str, first: int, second: int) -> bool:
    """As Peru and Chad are in "Italy trades with Peru and Chad", or in "Like Peru, Chad has"."""
    listed = _LIST.match(text, first)
    if listed is None or listed.end() <= second:
        return False
    if _COMPARES.fullmatch(text, 0, first) and text[first:].lstrip(MASK).startswith(","):
        return True
    if _MUTUAL.search(text):
        return False
    has_subject = re.search(rf"{MASK}.*\b(?!(?:and|or|the)\b)[a-z]", text[:first])
    is_joined = re.search(rf"\b(?:and|or) (?:the )?{MASK}+\s*$", listed[0])
    following = re.match(r"[a-z]+", text[listed.end() :])  # a verb would make it a subject
    return bool(has_subject and is_joined) and (not following or following[0] in PREPOSITIONS)


def _sentence(found: CoMention) -> tuple[str, int, int]:
    """The second mention's sentence in lower case and without names, and where both start."""
    text = _CAPITALISED.sub(lambda name: MASK * len(name[0]), found.masked)
    for start, end in (found.pair.head, found.pair.tail):
        text = _blanked(text, start, end, MASK)
    plain = re.sub(r"[A-Z]", lambda capital: capital[0].lower(), text[found.sentence :])
    plain = re.sub(r"\s", " ", plain).replace("\u2019", "'")
    return plain, max(found.pair.head[0] - found.sentence, 0), found.pair.tail[0] - found.sentence


def _blanked(text: str, start: int, end: int, blank: str = " ") -> str:
    return text[:start] + blank * (end - start) + text[end:]


def _last_end(cue: re.Pattern[str], text: str, start: int, end: int) -> int:
    return max((found.end() for found in cue.finditer(text, start, end)), default=start)
