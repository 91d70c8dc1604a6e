"""The perceptrons that every fit starts from. `rebuild_weights.py` trains them."""

from functools import cache
from pathlib import Path
from typing import Literal

from kenner.io.weights import read_weights
from kenner.methods.ensemble.ranking.perceptron import PERCEPTRONS, Perceptrons

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
Kind = Literal["ranker", "triple_scorer"]


@cache
def pretrained(kind: Kind) -> Perceptrons:
    """For the warm and the cold feature set alike."""
    return PERCEPTRONS.load(read_weights(WEIGHTS_FILE)[kind])
