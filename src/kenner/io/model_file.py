"""The model file: a graph, and beside it a method's state, which this layer does not look into."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kenner.graph.constraint import Constraint
from kenner.graph.facts import no_facts
from kenner.graph.graph import Graph
from kenner.graph.merges import Merges, Pairs
from kenner.graph.names import Names
from kenner.graph.times import no_events
from kenner.io import store
from kenner.io.schema import Array, Arrays, As, Maybe, Record, Table, Via
from kenner.support.files import PathLike
from kenner.support.sizes import is_large


class ModelFile(NamedTuple):
    graph: Graph
    method: str
    report: Mapping[str, Any]  # JSON
    settings: Mapping[str, Any]  # JSON
    arrays: Mapping[str, np.ndarray]
    decisions: Mapping[str, np.ndarray]


def _names(kind: str) -> Via:
    return Via(Table(), lambda table: Names(kind, table), lambda names: names.table)


_FACTS, _EVENTS = Array(np.int32, (None, 3)), Maybe(Array(np.int64, (None, 4)), no_events())
_NUMBERS = Array(np.int32, (None,))
_GRAPH = {
    "entities": _names("entity"),
    "relations": _names("relation"),
    "types": _names("type"),
    "facts": _FACTS,
    "valid": _FACTS,
    "false": _FACTS,
    "retracted": _FACTS,
    "weighted": Maybe(_FACTS, no_facts()),
    "weights": Maybe(Array(np.float32, (None,)), np.empty(0, np.float32)),
    "undirected": Maybe(_NUMBERS, np.empty(0, np.int32)),
    "typed": Array(np.integer, (None, 2)),
    "attributes": Table(),
    "events": _EVENTS,
    "valid_events": _EVENTS,
    "retracted_events": _EVENTS,
}
_DESCRIBED_IF_ANY = ("time_kind", "time_zone", "mapping", "origins", "constraints", "rewritten")
_STORED_IF_ANY = ("weighted", "weights", "undirected", "retracted_events")
_INDEX = {
    "first_group": _NUMBERS,
    "step_bits": As("relation_bits", Array(np.int64, (None,))),
    "group_source": _NUMBERS,
    "group_step": As("group_relation", _NUMBERS),
    "first_edge": _NUMBERS,
    "edge_step": As("edge_relation", _NUMBERS),
    "target": _NUMBERS,
    "mirror": _NUMBERS,
}
_CONSTRAINT = Via({str: object}, Constraint.from_data, Constraint.to_data)
_PAIRS = Record(Pairs, dict.fromkeys(("same", "different"), Array(np.int32, (None, 2))))
_MERGES = Record(Merges, {"entities": _PAIRS, "relations": _PAIRS})
_FILE: Record[dict[str, Any]] = Record(
    dict,
    {
        "method": str,
        "report": {str: object},
        "settings": {str: object},
        "time_kind": Maybe(str),
        "time_zone": Maybe(int),
        "mapping": Maybe({str: object}),
        "origins": Maybe(Via([{str: object}], tuple)),
        "constraints": Maybe(Via([_CONSTRAINT], tuple)),
        "rewritten": Maybe(Via([str], tuple)),
        "graph": Record(dict, _GRAPH),
        "merges": Maybe(_MERGES),
        "keeps_unmerged": Maybe(bool),
        "unmerged": Arrays(),
        "graph.index": As("index", Maybe(Record(dict, _INDEX))),
    },
)
_STATE: Record[dict[str, Any]] = Record(
    dict, {"method": As("arrays", Arrays()), "decisions": Arrays()}
)


def write(path: PathLike, model: ModelFile) -> None:
    graph = model.graph
    # Building a large graph's index would slow down every start.
    index = graph.index if is_large(len(graph.entities)) and not graph.time_kind else None
    described = {part: getattr(graph, part) or None for part in _DESCRIBED_IF_ANY}
    unmerged, graph = graph.merges.unmerged_arrays, graph.as_written()
    parts: dict[str, Any] = {"graph": graph, "index": index, "merges": graph.merges or None}
    parts |= {"keeps_unmerged": unmerged is not None or None, "unmerged": unmerged or {}}
    contents, arrays = _FILE.dump(model._asdict() | described | parts)
    contents = {part: own for part, own in contents.items() if own is not None}
    if not graph.time_kind:
        del arrays["graph.events"], arrays["graph.valid_events"]
    for part in _STORED_IF_ANY:
        if not len(getattr(graph, part)):
            del arrays[f"graph.{part}"]
    arrays |= _STATE.dump(model).arrays
    store.MODEL.write(path, contents, {key: np.atleast_1d(own) for key, own in arrays.items()})


@contextmanager
def opened(path: PathLike) -> Iterator[ModelFile]:
    """What fails in the block, where the method is restored, is laid to the file."""
    with store.MODEL.opened(path) as stored:
        parts = _FILE.load(*stored) | _STATE.load(*stored)
        described = {part: own for part in _DESCRIBED_IF_ANY if (own := parts.pop(part))}
        merges, unmerged = parts.pop("merges") or Merges(), parts.pop("unmerged")
        if parts.pop("keeps_unmerged"):
            merges = replace(merges, unmerged_arrays=unmerged)
        graph = Graph(**parts.pop("graph"), **described, merges=merges)
        _check_numbers(graph)
        graph = graph.with_merges()
        if index := parts.pop("index"):
            from kenner.graph.index import Index  # a small graph should not wait for Numba

            graph = graph.with_index(Index(2 * len(graph.relations), **index))
        yield ModelFile(graph, **parts)


def read_graph(path: PathLike) -> Graph:
    with opened(path) as model:
        return model.graph


def _check_numbers(graph: Graph) -> None:
    """The kernels do not check bounds."""
    rows = [graph.facts, graph.valid, graph.false, graph.retracted, graph.weighted]
    rows += [graph.events, graph.valid_events, graph.retracted_events]
    if len(graph.weighted) != len(graph.weights) or not np.isfinite(graph.weights).all():
        raise ValueError("its weights do not fit its facts")
    numbered = [
        (graph.undirected, graph.relations),
        *(pair for own in rows for pair in zip(own.T, graph.roles.values(), strict=False)),
        *zip(graph.typed.T, [graph.entities, graph.types], strict=True),
        (graph.attributes["entity"].to_numpy(), graph.entities),
        *(
            (rows, names)
            for names, own in graph.decided_pairs
            for rows in (own.same, own.different)
        ),
    ]
    if any(len(own) and not 0 <= own.min() <= own.max() < len(names) for own, names in numbered):
        raise ValueError("its graph uses numbers that have no name")
