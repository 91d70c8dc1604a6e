"""Scoring an index's answers, and what it retrieved for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kenner.evaluation.answers import AnswerFigures, contains_answer, evidence_recall, exact_and_f1
from kenner.language.answering.pipeline import Result
from kenner.language.answering.question_types import PROGRAMS
from kenner.language.asking.examples import Example
from kenner.language.indexing.chunks import Chunk, tidy
from kenner.language.indexing.contents import Index
from kenner.support.progress import track

_RANKED = 40  # chunks that are looked at, to find five distinct ones


@dataclass(frozen=True)
class IndexEvaluation(AnswerFigures):
    """A figure is None if no example has what it needs."""

    questions: int
    answered: float
    recall_at_2: float | None  # of the examples' `evidence`
    recall_at_5: float | None
    answer_recall_at_5: float | None  # how often the first five chunks have the answer's words
    exact_match: float
    f1: float
    type_accuracy: float | None


def evaluate_answers(
    run: Callable[[str], Result], index: Index, examples: Sequence[Example], has_types: bool
) -> IndexEvaluation:
    rows = [
        _figures(run(example.question), index, example, has_types)
        for example in track(examples, "Answering", len(examples))
    ]
    columns = ([figure for figure in own if figure is not None] for own in zip(*rows, strict=True))
    means: list[Any] = [float(np.mean(own)) if own else None for own in columns]
    return IndexEvaluation(len(examples), *means)


def recall(ranking: Sequence[Chunk], evidence: Sequence[str], count: int) -> float:
    """A table, a titled text or a page counts once, however many of its chunks are ranked."""
    documents: dict[tuple[str, str, str], set[str]] = {}
    for chunk in ranking:
        key = (chunk.file, chunk.heading, chunk.place if chunk.place.startswith("page") else "")
        documents.setdefault(key, set()).update(chunk.names)
    return evidence_recall(list(documents.values()), list(map(tidy, evidence)), count)


def _figures(
    result: Result, index: Index, example: Example, has_types: bool
) -> tuple[float | None, ...]:
    answer, retrieved = result
    chunks = [index[number] for number in retrieved[:_RANKED]]
    is_quoted = bool({own.lower() for own in example.answers} - {"yes", "no"})
    is_typed = example.type in PROGRAMS and has_types
    return (
        answer.answer is not None,
        *(recall(chunks, example.evidence, k) if example.evidence else None for k in (2, 5)),
        any(contains_answer(chunk.full_text, example.answers) for chunk in chunks[:5])
        if is_quoted
        else None,
        *exact_and_f1(answer.items, example.answers),
        answer.type == example.type if is_typed else None,
    )
