"""Trigger words: the word near a pair that comes closest in meaning to each relation."""

from collections.abc import Sequence

import numpy as np

from kenner.encoders.text import Encoder
from kenner.language.relations.comentions import CoMention
from kenner.language.statements.wording import Wording, content_words

_BESIDE = 4  # content words on each side of each mention


def triggers(
    found: Sequence[CoMention], wordings: Sequence[Wording], encoder: Encoder
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each (pairs, relations): the trigger's cosine, the mean cosine with which the words of the
    relation's name are matched, and a number that stands for the trigger."""
    nearby = [_nearby(one) for one in found]
    words, rows = _numbered(nearby)
    hints, hint_columns = _numbered([wording.hints for wording in wordings])
    terms, term_columns = _numbered([wording.terms for wording in wordings])
    vectors = encoder.vectors(words)
    hinted, named = (
        np.pad(vectors @ encoder.vectors(texts).T, (0, 1)).clip(0) for texts in (hints, terms)
    )  # the last row and column stand for no word
    hinted = hinted[:, hint_columns].max(axis=2)  # (words, relations)
    best = np.take_along_axis(rows, hinted[rows].argmax(axis=1), axis=1)
    matched = named[rows].max(axis=1)[:, term_columns].sum(axis=2)
    coverage = matched / (term_columns >= 0).sum(axis=1).clip(1)
    return hinted[best, np.arange(len(wordings))], coverage, best


def _nearby(found: CoMention) -> list[str]:
    text, (a, b), (c, d) = found.masked, found.pair.head, found.pair.tail
    before = content_words(text[found.sentence : a])[-_BESIDE:]
    between = content_words(text[max(b, found.sentence) : c])
    after = content_words(text[d:])[:_BESIDE]
    return [*before, *between[:_BESIDE], *between[_BESIDE:][-_BESIDE:], *after]


def _numbered(lists: Sequence[Sequence[str]]) -> tuple[list[str], np.ndarray]:
    """The distinct texts, and (lists, longest) their numbers, padded with -1."""
    numbers: dict[str, int] = {}
    table = np.full((len(lists), max(1, *map(len, lists))), -1)
    for row, texts in enumerate(lists):
        table[row, : len(texts)] = [numbers.setdefault(text, len(numbers)) for text in texts]
    return list(numbers), table
