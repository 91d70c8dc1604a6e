"""Filtered ranks of true answers: the one computation behind every accuracy figure."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from kenner.evidence.source import batch_size
from kenner.graph.index import Index
from kenner.model.contract import Answerer
from kenner.support.errors import KennerError
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import notify, track

FEWEST_HELD_OUT = 100  # facts; with fewer, neither accuracy nor probability is claimed


class Ranked(NamedTuple):
    """One question's outcome."""

    step: int
    ranks: np.ndarray  # one a true answer; infinite if it could not be offered
    first_probability: float
    first_is_true: bool


def open_scores(
    method: Answerer, questions: np.ndarray, allowed: np.ndarray | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each question: its scores, and a copy with -inf for all that `predict` leaves out."""
    scores = method.rank(questions, allowed)
    if np.isnan(scores).any():
        raise KennerError("the model gave NaN as a score, so it cannot rank. Fit it again.")
    for row, barred in zip(scores, method.graph.settled(questions), strict=True):
        yield row, np.where(barred if allowed is None else barred | ~allowed, -np.inf, row)


def rank_answers(
    method: Answerer,
    truth: Index,
    questions: np.ndarray,
    allowed: np.ndarray | None = None,
    ignored: Index | None = None,
) -> Iterator[Ranked]:
    """Rank each question's answers in `truth`, each with the others and `ignored` taken out."""

    def work(part: slice) -> list[Ranked]:
        outcomes = []
        table = open_scores(method, questions[part], allowed)
        for question, (scores, rivals) in zip(questions[part], table, strict=True):
            answers = truth.answers(*question)
            own = rivals[answers]
            if ignored is not None:
                rivals[ignored.answers(*question)] = -np.inf
            first = rivals.argmax(axis=0, keepdims=True)
            offered = np.isfinite(rivals[first[0]])
            chance = method.probabilities(question, scores, first)[0] if offered else np.nan
            rivals[answers] = -np.inf
            ranks = fair_ranks(own, rivals)
            outcomes.append(Ranked(int(question[1]), ranks, chance, first[0] in answers))
        return outcomes

    parts = slices(len(questions), batch_size(truth.n_entities))
    for outcomes in track(parallel_map(work, parts), "Ranking", len(parts)):
        yield from outcomes


def step_ranks(outcomes: Iterable[Ranked]) -> np.ndarray:
    """(n, 2): each true answer's step and rank."""
    rows = [(outcome.step, rank) for outcome in outcomes for rank in outcome.ranks]
    return np.array(rows, float).reshape(-1, 2)


def by_step(questions: np.ndarray) -> np.ndarray:
    """An order that keeps each step's questions together: some methods prepare for each step."""
    return np.argsort(questions[:, 1], kind="stable")


def notify_too_few(held_out: int) -> None:
    notify(
        f"There is too little to judge by: {held_out} facts could be held out, and "
        f"{FEWEST_HELD_OUT} are needed. The model still ranks answers, but gives no accuracy and "
        "no probabilities."
    )


def fair_ranks(scores: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """The mean of each score's best and worst rank among `rivals`."""
    contenders = np.sort(rivals[rivals >= scores.min()])
    below, not_above = (np.searchsorted(contenders, scores, side) for side in ("left", "right"))
    ranks = 1 + len(contenders) - (below + not_above) / 2
    return np.where(scores == -np.inf, np.inf, ranks)
