"""Changing a model's facts without a refit."""

from collections.abc import Sequence

from kenner.core.contract import Method, Updates, capable
from kenner.io import changes
from kenner.io.readers import ReadOptions, Source, read_tables
from kenner.support.errors import InputError


def updated(
    method: Method,
    sources: Sequence[Source],
    entities: Source | None,
    retract: Source | None,
    false: Source | None,
    options: ReadOptions,
    policy: changes.Policy = changes.CAUTIOUS,
) -> Method:
    """A new method. The old one is left as it is, since other threads may be asking it."""
    updater: Updates = capable(method, Updates)
    if not sources and entities is None and retract is None and false is None:
        raise InputError("nothing to update. Give new facts, --entities, --retract or --false.")
    graph = method.graph
    if sources or entities is not None:
        tables = read_tables(
            *sources,
            entities=entities,
            options=changes.suited(options, graph),
            need_facts=False,
            held=graph,
        )
        graph = changes.add(graph, tables, policy)
    if retract is not None:
        graph = changes.retract(graph, changes.read_false_rows(method.graph, retract, options))
    if false is not None:
        graph = changes.deny(graph, changes.read_false_rows(method.graph, false, options))
    if not len(graph.facts):
        raise InputError("this update would leave the model without facts, so it was not made.")
    changes.check_size(graph)
    return updater.updated(graph)
