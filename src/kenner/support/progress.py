"""Telling the user what is going on: notices, progress bars, and the time budget."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from kenner.support.errors import InputError

Item = TypeVar("Item")
Advance = Callable[[float], None]
Display = Callable[[str, float], AbstractContextManager[Advance]]  # shows a task while it is open
# Told of the open tasks, outermost first: each one's description and the share of it that is done.
Watcher = Callable[[list[tuple[str, float]]], None]

_OVERTIME, _LEAST_OVERTIME = 1.2, 0.5  # times the time that is left; seconds

log = logging.getLogger("kenner")
_display: ContextVar[Display | None] = ContextVar("display", default=None)


def notify(message: str) -> None:
    log.warning(message)


@contextmanager
def progress_bars(shown: bool = True) -> Iterator[None]:
    """Draw the tasks begun inside the block on standard error, if that is a screen."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if not shown or _display.get() is not None or not (console.is_terminal or console.is_jupyter):
        yield
        return
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
    )
    bars = progress.Progress(*columns, console=console, transient=True, redirect_stdout=False)

    @contextmanager
    def drawn(description: str, total: float) -> Iterator[Advance]:
        bar = bars.add_task(description, total=total)
        try:
            yield partial(bars.advance, bar)
        finally:
            bars.remove_task(bar)

    with bars, _showing(drawn):
        yield


def watching(watcher: Watcher) -> AbstractContextManager[None]:
    """Report the tasks begun inside the block to `watcher`, in place of drawing them."""
    return _showing(partial(_reported, watcher, []))


@contextmanager
def _showing(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def _reported(
    watcher: Watcher, tasks: list[tuple[str, float]], description: str, total: float
) -> Iterator[Advance]:
    depth, done = len(tasks), 0.0

    def advance(amount: float) -> None:
        nonlocal done
        done += amount
        tasks[depth : depth + 1] = [(description, min(done / total, 1.0) if total else 1.0)]
        watcher(list(tasks))

    advance(0)
    try:
        yield advance
    finally:
        del tasks[depth:]


@contextmanager
def task(description: str, total: float) -> Iterator[Advance]:
    """Yield a function that moves this task's bar forward."""
    started, display = time.monotonic(), _display.get()
    with display(description, total) if display else nullcontext(lambda _: None) as advance:
        yield advance
    log.debug("%s: %.1f s", description, time.monotonic() - started)


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    with task(description, total) as advance:
        for item in items:
            yield item
            advance(1)


@dataclass(frozen=True)
class Deadline:
    """A moment by which work should stop. The default never comes."""

    at: float = math.inf

    @classmethod
    def after(cls, seconds: float | None) -> "Deadline":
        return cls() if seconds is None else cls(time.monotonic() + seconds)

    @classmethod
    def in_minutes(cls, minutes: float | None) -> "Deadline":
        """From what the user gave."""
        if minutes is not None and not minutes > 0:
            raise InputError(f"--minutes must be above 0, not {minutes}.")
        return cls.after(None if minutes is None else 60 * minutes)

    @property
    def left(self) -> float:
        return max(0.0, self.at - time.monotonic())

    @property
    def passed(self) -> bool:
        return self.left == 0

    def left_of(self, seconds: float) -> float:
        """The share that remains of the `seconds` that were once left; 1 with no time limit."""
        return self.left / seconds if 0 < seconds < math.inf else 1.0

    def share(self, fraction: float) -> "Deadline":
        """An earlier deadline, after this fraction of the time that is left."""
        return Deadline.after(self.left * fraction)

    def with_overtime(self) -> "Deadline":
        """A later deadline, for work that hurries once this one has passed, and must still end."""
        return Deadline.after(max(_OVERTIME * self.left, _LEAST_OVERTIME))

    def limit(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items, until time runs out; always at least the first."""
        for item in items:
            yield item
            if self.passed:
                return
