"""Measurements for the explorer: of a fit's reliability, and on a file that needs checking."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kenner.api.inspecting import read_graph
from kenner.api.lifecycle import fit
from kenner.api.model import Model
from kenner.core.beliefs import Beliefs
from kenner.core.contract import Updates, capable
from kenner.evaluation.reliability_split import reliability_split
from kenner.graph.facts import fully_named, pair_keys, without
from kenner.graph.graph import Graph
from kenner.graph.tables import Tables
from kenner.graph.times import events_without
from kenner.io.changes import suited
from kenner.io.readers import ReadOptions, read_facts
from kenner.io.readers.folders import sort_folder
from kenner.io.timing import check_gaps, with_spans
from kenner.support.errors import InputError, KennerError
from kenner.support.progress import notify

_FEWEST_TO_TELL, _FAR_BETTER = 10, 0.3  # facts; a difference between two shares of their ends


class TestFile(NamedTuple):
    """A file of test facts as it is read for one graph."""

    tables: Tables
    new: int  # distinct facts that the graph lacks, though it knows their names
    held: int
    unknown: int
    is_reversed: bool

    @classmethod
    def read(cls, graph: Graph, source: Path, options: ReadOptions) -> "TestFile":
        tables = read_facts(source, suited(options, graph), split="test", held=graph)
        if graph.time_kind and not tables.time_kind:
            raise InputError("this model is measured on dated facts. Name their --time-column.")
        if tables.time_kind:
            graph.check_time_kind(tables.time_kind)
        rows = with_spans(graph, tables.facts)
        rows = rows.select(*graph.roles, *["time"] * bool(graph.time_kind)).unique()
        if graph.time_kind:
            numbers, stored = graph.number_events(rows, labels=True), graph.history
            new = events_without(named := numbers[fully_named(numbers)], stored)
        else:
            numbers, stored = graph.number(rows, labels=True), graph.known
            new = without(named := numbers[fully_named(numbers)], stored)
        counts = len(new), len(named) - len(new), rows.height - len(named)
        return cls(tables, *counts, _is_reversed(new, stored))

    def examples(self, graph: Graph, count: int) -> list[tuple[str, ...]]:
        """The first facts, by label where `graph` knows the name, and with any time."""
        rows = self.tables.facts.head(count)
        labels = graph.name(graph.number(rows, labels=True), labels=True)
        shown = pl.DataFrame([own.fill_null(rows[own.name].cast(pl.String)) for own in labels])
        if graph.time_kind:
            shown = shown.with_columns(graph.time_texts(with_spans(graph, rows)["time"].to_numpy()))
        return shown.rows()

    def check(self) -> None:
        """Refuse a file whose figures would say nothing about the model."""
        total = self.new + self.held + self.unknown
        if not total:
            raise InputError("the file's facts are all marked as false. Give true ones.")
        if 2 * self.held > total:
            raise InputError(
                f"the model already holds {self.held:,} of these {total:,} facts, so this looks "
                "like the file that it learned from. Give facts that were kept from the fit."
            )
        if self.unknown > self.new:
            raise InputError(
                f"{self.unknown:,} of these {total:,} facts have a name that the model does not "
                "know. The columns may be read wrongly, or the file may be of another graph."
            )
        if self.is_reversed:
            raise InputError(
                "these facts run the other way than the model's. Swap --head-column and "
                "--tail-column."
            )


def _is_reversed(facts: np.ndarray, stored: np.ndarray) -> bool:
    """Whether the heads are far more often their relation's tails than its heads, and so on."""

    def share(end: int, stored_end: int) -> float:
        own = pair_keys(facts[:, 1], facts[:, end])
        return float(np.isin(own, pair_keys(stored[:, 1], stored[:, stored_end])).mean())

    if len(facts) < _FEWEST_TO_TELL:
        return False
    return share(0, 2) + share(2, 0) - share(0, 0) - share(2, 2) > 2 * _FAR_BETTER


def measure(model: Model, source: Path, options: ReadOptions) -> dict[str, Any]:
    """The figures of `evaluate`, and the name of the file that they were measured `on`."""
    TestFile.read(model.graph, source, options).check()
    files = sort_folder(source)["test"] if source.is_dir() else [source]
    names = ", ".join(path.name for path in files)
    return model.evaluate(source, options=options).to_dict() | {"on": names}


def fit_and_measure(
    source: Path, options: ReadOptions, minutes: float | None, allow_gap: bool = False
) -> tuple[Model, dict[str, Any] | None]:
    """A model of all the facts, and any figures of `evaluate`, with what they were measured `on`.

    That is a folder's test file, or else None for a few facts that join the model afterwards.
    """
    graph = read_graph(source, options=options)
    if graph.time_kind and not allow_gap:  # the latest facts are about to be kept from the fit
        check_gaps(Graph(), graph)
    if source.is_dir() and sort_folder(source)["test"]:
        model = fit(graph, minutes=minutes, allow_gap=True)
        try:
            return model, measure(model, source, options)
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
    figures = model.evaluate(rows).to_dict() | {"on": None}
    return Model(
        model.name, Beliefs(capable(model.method, Updates).updated(graph)), model.report
    ), figures
