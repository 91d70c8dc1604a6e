"""Holding a text against its brief: what it names, what it seems to state, and what it adds.

This goes by words. It cannot tell that a text joins the right names by a wrong verb.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from kenner.language.english import WORDS
from kenner.language.mentions import keys_for, words_of
from kenner.language.verbalising.phrases import PREPOSITIONS, phrase_of
from kenner.language.verbalising.selection import Claim
from kenner.language.writing.brief import Brief, label_of

_FILLERS = PREPOSITIONS | WORDS["text_fillers"]
_STEM = 4  # letters by which "director" and "directed" are one word
_SENTENCE_END = re.compile(r"""[.!?]["')\]]*\s*["'(\[]*$""")


class Word(NamedTuple):
    start: int
    end: int
    key: str


class Mention(NamedTuple):
    start: int
    end: int
    entity: int  # its place in the brief


class Reading:
    """A text, with the places where it names the entities of a brief."""

    def __init__(self, brief: Brief, text: str, words: list[Word], keys: dict[str, str]) -> None:
        self.brief, self.text, self._keys = brief, text, keys
        self.mentions: list[Mention] = []
        self._free = dict(enumerate(words))  # the words that are in no mention
        forms = [
            (keys[form].split(), rank, entity)
            for entity, name in enumerate(brief.entities)
            for rank, form in enumerate(forms_of(name))
        ]
        starts: dict[str, list[int]] = {}
        for place, word in enumerate(words):
            starts.setdefault(word.key, []).append(place)
        # Those found inside another's name, and whether set off from it, as in "Paris, Texas".
        self._inside: dict[int, bool] = {}
        for form, rank, entity in sorted(forms, key=lambda one: (-len(one[0]), one[1])):
            for first in starts.get(form[0], ()) if form else ():
                places = range(first, first + len(form))
                if [word.key for word in words[first : places.stop]] != form:
                    continue
                if all(place in self._free for place in places):
                    self._take([self._free.pop(place) for place in places], entity)
                elif rank == 0 and not self._inside.get(entity):
                    self._inside[entity] = text.endswith((", ", "("), 0, words[first].start)
        self.mentions.sort()

    @property
    def named(self) -> set[str]:
        return self._names(set(self._inside))

    def covered(self, taught: Container[str]) -> set[Claim]:
        """The facts with both ends named, and with a word of the relation where there is doubt.

        There is doubt if the relation is not among the `taught` labels, or if the same two entities
        have another fact.
        """
        # "Derbyshire Dales" holds the name Derbyshire, but says nothing of it.
        named = self._names({entity for entity, is_set_off in self._inside.items() if is_set_off})
        facts = self.brief.facts
        pairs = Counter(frozenset(fact[::2]) for fact in facts)
        stems = {word.key[:_STEM] for word in self._free.values()}

        def is_worded(relation: str) -> bool:
            words = {word for text in _wordings(relation) for word in self._keys[text].split()}
            return any(word[:_STEM] in stems for word in words - _FILLERS or words)

        return {
            (head, relation, tail)
            for head, relation, tail in facts
            if {head, tail} <= named
            and (
                (label_of(relation) in taught and pairs[frozenset((head, tail))] == 1)
                or is_worded(relation)
            )
        }

    def invented(self) -> list[str]:
        """Numbers, and capitalised words inside a sentence, that the brief does not have."""
        given = {word for text in _given(self.brief) for word in self._keys[text].split()}
        spans: list[list[int]] = []
        for start, end, key in self._free.values():
            before = self.text[:start]
            opens = not before.strip(""" "'([""") or _SENTENCE_END.search(before[-8:])
            is_name = self.text[start].isupper() and not opens and key not in _FILLERS
            if key not in given and (is_name or key[0].isdigit()):
                if spans and self.text[spans[-1][1] : start] in (" ", "-"):
                    spans[-1][1] = end
                else:
                    spans.append([start, end])
        return list(dict.fromkeys(self.text[start:end] for start, end in spans))

    def _names(self, more: set[int]) -> set[str]:
        found = more | {mention.entity for mention in self.mentions}
        return {
            name
            for entity, name in enumerate(self.brief.entities)
            if entity in found or (not self._keys[name] and name in self.text)
        }

    def _take(self, words: list[Word], entity: int) -> None:
        """With the bracket or the full stop that ends the name, as in "Alianza F.C."."""
        start, end = words[0].start, words[-1].end
        closing = re.search(r"\W*$", self.brief.entities[entity][-3:])[0]  # type: ignore[index]
        opened = self.text.count("(", start, end) > self.text.count(")", start, end)
        if self.text.startswith(closing, end) and (opened or ")" not in closing):
            end += len(closing)
        self.mentions.append(Mention(start, end, entity))


class Written(NamedTuple):
    """A whole text, and how it measures against its brief."""

    text: str
    covered: set[Claim]
    named: set[str]
    invented: list[str]

    @classmethod
    def of(cls, parts: Sequence[Reading], taught: Container[str] = ()) -> "Written":
        return cls(
            " ".join(part.text for part in parts if part.text),
            set().union(*(part.covered(taught) for part in parts)),
            set().union(*(part.named for part in parts)),
            list(dict.fromkeys(name for part in parts for name in part.invented())),
        )


def readings(briefs: Sequence[Brief], texts: Sequence[str]) -> Iterator[Reading]:
    """Each call has a fixed cost, so give it many texts at a time."""
    given = list({text for brief in set(briefs) for text in _given(brief)})
    keys = dict(zip(given, keys_for(given), strict=True))
    words: list[list[Word]] = [[] for _ in texts]
    for text, *word in words_of(texts).select("text", "start", "end", "key").iter_rows():
        words[text].append(Word(*word))
    for brief, text, own in zip(briefs, texts, words, strict=True):
        yield Reading(brief, text, own, keys)


def forms_of(name: str) -> list[str]:
    """The name itself; without a qualifier, as Mercury or Paris; or a date in words."""
    bare = re.sub(r"(?<=\S)\s*\([^()]*\)$", "", name)
    forms = [name, bare]
    if bare.count(", ") == 1 and bare[0].isupper():
        forms.append(bare.partition(", ")[0])
    if (day := _date(name)) is not None:
        month, number = f"{day:%B}", day.day
        ending = "th" if 4 <= number <= 20 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
        for nth in (number, f"{number:02}", f"{number}{ending}"):
            for spelt in (month, month[:3]):
                orders = f"{spelt} {nth}", f"{nth} {spelt}", f"{nth} of {spelt}"
                forms += [f"{order} {day.year}" for order in orders]
    return list(dict.fromkeys(forms))


def _date(name: str) -> date | None:
    try:
        return date.fromisoformat(name) if re.fullmatch(r"\d{4}-\d\d-\d\d", name) else None
    except ValueError:
        return None


def _wordings(relation: str) -> tuple[str, str]:
    return label_of(relation), phrase_of(relation).words


def _given(brief: Brief) -> Iterator[str]:
    yield brief.title
    for name in brief.entities:
        yield from forms_of(name)
    for _, relation, _ in brief.facts:
        yield relation.replace("_", " ")  # a name that is not English is written as it is
        yield from _wordings(relation)
