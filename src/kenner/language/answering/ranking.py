"""Ranking chains: a linear model picks a few, and a second one orders those with the reranker."""

from typing import NamedTuple

import numpy as np

from kenner.language.answering.query import Chain, Query
from kenner.language.choice import Weights, scores

_KEPT = 40  # chains


class Candidates(NamedTuple):
    chains: list[Chain]
    features: dict[str, np.ndarray]  # each (chains,)

    def best(self, weights: Weights, count: int) -> "Candidates":
        order = np.argsort(-scores(self.features, weights), kind="stable")[:count]
        features = {name: values[order] for name, values in self.features.items()}
        return Candidates([self.chains[place] for place in order], features)


def shortlist(query: Query, candidates: Candidates, weights: Weights) -> Candidates:
    """The best few, with the features of the second model."""
    few = candidates.best(weights, query.settings.chains)
    features = {
        "first_ranking": scores(few.features, weights),
        "reranker": query.relevance(few.chains),
    }
    return Candidates(few.chains, features)


def ranked(query: Query, candidates: Candidates, first: Weights, second: Weights) -> list[Chain]:
    if not candidates.chains:
        return []
    few = shortlist(query, candidates, first).best(second, len(candidates.chains))
    return list(dict.fromkeys([*few.chains, *candidates.best(first, _KEPT).chains]))
