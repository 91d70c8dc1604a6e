"""How a relation reads in an English sentence, worked out from its name."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

from kenner.graph.names import Names
from kenner.language.english import WORDS
from kenner.language.verbalising.grammar import Phrase, read_name, starts_with_order
from kenner.language.verbalising.lexicon import (
    BASE,
    PARTICIPLE,
    PAST,
    PREPOSITIONS,
    PRESENT,
    classes_of,
    is_plural,
    singular_verb,
    stem,
)

__all__ = [
    "PREPOSITIONS",
    "Phrase",
    "Vocabulary",
    "phrase_of",
    "plain_name",
    "relation_name",
    "stem",
]

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNIT = re.compile(r"\s*\(in (\w+)\)$")
_DATE = re.compile(r"(1\d|20)\d\d(-\d\d(-\d\d([T ].*)?)?)?")
_TRUTH = re.compile(r"(?i)true|false|yes|no")
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_NUMERAL = re.compile(r"\d+(st|nd|rd|th)?")
_SAMPLED = 300  # of a graph's relations, to tell its language


def plain_name(name: str) -> str:
    """As words: "birthPlace", "dbo:birth_place" and "/people/birth_place" give "birth place"."""
    name = _last_part(name)
    pieces = [
        piece.lower() if piece.istitle() and (len(parts) > 1 or " " not in name) else piece
        for word in name.replace("_", " ").split()
        for parts in [_CAMEL.split(word)]
        for piece in parts
    ]
    text = " ".join(pieces) or name
    if text.isupper() and (len(text) > 4 or _is_word(text.lower())):
        return text.lower()  # as property graphs spell relations; a short one may be an acronym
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
    if not (words := _words(text)):
        return Phrase(text, False, plain=name)
    is_count = words[:2] == ["number", "of"] and (counted := read_name(["has", *words[2:]]))
    if is_count and counted and not counted.is_verb and is_plural(counted.words):
        return Phrase("has", True, counted.words)
    if not (phrase := read_name(words)):
        return replace(_guess(words), unit=unit, plain=_label(name))
    # Of two joined paths, the last word alone would say something else.
    return replace(phrase, unit=unit, plain=_label(name) * ("./" in name.lstrip("./")))


@dataclass(frozen=True)
class Vocabulary:
    """What a graph's other names say of one: "pays" is no verb among French names."""

    is_foreign: bool = False
    gives_orders: bool = False  # then "grant asylum" is no noun, as "release year" is

    @classmethod
    def of(cls, names: Iterable[str]) -> "Vocabulary":
        worded = [_words(plain_name(name)) for name in islice(names, _SAMPLED)]
        # Codes, and words that are run together, are of no language.
        words = {w for own in worded for w in own if w.isalpha() and w.islower() and len(w) < 13}
        is_foreign = 2 * sum(not classes_of(word) for word in words) > len(words) > 2
        orders = sum(starts_with_order(own) and len(own) > 1 for own in worded)
        return cls(is_foreign, 4 * orders > len(worded))

    def phrase(self, name: str, values: Sequence[str], *, are_entities: bool = True) -> Phrase:
        """The values may show that the name means something else: "founded" before a year."""
        phrase, words = phrase_of(name), _words(plain_name(name))
        plain = replace(phrase, plain=_label(name))
        if self.is_foreign and phrase.words != "is a":
            return plain
        if len(words) == 1 and all(map(_DATE.fullmatch, values)) and _is_dated(words[0]):
            is_active = words[0] in WORDS["past_tenses"]
            return Phrase(f"{'was ' * (not is_active)}{words[0]} on", True)
        if not phrase.is_verb:
            return plain if self.gives_orders and BASE in classes_of([*words, ""][0]) else phrase
        takes_object = not phrase.unit and phrase.words.split()[-1] not in PREPOSITIONS
        is_count = takes_object and not are_entities and all(map(_NUMBER.fullmatch, values))
        return plain if is_count or all(map(_TRUTH.fullmatch, values)) else phrase


def _is_word(text: str) -> bool:
    return len(text) > 2 and text not in WORDS["more_nouns"] and bool(classes_of(text))


def _last_part(name: str) -> str:
    return name if " " in name else re.split(r"[/#:]", name.rstrip("/#:"))[-1] or name


def _words(text: str) -> list[str]:
    """Without the capitals of a heading, and with the hyphens of kebab-case as spaces."""
    text = text.replace("(s)", "")
    if (" " not in text and not classes_of(text.lower()) - {PAST, PARTICIPLE}) or re.search(
        r"^(is|has)-|-(of|by|in|to|at|on)$", text
    ):
        text = text.replace("-", " ")
    return [w.lower() if w.istitle() and classes_of(w.lower()) else w for w in text.split()]


def _label(name: str) -> str:
    """Spelt as words only if they are English ones: CbG stays as it is."""
    if "./" in name.lstrip("./"):
        return ", ".join(dict.fromkeys(_label(path) for path in name.split("./")))
    words = plain_name(name).split()
    spelt = [word.strip("(),") for word in words if not _NUMERAL.fullmatch(word)]
    if spelt and all(map(classes_of, spelt)):
        return " ".join(words)
    return " ".join(_last_part(name).replace("_", " ").split()) or name


def _guess(words: list[str]) -> Phrase:
    """Good enough to compare with a question or a sentence, but never shown."""
    first, *rest = words[words[0] == "has" and len(words) > 1 :]
    text, classes = " ".join([first, *rest]), classes_of(first)
    if starts_with_order([first]):
        return Phrase(" ".join([singular_verb(first), *rest]), True)
    if first in WORDS["auxiliaries"] | WORDS["past_tenses"] or PRESENT in classes:
        return Phrase(text, True)
    if words[-1] in PREPOSITIONS:
        return Phrase(f"is {text}", True)
    return Phrase(text, PAST in classes and not rest)


def _is_dated(word: str) -> bool:
    return PARTICIPLE in classes_of(word) and BASE not in classes_of(word)
