"""Filtered ranks of true answers: the one computation behind every accuracy figure."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from kenner.core.contract import Ranks
from kenner.core.rows import open_scores
from kenner.graph.index import Index
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import track
from kenner.support.sizes import batch_size


class Ranked(NamedTuple):
    """One query's outcome."""

    entity: int
    directed: int
    answers: np.ndarray
    ranks: np.ndarray  # one a true answer; infinite if it could not be offered
    first_probability: float
    first_is_true: bool
    popular_ranks: np.ndarray | None = None  # the same, had the commonest answers come first


def rank_answers(
    method: Ranks,
    truth: Index,
    queries: np.ndarray,
    allowed: np.ndarray | None = None,
    ignored: Index | None = None,
    popularity: Callable[[int], np.ndarray] | None = None,
) -> Iterator[Ranked]:
    """Rank each query's answers in `truth`, each with the others and `ignored` taken out."""

    def work(part: slice) -> list[Ranked]:
        outcomes = []
        table = open_scores(method, queries[part], allowed)
        for query, (scores, rivals) in zip(queries[part], table, strict=True):
            answers = truth.answers(*query)
            own = rivals[answers]
            if ignored is not None:
                rivals[ignored.answers(*query)] = -np.inf
            first = rivals.argmax(axis=0, keepdims=True)
            offered = np.isfinite(rivals[first[0]])
            chance = method.answer_shares(query, scores, first)[0] if offered else np.nan
            rivals[answers] = -np.inf
            ranks = fair_ranks(own, rivals)
            entity, directed, popular = int(query[0]), int(query[1]), None
            if popularity:
                counts = popularity(directed)
                popular = fair_ranks(counts[answers], counts[rivals > -np.inf])
            is_true = first[0] in answers
            outcomes.append(Ranked(entity, directed, answers, ranks, chance, is_true, popular))
        return outcomes

    parts = slices(len(queries), batch_size(truth.n_entities))
    for outcomes in track(parallel_map(work, parts), "Ranking", len(parts)):
        yield from outcomes


def relation_ranks(outcomes: Iterable[Ranked]) -> np.ndarray:
    """(n, 4) for each true answer: directed relation, rank, entity, rank by popularity or NaN."""
    rows = [
        (
            one.directed,
            rank,
            one.entity,
            np.nan if one.popular_ranks is None else one.popular_ranks[n],
        )
        for one in outcomes
        for n, rank in enumerate(one.ranks)
    ]
    return np.array(rows, float).reshape(-1, 4)


def fair_ranks(scores: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """The mean of each score's best and worst rank among `rivals`."""
    contenders = np.sort(rivals[rivals >= scores.min()])
    below, not_above = (np.searchsorted(contenders, scores, side) for side in ("left", "right"))
    ranks = 1 + len(contenders) - (below + not_above) / 2
    return np.where(scores == -np.inf, np.inf, ranks)
