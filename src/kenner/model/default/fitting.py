"""Fitting the default method: hold facts out, build evidence, learn how far to trust it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from kenner.evidence.bundle import Evidence
from kenner.evidence.embedding import training
from kenner.evidence.embedding.trainer import EmbeddingSettings, Trainer
from kenner.evidence.embedding.vectors import Vectors
from kenner.evidence.rules.mining import mine_rules
from kenner.graph.graph import Graph
from kenner.model.contract import FitRequest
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
        if (obstacle := _why_not_continue(request.start, graph)) is None:
            return _continue(request.start, graph, request), step_ranks([])
        notify(f"Fitting from the start, because {obstacle}.")

    seed, deadline = request.seed, request.deadline
    splits = hold_out(graph, np.random.default_rng(seed))
    # Without a validation set the final evidence is built last, so time is kept back for it.
    learning = deadline.share(0.93 if len(graph.valid) else 0.83)
    building = learning.share(0.55)
    rounds: list[Round] = []
    planned = track(splits, "Rounds of held-out facts", len(splits)) if splits[1:] else splits
    for number, (rest, held_out, _) in enumerate(building.limit(planned)):
        own = building.share(1 / (len(splits) - number))
        if number == 0:
            trainer = training.tuned(rest, held_out, seed, own.share(0.75))
            evidence = _complete(rest, trainer, seed, own)
        else:
            evidence = build_evidence(rest, trainer.settings, seed + number, own)
        rounds.append(Round(evidence, held_out, seed + number))

    first, backwards = rounds[0], choose_directions(graph.index)
    warm = _fit_bench(rounds, graph, backwards, True, seed, learning.share(0.75))
    cold = _fit_bench(rounds, graph, backwards, False, seed, learning)
    sizes = len(rounds), len(graph.facts), len(graph.false), graph.is_described
    learned = Learned(warm, cold, backwards, trainer.settings, *sizes)
    enough = _count_held_out(rounds) >= FEWEST_HELD_OUT
    ranks = _report_ranks(rounds if enough else [], splits, learned, deadline.share(0.3))
    if not enough:
        notify_too_few(_count_held_out(rounds))

    if len(first.evidence.graph.facts) == len(graph.facts):
        return DefaultMethod(replace(first.evidence, graph=graph), learned), ranks
    return DefaultMethod(_take_in(graph, trainer, seed, deadline), learned), ranks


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
    warm: bool,
    seed: int,
    deadline: Deadline,
) -> Bench:
    most = _WARM_QUESTIONS if warm else _COLD_QUESTIONS
    most = int(most * np.clip(_QUESTION_CELLS / len(graph.entities) / _WARM_QUESTIONS, 0.15, 1))
    rate = len(graph.valid) / len(graph.facts) if len(graph.valid) >= AMPLE_VALID else _RATE
    ranker = fit_ranker(rounds, warm, most, rate, seed, deadline.share(0.75))
    judge = fit_judge(rounds, backwards, warm, most * 3 // 8, seed, deadline)
    if _count_held_out(rounds) < FEWEST_HELD_OUT:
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


def _why_not_continue(start: DefaultMethod, graph: Graph) -> str | None:
    """The ranker is kept: it cannot be refitted on facts that the vectors have memorised."""
    old = start.learned
    if old.warm.ranker.calibration is None:
        return "the earlier model had too little data to learn from"
    if len(graph.facts) > 2 * old.n_facts:
        return "the graph has more than doubled"
    if graph.is_described and not old.was_described:
        return "the earlier model had no types or attributes"
    if len(graph.false) > old.n_false:
        return "there are new false facts to learn from"
    return None


def _continue(start: DefaultMethod, graph: Graph, request: FitRequest) -> DefaultMethod:
    trainer = training.resumed(graph, start.evidence.vectors, start.learned.embedding, request.seed)
    notify("The ranker and its calibration are kept, so no new accuracy is measured.")
    return DefaultMethod(_take_in(graph, trainer, request.seed, request.deadline), start.learned)
