"""Scoring replies against the answers that are known to be right."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kenner.evaluation.answers import AnswerFigures, set_f1
from kenner.language.asking.examples import Example
from kenner.language.asking.reply import Reply


@dataclass(frozen=True)
class QuestionEvaluation(AnswerFigures):
    questions: int
    answered: float  # the share that got an answer
    hits_at_1: float  # of the first listed, even if it is too unlikely to be given as the answer
    exact_match: float  # this and F1 compare the sets of answers; no answer scores 0
    f1: float


def score_replies(replies: Iterable[Reply], examples: Sequence[Example]) -> QuestionEvaluation:
    figures = [_figures(r, set(e.answers)) for r, e in zip(replies, examples, strict=True)]
    return QuestionEvaluation(len(figures), *np.mean(figures, axis=0).tolist())


def _figures(reply: Reply, right: set[str]) -> tuple[float, ...]:
    given = [one["entity"] if one["entity"] in right else one["label"] for one in reply.answers]
    if reply.kind in ("count", "yes or no"):
        given = [reply.answer]
    is_hit, found = not right.isdisjoint(given[:1]), set(given)
    if reply.answer is None:
        return 0, is_hit, 0, 0
    return 1, is_hit, found == right, set_f1(found, right)
