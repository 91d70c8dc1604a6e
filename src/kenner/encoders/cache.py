"""Vectors kept between runs, by a hash of the encoder and the text. No text is stored."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from kenner.support.progress import log

_MOST_VECTORS = 1_000_000  # the oldest make room


def recall(keys: Sequence[bytes]) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    with _table() as table:
        for key in keys if table else ():
            found.update(table.execute("SELECT key, vector FROM vectors WHERE key = ?", [key]))  # type: ignore[union-attr]
    return found


def remember(vectors: Mapping[bytes, bytes]) -> None:
    with _table() as table:
        if table:
            table.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())
            table.execute(
                "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?",
                [_MOST_VECTORS],
            )


@contextmanager
def _table() -> Iterator[sqlite3.Connection | None]:
    """None if there is no cache. One that fails costs only time, so it never stops the work."""
    from platformdirs import user_cache_path  # of the text extra; every model imports this module

    folder, opened = os.environ.get("KENNER_CACHE", user_cache_path("kenner")), False
    try:
        if folder:
            Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
            (path := Path(folder, "vectors.sqlite")).touch(mode=0o600)
            with closing(sqlite3.connect(path, timeout=30)) as table, table:
                table.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
                opened = True
                yield table
    except (OSError, sqlite3.Error) as error:
        log.debug("The vector cache in %s cannot be used: %s", folder, error)
    if not opened:
        yield None
