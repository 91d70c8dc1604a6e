"""Fitting the default method: hold facts out, build evidence, learn how far to trust it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from kenner.encoders.entities import Reader
from kenner.evidence.bundle import Evidence
from kenner.evidence.embedding import training
from kenner.evidence.embedding.trainer import EmbeddingSettings, Trainer
from kenner.evidence.embedding.vectors import Vectors
from kenner.evidence.rules.mining import mine_rules
from kenner.evidence.text.texts import Texts
from kenner.graph.graph import Graph
from kenner.model.contract import FitRequest
from kenner.model.default import strangers
from kenner.model.default.holding_out import AMPLE_VALID, Split, hold_out
from kenner.model.default.learned import Bench, Learned
from kenner.model.default.method import DefaultMethod
from kenner.model.ranks import FEWEST_HELD_OUT, Ranked, notify_too_few, rank_answers, step_ranks
from kenner.ranking.asking import choose_directions
from kenner.ranking.false_facts import add_verdict
from kenner.ranking.judge_training import fit_judge
from kenner.ranking.lessons import Round
from kenner.ranking.ranker_training import fit_ranker
from kenner.support.progress import Deadline, notify, track

_FEWEST_REPORTED = 200  # questions ranked even when time is up: fewer would give a wild figure
_QUESTION_CELLS = 6e9  # questions times entities that the ranker's evidence may cost
_WARM_QUESTIONS, _COLD_QUESTIONS = 40_000, 7_000
_RATE = 0.05  # further missing answers for each known one, unless a validation set says
_CONTINUATION = 0.25  # of the first training's epochs


def fit(graph: Graph, request: FitRequest) -> tuple[DefaultMethod, np.ndarray]:
    request.refuse("settings", "device", "checkpoint")
    if isinstance(request.start, DefaultMethod):
        if (obstacle := _why_not_continue(request.start, graph, request.encoder)) is None:
            return _continue(request.start, graph, request), step_ranks([])
        notify(f"Fitting from the start, because {obstacle}.")

    seed, deadline, encoder = request.seed, request.deadline, request.encoder
    if isinstance(request.start, DefaultMethod) and (earlier := request.start.evidence.texts):
        encoder = encoder or earlier.reader.name
    texts = None if encoder is None else Texts.read(graph, encoder, seed)
    if texts is None and (described := graph.entities.table["description"].count()):
        notify(f"Descriptions that are not read: {described:,}. --text learns from them too.")
    splits = hold_out(graph, np.random.default_rng(seed))
    # Without a validation set the final evidence is built last, so time is kept back for it.
    learning = deadline.share((0.93 if len(graph.valid) else 0.83) - 0.05 * bool(texts))
    building = learning.share(0.55)
    rounds: list[Round] = []
    lessons: list[Round] = []  # the same rounds; with text, a few entities are strangers in them
    introductions: list[Round] = []  # rounds that ask about strangers alone
    planned = track(splits, "Rounds of held-out facts", len(splits)) if splits[1:] else splits
    for number, (rest, held_out, _) in enumerate(building.limit(planned)):
        own = building.share(1 / (len(splits) - number))
        if texts:
            unknown = strangers.choose_strangers(rest, seed + number)
            taught = texts.trained(strangers.without(rest, unknown), seed + number, own.share(0.4))
        if number == 0:
            trainer = training.tuned(rest, held_out, seed, own.share(0.75))
            evidence = _complete(rest, trainer, seed, own)
        else:
            evidence = build_evidence(rest, trainer.settings, seed + number, own)
        round_ = Round(
            replace(evidence, texts=taught) if texts else evidence, held_out, seed + number
        )
        rounds.append(round_)
        lessons.append(strangers.with_a_few(round_, unknown) if texts else round_)
        if texts:
            introductions.append(strangers.asked_of_all(round_, unknown))

    first, backwards = rounds[0], choose_directions(graph.index)
    enough = _count_held_out(rounds) >= FEWEST_HELD_OUT
    teach = partial(_fit_bench, lessons, graph, backwards, seed, enough)
    warm = teach(True, [], learning.share(0.6 if texts else 0.75))
    cold = teach(False, introductions, learning)
    sizes = len(rounds), len(graph.facts), len(graph.false), graph.is_described
    learned = Learned(warm, cold, backwards, trainer.settings, *sizes)
    ranks = _report_ranks(rounds if enough else [], splits, learned, deadline.share(0.3))
    if not enough and len(rounds) < len(splits):
        notify("Time ran out before accuracy and probabilities were learned. Allow more --minutes.")
    elif not enough:
        notify_too_few(_count_held_out(rounds))

    whole = len(first.evidence.graph.facts) == len(graph.facts)
    if texts := first.evidence.texts:
        texts = texts.trained(graph, seed, deadline.share(0.8 if whole else 0.3), _CONTINUATION)
    final = first.evidence if whole else _take_in(graph, trainer, seed, deadline)
    return DefaultMethod(replace(final, graph=graph, texts=texts), learned), ranks


def build_evidence(
    graph: Graph, settings: EmbeddingSettings, seed: int, deadline: Deadline
) -> Evidence:
    return _complete(
        graph, training.trained(graph, settings, seed, deadline.share(0.75)), seed, deadline
    )


def _complete(graph: Graph, trainer: Trainer, seed: int, deadline: Deadline) -> Evidence:
    vectors = Vectors.rounded(trainer.entity, trainer.relation, graph.facts)
    return Evidence(graph, vectors, mine_rules(graph.index, seed, deadline))


def _count_held_out(rounds: list[Round]) -> int:
    return sum(len(round_.held_out) for round_ in rounds)


def _fit_bench(
    rounds: list[Round],
    graph: Graph,
    backwards: np.ndarray,
    seed: int,
    calibrated: bool,
    warm: bool,
    introductions: list[Round],
    deadline: Deadline,
) -> Bench:
    most = _WARM_QUESTIONS if warm else _COLD_QUESTIONS * (3 if introductions else 1)
    most = int(most * np.clip(_QUESTION_CELLS / len(graph.entities) / _WARM_QUESTIONS, 0.15, 1))
    rate = len(graph.valid) / len(graph.facts) if len(graph.valid) >= AMPLE_VALID else _RATE
    ranker = fit_ranker(rounds + introductions, warm, most, rate, seed, deadline.share(0.75))
    judge = fit_judge(rounds, backwards, warm, most * 3 // 8, seed, deadline)
    if not calibrated:
        return Bench(replace(ranker, calibration=None), replace(judge, calibration=None))
    if len(graph.false):
        judge = add_verdict(judge, rounds, backwards, warm, graph.false, seed)
    return Bench(ranker, judge)


def _report_ranks(
    rounds: list[Round], splits: list[Split], learned: Learned, deadline: Deadline
) -> np.ndarray:
    def rankings() -> Iterator[Ranked]:
        for round_, split in zip(rounds, splits, strict=False):
            if len(split.reported):
                evidence = replace(round_.evidence, graph=split.reporting_graph)
                truth = split.graph.index_of(split.reported)
                questions = np.random.default_rng(round_.seed).permutation(truth.questions)
                yield from rank_answers(DefaultMethod(evidence, learned), truth, questions)

    remaining = rankings()
    return step_ranks([*islice(remaining, _FEWEST_REPORTED), *deadline.limit(remaining)])


def _take_in(graph: Graph, trainer: Trainer, seed: int, deadline: Deadline) -> Evidence:
    """Evidence from all the facts, continuing an embedding that has seen only some of them."""
    epochs = math.ceil(_CONTINUATION * trainer.settings.epochs)
    training.run(trainer, graph.facts, epochs, deadline.share(0.6))
    return _complete(graph, trainer, seed, deadline.share(0.7))


def _why_not_continue(start: DefaultMethod, graph: Graph, encoder: str | None) -> str | None:
    """The ranker is kept: it cannot be refitted on facts that the vectors have memorised."""
    old = start.learned
    if old.warm.ranker.calibration is None:
        return "the earlier model had too little data to learn from"
    if len(graph.facts) > 2 * old.n_facts:
        return "the graph has more than doubled"
    if graph.is_described and not old.was_described:
        return "the earlier model had no types or attributes"
    texts = start.evidence.texts
    if encoder and (texts is None or texts.reader.fingerprint != Reader.named(encoder).fingerprint):
        return "the earlier model did not read text with this encoder"
    if len(graph.false) > old.n_false:
        return "there are new false facts to learn from"
    return None


def _continue(start: DefaultMethod, graph: Graph, request: FitRequest) -> DefaultMethod:
    trainer = training.resumed(graph, start.evidence.vectors, start.learned.embedding, request.seed)
    notify("The ranker and its calibration are kept, so no new accuracy is measured.")
    seed, deadline = request.seed, request.deadline
    if texts := start.evidence.texts:
        texts = texts.updated(graph).trained(graph, seed, deadline.share(0.3), _CONTINUATION)
    evidence = _take_in(graph, trainer, seed, deadline)
    return DefaultMethod(replace(evidence, texts=texts), start.learned)
