"""Ranking chains: a linear model picks a few, and a second one orders those with the reranker."""

from typing import NamedTuple

import numpy as np

from kenner.language.answering.probe import Chain, Found, Probe
from kenner.language.linking.choice import Weights, chances, scores

_KEPT = 40  # chains


class Options(NamedTuple):
    chains: list[Chain]
    features: dict[str, np.ndarray]  # each (chains,)

    def best(self, weights: Weights, count: int) -> "Options":
        order = np.argsort(-scores(self.features, weights), kind="stable")[:count]
        features = {name: values[order] for name, values in self.features.items()}
        return Options([self.chains[place] for place in order], features)


def shortlist(probe: Probe, options: Options, weights: Weights) -> Options:
    """The best few, with the features of the second model."""
    few = options.best(weights, probe.settings.chains)
    features = {
        "first_ranking": scores(few.features, weights),
        "reranker": probe.relevance(few.chains),
    }
    return Options(few.chains, features)


def ranked(probe: Probe, options: Options, first: Weights, second: Weights) -> Found:
    if not options.chains:
        return Found([])
    few = shortlist(probe, options, first).best(second, len(options.chains))
    chance = chances(few.features, second, np.zeros(len(few.chains), np.int64))[0]
    chains = dict.fromkeys([*few.chains, *options.best(first, _KEPT).chains])
    return Found(list(chains), float(chance))
