"""The graph of a command that fits nothing, and so takes files, a graph or a model alike."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kenner.api.files import kind_of
from kenner.graph.graph import Graph
from kenner.io import model_file
from kenner.io.readers import ReadOptions, Source, read_tables
from kenner.support.errors import InputError
from kenner.support.progress import notify


def graph_of(
    sources: Sequence[Any], entities: Source | None, options: ReadOptions, need_facts: bool = True
) -> Graph:
    if not sources:
        raise InputError("give a model, or a file or folder of facts.")
    graphs = [*map(_held, sources)]
    if all(own is None for own in graphs):
        tables = read_tables(*sources, entities=entities, options=options, need_facts=need_facts)
        graph = Graph.from_tables(tables)
        for notice in graph.notices:
            if "Not enforced: " not in notice:  # `constraints` names those with the user's shapes
                notify(notice)
        return graph
    if len(graphs) > 1 or entities is not None or graphs[0] is None:
        raise InputError("give a model or a graph alone, or else only files of facts.")
    return graphs[0]


def _held(source: Any) -> Graph | None:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        is_file = "://" not in str(source) and path.is_file()
        is_model = is_file and (path.suffix == ".kenner" or kind_of(path) == "model")
        return model_file.read_graph(source) if is_model else None
    if isinstance(source, Graph):
        return source
    return source.graph if hasattr(source, "beliefs") else None
