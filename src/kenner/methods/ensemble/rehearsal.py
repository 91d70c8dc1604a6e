"""Compiling the sources' kernels without the training that a fit does first."""

import numpy as np

from kenner.graph.graph import Graph
from kenner.methods.ensemble.evidence import Evidence
from kenner.methods.ensemble.sources.ease.weights import fit_ease
from kenner.methods.ensemble.sources.embedding.vectors import Vectors
from kenner.methods.ensemble.sources.quantised import Quantised
from kenner.rules.book import LONGEST, RuleBook
from kenner.support.progress import Deadline

_WIDTH = 64


def rehearse(graph: Graph) -> None:
    """Put a few queries to every source, with random vectors and one rule."""
    index, rng = graph.index, np.random.default_rng(0)
    entities, relations = (
        rng.random((count, _WIDTH), np.float32) for count in (index.n_entities, index.n_directed)
    )
    evidence = Evidence(
        graph,
        Vectors.trained(Quantised.of(entities), relations, index),
        RuleBook.uncounted(0, np.array([1, *[-1] * (LONGEST - 1)])),
        ease=fit_ease(index, 0, Deadline()),
        reads_names=True,
        reads_communities=True,
    )
    found = evidence.warm.examine(index.queries[:2])
    found.features(found.candidates())
    entity, directed = index.queries[0].tolist()
    evidence.warm.reasons(entity, directed, int(index.target[0]))
