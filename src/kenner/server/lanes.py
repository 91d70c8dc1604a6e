"""Threads for the model's work, with a short queue: slow requests never hold up quick ones."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from kenner.server.limits import Refusal

Result = TypeVar("Result")
# Gives each item's result, or the exception that the item alone is to get.
BatchWork = Callable[[list[Any]], Sequence[Any]]
_BATCH = 10


class Lane:
    """Only the event loop's thread may call it, which is why it needs no lock."""

    def __init__(self, running: int, waiting: int) -> None:
        self._pool, self._most, self._inside = ThreadPoolExecutor(running), waiting, 0
        self._batches: dict[BatchWork, SimpleQueue[tuple[Any, Future[Any]]]] = {}

    async def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await self._admitted(lambda: self._pool.submit(work, *arguments))

    async def run_together(self, work: BatchWork, item: Any) -> Any:
        """In one call with whatever other items are waiting by then. None waits for company."""

        def submit() -> Future[Any]:
            own: Future[Any] = Future()
            waiting = self._batches.setdefault(work, SimpleQueue())
            waiting.put((item, own))
            self._pool.submit(_run_batch, work, waiting)
            return own

        return await self._admitted(submit)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    async def _admitted(self, submit: Callable[[], Future[Result]]) -> Result:
        if self._inside >= self._most:
            raise Refusal(
                429, f"the server is busy with {self._most} such requests. Try again shortly."
            )
        self._inside += 1
        try:
            return await asyncio.wrap_future(submit())
        finally:
            self._inside -= 1


def _run_batch(work: BatchWork, waiting: SimpleQueue[tuple[Any, Future[Any]]]) -> None:
    items: list[Any] = []
    futures = []
    with suppress(Empty):
        while len(items) < _BATCH:
            item, future = waiting.get_nowait()
            if future.set_running_or_notify_cancel():
                items.append(item)
                futures.append(future)
    try:
        outcomes = work(items)
    except BaseException as error:  # a Polars panic is no Exception, and must leave nobody waiting
        outcomes = [RuntimeError(error)] * len(items)
    for future, outcome in zip(futures, outcomes, strict=True):
        (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)
