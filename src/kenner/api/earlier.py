"""Reading an earlier export, and telling what has changed since."""

import os
from pathlib import Path

import numpy as np

from kenner.api.model import Model
from kenner.evaluation.addition_splits import FEWEST_ADDED, difference
from kenner.graph.facts import distinct, fully_named, no_facts, without
from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.io import changes, model_file, store
from kenner.io.readers import ReadOptions, Source, read_tables
from kenner.support.errors import InputError
from kenner.support.progress import notify


def added_since(
    earlier: Source | Graph | Model, graph: Graph, method: str, options: ReadOptions
) -> np.ndarray:
    """The facts of `graph` to learn from as additions: none, if they are too few."""
    if graph.time_kind:
        raise InputError(
            "--earlier is for undated graphs: a dated one already learns from what came later. "
            "Leave it out, or add --no-time."
        )
    if method != "default":
        raise InputError(f"the method {method} does not take --earlier. Leave one of them out.")
    old = _read(earlier, changes.suited(options, graph)).undated()
    entities, relations = (
        _numbers(old.entities, graph.entities),
        _numbers(old.relations, graph.relations),
    )
    heads, along, tails = old.known.T
    facts = np.column_stack([entities[heads], relations[along], entities[tails]])
    named = distinct(facts[fully_named(facts)])
    added, about_new, stayed = difference(graph, named)
    if not stayed:
        raise InputError(
            "the export given as --earlier shares no fact with this graph. See with "
            "`kenner inspect` whether both are read alike, with the same names."
        )
    removed = (~fully_named(facts)).sum() + len(without(named, graph.known))
    notify(f"Facts added since the earlier export: {len(added):,}.")
    if about_new:
        notify(
            f"Further new facts, of new entities or relations, are only evidence: {about_new:,}."
        )
    if removed:
        notify(f"Facts that were removed teach nothing: {removed:,}.")
    if len(added) >= FEWEST_ADDED:
        return added
    notify(
        f"It takes {FEWEST_ADDED} added facts to learn what is added, so the model learns from, "
        "and is measured on, facts held out at random."
    )
    return no_facts()


def _read(earlier: Source | Graph | Model, options: ReadOptions) -> Graph:
    if isinstance(earlier, Model):
        return earlier.graph
    if isinstance(earlier, Graph):
        return earlier
    if isinstance(earlier, str | os.PathLike) and store.MODEL.holds(Path(earlier)):
        return model_file.read_graph(earlier)
    return Graph.from_tables(read_tables(earlier, options=options))


def _numbers(old: Names, new: Names) -> np.ndarray:
    """Each old name's number among the new, or a negative one. A label may stand for an id."""
    by_id = new.match(old.ids)
    return np.where(by_id >= 0, by_id, new.numbers(old.shown))
