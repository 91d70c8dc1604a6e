"""The small perceptron that tells slips from true facts. It knows nothing of any one graph."""

import json
from functools import cache
from pathlib import Path

import numpy as np

WEIGHTS = Path(__file__).with_name("weights.json")  # by benchmarks/slip_weights.py


def log_ratios(features: np.ndarray) -> np.ndarray:
    """(facts, kinds): the log of how much likelier each is as such a slip than as the truth."""
    *hidden, (last, last_bias) = _layers()
    for weights, bias in hidden:
        features = np.maximum(features @ weights + bias, 0)
    return np.asarray(features @ last + last_bias)


@cache
def _layers() -> list[list[np.ndarray]]:
    layers = json.loads(WEIGHTS.read_text(encoding="utf-8"))["layers"]
    return [[np.array(part, np.float32) for part in layer] for layer in layers]
