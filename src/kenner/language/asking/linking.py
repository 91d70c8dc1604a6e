"""The entities that a question names, and its wording around each of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from kenner.graph.names import Names
from kenner.language.asking.words import FUNCTION_WORDS, MASK, Words, tokens
from kenner.language.mentions import NameFinder

# Log odds that a span is meant as a name.
_CAPITAL, _EXACT, _EACH_WORD, _BRACKETED, _FUNCTION_ONLY = 3.0, 1.0, 1.5, 8.0, -4.0
_MARGIN, _MOST_MENTIONS = 4.0, 6  # of those that are tried as the question's topic


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    entity: int
    odds: float
    is_marked: bool  # by a capital, a digit or brackets

    def overlaps(self, other: "Mention") -> bool:
        return self.start < other.end and other.start < self.end


class TopicFinder:
    def __init__(self, entities: Names, degrees: np.ndarray) -> None:
        self._shown, self._degrees = entities.shown, degrees
        survivors = entities.survivor(np.arange(len(entities), dtype=np.int32))
        # An id such as Q42 or DB00201 can be told from a word or a number, and so counts too.
        codes = pl.DataFrame({"entity": survivors, "name": entities.ids})
        codes = codes.filter(pl.col("name").str.contains(r"^\pL[\w:.-]*\d$"))
        labels = NameFinder.of(entities).names.select("entity", "name")
        self._finder = NameFinder(pl.concat([labels, codes]))

    def link(self, questions: Sequence[str]) -> list[list[Mention]]:
        """Each question's mentions, the likeliest first."""
        hits = self._finder.find(questions, overlapping=True)
        hits = (
            hits.select("text", "start", "end", "entity")
            .with_columns(name=self._shown.gather(hits["entity"]))
            .sort(pl.lit(-self._degrees[hits["entity"].to_numpy()]), maintain_order=True)
            .filter(pl.int_range(pl.len()).over("text", "start", "end") < _MOST_MENTIONS)
        )
        found: list[list[Mention]] = [[] for _ in questions]
        for text, start, end, entity, name in hits.iter_rows():
            found[text].append(_mention(questions[text], start, end, entity, name))
        return [_outermost(mentions) for mentions in found]


def topics(mentions: Sequence[Mention]) -> list[Mention]:
    return [m for m in mentions[:_MOST_MENTIONS] if m.odds > mentions[0].odds - _MARGIN]


def masked(question: str, mention: Mention, start: int = 0, stop: int | None = None) -> Words:
    return (*tokens(question[start : mention.start]), MASK, *tokens(question[mention.end : stop]))


def _mention(question: str, start: int, end: int, entity: int, name: str) -> Mention:
    text, before = question[start:end], question[:start].rstrip()
    words = tokens(text)
    # The first letter of a question is a capital anyway.
    telling = text if before or FUNCTION_WORDS.isdisjoint(words[:1]) else text[1:]
    is_capital = any(letter.isupper() or letter.isdigit() for letter in telling)
    is_bracketed = bool(re.search(r"\[\W*$", before) and re.match(r"\W*\]", question[end:]))
    is_exact = name in question[max(start - len(name), 0) : end + len(name)] and text in name
    odds = (
        _CAPITAL * is_capital
        + _EXACT * is_exact
        + _EACH_WORD * (len(words) - 1)
        + _BRACKETED * is_bracketed
        + _FUNCTION_ONLY * (not is_capital and FUNCTION_WORDS.issuperset(words))
    )
    return Mention(start, end, entity, odds, is_capital or is_bracketed)


def _outermost(mentions: list[Mention]) -> list[Mention]:
    """Without those that lie inside a longer one which is spelt at least as well."""

    def hides(outer: Mention, inner: Mention) -> bool:
        is_around = outer.start <= inner.start and inner.end <= outer.end
        return is_around and outer.odds > inner.odds + _EXACT

    kept = [m for m in mentions if not any(hides(other, m) for other in mentions)]
    return sorted(kept, key=lambda mention: -mention.odds)
