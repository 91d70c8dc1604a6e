"""Choosing how much each part of a fitted ranker counts, on facts that may only choose settings.

Held-out facts are never quite like the missing ones, and the folds' evidence is rougher than the
final one. A handful of weights makes up for some of that, and is too few to remember any fact.
"""

from dataclasses import replace

import numpy as np

from kenner.learn.linear import fit_weights
from kenner.methods.ensemble.ranking.examples import Fold, RankerExamples, ranking_examples
from kenner.methods.ensemble.ranking.ranker import Ranker, calibrate
from kenner.methods.ensemble.ranking.scorer import Scorer, linear_columns
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import Deadline, track

_FEWEST_QUERIES, _MOST_QUERIES, _QUERY_CELLS = 500, 4000, 5e7  # cells: queries times entities
_STIFFNESS = 5.0
_CORRECTION = "correction"  # of the perceptron and the trees together


def reweighed(ranker: Ranker, fold: Fold, deadline: Deadline) -> Ranker:
    """The warm ranker, with the weights and calibration that suit the fold's held-out facts."""
    scorer, feature_set = ranker.scorer, fold.evidence.feature_set(True)
    most = int(np.clip(_QUERY_CELLS / len(fold.evidence.graph.entities), 2000, _MOST_QUERIES))
    queries = fold.covered(True, fold.queries)[:most]
    if len(queries) < _FEWEST_QUERIES or ranker.calibration is None:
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
    names, start = (*scorer.weights, _CORRECTION), np.array([*scorer.weights.values(), scorer.gain])
    fitted = fit_weights(rows.features, rows.loss, start, _STIFFNESS)
    weights = dict(zip(names, fitted.tolist(), strict=True))
    calibration = calibrate(Scorer(weights), names, rows)
    gain = weights.pop(_CORRECTION)
    scorer = replace(scorer, weights=weights, gain=gain)
    return replace(ranker, scorer=scorer, calibration=calibration)
