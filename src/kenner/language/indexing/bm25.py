"""Lexical search: the BM25 weights that bm25s gives to each term of each chunk."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import bm25s  # type: ignore[import-untyped]
import numpy as np
import Stemmer  # type: ignore[import-not-found]
from scipy.sparse import csc_array, csr_array

from kenner.encoders.text import unaccented

_WORD = r"\d+(?:[.,]\d+)+|[^\W_]+"


def stems_of(texts: Iterable[str]) -> list[list[str]]:
    """Without case, accents, endings and stop words."""
    return _tokenised(texts, return_ids=False)


@dataclass(frozen=True)
class BM25Index:
    numbers: dict[str, int]  # of the terms
    weights: csc_array  # (chunks, terms)

    @classmethod
    def of(cls, texts: Iterable[str]) -> "BM25Index":
        tokens, ranker = _tokenised(texts, return_ids=True), bm25s.BM25(k1=0.9, b=0.4)
        if not any(tokens.ids):
            return cls({}, csc_array((len(tokens.ids), 0), dtype=np.float32))
        ranker.index(tokens, create_empty_token=False, show_progress=False)
        parts = tuple(ranker.scores[name] for name in ("data", "indices", "indptr"))
        return cls(tokens.vocab, csc_array(parts, shape=(len(tokens.ids), len(tokens.vocab))))

    def terms(self, text: str) -> np.ndarray:
        """The distinct ones that the index has."""
        return self._known(stems_of([text])[0])

    def idf(self, terms: np.ndarray) -> np.ndarray:
        """Inverse document frequency, as in the weights."""
        counts = self.weights.indptr[terms + 1] - self.weights.indptr[terms]
        return np.log1p((self.weights.shape[0] - counts + 0.5) / (counts + 0.5))

    def matches(self, terms: np.ndarray) -> np.ndarray:
        """(chunks, terms): what each term adds to each chunk's score."""
        return self.weights[:, terms].toarray()

    def scores(self, text: str, without: Sequence[int] | np.ndarray = ()) -> np.ndarray:
        """(chunks,) for the terms of `text`, but for those in `without`."""
        terms = self.terms(text)
        if len(without):
            terms = np.setdiff1d(terms, without)
        return self.weights[:, terms] @ np.ones(len(terms), np.float32)

    def presence(self, texts: Iterable[str]) -> csr_array:
        """(texts, terms): 1 where a text has a term."""
        rows = [self._known(stems) for stems in stems_of(texts)]
        starts, terms = np.cumsum([0, *map(len, rows)]), np.concatenate([self._known([]), *rows])
        shape = len(rows), len(self.numbers)
        return csr_array((np.ones(len(terms), np.float32), terms, starts), shape=shape)

    def _known(self, stems: Sequence[str]) -> np.ndarray:
        # In the order of their spelling, since the numbers differ from one indexing to the next.
        return np.array(
            [self.numbers[s] for s in sorted(set(stems)) if s in self.numbers], np.int32
        )


def _tokenised(texts: Iterable[str], *, return_ids: bool) -> Any:
    return bm25s.tokenize(
        [text if text.isascii() else unaccented(text) for text in texts],
        token_pattern=_WORD,
        stopwords="en_plus",
        stemmer=Stemmer.Stemmer("english"),
        return_ids=return_ids,
        show_progress=False,
        allow_empty=False,
    )
