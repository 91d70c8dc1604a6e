"""A cross-encoder with one label: how well a text answers a question."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from kenner.encoders.classifier import PairClassifier
from kenner.support.errors import InputError


class Reranker(PairClassifier):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        if len(self.labels) != 1:
            raise InputError(f"{name!r} is not a reranker: it does not give one score for a pair.")

    def scores(self, question: str, texts: Sequence[str]) -> np.ndarray:
        """(texts,) logits."""
        return self.logits([question] * len(texts), texts)[:, 0]


shared_reranker = lru_cache(maxsize=1)(Reranker)
