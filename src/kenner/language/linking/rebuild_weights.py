"""Fit weights.json again, from a catalogue and documents with marked mentions.

The benchmark part `default_weights` prepares those that the shipped weights come from.
"""

import sys
from pathlib import Path

from kenner.io.weights import read_weights, write_weights
from kenner.language.documents import read_documents
from kenner.language.linking import default, spans
from kenner.language.linking.catalogue import Catalogue
from kenner.language.linking.lexicon import Lexicon


def fitted(catalogue: Path, *examples: Path) -> dict[str, float]:
    listed, documents = Catalogue.of(catalogue), read_documents(*examples)
    marked = spans.examples_in(documents, listed)
    evidence = default.DefaultLinker().evidence(Lexicon(listed), documents, marked)
    if evidence is None:
        raise SystemExit("no mention of the examples has a candidate in the catalogue.")
    zeros = dict.fromkeys(default.WEIGHTS, 0.0)
    weights = default.fitted_weights(evidence, evidence.local, zeros, seed=0)
    return {name: round(weights[name], 1) for name in read_weights(default.WEIGHTS_FILE)}


if __name__ == "__main__":
    write_weights(default.WEIGHTS_FILE, fitted(*map(Path, sys.argv[1:])))
