"""The readings that a phrasebook adds or favours: paths from one entity, as its examples took."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kenner.language.asking.accounting import Reading
from kenner.language.asking.forms import Asks, along, as_path
from kenner.language.asking.linking import Mention
from kenner.language.asking.nodes import FAINTEST
from kenner.language.asking.parser import Parsed, Parser
from kenner.language.asking.scoring import WEIGHTS, score
from kenner.language.asking.walks import as_paths, unpadded
from kenner.language.asking.words import MASK, STAND_INS, Words, content, tokens

_TOPICS, _MARGIN, _PER_WORD = 4, 4.0, 2.0  # mentions tried, and how far below the best they may be
# The score of a path that no word speaks for, and what it loses for each step and for each word.
_BASE, _STEP, _WORD = 1.0, 4.2, 0.8


class Options(NamedTuple):
    """The paths from one mention, with their scores before any correction."""

    entity: int
    wording: Words
    paths: np.ndarray
    scores: np.ndarray
    readings: list[Reading | None]  # the parser's own, where it has one


def options(parser: Parser, parsed: Parsed, paths: np.ndarray) -> Iterator[Options]:
    """These paths and the parser's own, from each mention that may be the question's topic."""
    nodes, question = parser.nodes, parsed.question
    own = {}
    for reading in reversed(parsed.readings):
        found = as_path(reading.form)
        if (
            reading.asks == Asks.MEMBERS
            and found
            and found[1]
            and not any(map(nodes.is_attribute, found[1]))
        ):
            own[found] = reading
    for mention, odds in topics(parser, parsed):
        entity = mention.nodes[0]
        suits = nodes.suiting(entity)
        listed = map(unpadded, paths[suits[paths[:, 0]] >= FAINTEST])
        tried = list(dict.fromkeys([*(path for start, path in own if start == entity), *listed]))
        padded, readings = as_paths(tried), [own.get((entity, path)) for path in tried]
        start, end = question.tokens[mention.start].start, question.tokens[mention.end - 1].end
        wording = (*tokens(question.text[:start]), MASK, *tokens(question.text[end:]))
        scores = _BASE + odds - _STEP * (padded >= 0).sum(axis=1) - _WORD * len(content(wording))
        scores += nodes.flow(padded) + WEIGHTS["opening"] * np.log(
            suits[padded[:, 0]].clip(FAINTEST)
        )
        scores = np.maximum(scores, [r.score if r else -np.inf for r in readings])
        yield Options(entity, wording, padded, scores, readings)


def topics(parser: Parser, parsed: Parsed) -> list[tuple[Mention, float]]:
    """The likeliest mentions of entities, with their log odds against the first."""
    question = parsed.question

    def merit(mention: Mention) -> float:
        marked = mention.words & (question.required | question.capitals)
        is_marked = bool(mention.words & question.capitals)
        return score(mention.features) + _PER_WORD * (marked.bit_count() + is_marked)

    own = [m for m in parsed.mentions if m.nodes[0] < parser.nodes.n_entities]
    own = sorted(own, key=merit, reverse=True)[:_TOPICS]
    return [(m, odds) for m in own if (odds := merit(m) - merit(own[0])) > -_MARGIN]


def content_words(wording: Words) -> list[str]:
    return [STAND_INS.get(wording[place], wording[place]) for place in content(wording)]


def recalled(parser: Parser, parsed: Parsed) -> list[Reading]:
    """The question's readings, corrected by the phrasebook, the best first."""
    book, question = parser.book, parsed.question
    assert book is not None
    found = {reading[:2]: reading for reading in parsed.readings}
    for entity, wording, paths, scores, readings in options(parser, parsed, book.paths):
        words = content_words(wording)
        vectors = parser.vectors.of([" ".join(wording), *words])
        is_closed = (
            question.is_closed and wording[0] != MASK and f"^ {wording[0]}" not in book.features
        )
        is_deciding = question.negations | question.alternatives | question.among({"many", "why"})
        unknown = {
            question.words[p] for p in range(len(question.words)) if is_deciding >> p & 1
        } & {*wording}
        if is_closed or not unknown.issubset(book.features) or not book.knows(words, vectors[1:]):
            continue
        scores = scores + book.corrections(wording, vectors[0], paths)
        for path, total, reading in zip(paths, scores.tolist(), readings, strict=True):
            reading = reading or Reading(along(entity, unpadded(path)), Asks.MEMBERS, (), 0)
            found[reading[:2]] = reading._replace(score=total)
    return sorted(found.values(), key=lambda reading: -reading.score)
