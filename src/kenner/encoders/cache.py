"""Vectors kept between runs, by a hash of the encoder and the text. No text is stored."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from kenner.support.progress import log

_MOST_VECTORS = 1_000_000  # the oldest make room


def read_vectors(keys: Sequence[bytes]) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    with _ignoring_failure(), _database() as database:
        for key in keys:
            found.update(database.execute("SELECT key, vector FROM vectors WHERE key = ?", [key]))
    return found


def write_vectors(vectors: Mapping[bytes, bytes]) -> None:
    with _ignoring_failure(), _database() as database:
        database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())
        database.execute(
            "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?",
            [_MOST_VECTORS],
        )


@contextmanager
def _ignoring_failure() -> Iterator[None]:
    """A cache that fails costs only time, so it never stops the work."""
    try:
        yield
    except (OSError, RuntimeError, sqlite3.Error) as error:  # RuntimeError: there is no home
        log.debug("The vector cache is not used: %s", error)


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    """One that cannot be written is still read, as in a container that was built with it."""
    from platformdirs import user_cache_dir  # of the text extra; every model imports this module

    if (folder := os.environ.get("KENNER_CACHE")) == "":
        raise FileNotFoundError("KENNER_CACHE is empty")
    if not (path := Path(folder or user_cache_dir("kenner"), "vectors.sqlite")).exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    with closing(sqlite3.connect(path, timeout=30)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
        yield database
