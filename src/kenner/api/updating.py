"""Changing a model's facts without a refit.

A merged model is changed as if nothing were merged, and then merged again. So undoing a merge gives
the model that the same updates would have given without it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from kenner.api import merging
from kenner.core.beliefs import Beliefs
from kenner.core.contract import Method, State, Updates, capable
from kenner.curation import learning
from kenner.graph.graph import Graph
from kenner.io import changes
from kenner.io.readers import ReadOptions, Source, read_tables
from kenner.support.errors import InputError
from kenner.support.files import PathLike


@dataclass(frozen=True)
class Update:
    """What to change, in the order in which it is done."""

    sources: Sequence[Source] = ()
    entities: Source | None = None
    shapes: PathLike | Sequence[PathLike] | None = None
    unmerge: Source | None = None
    merge: Source | None = None
    retract: Source | None = None
    false: Source | None = None

    @property
    def is_empty(self) -> bool:
        given = (own for name, own in vars(self).items() if name != "sources")
        return not self.sources and all(own is None for own in given)


def updated(
    beliefs: Beliefs, update: Update, options: ReadOptions, policy: changes.Policy
) -> Beliefs:
    """New beliefs. The old ones are left as they are, since other threads may be asking them."""
    capable(beliefs.method, Updates)
    graph = changed(beliefs.graph, update, options, policy)
    unmerged, written = _unmerged(beliefs), graph.as_written()
    method = cast(Updates, unmerged.method).updated(written)
    decisions = learning.after_update(unmerged, written)
    return Beliefs(method if graph.written is None else _merged(method, graph), decisions)


def changed(before: Graph, update: Update, options: ReadOptions, policy: changes.Policy) -> Graph:
    if update.is_empty:
        raise InputError(
            "nothing to update. Give new facts, --entities, --retract, --false or --merge."
        )
    graph = old = before.as_written()
    if update.sources or update.entities is not None:
        tables = read_tables(
            *update.sources,
            entities=update.entities,
            options=changes.suited(options, graph),
            need_facts=False,
            held=graph,
        )
        graph = changes.add(graph, tables, policy)
    if update.shapes is not None:
        from kenner.api.constraining import with_shapes

        graph = with_shapes(graph, update.shapes)
    graph = merging.with_pairs(graph, update.merge, update.unmerge, options, policy)
    if update.retract is not None:
        graph = changes.retract(graph, changes.read_false_rows(old, update.retract, options))
    if update.false is not None:
        graph = changes.deny(graph, changes.read_false_rows(old, update.false, options))
    graph = graph.with_merges(replace(graph.merges, unmerged_arrays=None))
    if not len(graph.facts):
        raise InputError("this update would leave the model without facts, so it was not made.")
    changes.check_size(graph)
    merging.notify_conflicts(before, graph)
    return graph


def _unmerged(beliefs: Beliefs) -> Beliefs:
    method, graph = cast(Method, beliefs.method), beliefs.graph
    if graph.written is None:
        return beliefs
    written = graph.as_written()
    if (own := graph.merges.unmerged_arrays) is None:
        return Beliefs(cast(Updates, method).updated(written), beliefs.decisions)
    settings, arrays = method.state()
    return Beliefs(method.restore(written, State(settings, {**arrays, **own})), beliefs.decisions)


def _merged(unmerged: Method, graph: Graph) -> Method:
    """Over the merged graph, which keeps what the merge changed in the method, such as rules."""
    earlier: dict[str, np.ndarray] = {}  # filled before anyone else sees the graph
    graph = replace(graph, merges=replace(graph.merges, unmerged_arrays=earlier))
    method = cast(Updates, unmerged).updated(graph)
    after = method.state().arrays
    for name, before in unmerged.state().arrays.items():
        if before is not after[name] and not np.array_equal(before, after[name]):
            earlier[name] = before
    return method
