"""Test accuracy with default settings, and speed beside PyKEEN."""

import os
import statistics
import tempfile
import time
from unittest import mock

from harness import HERE, command, python, table

import kenner

GRAPHS = ("fb15k-237", "wn18rr", "codex-s", "codex-m", "umls", "kinship")
LARGEST = "fb15k-237"


def accuracy(bench):
    def row(graph):
        fitted = bench.standard(graph)
        (result,) = command("evaluate", fitted.path, bench.file(graph, "test")).lines
        figures = {name: result[name] for name in ("mrr", "hits@1", "hits@10", "calibration_error")}
        return {"graph": graph, **figures, "fit s": fitted.seconds, "GB": fitted.gigabytes}

    table("Accuracy", map(row, GRAPHS))


def pykeen(bench):
    fitted = bench.standard(LARGEST)
    (theirs,) = python(HERE / "pykeen_baseline.py", bench.graphs / LARGEST).lines
    row = {
        "PyKEEN": theirs["version"],
        "3 epochs s": theirs["seconds"],
        "its MRR": theirs["mrr"],
        "kenner fit s": fitted.seconds,
        "kenner / PyKEEN": fitted.seconds / theirs["seconds"],
    }
    table(f"Beside PyKEEN on {LARGEST}", [row])


def latency(bench):
    path, questions = bench.standard(LARGEST).path, bench.facts(LARGEST, "test").head(200).rows()
    model, waits = kenner.load(path), []
    for head, relation, _ in questions:
        began = time.perf_counter()
        model.predict(head, relation)
        waits.append(time.perf_counter() - began)
    ask = ("predict", path, "--head", questions[0][0], "--relation", questions[0][1])
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        first_demo = command("demo").seconds
    row = {
        "--help s": statistics.median(python("-m", "kenner", "--help").seconds for _ in range(5)),
        "cold predict s": statistics.median(command(*ask).seconds for _ in range(5)),
        "further question ms": 1000 * statistics.median(waits),
        "first demo s": first_demo,
        "later demo s": command("demo").seconds,
    }
    table("Waiting times", [row])


def budget(bench):
    fitted = bench.fit("one-minute", bench.graphs / LARGEST, "--minutes", 1)
    (result,) = command("evaluate", fitted.path, bench.file(LARGEST, "test")).lines
    table(f"--minutes 1 on {LARGEST}", [{"fit s": fitted.seconds, "mrr": result["mrr"]}])


def direct_links(bench):
    """Without one-step rules and the random walk, no feature says that two entities are linked."""
    from kenner.evidence import structure
    from kenner.evidence.rules import mining

    promising = mining.promising_bodies

    def longer_bodies(found, chances):
        longer = found[:, 2] >= 0
        return promising(found[longer], chances[longer])

    with (
        mock.patch.object(mining, "promising_bodies", longer_bodies),
        mock.patch.object(structure, "_walk_randomly", lambda *_: None),
    ):
        mrr = kenner.fit(bench.graphs / LARGEST).evaluate(bench.file(LARGEST, "test")).mrr
    table(f"{LARGEST} with direct links hidden", [{"mrr": mrr}])
