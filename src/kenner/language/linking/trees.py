"""Boosted trees that add to the second stage's scores what no sum of its features can say."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kenner.language import choice
from kenner.language.linking.features import Features
from kenner.support import openmp

if TYPE_CHECKING:
    import lightgbm

TREES_FILE = Path(__file__).with_name("trees.txt")
# These would tell the trees which of the few training catalogues it is, or are always 0 there.
_UNSEEN = {"facts", "linked_to_others", "shares_neighbours", "meant_before", "seen_before", "trees"}
_ROUNDS = 200
_SETTINGS = {"num_leaves": 8, "learning_rate": 0.05, "feature_fraction": 0.5, "lambda_l2": 5}


def boost(features: Features) -> np.ndarray:
    trees = _trees()
    table = np.column_stack([features[name] for name in trees.feature_name()])
    return np.asarray(trees.predict(table, num_threads=1))


def fitted_trees(
    features: Features, scores: np.ndarray, span: np.ndarray, right: np.ndarray
) -> str:
    """In LightGBM's text format. They go on from `scores`, under the same softmax."""
    openmp.prepare("lightgbm")
    import lightgbm

    def slopes(added: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
        chances = choice.chances({"score": scores + added}, {"bias": 0, "score": 1}, span)
        return chances - right, (chances * (1 - chances)).clip(1e-3)

    names = [name for name in features if name not in _UNSEEN]
    table = np.column_stack([features[name] for name in names])
    settings = _SETTINGS | {"objective": slopes, "verbose": -1, "num_threads": 1}
    rows = lightgbm.Dataset(table, right, feature_name=names)
    return lightgbm.train(settings, rows, _ROUNDS).model_to_string()


@cache
def _trees() -> "lightgbm.Booster":
    openmp.prepare("lightgbm")
    import lightgbm

    return lightgbm.Booster(model_str=TREES_FILE.read_text(encoding="utf-8"))
