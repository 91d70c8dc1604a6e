"""How many times as fast this checkout is as release 0.4.0. Each time is of a whole command."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from unittest import mock

import numpy as np
import polars as pl
from everyday import cases
from harness import HERE, command, python, table

RELEASE, TITLE = "febd38f", "Against release 0.4.0"
SMALL, LARGE, SCORED = ("wk-25", "umls", "kinship", "wd-singer", "codex-s"), "fb15k-237", 100_000
_ASKING = """
import functools, sys, time, kenner
kind, path, *questions = sys.argv[1:]
ask = kenner.load(path).ask if kind == "model" else functools.partial(kenner.ask, path)
ask("Which countries border Portugal?")
def spent(question):
    began = time.process_time()
    answer = ask(question).answer
    return [time.process_time() - began, int(answer is not None)]
print(list(map(spent, questions)))
"""


@contextmanager
def _released(bench):
    """Commands run the release's code, with its kernels compiled."""
    source = bench.work / "released"
    is_new = not source.exists()
    if is_new:
        source.mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=HERE.parent)
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    with mock.patch.dict(os.environ, PYTHONPATH=str(source / "src")):
        if is_new:
            command("demo")
        yield


def _row(bench, task, run):
    """`run` gets the name of the side, for its files."""
    with _released(bench):
        old = run("released")
    new = run("now")
    return {
        "task": task,
        "0.4.0, s": old.seconds,
        "now, s": new.seconds,
        "times as fast": old.seconds / new.seconds,
        "by the CPU clock": old.cpu_seconds / new.cpu_seconds,
    }


def _fit(bench, graph):
    def run(side):
        return command("fit", bench.file(graph, "train"), "-o", _model(bench, graph, side))

    return _row(bench, f"fit {graph}", run)


def _model(bench, graph, side):
    return bench.work / f"{graph}-{side}.kenner"


def small_fits(bench, graphs=SMALL):
    table(TITLE, (_fit(bench, graph) for graph in graphs))


def first_demo(bench):
    def run(_):
        with tempfile.TemporaryDirectory() as new, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=new):
            return command("demo")

    table(TITLE, [_row(bench, "first demo", run)])


def large_graph(bench):
    """The scored rows are stored facts whose tails are shuffled within each relation."""
    rows = bench.facts(LARGE, "train").sample(SCORED, seed=0)
    scored = bench.write("scored", rows.with_columns(pl.col("tail").shuffle(0).over("relation")))

    def rows_of_table():
        yield _fit(bench, LARGE)
        yield _row(
            bench, f"suggest {LARGE}", lambda side: command("suggest", _model(bench, LARGE, side))
        )
        yield _row(
            bench,
            f"score {SCORED:,} rows",
            lambda side: command("score", _model(bench, LARGE, side), scored),
        )

    table(TITLE, rows_of_table())


def questions(bench):
    """CPU seconds with the models loaded. The release refuses many forms of question at once."""
    office = HERE / "office"
    everyday = cases("development", "set-aside", "last")
    asked = {
        "model": [case.question for case in everyday if case.graph == "countries"],
        "index": pl.read_ndjson(office / "test.jsonl")["question"].to_list(),
    }

    def timed(side, kind):
        made = ("demo",) if kind == "model" else ("index", office / "test")
        command(*made, "-o", path := bench.work / f"asked-{side}.{kind}")
        return np.transpose(python("-c", _ASKING, kind, path, *asked[kind]).lines[0])

    def rows(kind):
        with _released(bench):
            old, answered = timed("released", kind)
        new, _ = timed("now", kind)
        for which, kept in (("all", answered >= 0), ("those that 0.4.0 answers", answered > 0)):
            yield {
                "asking": f"{kind}: {which}",
                "questions": int(kept.sum()),
                "mean in 0.4.0": old[kept].mean(),
                "mean now": new[kept].mean(),
                "median in 0.4.0": np.median(old[kept]),
                "median now": np.median(new[kept]),
            }

    table("A question, against release 0.4.0", (row for kind in asked for row in rows(kind)))


PARTS = small_fits, first_demo, large_graph, questions
