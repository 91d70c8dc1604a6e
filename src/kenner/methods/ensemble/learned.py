"""What the default method has learned about how far to trust its evidence."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from kenner.methods.ensemble.ranking.ranker import Ranker
from kenner.methods.ensemble.ranking.scorer import Scorer
from kenner.methods.ensemble.ranking.triple_scorer import Judge
from kenner.methods.ensemble.sources.embedding.trainer import EmbeddingSettings


@dataclass(frozen=True, eq=False)
class Bench:
    """The ranker and the judge for one panel of sources."""

    ranker: Ranker
    judge: Judge

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Bench":
        ranker, judge = saved["ranker"], saved["judge"]
        return cls(
            Ranker(Scorer(**ranker["scorer"]), ranker["calibration"], ranker["rate"]),
            Judge(
                Scorer(**judge["density"]),
                judge["calibration"],
                judge["verdict"] and Scorer(**judge["verdict"]),
            ),
        )


@dataclass(frozen=True, eq=False)
class Learned:
    warm: Bench  # for questions with a vector
    cold: Bench  # for the others
    backwards: np.ndarray  # (relations,) the direction in which the judge asks
    embedding: EmbeddingSettings
    rounds: int  # how many times evidence was built to fit the benches
    # Of the graph that the benches learned from, which updates may since have changed.
    n_facts: int
    n_false: int
    was_described: bool

    def bench(self, warm: bool) -> Bench:
        return self.warm if warm else self.cold

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "backwards": self.backwards.tolist()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Learned":
        return cls(
            Bench.from_json(saved["warm"]),
            Bench.from_json(saved["cold"]),
            np.array(saved["backwards"], bool),
            EmbeddingSettings(**saved["embedding"]),
            *(saved[name] for name in ("rounds", "n_facts", "n_false", "was_described")),
        )
