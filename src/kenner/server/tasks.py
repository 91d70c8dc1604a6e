"""Long work, run in a process of its own so that it can be stopped at once and frees its memory.

It reads one JSON line of orders, and writes JSON lines: its progress, and then its outcome.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kenner.api import lifecycle
from kenner.api.model import Model
from kenner.core.contract import Updates, capable
from kenner.evaluation.splits import folds
from kenner.graph.graph import Graph
from kenner.io.readers import ReadOptions, read_tables
from kenner.io.readers.folders import sort_folder
from kenner.server.notices import collecting
from kenner.support.errors import KennerError
from kenner.support.progress import notify, watching

# A fit reports its accuracy but not its reliability, so a few facts are kept back to measure both.
_TESTED_SHARE, _FEWEST_TESTED, _MOST_TESTED = 0.05, 50, 1000
_SECONDS_BETWEEN_REPORTS = 0.2


def fit(source: str, options: dict[str, Any], minutes: float | None, output: str) -> Any:
    path, reading = Path(source), ReadOptions(**options)
    graph = Graph.from_tables(read_tables(path, options=reading))
    measured = None
    if path.is_dir() and sort_folder(path)["test"]:
        model = lifecycle.fit(graph, minutes=minutes)
        try:
            measured = _measured(model, path, reading, "the test file")
        except KennerError as error:
            notify(f"The test file could not be used: {error}")
    else:
        rest, tested = _split(graph)
        model = lifecycle.fit(rest, minutes=minutes)
        if len(tested):
            rows = graph.name(tested)
            if graph.time_kind:
                rows = rows.with_columns(graph.time_texts(tested[:, 3]))
            measured = _measured(model, rows, ReadOptions(), "facts kept back from the fit")
            model.method = capable(model.method, Updates).updated(graph)
    model.save(output)
    return measured


def evaluate(model: str, source: str, options: dict[str, Any]) -> Any:
    return _measured(lifecycle.load(model), Path(source), ReadOptions(**options), "a test file")


def suggest(model: str, relation: str | None, top: int, time: str | None) -> Any:
    return {"facts": lifecycle.load(model).suggest(relation, top=top, time=time).to_dicts()}


def audit(model: str, relation: str | None, top: int) -> Any:
    return {"facts": lifecycle.load(model).audit(relation, top=top, why=True).to_dicts()}


def _measured(model: Model, test: Any, options: ReadOptions, on: str) -> dict[str, Any]:
    return model.evaluate(test, options=options).to_dict() | {"on": on}


def _split(graph: Graph) -> tuple[Graph, np.ndarray]:
    """The graph without the facts to test on, and those: the latest ones if it is dated."""
    stored = graph.history if graph.time_kind else graph.facts
    size = min(int(_TESTED_SHARE * len(stored)), _MOST_TESTED)
    if size >= _FEWEST_TESTED and graph.time_kind:
        late = stored[:, 3] >= stored[-size, 3]
        if late.mean() <= 2 * _TESTED_SHARE and len(np.unique(stored[~late, 3])) > 2:
            return graph.retracting(stored[late]), stored[late]
    elif size >= _FEWEST_TESTED:
        for held in folds(stored, size, 1, np.random.default_rng(0)):
            return replace(graph, facts=stored[~held]), stored[held]
    return graph, stored[:0]


_TASKS: dict[str, Callable[..., Any]] = {
    task.__name__: task for task in (fit, evaluate, suggest, audit)
}


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the server's end of the pipe closes
    os._exit(1)


def main() -> None:
    orders = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(5)  # the page comes first
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that no library can print into it
    due, shown = 0.0, ""

    def report(tasks: list[tuple[str, float]]) -> None:
        nonlocal due, shown
        if time.monotonic() >= due or tasks[-1][0] != shown:
            due, shown = time.monotonic() + _SECONDS_BETWEEN_REPORTS, tasks[-1][0]
            print(json.dumps({"progress": tasks}), file=channel)

    with watching(report), collecting() as notices:
        try:
            outcome = {"result": _TASKS[orders["kind"]](**orders["arguments"])}
        except KennerError as error:
            outcome = {"error": str(error)}
    print(json.dumps(outcome | {"notices": notices}), file=channel)


if __name__ == "__main__":
    main()
