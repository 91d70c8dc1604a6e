"""Stored facts that differ from a given one only by an entity like one of its ends."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.wording import Edge, cite, clause, label, listing

_NAMED = 2


class Alike(NamedTuple):
    end: str  # the label of the end that they are like
    names: str  # theirs, listed
    cosines: list[float]
    clauses: str  # their facts in words
    facts: list[list[str]]


def most_alike(
    graph: Graph, edge: Edge, cosines_to: Callable[[int, np.ndarray], np.ndarray], least: float
) -> Alike | None:
    """For whichever end has the closer match, if any cosine reaches `least`."""
    (entity, directed, answer), found = edge, []
    for own, along, other in (edge, (answer, directed ^ 1, entity)):
        similar = graph.index.answers(other, along ^ 1)
        cosines = cosines_to(own, similar) * (similar != own)
        nearest = np.argsort(-cosines, kind="stable")[:_NAMED]
        if len(nearest := nearest[cosines[nearest] >= least]):
            edges = [(like, along, other) for like in similar[nearest].tolist()]
            names = listing([label(graph, like) for like, *_ in edges])
            clauses = listing([clause(graph, *stored) for stored in edges])
            closeness = cosines[nearest].tolist()
            found.append(Alike(label(graph, own), names, closeness, clauses, cite(graph, edges)))
    return max(found, key=lambda alike: alike.cosines[0], default=None)
