"""Fitting a ranker and its calibration on rounds of held-out facts."""

from dataclasses import replace

import numpy as np

from kenner.learn.linear import fit_weights
from kenner.learn.losses import RankingExamples
from kenner.learn.process_group import distributed_map
from kenner.methods.ensemble.ranking.examples import LEARN, STOP, Fold, contests
from kenner.methods.ensemble.ranking.perceptron import fit_perceptrons
from kenner.methods.ensemble.ranking.ranker import Ranker, calibrate
from kenner.methods.ensemble.ranking.scorer import Scorer, TreeSettings, boost, linear_columns
from kenner.support.parallel import slices
from kenner.support.progress import Deadline, track

_QUESTIONS_FOR_TREES, _QUESTIONS_FOR_PERCEPTRONS = 500, 2000
_ROWS_FOR_WEIGHTS = 150_000
_HUNCH_STIFFNESS = 5.0


def fit_ranker(
    rounds: list[Fold],
    warm: bool,
    most_questions: int,
    rate: float,
    seed: int,
    deadline: Deadline,
    neural: bool = False,
) -> Ranker:
    """In a team, only the leader's result counts."""
    panel = rounds[0].evidence.panel(warm)
    names, prior_weights = panel.features, panel.prior_weights
    rows = gather(rounds, warm, most_questions, seed, deadline.share(0.6))
    if LEARN not in rows:
        return Ranker(Scorer(prior_weights))
    scorer = fit_hunch(prior_weights, names, rows[LEARN])
    n_questions = int(rows[LEARN].opens.sum())
    if n_questions >= _QUESTIONS_FOR_TREES and STOP in rows:
        leaves = 63 if n_questions > 12_000 else 31
        settings = TreeSettings(most=320 if warm else 160, leaves=leaves, rate=0.1, seed=seed)
        learning, perceptrons = rows.pop(LEARN), None
        if neural and n_questions >= _QUESTIONS_FOR_PERCEPTRONS:
            start = scorer(learning.features, names)
            perceptrons = fit_perceptrons(
                learning, names, start, seed, deadline.share(0.5)
            ).to_json()
        trees = boost(scorer, names, learning, rows[STOP], settings, deadline, "Fitting the ranker")
        scorer = replace(trees, tree_features=names, perceptrons=perceptrons)
    # A few linear weights cannot overfit, so without trees every question serves.
    return Ranker(scorer, calibrate(scorer, names, RankingExamples.joined([*rows.values()])), rate)


def gather(
    rounds: list[Fold], warm: bool, most_questions: int, seed: int, deadline: Deadline
) -> dict[int, RankingExamples]:
    jobs = []
    heard = [round_.heard_by(warm, round_.queries) for round_ in rounds]
    quota = _fair_quota([len(queries) for queries in heard], most_questions)
    for round_, queries in zip(rounds, heard, strict=True):
        # Calibration is on whole rounds: in a part, more of the missing facts count as wrong.
        for use, asked in [*((LEARN, part) for part in round_.parts or [round_]), (STOP, round_)]:
            own = queries[:quota][queries[:quota, 2] == use]
            own = own[asked.answers.answer_counts(own) > 0]
            batches = slices(len(own), asked.evidence.panel(warm).batch_size)
            jobs += [(n / len(batches), use, asked, own[part]) for n, part in enumerate(batches)]
    jobs.sort(key=lambda job: job[0])  # interleaved, so that a deadline cuts every use alike

    thin = sum(len(job[3]) for job in jobs if job[1] == LEARN) >= _QUESTIONS_FOR_TREES

    def work(number: int) -> RankingExamples:
        _, use, round_, queries = jobs[number]
        rng = np.random.default_rng([seed, number]) if thin and use == LEARN else None
        return contests(round_, warm, queries, rng)

    done = distributed_map(work, deadline.limit(range(len(jobs))), RankingExamples, for_all=False)
    gathered: dict[int, list[RankingExamples]] = {}
    for number, part in enumerate(track(done, "Gathering evidence", len(jobs))):
        gathered.setdefault(jobs[number][1], []).append(part)
    return {use: RankingExamples.joined(gathered.pop(use)) for use in list(gathered)}


def _fair_quota(sizes: list[int], total: int) -> int:
    """The most that any one may take, when what the small ones leave goes to the others."""
    for done, size in enumerate(sorted(sizes)):
        if size > (quota := total // (len(sizes) - done)):
            return quota
        total -= size
    return max(sizes)


def fit_hunch(
    prior_weights: dict[str, float], names: tuple[str, ...], rows: RankingExamples
) -> Scorer:
    first = rows.first
    rows = rows.select(slice(first[first <= _ROWS_FOR_WEIGHTS][-1]))
    columns = linear_columns(rows.features, names, prior_weights)
    weights = fit_weights(columns, rows.loss, np.array([*prior_weights.values()]), _HUNCH_STIFFNESS)
    return Scorer(dict(zip(prior_weights, weights.tolist(), strict=True)))
