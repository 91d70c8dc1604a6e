"""Holding whole entities out, so that the ranker meets some that are known only by their text."""

from dataclasses import replace

import numpy as np

from kenner.graph.graph import Graph
from kenner.methods.ensemble.evidence import Evidence
from kenner.methods.ensemble.ranking.examples import Fold

_SHARE_OF_FACTS, _MOST_FACTS = 0.1, 20_000  # that all the strangers have together
_LARGEST = 0.02  # of those facts, for one stranger: a new entity is seldom a hub
_SHARE_OF_LESSONS = 0.15  # of the held-out facts that have a stranger at one end


def choose_strangers(graph: Graph, seed: int) -> np.ndarray:
    """Entities that have facts, in random order."""
    degrees, most = graph.index.degrees, min(_SHARE_OF_FACTS * len(graph.facts), _MOST_FACTS)
    typical = np.median(degrees[degrees > 0])
    order = np.random.default_rng(seed).permutation(len(degrees))
    order = order[(degrees[order] > 0) & (degrees[order] <= max(_LARGEST * most, typical))]
    return order[np.cumsum(degrees[order]) <= most]


def without(graph: Graph, strangers: np.ndarray) -> Graph:
    return replace(graph, facts=graph.facts[~_touching(graph, strangers)])


def with_a_few(round_: Fold[Evidence], strangers: np.ndarray) -> Fold[Evidence]:
    """The round, and as many strangers as its own facts lack. More would make them seem likely."""
    degrees, ends = round_.evidence.graph.index.degrees, round_.held_out[:, [0, 2]]
    lacking = _SHARE_OF_LESSONS * len(ends) - np.count_nonzero(degrees[ends].min(axis=1) == 0)
    return _estranged(round_, strangers[np.cumsum(degrees[strangers]) <= lacking])


def asked_of_all(round_: Fold[Evidence], strangers: np.ndarray) -> Fold[Evidence]:
    """A round of nothing but questions about the strangers."""
    return replace(_estranged(round_, strangers), only_about=strangers)


def _estranged(round_: Fold[Evidence], strangers: np.ndarray) -> Fold[Evidence]:
    """The rules and the others' vectors are kept: neither says anything of who has no facts."""
    if not len(strangers):
        return round_
    evidence, graph = round_.evidence, round_.evidence.graph
    rest, old = without(graph, strangers), evidence.vectors
    linked = rest.index.degrees > 0
    vectors = replace(old, codes=old.codes * linked[:, None], scale=old.scale * linked)
    held_out = np.concatenate([round_.held_out, graph.facts[_touching(graph, strangers)]])
    return Fold(replace(evidence, graph=rest, vectors=vectors), held_out, round_.seed)


def _touching(graph: Graph, entities: np.ndarray) -> np.ndarray:
    return np.asarray(np.isin(graph.facts[:, [0, 2]], entities).any(axis=1))
