"""Fitting the triple scorer: held-out facts against unknown ones that were drawn at known rates.

Unknown facts are far too many to list, so the plausible ones are drawn most often. Each row's
offset takes its rate out again, which leaves the density over all facts (noise-contrastive
estimation).
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from kenner.core.query_prior import QueryPrior
from kenner.learn.linear import fit_weights
from kenner.learn.losses import BinaryExamples
from kenner.learn.process_group import distributed_map
from kenner.methods.ensemble.ranking.examples import Fold
from kenner.methods.ensemble.ranking.noise import draw_answers
from kenner.methods.ensemble.ranking.scorer import Scorer, TreeSettings, boost, linear_columns
from kenner.methods.ensemble.ranking.triple_scorer import (
    ANSWERED,
    BIAS,
    QUERY_CHANCE,
    TripleScorer,
    fact_features,
    feature_names,
)
from kenner.methods.ensemble.sources.base import Pairs
from kenner.support.parallel import slices
from kenner.support.progress import Deadline, track

_QUERIES_A_FACT = 2  # drawn for each held-out fact
_ANSWERS_A_QUERY = 10
_FACTS_FOR_TREES, _PARTS = 400, 3
_CORNER_QUANTILES = (0.1, 0.5, 0.8, 0.92, 0.97)  # of the held-out facts' scores
_FAR = 50.0


def fit_triple_scorer(
    folds: list[Fold],
    backwards: np.ndarray,
    warm: bool,
    most_facts: int,
    seed: int,
    deadline: Deadline,
) -> TripleScorer:
    feature_set = folds[0].evidence.feature_set(warm)
    names = feature_names(feature_set)
    prior = {**feature_set.prior_weights, QUERY_CHANCE: 1.0, ANSWERED: -2.0, BIAS: -3.0}
    rows = _gather(folds, backwards, warm, most_facts, seed, deadline.share(0.7))
    if rows is None:
        return TripleScorer(Scorer(prior))
    settings = TreeSettings(most=200, leaves=31, rate=0.1, seed=seed)
    scorer, scores = cross_fitted(
        prior, names, rows, settings, deadline, "Fitting the triple scorer"
    )
    return TripleScorer(scorer, _calibrate(scores, rows))


def cross_fitted(
    prior: dict[str, float],
    names: tuple[str, ...],
    rows: BinaryExamples,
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
    if min(rows.true.sum(), (~rows.true).sum()) < _FACTS_FOR_TREES:
        return start, scores

    part = _parts(rows, names)
    forests: list[str] = []
    for own in range(_PARTS):
        learning, unseen = rows.select(part != own), rows.select(part == own)
        time = deadline.share(1 / (_PARTS - own))
        scorer = boost(start, names, learning, unseen, settings, time, description)
        scores[part == own] = scorer(unseen.features, names)
        forests += scorer.forests
    return Scorer(start.weights, names, forests), scores


def _parts(rows: BinaryExamples, names: tuple[str, ...]) -> np.ndarray:
    """A fold for each row. The rows of one query share its chance, and so stay together."""
    key = rows.features[:, [names.index(QUERY_CHANCE), names.index("structure.asked_degree")]]
    query = np.unique(key, axis=0, return_inverse=True)[1].ravel()
    return (np.random.default_rng(0).permutation(query.max() + 1) % _PARTS)[query]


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


def _gather(
    folds: list[Fold],
    backwards: np.ndarray,
    warm: bool,
    most_facts: int,
    seed: int,
    deadline: Deadline,
) -> BinaryExamples | None:
    jobs: list[tuple[float, Callable[[np.random.Generator], BinaryExamples]]] = []
    rng = np.random.default_rng(seed)
    for fold in folds:
        query_prior = fold.query_prior(backwards)
        edges = query_prior.edges(rng.permutation(fold.held_out)[: most_facts // len(folds)])
        drawn = query_prior.draw(round(len(edges) * _QUERIES_A_FACT), rng)
        edges, drawn = fold.covered(warm, edges), fold.covered(warm, drawn)
        # Both kinds come in as many batches, so that a deadline keeps their proportion.
        size = max(1, int(fold.evidence.feature_set(warm).batch_size / (1 + _QUERIES_A_FACT)))
        parts = slices(len(edges), size)
        for n, (part, queries) in enumerate(
            zip(parts, np.array_split(drawn, len(parts) or 1), strict=False)
        ):
            jobs.append(
                (n / len(parts), partial(_rows, fold, query_prior, warm, edges[part], queries))
            )
    jobs.sort(key=lambda job: job[0])
    numbers = deadline.limit(range(len(jobs)))
    done = distributed_map(
        lambda n: jobs[n][1](np.random.default_rng([seed, n])),
        numbers,
        BinaryExamples,
        for_all=False,
    )
    gathered = list(track(done, "Gathering unknown facts", len(jobs)))
    return BinaryExamples.joined(gathered) if gathered else None


def _rows(
    fold: Fold,
    query_prior: QueryPrior,
    warm: bool,
    true_edges: np.ndarray,
    drawn: np.ndarray,
    rng: np.random.Generator,
) -> BinaryExamples:
    """A row for each held-out edge, and rows for unknown answers to the drawn queries."""
    queries = np.concatenate([true_edges[:, :2], drawn])
    found = fold.examine(warm, queries, rng)
    answers, chances = draw_answers(found, true_edges[:, 2], _ANSWERS_A_QUERY, rng)
    is_true = np.arange(len(queries)) < len(true_edges)
    rows = np.arange(len(queries))[:, None]
    every = np.column_stack([np.repeat(queries, answers.shape[1], axis=0), answers.ravel()])
    unknown = ~found.batch.filtered[rows, answers] & ~fold.answers.holds(every).reshape(
        answers.shape
    )
    wanted = np.where(is_true[:, None], np.arange(answers.shape[1]) == 0, unknown)
    pairs = Pairs.of(answers, wanted)
    rate = _QUERIES_A_FACT * _ANSWERS_A_QUERY * query_prior.chance(queries)[:, None] * chances
    return BinaryExamples(
        fact_features(found, pairs, query_prior), -np.log(rate[wanted]), is_true[pairs.query]
    )
