"""Fitting the triple scorer, in two passes: the first finds how much each relation lacks."""

from dataclasses import replace
from functools import partial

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
from kenner.methods.ensemble.ranking.cross_fitting import (
    PARTS,
    boosted,
    can_cross_fit,
    cross_fitted,
    fit_linear,
)
from kenner.methods.ensemble.ranking.examples import LikelyMissing
from kenner.methods.ensemble.ranking.fine_tuning import FineTuning, untuned
from kenner.methods.ensemble.ranking.perceptron import Perceptrons
from kenner.methods.ensemble.ranking.perceptron_training import Schedule
from kenner.methods.ensemble.ranking.scorer import Scorer, TreeSettings
from kenner.methods.ensemble.ranking.triple_scorer import (
    ANSWERED,
    BIAS,
    QUERY_CHANCE,
    TripleScorer,
    feature_names,
)
from kenner.methods.ensemble.ranking.unlabelled import Unlabelled
from kenner.support.progress import Deadline, task

_SCHEDULE = Schedule(epochs=4, rate=4e-3, decay=3, relation_decay=3, batch=256)
_FIRST_SCHEDULE = replace(_SCHEDULE, epochs=2)
_FACTS_FOR_TREES = 800
_FIRST_SHARE = 0.002  # taken to be missing in the first pass
_FEW = 0.1  # facts yet to be added, for each that was, while their density is fitted
_CORNER_QUANTILES = (0.03, 0.1, 0.3, 0.6, 0.9)  # of the held-out facts' scores
_FAR, _NEVER = 50.0, 1e-30
_DESCRIPTION = "Fitting the triple scorer"


def prior_weights(feature_set: FeatureSet) -> dict[str, float]:
    return {**feature_set.prior_weights, QUERY_CHANCE: 1.0, ANSWERED: -2.0, BIAS: -3.0}


def fit_triple_scorer(
    rows: Unlabelled | None,
    feature_set: FeatureSet,
    pretrained: Perceptrons,
    graph: Graph,
    completeness: Completeness | None,
    seed: int,
    deadline: Deadline,
) -> tuple[TripleScorer, LikelyMissing]:
    """Also the drawn facts that are probably true. `completeness` spares the first pass."""
    names, prior = feature_names(feature_set), prior_weights(feature_set)
    if rows is None:
        return TripleScorer(untuned(prior, pretrained, names)), LikelyMissing()
    part, relations = query_parts(rows.edges, PARTS), rows.edges[:, 1] // 2

    def fitted(rows: Unlabelled, is_final: bool, time: Deadline) -> tuple[Scorer, np.ndarray]:
        tuning = FineTuning(pretrained, names, rows, partial(fit_linear, prior, names))
        if not can_cross_fit(rows, part):
            return tuning.start, tuning.start_scores

        def fit(used: np.ndarray, own_time: Deadline) -> tuple[Scorer, np.ndarray]:
            schedule = _SCHEDULE if is_final else _FIRST_SCHEDULE
            scorer = tuning.tuned(used, schedule, seed, own_time.share(0.5))
            scores = tuning.scores(scorer)
            if not is_final or rows.true.sum() < _FACTS_FOR_TREES:
                return scorer, scores[~used]
            trees = TreeSettings(most=25, leaves=31, rate=0.2, seed=seed, forests=PARTS)
            return boosted((scorer, scores), names, rows, used, trees, own_time, _DESCRIPTION)

        with task(_DESCRIPTION, 1):
            return cross_fitted(fit, part, time)

    if completeness is None:
        rows.log_missing[:] = np.log(_FIRST_SHARE * len(graph.facts))
        scores = fitted(rows, False, deadline.share(0.3))[1]
        completeness = estimate(graph, _trial(rows, scores, graph))
    rows.log_missing[:] = np.log(completeness.of(relations).share * len(graph.facts))
    # Rivals of a vacated place show best which answers are wrong, so here they count in full.
    scorer, scores = fitted(replace(rows, weight=np.ones(len(rows))), True, deadline)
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
