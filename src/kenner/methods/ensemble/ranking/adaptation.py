"""A second stage of a scorer, which corrects the first for the facts that are really added."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kenner.io.schema import Record
from kenner.learn.linear import fit_weights
from kenner.methods.ensemble.ranking.scorer import SCORER, Examples, Scorer, TreeSettings, boost
from kenner.support.progress import Deadline

_FIRST = "first_stage.score"  # saved scorers know it by this name
# Examples are few, so every feature is held near 0, by this much for each standard deviation.
_STIFFNESS = 100.0
_LOOSE = 1.0  # of the first stage's score, and of the share of those who are not candidates
_TREES, _LEAVES = 50, 8


@dataclass(frozen=True, eq=False)
class Adaptation:
    scorer: Scorer  # of `second_stage_inputs`

    def __call__(self, first: Scorer, features: np.ndarray, names: Sequence[str]) -> np.ndarray:
        return self.of_inputs(second_stage_inputs(features, first(features, names)), names)

    def of_inputs(self, inputs: np.ndarray, names: Sequence[str]) -> np.ndarray:
        return self.scorer(inputs, (*names, _FIRST))

    def parts(
        self, first: Scorer, features: np.ndarray, names: Sequence[str]
    ) -> dict[str, np.ndarray]:
        """As `Scorer.parts`. The first stage's parts count by its linear weight."""
        inputs = second_stage_inputs(features, first(features, names))
        parts = self.scorer.parts(inputs, (*names, _FIRST))
        del parts[_FIRST.partition(".")[0]]
        for source, part in first.parts(features, names).items():
            parts[source] = parts[source] + self.scorer.weights[_FIRST] * part
        return parts


ADAPTATION = Record(Adaptation, {"scorer": SCORER})


def second_stage_inputs(features: np.ndarray, first_scores: np.ndarray) -> np.ndarray:
    """The features, with large values damped for linear weights, and then the first's score."""
    return np.column_stack([np.arcsinh(features), first_scores.astype(np.float32)])


def fit_adaptation(
    rows: Examples, names: Sequence[str], seed: int, deadline: Deadline
) -> Adaptation:
    """From rows of `second_stage_inputs`. With no rows it changes nothing."""
    names = (*names, _FIRST)
    prior = np.array([name == _FIRST for name in names], float)
    if not len(rows.features):
        return Adaptation(Scorer(dict(zip(names, prior.tolist(), strict=True))))
    columns = np.nan_to_num(rows.features)
    is_loose = [name == _FIRST or name.endswith(".is_rest") for name in names]
    stiffness = np.where(is_loose, _LOOSE, _STIFFNESS * (columns.var(axis=0) + 1e-4))
    weights = fit_weights(columns, rows.loss, prior, stiffness)
    linear = Scorer(dict(zip(names, weights.tolist(), strict=True)))
    # There are too few rows to spare any for stopping, so the trees are few and small.
    settings = TreeSettings(most=_TREES, leaves=_LEAVES, rate=0.1, seed=seed)
    return Adaptation(
        boost(linear, names, rows, rows, settings, deadline, "Learning from additions")
    )
