"""Several methods on one split, under one evaluator."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from kenner.api.lifecycle import fit_graph
from kenner.api.methods import FORECASTERS, method_class
from kenner.core.contract import FitRequest
from kenner.evaluation.splits import comparison_split
from kenner.graph.graph import Graph
from kenner.io import changes
from kenner.io.readers import ReadOptions, Source, read_tables
from kenner.io.readers.folders import sort_folder
from kenner.io.readers.options import DETECT
from kenner.support.errors import InputError
from kenner.support.progress import Deadline, notify, progress_bars
from kenner.support.settings import checked_seed

_FIGURES = ("mrr", "hits@1", "hits@3", "hits@10", "mr", "calibration_error", "questions")


def compare(
    *sources: Source,
    methods: Sequence[str],
    test: Source | None = None,
    valid: Source | None = None,
    entities: Source | None = None,
    minutes: float | None = None,
    seed: int = 0,
    options: ReadOptions = DETECT,
) -> pl.DataFrame:
    """A row for the default model and each of `methods`, the most accurate first.

    The test facts are `test`, else a folder's test file, else a tenth of the facts. `minutes` is
    for each method. All learn from the same facts: `valid` ones only stop and tune them.
    """
    names = list(dict.fromkeys(["default", *([methods] if isinstance(methods, str) else methods)]))
    checked_seed(seed)
    for name in names:
        method_class(name)  # a slip in the last name should not wait for the first fit
    if not set(names) <= {"default", *FORECASTERS}:
        if set(names) & set(FORECASTERS):
            raise InputError("methods that forecast cannot share a split with methods that do not.")
        options = replace(options, time=False)
    elif set(names) & set(FORECASTERS):
        options = replace(options, event_times="any")
    tables = read_tables(*sources, valid=valid, entities=entities, options=options)
    graph = changes.add(Graph(), tables, changes.Policy(allow_gap=True))
    test = _folder_with_test(sources, options) if test is None else test
    if test is None:
        graph, rows = comparison_split(graph, seed)
    else:
        rows = changes.read_rows(graph, test, options, split="test")
        if graph.time_kind and "time" in rows.columns:
            rows = rows.drop("until", strict=False)
            rows = rows.with_columns(graph.time_texts(rows["time"].to_numpy()))

    results = []
    for name in names:
        budget = Deadline.in_minutes(minutes)
        request = FitRequest(seed, budget, minutes=minutes or math.inf, valid_only_tunes=True)
        with progress_bars():
            model = fit_graph(name, graph, request)
        figures = model.evaluate(rows).to_dict()
        results.append(
            {"method": name, "seconds": model.report.seconds} | {k: figures[k] for k in _FIGURES}
        )
        notify(f"{name}: MRR {figures['mrr']:.3f} after {model.report.seconds:.0f} s.")
    table = pl.DataFrame(results, schema_overrides={"calibration_error": pl.Float64})
    return table.sort("mrr", descending=True, maintain_order=True)


def _folder_with_test(sources: Sequence[Source], options: ReadOptions) -> Path | None:
    folders = (Path(s) for s in sources if isinstance(s, str | Path) and Path(s).is_dir())
    any_ending = options.format is not None
    return next((f for f in folders if sort_folder(f, any_ending=any_ending)["test"]), None)
