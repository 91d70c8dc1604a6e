"""Fitting scorers of single facts on parts of the queries, so that each row has a fair score."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kenner.learn.linear import fit_weights
from kenner.learn.losses import BinaryExamples
from kenner.methods.ensemble.ranking.scorer import Scorer, TreeSettings, boost, linear_columns
from kenner.methods.ensemble.ranking.triple_scorer import BIAS, QUERY_CHANCE
from kenner.support.parallel import parallel_map, thread_count
from kenner.support.progress import Deadline

PARTS = 3  # of the queries
_FEWEST_FACTS = 400  # of either kind

Fitted = tuple[Scorer, np.ndarray]  # and its scores for some rows


def fit_linear(prior: dict[str, float], names: tuple[str, ...], rows: BinaryExamples) -> Scorer:
    columns = linear_columns(rows.features, names, prior)
    stiffness = np.array([0.01 if name == BIAS else 3.0 for name in prior])
    # Few odd queries are drawn, so it is laid down that the odder one is, the less it lacks.
    lowest = [1.0 if name == QUERY_CHANCE else None for name in prior]
    weights = fit_weights(columns, rows.loss, np.array([*prior.values()]), stiffness, lowest)
    return Scorer(dict(zip(prior, weights.tolist(), strict=True)))


def can_cross_fit(rows: BinaryExamples, part: np.ndarray) -> bool:
    """Whether there are enough rows for more than linear terms."""
    fewest = min(rows.true.sum(), (~rows.true).sum())
    return bool(fewest >= _FEWEST_FACTS and len(np.unique(part)) == PARTS)


def cross_fitted(
    fit: Callable[[np.ndarray, Deadline], Fitted], part: np.ndarray, deadline: Deadline
) -> Fitted:
    """The mean of scorers that each lack one part, and each row's score by the one that lacks it.

    `fit` takes a mask of the rows to learn from, and scores the others.
    """

    def without(own: int) -> Fitted:
        return fit(part != own, deadline.share(min(thread_count() / (PARTS - own), 1)))

    scorers, scores = [], np.empty(len(part))
    for own, (scorer, unseen) in enumerate(parallel_map(without, range(PARTS))):
        scorers.append(scorer)
        scores[part == own] = unseen
    mean = max(scorers, key=lambda scorer: len(scorer.forests))
    if mean.perceptrons:
        members = [one for own in scorers if own.perceptrons for one in own.perceptrons.members]
        mean = replace(mean, perceptrons=replace(mean.perceptrons, members=members))
    return replace(mean, forests=[forest for own in scorers for forest in own.forests]), scores


def boosted(
    start: Fitted,
    names: tuple[str, ...],
    rows: BinaryExamples,
    used: np.ndarray,
    settings: TreeSettings,
    deadline: Deadline,
    description: str,
) -> Fitted:
    """`start` has no trees yet, and comes with its scores for all the rows."""
    (scorer, scores), shifted = start, rows.shifted(start[1])
    unseen = shifted.select(~used)
    trees = boost(Scorer({}), names, shifted.select(used), unseen, settings, deadline, description)
    both = replace(scorer, tree_features=trees.tree_features, forests=trees.forests)
    return both, scores[~used] + trees(unseen.features, names)
