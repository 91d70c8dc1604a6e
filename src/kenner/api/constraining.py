"""What nearly always holds in a graph, and the user's own shapes and axioms."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import polars as pl

from kenner.api.graphs import graph_of
from kenner.curation.constraints import checker_of
from kenner.curation.constraints.listing import table_of
from kenner.curation.constraints.shapes import shapes_of, without_artefacts
from kenner.graph import constraint as kinds
from kenner.graph.checking.checker import Checker
from kenner.graph.checking.wording import Wording, last_part, listed
from kenner.graph.graph import Graph
from kenner.io import writers
from kenner.io.readers import ReadOptions, Source
from kenner.io.readers.options import DETECT
from kenner.support.errors import OutputError
from kenner.support.files import PathLike, check_writable, replacing
from kenner.support.progress import notify

_NAMED, _NONE = 5, "none"
Shapes = PathLike | Sequence[PathLike] | None


@runtime_checkable
class HasGraph(Protocol):
    """Such as a `Model`."""

    @property
    def graph(self) -> Graph: ...


def constraints(
    *sources: Source | Graph | HasGraph,
    entities: Source | None = None,
    shapes: Shapes = None,
    output: PathLike | None = None,
    rdf: PathLike | None = None,
    options: ReadOptions = DETECT,
    **reading: Any,
) -> pl.DataFrame:
    """What nearly always holds in files, a graph or a model, and the exceptions. Nothing is fitted.

    `shapes` are files of the user's own SHACL or OWL, to check as well. `output` is a file for the
    constraints as SHACL, or for the table, and `rdf` one for the graph that those shapes check.
    """
    _check_outputs(output, rdf, [*sources, entities])
    return of_graph(graph_of(sources, entities, replace(options, **reading)), shapes, output, rdf)


def of_graph(
    graph: Graph, shapes: Shapes = None, output: PathLike | None = None, rdf: PathLike | None = None
) -> pl.DataFrame:
    _check_outputs(output, rdf, _paths(shapes))
    graph = with_shapes(graph, shapes, quietly=True)
    checker = without_artefacts(checker_of(graph))
    _name_unenforced(checker)
    table = table_of(checker)
    if output is not None and _is_rdf(output):
        _write_shapes(checker, Path(output))
    elif output is not None:
        writers.write(table, output)
    if rdf is not None:
        from kenner.io.writers.graph_rdf import write_graph_rdf

        with replacing(rdf) as draft:
            write_graph_rdf(graph, draft, Path(rdf).suffix.lower())
    return table


def with_shapes(graph: Graph, shapes: Shapes, *, quietly: bool = False) -> Graph:
    """With these in place of any shapes that were given before. An ontology's axioms stay."""
    if shapes is None:
        return graph
    from kenner.io.readers.rdf.shacl import read_shapes

    given = [own for path in _paths(shapes) for own in read_shapes(path)]
    kept = [own for own in graph.constraints if own.source != kinds.SHAPES]
    graph = replace(graph, constraints=tuple(dict.fromkeys(kept + given)))
    if not quietly:
        _name_unenforced(graph.checker)
        if broken := sum(len(check.violations) for check in graph.checker.checks):
            notify(f"Stored violations of your constraints: {broken:,}. See `kenner constraints`.")
    return graph


def _paths(shapes: Shapes) -> list[Path]:
    given = [shapes] if isinstance(shapes, str | os.PathLike) else shapes or []
    return [Path(path).expanduser() for path in given if os.fspath(path) != _NONE]


def _name_unenforced(checker: Checker) -> None:
    statements, wording = checker.statements, Wording(checker.statements)
    parts = [f"{own.note} ({own.count:,})" for own in checker.unchecked if own.note]
    if parts:
        notify(f"Parts of SHACL and OWL that are not enforced: {', '.join(parts)}.")
    if blind := [wording.sentence(own) for own in checker.unchecked if not own.note]:
        notify(f"Not enforced, since labels and notes are no facts: {' '.join(blind)}")
    given = [own for own in checker.constraints if own.source == kinds.SHAPES]
    if all(own.open_world for own in given) and any(
        statements.knows(n) for own in given for n in own.predicates
    ):
        return  # an ontology has many terms that one graph does not use
    absent = [name for own in given for name in own.predicates if not statements.knows(name)]
    absent += [
        name
        for own in given
        for name in own.types + own.classes
        if not len(statements.nodes([name]))
    ]
    if absent:
        names = listed([*dict.fromkeys(map(last_part, absent))], most=12)
        notify(f"Your shapes use names that the graph lacks: {names}.")


def _is_rdf(path: PathLike) -> bool:
    return Path(path).suffix.lower() in writers.RDF_EXTENSIONS


def _check_outputs(output: PathLike | None, rdf: PathLike | None, inputs: Sequence[Any]) -> None:
    read = {os.path.realpath(own) for own in inputs if isinstance(own, str | os.PathLike)}
    for path, extensions in ((output, writers.TABLE_EXTENSIONS), (rdf, ())):
        if path is not None:
            if Path(path).suffix.lower() not in (choices := writers.RDF_EXTENSIONS + extensions):
                raise OutputError(f"cannot write {path}. Use one of {', '.join(choices)}.")
            if os.path.realpath(path) in read:
                raise OutputError(f"{path} would overwrite an input. Choose another name.")
            check_writable(path)


def _write_shapes(checker: Checker, path: Path) -> None:
    from kenner.io.writers.shacl import write_shacl

    shapes, doubtful = shapes_of(checker)
    with replacing(path) as draft:
        write_shacl(shapes, draft, path.suffix.lower())
    if doubtful:
        named = " ".join(doubtful[:_NAMED]) + " ..." * (len(doubtful) > _NAMED)
        notify(
            "Shapes that may give other results on your own file than on the graph that --rdf "
            f"writes, since not every statement was kept as it is ({len(doubtful):,}): {named}"
        )
