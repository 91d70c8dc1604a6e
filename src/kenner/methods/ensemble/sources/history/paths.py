"""Temporal rules: paths of one or two earlier events, and how often they foretold a fact."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from kenner.graph.index import Index, answer_range, search
from kenner.graph.past import Past, latest
from kenner.rules.book import LONGEST, RuleBook
from kenner.support.parallel import kernel, parallel_map

_SCANNED = 1500  # of an entity's latest edges; of a neighbour's, a tenth as many
_FIRST_HOPS, _CONTINUED, _SECOND_HOPS = 100, 20, 25  # distinct edges, the latest first
BODY, END, FIRST_EDGE, LAST_EDGE = range(4)
_FEWEST_HITS = 2


class Rules(NamedTuple):
    """A `RuleBook` as kernels look rules up in it."""

    first: np.ndarray  # (directed relations + 1,)
    body: np.ndarray  # (rules,) int64 as in `recent_paths`, rising within a head
    confidence: np.ndarray

    @classmethod
    def of(cls, book: RuleBook, n_directed: int) -> "Rules":
        body = book.body[:, 0].astype(np.int64) << 32 | (book.body[:, 1] + 1)
        return cls(np.searchsorted(book.head, np.arange(n_directed + 1)), body, book.confidence)


@kernel
def _distinct_latest(past: Past, entity: int, scanned: int, out: np.ndarray) -> np.ndarray:
    """The latest edge for each relation and target, the latest first, as many as fit in `out`."""
    line, count = past.timeline, 0
    keys = np.empty(len(out), np.int64)
    for edge in latest(past, entity, scanned)[::-1]:
        key, repeats = np.int64(line.directed[edge]) << 32 | line.target[edge], 0
        for i in range(count):
            repeats += keys[i] == key
        if not repeats:
            keys[count], out[count], count = key, edge, count + 1
            if count == len(out):
                break
    return out[:count]


@kernel
def recent_paths(past: Past, entity: int) -> np.ndarray:
    """(n, 4): each path's body, end, first edge and last edge.

    A body is its first hop times 2³², plus one more than its second hop if it has one.
    """
    line = past.timeline
    paths, count = np.empty((_FIRST_HOPS + _CONTINUED * _SECOND_HOPS, 4), np.int64), 0
    onward = np.empty(_SECOND_HOPS, np.int64)
    first_hops = _distinct_latest(past, entity, _SCANNED, np.empty(_FIRST_HOPS, np.int64))
    for number, first in enumerate(first_hops):
        body, middle = np.int64(line.directed[first]) << 32, line.target[first]
        paths[count, BODY], paths[count, END], paths[count, FIRST_EDGE:] = body, middle, first
        count += 1
        if number < _CONTINUED and middle != entity:
            for last in _distinct_latest(past, middle, _SCANNED // 10, onward):
                if line.target[last] != entity and line.target[last] != middle:
                    paths[count, BODY] = body | line.directed[last] + 1
                    paths[count, END] = line.target[last]
                    paths[count, FIRST_EDGE], paths[count, LAST_EDGE] = first, last
                    count += 1
    return paths[:count]


@kernel
def rules_of(rules: Rules, directed: int, paths: np.ndarray) -> np.ndarray:
    """(n,) the rule that each path grounds, or -1."""
    found = np.empty(len(paths), np.int64)
    first, last = rules.first[directed], rules.first[directed + 1]
    for i in range(len(paths)):
        found[i] = search(rules.body, first, last, paths[i, BODY])
    return found


def mine_temporal_rules(moments: Iterable[tuple[Past, Index, np.ndarray]]) -> RuleBook:
    """From moments that each have their past, their facts, and some of those facts' queries."""

    def count(moment: tuple[Past, Index, np.ndarray]) -> pl.DataFrame:
        return pl.DataFrame(_trials(*moment), ["head", "body", "hit"], orient="row")

    parts = [pl.DataFrame(schema=dict.fromkeys(["head", "body", "hit"], pl.Int64))]
    counts = (
        pl.concat([*parts, *parallel_map(count, moments)], rechunk=False)
        .lazy()
        .group_by("head", "body")
        .agg(pl.sum("hit"), pl.len().cast(pl.Int64))
        .filter(pl.col("hit") >= _FEWEST_HITS)
        .collect()
    )
    head, body, support, predictions = counts.to_numpy().T
    bodies = np.full((len(body), LONGEST), -1)
    bodies[:, 0], bodies[:, 1] = body >> 32, (body & 0xFFFFFFFF) - 1
    return RuleBook.of(head, bodies, support, predictions)


@kernel
def _trials(past: Past, truth: Index, queries: np.ndarray) -> np.ndarray:
    """(n, 3): for each path from each query, its head, its body, and whether it came true."""
    trials = np.empty((len(queries) * (_FIRST_HOPS + _CONTINUED * _SECOND_HOPS), 3), np.int64)
    count = 0
    for entity, directed in queries:
        first, last = answer_range(truth, entity, directed)
        for path in recent_paths(past, entity):
            trials[count, 0], trials[count, 1] = directed, path[BODY]
            trials[count, 2] = search(truth.target, first, last, path[END]) >= 0
            count += 1
    return trials[:count].copy()
