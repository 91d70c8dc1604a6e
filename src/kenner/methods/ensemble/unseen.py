"""Holding whole entities out, so that the ranker meets some that are known only by their text."""

from dataclasses import replace

import numpy as np

from kenner.evaluation.entity_splits import touching, without_entities
from kenner.methods.ensemble.evidence import Evidence
from kenner.methods.ensemble.ranking.examples import Fold

_SHARE_OF_EXAMPLES = 0.15  # of the held-out facts that have an unseen entity at one end


def with_a_few(fold: Fold[Evidence], entities: np.ndarray) -> Fold[Evidence]:
    """With as many unseen entities as its own facts lack. More would make them seem likely."""
    degrees, ends = fold.evidence.graph.index.degrees, fold.held_out[:, [0, 2]]
    lacking = _SHARE_OF_EXAMPLES * len(ends) - np.count_nonzero(degrees[ends].min(axis=1) == 0)
    return _without_facts(fold, entities[np.cumsum(degrees[entities]) <= lacking])


def asked_of_all(fold: Fold[Evidence], entities: np.ndarray) -> Fold[Evidence]:
    """A fold of nothing but queries about the unseen entities."""
    return replace(_without_facts(fold, entities), only_about=entities)


def _without_facts(fold: Fold[Evidence], entities: np.ndarray) -> Fold[Evidence]:
    """The rules and the others' vectors are kept: neither says anything of who has no facts."""
    if not len(entities):
        return fold
    evidence, graph = fold.evidence, fold.evidence.graph
    rest, old = without_entities(graph, entities), evidence.vectors
    linked = rest.index.degrees > 0
    vectors = replace(old, codes=old.codes * linked[:, None], scale=old.scale * linked)
    held_out = np.concatenate([fold.held_out, graph.facts[touching(graph, entities)]])
    return replace(fold, evidence=replace(evidence, graph=rest, vectors=vectors), held_out=held_out)
