"""From documents to candidate facts: link, classify the pairs, and weigh them by the graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kenner.api.dated import Time
from kenner.api.lifecycle import load
from kenner.api.model import Model
from kenner.language.documents import Document, read_documents
from kenner.language.linking.catalogue import Catalogue
from kenner.language.linking.lexicon import Lexicon
from kenner.language.linking.linker import Linker, check_threshold, linker_from
from kenner.language.relations import meetings
from kenner.language.relations.pairs import Pair, read_pairs, read_relations
from kenner.language.relations.verbs import by_id, described, fit_extractor
from kenner.language.relations.weighing import best_readings, judged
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
    model: Model | PathLike,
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
    model = model if isinstance(model, Model) else load(model)
    model.time(time)
    from kenner.language.relations.extractor import extractor_from

    with progress_bars():
        reader = extractor_from(extractor, encoder)
        found = readings(model, texts, reader, linker_from(linker, None, encoder), shown)
        facts = best_readings(judged(model, found, time), threshold, weigh=weigh)
    if found.height and facts.is_empty():
        notify(f"No fact reaches {threshold:g}. Lower --threshold, or use `kenner fit-extractor`.")
    return facts if known else facts.filter(~pl.col("known"))


def readings(
    model: Model,
    documents: Sequence[Document],
    extractor: "Extractor",
    linker: Linker,
    examples: Sequence[Pair] = (),
) -> pl.DataFrame:
    """The likeliest few facts for each `pair` of mentions, with their `chance` by the text."""
    graph, catalogue = model.graph, Catalogue(model.graph)
    found = list(meetings.meetings(documents, linker.links(Lexicon(catalogue), documents)))
    if not found:
        notify("No sentence names two of the model's entities. `update --entities` adds names.")
    examples = by_id(examples, graph.relations)
    descriptions = described(examples, {**extractor.descriptions, **read_relations(graph)})
    unheard = [pair for pair in meetings.recited(catalogue) if pair.relation not in extractor.sums]
    counts = dict(zip(graph.relations.ids, np.bincount(graph.facts[:, 1]).tolist(), strict=False))
    prototypes = extractor.prototypes(descriptions, [*examples, *unheard], counts)
    pairs = [meeting.pair for meeting in found]
    options = extractor.likeliest(prototypes, pairs, _OPTIONS, both_ways=True)
    options = options.filter(pl.col("chance") >= _FAINTEST)

    turned, relation = np.divmod(options["option"].to_numpy(), len(descriptions))
    chosen = [found[n] for n in options["pair"]]
    ends = np.array([(m.first, m.second) for m in chosen], int).reshape(-1, 2)
    columns = {}
    for role, side in (("head", turned), ("tail", 1 - turned)):
        columns[role] = graph.entities.at(ends[np.arange(len(ends)), side])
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
