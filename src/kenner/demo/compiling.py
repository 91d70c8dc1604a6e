"""A second process that compiles the kernels into their cache before the first demo needs them.

Numba compiles on one core and holds the interpreter meanwhile, so a thread would not help.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

import kenner
from kenner.api.methods import rehearse_default
from kenner.demo import FOLDER
from kenner.graph.index import group_by
from kenner.io.readers import read_facts
from kenner.support.parallel import has_cache, thread_count

_COUNTRIES = ["Spain", "Portugal", "France", "Brazil", "Belgium"]


def is_first_run() -> bool:
    return not has_cache(group_by)


@contextmanager
def compiling_ahead() -> Iterator[None]:
    if thread_count() < 2 or not is_first_run():
        yield
        return
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__], stdout=nowhere, stderr=nowhere
    ) as ahead:
        try:
            yield
        finally:
            ahead.terminate()


def compile_kernels() -> None:
    """The demo itself is at the early ones meanwhile. A fit of a few facts needs the rest."""
    facts = read_facts(FOLDER / "facts.tsv").facts.filter(pl.col("head").is_in(_COUNTRIES))
    graph = kenner.read(facts, entities=FOLDER / "entities.tsv")
    rehearse_default(graph)
    kenner.fit(graph).suggest(top=1)


if __name__ == "__main__":
    compile_kernels()
