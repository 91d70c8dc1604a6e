"""Fitting a panel's ranker and judge on the rounds of held-out facts."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from kenner.evaluation.splits import AMPLE_VALID, FEWEST_HELD_OUT
from kenner.graph.graph import Graph
from kenner.learn.process_group import process_group
from kenner.methods.ensemble import unseen
from kenner.methods.ensemble.building import Builder
from kenner.methods.ensemble.folds import with_parts
from kenner.methods.ensemble.learned import Bench
from kenner.methods.ensemble.ranking.examples import Fold
from kenner.methods.ensemble.ranking.ranker_training import fit_ranker
from kenner.methods.ensemble.ranking.triple_classifier import add_verdict
from kenner.methods.ensemble.ranking.triple_scorer_training import fit_judge
from kenner.support.progress import Deadline

_QUESTION_CELLS = 4e9  # questions times entities that the ranker's evidence may cost
_WARM_QUESTIONS, _COLD_QUESTIONS = 40_000, 7_000
_RATE = 0.05  # further missing answers for each known one, unless a validation set says


@dataclass(frozen=True)
class Teacher:
    graph: Graph
    backwards: np.ndarray
    builder: Builder
    n_held_out: int
    rounds: list[Fold]
    introductions: list[Fold]  # for the cold ranker alone

    @classmethod
    def of(
        cls, graph: Graph, backwards: np.ndarray, builder: Builder, rounds: list[Fold]
    ) -> "Teacher":
        """With text, a few entities are strangers in each round, and introductions ask of them."""
        n_held_out, introductions = sum(len(round_.held_out) for round_ in rounds), []
        if rounds[0].evidence.texts:
            unknown = [unseen.choose_strangers(own.evidence.graph, own.seed) for own in rounds]
            introductions = list(map(unseen.asked_of_all, rounds, unknown))
            rounds = list(map(unseen.with_a_few, rounds, unknown))
        rounds = [with_parts(round_, graph) for round_ in rounds]
        return cls(graph, backwards, builder, n_held_out, rounds, introductions)

    @property
    def has_enough(self) -> bool:
        return self.n_held_out >= FEWEST_HELD_OUT

    def bench(self, warm: bool, deadline: Deadline) -> Bench:
        name = "warm" if warm else "cold"
        saved = self.builder.stages.once_json(name, lambda: asdict(self._fit(warm, deadline)))
        return Bench.from_json(saved)

    def _fit(self, warm: bool, deadline: Deadline) -> Bench:
        graph, seed, most = self.graph, self.builder.seed, self._most_questions(warm)
        rate = len(graph.valid) / len(graph.facts) if len(graph.valid) >= AMPLE_VALID else _RATE
        lessons = self.rounds if warm else self.rounds + self.introductions
        common = deadline.share(0.8) if len(graph.false) else deadline
        ranker = fit_ranker(lessons, warm, most, rate, seed, common.share(0.8), warm)
        judge = fit_judge(self.rounds, self.backwards, warm, most * 3 // 8, seed, common)
        if not self.has_enough:
            return Bench(replace(ranker, calibration=None), replace(judge, calibration=None))
        if len(graph.false) and process_group().leads:
            judge = add_verdict(
                judge, self.rounds, self.backwards, warm, graph.false, seed, deadline
            )
        return Bench(ranker, judge)

    def _most_questions(self, warm: bool) -> int:
        most = _WARM_QUESTIONS if warm else _COLD_QUESTIONS * (3 if self.introductions else 1)
        least = 0.4 if self.rounds[0].evidence.panel(warm).listed else 0.15
        affordable = _QUESTION_CELLS / len(self.graph.entities) / _WARM_QUESTIONS
        return int(most * np.clip(affordable, least, 1))
