"""Fitting the default method: hold facts out, build evidence, learn how far to trust it."""

import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import islice
from typing import Any

import numpy as np

from kenner.core.contract import FitRequest
from kenner.core.query_prior import choose_directions
from kenner.encoders.entities import Reader
from kenner.evaluation.ranks import Ranked, rank_answers, relation_ranks
from kenner.evaluation.splits import Split, hold_out, notify_too_few
from kenner.graph.facts import no_facts
from kenner.graph.graph import Graph
from kenner.learn.process_group import process_group
from kenner.methods.ensemble import planning, unseen
from kenner.methods.ensemble.building import CONTINUATION, EMBEDDING_SHARE, Builder
from kenner.methods.ensemble.learned import Learned
from kenner.methods.ensemble.method import DefaultMethod
from kenner.methods.ensemble.ranking.examples import Fold
from kenner.methods.ensemble.scorer_training import Teacher
from kenner.methods.ensemble.sources.base import affordable_detail
from kenner.methods.ensemble.sources.embedding import training
from kenner.methods.ensemble.sources.embedding.trainer import EmbeddingSettings, Trainer
from kenner.methods.ensemble.sources.text.texts import Texts
from kenner.support.progress import Deadline, notify, track
from kenner.support.sizes import is_large

_FEWEST_REPORTED = 200  # questions ranked even when time is up: fewer would give a wild figure
_REPORTED_CELLS = 5 * 10**8  # questions times entities
_BUILDING = 0.55  # the evidence's share of the time for learning


def fit(graph: Graph, request: FitRequest) -> tuple[DefaultMethod, np.ndarray]:
    planning.check(graph, request)
    seed, deadline, encoder = request.seed, request.deadline, request.encoder
    detail, with_kin = affordable_detail(2 * len(graph.facts)), not is_large(len(graph.entities))
    builder = Builder(seed, request.device, planning.stages_of(graph, request), detail, with_kin)
    if isinstance(request.start, DefaultMethod):
        if (obstacle := _why_not_continue(request.start, graph, request)) is None:
            return _continue(request.start, graph, builder, request), relation_ranks([])
        notify(f"Fitting from the start, because {obstacle}.")
        if earlier := request.start.evidence.texts:
            encoder = encoder or earlier.reader.name

    splits = hold_out(graph, np.random.default_rng(seed), 60 * request.minutes)
    # Without a validation set the final evidence is built last, so time is kept back for it.
    kept_back = (0.07 if len(graph.valid) else 0.17) + 0.05 * bool(encoder)
    seconds = deadline.left * (1 - kept_back) * _BUILDING * EMBEDDING_SHARE / len(splits)
    settings = planning.chosen_settings(splits[0].graph.index, request, seconds)
    planning.announce(graph, splits, settings, request)
    texts = None if encoder is None else Texts.read(graph, encoder, seed)
    if texts is None and (described := graph.entities.table["description"].count()):
        notify(f"Descriptions that are not read: {described:,}. --text learns from them too.")
    learning = deadline.share(1 - kept_back)
    building = learning.share(_BUILDING)
    settings = _tuned(splits[0], settings, request, builder, building.share(0.15))
    trainer, rounds = _build_rounds(splits, settings, texts, builder, building)

    first, backwards = rounds[0], choose_directions(splits[0].graph.index)
    teacher = Teacher.of(graph, backwards, builder, rounds)
    warm = teacher.bench(True, learning.share(0.6 if texts else 0.8))
    cold, enough = teacher.bench(False, learning), teacher.has_enough
    sizes = len(rounds), len(graph.facts), len(graph.false), graph.is_described
    learned = Learned(warm, cold, backwards, trainer.settings, *sizes)
    reported = rounds if enough and process_group().leads else []
    ranks = process_group().broadcast(
        {"ranks": _report_ranks(reported, splits, learned, deadline.share(0.3))}
    )
    if not enough and len(rounds) < len(splits):
        notify("Time ran out before accuracy and probabilities were learned. Allow more --minutes.")
    elif not enough:
        notify_too_few(teacher.n_held_out)

    final = replace(first.evidence, vectors=first.evidence.vectors.on("cpu"))
    whole, networks = len(final.graph.facts) == len(graph.facts), final.networks
    if texts := final.texts:
        texts = texts.trained(graph, seed, deadline.share(0.8 if whole else 0.3), CONTINUATION)
    if not whole:
        del first, rounds, teacher, reported, splits, final  # their indexes
        last = replace(builder, stages=builder.stages.within("all"))
        final = last.taking_in(graph, trainer, networks, deadline)
    return DefaultMethod(replace(final, graph=graph, texts=texts), learned), ranks["ranks"]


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
        weight = training.best_weight(split.graph, split.held_out, settings, builder.seed, deadline)
        return asdict(replace(settings, n3_weight=weight))

    return EmbeddingSettings(**builder.stages.once_json("settings", choose))


def _build_rounds(
    splits: list[Split],
    settings: EmbeddingSettings,
    texts: Texts | None,
    builder: Builder,
    deadline: Deadline,
) -> tuple[Trainer, list[Fold]]:
    """As many as there is time for, and the first one's trainer."""
    rounds: list[Fold] = []
    planned = track(splits, "Rounds of held-out facts", len(splits)) if splits[1:] else splits
    for number, (rest, held_out, _) in enumerate(deadline.limit(planned)):
        time, seed = deadline.share(1 / (len(splits) - number)), builder.seed + number
        own = replace(builder, seed=seed, stages=builder.stages.within(f"round{number}"))
        if texts:
            known = unseen.without(rest, unseen.choose_strangers(rest, seed))
            taught = texts.trained(known, seed, time.share(0.4))
        trainer = own.trainer(rest, settings, time)
        evidence = own.evidence(rest, trainer, time)
        rounds.append(Fold(replace(evidence, texts=taught) if texts else evidence, held_out, seed))
        if number == 0:
            first = trainer
    return first, rounds


def _report_ranks(
    rounds: list[Fold], splits: list[Split], learned: Learned, deadline: Deadline
) -> np.ndarray:
    def rankings() -> Iterator[Ranked]:
        for round_, split in zip(rounds, splits, strict=False):
            if len(split.reported):
                evidence = replace(round_.evidence, graph=split.reporting_graph)
                truth = split.graph.index_of(split.reported)
                queries = np.random.default_rng(round_.seed).permutation(truth.queries)
                yield from rank_answers(DefaultMethod(evidence, learned), truth, queries)

    remaining = islice(
        rankings(), max(_FEWEST_REPORTED, _REPORTED_CELLS // len(splits[0].graph.entities))
    )
    return relation_ranks([*islice(remaining, _FEWEST_REPORTED), *deadline.limit(remaining)])


def _why_not_continue(start: DefaultMethod, graph: Graph, request: FitRequest) -> str | None:
    """The ranker is kept: it cannot be refitted on facts that the vectors have memorised."""
    old, encoder = start.learned, request.encoder
    if request.settings:
        return "--set was given"
    if old.warm.ranker.calibration is None:
        return "the earlier model had too little data to learn from"
    if len(graph.facts) > 2 * old.n_facts:
        return "the graph has more than doubled"
    if is_large(len(graph.entities)) and start.evidence.kinship is not None:
        return "the graph has grown too large for the earlier model's evidence"
    if graph.is_described and not old.was_described:
        return "the earlier model had no types or attributes"
    texts = start.evidence.texts
    if encoder and (texts is None or texts.reader.fingerprint != Reader.named(encoder).fingerprint):
        return "the earlier model did not read text with this encoder"
    if len(graph.false) > old.n_false:
        return "there are new false facts to learn from"
    return None


def _continue(
    start: DefaultMethod, graph: Graph, builder: Builder, request: FitRequest
) -> DefaultMethod:
    old, settings = start.evidence, start.learned.embedding
    seed, deadline = request.seed, request.deadline
    shortened = replace(settings, epochs=math.ceil(CONTINUATION * settings.epochs))
    planning.announce(graph, [Split(graph, no_facts(), no_facts())], shortened, request)
    trainer = training.resumed(graph.index, old.vectors, settings, seed, builder.device)
    notify("The ranker and its calibration are kept, so no new accuracy is measured.")
    if texts := old.texts:
        texts = texts.updated(graph).trained(graph, seed, deadline.share(0.3), CONTINUATION)
    evidence = builder.like(old).taking_in(graph, trainer, old.networks, deadline)
    return DefaultMethod(replace(evidence, texts=texts), start.learned)
