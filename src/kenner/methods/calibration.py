"""Probabilities for a method that gives only scores. They never change a question's order.

A fact is true if its question lacks an answer, and if that answer is the fact's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.optimize import minimize_scalar

from kenner.evidence.source import batch_size
from kenner.graph.graph import Graph
from kenner.model.ranks import by_step
from kenner.ranking.asking import Asking
from kenner.ranking.calibration import calibrated, fit_calibration
from kenner.ranking.losses import MOST_LIKELY, logistic_loss
from kenner.ranking.scorer import fit_weights
from kenner.support.parallel import parallel_map, slices

Result = TypeVar("Result")
Scores = Callable[[np.ndarray], np.ndarray]

_QUESTIONS = 1200  # of each kind: held out, and drawn at random
_TOP, _SAMPLED = 100, 100  # scores kept of a row: its best, and a sample of the others


@dataclass(frozen=True)
class Calibration:
    sharpness: float  # the softmax is over the scores times this
    answer: Sequence[float]  # weights for `calibrated`
    rate: float  # further missing answers for each known one
    question: Sequence[float]  # weights of `_question_columns`: the log of a density

    def if_lacking(
        self, graph: Graph, question: np.ndarray, scores: np.ndarray, answers: np.ndarray
    ) -> np.ndarray:
        """That each of `answers` is missing, if the question lacks one."""
        return self._if_lacking(Row.of(graph, question, scores), scores[answers])

    def if_missing(
        self,
        graph: Graph,
        asking: Asking,
        question: np.ndarray,
        scores: np.ndarray,
        answers: np.ndarray,
        n_missing: float,
    ) -> np.ndarray:
        """That each of `answers` is true, if the graph lacks `n_missing` facts."""
        row = Row.of(graph, question, scores)
        columns = _question_columns(row, asking.chance(question[None])[0], self.sharpness)
        lacks = n_missing * np.exp(min(columns @ self.question, 0))
        return np.minimum(lacks * self._if_lacking(row, scores[answers]), MOST_LIKELY)

    def _if_lacking(self, row: "Row", scores: np.ndarray) -> np.ndarray:
        log_shares = np.minimum(row.log_shares(scores, self.sharpness), 0)
        best = row.log_shares(row.open[:1], self.sharpness)[0]
        return calibrated(self.answer, log_shares, best, len(row.known) * self.rate)


class Row(NamedTuple):
    """A question's scores in brief: enough for their softmax at any sharpness."""

    open: np.ndarray  # of entities that are not settled, from the best down
    weight: np.ndarray  # how many entities each of those stands for
    known: np.ndarray  # of the stored answers

    @classmethod
    def of(cls, graph: Graph, question: np.ndarray, scores: np.ndarray) -> "Row":
        unsettled = scores[~graph.settled(question[None])[0]]
        return cls.summing(unsettled, scores[graph.index.answers(*question)])

    @classmethod
    def summing(cls, unsettled: np.ndarray, known: np.ndarray) -> "Row":
        ordered = np.sort(unsettled if len(unsettled) else known)[::-1].astype(float)
        others = len(ordered) - _TOP
        if others <= _SAMPLED:
            return cls(ordered, np.ones(len(ordered)), known)
        # Stretches that lengthen down the order, each represented by its middle.
        cuts = np.unique(np.geomspace(_TOP, len(ordered), _SAMPLED).round().astype(int))
        cuts = np.concatenate([np.arange(_TOP), cuts])
        return cls(ordered[(cuts[:-1] + cuts[1:] - 1) // 2], np.diff(cuts), known)

    def log_shares(self, scores: np.ndarray, sharpness: float) -> np.ndarray:
        total = self.weight @ np.exp(sharpness * (self.open - self.open[0]))
        return np.asarray(sharpness * (scores - self.open[0]) - np.log(total))


class Lesson(NamedTuple):
    """A question that lacks answers."""

    row: Row
    answers: np.ndarray  # their scores


def map_rows(
    scores: Scores,
    questions: np.ndarray,
    n_entities: int,
    use: Callable[[int, np.ndarray], Result],
) -> list[Result]:
    """`use(number, row)` for each question, in order."""
    order = by_step(questions)

    def work(part: slice) -> list[Result]:
        return list(map(use, order[part], scores(questions[order[part]].astype(np.int32))))

    parts = slices(len(order), batch_size(n_entities))
    results = [result for batch in parallel_map(work, parts) for result in batch]
    return [results[place] for place in np.argsort(order)]


def calibrate(
    scores: Scores, graph: Graph, asking: Asking, held_out: np.ndarray, rng: np.random.Generator
) -> Calibration:
    """`graph` lacks the facts `held_out`."""
    truth, n_entities = graph.index_of(held_out), len(graph.entities)
    questions = rng.permutation(truth.questions)[:_QUESTIONS]

    def lesson(number: int, row: np.ndarray) -> Lesson:
        question = questions[number]
        return Lesson(Row.of(graph, question, row), row[truth.answers(*question)])

    lessons = map_rows(scores, questions, n_entities, lesson)
    rate = len(held_out) / len(graph.facts)
    sharpness, answer = calibrate_answers(lessons, rate)

    # Noise-contrastive estimation: questions that lack an answer against ones drawn at known rates.
    lacking = np.flatnonzero(asking.steps[questions[:, 1] // 2] == questions[:, 1])
    drawn = asking.draw(_QUESTIONS, rng)
    rows = [lessons[number].row for number in lacking]
    rows += map_rows(scores, drawn, n_entities, lambda n, row: Row.of(graph, drawn[n], row))
    chances = asking.chance(np.concatenate([questions[lacking], drawn]))
    columns = np.array(
        [_question_columns(*pair, sharpness) for pair in zip(rows, chances, strict=True)]
    )
    # A held-out fact stands for this many of the sampled questions.
    sampled = len(held_out) * len(questions) / len(truth.questions)
    offset, true = np.log(sampled / (len(drawn) * chances)), np.arange(len(rows)) < len(lacking)
    weights = fit_weights(
        columns,
        lambda z: logistic_loss(z + offset, true),
        prior=np.array([1.0, 0, 0, 0, 0, 0]),
        stiffness=np.array([3, 0.3, 1, 3, 3, 0.01]),
        lowest=[1.0, None, None, None, None, None],  # the odder a question, the less it lacks
    )
    return Calibration(sharpness, answer, rate, weights.tolist())


def calibrate_answers(lessons: list[Lesson], rate: float) -> tuple[float, list[float]]:
    """The sharpness under which the answers are likeliest, and weights for `calibrated`."""
    spread = np.mean([lesson.row.open[0] - lesson.row.open[-1] for lesson in lessons]) + 1e-9

    def surprise(log_sharpness: float) -> float:
        sharpness = np.exp(log_sharpness) / spread
        # The floor keeps a few hopeless answers from flattening every softmax.
        shares = (np.maximum(row.log_shares(own, sharpness), -20) for row, own in lessons)
        return -sum(share.sum() for share in shares)

    best = minimize_scalar(surprise, bounds=(-2, 7), method="bounded", options={"xatol": 0.05})
    sharpness = float(np.exp(best.x) / spread)
    parts = []
    for row, answers in lessons:
        top = row.open[:_TOP]
        # An answer that ties with others has its chance of being each of them.
        ties = [(top == score) / max(row.weight[row.open == score].sum(), 1) for score in answers]
        shares = row.log_shares(top, sharpness)
        parts.append(np.broadcast_arrays(shares, shares[0], len(row.known) * rate, sum(ties)))
    return sharpness, fit_calibration(*np.hstack(parts))


def _question_columns(row: Row, chance: float, sharpness: float) -> np.ndarray:
    known = row.log_shares(row.known, sharpness)
    # How much of a softmax over all entities is left once the stored answers have their part.
    left = max(-np.logaddexp.reduce(known, initial=0.0), -20)
    best = row.log_shares(row.open[:1], sharpness)[0]
    return np.array([np.log(chance), len(known) > 0, np.log1p(len(known)), left, best, 1.0])
