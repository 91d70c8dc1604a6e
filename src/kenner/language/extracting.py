"""From documents to candidate facts: link, classify the pairs, and weigh them by the graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kenner.graph.graph import Graph
from kenner.language.documents import Document, read_documents
from kenner.language.linking.catalogue import Catalogue
from kenner.language.linking.lexicon import Lexicon
from kenner.language.linking.linker import Linker, check_threshold, linker_from
from kenner.language.protocol import Completer, Time
from kenner.language.relations import comentions
from kenner.language.relations.pairs import Pair, read_pairs
from kenner.language.relations.verbs import fit_extractor, prototypes_for
from kenner.language.relations.weighing import best_readings, scored
from kenner.support.extras import require
from kenner.support.files import PathLike
from kenner.support.progress import notify, progress_bars

if TYPE_CHECKING:
    from kenner.language.relations.extractor import Extractor

__all__ = ["extract", "fit_extractor"]

THRESHOLD = 0.5

_OPTIONS = 8  # relations of a pair that the graph weighs
_FAINTEST = 0.003  # a reading less likely than this is dropped unweighed


def extract(
    model: Completer,
    *documents: Any,
    extractor: "Extractor | PathLike | None" = None,
    linker: Linker | PathLike | None = None,
    examples: Any = None,
    encoder: str | None = None,
    threshold: float = THRESHOLD,
    weigh: bool = True,
    known: bool = True,
    time: Time = None,
) -> pl.DataFrame:
    """The facts that documents state between the model's entities, each with its best sentence.

    A `str` is a text and a `Path` a file or folder. Without `weigh` the graph has no say in the
    probability, and without `known` its own facts are left out. The result can go to `update`.
    """
    require("text", "extracting facts")
    check_threshold(threshold)
    texts, shown = read_documents(*documents), [] if examples is None else read_pairs(examples)
    model.time(time)  # to refuse a wrong one before the long work
    from kenner.language.relations.extractor import extractor_from

    with progress_bars():
        chosen = extractor_from(extractor, encoder)
        found = readings(model.graph, texts, chosen, linker_from(linker, None, encoder), shown)
        facts = best_readings(scored(model, found, time), threshold, weigh=weigh)
    if found.height and facts.is_empty():
        notify(f"No fact reaches {threshold:g}. Lower --threshold, or use `kenner fit-extractor`.")
    return facts if known else facts.filter(~pl.col("known"))


def readings(
    graph: Graph,
    documents: Sequence[Document],
    extractor: "Extractor",
    linker: Linker,
    examples: Sequence[Pair] = (),
) -> pl.DataFrame:
    """The likeliest few facts for each `pair` of mentions, with their `chance` by the text."""
    catalogue = Catalogue(graph)
    found = list(comentions.find(documents, linker.links(Lexicon(catalogue), documents)))
    if not found:
        notify("No sentence names two of the model's entities. `update --entities` adds names.")
    prototypes = prototypes_for(catalogue, extractor, examples)
    pairs = [comention.pair for comention in found]
    options = extractor.likeliest(prototypes, pairs, _OPTIONS, both_ways=True)
    options = options.filter(pl.col("chance") >= _FAINTEST)

    turned, relation = np.divmod(options["option"].to_numpy(), len(prototypes.relations))
    chosen = [found[n] for n in options["pair"]]
    ends = np.array([(m.first, m.second) for m in chosen], int).reshape(-1, 2)
    columns = {}
    for role, side in (("head", turned), ("tail", 1 - turned)):
        columns[role] = catalogue.graph.entities.at(ends[np.arange(len(ends)), side])
        said = [m.pair.mention(("head", "tail")[s]) for m, s in zip(chosen, side, strict=True)]
        columns[f"{role}_mention"] = pl.Series(said, dtype=pl.String)
    return options.select(
        "pair",
        "chance",
        **columns,
        relation=pl.Series(prototypes.relations).gather(relation),
        linked=pl.Series([m.linked for m in chosen], dtype=pl.Float64),
        sentence=pl.Series([m.pair.text for m in chosen], dtype=pl.String),
        source=pl.Series([documents[m.text].source for m in chosen], dtype=pl.String),
    )
