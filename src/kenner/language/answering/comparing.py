"""Questions that compare two named things, by a date or by their country.

A small reader only guesses at these. So it is asked about each thing alone, and the comparing is
done here.
"""

import re
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from kenner.language.answering.keywords import tokenise
from kenner.language.answering.query import Chain, Query
from kenner.language.answering.reading import HopAnswer, answer_span
from kenner.language.asking.words import FUNCTION_WORDS
from kenner.language.indexing.chunks import PASSAGE
from kenner.language.linking.short_forms import full_forms
from kenner.language.mentions import keys_for

_NAME = "§"  # stands for each of the two in the question
_BORN, _RELEASED = "In what year was {} born?", "In what year was {} released?"
_FOUNDED = "In what year was {} founded?"
_EVENTS = {
    **dict.fromkeys(["born", "older", "younger"], _BORN),
    **dict.fromkeys(["die", "died"], "In what year did {} die?"),
    **dict.fromkeys(["released", "published", "came", "aired"], _RELEASED),
    **dict.fromkeys(["founded", "established", "formed", "opened"], _FOUNDED),
}
_ORDERS = {
    **dict.fromkeys(["first", "earlier", "older"], min),
    **dict.fromkeys(["last", "later", "younger", "recently"], max),
}
_ORIGINS = {"country": "Which country is {} from?", "nationality": "What nationality is {}?"}
_FILLERS = {"both", "same", "share", "located", "originate", "out", "more", "than", "other"}
_ROLE = re.compile(  # of the one who is compared in place of the thing, as a film's director is
    rf"\b(?:has|have) the (?!same)(\w+?)s? (?:who|that|from|born|died)\b"
    rf"|\w whose (\w+) (?:is|was|died)\b|\b(?!both)(\w+?)s? of (?:\w+ ){{0,2}}{_NAME}"
)
_KIND = re.compile(rf"\b(?:which|both|the|of) (\w+)(?=\W+(?:{_NAME}|has|was|whose|came|is)(?!\w))")
_JOINING = re.compile(r"\b(or|and)\b")
_REFUSING = 0.5  # the reader's chance of "unanswerable", past which its answer is not used
_SUREST = 0.97


class Thing(NamedTuple):
    name: str
    passage: int


class Finding(NamedTuple):
    value: str
    chance: float
    evidence: Chain


def compared(query: Query) -> HopAnswer | None:
    """None unless every word of the question is understood, and both things' answers are found."""
    if not _JOINING.search(query.question) or not (named := _two_things(query)):
        return None
    things, rest = named
    role = next(filter(None, found.groups())) if (found := _ROLE.search(rest)) else ""
    words = set(tokenise(rest)) - {role, f"{role}s", *_KIND.findall(rest)}
    if words - FUNCTION_WORDS - _FILLERS - {*_EVENTS, *_ORDERS, *_ORIGINS}:
        return None
    is_choice = "or" in words
    asked = {own for word, own in (_EVENTS if is_choice else _ORIGINS).items() if word in words}
    orders = {own for word, own in _ORDERS.items() if word in words}
    is_clear = len(orders) == 1 if is_choice else "same" in words and not orders
    is_clear &= is_choice or words.isdisjoint(_EVENTS)  # to be born in a country is not to be of it
    if len(asked) != 1 or not is_clear or words & {"not", "no"} or ("whose" in words and not role):
        return None
    (question,) = asked
    first = _finding(query, things[0], role, question)
    if not first or not (second := _finding(query, things[1], role, question)):
        return None
    if is_choice:
        years = [re.findall(r"\b\d{3,4}\b", own.value) for own in (first, second)]
        if any(len(own) != 1 for own in years) or years[0] == years[1]:
            return None
        answer = things[orders.pop()((0, 1), key=lambda n: int(years[n][0]))].name
    elif _countries(first.value) & _countries(second.value):
        answer = "yes"
    else:
        # The reader may have given a province, or one nationality of two.
        texts = query.index.full_texts([second.evidence[-1], first.evidence[-1]])
        pairs = zip((first, second), texts, strict=True)
        if any(_countries(own.value) & _countries(text) for own, text in pairs):
            return None
        answer = "no"
    # Even after a misreading, one of two answers is right half the time.
    confidence = min((1 + first.chance * second.chance) / 2, _SUREST)
    return HopAnswer([answer], confidence, (*first.evidence, *second.evidence))


def _two_things(query: Query) -> tuple[list[Thing], str] | None:
    """The titles on both sides of an "or" or an "and", and the rest of the question."""
    question, places = query.question, dict[tuple[int, int], int]()
    for start, end, chunk in _titles_in(query, question):
        end += question.count("(", start, end) > question.count(")", start, end)
        if not question[start:end].islower():
            places.setdefault((start, end), chunk)
    pairs = [
        (one, two)
        for one, two in pairwise(sorted(places))
        if _JOINING.search(question[one[1] : two[0]])
    ]
    if len(pairs) != 1:
        return None
    (a, b), (c, d) = pairs[0]
    rest = _NAME.join([question[:a], question[b:c], question[d:]]).lower()
    return [Thing(question[slice(*place)], places[place]) for place in pairs[0]], rest


def _titles_in(query: Query, text: str) -> list[tuple[int, int, int]]:
    """(start, end, passage), with those first that fit the question best."""
    hits = query.index.titles.find([text], overlapping=False).filter(pl.col("kind") == PASSAGE)
    return sorted(hits["start", "end", "entity"].rows(), key=lambda hit: -query.bm25_scores[hit[2]])


def _finding(query: Query, thing: Thing, role: str, question: str) -> Finding | None:
    if not role:
        return _read(query, question.format(thing.name), thing.passage)
    if not (holder := _read(query, f"Who is the {role} of {thing.name}?", thing.passage)):
        return None
    whole = (
        n
        for start, end, n in _titles_in(query, holder.value)
        if end - start > len(holder.value) * 0.8
    )
    if (passage := next(whole, None)) is None:
        return None
    if not (found := _read(query, question.format(holder.value), passage)):
        return None
    return Finding(found.value, holder.chance * found.chance, (thing.passage, passage))


def _read(query: Query, question: str, passage: int) -> Finding | None:
    reader, (text,) = query.models.reader, query.index.full_texts([passage])
    reading = reader.read(reader.prompt(question, [text], query.settings.tokens)[0])
    span = answer_span(reading.answer, text)
    is_said = span or _countries(reading.answer) & _countries(text)
    if reading.refusal > _REFUSING or not is_said:
        return None
    return Finding(span or reading.answer, reading.probability, (passage,))


def _countries(text: str) -> set[str]:
    """The keys of its names, and of those that they stand for, as "French" does for France."""
    names = re.findall(r"[A-Z][\w.]*(?: [A-Z][\w.]*)*", text)
    return {*keys_for(names), *full_forms(pl.Series(names, dtype=pl.String))["full"]}
