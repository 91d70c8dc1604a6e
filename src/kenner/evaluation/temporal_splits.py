"""The latest facts of a dated graph, by time: what forecasters learn from and are measured on."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from kenner.core.contract import Forecasts
from kenner.evaluation.ranks import Ranked, rank_answers
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.graph.times import by_time, during

_LATEST_SHARE, _ENOUGH_LATEST, _MOST_LATEST = 0.2, 5000, 20_000  # of the events
# Each time costs a view of all the entities, so fine-grained times are sampled.
_TIME_CELLS, _FEWEST_TIMES, _MOST_TIMES = 40_000_000, 100, 4000
_COUNTED = 100_000  # the latest events, for the popularity baseline
_RESERVED = 8  # one asked entity in so many is kept from all learning, to report on


class Snapshot(NamedTuple):
    """One time."""

    time: int
    facts: np.ndarray
    truth: Index  # of those facts

    def queries(self, *, reserved: bool) -> np.ndarray:
        queries = self.truth.queries
        return queries[self.is_reserved(queries) == reserved]

    def is_reserved(self, queries: np.ndarray) -> np.ndarray:
        turn = np.random.default_rng(self.time % 2**32).integers(_RESERVED)
        return np.asarray(queries[:, 0] % _RESERVED == turn)


def held_out_from(graph: Graph) -> int:
    """When the latest facts start: with the validation facts, if those follow the others."""
    times, valid = graph.history[:, 3], graph.valid_events[:, 3]
    if len(valid) and valid[0] > graph.events[:, 3].max(initial=valid[0] - 1) and len(graph.events):
        return int(valid[0])
    return latest_from(
        graph, int(np.clip(_LATEST_SHARE * len(times), _ENOUGH_LATEST, _MOST_LATEST))
    )


def latest_from(graph: Graph, count: int, end: float = np.inf) -> int:
    """When the last `count` events before `end` start, or their later half, but never the first."""
    times = graph.history[:, 3]
    second = times[np.searchsorted(times, times[0], "right")]
    times = times[times < end]
    return int(max(times[-min(count, len(times) // 2)], second))


def snapshots(graph: Graph, first: float, end: float = np.inf) -> list[Snapshot]:
    """The times in a span that have a past, or an even sample of them."""
    events = during(graph.history, max(first, graph.history[0, 3] + 1), end)
    times = by_time(events)[::-1]
    most = int(np.clip(_TIME_CELLS // len(graph.entities), _FEWEST_TIMES, _MOST_TIMES))
    sampled = times[:: len(times) // most + 1][::-1]
    return [Snapshot(time, facts, graph.index_of(facts)) for time, facts in sampled]


def sampled_queries(
    spans: list[Snapshot], most: int, *, reserved: bool, seed: int = 0
) -> Iterator[tuple[Snapshot, np.ndarray]]:
    """About `most` queries in all, by time."""
    rng, asked = (
        np.random.default_rng(seed),
        [snapshot.queries(reserved=reserved) for snapshot in spans],
    )
    share = most / max(sum(map(len, asked)), 1)
    for snapshot, queries in zip(spans, asked, strict=True):
        if len(kept := queries[rng.random(len(queries)) < share]):
            yield snapshot, kept


def rankings(
    method: Forecasts, spans: list[Snapshot], most: int, *, reserved: bool
) -> Iterator[Ranked]:
    for snapshot, queries in sampled_queries(spans, most, reserved=reserved):
        earlier = during(method.graph.history, -np.inf, snapshot.time)[-_COUNTED:]
        baseline = partial(_popularity, earlier, len(method.graph.entities)) if reserved else None
        yield from rank_answers(
            method.at(snapshot.time), snapshot.truth, queries, popularity=baseline
        )


def _popularity(events: np.ndarray, n_entities: int, directed: int) -> np.ndarray:
    """(entities,) how often each has answered the relation."""
    answers = events[events[:, 1] == directed // 2, 0 if directed % 2 else 2]
    return np.bincount(answers, minlength=n_entities)
