"""Prototypes: one point on the unit sphere for each relation, and an answer for "none"."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch.nn.functional import cross_entropy, pad

from kenner.io.weights import read_weights
from kenner.language import choice
from kenner.language.relations.network import turned
from kenner.language.relations.pairs import Pair
from kenner.learn.training import Trainer, linear_decay
from kenner.support.parallel import slices

# Fitted on WebNLG's development texts with the default encoder. An extractor's own replace them.
WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS = read_weights(WEIGHTS_FILE)
_STEPS, _BATCH, _RATE, _DECAY = 200, 256, 0.05, 1e-5  # of learning the corrections
_CELLS = 1 << 20  # of (pairs, relations) at a time


@dataclass(frozen=True)
class Prototypes:
    """A pair's options are the relations and, with `both_ways`, then the same turned round."""

    relations: list[str]
    points: np.ndarray  # (relations, width), of unit length
    none: np.ndarray  # (width,) towards the examples that state no relation; 0 without any
    shares: np.ndarray  # (relations,) how common each one is
    only_described: np.ndarray  # (relations,) without examples, so that nothing comes as close
    corrections: np.ndarray  # (relations, width): see `corrected`
    weights: choice.Weights

    def batches(self, pairs: int) -> Iterable[slice]:
        return slices(pairs, max(min(_CELLS // len(self.relations), 4096), 1))

    def features(
        self, pairs: Sequence[Pair], vectors: np.ndarray, *, both_ways: bool
    ) -> dict[str, np.ndarray]:
        """Each (pairs · options,)."""
        ways = [vectors, vectors[:, turned(vectors.shape[1])]][: 1 + both_ways]
        likeness, correction = (
            np.hstack([way @ table.T for way in ways]) for table in (self.points, self.corrections)
        )
        gaps = np.array([[max(p.head[0] - p.tail[1], p.tail[0] - p.head[1])] for p in pairs])
        is_turned = np.arange(likeness.shape[1]) >= len(self.relations)
        features = {
            "likeness": likeness,
            "common": np.tile(np.log(self.shares), len(ways)),
            "only_described": np.tile(self.only_described, len(ways)),
            "backwards": np.array([[pair.head > pair.tail] for pair in pairs]) ^ is_turned,
            "apart": np.log1p(gaps.clip(0) / 6),  # about in words
            "nearer_none": (vectors @ self.none - likeness.max(1)).clip(0)[:, None],
            "correction": correction,
        }
        return {name: np.broadcast_to(v, likeness.shape).ravel() for name, v in features.items()}

    def chances(self, pairs: Sequence[Pair], vectors: np.ndarray, *, both_ways: bool) -> np.ndarray:
        """(pairs, options). What a row lacks of 1 is the chance of none."""
        options = len(self.relations) * (1 + both_ways)
        features = self.features(pairs, vectors, both_ways=both_ways)
        group = np.repeat(np.arange(len(pairs)), options)
        return choice.chances(features, self.weights, group).reshape(-1, options)

    def answers(self, examples: Sequence[Pair]) -> np.ndarray:
        """The option of each example, or -1 for none."""
        numbers: dict[str | None, int] = {r: n for n, r in enumerate(self.relations)}
        return np.array([numbers.get(pair.relation, -1) for pair in examples])

    def calibrated(
        self, examples: Sequence[Pair], vectors: np.ndarray, rng: np.random.Generator
    ) -> Self:
        """With the weights fitted to examples that the prototypes were not made of."""
        wanted, options = self.answers(examples), 2 * len(self.relations)
        right = (wanted[:, None] == np.arange(options)).ravel()
        group = np.repeat(np.arange(len(examples)), options)
        # Without examples of "none", some examples lose their relation to stand for it.
        hidden = rng.random(len(examples)) < (0 if (wanted < 0).any() else 0.2)
        kept = ~(right & hidden[group])
        features = self.features(examples, vectors, both_ways=True)
        features = {name: values[kept] for name, values in features.items()}
        weights = choice.fitted(features, group[kept], right[kept], WEIGHTS, pull=0.05)
        return replace(self, weights=weights)

    def corrected(
        self, examples: Sequence[Pair], vectors: np.ndarray, rng: np.random.Generator
    ) -> Self:
        """With a linear term for each relation, against the prototypes' own mistakes.

        A mean cannot tell near-synonyms apart, nor a statement from a co-mention of the same types.
        """
        wanted, turn = torch.from_numpy(self.answers(examples) + 1), turned(vectors.shape[1])
        table = torch.zeros(len(self.relations) + 1, vectors.shape[1], requires_grad=True)

        def against_none() -> torch.Tensor:
            return table[1:] - table[0] - table[0, turn]

        def loss() -> torch.Tensor:
            batch = rng.integers(len(examples), size=min(_BATCH, len(examples)))
            features = self.features([examples[n] for n in batch], vectors[batch], both_ways=True)
            before = choice.scores(features, self.weights).reshape(len(batch), -1)
            points, terms = torch.from_numpy(vectors[batch]), against_none().T
            added = torch.cat([points @ terms, points[:, turn] @ terms], 1)
            logits = torch.from_numpy(before) + added
            return cross_entropy(pad(logits, (1, 0)), wanted[batch]) + _DECAY * table.square().sum()

        trainer = Trainer(torch.optim.Adam([table], _RATE), schedule=linear_decay)
        trainer.run((loss() for _ in range(_STEPS)), _STEPS, "Correcting prototypes")
        return replace(self, corrections=against_none().detach().numpy())


def sums_by_relation(
    vectors: np.ndarray, relations: Sequence[str | None]
) -> dict[str | None, np.ndarray]:
    sums: dict[str | None, np.ndarray] = {}
    for vector, relation in zip(vectors, relations, strict=True):
        sums[relation] = sums.get(relation, 0) + vector
    return sums
