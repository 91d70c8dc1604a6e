"""How long the SPARQL endpoint takes, on a small graph and on a large one."""

import time
from contextlib import suppress

import numpy as np
import psutil
from harness import HERE, python, table
from server import MILLION, serving

import kenner
from kenner.api.querying import written

REPEATS = 50


def endpoint_time(bench):
    python(HERE / "generator.py", MILLION, folder := bench.work / "a-million")
    million = bench.fit("a-million", folder / "facts.parquet", "--minutes", 2)
    paths = bench.standard("hetionet-core").path, million.path
    table("The SPARQL endpoint: milliseconds, mean CPU and median wall", rows(paths))


def rows(paths):
    for path in paths:
        graph = kenner.load(path).graph
        sample = graph.name(np.random.default_rng(0).choice(graph.known, REPEATS)).rows()
        facts = [tuple(map(written, fact)) for fact in sample]
        kinds = {
            "the first query": ["ASK { ?s ?p ?o }"],
            "one edge": [f"SELECT ?x {{ {h} {r} ?x }}" for h, r, _ in facts],
            "two edges": [f"SELECT * {{ {h} {r} ?x . ?y {r} ?x }} LIMIT 100" for h, r, _ in facts],
            "10,000 rows": ["SELECT * { ?s ?p ?o } LIMIT 10000"] * 3,
            "count of each relation": ["SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p"],
        }
        with serving(path) as (client, pid):
            client.get("/api/status")
            for kind, queries in kinds.items():
                before, waits = _cpu_seconds(pid), []
                for query in queries:
                    began = time.perf_counter()
                    client.post("/sparql", data={"query": query}).raise_for_status()
                    waits.append(time.perf_counter() - began)
                yield {
                    "Facts": len(graph.known),
                    "Query": kind,
                    "CPU": 1000 * (_cpu_seconds(pid) - before) / len(queries),
                    "Wall": 1000 * float(np.median(waits)),
                }


def _cpu_seconds(pid):
    """Of the server and its workers, those that have ended too."""
    server, total = psutil.Process(pid), 0.0
    for process in (server, *server.children()):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total
