"""What the default method has learned about how far to trust its evidence."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kenner.io.schema import As, Record, Via
from kenner.methods.ensemble.ranking.ranker import RANKER, Ranker
from kenner.methods.ensemble.ranking.triple_scorer import TRIPLE_SCORER, TripleScorer
from kenner.methods.ensemble.sources.embedding.trainer import EmbeddingSettings


@dataclass(frozen=True, eq=False)
class Scorers:
    """The ranker and the triple scorer for one feature set."""

    ranker: Ranker
    triple_scorer: TripleScorer


@dataclass(frozen=True, eq=False)
class Learned:
    warm: Scorers  # for queries with a vector
    cold: Scorers  # for the others
    backwards: np.ndarray  # (relations,) the direction in which the triple scorer asks
    embedding: EmbeddingSettings
    folds: int  # how many times evidence was built to fit the scorers
    # Of the graph that the scorers learned from, which updates may since have changed.
    n_facts: int
    n_false: int
    was_described: bool

    def scorers(self, warm: bool) -> Scorers:
        return self.warm if warm else self.cold


SCORERS = Record(Scorers, {"ranker": RANKER, "judge": As("triple_scorer", TRIPLE_SCORER)})
LEARNED = Record(
    Learned,
    {
        "warm": SCORERS,
        "cold": SCORERS,
        "backwards": Via([bool], partial(np.array, dtype=bool)),
        "embedding": Record(
            EmbeddingSettings,
            dict.fromkeys(("dimensions", "batch", "negatives", "epochs"), int)
            | {"n3_weight": float},
        ),
        "rounds": As("folds", int),
        "n_facts": int,
        "n_false": int,
        "was_described": bool,
    },
)
