"""How alike an encoder finds short texts, on one scale for all encoders."""

from collections.abc import Iterable, Sequence

import numpy as np

from kenner.encoders.text import Encoder
from kenner.language.asking.lexicon import kinds
from kenner.language.verbalising.lexicon import classes_of

_MOST_KEPT = 50_000


class WordVectors:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder, self._kept = encoder, dict[str, np.ndarray]()
        self.kinds = self.of([line[0] for line in kinds().lines])
        self._usual = float(np.median(self.kinds @ self.kinds.T))

    def learn(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        """Encode the new ones together, which is much faster than one by one."""
        kept = self._kept if len(self._kept) < _MOST_KEPT else {}
        if new := [text for text in dict.fromkeys(texts) if text not in kept]:
            kept.update(zip(new, self.encoder.vectors(new), strict=True))
        self._kept = kept
        return kept

    def of(self, texts: Sequence[str]) -> np.ndarray:
        kept = self.learn(texts)
        return np.array([kept[text] for text in texts]).reshape(len(texts), self.encoder.width)

    def scaled(self, cosines: np.ndarray) -> np.ndarray:
        """1 for the same text, and 0 for two unrelated nouns."""
        return (cosines - self._usual) / max(1 - self._usual, 1e-6)

    def likeness(self, texts: Sequence[str], others: Sequence[str]) -> np.ndarray:
        return self.scaled(self.of(texts) @ self.of(others).T)

    def is_word(self, word: str) -> bool:
        """Whether the dictionary has it, or the encoder's vocabulary has it whole."""
        return bool(classes_of(word)) or len(self.encoder.tokenizer.tokenize(word)) == 1
