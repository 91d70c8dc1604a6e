"""Fitting the default method: hold facts out, build evidence, learn how far to trust it."""

import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from kenner.core.contract import FitRequest
from kenner.core.query_prior import choose_directions
from kenner.encoders.entities import PinnedEncoder
from kenner.evaluation.addition_splits import AdditionSplit
from kenner.evaluation.entity_splits import choose_unseen, without_entities
from kenner.evaluation.ranks import Ranked, relation_ranks
from kenner.evaluation.report import reported_rankings
from kenner.evaluation.splits import (
    Split,
    hold_out,
    is_reserved_in,
    lacks_lone_facts,
    notify_too_few,
)
from kenner.graph.facts import no_facts
from kenner.graph.graph import Graph
from kenner.graph.strengths import Strengths
from kenner.learn.process_group import process_group
from kenner.methods.ensemble import adapting, planning
from kenner.methods.ensemble.building import CONTINUATION, EMBEDDING_SHARE, Builder
from kenner.methods.ensemble.ensemble import Ensemble
from kenner.methods.ensemble.learned import Learned, Scorers
from kenner.methods.ensemble.ranking.examples import Fold
from kenner.methods.ensemble.ranking.reweighing import reweighed
from kenner.methods.ensemble.scorer_training import ScorerTrainer
from kenner.methods.ensemble.sources.base import affordable_sample_factor
from kenner.methods.ensemble.sources.embedding import training
from kenner.methods.ensemble.sources.embedding.trainer import EmbeddingSettings, Trainer, moved_to
from kenner.methods.ensemble.sources.text.texts import Texts
from kenner.methods.ensemble.sources.vocabulary import has_words
from kenner.support.progress import Deadline, notify, track
from kenner.support.sizes import is_large, is_sparse

_FEWEST_REPORTED = 200  # queries ranked even when time is up: fewer would give a wild figure
_MOST_REPORTED = 2000  # queries of one fold
_REPORTED_CELLS = 5 * 10**8  # queries times entities
_FACTS_FOR_NETWORKS = 2000  # with fewer they add little, and they are slow to compile
_HEDGE = 0.3  # the share of an ontology's missing answers that is taken to break its patterns
_BUILDING = 0.55  # the evidence's share of the time for learning


def fit(graph: Graph, request: FitRequest) -> tuple[Ensemble, np.ndarray]:
    planning.check(graph, request)
    seed, deadline, encoder = request.seed, request.deadline, request.encoder
    has_time_for_names = request.added is not None or not is_large(len(graph.entities))
    builder = Builder(
        seed,
        request.device,
        planning.stages_of(graph, request),
        affordable_sample_factor(2 * len(graph.facts)),
        with_ease=not is_large(len(graph.entities)),
        with_names=has_time_for_names and has_words(graph.entities),
        with_networks=len(graph.facts) >= _FACTS_FOR_NETWORKS,
        with_weights=Strengths(graph).differ,
    )
    if isinstance(request.start, Ensemble):
        if (obstacle := _why_not_continue(request.start, graph, request)) is None:
            return _continue(request.start, graph, builder, request), relation_ranks([])
        notify(f"Fitting from the start, because {obstacle}.")
        if earlier := request.start.evidence.texts:
            encoder = encoder or earlier.pinned.name
    additions = None
    if request.added is not None and len(request.added):
        additions = AdditionSplit.of(graph, request.added, seed)
        deadline = deadline.share(1 - adapting.TIME_SHARE)

    taught = replace(graph, valid=no_facts()) if request.valid_only_tunes else graph
    lone = request.valid_only_tunes and lacks_lone_facts(graph.facts, graph.valid)
    splits = hold_out(taught, np.random.default_rng(seed), lone=lone)
    # Without a validation set the final evidence is built last, so time is kept back for it.
    kept_back = (0.07 if len(taught.valid) else 0.17) + 0.05 * bool(encoder)
    seconds = deadline.left * (1 - kept_back) * _BUILDING * EMBEDDING_SHARE / len(splits)
    settings = planning.chosen_settings(splits[0].graph.index, request, seconds)
    planning.announce(graph, splits, settings, request)
    texts = None if encoder is None else Texts.read(graph, encoder, seed)
    described = graph.entities.table["description"].count()
    if described and texts is None and not builder.with_names:
        notify(f"Descriptions that are not read: {described:,}. --text learns from them too.")
    learning = deadline.share(1 - kept_back)
    building = learning.share(_BUILDING)
    trial = splits[0]
    if len(graph.valid) > len(taught.valid):
        trial = trial._replace(held_out=graph.valid)
    settings = _tuned(trial, settings, request, builder, building.share(0.15))
    rough = planning.fold_settings(trial.graph.index, settings, request)
    whole = len(trial.graph.facts) == len(graph.facts)  # the first fold's evidence is the model's
    each = [settings if whole else rough, *[rough] * (len(splits) - 1)]
    trainer, folds = _build_folds(splits, each, texts, builder, building)
    reserved = additions.is_reserved if additions else partial(is_reserved_in, graph)
    folds = [replace(fold, reserved=reserved) for fold in folds]

    first, backwards = folds[0], choose_directions(splits[0].graph.index)
    scorers = ScorerTrainer.of(taught, backwards, builder, folds)
    warm = scorers.fit(learning.share(0.6 if texts else 0.8))
    cold, enough = scorers.fit(learning, warm), scorers.has_enough
    if builder.with_names and not (len(graph.valid) or additions):
        warm = _hedged(warm, graph)
    sizes = len(folds), len(graph.facts), len(graph.false), graph.is_described
    learned = Learned(warm, cold, backwards, settings, *sizes)
    reported = folds if enough and not additions and process_group().leads else []
    ranks = process_group().broadcast(
        {"ranks": _report_ranks(graph, reported, splits, learned, deadline.share(0.3))}
    )
    if not enough and len(folds) < len(splits):
        notify("Time ran out before accuracy and probabilities were learned. Allow more --minutes.")
    elif not enough:
        notify_too_few(scorers.n_held_out)

    final = replace(first.evidence, vectors=moved_to(first.evidence.vectors, "cpu"))
    networks = final.networks
    if texts := final.texts:
        texts = texts.trained(graph, seed, deadline.share(0.8 if whole else 0.3), CONTINUATION)
    if not whole:
        del first, folds, scorers, reported, splits, final  # their indexes
        last = replace(builder, stages=builder.stages.within("all"))
        if rough == settings:
            final = last.taking_in(graph, trainer, networks, deadline)
        else:
            final = last.evidence(
                graph, last.trainer(graph, settings, deadline), deadline, networks
            )
    final = replace(final, graph=graph, texts=texts)
    if len(graph.valid) > len(taught.valid) and not additions and process_group().leads:
        tuning = Fold(replace(final, graph=taught), graph.valid, seed)
        warm = replace(warm, ranker=reweighed(warm.ranker, tuning, deadline))
    fitted = Ensemble(final, replace(learned, warm=warm))
    if additions and enough:
        return adapting.adapted(fitted, additions, builder, request.deadline)
    return fitted, ranks["ranks"]


def _hedged(scorers: Scorers, graph: Graph) -> Scorers:
    """Curators of a sparse graph add links that held-out ones rule out, as to a grandparent."""
    if not is_sparse(len(graph.facts), len(graph.entities)):
        return scorers
    return replace(scorers, ranker=replace(scorers.ranker, hedge=_HEDGE))


def _tuned(
    split: Split,
    settings: EmbeddingSettings,
    request: FitRequest,
    builder: Builder,
    deadline: Deadline,
) -> EmbeddingSettings:
    """With the N3 weight that trials choose, unless the user set one."""

    def choose() -> dict[str, Any]:
        if "n3_weight" in (name.replace("-", "_") for name in request.settings):
            return asdict(settings)
        weight = training.best_n3_weight(
            split.graph, split.held_out, settings, builder.seed, deadline
        )
        return asdict(replace(settings, n3_weight=weight))

    return EmbeddingSettings(**builder.stages.once_json("settings", choose))


def _build_folds(
    splits: list[Split],
    settings: list[EmbeddingSettings],
    texts: Texts | None,
    builder: Builder,
    deadline: Deadline,
) -> tuple[Trainer, list[Fold]]:
    """As many as there is time for, and the first one's trainer.

    They share the first one's path networks, which know nothing of any one entity.
    """
    folds: list[Fold] = []
    planned = track(splits, "Folds of held-out facts", len(splits)) if splits[1:] else splits
    for number, (rest, held_out, _) in enumerate(deadline.limit(planned)):
        time, seed = deadline.share(1 / (len(splits) - number)), builder.seed + number
        own = replace(builder, seed=seed, stages=builder.stages.within(f"round{number}"))
        if texts:
            known = without_entities(rest, choose_unseen(rest, seed))
            taught = texts.trained(known, seed, time.share(0.4))
        trainer = own.trainer(rest, settings[number], time)
        evidence = own.evidence(rest, trainer, time, folds[0].evidence.networks if folds else None)
        folds.append(Fold(replace(evidence, texts=taught) if texts else evidence, held_out, seed))
        if number == 0:
            first = trainer
    return first, folds


def _report_ranks(
    graph: Graph, folds: list[Fold], splits: list[Split], learned: Learned, deadline: Deadline
) -> np.ndarray:
    def rankings() -> Iterator[Ranked]:
        for fold, split in zip(folds, splits, strict=False):
            if split.is_reported:
                truth = fold.answers
                queries = truth.queries[fold.reserved(truth.queries)]
                queries = np.random.default_rng(fold.seed).permutation(queries)[:_MOST_REPORTED]
                yield from reported_rankings(
                    Ensemble(fold.evidence, learned), graph, fold.held_out, queries
                )

    remaining = islice(
        rankings(), max(_FEWEST_REPORTED, _REPORTED_CELLS // len(splits[0].graph.entities))
    )
    return relation_ranks([*islice(remaining, _FEWEST_REPORTED), *deadline.limit(remaining)])


def _why_not_continue(start: Ensemble, graph: Graph, request: FitRequest) -> str | None:
    """The ranker is kept: it cannot be refitted on facts that the vectors have memorised."""
    old, encoder = start.learned, request.encoder
    if request.settings:
        return "--set was given"
    if request.added is not None:
        return "--earlier was given"
    if old.warm.ranker.calibration is None:
        return "the earlier model had too little data to learn from"
    if len(graph.facts) > 2 * old.n_facts:
        return "the graph has more than doubled"
    if is_large(len(graph.entities)) and start.evidence.ease is not None:
        return "the graph has grown too large for the earlier model's evidence"
    if graph.is_described and not old.was_described:
        return "the earlier model had no types or attributes"
    if start.evidence.weighted_ease is None and Strengths(graph).differ:
        return "the earlier model had no weights"
    texts = start.evidence.texts
    if encoder and (
        texts is None or texts.pinned.fingerprint != PinnedEncoder.named(encoder).fingerprint
    ):
        return "the earlier model did not read text with this encoder"
    if len(graph.false) > old.n_false:
        return "there are new false facts to learn from"
    return None


def _continue(start: Ensemble, graph: Graph, builder: Builder, request: FitRequest) -> Ensemble:
    old, settings = start.evidence, start.learned.embedding
    seed, deadline = request.seed, request.deadline
    shortened = replace(settings, epochs=math.ceil(CONTINUATION * settings.epochs))
    planning.announce(graph, [Split(graph, no_facts())], shortened, request)
    trainer = training.resumed(graph.index, old.vectors, settings, seed, builder.device)
    notify("The ranker and its calibration are kept, so no new accuracy is measured.")
    if texts := old.texts:
        texts = texts.updated(graph).trained(graph, seed, deadline.share(0.3), CONTINUATION)
    evidence = builder.like(old).taking_in(graph, trainer, old.networks, deadline)
    return Ensemble(replace(evidence, texts=texts, added=old.added), start.learned)
