"""Generated graphs of up to 25 million facts, on one process and on several."""

import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import generator
import numpy as np
import polars as pl
import psutil
from harness import HERE, python, table

import kenner
from kenner.core.rows import best_first
from kenner.evaluation.edge_ranks import edge_mrr
from kenner.graph.facts import both_ways, distinct
from kenner.learn.algebra import multiply
from kenner.methods.ensemble.sources.dense import LISTED
from kenner.methods.ensemble.sources.embedding import training
from kenner.methods.ensemble.sources.embedding.trainer import Trainer
from kenner.support.parallel import thread_count
from kenner.support.progress import Deadline

LOOPBACK = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
SIZES, TESTED = (0.01, 0.1, 1), 300
WAITS = """
import json, sys, time, kenner
kenner.load
moments = [time.perf_counter()]
model = kenner.load(sys.argv[1])
for head, relation, _ in [[None] * 3, *json.loads(sys.argv[2])]:
    head and model.predict(head, relation)
    moments.append(time.perf_counter())
print(json.dumps([b - a for a, b in zip(moments, moments[1:])]))
"""


def _planted(bench, size):
    folder = bench.work / f"planted-{size}"
    if not (folder / "latent_ceiling.csv").exists():
        python(generator.__file__, size, folder)
    return folder


def planted(bench, sizes=SIZES):
    def row(size):
        folder = _planted(bench, size)
        fitted = bench.fit(f"planted-size-{size}", folder / "facts.parquet")
        rules, latent = (pl.read_parquet(folder / f"{n}_tests.parquet") for n in ("rule", "latent"))
        (waits,) = python("-c", WAITS, fitted.path, json.dumps(rules.head(40).rows())).lines
        model, ceiling = kenner.load(fitted.path), pl.read_csv(folder / "latent_ceiling.csv")
        n_facts = len(model.graph.facts)
        by_rule, hidden = (
            model.evaluate(own.head(TESTED), ignore=own, tails_only=True) for own in (rules, latent)
        )
        backwards = model.evaluate(rules.head(TESTED // 3), ignore=rules)
        return {
            "facts": n_facts,
            "entities": len(model.graph.entities),
            "fit s": fitted.seconds,
            "GB": fitted.gigabytes,
            "µs a fact": 1e6 * fitted.seconds / n_facts,
            "bytes a fact": 1e9 * fitted.gigabytes / n_facts,
            "file GB": fitted.path.stat().st_size / 1e9,
            "rules hits@10": by_rule.hits[10],
            "from both ends": backwards.hits[10],
            "latent mrr": hidden.mrr,
            "its ceiling": ceiling["mrr"][0],
            "latent hits@10": hidden.hits[10],
            "ceiling": ceiling["hits@10"][0],
            "load s": waits[0],
            "first question s": waits[1],
            "question ms": 1000 * statistics.median(waits[2:]),
            **_recall(model),
        }

    table(f"Generated graphs, on {thread_count()} cores", map(row, sizes))


def _recall(model):
    """The share of the embedding's best answers to random questions that the search finds."""
    vectors, index = model.method.evidence.vectors, model.graph.index
    found = {10: [], 100: []}
    for group in np.random.default_rng(0).integers(len(index.group_relation), size=200):
        query = np.array([[index.group_source[group], index.group_relation[group]]])
        best = listed = best_first(vectors.scores(query)[0], 100)
        if vectors.cells:
            wanted = multiply(vectors.codes, vectors.relation, query)
            (listed,) = vectors.nearest(wanted, np.array([LISTED]))
        for count, shares in found.items():
            shares.append(np.isin(best[:count], listed).mean())
    return {f"recall of best {count}": float(np.mean(own)) for count, own in found.items()}


def biggraph(bench):
    """One epoch each, with the width and the negatives that the full graph gets."""
    graph = kenner.read(_planted(bench, 0.1) / "facts.parquet")
    settings = replace(training.plan(graph.index), dimensions=training.FEWEST_DIMENSIONS)
    Trainer(graph.index, settings, 0).run(graph.index, 1, Deadline.after(0))
    began = time.perf_counter()
    Trainer(graph.index, settings, 0).run(graph.index, 1, Deadline())
    ours = len(graph.facts) / (time.perf_counter() - began)
    np.save(path := bench.work / "numbered.npy", graph.facts)
    sizes = 2 * settings.dimensions, settings.negatives, thread_count()
    theirs = python(HERE / "biggraph_baseline.py", path, *sizes).lines[-1]["facts a second"]
    table("Facts a second", [{"kenner": ours, "PyTorch-BigGraph": theirs, "ratio": ours / theirs}])


def _torchrun(count, *arguments):
    """Each worker's peak memory in GB, the leader first, and the bytes sent over loopback."""
    launch = ["--nproc-per-node", count, "--master-addr", "127.0.0.1", "-m", "kenner", "fit"]
    command = [sys.executable, "-m", "torch.distributed.run", *map(str, [*launch, *arguments])]
    before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
    launcher, peaks = psutil.Popen(command, stdout=subprocess.DEVNULL, env=LOOPBACK), {}
    while launcher.poll() is None:
        for worker in launcher.children():
            with suppress(psutil.NoSuchProcess):
                peaks[worker.pid] = max(peaks.get(worker.pid, 0), worker.memory_info().rss / 1e9)
        time.sleep(0.2)
    if launcher.returncode:
        raise SystemExit(f"failed: {command}")
    sent = psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before
    return [peaks[pid] for pid in sorted(peaks) if peaks[pid] > 0.1], sent


def processes(bench):
    """A wide table over many entities with few facts, so that the table is most of the memory."""
    graph, epochs = "wn18", 2
    facts = bench.facts(graph, "train")
    valid = bench.write("few-valid", bench.facts(graph, "valid").head(1000))
    test = bench.facts(graph, "test").head(600)
    settings = ["--set", "dimensions=1024", "--set", f"epochs={epochs}", "--set", "negatives=128"]
    settings += ["--set", "n3_weight=0.05"]

    def row(count):
        path = bench.work / f"processes-{count}.kenner"
        peaks, sent = _torchrun(
            count, bench.file(graph, "train"), "--valid", valid, *settings, "-o", path
        )
        model = kenner.load(path)
        edges = both_ways(model.graph.number(test))
        knowing = replace(model.graph, valid=distinct(model.graph.valid, model.graph.number(test)))
        return {
            "processes": count,
            "mrr": model.evaluate(test).mrr,
            "embedding alone": edge_mrr(model.method.evidence.vectors.scores, knowing, edges),
            "GB, leader": peaks[0],
            "GB, others": max(peaks[1:], default=0.0),
            "bytes sent a fact and epoch": sent / facts.height / epochs,
        }

    table(f"torchrun on {graph}", map(row, (1, 2, 4)))
