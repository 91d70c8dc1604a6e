"""A reading's score is a weighted sum of features: its log odds against "the graph cannot say"."""

from pathlib import Path

from kenner.io.weights import read_weights

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS: dict[str, float] = read_weights(WEIGHTS_FILE)

Features = tuple[tuple[str, float], ...]


def score(features: Features) -> float:
    return sum([WEIGHTS[name] * value for name, value in features])


def doubts(name: str, likeness: float) -> Features:
    """What it costs that a word is only so like what it is taken for."""
    return ((f"{name}_doubt", 1 - likeness), (f"{name}_doubt_squared", (1 - likeness) ** 2))
