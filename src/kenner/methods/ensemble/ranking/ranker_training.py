"""Fitting a ranker and its calibration on folds of held-out facts."""

from dataclasses import replace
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
from kenner.methods.ensemble.ranking.ranker import LIKENESS, Ranker, calibrate
from kenner.methods.ensemble.ranking.scorer import Scorer, TreeSettings, boost, linear_columns
from kenner.support.parallel import slices
from kenner.support.progress import Deadline, task, track

# To fit more than linear terms; for trees beside a perceptron; for larger trees.
_ENOUGH_QUERIES, _QUERIES_FOR_BOTH, _MANY_QUERIES = 500, 1500, 16_000
_QUERIES_A_TREE, _TREES = 80, (40, 320)
SCHEDULE = Schedule(epochs=4, rate=4e-3, decay=1.5, relation_decay=2, batch=96)
_FOR_MANY = replace(SCHEDULE, epochs=8, decay=0.3, relation_decay=1)  # they outweigh the start
_DESCRIPTION = "Fitting the ranker"
_ROWS_FOR_WEIGHTS = 60_000
_PRIOR_STIFFNESS = 5.0
_FACTS_TO_TEACH = 6  # held out, of one relation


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
    linear = partial(fit_linear, prior, names)

    def with_trees(most: int, tree_rate: float) -> Scorer:
        trees = TreeSettings(most, 63 if n_queries > _MANY_QUERIES else 31, tree_rate, seed)
        return boost(linear(learning), names, learning, rows[STOP], trees, deadline, _DESCRIPTION)

    if pretrained is None:
        scorer = with_trees(320, 0.1) if n_queries >= _ENOUGH_QUERIES else linear(learning)
    elif n_queries < _ENOUGH_QUERIES:
        scorer = FineTuning(pretrained, names, learning, linear).start
    else:
        schedule = _FOR_MANY if n_queries > _MANY_QUERIES else SCHEDULE
        with task(_DESCRIPTION, 1):
            scorer = FineTuning(pretrained, names, learning, linear).tuned(
                slice(None), schedule, seed, deadline.share(0.4)
            )
        if n_queries >= _QUERIES_FOR_BOTH:
            most = int(np.clip(n_queries / _QUERIES_A_TREE, *_TREES))
            scorer = _mean(scorer, with_trees(most, 0.1 if n_queries > _MANY_QUERIES else 0.15))
    calibration = calibrate(scorer, names, RankerExamples.joined([*rows.values()]))
    leans = n_queries >= _ENOUGH_QUERIES and LIKENESS in names
    return Ranker(scorer, calibration, rate, untaught=_untaught(folds) if leans else ())


def _untaught(folds: list[Fold]) -> list[int]:
    """Where the commoner relations are random, the ranker would treat these as random too."""
    relations = np.concatenate([fold.held_out[:, 1] for fold in folds])
    counts = np.bincount(relations, minlength=len(folds[0].evidence.graph.relations))
    return np.flatnonzero(counts < _FACTS_TO_TEACH).tolist()


def _mean(neural: Scorer, boosted: Scorer) -> Scorer:
    """Trees err where a perceptron does not, so their mean is better than either."""
    if not boosted.forests:
        return neural
    weights = {name: (own + boosted.weights[name]) / 2 for name, own in neural.weights.items()}
    return replace(boosted, weights=weights, perceptrons=neural.perceptrons)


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
