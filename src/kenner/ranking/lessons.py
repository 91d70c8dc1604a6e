"""Turning held-out facts into the rows that the ranker learns from."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from kenner.evidence.bundle import Evidence
from kenner.evidence.panel import Hearing, Panel
from kenner.evidence.source import REST
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.ranking.asking import Asking
from kenner.ranking.losses import Contests
from kenner.ranking.scorer import Scorer
from kenner.support.caching import cached_property

# What a question is used for: fitting the trees, or stopping and calibrating them.
LEARN, STOP = range(2)
_USES = np.array([LEARN] * 6 + [STOP])

# A rival is kept for learning with the chance `_KEEP_SLOPE * share`, within these limits.
_KEEP_SLOPE, _KEEP_AT_LEAST = 60.0, 0.15
_MASKED_BATCHES, _MASKED_ENTITIES = 0.1, 0.25


class Witness(Protocol):
    """What a round needs of its evidence."""

    @property
    def graph(self) -> Graph: ...

    def panel(self, warm: bool) -> Panel: ...

    def covers(self, questions: np.ndarray) -> np.ndarray: ...


Heard = TypeVar("Heard", bound=Witness, covariant=True)


@dataclass(frozen=True, eq=False)
class Round(Generic[Heard]):
    """Evidence built without some facts, and those facts."""

    evidence: Heard
    held_out: np.ndarray  # (n, 3)
    seed: int
    only_about: np.ndarray | None = None  # the entities that the ranker asks about; else all
    parts: "tuple[Round[Heard], ...]" = ()  # if any, the ranker learns its questions from these

    @cached_property
    def answers(self) -> Index:
        return self.evidence.graph.index_of(self.held_out)

    @cached_property
    def questions(self) -> np.ndarray:
        """(q, 3) in random order: entity, step, and what the question is used for."""
        rng = np.random.default_rng(self.seed)
        answers = self.answers
        # Dealt out by size, so that each use gets its share of the questions with many answers.
        by_size = np.lexsort((rng.random(len(answers.group_step)), answers.group_sizes))
        hands = -(-len(by_size) // len(_USES))
        uses = rng.permuted(np.tile(_USES, (hands, 1)), axis=1).ravel()[: len(by_size)]
        table = [answers.group_source[by_size], answers.group_step[by_size], uses]
        questions = rng.permutation(np.stack(table, axis=1, dtype=np.int32))
        if self.only_about is None:
            return questions
        return questions[np.isin(questions[:, 0], self.only_about)]

    def asking(self: "Round[Evidence]", backwards: np.ndarray) -> Asking:
        return Asking(self.evidence.graph.index, self.evidence.habits, backwards)

    def heard_by(self, warm: bool, questions: np.ndarray) -> np.ndarray:
        """The cold panel can learn from any question, by ignoring the vectors."""
        return questions[self.evidence.covers(questions)] if warm else questions

    def hear(self, warm: bool, questions: np.ndarray, rng: np.random.Generator | None) -> Hearing:
        """With `rng`, some entities lose their vector or their types, as new ones may lack them."""
        masked = bare = None
        if rng is not None and rng.random() < _MASKED_BATCHES:
            masked = rng.random(self.answers.n_entities) < _MASKED_ENTITIES
        if rng is not None and not warm and self.evidence.graph.is_described:
            bare = rng.random(len(questions)) < _MASKED_ENTITIES
        return self.evidence.panel(warm).hear(questions, masked=masked, bare=bare)


def contests(
    round_: Round, warm: bool, questions: np.ndarray, thin: np.random.Generator | None
) -> Contests:
    """The candidates of `questions`. With `thin`, most hopeless rivals are dropped at random."""
    panel, answers = round_.evidence.panel(warm), round_.answers
    hearing = round_.hear(warm, questions, thin)
    pairs = hearing.candidates()
    features, question = hearing.features(pairs), pairs.question
    is_rest = pairs.entity == REST
    hit = answers.holds(np.column_stack([questions[question, :2], pairs.entity]))
    missed = answers.answer_counts(questions) - np.bincount(question, hit, len(questions))
    wanted = np.where(is_rest, missed[question], hit).astype(np.float32)

    chance = np.ones(len(wanted))
    if thin is not None:
        weight = np.exp(Scorer(panel.hunch)(features, panel.features)) * (wanted == 0) * ~is_rest
        share = weight / (np.bincount(question, weight)[question] + 1e-300)
        chance = np.where(weight > 0, np.clip(_KEEP_SLOPE * share, _KEEP_AT_LEAST, 1), 1)
    kept = slice(None) if thin is None else thin.random(len(chance)) < chance
    opens = np.diff(question[kept], prepend=-1) != 0
    offset = -np.log(chance[kept], dtype=np.float32)
    graph = round_.evidence.graph
    crowd = graph.index.answer_counts(questions) * (len(round_.held_out) / max(len(graph.facts), 1))
    return Contests(
        features[kept], offset, opens, wanted[kept], is_rest[kept], crowd[question[kept]]
    )
