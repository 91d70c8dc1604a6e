"""Reading a table, beside Polars parsing it, casting it to Categorical and dropping repeats."""

import time

import numpy as np
import polars as pl
from harness import table

import kenner
from kenner.support.parallel import thread_count

TURNS = {1_000_000: 5, 10_000_000: 2}  # by the number of rows; the fastest turn counts
ROWS_AN_ENTITY, RELATIONS = 10, 100


def _write(path, size):
    draw = np.random.default_rng(0)
    sizes = {"head": size // ROWS_AN_ENTITY, "relation": RELATIONS, "tail": size // ROWS_AN_ENTITY}
    pl.DataFrame({role: draw.integers(n, size=size) for role, n in sizes.items()}).select(
        head=pl.format("entity_{head}"),
        relation=pl.format("relation_{relation}"),
        tail=pl.format("entity_{tail}"),
    ).write_csv(path, separator="\t", include_header=False)


def _bare(path):
    cells = pl.read_csv(path, separator="\t", has_header=False, infer_schema=False)
    return cells.cast(pl.Categorical).unique()


def _seconds(read, path):
    """On the clock, and of the processor."""
    began = np.array([time.perf_counter(), time.process_time()])
    read(path)
    return np.array([time.perf_counter(), time.process_time()]) - began


def reading(bench):
    """The two take turns, so that both meet the same load."""
    kenner.read([("a", "r", "b")])  # the imports are no cost of reading

    def row(size):
        _write(path := bench.work / "reading.tsv", size)
        turns = [
            [_seconds(read, path) for read in (_bare, kenner.read)] for _ in range(TURNS[size])
        ]
        bare, ours = np.min(turns, axis=0)  # (turn, reader, kind of seconds)
        path.unlink()
        return {
            "rows": size,
            "Polars seconds": bare[0],
            "kenner seconds": ours[0],
            "ratio": ours[0] / bare[0],
            "ratio of CPU time": ours[1] / bare[1],
        }

    table(f"Reading a table, on {thread_count()} cores", map(row, TURNS))
