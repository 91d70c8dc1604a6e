"""Fit weights.json again, from a catalogue and documents with marked mentions.

The benchmark part `default_weights` prepares those that the shipped weights come from. The part
`default_corrections` fits corrections.json and trees.txt, by `write_second_stage`.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from kenner.io.weights import read_weights, write_weights
from kenner.language import choice
from kenner.language.documents import Document, read_documents
from kenner.language.linking import default, spans, trees
from kenner.language.linking.catalogue import Catalogue
from kenner.language.linking.features import Evidence
from kenner.language.linking.lexicon import Lexicon
from kenner.language.linking.linker import Linker
from kenner.language.linking.reranking import Shortlist


def fitted(catalogue: Path, *examples: Path) -> dict[str, float]:
    listed, documents = Catalogue.of(catalogue), read_documents(*examples)
    marked = spans.examples_in(documents, listed)
    evidence = _evidence(Lexicon(listed), documents, marked)
    zeros = dict.fromkeys(default.WEIGHTS, 0.0)
    weights = default.fitted_weights(evidence, evidence.local, zeros, seed=0)
    return {name: round(weights[name], 1) for name in read_weights(default.WEIGHTS_FILE)}


def shortlist(catalogue: Catalogue, examples: Any, find: bool) -> Shortlist:
    """With `find`, of the spans that are found, each with the answer of the mark that it meets."""
    linker, lexicon, documents = Linker.untrained(), Lexicon(catalogue), read_documents(examples)
    marked = spans.examples_in(documents, catalogue)
    if find:
        unmarked = [document._replace(spans=None) for document in documents]
        found = linker.found(lexicon, unmarked, every_name=True)
        assert found is not None
        meets = (pl.col("start") < pl.col("end_right")) & (pl.col("end") > pl.col("start_right"))
        met = found.join(marked, on="text").filter(meets).sort("text", "start", "start_right")
        marked = met.unique(["text", "start"], keep="last", maintain_order=True)
        marked = marked.select(*found.columns, "answer")
    chooser = default.DefaultLinker()
    evidence = _evidence(lexicon, documents, marked)
    return chooser.shortlist(evidence, documents, evidence.local | chooser.usage(evidence))


def write_second_stage(shortlists: Sequence[Shortlist]) -> None:
    prior = dict.fromkeys(default.CORRECTIONS, 0.0) | spans.REASONED_WEIGHTS["correcting"]
    fitted = default.fitted_corrections(shortlists, default.WEIGHTS, prior)
    fitted = {name: round(weight, 2) for name, weight in fitted.items()}
    weights = default.corrected(default.WEIGHTS, fitted)
    features, span, right = default.examples_of(shortlists, weights)
    text = trees.fitted_trees(features, choice.scores(features, weights), span, right)
    trees.TREES_FILE.write_text(text, encoding="utf-8")
    write_weights(default.CORRECTIONS_FILE, {**fitted, "trees": 1.0})


def _evidence(lexicon: Lexicon, documents: Sequence[Document], marked: pl.DataFrame) -> Evidence:
    if (evidence := default.DefaultLinker().evidence(lexicon, documents, marked)) is None:
        raise SystemExit("no mention of the examples has a candidate in the catalogue.")
    return evidence


if __name__ == "__main__":
    write_weights(default.WEIGHTS_FILE, fitted(*map(Path, sys.argv[1:])))
