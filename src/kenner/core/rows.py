"""Going through the score rows of many queries without holding them all."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from kenner.core.contract import Assessment, Ranks
from kenner.graph.facts import as_facts
from kenner.graph.graph import Graph
from kenner.support.errors import KennerError
from kenner.support.parallel import parallel_map, slices
from kenner.support.sizes import batch_size

_BLOCK, _CHECKED_FIRST = 1024, 256

Result = TypeVar("Result")
Scores = Callable[[np.ndarray], np.ndarray]  # (q, 2) queries to (q, entities)
Assess = Callable[[np.ndarray, np.ndarray, np.ndarray], Assessment]  # query, its row, answers


def map_rows(
    scores: Scores,
    queries: np.ndarray,
    n_entities: int,
    use: Callable[[np.ndarray, np.ndarray], Result],
) -> list[Result]:
    """`use(query, row)` for each query, in order."""
    order = by_relation(queries)

    def work(part: slice) -> list[Result]:
        own = queries[order[part]].astype(np.int32)
        return list(map(use, own, scores(own)))

    parts = slices(len(order), batch_size(n_entities))
    results = [result for batch in parallel_map(work, parts) for result in batch]
    return [results[place] for place in np.argsort(order)]


def assess_edges(scores: Scores, edges: np.ndarray, n_entities: int, assess: Assess) -> Assessment:
    """With one row for all the edges of a query."""
    places: dict[tuple[int, int], list[int]] = {}
    for place, (entity, directed) in enumerate(edges[:, :2].tolist()):
        places.setdefault((entity, directed), []).append(place)
    assessed = Assessment(np.empty(len(edges)), np.empty(len(edges)))

    def use(query: np.ndarray, row: np.ndarray) -> None:
        own = places[query[0], query[1]]
        assessed.score[own], assessed.log_odds[own] = assess(query, row, edges[own, 2])

    map_rows(scores, np.array([*places], np.int32).reshape(-1, 2), n_entities, use)
    return assessed


def best_facts(
    scores: Scores,
    queries: np.ndarray,
    graph: Graph,
    count: int,
    tails: np.ndarray | None,
    assess: Assess,
) -> tuple[np.ndarray, Assessment]:
    """Each query's best unsettled answers, as facts: enough to hold the `count` likeliest."""
    depth = 3 + 20 * count // max(len(queries), 1)

    def use(query: np.ndarray, row: np.ndarray) -> np.ndarray:
        answers = best_open_answers(graph, query, row, depth, None if query[1] % 2 else tails)
        return np.column_stack([edges_of(query, answers), *assess(query, row, answers)])

    rows = np.vstack([np.empty((0, 5)), *map_rows(scores, queries, len(graph.entities), use)])
    return as_facts(rows[:, :3].astype(np.int32)), Assessment(rows[:, 3], rows[:, 4])


def best_open_edges(
    method: Ranks, queries: np.ndarray, count: int, allowed: np.ndarray | None = None
) -> list[np.ndarray]:
    """For each query, (count, 3): the edges to its best answers that are not settled."""
    graph = method.graph

    def best(query: np.ndarray, row: np.ndarray) -> np.ndarray:
        return edges_of(query, best_open_answers(graph, query, row, count, allowed))

    return map_rows(partial(method.rank, allowed=allowed), queries, len(graph.entities), best)


def best_open_answers(
    graph: Graph, query: np.ndarray, row: np.ndarray, count: int, allowed: np.ndarray | None = None
) -> np.ndarray:
    """The best answers in one query's row of scores that are allowed, open and not forbidden."""
    barred = graph.settled(query[None])[0]
    if allowed is not None:
        barred |= ~allowed
    return best_permitted(graph, query, np.where(barred, -np.inf, row), count)


def best_permitted(graph: Graph, query: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """As `best_first`, without the answers that the user's constraints forbid."""
    if not graph.constraints:
        return best_first(scores, count)
    depth = max(2 * count, _CHECKED_FIRST)
    while True:
        answers = best_first(scores, depth)
        permitted = answers[~graph.checker.forbids(as_facts(edges_of(query, answers)))]
        if len(permitted) >= count or len(answers) < depth:
            return np.asarray(permitted[: max(count, 0)])
        depth *= 16


def edges_of(query: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return np.column_stack([np.tile(query, (len(answers), 1)), answers]).astype(np.int32)


def best_first(scores: np.ndarray, count: int) -> np.ndarray:
    """Places of the `count` highest scores above -inf. Equal scores keep their order."""
    count = min(count, len(scores))
    if count < 1:
        return np.empty(0, np.int64)
    # In a long row, the tops of its blocks give a low enough bar in one quick pass.
    blocks = len(scores) // _BLOCK
    tops = (
        scores[: blocks * _BLOCK].reshape(blocks, _BLOCK).max(axis=1)
        if blocks > 4 * count
        else scores
    )
    bar = np.partition(tops, -count)[-count]
    places = np.flatnonzero((scores >= bar) & (scores > -np.inf))
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def open_scores(
    method: Ranks, queries: np.ndarray, allowed: np.ndarray | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each query: its scores, and a copy with -inf for all that `predict` leaves out."""
    scores = method.rank(queries, allowed)
    if np.isnan(scores).any():
        raise KennerError("the model gave NaN as a score, so it cannot rank. Fit it again.")
    for row, barred in zip(scores, method.graph.settled(queries), strict=True):
        yield row, np.where(barred if allowed is None else barred | ~allowed, -np.inf, row)


def by_relation(queries: np.ndarray) -> np.ndarray:
    """An order that keeps each relation's queries together: some methods prepare for each."""
    return np.argsort(queries[:, 1], kind="stable")
