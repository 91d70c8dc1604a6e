"""Named-entity recognition: where a text has names, and of what kind each is."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from kenner.encoders import DEFAULT_TAGGER
from kenner.encoders.hub import frozen
from kenner.encoders.text import batches_by_length
from kenner.support.errors import InputError
from kenner.support.progress import task

_WINDOW = 256  # tokens
_SCHEMA = pl.Schema(
    {"text": pl.Int32, "start": pl.Int64, "end": pl.Int64, "type": pl.String, "score": pl.Float64}
)


class Tagger:
    """A token classifier whose labels are O, and B- or I- before a type."""

    def __init__(self, name: str = DEFAULT_TAGGER) -> None:
        self.tokenizer, self.network = frozen(name, "AutoModelForTokenClassification")
        named = self.network.config.id2label
        self._labels = [str(named[number]) for number in range(len(named))]
        if "O" not in self._labels:
            raise InputError(f"{name!r} does not tag names: none of its labels is O.")
        self._turn = Lock()  # as in `Encoder`

    def names(self, texts: Sequence[str]) -> pl.DataFrame:
        """(text, start, end, type, score), in whole words. The score is that of being a name."""
        if not len(texts):
            return _SCHEMA.to_frame()
        with self._turn:
            windows = self.tokenizer(
                list(texts), truncation=True, max_length=_WINDOW, return_overflowing_tokens=True
            )
        tokens, owners, rows = windows["input_ids"], windows["overflow_to_sample_mapping"], []
        with task("Finding names", len(tokens)) as advance:
            for batch in batches_by_length(list(map(len, tokens))):
                own = {"input_ids": [tokens[row] for row in batch]}
                logits = self.network(**self.tokenizer.pad(own, return_tensors="pt")).logits
                for row, chances in zip(batch, logits.float().softmax(2).numpy(), strict=True):
                    rows += [
                        (owners[row], *name) for name in self._read(windows.encodings[row], chances)
                    ]
                advance(len(batch))
        return pl.DataFrame(rows, _SCHEMA, orient="row").sort("text", "start")

    def _read(self, window: Any, chances: np.ndarray) -> Iterator[tuple[int, int, str, float]]:
        """A word takes the label of its first token, as in training."""
        outside, name, last = self._labels.index("O"), None, None
        for word, (start, end), own in zip(window.word_ids, window.offsets, chances, strict=False):
            mark, _, kind = self._labels[own.argmax()].partition("-")
            score = 1 - float(own[outside])
            if word is not None and word == last:
                name = name and (name[0], end, *name[2:])
            elif name and word is not None and (mark, kind) == ("I", name[2]):
                name = (name[0], end, kind, min(name[3], score))
            else:
                if name:
                    yield name
                name = (start, end, kind, score) if kind and word is not None else None
            last = word
        if name:
            yield name


shared_tagger = lru_cache(maxsize=1)(Tagger)
