"""Scoring an index's answers, and what it retrieved for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kenner.language.answering.asker import Asker
from kenner.language.answering.question_types import PROGRAMS
from kenner.language.answering.scoring import exact_and_f1, holds, recall
from kenner.language.asking.examples import Example
from kenner.support.progress import track

_RANKED = 40  # units that are looked at, to find five distinct ones


@dataclass(frozen=True)
class IndexEvaluation:
    """A figure is None if no example has what it needs."""

    questions: int
    answered: float
    recall_at_2: float | None  # of the examples' `evidence`
    recall_at_5: float | None
    answer_recall_at_5: float | None  # how often the first five units have the answer's words
    exact_match: float
    f1: float
    type_accuracy: float | None

    def to_dict(self) -> dict[str, Any]:
        return {name.replace("_at_", "@"): value for name, value in vars(self).items()}


def evaluate(asker: Asker, examples: Sequence[Example]) -> IndexEvaluation:
    rows = [_figures(asker, example) for example in track(examples, "Answering", len(examples))]
    columns = ([figure for figure in own if figure is not None] for own in zip(*rows, strict=True))
    means: list[Any] = [float(np.mean(own)) if own else None for own in columns]
    return IndexEvaluation(len(examples), *means)


def _figures(asker: Asker, example: Example) -> tuple[float | None, ...]:
    answer, retrieved = asker.attempt(example.question)
    units = [asker.library[number] for number in retrieved[:_RANKED]]
    is_quoted = bool({own.lower() for own in example.answers} - {"yes", "no"})
    is_typed = example.type in PROGRAMS and asker.method == "implicit-decomp"
    return (
        answer.answer is not None,
        *(recall(units, example.evidence, k) if example.evidence else None for k in (2, 5)),
        any(holds(unit.wording, example.answers) for unit in units[:5]) if is_quoted else None,
        *exact_and_f1(answer.items, example.answers),
        answer.type == example.type if is_typed else None,
    )
