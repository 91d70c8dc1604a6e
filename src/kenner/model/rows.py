"""Going through the score rows of many questions without holding them all."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from kenner.evidence.source import batch_size
from kenner.graph.facts import as_facts
from kenner.graph.graph import Graph
from kenner.model.contract import Assessment
from kenner.model.predicting import best_first
from kenner.model.ranks import by_step
from kenner.support.parallel import parallel_map, slices

Result = TypeVar("Result")
Scores = Callable[[np.ndarray], np.ndarray]  # (q, 2) questions to (q, entities)
Judge = Callable[[np.ndarray, np.ndarray, np.ndarray], Assessment]  # question, its row, answers


def map_rows(
    scores: Scores,
    questions: np.ndarray,
    n_entities: int,
    use: Callable[[np.ndarray, np.ndarray], Result],
) -> list[Result]:
    """`use(question, row)` for each question, in order."""
    order = by_step(questions)

    def work(part: slice) -> list[Result]:
        own = questions[order[part]].astype(np.int32)
        return list(map(use, own, scores(own)))

    parts = slices(len(order), batch_size(n_entities))
    results = [result for batch in parallel_map(work, parts) for result in batch]
    return [results[place] for place in np.argsort(order)]


def assess_edges(scores: Scores, edges: np.ndarray, n_entities: int, judge: Judge) -> Assessment:
    """With one row for all the edges of a question."""
    places: dict[tuple[int, int], list[int]] = {}
    for place, (entity, step) in enumerate(edges[:, :2].tolist()):
        places.setdefault((entity, step), []).append(place)
    judged = Assessment(np.empty(len(edges)), np.empty(len(edges)))

    def use(question: np.ndarray, row: np.ndarray) -> None:
        own = places[question[0], question[1]]
        judged.score[own], judged.probability[own] = judge(question, row, edges[own, 2])

    map_rows(scores, np.array([*places], np.int32).reshape(-1, 2), n_entities, use)
    return judged


def best_facts(
    scores: Scores,
    questions: np.ndarray,
    graph: Graph,
    count: int,
    tails: np.ndarray | None,
    judge: Judge,
) -> tuple[np.ndarray, Assessment]:
    """Each question's best unsettled answers, as facts: enough to hold the `count` likeliest."""
    depth = 3 + 20 * count // max(len(questions), 1)

    def use(question: np.ndarray, row: np.ndarray) -> np.ndarray:
        barred = graph.settled(question[None])[0]
        if tails is not None and question[1] % 2 == 0:
            barred |= ~tails
        answers = best_first(np.where(barred, -np.inf, row), depth)
        judged = judge(question, row, answers)
        return np.column_stack([np.tile(question, (len(answers), 1)), answers, *judged])

    rows = np.vstack([np.empty((0, 5)), *map_rows(scores, questions, len(graph.entities), use)])
    return as_facts(rows[:, :3].astype(np.int32)), Assessment(rows[:, 3], rows[:, 4])
