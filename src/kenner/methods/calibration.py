"""Probabilities for a method that gives only scores. They never change a query's order.

A fact is true if its query lacks an answer, and if that answer is the fact's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from kenner.core.query_prior import QueryPrior
from kenner.core.rows import Scores, map_rows
from kenner.graph.graph import Graph
from kenner.io.schema import As, Record
from kenner.learn.calibration import calibrated, fit_calibration
from kenner.learn.linear import fit_weights
from kenner.learn.losses import logistic_loss

_QUERIES = 1200  # of each kind: held out, and drawn at random
_TOP, _SAMPLED = 100, 100  # scores kept of a row: its best, and a sample of the others


@dataclass(frozen=True)
class Calibration:
    sharpness: float  # the softmax is over the scores times this
    answer: Sequence[float]  # weights for `calibrated`
    rate: float  # further missing answers for each known one
    query: Sequence[float]  # weights of `_query_columns`: the log of a density

    def if_lacking(self, row: "Row", scores: np.ndarray) -> np.ndarray:
        """That answers with these scores are missing ones, if the query lacks one."""
        return row.chances(scores, self.sharpness, self.answer, self.rate)

    def log_densities(self, row: "Row", scores: np.ndarray, prior: float) -> np.ndarray:
        """That a missing fact, picked at random, is each of them. `prior` is the query's."""
        lacks = min(_query_columns(row, prior, self.sharpness) @ self.query, 0)
        return np.asarray(lacks + np.log(self.if_lacking(row, scores) + 1e-300))


CALIBRATION = Record(
    Calibration,
    {"sharpness": float, "answer": [float], "rate": float, "question": As("query", [float])},
)


class Row(NamedTuple):
    """A query's scores in brief: enough for their softmax at any sharpness."""

    open: np.ndarray  # of entities that are not settled, from the best down
    weight: np.ndarray  # how many entities each of those stands for
    known: np.ndarray  # of the stored answers

    @classmethod
    def of(cls, graph: Graph, query: np.ndarray, scores: np.ndarray) -> "Row":
        unsettled = scores[~graph.settled(query[None])[0]]
        return cls.summing(unsettled, scores[graph.index.answers(*query)])

    @classmethod
    def summing(cls, unsettled: np.ndarray, known: np.ndarray) -> "Row":
        ordered = np.sort(unsettled if len(unsettled) else known)[::-1].astype(float)
        others = len(ordered) - _TOP
        if others <= _SAMPLED:
            return cls(ordered, np.ones(len(ordered)), known)
        # Stretches that lengthen down the order, each represented by its middle.
        cuts = np.unique(np.geomspace(_TOP, len(ordered), _SAMPLED).round().astype(int))
        cuts = np.concatenate([np.arange(_TOP), cuts])
        return cls(ordered[(cuts[:-1] + cuts[1:] - 1) // 2], np.diff(cuts), known)

    def log_shares(self, scores: np.ndarray, sharpness: float) -> np.ndarray:
        total = self.weight @ np.exp(sharpness * (self.open - self.open[0]))
        return np.asarray(sharpness * (scores - self.open[0]) - np.log(total))

    def chances(
        self, scores: np.ndarray, sharpness: float, weights: Sequence[float], rate: float = 0
    ) -> np.ndarray:
        """That answers with these scores are missing ones, if the query lacks one."""
        log_shares = np.minimum(self.log_shares(scores, sharpness), 0)
        best = self.log_shares(self.open[:1], sharpness)[0]
        return calibrated(weights, log_shares, best, len(self.known) * rate, *self.standing(scores))

    def standing(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two measures of rank, which say more than the share where scores are no log odds."""
        rank = np.maximum(np.searchsorted(-self.open[:_TOP], -scores, side="right"), 1)
        return -np.log(rank), 1 / rank


class Example(NamedTuple):
    """A query that lacks answers."""

    row: Row
    answers: np.ndarray  # their scores


def calibrate(
    scores: Scores, graph: Graph, prior: QueryPrior, held_out: np.ndarray, rng: np.random.Generator
) -> Calibration:
    """`graph` lacks the facts `held_out`."""
    truth, n_entities = graph.index_of(held_out), len(graph.entities)
    queries = rng.permutation(truth.queries)[:_QUERIES]

    def example(query: np.ndarray, row: np.ndarray) -> Example:
        return Example(Row.of(graph, query, row), row[truth.answers(*query)])

    examples = map_rows(scores, queries, n_entities, example)
    rate = len(held_out) / len(graph.facts)
    sharpness, answer = calibrate_answers(examples, rate)

    # Noise-contrastive estimation: queries that lack an answer against ones drawn at known rates.
    lacking = np.flatnonzero(prior.directed_relations[queries[:, 1] // 2] == queries[:, 1])
    drawn = prior.draw(_QUERIES, rng)
    rows = [examples[number].row for number in lacking]
    rows += map_rows(scores, drawn, n_entities, partial(Row.of, graph))
    chances = prior.chance(np.concatenate([queries[lacking], drawn]))
    columns = np.array(
        [_query_columns(*pair, sharpness) for pair in zip(rows, chances, strict=True)]
    )
    # A held-out fact stands for this many of the sampled queries.
    sampled = len(held_out) * len(queries) / len(truth.queries)
    offset, true = np.log(sampled / (len(drawn) * chances)), np.arange(len(rows)) < len(lacking)
    weights = fit_weights(
        columns,
        lambda z: logistic_loss(z + offset, true),
        prior=np.array([1.0, 0, 0, 0, 0, 0]),
        stiffness=np.array([3, 0.3, 1, 3, 3, 0.01]),
        lowest=[1.0, None, None, None, None, None],  # the odder a query, the less it lacks
    )
    return Calibration(sharpness, answer, rate, weights.tolist())


def calibrate_answers(examples: list[Example], rate: float) -> tuple[float, list[float]]:
    """The sharpness under which the answers are likeliest, and weights for `calibrated`."""
    spread = np.mean([example.row.open[0] - example.row.open[-1] for example in examples]) + 1e-9

    def log_loss(log_sharpness: float) -> float:
        sharpness = np.exp(log_sharpness) / spread
        # Answers that a method did not reach, or all but missed, would flatten every softmax.
        shares = (row.log_shares(own[own > row.open[-1]], sharpness) for row, own in examples)
        return -sum(np.maximum(share, -20).sum() for share in shares)

    best = minimize_scalar(log_loss, bounds=(-2, 9), method="bounded", options={"xatol": 0.05})
    sharpness = float(np.exp(best.x) / spread)
    parts = []
    for row, answers in examples:
        top = row.open[:_TOP]
        # An answer that ties with others has its chance of being each of them.
        ties = [(top == score) / max(row.weight[row.open == score].sum(), 1) for score in answers]
        shares = row.log_shares(top, sharpness)
        crowd = len(row.known) * rate
        parts.append(np.broadcast_arrays(sum(ties), shares, shares[0], crowd, *row.standing(top)))
    return sharpness, fit_calibration(*np.hstack(parts))


def _query_columns(row: Row, chance: float, sharpness: float) -> np.ndarray:
    known = row.log_shares(row.known, sharpness)
    # How much of a softmax over all entities is left once the stored answers have their part.
    left = max(-np.logaddexp.reduce(known, initial=0.0), -20)
    best = row.log_shares(row.open[:1], sharpness)[0]
    return np.array([np.log(chance), len(known) > 0, np.log1p(len(known)), left, best, 1.0])
