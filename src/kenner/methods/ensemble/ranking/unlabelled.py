"""Held-out facts, and unknown ones that are drawn at known rates.

Unknown facts are far too many to list, so the plausible ones are drawn most often, and each row's
offset takes its rate out again (noise-contrastive estimation). Some of them are true but missing,
so they are unlabelled, and not false.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from kenner.core.query_prior import QueryPrior
from kenner.graph.facts import as_facts, pair_keys, reverse
from kenner.graph.graph import Graph
from kenner.graph.patterns import ALWAYS
from kenner.learn.losses import BinaryExamples
from kenner.learn.process_group import distributed_map
from kenner.methods.ensemble.ranking.examples import Fold
from kenner.methods.ensemble.ranking.noise import draw_answers
from kenner.methods.ensemble.ranking.triple_scorer import fact_features
from kenner.methods.ensemble.sources.base import Pairs
from kenner.support.parallel import kernel, slices
from kenner.support.progress import Deadline, track

QUERIES_A_FACT = 2  # drawn for each held-out fact
_ANSWERS_A_QUERY = 10
# The weight of a rival that is plausible only because its query's or pair's one fact is held out.
# The graph that will be asked has no such rivals.
_VACATED = 0.1


@dataclass(frozen=True)
class Unlabelled(BinaryExamples):
    """`true` marks the held-out facts. A score is a log density among the missing facts."""

    edges: np.ndarray  # (rows, 3)
    weight: np.ndarray
    has_twin: np.ndarray  # bool: given away by a twin, in a relation that always has them
    log_missing: np.ndarray  # of how many facts the graph would lack, were all like this relation

    def shifted(self, scores: np.ndarray) -> Self:
        return replace(super().shifted(scores), log_missing=self.log_missing + scores)

    def loss(self, scores: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """However sure a fact is, it may be a missing one rather than a held-out one."""
        return _loss(
            scores.astype(float, copy=False), self.offset, self.log_missing, self.true, self.weight
        )


@kernel
def _loss(
    scores: np.ndarray,
    offset: np.ndarray,
    log_missing: np.ndarray,
    true: np.ndarray,
    weight: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The logistic loss of the odds exp(offset) / (missing + exp(-score))."""
    total, gradient, hessian = 0.0, np.empty(len(scores)), np.empty(len(scores))
    for row in range(len(scores)):
        doubt = 1 / (1 + np.exp(min(scores[row] + log_missing[row], 60.0)))
        odds = np.exp(min(scores[row], 60.0 - log_missing[row]) + offset[row]) * doubt
        total += weight[row] * (np.log1p(odds) - true[row] * np.log(odds + 1e-300))
        chance = odds / (1 + odds)
        gradient[row] = weight[row] * doubt * (chance - true[row])
        curvature = max(chance * (1 - chance), abs(chance - true[row]) / 4)  # as `logistic_loss`
        hessian[row] = weight[row] * doubt * curvature
    return total, gradient, hessian


def gather_unlabelled(
    folds: list[Fold],
    graph: Graph,
    backwards: np.ndarray,
    warm: bool,
    most_facts: int,
    seed: int,
    deadline: Deadline,
    queries_a_fact: float = QUERIES_A_FACT,
) -> Unlabelled | None:
    """In a process group, only the leader gets any."""
    jobs: list[tuple[float, Callable[[np.random.Generator], Unlabelled]]] = []
    rng = np.random.default_rng(seed)
    for fold in folds:
        prior = fold.query_prior(backwards)
        edges = prior.edges(rng.permutation(fold.held_out)[: most_facts // len(folds)])
        drawn = prior.draw(round(len(edges) * queries_a_fact), rng)
        edges, drawn = fold.covered(warm, edges), fold.covered(warm, drawn)
        # Both kinds come in as many batches, so that a deadline keeps their proportion.
        size = max(1, int(fold.evidence.feature_set(warm).batch_size / (1 + queries_a_fact)))
        parts = slices(len(edges), size)
        rows = partial(_rows, fold, graph, prior, _unlinked_pairs(fold), warm, queries_a_fact)
        for n, queries in enumerate(np.array_split(drawn, len(parts)) if parts else []):
            jobs.append((n / len(parts), partial(rows, edges[parts[n]], queries)))
    jobs.sort(key=lambda job: job[0])

    def work(number: int) -> Unlabelled:
        return jobs[number][1](np.random.default_rng([seed, number]))

    done = distributed_map(work, deadline.limit(range(len(jobs))), Unlabelled, for_all=False)
    gathered = list(track(done, "Gathering unknown facts", len(jobs)))
    return Unlabelled.joined(gathered) if gathered else None


def _rows(
    fold: Fold,
    graph: Graph,
    prior: QueryPrior,
    unlinked: np.ndarray,
    warm: bool,
    queries_a_fact: float,
    true_edges: np.ndarray,
    drawn: np.ndarray,
    rng: np.random.Generator,
) -> Unlabelled:
    """A row for each held-out edge, and rows for unknown answers to the drawn queries."""
    queries = np.concatenate([true_edges[:, :2], drawn])
    found = fold.examine(warm, queries, rng)
    answers, chances = draw_answers(found, true_edges[:, 2], _ANSWERS_A_QUERY, rng)
    is_true = np.arange(len(queries)) < len(true_edges)
    edges = np.column_stack([np.repeat(queries, answers.shape[1], axis=0), answers.ravel()])
    settled = np.take_along_axis(found.batch.filtered, answers, axis=1)
    unknown = ~settled & ~fold.answers.holds(edges).reshape(answers.shape)
    wanted = np.where(is_true[:, None], np.arange(answers.shape[1]) == 0, unknown)
    pairs, edges, index = Pairs.of(answers, wanted), edges[wanted.ravel()], prior.index
    rate = queries_a_fact * _ANSWERS_A_QUERY * prior.chance(queries)[:, None] * chances

    true, facts = is_true[pairs.query], as_facts(edges)
    vacated = np.isin(_pair_keys(facts), unlinked)
    for own in (edges, reverse(edges)):
        vacated |= (index.answer_counts(own) == 0) & (fold.answers.answer_counts(own) > 0)
    return Unlabelled(
        fact_features(found, pairs, prior),
        -np.log(rate[wanted]),
        true,
        edges,
        np.where(vacated & ~true, _VACATED, 1),
        graph.patterns.has_twin(facts, ALWAYS, index),
        np.zeros(len(edges)),
    )


def _unlinked_pairs(fold: Fold) -> np.ndarray:
    """The heads and tails that only held-out facts join."""
    facts = fold.evidence.graph.facts
    near = facts[np.isin(facts[:, 0], fold.held_out[:, 0])]
    return np.setdiff1d(_pair_keys(fold.held_out), _pair_keys(near))


def _pair_keys(facts: np.ndarray) -> np.ndarray:
    return pair_keys(facts[:, 0], facts[:, 2])
