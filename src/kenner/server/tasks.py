"""Long work, run in a process of its own so that it can be stopped at once and frees its memory.

It reads one JSON line of orders, and writes JSON lines: its progress, and then its outcome.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

import kenner
from kenner.api import searches
from kenner.api.measuring import fit_and_measure, measure
from kenner.api.reviewing import Review
from kenner.server.notices import collecting
from kenner.support.errors import KennerError
from kenner.support.garbage import collect_rarely
from kenner.support.progress import watching

_SECONDS_BETWEEN_REPORTS = 0.2


def fit(
    source: str,
    options: dict[str, Any],
    minutes: float | None,
    output: str,
    allow_gap: bool = False,
) -> Any:
    model, measured = fit_and_measure(
        Path(source), kenner.ReadOptions(**options), minutes, allow_gap
    )
    model.save(output)
    return measured


def evaluate(model: str, source: str, options: dict[str, Any]) -> Any:
    return measure(kenner.load(model), Path(source), kenner.ReadOptions(**options))


def suggest(model: str, decisions: str, **asked: Any) -> Any:
    return searches.missing(Review(Path(decisions)), kenner.load(model), **asked)


def audit(model: str, decisions: str, **asked: Any) -> Any:
    return searches.wrong(Review(Path(decisions)), kenner.load(model), **asked)


def duplicates(model: str, decisions: str, **asked: Any) -> Any:
    return searches.doubled(Review(Path(decisions)), kenner.load(model), **asked)


_TASKS: dict[str, Callable[..., Any]] = {
    task.__name__: task for task in (fit, evaluate, suggest, audit, duplicates)
}


def _take_pipe(stream: TextIO, stand_in: int) -> int:
    """Move one of the server's pipes off its standard stream, where no library can touch it."""
    own = os.dup(stream.fileno())
    os.set_inheritable(own, False)  # on Windows, a copy of a standard stream is inheritable
    os.dup2(stand_in, stream.fileno())
    return own


def _end_with_the_server(pipe: int) -> None:
    os.read(pipe, 1)  # returns when the server's end closes
    os._exit(1)


def main() -> None:
    collect_rarely()
    orders = json.loads(sys.stdin.readline())
    # Windows makes every call on a pipe wait for a pending read. A DLL that looks at standard
    # input as it loads, as SciPy's Fortran runtime does, would wait for ever.
    lifeline = _take_pipe(sys.stdin, os.open(os.devnull, os.O_RDONLY))
    threading.Thread(target=_end_with_the_server, args=(lifeline,), daemon=True).start()
    channel = os.fdopen(_take_pipe(sys.stdout, sys.stderr.fileno()), "w", buffering=1)
    if hasattr(os, "nice"):
        os.nice(5)  # the page comes first
    due, shown = 0.0, ""

    def report(tasks: list[tuple[str, float]]) -> None:
        nonlocal due, shown
        if time.monotonic() >= due or tasks[-1][0] != shown:
            due, shown = time.monotonic() + _SECONDS_BETWEEN_REPORTS, tasks[-1][0]
            print(json.dumps({"progress": tasks}), file=channel)

    with watching(report), collecting() as notices:
        try:
            outcome = {"result": _TASKS[orders["kind"]](**orders["arguments"])}
        except KennerError as error:
            outcome = {"error": str(error)}
    print(json.dumps(outcome | {"notices": notices}), file=channel)


if __name__ == "__main__":
    main()
