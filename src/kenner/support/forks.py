"""A forked child has none of its parent's threads, and Polars would wait for them for ever."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from kenner.support.errors import UnsupportedError

_THREADS = Path("/proc/self/task")
_had_pool = _lost_pool = False


def check_not_forked() -> None:
    """Every verb starts with this, so that it fails at once where it would hang."""
    if _lost_pool:
        raise UnsupportedError(
            "kenner cannot run in a process that was forked after Polars had started its threads. "
            'Use threads, or start processes with multiprocessing.get_context("spawn").'
        )


def has_polars_pool() -> bool:
    """Only Linux shows threads' names. Elsewhere, any import of Polars counts."""
    if "polars" not in sys.modules or not _THREADS.is_dir():
        return "polars" in sys.modules
    for thread in _THREADS.iterdir():
        with suppress(OSError):  # it has just ended
            if re.match(rb"polars-\d|tokio|async-executor", (thread / "comm").read_bytes()):
                return True
    return False


def _before_fork() -> None:
    global _had_pool
    _had_pool = _lost_pool or has_polars_pool()


def _in_child() -> None:
    global _lost_pool
    _lost_pool = _had_pool


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
