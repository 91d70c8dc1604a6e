"""From documents to facts: find the entities, shortlist each pair's readings, and check them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kenner.encoders import DEFAULT_ENTAILMENT
from kenner.encoders.hub import lasting
from kenner.graph.graph import Graph
from kenner.language.documents import Document, read_documents
from kenner.language.linking.catalogue import Catalogue, in_words
from kenner.language.linking.lexicon import Lexicon
from kenner.language.linking.linker import Linker, check_threshold, linker_from
from kenner.language.llm import LanguageModel, language_model
from kenner.language.protocol import Completer, Time
from kenner.language.relations.pairs import read_pairs, read_relations
from kenner.language.relations.verbs import fit_extractor
from kenner.language.statements import general, newcomers, proposing
from kenner.language.statements.listing import listed
from kenner.language.statements.reading import Reader
from kenner.language.statements.shortlist import Shortlister
from kenner.support.errors import InputError
from kenner.support.extras import require
from kenner.support.files import PathLike
from kenner.support.progress import notify, progress_bars

if TYPE_CHECKING:
    from kenner.language.relations.extractor import Extractor

__all__ = ["extract", "fit_extractor"]

THRESHOLD = 0.5

_OFFERED = 150  # relations that a language model chooses from


def extract(
    model: Completer | None,
    *documents: Any,
    extractor: "Extractor | PathLike | None" = None,
    linker: Linker | PathLike | None = None,
    examples: Any = None,
    relations: Any = None,
    encoder: str | None = None,
    entailment: str | None = None,
    llm: LanguageModel | str | None = None,
    threshold: float = THRESHOLD,
    weigh: bool = True,
    known: bool = True,
    denials: bool = False,
    doubles: newcomers.Doubles | None = None,
    time: Time = None,
) -> pl.DataFrame:
    """The facts that documents state, each with its best sentence. The result can go to `update`.

    A `str` is a text and a `Path` a file or folder. With `doubles`, which finds the names that mean
    one thing, entities that the model lacks are found too. Without `weigh`, any entity may take
    any relation, and without `known` the model's own facts are left out.
    """
    require("text", "extracting facts")
    check_threshold(threshold)
    llm, checker = language_model(llm), lasting(entailment or DEFAULT_ENTAILMENT)
    texts, shown = read_documents(*documents), [] if examples is None else read_pairs(examples)
    further = {} if relations is None else read_relations(relations)
    if model is not None:
        model.time(time)  # to refuse a wrong one before the long work
    elif doubles is None:
        raise InputError("give a model, or --new-entities to start a graph from the documents.")
    elif time is not None or linker is not None:
        raise InputError("--time and --linker go with a model. Give one, or leave them out.")
    from kenner.language.relations.extractor import extractor_from

    with progress_bars():
        chosen = extractor_from(extractor, encoder)
        further = {p.relation: p.relation for p in shown if p.relation and model is None} | further
        is_free = model is None and not (further or chosen.descriptions)
        lexicon = _lexicon(model.graph if model else general.general_graph(with_relations=is_free))
        catalogue, n_old, proposed = lexicon.catalogue, len(lexicon.catalogue), []
        links = linker_from(linker, None, encoder).links(lexicon, texts if model else [])
        if llm:
            offered = _offered(catalogue.graph, [*further, *chosen.descriptions])
            proposed = proposing.proposals(llm, texts, offered, free=is_free)
        if doubles:
            catalogue, links = _with_newcomers(catalogue.graph, texts, links, proposed)
        graph = catalogue.graph
        if extractor or shown or further:
            shortlister = Shortlister(catalogue, chosen, shown, further, weigh=weigh)
        else:
            shortlister = _untrained(catalogue, encoder, weigh)
        reader = Reader(shortlister, texts, links, denials=denials)
        readings = reader.shortlisted(proposing.placed(proposed, reader.found, graph.entities))
        stated = reader.stated(readings if known else _with_news(readings), checker, threshold)
        if is_free:
            phrases = reader.as_worded(general.verb_phrases(reader.found))
            phrases = phrases.filter(~pl.col("negated")).join(stated, "pair", "anti")
            stated = pl.concat([stated, reader.stated(phrases, checker, threshold)])
        if doubles:
            stated = newcomers.merged(stated, graph, n_old, doubles)
        facts = listed(stated, graph, model, time)
    if not reader.has_pairs:
        hint = "" if doubles else " of the model's. --new-entities finds others too"
        notify(f"No sentence names two entities{hint}.")
    return facts if known else facts.filter(~pl.col("known") | pl.col("negated"))


@lru_cache(maxsize=1)
def _lexicon(graph: Graph) -> Lexicon:
    """This and the next are kept, for a program that gives one model a text at a time."""
    return Lexicon(Catalogue(graph))


@lru_cache(maxsize=1)
def _untrained(catalogue: Catalogue, encoder: str | None, weigh: bool) -> Shortlister:
    from kenner.language.relations.extractor import Extractor

    return Shortlister(catalogue, Extractor.untrained(encoder), weigh=weigh)


def _offered(graph: Graph, further: Sequence[str]) -> dict[str, str]:
    """The ids of the commonest relations, by their names in words."""
    counts = np.bincount(graph.facts[:, 1], minlength=len(graph.relations))
    order = np.argsort(-counts, kind="stable")
    own = zip(
        in_words(graph.relations).gather(order), graph.relations.ids.gather(order), strict=True
    )
    return dict([*own, *((id, id) for id in further if id not in graph.relations.ids)][:_OFFERED])


def _with_newcomers(
    graph: Graph,
    documents: Sequence[Document],
    links: pl.DataFrame,
    proposed: Sequence[proposing.Proposal],
) -> tuple[Catalogue, pl.DataFrame]:
    names = pl.concat([newcomers.tagged(documents, graph), proposing.names_in(proposed, documents)])
    graph, links = newcomers.admitted(graph, documents, links, names)
    return Catalogue(graph), links


def _with_news(readings: pl.DataFrame) -> pl.DataFrame:
    """Without the pairs that can only repeat the graph, which then need no checking."""
    return readings.filter((~pl.col("stored") | pl.col("negated")).any().over("pair"))
