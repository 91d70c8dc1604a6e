"""How likely a single fact is, assuming nothing about its query.

Its score is a log *density*: the chance that a missing fact, picked at random, is this one, were
there so few that none is certain. If the graph lacks m facts, its odds are m times that.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from kenner.core.completeness import COMPLETENESS, Completeness
from kenner.core.query_prior import QueryPrior
from kenner.io.schema import As, Maybe, Record
from kenner.methods.ensemble.feature_set import CandidateBatch, FeatureSet
from kenner.methods.ensemble.ranking.adaptation import second_stage_inputs
from kenner.methods.ensemble.ranking.added_density import ADDED_DENSITY, AddedDensity
from kenner.methods.ensemble.ranking.scorer import SCORER, Scorer
from kenner.methods.ensemble.sources.base import Pairs
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import track

# Saved scorers know their features by these names.
QUERY_CHANCE, ANSWERED = "judge.log_question_chance", "judge.answered"
DENSITY, BIAS = "judge.density", "judge.bias"
_ANSWERS_AT_ONCE = 500  # a query with more is examined again, to bound the memory of a batch


@dataclass(frozen=True, eq=False)
class TripleScorer:
    density: Scorer
    # A rising broken line from the scorer's output to the log density: its corners' x, then y.
    # None if there was too little data.
    calibration: tuple[list[float], list[float]] | None = None
    # Log odds of true against false, if facts known to be false were given.
    classifier: Scorer | None = None

    completeness: Completeness | None = None  # that it was fitted under
    added: AddedDensity | None = None  # if an earlier export showed what curators add

    def log_densities(self, features: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
        return self._calibrated(self.density(features, names))

    def _calibrated(self, scores: np.ndarray) -> np.ndarray:
        return scores if self.calibration is None else np.interp(scores, *self.calibration)

    def assess(
        self, features: np.ndarray, names: tuple[str, ...], relations: np.ndarray
    ) -> np.ndarray:
        """(facts, 2): a score, and the log density. A fact like the false ones has less."""
        raw = self.density(features, names)
        score = densities = at_random = self._calibrated(raw)
        if self.added is not None:
            inputs = second_stage_inputs(features, raw)
            score = densities = self.added.mixed(at_random, inputs, names, relations)
        if self.classifier is not None:
            score = self.classifier(*with_density(features, names, at_random))
            densities = densities + np.minimum(log_expit(score) + np.log(2), 0)
        return np.column_stack([score, densities + (np.nan if self.calibration is None else 0)])


TRIPLE_SCORER = Record(
    TripleScorer,
    {
        "density": SCORER,
        "calibration": Maybe(([float], [float])),
        "verdict": As("classifier", Maybe(SCORER)),
        "completeness": Maybe(COMPLETENESS),
        "added": Maybe(ADDED_DENSITY, omitted=True),
    },
)


def feature_names(feature_set: FeatureSet) -> tuple[str, ...]:
    return (*feature_set.features, QUERY_CHANCE, ANSWERED, BIAS)


def fact_features(found: CandidateBatch, pairs: Pairs, query_prior: QueryPrior) -> np.ndarray:
    queries = found.batch.queries
    answered = query_prior.index.answer_counts(queries) > 0
    columns = [np.log(query_prior.chance(queries)), answered, np.ones(len(queries))]
    own = np.stack(columns, axis=1, dtype=np.float32)[pairs.query]
    return np.hstack([found.features(pairs), own])


def with_density(
    features: np.ndarray, names: tuple[str, ...], log_densities: np.ndarray
) -> tuple[np.ndarray, tuple[str, ...]]:
    return np.column_stack([features, log_densities.astype(np.float32)]), (*names, DENSITY)


def map_edges(
    feature_set: FeatureSet,
    edges: np.ndarray,
    use: Callable[[CandidateBatch, Pairs], np.ndarray],
    out: np.ndarray,
) -> np.ndarray:
    """Examine `edges` batch by batch, and fill `out` with the row that `use` gives for each."""

    def work(batch: tuple[np.ndarray, np.ndarray, Pairs]) -> tuple[np.ndarray, np.ndarray]:
        places, queries, pairs = batch
        return places, use(feature_set.examine(queries), pairs)

    batches = _batches(edges, feature_set.batch_size)
    for places, rows in track(parallel_map(work, batches), "Scoring facts", len(batches)):
        out[places] = rows
    return out


def _batches(edges: np.ndarray, size: int) -> list[tuple[np.ndarray, np.ndarray, Pairs]]:
    """Edges grouped so that each query is examined once: their places, queries and answers."""
    order = np.lexsort((edges[:, 1], edges[:, 0]))
    opens = np.count_nonzero(np.diff(edges[order, :2], axis=0, prepend=-1), axis=1) > 0
    opens[::_ANSWERS_AT_ONCE] = True
    first = np.append(np.flatnonzero(opens), len(order))
    batches = []
    for part in slices(len(first) - 1, size):
        own = first[part.start : part.stop + 1]
        places = order[own[0] : own[-1]]
        pairs = Pairs(own - own[0], edges[places, 2].astype(np.int32))
        batches.append((places, edges[order[own[:-1]], :2], pairs))
    return batches
