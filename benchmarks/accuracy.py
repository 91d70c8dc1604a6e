"""Test accuracy with default settings, and waiting times."""

import os
import statistics
import tempfile
import time
from unittest import mock

from harness import command, python, table

import kenner

GRAPHS = ("fb15k-237", "wn18rr", "codex-s", "codex-m", "umls", "kinship")
LARGEST = "fb15k-237"
SEEDS = (0, 1, 2)


def over_seeds(graph, fits, results):
    names = ("mrr", "hits@1", "hits@10", "calibration_error")
    return {
        "graph": graph,
        **{name: statistics.mean(result[name] for result in results) for name in names},
        "mrr by seed": " ".join(f"{result['mrr']:.4f}" for result in results),
        "CPU s": statistics.mean(fitted.cpu_seconds for fitted in fits),
        "GB": max(fitted.gigabytes for fitted in fits),
    }


def accuracy(bench):
    def row(graph):
        fits = [bench.standard(graph, seed) for seed in SEEDS]
        results = [bench.evaluate(fitted, bench.file(graph, "test")) for fitted in fits]
        return over_seeds(graph, fits, results)

    table("Accuracy", map(row, GRAPHS))


def train_alone(bench):
    """As the papers do: nothing is fitted on `valid`, and no types are read."""

    def row(graph):
        test, valid = bench.file(graph, "test"), bench.file(graph, "valid")
        result = bench.evaluate(bench.train_alone(graph), test, "--ignore", valid)
        names = ("mrr", "hits@1", "hits@10", "calibration_error")
        return {"graph": graph, **{name: result[name] for name in names}}

    table("With the ranker fitted on facts held out of train", map(row, GRAPHS))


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
