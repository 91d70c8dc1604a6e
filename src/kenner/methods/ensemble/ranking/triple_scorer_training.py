"""Fitting the triple scorer, in two passes: the first finds how much each relation lacks."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from kenner.core.completeness import Completeness, Trial, estimate, yet_to_add
from kenner.evaluation.splits import query_parts
from kenner.graph.facts import as_facts
from kenner.graph.graph import Graph
from kenner.learn.linear import fit_weights
from kenner.learn.losses import BinaryExamples
from kenner.methods.ensemble.feature_set import FeatureSet
from kenner.methods.ensemble.ranking.adaptation import fit_adaptation, second_stage_inputs
from kenner.methods.ensemble.ranking.added_density import AddedDensity
from kenner.methods.ensemble.ranking.examples import LikelyMissing
from kenner.methods.ensemble.ranking.scorer import Scorer, TreeSettings, boost, linear_columns
from kenner.methods.ensemble.ranking.triple_scorer import (
    ANSWERED,
    BIAS,
    QUERY_CHANCE,
    TripleScorer,
    feature_names,
)
from kenner.methods.ensemble.ranking.unlabelled import Unlabelled
from kenner.support.progress import Deadline

PARTS = 3  # of the queries
_FACTS_FOR_TREES = 400
_FIRST_SHARE = 0.002  # taken to be missing in the first pass
_FEW = 0.1  # facts yet to be added, for each that was, while their density is fitted
_CORNER_QUANTILES = (0.03, 0.1, 0.3, 0.6, 0.9)  # of the held-out facts' scores
_FAR, _NEVER = 50.0, 1e-30
_DESCRIPTION = "Fitting the triple scorer"


def fit_triple_scorer(
    rows: Unlabelled | None,
    feature_set: FeatureSet,
    graph: Graph,
    completeness: Completeness | None,
    seed: int,
    deadline: Deadline,
) -> tuple[TripleScorer, LikelyMissing]:
    """Also the drawn facts that are probably true. `completeness` spares the first pass."""
    names = feature_names(feature_set)
    prior = {**feature_set.prior_weights, QUERY_CHANCE: 1.0, ANSWERED: -2.0, BIAS: -3.0}
    if rows is None:
        return TripleScorer(Scorer(prior)), LikelyMissing()
    part, relations = query_parts(rows.edges, PARTS), rows.edges[:, 1] // 2
    if completeness is None:
        rows.log_missing[:] = np.log(_FIRST_SHARE * len(graph.facts))
        quick = TreeSettings(most=40, leaves=31, rate=0.25, seed=seed)
        scores = cross_fitted(prior, names, rows, part, quick, deadline.share(0.3), _DESCRIPTION)[1]
        completeness = estimate(graph, _trial(rows, scores, graph))
    rows.log_missing[:] = np.log(completeness.of(relations).share * len(graph.facts))
    settings = TreeSettings(most=200, leaves=31, rate=0.1, seed=seed)
    # Rivals of a vacated place show best which answers are wrong, so here they count in full.
    even = replace(rows, weight=np.ones(len(rows)))
    scorer, scores = cross_fitted(prior, names, even, part, settings, deadline, _DESCRIPTION)
    calibration = _calibrate(scores, rows)
    chances = expit(np.interp(scores, *calibration) + rows.log_missing)
    drawn = ~rows.true & (rows.weight == 1)
    likely = LikelyMissing.of(as_facts(rows.edges[drawn]), chances[drawn])
    return TripleScorer(scorer, calibration, None, completeness), likely


def with_additions(
    first: TripleScorer,
    rows: Unlabelled,
    names: tuple[str, ...],
    graph: Graph,
    seed: int,
    deadline: Deadline,
) -> TripleScorer:
    """Also expecting more facts like the added ones, which are those held out in `rows`."""
    before, n_added = first.completeness, int(rows.true.sum())
    if before is None or not n_added:
        return first
    inputs = second_stage_inputs(rows.features, first.density(rows.features, names))
    rows = replace(rows, features=inputs, log_missing=np.full(len(rows), np.log(_FEW * n_added)))
    part, scores = query_parts(rows.edges, PARTS), np.empty(len(rows))
    for own in range(PARTS):
        unseen = fit_adaptation(rows.select(part != own), names, seed, deadline.share(0.25))
        scores[part == own] = unseen.of_inputs(inputs[part == own], names)
    expected, most = n_added * yet_to_add(_trial(rows, scores, graph))
    # (relations + 1,) each one's part of the additions, over its facts
    parts = np.bincount(rows.edges[rows.true, 1] // 2, minlength=len(before.share)) / n_added
    parts /= np.maximum(before.n_facts, 1)
    after = replace(before, share=before.share + expected * parts, high=before.high + most * parts)
    added = AddedDensity(
        fit_adaptation(rows, names, seed, deadline),
        _calibrate(scores, rows),
        before.share / after.share,
        np.where(parts > 0, expected / len(graph.facts) / after.share, _NEVER),
    )
    return replace(first, completeness=after, added=added)


def cross_fitted(
    prior: dict[str, float],
    names: tuple[str, ...],
    rows: BinaryExamples,
    part: np.ndarray,
    settings: TreeSettings,
    deadline: Deadline,
    description: str,
) -> tuple[Scorer, np.ndarray]:
    """The mean of cross-fitted forests, and each row's score by the one that did not learn it."""
    columns = linear_columns(rows.features, names, prior)
    stiffness = np.array([0.01 if name == BIAS else 3.0 for name in prior])
    # Few odd queries are drawn, so it is laid down that the odder one is, the less it lacks.
    lowest = [1.0 if name == QUERY_CHANCE else None for name in prior]
    weights = fit_weights(columns, rows.loss, np.array([*prior.values()]), stiffness, lowest)
    start = Scorer(dict(zip(prior, weights.tolist(), strict=True)))
    scores = start(rows.features, names)
    if min(rows.true.sum(), (~rows.true).sum()) < _FACTS_FOR_TREES or len({*part}) < PARTS:
        return start, scores
    forests: list[str] = []
    for own in range(PARTS):
        learning, unseen = rows.select(part != own), rows.select(part == own)
        time = deadline.share(1 / (PARTS - own))
        scorer = boost(start, names, learning, unseen, settings, time, description)
        scores[part == own] = scorer(unseen.features, names)
        forests += scorer.forests
    return Scorer(start.weights, names, forests), scores


def _trial(rows: Unlabelled, scores: np.ndarray, graph: Graph) -> Trial:
    """Twins that are always stored together are missing together, so a lone one shows nothing."""
    n_held_out, used = rows.true.sum(), ~rows.has_twin
    own = replace(rows, features=rows.features[:, :0]).select(used)
    draws = n_held_out * np.exp(-own.offset)
    share = n_held_out / len(graph.facts)
    return Trial(own.edges[:, 1] // 2, scores[used], own.true, own.weight, draws, share)


def _calibrate(scores: np.ndarray, rows: BinaryExamples) -> tuple[list[float], list[float]]:
    """A broken line bends the top down, where the highest scores are partly luck."""
    inner = np.unique(np.quantile(scores[rows.true], _CORNER_QUANTILES))
    corners = np.concatenate([[inner[0] - _FAR], inner, [inner[-1] + _FAR]])

    def columns(x: np.ndarray) -> np.ndarray:
        ramps = np.clip(x[:, None], corners[:-1], corners[1:]) - corners[:-1]
        ramps[:, 0] -= _FAR
        return np.column_stack([ramps, np.ones(len(x))])

    identity = np.append(np.ones(len(corners) - 1), inner[0])
    lowest = [*[0.1] * (len(corners) - 1), None]
    weights = fit_weights(columns(scores), rows.loss, identity, 5.0, lowest)
    return corners.tolist(), (columns(corners) @ weights).tolist()
