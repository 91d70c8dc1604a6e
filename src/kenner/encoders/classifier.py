"""A cross-encoder, which reads two texts together and gives a logit for each of its labels."""

from collections.abc import Sequence
from functools import lru_cache
from threading import Lock

import numpy as np

from kenner.encoders.hub import frozen, stored_digest
from kenner.encoders.text import batches_by_length
from kenner.support.caching import cached_property

_WINDOW = 320  # tokens
_BATCH_TOKENS = 640  # often few texts come at once, so that larger batches would be mostly padding


class PairClassifier:
    def __init__(self, name: str) -> None:
        self.name = name
        self.tokenizer, self.network = frozen(name, "AutoModelForSequenceClassification")
        named = self.network.config.id2label
        self.labels = [str(named[number]).lower() for number in range(len(named))]
        self._turn = Lock()  # as in `Encoder`

    @cached_property
    def fingerprint(self) -> str:
        return stored_digest(self.name)

    def logits(
        self, firsts: Sequence[str], seconds: Sequence[str], most: int = _WINDOW
    ) -> np.ndarray:
        """(pairs, labels). A pair of over `most` tokens loses the end of its longer text."""
        found = np.zeros((len(firsts), len(self.labels)), np.float32)
        if not len(firsts):
            return found
        most = min(most, self.tokenizer.model_max_length)
        with self._turn:
            pairs = self.tokenizer(list(firsts), list(seconds), truncation=True, max_length=most)
        for batch in batches_by_length(list(map(len, pairs["input_ids"])), _BATCH_TOKENS):
            rows = {name: [values[row] for row in batch] for name, values in pairs.items()}
            given = self.tokenizer.pad(rows, return_tensors="pt")
            found[batch] = self.network(**given).logits.float().numpy()
        return found


shared_classifier = lru_cache(maxsize=2)(PairClassifier)
