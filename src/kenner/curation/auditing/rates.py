"""How often each kind of slip was made in one graph, and so which of its facts are wrong.

Stored facts are a mixture of true ones and slips. True facts thin out where the network sees a
slip, and slips do not, so what is left there gives the rate. It is fitted by noise-contrastive
estimation, with planted slips as the noise. The odds of stored against planted are

    (true + the sum over kinds of rate * share of that kind) / planted.

The same fit corrects the network's ratios for this graph and each of its relations.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from kenner.curation.auditing.slips import KINDS, Slip
from kenner.learn.linear import minimise

PLANTED, STORED, KEPT, REJECTED = range(4)  # the last two were stored, and then judged by a person

# Gaussian priors on log scales. These are the means of the rates. A stale value looks so much like
# a true one that it takes more to believe in.
_LOG_RATES = np.repeat([{Slip.SECOND: -6.6, Slip.STALE: -9.5}.get(own, -7.2) for own in Slip], 2)
# Standard deviations of the rates: by kind, by relation, by both, and from weakest to strongest.
_KIND, _RELATION, _BOTH, _STRENGTH = 1.5, 0.4, 0.3, 3.0
# And of the corrections to the density of true facts.
_SHIFT, _KIND_SHIFT, _RELATION_SHIFT, _BOTH_SHIFT = 0.5, 0.3, 0.5, 0.5
_SLOPE, _RELATION_SLOPE = 0.15, 0.1
_CLEAR = 1.0  # facts with a lower log ratio say nothing of the rates
_TYPICAL = 2.0  # the log ratio about which slopes turn


class Examples(NamedTuple):
    log_ratios: np.ndarray  # (n, kinds), from the network
    relation: np.ndarray
    strength: np.ndarray  # from 0 to 1
    standing: np.ndarray  # PLANTED and so on

    @classmethod
    def joined(cls, *parts: "Examples") -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def select(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(*(column[rows] for column in self))


class Rates:
    def __init__(self, examples: Examples, n_relations: int, planted: float) -> None:
        """`planted` is how many slips of each kind were tried for each stored example."""
        is_judged = examples.standing >= KEPT
        is_telling = logsumexp(examples.log_ratios, axis=1) > _CLEAR
        examples, self._n_relations = examples.select(is_telling | is_judged), n_relations
        terms, standing = _Terms(examples, n_relations), examples.standing
        may_be_true, may_be_wrong = (np.isin(standing, [STORED, own]) for own in (KEPT, REJECTED))

        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            own = terms.densities(weights)
            true, wrong = own.true, own.slips.sum(axis=1)
            seen = true * may_be_true + wrong * may_be_wrong + planted * (standing == PLANTED)
            total = true + wrong + planted
            by_true, by_wrong = (1 / total - may / seen for may in (may_be_true, may_be_wrong))
            gradient = terms.gradient(own, by_true, by_wrong)
            return np.log(total / seen).sum() + weights @ weights / 2, gradient + weights

        self._weights = minimise(objective, terms.start, 150, tolerance=1e-8)

    def odds(self, examples: Examples) -> np.ndarray:
        """(n, kinds) of each being that slip, against its being true."""
        own = _Terms(examples, self._n_relations).densities(self._weights)
        return np.asarray(own.slips / own.true[:, None])


class _Densities(NamedTuple):
    """Each over the density of slips, were one of each kind tried for every fact."""

    true: np.ndarray  # (n,)
    slips: np.ndarray  # (n, kinds)


class _Terms:
    """Two log-linear models, of the rates and of the density of true facts.

    The weights are scaled so that each one's prior is the standard normal.
    """

    def __init__(self, examples: Examples, n_relations: int) -> None:
        relation, n = examples.relation, len(examples.relation)
        log_ratios = examples.log_ratios.astype(np.float64)
        self._doubt = logsumexp(log_ratios, axis=1)
        self._shares = np.exp(log_ratios - self._doubt[:, None])
        self._relation = sparse.csr_array((np.ones(n), relation, range(n + 1)), (n, n_relations))
        self._weakness = _STRENGTH * (0.5 - examples.strength)
        cells = (relation[:, None] * KINDS + np.arange(KINDS)).ravel()
        by_both = self._shares.ravel(), cells, KINDS * np.arange(n + 1)
        excess = self._doubt[:, None] - _TYPICAL
        self._true = sparse.hstack(
            [
                np.hstack([np.full((n, 1), _SHIFT), _SLOPE * excess]),
                _KIND_SHIFT * self._shares,
                _RELATION_SHIFT * self._relation,
                _RELATION_SLOPE * self._relation * excess,
                _BOTH_SHIFT * sparse.csr_array(by_both, (n, n_relations * KINDS)),
            ],
            format="csr",
        )
        self._cuts = np.cumsum([self._true.shape[1], 1, KINDS, n_relations])

    @property
    def start(self) -> np.ndarray:
        """With high rates, since a rate near 0 has no gradient."""
        weights = np.zeros(self._cuts[-1] + self._relation.shape[1] * KINDS)
        weights[self._cuts[1] : self._cuts[2]] = 1
        return weights

    def densities(self, weights: np.ndarray) -> _Densities:
        true, weak, kind, relation, both = np.split(weights, self._cuts)
        rates = _exp(
            _LOG_RATES
            + _KIND * kind
            + _RELATION * relation[:, None]
            + _BOTH * both.reshape(-1, KINDS)
        )
        return _Densities(
            _exp(self._true @ true - self._doubt),
            self._relation @ rates * _exp(weak * self._weakness)[:, None] * self._shares,
        )

    def gradient(self, own: _Densities, by_true: np.ndarray, by_wrong: np.ndarray) -> np.ndarray:
        """From the gradients by the densities of true facts and of wrong ones."""
        by_kind = own.slips * by_wrong[:, None]
        table = self._relation.T @ by_kind
        return np.hstack(
            [
                (own.true * by_true) @ self._true,
                by_kind.sum(axis=1) @ self._weakness,
                _KIND * table.sum(axis=0),
                _RELATION * table.sum(axis=1),
                _BOTH * table.ravel(),
            ]
        )


def _exp(logs: np.ndarray) -> np.ndarray:
    return np.exp(logs.clip(-60, 60))
