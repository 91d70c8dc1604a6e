"""Adapting a fitted ensemble to the facts that were added since an earlier export."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kenner.evaluation.addition_splits import AdditionSplit
from kenner.evaluation.ranks import Ranked, relation_ranks
from kenner.evaluation.report import reported_rankings
from kenner.methods.ensemble.building import Builder
from kenner.methods.ensemble.ensemble import Ensemble
from kenner.methods.ensemble.evidence import Evidence
from kenner.methods.ensemble.learned import Learned, Scorers
from kenner.methods.ensemble.ranking.adaptation import fit_adaptation, second_stage_inputs
from kenner.methods.ensemble.ranking.examples import Fold, RankerExamples, ranking_examples
from kenner.methods.ensemble.ranking.ranker import Ranker, calibrate
from kenner.methods.ensemble.ranking.scorer import Scorer
from kenner.methods.ensemble.ranking.triple_scorer import TripleScorer, feature_names
from kenner.methods.ensemble.ranking.triple_scorer_training import with_additions
from kenner.methods.ensemble.ranking.unlabelled import QUERIES_A_FACT, Unlabelled, gather_unlabelled
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import Deadline, track

TIME_SHARE = 0.25  # of a fit with --minutes
_DRAWN, _MOST_A_FACT = 6000, 40  # queries of unknown facts, to set against the added ones
_THINNED_FROM = 300  # queries; with more, most hopeless rivals are left out of the examples


def adapted(
    fitted: Ensemble, split: AdditionSplit, builder: Builder, deadline: Deadline
) -> tuple[Ensemble, np.ndarray]:
    """With a second stage on its warm scorers, and the cross-fitted ranks of added facts."""
    first, seed = fitted.learned.warm.ranker, builder.seed
    trained = _evidence(fitted, split, builder, deadline.share(0.4))
    evidence = replace(fitted.evidence, added=split.added)
    names = evidence.warm.features
    rows, groups = _examples(trained, split, first.scorer, seed, deadline.share(0.35))

    def without_group(group: int, share: float) -> Ranker:
        own = fit_adaptation(rows.select(groups != group), names, seed, deadline.share(share))
        return replace(first, adaptation=own)

    final = without_group(-1, 0.25)
    others = [without_group(group, 0.12) for group in range(split.n_groups)]
    ranked, scored = _cross_fitted(trained, split, fitted.learned, others, deadline.share(0.5))
    if scored:
        calibration = calibrate(Scorer({"score": 1.0}), ["score"], RankerExamples.joined(scored))
        final = replace(final, calibration=calibration)
    warm = Scorers(final, _triple_scorer(trained, split, fitted.learned, seed, deadline))
    return Ensemble(evidence, replace(fitted.learned, warm=warm)), relation_ranks(ranked)


def _evidence(
    fitted: Ensemble, split: AdditionSplit, builder: Builder, deadline: Deadline
) -> Evidence:
    """Trained afresh, since the fitted evidence has memorised the added facts."""
    rest, texts = split.rest, fitted.evidence.texts
    own = replace(builder, stages=builder.stages.within("added"))
    if texts:
        texts = texts.untrained(own.seed).trained(rest, own.seed, deadline.share(0.4))
    trainer = own.trainer(rest, fitted.learned.embedding, deadline)
    return replace(own.evidence(rest, trainer, deadline), texts=texts, added=split.added)


def _folds(trained: Evidence, split: AdditionSplit, seed: int) -> Iterator[Fold[Evidence]]:
    """One at a time, to bound the memory. What is counted when asked sees the other parts."""
    for graph, held_out, _ in split.parts():
        yield Fold(replace(trained, graph=graph), held_out, seed)


def _examples(
    trained: Evidence, split: AdditionSplit, first: Scorer, seed: int, deadline: Deadline
) -> tuple[RankerExamples, np.ndarray]:
    """Rows for the second stage, and the group of each row's query."""
    is_thinned = len(split.group) >= _THINNED_FROM

    def work(job: tuple[Fold[Evidence], np.ndarray]) -> tuple[RankerExamples, np.ndarray]:
        fold, queries = job
        rng = np.random.default_rng([seed, *queries[0].tolist()]) if is_thinned else None
        rows = ranking_examples(fold, True, queries, rng)
        inputs = second_stage_inputs(
            rows.features, first(rows.features, fold.evidence.warm.features)
        )
        return replace(rows, features=inputs), split.groups(queries)[np.cumsum(rows.opens) - 1]

    jobs = (
        (fold, fold.answers.queries[batch])
        for fold in track(_folds(trained, split, seed), "Gathering added facts", split.n_parts)
        for batch in slices(len(fold.answers.queries), fold.evidence.warm.batch_size)
    )
    rows, groups = zip(*parallel_map(work, deadline.limit(jobs)), strict=True)
    return RankerExamples.joined([*rows]), np.concatenate(groups)


def _cross_fitted(
    trained: Evidence,
    split: AdditionSplit,
    learned: Learned,
    rankers: list[Ranker],
    deadline: Deadline,
) -> tuple[list[Ranked], list[RankerExamples]]:
    """The reported queries, each by the ranker that never met it: ranks, and rows of scores."""
    ranked: list[Ranked] = []
    scored = []
    for fold in deadline.limit(_folds(trained, split, 0)):
        asked = fold.answers.queries[split.is_reported(fold.answers.queries)]
        feature_set = fold.evidence.warm
        for group, ranker in enumerate(rankers):
            queries = asked[split.groups(asked) == group]
            method = Ensemble(fold.evidence, _with_ranker(learned, ranker))
            ranked += reported_rankings(method, split.graph, fold.held_out, queries)
            for batch in slices(len(queries), feature_set.batch_size):
                rows = ranking_examples(fold, True, queries[batch], None)
                scores = ranker.scores(rows.features, feature_set.features)
                scored.append(replace(rows, features=scores[:, None]))
    return ranked, scored


def _triple_scorer(
    trained: Evidence, split: AdditionSplit, learned: Learned, seed: int, deadline: Deadline
) -> TripleScorer:
    first, graph, n_held_out = learned.warm.triple_scorer, split.graph, (split.part >= 0).sum()
    a_fact, time = np.clip(_DRAWN / n_held_out, QUERIES_A_FACT, _MOST_A_FACT), deadline.share(0.6)
    gathered = (
        gather_unlabelled(
            [fold], graph, learned.backwards, True, n_held_out, seed + number, Deadline(), a_fact
        )
        for number, fold in enumerate(time.limit(_folds(trained, split, seed)))
    )
    if not (rows := [own for own in gathered if own is not None]):
        return first
    names = feature_names(trained.warm)
    return with_additions(first, Unlabelled.joined(rows), names, graph, seed, deadline)


def _with_ranker(learned: Learned, ranker: Ranker) -> Learned:
    return replace(learned, warm=replace(learned.warm, ranker=ranker))
