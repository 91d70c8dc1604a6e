"""One question put to one index: what every search needs to know about the pair."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch.nn.functional import normalize

from kenner.encoders.reranker import shared_reranker
from kenner.encoders.text import Encoder
from kenner.language.answering.settings import Settings
from kenner.language.library.contents import Library
from kenner.language.library.lexicon import stems_of
from kenner.learn.neural import half_precision
from kenner.support.caching import cached_property

if TYPE_CHECKING:
    from kenner.language.answering.tuned import Models

_QUERY_TOKENS = 160  # the question, and the opening of what was found

Chain = tuple[int, ...]  # units, in the order of the hops


class Found(NamedTuple):
    chains: list[Chain]  # the best first
    chance: float = 1.0  # of the first, among them all

    @property
    def units(self) -> list[int]:
        return list(dict.fromkeys(unit for chain in self.chains for unit in chain))


def pooled(encoder: Encoder, texts: Sequence[str], most: int = _QUERY_TOKENS) -> torch.Tensor:
    """(texts, width) unit vectors of the texts' openings, with gradients if those are on."""
    windows = encoder.windows(texts, max_length=min(most, encoder.window))
    _, firsts = np.unique(windows["overflow_to_sample_mapping"], return_index=True)
    with half_precision():
        states, real = encoder.states([windows["input_ids"][row] for row in firsts])
    return normalize((states.float() * real[..., None]).sum(1), dim=1)


def rebuilt(library: Library, question: str, chain: Iterable[int]) -> str:
    """The query of the next hop."""
    return " ".join([question, *library.wordings(chain)])


@dataclass
class Probe:
    question: str
    library: Library
    models: "Models"
    settings: Settings
    _relevance: dict[Chain, float] = field(default_factory=dict)

    @cached_property
    def vector(self) -> np.ndarray:
        return self.query_vectors([()])[0]

    @cached_property
    def terms(self) -> np.ndarray:
        return self.library.lexicon.terms(self.question)

    @cached_property
    def shares(self) -> np.ndarray:
        """(terms,) of the question's rarity. Words that the index lacks take the rest."""
        return self.library.lexicon.rarity(self.terms) / self.rarity

    @cached_property
    def matches(self) -> np.ndarray:
        """(units, terms) BM25 weights, on the scale of `shares`."""
        return self.library.lexicon.matches(self.terms) / np.float32(self.rarity)

    @cached_property
    def lexical(self) -> np.ndarray:
        return self.matches.sum(1)

    def query_vectors(self, chains: Sequence[Chain]) -> np.ndarray:
        with torch.no_grad():
            texts = [rebuilt(self.library, self.question, chain) for chain in chains]
            return pooled(self.models.query_encoder, texts).numpy()

    def coverage(self, units: Sequence[int]) -> float:
        """The share of the question's words that these units have between them."""
        return float((self.matches[list(units)] > 0).any(0) @ self.shares)

    def relevance(self, chains: Sequence[Chain]) -> np.ndarray:
        """The reranker's logit for each chain as one text."""
        lacking = [chain for chain in dict.fromkeys(chains) if chain not in self._relevance]
        # Each unit is cut to its share of the reranker's window, so that the last is read too.
        texts = [
            " ".join(text[: 1300 // len(chain)] for text in self.library.wordings(chain))
            for chain in lacking
        ]
        scores = shared_reranker(self.settings.reranker).scores(self.question, texts)
        self._relevance |= zip(lacking, scores.tolist(), strict=True)
        return np.array([self._relevance[chain] for chain in chains])

    @cached_property
    def rarity(self) -> float:
        """Of the whole question."""
        unknown = len(set(stems_of([self.question])[0])) - len(self.terms)
        rarest = np.log1p(self.library.units.height / 1.5)
        return max(float(self.library.lexicon.rarity(self.terms).sum() + unknown * rarest), 1e-6)
