"""The default fit beside PyKEEN, beside what the processor can do, and beside another fit."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from harness import HERE, command, python, table

import kenner
from kenner.methods.ensemble.sources.embedding import training
from kenner.methods.ensemble.sources.embedding.batches import BatchSampler
from kenner.methods.ensemble.sources.embedding.trainer import Trainer
from kenner.support import machine
from kenner.support.parallel import thread_count
from kenner.support.progress import Deadline, watching

GRAPH, PYKEEN_MINUTES, SAMPLE = "fb15k-237", 10, 1500
BUDGETS = (0.5, 1)  # minutes
ONE_THREAD = dict.fromkeys(
    ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1"
)
# Otherwise glibc hands PyTorch's large buffers back, and each step faults them in again.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "4000000000"}


def pykeen(bench):
    """Both run on one thread, and are scored on one sample of the test facts."""
    folder, test = bench.graphs / GRAPH, bench.file(GRAPH, "test")
    sample = bench.work / "race.tsv"
    rows = bench.facts(GRAPH, "test").sample(SAMPLE, seed=0)
    rows.write_csv(sample, separator="\t", include_header=False, quote_style="never")
    with mock.patch.dict(os.environ, ONE_THREAD):
        fits = [bench.fit(f"{GRAPH}-one-thread", folder, "--minutes", m) for m in BUDGETS]
    with mock.patch.dict(os.environ, ONE_THREAD | KEEP_FREED_MEMORY):
        theirs = python(HERE / "pykeen_baseline.py", folder, sample, PYKEEN_MINUTES).lines
    ours = [
        {
            "cpu_seconds": own.cpu_seconds,
            "mrr": kenner.load(own.path).evaluate(rows, ignore=test).mrr,
        }
        for own in fits
    ]
    table(f"kenner on {GRAPH}: --minutes {BUDGETS}", ours)
    table("PyKEEN", theirs)
    plot_accuracy_by_time(ours, theirs, bench.work / "accuracy-by-time.svg")


def plot_accuracy_by_time(ours, theirs, path):
    from kenner.api.rendering.plots import drawing

    with drawing(path, 6, 3.4) as figure:
        axes = figure.subplots()
        for label, points in (("kenner: one fit a point", ours), ("PyKEEN ComplEx-N3", theirs)):
            minutes = [point["cpu_seconds"] / 60 for point in points]
            axes.plot(minutes, [point["mrr"] for point in points], "o-", label=label)
        axes.set(xlabel="CPU minutes on one thread", ylabel="Test MRR", title="FB15k-237")
        axes.set(xlim=0, ylim=(0, 0.5))
        axes.legend(loc="lower right")


def step_rate(bench):
    """Epochs and bare products take turns, so that both meet the same load."""
    index = kenner.read(bench.graphs / GRAPH).index
    settings = training.plan(index)
    sampler = BatchSampler(index, settings.batch, settings.negatives, 0)
    cells = sum(
        len(b.asked) * len(b.negative) for b in sampler.batches(0, sampler.batches_an_epoch)
    )
    trainer = Trainer(index, settings, 0)
    trainer.run(index, 1, Deadline.after(0))

    def row(_):
        bare = machine.product_rate.__wrapped__()
        began = time.perf_counter()
        trainer.run(index, 1, Deadline())
        rate = 12 * cells * settings.dimensions / (time.perf_counter() - began)
        return {"products GFLOP/s": bare / 1e9, "epoch GFLOP/s": rate / 1e9, "share": rate / bare}

    table(f"An embedding epoch on {GRAPH}, on {thread_count()} cores", map(row, range(3)))


def cores(bench):
    """How many cores each phase of a fit keeps busy."""
    phases, last = {}, ["Reading", time.perf_counter(), time.process_time()]

    def watch(tasks):
        now = [
            tasks[-1][0] if tasks[-1][1] < 1 else "Between",
            time.perf_counter(),
            time.process_time(),
        ]
        wall, cpu = phases.get(last[0], (0, 0))
        phases[last[0]], last[:] = (wall + now[1] - last[1], cpu + now[2] - last[2]), now

    with watching(watch):
        kenner.fit(bench.graphs / GRAPH)
    rows = ({"phase": name, "s": wall, "cores": cpu / wall} for name, (wall, cpu) in phases.items())
    table(f"A fit of {GRAPH} on {thread_count()} cores", rows)


def two_at_once(bench):
    """Both fits may use the same two cores, so twice as long as one is the best there can be."""

    def seconds(count):
        def fit(number):
            return command("fit", bench.graphs / "umls", "-o", bench.work / f"{number}.kenner")

        for number in range(count):
            (bench.work / f"{number}.kenner").unlink(missing_ok=True)
        with ThreadPoolExecutor(count) as pool:
            return max(run.seconds for run in pool.map(fit, range(count)))

    def row(_):
        one, two = seconds(1), seconds(2)
        return {"one, s": one, "two, s": two, "ratio": two / one}

    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:2])
    try:
        table("Two fits of umls at once on two cores, against one", map(row, range(3)))
    finally:
        os.sched_setaffinity(0, allowed)


def time_limits(bench):
    """How long `--minutes` really takes, reading included."""
    many_relations = bench.graphs.parents[1] / "cases" / "answers" / "rel5000.csv"

    def row(source, minutes):
        began = time.perf_counter()
        kenner.fit(source, minutes=minutes)
        taken = time.perf_counter() - began
        return {"graph": source.name, "minutes": minutes, "taken over given": taken / 60 / minutes}

    sources = many_relations, bench.graphs / "codex-s", bench.graphs / GRAPH
    table("--minutes", (row(own, minutes) for own in sources for minutes in (0.2, 1.0)))
