"""Learning from facts known to be false, on top of the triple scorer's density."""

from dataclasses import replace
from functools import partial

import numpy as np

from kenner.evaluation.splits import query_parts
from kenner.learn.losses import BinaryExamples
from kenner.methods.ensemble.ranking.cross_fitting import (
    PARTS,
    Fitted,
    boosted,
    can_cross_fit,
    cross_fitted,
    fit_linear,
)
from kenner.methods.ensemble.ranking.examples import Fold
from kenner.methods.ensemble.ranking.scorer import TreeSettings
from kenner.methods.ensemble.ranking.triple_scorer import (
    BIAS,
    DENSITY,
    TripleScorer,
    fact_features,
    feature_names,
    map_edges,
    with_density,
)
from kenner.support.progress import Deadline, notify

_FEWEST_FALSE, _MOST_FALSE = 20, 40_000
_TRUE_A_FALSE = 5  # at most
_FACTS_A_BATCH = 2000


def add_classifier(
    triple_scorer: TripleScorer,
    folds: list[Fold],
    backwards: np.ndarray,
    warm: bool,
    false: np.ndarray,
    seed: int,
    deadline: Deadline,
) -> TripleScorer:
    """Learn to tell held-out facts from `false` ones, as if both were equally common."""
    if len(false) < _FEWEST_FALSE:
        if warm:
            notify(f"Fewer than {_FEWEST_FALSE} false facts are too few to calibrate on.")
        return triple_scorer
    rng = np.random.default_rng(seed)
    names = feature_names(folds[0].evidence.feature_set(warm))

    asked: list[np.ndarray] = []

    def rows_of(fold: Fold, facts: np.ndarray, true: bool) -> BinaryExamples:
        query_prior, feature_set = fold.query_prior(backwards), fold.evidence.feature_set(warm)
        edges = fold.covered(warm, query_prior.edges(facts))
        use = partial(fact_features, query_prior=query_prior)
        features = map_edges(feature_set, edges, use, np.empty((len(edges), len(names)), "f4"))
        features, _ = with_density(features, names, triple_scorer.log_densities(features, names))
        asked.append(edges)
        return BinaryExamples(features, np.zeros(len(edges)), np.full(len(edges), true))

    # Each false fact is examined in one fold only, so that it is never on both sides of a split.
    false_shares = np.array_split(rng.permutation(false)[:_MOST_FALSE], len(folds))
    batches: list[tuple[Fold, np.ndarray, np.ndarray]] = []
    for fold, false_share in zip(folds, false_shares, strict=True):
        true_share = rng.permutation(fold.held_out)[: _TRUE_A_FALSE * len(false_share)]
        count = 1 + (len(true_share) + len(false_share)) // _FACTS_A_BATCH
        both = (np.array_split(share, count) for share in (true_share, false_share))
        batches += [(fold, true, untrue) for true, untrue in zip(*both, strict=True)]
    parts = []
    for fold, true, untrue in deadline.share(0.6).limit(batches):
        parts += [rows_of(fold, true, True), rows_of(fold, untrue, False)]
    rows = BinaryExamples.joined(parts)
    if rows.true.all() or not rows.true.any():
        return triple_scorer
    rows.offset[:] = np.log(rows.true.sum() / (~rows.true).sum())
    prior = {DENSITY: 0.5, BIAS: -0.5 * float(np.median(rows.features[:, -1]))}
    settings = TreeSettings(most=400, leaves=15, rate=0.04, seed=seed, forests=PARTS)
    names, part = (*names, DENSITY), query_parts(np.vstack(asked), PARTS)
    linear = fit_linear(prior, names, rows)
    scores = linear(rows.features, names)

    def fit(used: np.ndarray, time: Deadline) -> Fitted:
        return boosted(
            (linear, scores), names, rows, used, settings, time, "Learning from false facts"
        )

    scorer = cross_fitted(fit, part, deadline)[0] if can_cross_fit(rows, part) else linear
    return replace(triple_scorer, classifier=scorer)
