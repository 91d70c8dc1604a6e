"""A fit that also measures its reliability, which its own report leaves out."""

from pathlib import Path
from typing import Any

from kenner.api.inspecting import read_graph
from kenner.api.lifecycle import fit
from kenner.api.model import Model
from kenner.core.beliefs import Beliefs
from kenner.core.contract import Updates, capable
from kenner.evaluation.reliability_split import reliability_split
from kenner.graph.graph import Graph
from kenner.io.readers import ReadOptions
from kenner.io.readers.folders import sort_folder
from kenner.io.timing import check_gaps
from kenner.support.errors import KennerError
from kenner.support.progress import notify


def fit_and_measure(
    source: Path, options: ReadOptions, minutes: float | None, allow_gap: bool = False
) -> tuple[Model, dict[str, Any] | None]:
    """A model of all the facts, and any figures of `evaluate`, with what they were measured `on`.

    That is a folder's test file, or else a few facts that join the model afterwards.
    """
    graph = read_graph(source, options=options)
    if graph.time_kind and not allow_gap:  # the latest facts are about to be kept from the fit
        check_gaps(Graph(), graph)
    if source.is_dir() and sort_folder(source)["test"]:
        model = fit(graph, minutes=minutes, allow_gap=True)
        try:
            return model, model.evaluate(source, options=options).to_dict() | {
                "on": "the test file"
            }
        except KennerError as error:
            notify(f"The test file could not be used: {error}")
            return model, None
    rest, tested = reliability_split(graph)
    model = fit(rest, minutes=minutes, allow_gap=True)
    if not len(tested):
        return model, None
    rows = graph.name(tested)
    if graph.time_kind:
        rows = rows.with_columns(graph.time_texts(tested[:, 3]))
    figures = model.evaluate(rows).to_dict() | {"on": "facts kept back from the fit"}
    return Model(
        model.name, Beliefs(capable(model.method, Updates).updated(graph)), model.report
    ), figures
