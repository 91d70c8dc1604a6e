"""How a relation reads in an English sentence, worked out from its name alone."""

import re
from dataclasses import dataclass
from functools import lru_cache

from kenner.graph.names import Names
from kenner.language.english import IDIOMS, WORDS

PREPOSITIONS = WORDS["prepositions"]
_VERBS = WORDS["bare_verbs"] | WORDS["verbs_or_nouns"]
_VERB_ENDINGS = ("izes", "ifies", "lates", "iates", "vates", "rates", "cates", "nates")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNIT = re.compile(r"\s*\(in (\w+)\)$")


@dataclass(frozen=True)
class Phrase:
    """A verb stands between head and tail. A noun reads "the NOUN of HEAD is TAIL"."""

    words: str
    is_verb: bool
    unit: str = ""  # follows the tail


def plain_name(name: str) -> str:
    """As words: "birthPlace", "dbo:birth_place" and "/people/birth_place" give "birth place"."""
    if " " not in name:
        name = re.split(r"[/#:]", name.rstrip("/#:"))[-1] or name
    pieces = [
        piece.lower() if piece.istitle() and (len(parts) > 1 or " " not in name) else piece
        for word in name.replace("_", " ").split()
        for parts in [_CAMEL.split(word)]
        for piece in parts
    ]
    text = " ".join(pieces) or name
    if text.isupper() and (len(text) > 4 or stem(text.lower()) in _VERBS):
        return text.lower()  # as property graphs spell relations; a short one is an acronym
    return text[0].lower() + text[1:] if re.match("[A-Z][a-z]", text) else text


def relation_name(relations: Names, number: int) -> str:
    """Its label, unless that only spells out a path such as /people/person/gender."""
    own, shown = relations.ids[number], relations.shown[number]
    is_spelt_path = own.startswith("/") and re.split(r"[\W_]+", own)[1:] == re.findall(
        r"\w+", shown
    )
    return str(own if is_spelt_path else shown)


@lru_cache(maxsize=4096)
def phrase_of(name: str) -> Phrase:
    text, unit = plain_name(name), ""
    if found := _UNIT.search(text):
        text, unit = text[: found.start()], found[1]
    if counted := re.fullmatch(r"number of (.+s)", text):
        return Phrase("has", True, counted[1])
    first, *rest = text.split() or [text]
    if first == "has" and rest and not _is_linked(rest):
        first, *rest = rest
        text = " ".join([first, *rest])
        if text not in IDIOMS:
            return Phrase(text, False, unit)
    if text in IDIOMS:
        return Phrase(IDIOMS[text], True, unit)
    if verb := _as_verb(first, rest):
        return Phrase(verb, True, unit)
    noun = " ".join(rest) if first in PREPOSITIONS else text
    return Phrase(re.sub(r"^(leader|owner|author) name$", r"\1", noun), False, unit)


def plural_verb(verb: str) -> str:
    """For several heads: "is a member of" gives "are members of"."""
    if found := re.fullmatch(r"(is|was) an? (.+) of", verb):
        verb = f"{found[1]} {plural_noun(found[2])} of"
    first, space, rest = verb.partition(" ")
    irregular = {"is": "are", "was": "were", "has": "have", "does": "do"}
    return irregular.get(first, stem(first)) + space + rest


def plural_noun(noun: str) -> str:
    head, *rest = re.split(r"(?= (?:of|in|for|at)\b|,)", noun, maxsplit=1)
    if is_plural(noun) or not head[-1:].isalpha():
        return noun
    return "".join([f"{head}ren" if head.endswith("child") else _with_s(head), *rest])


def is_plural(noun: str) -> bool:
    return bool(re.match(r"(?:(?! of ).)*?([^sui]s|children|people)(?: of | spoken|$)", noun))


def stem(word: str) -> str:
    """Without the s of a verb or of a plural."""
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "ches", "shes", "xes")):
        return word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")


def with_article(noun: str) -> str:
    return f"{'an' if re.match('(?i)(?!uni|eu|use)[aeiou]', noun) else 'a'} {noun}"


def _with_s(word: str) -> str:
    if re.search(r"[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")


def _is_linked(words: list[str]) -> bool:
    return words[0] in PREPOSITIONS or words[-1] in PREPOSITIONS or words[0] == "been"


def _as_verb(first: str, rest: list[str]) -> str | None:
    text, last = " ".join([first, *rest]), [first, *rest][-1]
    is_open = last in PREPOSITIONS  # as in "member of": it waits for its object
    if (
        first in WORDS["auxiliaries"]
        or first in WORDS["past_tenses"]
        or _is_present_verb(first, is_open, last)
    ):
        return text
    takes_object = (is_open and last != "of") or rest[:1] in (["a"], ["an"], ["the"])
    if first in WORDS["bare_verbs"] or (first in _VERBS and takes_object):
        if rest[:1] == ["or"] and rest[1:]:
            rest = ["or", _with_s(rest[1]), *rest[2:]]
        return " ".join(["has" if first == "have" else _with_s(first), *rest])
    if not is_open:
        return f"is {text}" if text.endswith(" than") else None
    if first in WORDS["events"]:
        return f"was {text}"
    participle = any(
        word in WORDS["participles"] or word.endswith(("ed", "ing")) for word in [first, *rest]
    )
    if participle or not rest or first in WORDS["adjectives"] or last not in ("of", "in"):
        return f"is {text}"
    return f"is {with_article(text)}"


def _is_present_verb(word: str, is_open: bool, last: str) -> bool:
    if stem(word) == word or word in WORDS["not_verbs"]:
        return False
    return stem(word) in _VERBS or word.endswith(_VERB_ENDINGS) or (is_open and last != "of")
