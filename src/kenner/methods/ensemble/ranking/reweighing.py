"""Choosing how much each part of a fitted ranker counts, on facts that may only choose settings.

Held-out facts are never quite like the missing ones, and the folds' evidence is rougher than the
final one. A handful of weights makes up for some of that, and is too few to remember any fact.
"""

from dataclasses import replace

import numpy as np

from kenner.learn.linear import fit_weights
from kenner.methods.ensemble.ranking.examples import Fold, RankerExamples, ranking_examples
from kenner.methods.ensemble.ranking.ranker import Ranker, log_softmax
from kenner.methods.ensemble.ranking.scorer import linear_columns
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import Deadline, track

_FEWEST_QUERIES, _MOST_QUERIES, _QUERY_CELLS = 500, 4000, 5e7  # cells: queries times entities
_STIFFNESS = 5.0
_FACTORS = np.geomspace(0.5, 2, 9)


def reweighed(ranker: Ranker, fold: Fold, deadline: Deadline) -> Ranker:
    """The warm ranker, with the weights that suit the fold's held-out facts."""
    scorer, feature_set = ranker.scorer, fold.evidence.feature_set(True)
    most = int(np.clip(_QUERY_CELLS / len(fold.evidence.graph.entities), 2000, _MOST_QUERIES))
    queries = fold.covered(True, fold.queries)[:most]
    if len(queries) < _FEWEST_QUERIES:
        return ranker
    correction = replace(scorer, weights={}, gain=1.0)

    def parts_of(batch: slice) -> RankerExamples:
        rows = ranking_examples(fold, True, queries[batch], None)
        given = rows.features, feature_set.features
        columns = linear_columns(*given, scorer.weights), correction(*given)
        return replace(rows, features=np.column_stack(columns))

    batches = slices(len(queries), feature_set.batch_size)
    done = parallel_map(parts_of, deadline.limit(batches))
    rows = RankerExamples.joined([*track(done, "Weighing the evidence", len(batches))])
    if rows.opens.sum() < _FEWEST_QUERIES:
        return ranker
    start = np.array([*scorer.weights.values(), scorer.gain])
    fitted = fit_weights(rows.features, rows.loss, start, _STIFFNESS)
    *weights, gain = (fitted * _sharpening(rows, start, fitted)).tolist()
    named = dict(zip(scorer.weights, weights, strict=True))
    return replace(ranker, scorer=replace(scorer, weights=named, gain=gain))


def _sharpening(rows: RankerExamples, before: np.ndarray, after: np.ndarray) -> float:
    """The factor that makes the first answers as sure as they were, so the calibration holds.

    True facts that nobody gave count as wrong in the fit, which would leave it too unsure.
    """

    def sureness(weights: np.ndarray) -> float:
        shares = np.exp(log_softmax(rows.features @ weights, rows.first)) * ~rows.is_rest
        return float(np.maximum.reduceat(shares, rows.first[:-1]).mean())

    wanted = sureness(before)
    return float(np.interp(wanted, [sureness(own * after) for own in _FACTORS], _FACTORS))
