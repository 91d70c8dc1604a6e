"""One question put to one index: what every search needs to know about the pair."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from kenner.encoders.reranker import shared_reranker
from kenner.language.answering.settings import Settings
from kenner.language.answering.tuning import Models
from kenner.language.choice import Weights, scores
from kenner.language.indexing.bm25 import stems_of
from kenner.language.indexing.contents import Index
from kenner.support.caching import cached_property

Chain = tuple[int, ...]  # chunks, in the order of the hops


class Candidates(NamedTuple):
    chains: list[Chain]
    features: dict[str, np.ndarray]  # each (chains,)

    def best(self, weights: Weights, count: int) -> "Candidates":
        order = np.argsort(-scores(self.features, weights), kind="stable")[:count]
        features = {name: values[order] for name, values in self.features.items()}
        return Candidates([self.chains[place] for place in order], features)


def chunks_in(chains: Iterable[Chain]) -> list[int]:
    """Each once, in order."""
    return list(dict.fromkeys(chunk for chain in chains for chunk in chain))


def next_query(index: Index, question: str, chain: Iterable[int]) -> str:
    """The query of the next hop."""
    return " ".join([question, *index.full_texts(chain)])


@dataclass
class Query:
    question: str
    index: Index
    models: Models
    settings: Settings
    _relevance: dict[Chain, float] = field(default_factory=dict)

    @cached_property
    def vector(self) -> np.ndarray:
        return self.query_vectors([()])[0]

    @cached_property
    def terms(self) -> np.ndarray:
        return self.index.bm25.terms(self.question)

    @cached_property
    def shares(self) -> np.ndarray:
        """(terms,) of the question's IDF. Words that the index lacks take the rest."""
        return self.index.bm25.idf(self.terms) / self.idf

    @cached_property
    def matches(self) -> np.ndarray:
        """(chunks, terms) BM25 weights, on the scale of `shares`."""
        return self.index.bm25.matches(self.terms) / np.float32(self.idf)

    @cached_property
    def bm25_scores(self) -> np.ndarray:
        return self.matches.sum(1)

    def query_vectors(self, chains: Sequence[Chain]) -> np.ndarray:
        with torch.no_grad():
            texts = [next_query(self.index, self.question, chain) for chain in chains]
            return self.models.query_encoder.pooled(texts).numpy()

    def coverage(self, chunks: Sequence[int]) -> float:
        """The share of the question's words that these chunks have between them."""
        return float((self.matches[list(chunks)] > 0).any(0) @ self.shares)

    def relevance(self, chains: Sequence[Chain]) -> np.ndarray:
        """The reranker's logit for each chain as one text."""
        lacking = [chain for chain in dict.fromkeys(chains) if chain not in self._relevance]
        # Each chunk is cut to its share of the reranker's window, so that the last is read too.
        texts = [
            " ".join(text[: 1300 // len(chain)] for text in self.index.full_texts(chain))
            for chain in lacking
        ]
        self._relevance |= zip(lacking, self.text_relevance(texts).tolist(), strict=True)
        return np.array([self._relevance[chain] for chain in chains])

    def text_relevance(self, texts: Sequence[str]) -> np.ndarray:
        return shared_reranker(self.settings.reranker).scores(self.question, texts)

    def reranked(self, chains: Sequence[Chain], bonus: np.ndarray | float = 0) -> list[Chain]:
        merits = self.relevance(chains) + bonus
        return [chains[place] for place in np.argsort(-merits, kind="stable")]

    @cached_property
    def idf(self) -> float:
        """Of the whole question."""
        unknown = len(set(stems_of([self.question])[0])) - len(self.terms)
        rarest = np.log1p(self.index.chunks.height / 1.5)
        return max(float(self.index.bm25.idf(self.terms).sum() + unknown * rarest), 1e-6)
