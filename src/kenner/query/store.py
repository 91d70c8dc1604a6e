"""Standard SPARQL over the stored graph: a temporary Oxigraph database, read by worker processes.

A worker that runs too long or grows too large is killed. The database is on disk, so the next
worker has nothing to load.
"""

import json
import subprocess
import sys
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from kenner.graph.graph import Graph
from kenner.io.writers.graph_rdf import write_graph_rdf
from kenner.query.iris import PREFIXES
from kenner.support.errors import InputError
from kenner.support.progress import Deadline

MOST_BYTES, MOST_MEMORY = 128 << 20, 2 << 30  # of a result, and of a worker
_MOST_WORKERS, _SECONDS_BETWEEN_CHECKS = 4, 0.05


class _Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "kenner.query.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl+C is for the parent
        )
        self._fault = "Oxigraph ended early. The query may be nested too deeply."

    def ask(self, kind: str, seconds: float | None, **arguments: Any) -> tuple[str | None, bytes]:
        """A call of a function of `worker`. With no `seconds`, it has no limits."""
        orders, replies, done = self._process.stdin, self._process.stdout, threading.Event()
        assert orders is not None and replies is not None
        watch = threading.Thread(target=self._watch, args=(seconds, done), daemon=True)
        watch.start()
        try:
            orders.write(json.dumps([kind, seconds, arguments]).encode() + b"\n")
            orders.flush()
            reply = json.loads(replies.readline())
            if len(content := replies.read(size := reply.get("size", 0))) < size:
                raise EOFError
        except (OSError, EOFError, ValueError):
            self.stop()
            raise InputError(self._fault) from None
        finally:
            done.set()
            watch.join()
        if "error" in reply:
            raise InputError(reply["error"])
        return reply["media_type"], content

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()

    def _watch(self, seconds: float | None, done: threading.Event) -> None:
        deadline = Deadline.after(seconds)
        with suppress(psutil.Error):  # it has ended
            while seconds is not None and not done.wait(_SECONDS_BETWEEN_CHECKS):
                if deadline.passed:
                    limit = f"time limit of {seconds:g} s"
                elif psutil.Process(self._process.pid).memory_info().rss > MOST_MEMORY:
                    limit = f"memory limit of {MOST_MEMORY >> 20:,} MiB"
                else:
                    continue
                self._fault = f"the query ran past its {limit}. Narrow it."
                self._process.kill()
                self._process.wait()
                return


class Store:
    """Threads may share it. It is removed by `close`, or once nothing refers to it."""

    def __init__(self, graph: Graph, scratch: Path | None = None) -> None:
        folder = TemporaryDirectory(prefix="kenner-", dir=scratch, ignore_cleanup_errors=True)
        self._database, statements = str(Path(folder.name, "store")), Path(folder.name, "all.nt")
        self._workers = {loader := _Worker()}
        self._idle: list[_Worker] = []
        self._turns = threading.Semaphore(_MOST_WORKERS)
        self.close = weakref.finalize(self, _remove, self._workers, folder)
        write_graph_rdf(graph, statements, ".nt")
        loader.ask("load", None, folder=self._database, statements=str(statements))
        statements.unlink()
        loader.stop()  # it would keep the memory that loading took

    def serialized(
        self,
        text: str,
        seconds: float,
        table_type: str | None,
        graph_type: str | None,
        default: Sequence[str] = (),
        named: Sequence[str] = (),
    ) -> tuple[str | None, bytes]:
        """The results in whichever media type suits the query's form; None if that one is None.

        `default` and `named` are the IRIs of the protocol's dataset.
        """
        how = {"table_type": table_type, "graph_type": graph_type, "most_bytes": MOST_BYTES}
        return self._ask("serialized", seconds, text=text, default=default, named=named, **how)

    def first_rows(
        self, text: str, seconds: float, count: int, longest: int
    ) -> bool | list[dict[str, Any]]:
        """See `worker.first_rows`. Literals are cut to `longest` characters."""
        how = {"count": count, "longest": longest, "default": [], "named": []}
        return json.loads(self._ask("first_rows", seconds, text=text, **how)[1])

    def _ask(self, kind: str, seconds: float, **arguments: Any) -> tuple[str | None, bytes]:
        with self._turns, self._worker() as worker:
            return worker.ask(kind, seconds, folder=self._database, prefixes=PREFIXES, **arguments)

    @contextmanager
    def _worker(self) -> Iterator[_Worker]:
        try:
            worker = self._idle.pop()
        except IndexError:
            self._workers.add(worker := _Worker())
        try:
            yield worker
        finally:
            if worker.is_alive:
                self._idle.append(worker)
            else:
                self._workers.discard(worker)


def _remove(workers: set[_Worker], folder: TemporaryDirectory[str]) -> None:
    for worker in list(workers):
        worker.stop()
    folder.cleanup()
