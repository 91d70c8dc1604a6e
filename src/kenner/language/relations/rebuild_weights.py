"""Fit weights.json again, by distant supervision.

The prototypes are those of a known graph, and the facts that the documents state label them. The
benchmark part `prototype_weights` prepares these from WebNLG. An untrained extractor never uses
`nearer_none` and `correction`, so those keep their values.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from kenner.io.weights import write_weights
from kenner.language.linking.catalogue import Catalogue
from kenner.language.relations.extractor import Extractor
from kenner.language.relations.pairs import read_relations
from kenner.language.relations.prototypes import WEIGHTS_FILE
from kenner.language.relations.verbs import distant_examples, prototypes_for


def fitted(known: Path, stated: Path, *documents: Path) -> dict[str, float]:
    labels = Catalogue.of(stated)
    examples = distant_examples(labels, documents, None)
    extractor = replace(Extractor.untrained(), descriptions=read_relations(labels.graph))
    prototypes = prototypes_for(Catalogue.of(known), extractor)
    vectors = extractor.network.vectors(examples)
    weights = prototypes.calibrated(examples, vectors, np.random.default_rng(0)).weights
    return {name: round(weight, 1) for name, weight in weights.items()}


if __name__ == "__main__":
    write_weights(WEIGHTS_FILE, fitted(*map(Path, sys.argv[1:])))
