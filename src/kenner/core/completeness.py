"""How many facts each relation lacks, as a share of those that it has.

Wherever a pattern holds, unknown facts stand to stored ones as that share plus the pattern's own
exceptions. Two kinds of pattern are counted: the facts that a method is surest of, and the
relations that nearly all of a kind have. Neither can tell a missing fact from an exception, so each
gives a likelihood, and the relations pool them as far as they agree.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.patterns import ALWAYS
from kenner.graph.requirements import Requirement, Requirements
from kenner.io.schema import As, Record, Via

_SHARES = np.geomspace(0.0005, 1, 56)
_PRIOR = 1 / (1 + (_SHARES / 0.45) ** 4)  # even in the logarithm, but few graphs lack half
_POOLED = np.array([0.3, 0.6, 0.9])  # the share of relations that lack as much as one another
_SPREAD = 0.12  # of the logarithms of their shares
_RANGE = 0.05, 0.95

_EXCEPTIONS = np.geomspace(0.0005, 300, 41)  # for each stored fact that fits a pattern
_BANDS = np.array([0.1, 0.2, 0.35, 0.5, 0.65, 0.8])  # of the held-out facts, from the surest down
_FLAT, _RISE = 0.1, 1.2  # from band to band: the chance of no more exceptions; else their log rise
_FEWEST_HELD_OUT, _MOST_TRUSTED = 10, 60  # facts of a relation; counts in a band
_CERTAIN, _STILL_CERTAIN = 0.15, 0.7  # that the first band has no exceptions; then, that the next
_LOST_IN_PAIRS = 0.2  # the odds that twins go missing together
_LUCKIEST = 4.0  # facts that one draw may stand for
# By the share of a kind that has a relation, the chance that all of it should.
_LAW_OF_ONE, _LAW_OF_SEVERAL = ([0.6, 0.72, 0.9], [0.02, 0.85, 0.97]), ([0.7, 0.8], [0.02, 0.7])
_LAWLESS_SPREAD = 2.0  # of the logarithm of how many lack it otherwise, for each that has one


@dataclass(frozen=True, eq=False)
class Completeness:
    """Each array is (relations + 1,). The last is for relations that came later."""

    share: np.ndarray
    low: np.ndarray
    high: np.ndarray
    n_facts: np.ndarray  # that each had at the time
    n_entities: int  # that the graph had

    def of(self, relations: np.ndarray) -> "Completeness":
        own = np.minimum(relations, len(self.share) - 1)
        columns = self.share, self.low, self.high, self.n_facts
        return Completeness(*(column[own] for column in columns), self.n_entities)  # type: ignore[call-arg]


COMPLETENESS = Record(
    Completeness,
    {
        **dict.fromkeys(("share", "low", "high"), Via([float], np.array)),
        "facts": As("n_facts", Via([int], np.array)),
        "entities": As("n_entities", int),
    },
)


class Trial(NamedTuple):
    """Held-out facts and a sample of unknown ones, scored alike. Each has a value a fact."""

    relation: np.ndarray
    score: np.ndarray
    is_held_out: np.ndarray
    weight: np.ndarray  # of an unknown fact: 1, or less if holding out made it plausible
    draws: np.ndarray  # how often the sample is expected to hold such a fact
    held_share: float  # the held-out facts, over the stored ones


def estimate(graph: Graph, trial: Trial | None = None) -> Completeness:
    """The posterior mean and 90% interval."""
    n_relations, patterns = len(graph.relations), graph.patterns
    likelihood = np.ones((n_relations + 1, len(_SHARES)))
    for own in Requirements(graph).all():
        likelihood[own.directed // 2] *= _required(own, patterns.is_functional(own.directed))
    sizes = np.bincount(graph.known[:, 1], minlength=n_relations + 1)
    for relation in range(n_relations):
        if (twinned := patterns.twin(relation).share) >= ALWAYS:
            # Facts that were lost one by one would have left more lone halves.
            lost = (_SHARES - (1 - twinned)).clip(min=0) * sizes[relation]
            likelihood[relation] *= np.exp(-lost) + _LOST_IN_PAIRS
    if trial is not None:
        counts = np.bincount(trial.relation[trial.is_held_out], minlength=n_relations)
        for relation in np.flatnonzero(counts >= _FEWEST_HELD_OUT).tolist():
            likelihood[relation] *= _banded(trial, trial.relation == relation)
    # Without a trial little bounds the share from above, so the prior has to.
    prior = _PRIOR if trial is not None else _PRIOR / np.sqrt(_SHARES)
    posterior = _pooled(
        likelihood / likelihood.max(axis=1, keepdims=True) + 1e-9, prior / prior.sum()
    )
    low, high = (_SHARES[(posterior.cumsum(axis=1) >= own).argmax(axis=1)] for own in _RANGE)
    share = posterior @ _SHARES
    low, high = np.minimum(low, share), np.maximum(high, share)
    return Completeness(share, low, high, sizes, len(graph.entities))


def yet_to_add(trial: Trial) -> np.ndarray:
    """For each added fact that the trial holds out, how many like it remain: the mean and the most.

    Beforehand, any number up to as many again is as likely as another.
    """
    posterior = _SHARES.copy()
    if trial.is_held_out.sum() >= _FEWEST_HELD_OUT:
        posterior *= _banded(trial._replace(held_share=1.0), np.ones(len(trial.score), bool))
    posterior /= posterior.sum()
    return np.array([posterior @ _SHARES, _SHARES[(posterior.cumsum() >= _RANGE[1]).argmax()]])


def _required(own: Requirement, is_functional: bool) -> np.ndarray:
    """The likelihood of each share. If nearly all have the relation, the others should too."""
    expected = (_SHARES[:, None] + _EXCEPTIONS) * (own.having_one + 1)
    lacking = own.size - own.having
    trust = 1 / (1 + lacking / (4 * _MOST_TRUSTED))
    logs = trust * (lacking * np.log(expected) - expected)
    law = np.interp(own.having / own.size, *(_LAW_OF_ONE if is_functional else _LAW_OF_SEVERAL))
    law *= min(2 * own.having_one / own.having, 1)
    prior = np.exp(-0.5 * (np.log(_EXCEPTIONS) / _LAWLESS_SPREAD) ** 2)
    prior *= (1 - law) / prior.sum()
    prior[:3] += law / 3
    likelihood = np.exp(logs - logs.max()) @ prior
    # That every entity has one of its several answers says little of the others.
    return np.asarray(likelihood + (0 if is_functional else 0.15 * likelihood[0]))


def _banded(trial: Trial, rows: np.ndarray) -> np.ndarray:
    """The likelihood of each share, from the unknown facts that score among the held-out ones.

    Exceptions grow from each band to the next. Only missing facts are as dense in all.
    """
    held, unknown = trial.score[rows & trial.is_held_out], rows & ~trial.is_held_out
    bars = -np.quantile(held, 1 - _BANDS)

    def by_band(scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(np.searchsorted(bars, -scores), weights, len(bars) + 1)[:-1]

    # A fact that is drawn in every fold is still one fact, and a rare draw must not swamp a band.
    coverage = min(np.median(trial.draws[rows & trial.is_held_out][-held <= bars[-1]]), 1)
    weights = trial.weight[unknown] * np.minimum(coverage / trial.draws[unknown], _LUCKIEST)
    state = np.full((len(_SHARES), len(_EXCEPTIONS)), (1 - _CERTAIN) / len(_EXCEPTIONS))
    state[:, 0] += _CERTAIN
    odds = (_SHARES[:, None] + _EXCEPTIONS) * coverage / trial.held_share
    for n_held, n_unknown in zip(
        by_band(held), by_band(trial.score[unknown], weights), strict=True
    ):
        trust = 1 / (1 + min(n_held, n_unknown) / _MOST_TRUSTED)
        logs = trust * (n_unknown * np.log(odds) - (n_unknown + n_held) * np.log1p(odds))
        seen = state * np.exp(logs - logs.max()) + 1e-100
        state = (seen / seen.sum()) @ _GROWTH
    return np.asarray(state.sum(axis=1))


def _growth() -> np.ndarray:
    """(exceptions, exceptions): from one band's to the next one's."""
    rise = np.log(_EXCEPTIONS / _EXCEPTIONS[:, None])
    chance = np.where(rise > 0, np.exp(-np.abs(rise) / _RISE), 0)
    chance *= (1 - _FLAT) / chance[0].sum()
    chance[:, -1] += 1 - _FLAT - chance.sum(axis=1)
    chance += _FLAT * np.eye(len(rise))
    chance[0] = np.append(
        _STILL_CERTAIN, np.full(len(rise) - 1, (1 - _STILL_CERTAIN) / (len(rise) - 1))
    )
    return np.asarray(chance)


_GROWTH = _growth()


def _pooled(likelihood: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """(relations, shares) posteriors. Each relation is near a common share, or on its own."""
    near = np.exp(-0.5 * (np.log(_SHARES / _SHARES[:, None]) / _SPREAD) ** 2)
    near /= near.sum(axis=1, keepdims=True)
    # (hypotheses, shares): a relation's prior, given the common share and how many keep to it.
    priors = np.vstack([pooled * near + (1 - pooled) * prior for pooled in _POOLED])
    evidence = likelihood @ priors.T  # (relations, hypotheses)
    logs = np.log(evidence).sum(axis=0) + np.log(np.tile(prior, len(_POOLED)))
    posterior = likelihood * ((np.exp(logs - logs.max()) / evidence) @ priors)
    return np.asarray(posterior / posterior.sum(axis=1, keepdims=True))
