"""Fitting a ranker and its calibration on folds of held-out facts."""

from functools import partial

import numpy as np

from kenner.learn.linear import fit_weights
from kenner.learn.process_group import distributed_map
from kenner.methods.ensemble.ranking.examples import (
    LEARN,
    STOP,
    Fold,
    RankerExamples,
    ranking_examples,
)
from kenner.methods.ensemble.ranking.fine_tuning import FineTuning, untuned
from kenner.methods.ensemble.ranking.perceptron import Perceptrons
from kenner.methods.ensemble.ranking.perceptron_training import Schedule
from kenner.methods.ensemble.ranking.ranker import Ranker, calibrate
from kenner.methods.ensemble.ranking.scorer import Scorer, TreeSettings, boost, linear_columns
from kenner.support.parallel import slices
from kenner.support.progress import Deadline, task, track

# To fit more than linear terms; to add trees to a perceptron; for larger trees.
_ENOUGH_QUERIES, _QUERIES_FOR_STACKING, _MANY_QUERIES = 500, 2000, 16_000
_QUERIES_A_TREE, _STACKED_TREES = 200, (20, 90)
SCHEDULE = Schedule(epochs=4, rate=4e-3, decay=1.5, relation_decay=2, batch=96)
_DESCRIPTION = "Fitting the ranker"
_ROWS_FOR_WEIGHTS = 60_000
_PRIOR_STIFFNESS = 5.0


def fit_ranker(
    folds: list[Fold],
    warm: bool,
    most_queries: int,
    rate: float,
    seed: int,
    deadline: Deadline,
    pretrained: Perceptrons | None = None,
) -> Ranker:
    """In a process group, only the leader's result counts."""
    feature_set = folds[0].evidence.feature_set(warm)
    names, prior = feature_set.features, feature_set.prior_weights
    rows = gather(folds, warm, most_queries, seed, deadline.share(0.6))
    if LEARN not in rows:
        return Ranker(untuned(prior, pretrained, names) if pretrained else Scorer(prior))
    n_queries = int(rows[LEARN].opens.sum()) if STOP in rows else 0
    # A few linear weights cannot overfit, so where nothing else is fitted every query serves.
    learning = rows.pop(LEARN) if n_queries >= _ENOUGH_QUERIES else rows[LEARN]
    if pretrained is None:
        scorer, scores, most_trees = fit_linear(prior, names, learning), None, 320
    else:
        scorer, scores = _fine_tuned(pretrained, prior, names, learning, n_queries, seed, deadline)
        most_trees = int(np.clip(n_queries / _QUERIES_A_TREE, *_STACKED_TREES))
    if n_queries >= (_QUERIES_FOR_STACKING if pretrained else _ENOUGH_QUERIES):
        leaves = 63 if n_queries > _MANY_QUERIES else 31
        trees = TreeSettings(most_trees, leaves, 0.15 if pretrained else 0.1, seed)
        scorer = boost(scorer, names, learning, rows[STOP], trees, deadline, _DESCRIPTION, scores)
    return Ranker(scorer, calibrate(scorer, names, RankerExamples.joined([*rows.values()])), rate)


def _fine_tuned(
    pretrained: Perceptrons,
    prior: dict[str, float],
    names: tuple[str, ...],
    rows: RankerExamples,
    n_queries: int,
    seed: int,
    deadline: Deadline,
) -> tuple[Scorer, np.ndarray]:
    tuning = FineTuning(pretrained, names, rows, partial(fit_linear, prior, names))
    if n_queries < _ENOUGH_QUERIES:
        return tuning.start, tuning.start_scores
    with task(_DESCRIPTION, 1):
        return tuning.tuned(slice(None), SCHEDULE, seed, deadline.share(0.5))


def gather(
    folds: list[Fold], warm: bool, most_queries: int, seed: int, deadline: Deadline
) -> dict[int, RankerExamples]:
    jobs = []
    covered = [fold.covered(warm, fold.queries) for fold in folds]
    quota = _fair_quota([len(queries) for queries in covered], most_queries)
    for fold, queries in zip(folds, covered, strict=True):
        # Calibration is on whole folds: in a part, more of the missing facts count as wrong.
        for use, asked in [*((LEARN, part) for part in fold.parts or [fold]), (STOP, fold)]:
            own = queries[:quota][queries[:quota, 2] == use]
            own = own[asked.answers.answer_counts(own) > 0]
            batches = slices(len(own), asked.evidence.feature_set(warm).batch_size)
            jobs += [(n / len(batches), use, asked, own[part]) for n, part in enumerate(batches)]
    jobs.sort(key=lambda job: job[0])  # interleaved, so that a deadline cuts every use alike

    thin = sum(len(job[3]) for job in jobs if job[1] == LEARN) >= _ENOUGH_QUERIES

    def work(number: int) -> RankerExamples:
        _, use, fold, queries = jobs[number]
        rng = np.random.default_rng([seed, number]) if thin and use == LEARN else None
        return ranking_examples(fold, warm, queries, rng)

    done = distributed_map(work, deadline.limit(range(len(jobs))), RankerExamples, for_all=False)
    gathered: dict[int, list[RankerExamples]] = {}
    for number, part in enumerate(track(done, "Gathering evidence", len(jobs))):
        gathered.setdefault(jobs[number][1], []).append(part)
    return {use: RankerExamples.joined(gathered.pop(use)) for use in list(gathered)}


def _fair_quota(sizes: list[int], total: int) -> int:
    """The most that any one may take, when what the small ones leave goes to the others."""
    for done, size in enumerate(sorted(sizes)):
        if size > (quota := total // (len(sizes) - done)):
            return quota
        total -= size
    return max(sizes)


def fit_linear(
    prior_weights: dict[str, float], names: tuple[str, ...], rows: RankerExamples
) -> Scorer:
    first = rows.first
    rows = rows.select(slice(first[first <= _ROWS_FOR_WEIGHTS][-1]))
    columns = linear_columns(rows.features, names, prior_weights)
    weights = fit_weights(columns, rows.loss, np.array([*prior_weights.values()]), _PRIOR_STIFFNESS)
    return Scorer(dict(zip(prior_weights, weights.tolist(), strict=True)))
