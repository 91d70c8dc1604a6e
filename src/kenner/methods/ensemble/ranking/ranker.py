"""Ordering every entity for a query, and saying how likely each is to be a missing answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kenner.io.schema import Maybe, Record
from kenner.learn.calibration import calibrated, fit_calibration
from kenner.methods.ensemble.feature_set import CandidateBatch
from kenner.methods.ensemble.ranking.adaptation import ADAPTATION, Adaptation
from kenner.methods.ensemble.ranking.examples import RankerExamples
from kenner.methods.ensemble.ranking.scorer import SCORER, Scorer
from kenner.methods.ensemble.sources.base import REST, Pairs

# The answers of entities that are near the asked one and named like it.
_VOTE, _NO_VOTE, _REST_SIZE = "names.near_vote_over_best", 0.02, 20
# How like the asked entity a candidate's other askers are, and what a standard deviation adds.
LIKENESS, _LEAN, _LEAST_SPREAD = "communities.mean_peer", 0.6, 0.01


@dataclass(frozen=True, eq=False)
class Ranker:
    scorer: Scorer
    # Weights for `calibrated`; None if there was too little data.
    calibration: Sequence[float] | None = None
    # For each known answer, how many more a query is expected to lack besides its one.
    rate: float = 0.0
    adaptation: Adaptation | None = None
    # The chance that a missing answer is unlike the held-out ones, so that only names point to it.
    hedge: float = 0.0
    # Relations with too few held-out facts to show whether the others' lessons hold for them.
    untaught: Sequence[int] = ()

    def scores(self, features: np.ndarray, names: Sequence[str]) -> np.ndarray:
        if self.adaptation is None:
            return self.scorer(features, names)
        return self.adaptation(self.scorer, features, names)

    def log_shares(self, found: CandidateBatch) -> np.ndarray:
        """(q, entities): the log of a softmax over the entities; -inf for the filtered ones."""
        pairs, softmax = found.candidates(), found.softmax
        features, query, rest = found.features(pairs), pairs.query, pairs.entity == REST
        scores = log_softmax(self.scores(features, found.names), pairs.first)
        if (leans := np.isin(found.batch.queries[:, 1] // 2, self.untaught)).any():
            lead = _standardised(features[:, found.names.index(LIKENESS)], np.exp(scores), query)
            leaning = log_softmax(scores + _LEAN * lead, pairs.first)
            scores = np.where(leans[query], leaning, scores)
        if self.hedge:
            votes = (features[:, found.names.index(_VOTE)] + _NO_VOTE) ** 2
            by_names = log_softmax(np.log(votes * np.where(rest, _REST_SIZE, 1)), pairs.first)
            scores = np.logaddexp(scores + np.log1p(-self.hedge), by_names + np.log(self.hedge))
        # Entities that are not candidates divide REST's share by their dense shares.
        log_rest = np.zeros(len(softmax.total))
        log_rest[query[rest]] = scores[rest]
        table = softmax.divide_rest(pairs, log_rest)
        table[query[~rest], pairs.entity[~rest]] = scores[~rest]
        table[found.batch.filtered] = -np.inf
        return table

    def answer_shares(self, log_shares: np.ndarray, row: np.ndarray, known: int) -> np.ndarray:
        """For some answers to a query that has this `row` and this many known answers."""
        if self.calibration is None:
            return np.full(len(log_shares), np.nan)
        return calibrated(self.calibration, log_shares, row.max(), known * self.rate)

    def source_shares(self, found: CandidateBatch, answer: int) -> dict[str, float]:
        """How far each source lifts an answer to one query above its average candidate."""
        rivals = found.candidates().entity
        rivals = rivals[rivals != REST][::8]  # SHAP values are slow, and a sample will do
        entities = np.append(rivals, answer).astype(np.int32)
        features = found.features(Pairs(np.array([0, len(entities)]), entities))
        if self.adaptation is None:
            parts = self.scorer.parts(features, found.names)
        else:
            parts = self.adaptation.parts(self.scorer, features, found.names)
        lifts = {source: float(part[-1] - part.mean()) for source, part in parts.items()}
        total = sum(map(abs, lifts.values())) or 1.0
        return {source: lift / total for source, lift in lifts.items()}


RANKER = Record(
    Ranker,
    {
        "scorer": SCORER,
        "calibration": Maybe([float]),
        "rate": float,
        "adaptation": Maybe(ADAPTATION, omitted=True),
        "hedge": Maybe(float, 0.0, omitted=True),
        "untaught": Maybe([int], (), omitted=True),
    },
)


def calibrate(scorer: Scorer, names: Sequence[str], rows: RankerExamples) -> list[float]:
    """Fit on whole queries that the scorer did not learn from, with or without a hit."""
    first = rows.first
    log_shares = log_softmax(scorer(rows.features, names), first)
    log_shares[rows.is_rest] = -1e3
    best = np.repeat(np.maximum.reduceat(log_shares, first[:-1]), np.diff(first))
    return fit_calibration(rows.true, log_shares, best, rows.crowd)


def _standardised(values: np.ndarray, shares: np.ndarray, query: np.ndarray) -> np.ndarray:
    """Within each query, among the candidates that hold its shares; 0 for a missing value."""
    given = ~np.isnan(values)
    values, shares = np.where(given, values, 0), shares * given + 1e-12

    def mean(own: np.ndarray) -> np.ndarray:
        return np.asarray(
            np.bincount(query, shares * own)[query] / np.bincount(query, shares)[query]
        )

    lead = (values - mean(values)) * given
    return np.asarray((lead / (np.sqrt(mean(lead**2)) + _LEAST_SPREAD)).clip(-2, 2))


def log_softmax(scores: np.ndarray, first: np.ndarray) -> np.ndarray:
    sizes = np.diff(first)
    starts, sizes = first[:-1][sizes > 0], sizes[sizes > 0]
    return scores - np.repeat(np.logaddexp.reduceat(scores, starts), sizes)
