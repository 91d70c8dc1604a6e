"""Classifying pairs, and fitting an extractor, in the user's names."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kenner.graph.names import Names
from kenner.language.documents import read_documents
from kenner.language.linking.catalogue import Catalogue
from kenner.language.linking.lexicon import Lexicon
from kenner.language.linking.linker import Linker, linker_from
from kenner.language.relations import comentions
from kenner.language.relations.pairs import Pair, read_pairs, read_relations
from kenner.support.errors import InputError
from kenner.support.extras import require
from kenner.support.files import PathLike
from kenner.support.progress import Deadline, notify, progress_bars
from kenner.support.settings import checked_seed

if TYPE_CHECKING:
    from kenner.language.relations.extractor import Extractor
    from kenner.language.relations.prototypes import Prototypes


def classify(
    pairs: Any,
    *,
    relations: Any = None,
    examples: Any = None,
    extractor: "Extractor | PathLike | None" = None,
    encoder: str | None = None,
    none: bool = True,
) -> pl.DataFrame:
    """The relation that each row's `text` states from its `head` to its `tail`, or null for none.

    The choices are `relations`, by name or with descriptions, and those of `examples`; with
    neither, those that `extractor` was fitted on. Without `none`, one of them is always chosen.
    """
    require("text", "classifying relations")
    asked, shown = read_pairs(pairs), [] if examples is None else read_pairs(examples)
    descriptions = described(shown, {} if relations is None else read_relations(relations))
    if not descriptions and extractor is None:
        raise InputError(
            "there is no relation to choose. Give --relations, --examples or --extractor."
        )
    from kenner.language.relations.extractor import extractor_from

    with progress_bars():
        chosen = extractor_from(extractor, encoder)
        prototypes = chosen.prototypes(descriptions or chosen.descriptions, shown)
        best = chosen.likeliest(prototypes, asked)
    chance, unrelated = pl.col("chance"), 1 - pl.col("any")
    stated = chance > unrelated if none else pl.lit(True)
    return best.select(
        *(pl.Series(end, [p.mention(end) for p in asked], pl.String) for end in ("head", "tail")),
        relation=pl.when(stated).then(pl.Series(prototypes.relations).gather(best["option"])),
        probability=pl.max_horizontal(chance, unrelated) if none else chance / pl.col("any"),
        text=pl.Series([pair.text for pair in asked], dtype=pl.String),
    ).select("head", "relation", "tail", "probability", "text")


def fit_extractor(
    graph: Any = None,
    *documents: Any,
    examples: Any = None,
    relations: Any = None,
    linker: Linker | PathLike | None = None,
    encoder: str | None = None,
    minutes: float | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
) -> "Extractor":
    """Learn how relations are put into words: from `examples`, and by distant supervision from
    the sentences of `documents` whose entities `graph` (or a model) joins."""
    require("text", "fitting an extractor")
    from kenner.language.relations.extractor import Extractor
    from kenner.language.relations.training import settings_for
    from kenner.learn.neural import device_named

    deadline, place, seed = Deadline.in_minutes(minutes), device_named(device), checked_seed(seed)
    settings_for(settings or {}, 0)  # to refuse a wrong one before the long work
    pairs = [] if examples is None else read_pairs(examples)
    descriptions = {} if relations is None else read_relations(relations)
    if documents and graph is None:
        raise InputError("documents are labelled by a graph's facts. Give a model or a graph too.")
    with progress_bars():
        if graph is not None:
            catalogue = Catalogue.of(graph)
            pairs = by_id(pairs, catalogue.graph.relations)
            pairs += distant_examples(catalogue, documents, linker)
            descriptions = read_relations(catalogue.graph) | descriptions
        if not (met := {pair.relation for pair in pairs} - {None}):
            raise InputError(
                "there is nothing to learn from. Give --examples that state a relation, or a model "
                "and documents in which a sentence names both ends of one of its facts."
            )
        descriptions = {r: text for r, text in described(pairs, descriptions).items() if r in met}
        return Extractor.fit(pairs, descriptions, encoder, settings or {}, deadline, seed, place)


def prototypes_for(
    catalogue: Catalogue,
    extractor: "Extractor",
    examples: Sequence[Pair] = (),
    relations: Mapping[str, str] | None = None,
) -> "Prototypes":
    """Of the graph's relations too. Its facts stand in for examples that the extractor lacks."""
    graph = catalogue.graph
    examples = by_id(examples, graph.relations)
    descriptions = {**extractor.descriptions, **read_relations(graph), **(relations or {})}
    descriptions = described(examples, descriptions)
    stand_ins = [p for p in comentions.verbalised(catalogue) if p.relation not in extractor.sums]
    counts = dict(zip(graph.relations.ids, np.bincount(graph.facts[:, 1]).tolist(), strict=False))
    return extractor.prototypes(descriptions, [*examples, *stand_ins], counts)


def described(examples: Sequence[Pair], descriptions: Mapping[str, str]) -> dict[str, str]:
    """`descriptions`, and the names of the examples' other relations."""
    others = sorted(
        {str(p.relation) for p in examples if p.relation is not None} - set(descriptions)
    )
    return dict(descriptions) | (read_relations(others) if others else {})


def by_id(examples: Sequence[Pair], relations: Names) -> list[Pair]:
    """An example may give one of the graph's relations by its label."""
    numbers = relations.match(pl.Series([pair.relation for pair in examples], dtype=pl.String))
    ids = relations.at(np.maximum(numbers, -1))
    return [
        pair._replace(relation=id or pair.relation) for pair, id in zip(examples, ids, strict=True)
    ]


def distant_examples(
    catalogue: Catalogue, sources: Sequence[Any], linker: Linker | PathLike | None
) -> list[Pair]:
    if not (documents := read_documents(*sources)):
        return []
    links = linker_from(linker).links(Lexicon(catalogue), documents)
    pairs = comentions.labelled(catalogue.graph, list(comentions.find(documents, links)))
    if not any(pair.relation for pair in pairs):
        notify("No sentence of the documents names both ends of one of the graph's facts.")
    return pairs
