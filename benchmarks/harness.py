"""What the benchmarks share: timed commands, fitted models that are reused, and tables."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import results

import kenner
from kenner.io.readers import read_facts

HERE = Path(__file__).parent
ROLES = ["head", "relation", "tail"]
RECORDING = "KENNER_RECORD_RESULTS"


@dataclass(frozen=True)
class Run:
    seconds: float
    gigabytes: float  # peak resident memory
    output: str
    cpu_seconds: float

    @property
    def lines(self):
        return [json.loads(line) for line in self.output.splitlines()]


def python(*arguments) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            raise SystemExit(f"failed: {arguments}")
        output.seek(0)
        unit = 1 if sys.platform == "darwin" else 1024
        return Run(
            seconds, usage.ru_maxrss * unit / 1e9, output.read(), usage.ru_utime + usage.ru_stime
        )


def command(*arguments) -> Run:
    return python("-m", "kenner", *arguments, "--json")


def digest(*parts) -> str:
    return hashlib.sha256(json.dumps([*map(str, parts)]).encode()).hexdigest()[:12]


def work_folder(root: Path, data: Path, code=(Path(kenner.__file__).parent, HERE)) -> Path:
    """A folder in `root` for this code and data, so that nothing that other code made is reused.

    The benchmarks count as code too: they make the inputs, and choose the options.
    """
    files = [
        (path.relative_to(folder), hashlib.sha256(path.read_bytes()).hexdigest())
        for folder in code
        for path in sorted(folder.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts and not path.is_relative_to(root)
        if path != results.FILE
    ]
    (work := root / digest(data.resolve(), *files)).mkdir(parents=True, exist_ok=True)
    return work


@dataclass(frozen=True)
class Fitted:
    path: Path
    seconds: float
    gigabytes: float
    held_out_mrr: float | None
    cpu_seconds: float


@dataclass(frozen=True)
class Bench:
    graphs: Path  # a folder a graph, each with train, valid and test files
    wild: Path  # property graphs as published
    work: Path  # from `work_folder`

    @property
    def text(self):
        return self.graphs.parent / "text"

    def file(self, graph, part):
        """Most authors publish `train.txt` and the like, with the same three columns."""
        published = self.graphs / graph / f"{part}.txt"
        return published if published.exists() else published.with_suffix(".tsv.gz")

    def facts(self, graph, part):
        return read_facts(self.file(graph, part)).facts

    def write(self, name, rows: pl.DataFrame):
        rows.write_parquet(path := self.work / f"{name}.parquet")
        return path

    def fit(self, name, *arguments) -> Fitted:
        """`kenner fit` in a process of its own, unless the work folder has its result."""
        stem = f"{name}-{digest(*arguments)}"
        path, record = self.work / f"{stem}.kenner", self.work / f"{stem}.json"
        if not record.exists():
            run = command("fit", *arguments, "-o", path)
            record.write_text(
                json.dumps([run.seconds, run.gigabytes, run.lines[0]["mrr"], run.cpu_seconds])
            )
        return Fitted(path, *json.loads(record.read_text()))

    def standard(self, graph, seed=0) -> Fitted:
        return self.fit(f"{graph}-seed{seed}", self.graphs / graph, "--seed", seed)

    def train_alone(self, graph) -> Fitted:
        """Even the ranker is fitted on facts held out of the training file."""
        return self.fit(f"{graph}-train-alone", self.file(graph, "train"))

    def published(self, graph, method, *settings) -> Fitted:
        flags = [part for setting in settings for part in ("--set", setting)]
        return self.fit(f"{graph}-{method}", self.graphs / graph, "--method", method, *flags)

    def evaluate(self, fitted: Fitted, test, *options):
        """`kenner evaluate`, unless the work folder has its result."""
        record = fitted.path.with_suffix(f".test-{digest(test, *options)}.json")
        if not record.exists():
            record.write_text(command("evaluate", fitted.path, test, *options).output)
        return json.loads(record.read_text())


def table(title, rows):
    """Print dictionaries as a Markdown table, each row as soon as it is known, and record them."""
    print(f"\n## {title}\n")
    done = []
    for row in rows:
        if not done:
            print(results.header(row))
        print(results.line(row), flush=True)
        done.append(row)
    if done and os.environ.get(RECORDING):
        results.record(title, done)
