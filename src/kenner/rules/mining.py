"""Mining path rules: discover bodies from sampled facts, then count how often each is right."""

import numpy as np

from kenner.graph.index import Index, group_by
from kenner.learn.process_group import distributed_map
from kenner.rules.book import LONGEST, RuleBook
from kenner.rules.discovery import find_bodies
from kenner.rules.walk import count_predictions
from kenner.support.progress import Deadline, track

_TRIED = 900  # bodies counted for each head
_KEPT = 300
# Samples are shared out among the heads by the square root of their size.
_FACTS_SAMPLED = 60_000
_ENTITIES_SAMPLED = 40_000
_MOST_A_HEAD = 3_000
_PATH_BUDGET = 30_000  # roughly how many paths of the longest length may leave an entity
_SHORTEST, _SMALL = 3, 100_000  # hops of the longest rules; edges


def longest_body(index: Index) -> int:
    """Long rules where the graph is sparse, short ones where paths multiply."""
    # The geometric mean over edges: what a walk typically meets, not swayed by one hub.
    degrees = index.degrees
    branching = max(np.exp(np.average(np.log(degrees.clip(min=1)), weights=degrees)), 2.0)
    return int(np.clip(np.log(_PATH_BUDGET) / np.log(branching), _SHORTEST, LONGEST))


def affordable_effort(index: Index) -> float:
    """In a small dense graph nearly every body has paths, and further ones add little."""
    return 0.4 if len(index.target) < _SMALL and longest_body(index) == _SHORTEST else 1.0


def mine_rules(
    index: Index, seed: int, deadline: Deadline, heads: np.ndarray | None = None, effort: float = 1
) -> RuleBook:
    """Rules for `heads` (default: all). Those left when the deadline passes get small samples.

    Thousands of heads take long even so, and then the smallest get no rules.
    """
    first, groups = group_by(index.group_relation, index.n_directed)
    first_edge, edges = group_by(index.edge_relation, index.n_directed)
    sizes = np.diff(first_edge)
    share = np.sqrt(sizes) / np.sqrt(sizes).sum()
    longest = longest_body(index)
    n_facts = _FACTS_SAMPLED if effort == 1 else round(effort**2 * len(edges))

    def mine_head(directed: int) -> RuleBook:
        rng = np.random.default_rng([seed, directed])
        part = share[directed] * (0.05 if deadline.passed else 1)

        def sample(population: np.ndarray, budget: int) -> np.ndarray:
            count = int(np.clip(budget * part, 10, _MOST_A_HEAD))
            return rng.choice(population, min(count, len(population)), replace=False)

        chosen = sample(edges[first_edge[directed] : first_edge[directed + 1]], n_facts)
        columns = index.sources(chosen), index.edge_relation[chosen], index.target[chosen]
        bodies = promising_bodies(*find_bodies(index, np.column_stack(columns), longest))
        asked = sample(groups[first[directed] : first[directed + 1]], _ENTITIES_SAMPLED)
        tried, kept = bodies[: round(effort * _TRIED)], round(effort * _KEPT)
        return _best_of(index, directed, tried, index.group_source[asked], kept)

    wanted = np.arange(index.n_directed) if heads is None else heads
    largest_first = wanted[np.argsort(-sizes[wanted], kind="stable")].tolist()
    books = distributed_map(mine_head, deadline.with_overtime().limit(largest_first), RuleBook)
    return RuleBook.joined(list(track(books, "Mining rules", len(wanted))))


def promising_bodies(found: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The bodies that explain the most facts, a path counting less the more it forks."""
    if not len(found):
        return found[:, 1:]
    # Whole numbers add up the same in any order, which keeps a seeded run repeatable.
    worth = np.ceil(1000 * chances**0.5).astype(np.int64)
    body = _ranks(found[:, 1:] + 1)
    pair = _ranks(np.column_stack([body, found[:, 0]]))  # of a body and a fact that it explains
    best, body_of_pair = np.zeros((2, pair.max() + 1), np.int64)
    np.maximum.at(best, pair, worth)
    body_of_pair[pair] = body
    bodies = np.empty((body.max() + 1, LONGEST), np.int32)
    bodies[body] = found[:, 1:]
    length = (bodies >= 0).sum(axis=1)
    order = np.argsort(np.bincount(body_of_pair, best) / length, kind="stable")[::-1]
    usable = (np.bincount(body_of_pair) > 1) | (length <= 2)
    return bodies[order[usable[order]][:_TRIED]]


def _ranks(rows: np.ndarray) -> np.ndarray:
    """Each row's place among the distinct ones. `np.unique(axis=0)` is many times slower."""
    key = np.zeros(len(rows), np.int64)
    for column in rows.T:
        if key.max() >= 2**31:
            key = np.unique(key, return_inverse=True)[1]
        key = key * (int(column.max()) + 1) + column
    return np.unique(key, return_inverse=True)[1]


def count_rules(index: Index, book: RuleBook, entities: np.ndarray) -> RuleBook:
    """The rules of one head, in their order, with their record on `entities` that have it."""
    if not len(book):
        return book
    trie, directed = book.trie(index.n_directed), int(book.head[0])
    counts = count_predictions(index, trie, directed, entities, len(book))
    return RuleBook.of(book.head, book.body, *counts)


def _best_of(
    index: Index, directed: int, bodies: np.ndarray, entities: np.ndarray, most: int
) -> RuleBook:
    counted = count_rules(index, RuleBook.uncounted(directed, bodies), entities)
    merit = counted.confidence * np.sqrt(counted.support) / counted.length
    best = np.argsort(-merit, kind="stable")[:most]
    return counted.select(best[counted.support[best] > 0])
