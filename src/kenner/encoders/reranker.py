"""A cross-encoder, which reads a question together with a text and says how well they fit."""

from collections.abc import Sequence
from functools import lru_cache
from threading import Lock

import numpy as np

from kenner.encoders.hub import frozen
from kenner.encoders.text import batches_by_length
from kenner.support.errors import InputError

_WINDOW = 320  # tokens
_BATCH_TOKENS = 640  # few texts come at once, so that larger batches would be mostly padding


class Reranker:
    def __init__(self, name: str) -> None:
        self.tokenizer, self.network = frozen(name, "AutoModelForSequenceClassification")
        if self.network.config.num_labels != 1:
            raise InputError(f"{name!r} is not a reranker: it does not give one score for a pair.")
        self._turn = Lock()  # as in `Encoder`

    def scores(self, question: str, texts: Sequence[str]) -> np.ndarray:
        """(texts,) logits."""
        found = np.zeros(len(texts), np.float32)
        if not texts:
            return found
        with self._turn:
            pairs = self.tokenizer(
                [question] * len(texts), list(texts), truncation=True, max_length=_WINDOW
            )
        for batch in batches_by_length(list(map(len, pairs["input_ids"])), _BATCH_TOKENS):
            rows = {name: [values[row] for row in batch] for name, values in pairs.items()}
            given = self.tokenizer.pad(rows, return_tensors="pt")
            found[batch] = self.network(**given).logits[:, 0].float().numpy()
        return found


shared_reranker = lru_cache(maxsize=1)(Reranker)
