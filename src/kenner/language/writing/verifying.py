"""Whether a sentence says nothing but given facts, each the right way round.

The words between its names must be those of a relation that joins them. So it passes no sentence
that adds anything, and fails some that are true.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kenner.language.verbalising.grammar import Phrase
from kenner.language.verbalising.lexicon import PREPOSITION, classes_of
from kenner.language.writing.brief import Brief
from kenner.language.writing.coverage import Reading, readings

_WORD = re.compile(r"\w+|[^\w\s,.'\u2019]")  # any other mark counts as a word that no fact has
_JOINING = {"and", "also", "both"}
_RELATIVE = {"who", "which", "whose"}
_OWNING = {"s", "its", "their", "whose", "has", "have"}
_BEING = {"is", "are", "was", "were", "include", "includes"}
_FILLERS = {"a", "an", "the", "it", *_JOINING, *_RELATIVE, *_OWNING, *_BEING}
_SAME_LINK = {"on": "in", "at": "in"}
_STEM = 5  # letters by which "director" and "directed" are one word
_LONGEST = 2000  # characters


class Fact(NamedTuple):
    head: str
    phrase: Phrase
    tail: str


def stated_facts(sentences: Sequence[str], facts: Sequence[Fact]) -> list[set[Fact]]:
    """For each sentence, the facts that it states; none if it says anything else."""
    brief = Brief.of((head, phrase.words, tail) for head, phrase, tail in facts)
    texts = [sentence * (len(sentence) <= _LONGEST) for sentence in sentences]
    return [_stated(own, facts) for own in readings([brief] * len(texts), texts)] if texts else []


def _stated(reading: Reading, facts: Sequence[Fact]) -> set[Fact]:
    names = [reading.brief.entities[mention.entity] for mention in reading.mentions]
    bounds = [0, *(at for mention in reading.mentions for at in mention[:2]), len(reading.text)]
    between = [
        reading.text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)
    ]
    if len(names) < 2 or any("." in text for text in between[:-1]):
        return set()
    units = {word for fact in facts for word in fact.phrase.unit.lower().split()}
    opening, *gaps, ending = (_WORD.findall(text.lower()) for text in between)
    if opening[-1:] == ["of"] and set(gaps[0]) <= _BEING:  # "the mayor of Oslo is Ann"
        opening, gaps[0] = [], ["s", *opening[:-1], *gaps[0]]
    if set(opening) - {"the"} or set(ending) - {"among", "others", "and", *units}:
        return set()
    subject, words, stated = names[0], list[str](), set()
    for previous, gap, name in zip(names, gaps, names[1:], strict=False):
        if not set(gap) <= {*_JOINING, "the", "a", "an"}:  # or else a list goes on
            words = gap
            subject = previous if _RELATIVE.intersection(gap) else subject
        if not words or not (found := [f for f in facts if _says(subject, words, name, f)]):
            return set()
        stated.add(found[0])
    return stated


def _says(subject: str, words: list[str], other: str, fact: Fact) -> bool:
    head, phrase, tail = fact
    if {subject, other} != {head, tail}:
        return False
    is_forward, said = subject == head, _content(words)
    if phrase.plain:
        label = phrase.plain.lower()
        is_turned = "by" in words and "by" not in label
        is_denied = not {"not", "never", "no"}.isdisjoint(set(label.split()) - set(words))
        is_spelt = bool(said) and all(own in label for own in said)
        return is_forward and is_spelt and not (is_turned or is_denied)
    own = _WORD.findall(phrase.words.lower())
    optional = _content(f"{phrase.tail_kind} {phrase.unit}".lower().split())
    if not _content(own) <= said <= _content(own) | optional:
        return False
    wanted, link = _link(own) if phrase.is_verb else "by", _link(words)
    if not said:  # "is a", "is in" and "has" differ only in their small words
        return is_forward and link == wanted and bool(_BEING & {*own}) == bool(_BEING & {*words})
    if link == "of" and wanted != "of":
        link = ""  # "is the director of" is as "directed"
    elif not link and _OWNING.intersection(words) and (not phrase.is_verb or _BEING & {*words}):
        link = "by"  # "its director is" is as "was directed by"
    return link == wanted if is_forward else {link, wanted} == {"", "by"}


def _content(words: list[str]) -> set[str]:
    own = (word for word in words if word not in _FILLERS and PREPOSITION not in classes_of(word))
    return {re.sub(r"(?<=...)(ed|es|er|or|s|e)$", "", word)[:_STEM] for word in own}


def _link(words: list[str]) -> str:
    """The last preposition, which says on which side the next name stands."""
    links = [word for word in words if PREPOSITION in classes_of(word)]
    return _SAME_LINK.get(links[-1], links[-1]) if links else ""
