"""Mining path rules: discover bodies from sampled facts, then count how often each is right."""

import numpy as np
import polars as pl

from kenner.evidence.rules.book import LONGEST, RuleBook
from kenner.evidence.rules.discovery import find_bodies
from kenner.evidence.rules.walk import count_predictions
from kenner.graph.index import Index, group_by
from kenner.support.progress import Deadline, track
from kenner.support.team import team_map

_TRIED = 900  # bodies counted for each step
_KEPT = 300
# Samples are shared out among the steps by the square root of their size.
_FACTS_SAMPLED = 60_000
_ENTITIES_SAMPLED = 40_000
_MOST_A_STEP = 3_000
_PATH_BUDGET = 30_000  # roughly how many paths of the longest length may leave an entity


def longest_body(index: Index) -> int:
    """Long rules where the graph is sparse, short ones where paths multiply."""
    # The geometric mean over edges: what a walk typically meets, not swayed by one hub.
    degrees = index.degrees
    branching = max(np.exp(np.average(np.log(degrees.clip(min=1)), weights=degrees)), 2.0)
    return int(np.clip(np.log(_PATH_BUDGET) / np.log(branching), 3, LONGEST))


def mine_rules(
    index: Index, seed: int, deadline: Deadline, steps: np.ndarray | None = None
) -> RuleBook:
    """Rules for `steps` (default: all). Steps left when the deadline passes get small samples."""
    first, groups = group_by(index.group_step, index.n_steps)
    first_edge, edges = group_by(index.edge_step, index.n_steps)
    sizes = np.diff(first_edge)
    share = np.sqrt(sizes) / np.sqrt(sizes).sum()
    longest = longest_body(index)

    def mine_step(step: int) -> RuleBook:
        rng = np.random.default_rng([seed, step])
        effort = share[step] * (0.05 if deadline.passed else 1)

        def sample(population: np.ndarray, budget: int) -> np.ndarray:
            count = int(np.clip(budget * effort, 10, _MOST_A_STEP))
            return rng.choice(population, min(count, len(population)), replace=False)

        chosen = sample(edges[first_edge[step] : first_edge[step + 1]], _FACTS_SAMPLED)
        facts = np.column_stack(
            [index.sources(chosen), index.edge_step[chosen], index.target[chosen]]
        )
        bodies = promising_bodies(*find_bodies(index, facts, longest))
        entities = index.group_source[
            sample(groups[first[step] : first[step + 1]], _ENTITIES_SAMPLED)
        ]
        return _best_of(index, step, bodies, entities)

    wanted = np.arange(index.n_steps) if steps is None else steps
    largest_first = wanted[np.argsort(-sizes[wanted], kind="stable")].tolist()
    books = track(team_map(mine_step, largest_first, RuleBook), "Mining rules", len(wanted))
    return RuleBook.joined(list(books))


def promising_bodies(found: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The bodies that explain the most facts, a path counting less the more it forks."""
    steps = [f"step{position}" for position in range(LONGEST)]
    paths = pl.DataFrame(found, schema=["fact", *steps], orient="row")
    # Whole numbers add up the same in any order, which keeps a seeded run repeatable.
    worth = pl.Series("worth", np.ceil(1000 * chances**0.5).astype(np.int64))
    bodies = (
        paths.lazy()
        .with_columns(worth)
        .group_by("fact", *steps)
        .agg(pl.max("worth"))
        .group_by(steps)
        .agg(pl.sum("worth"), facts=pl.len())
        .with_columns(length=pl.sum_horizontal(pl.col(steps) >= 0))
        .filter((pl.col("facts") > 1) | (pl.col("length") <= 2))
        .with_columns(merit=pl.col("worth") / pl.col("length"))
        .sort("merit", *steps, descending=True)
        .head(_TRIED)
    )
    return bodies.select(steps).collect().to_numpy().reshape(-1, LONGEST)


def count_rules(index: Index, book: RuleBook, entities: np.ndarray) -> RuleBook:
    """The rules of one step, in their order, with their record on `entities` that have the step."""
    if not len(book):
        return book
    counts = count_predictions(
        index, book.trie(index.n_steps), int(book.head[0]), entities, len(book)
    )
    return RuleBook.of(book.head, book.body, *counts)


def _best_of(index: Index, step: int, bodies: np.ndarray, entities: np.ndarray) -> RuleBook:
    counted = count_rules(index, RuleBook.uncounted(step, bodies), entities)
    merit = counted.confidence * np.sqrt(counted.support) / counted.length
    best = np.argsort(-merit, kind="stable")[:_KEPT]
    return counted.select(best[counted.support[best] > 0])
