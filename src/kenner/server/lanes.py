"""Threads for the model's work, with a short queue: slow requests never hold up quick ones."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from kenner.server.limits import Refusal

Result = TypeVar("Result")


class Lane:
    def __init__(self, running: int, waiting: int) -> None:
        self._pool, self._most, self._inside = ThreadPoolExecutor(running), waiting, 0

    async def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Only for the event loop's thread, which is why the count needs no lock."""
        if self._inside >= self._most:
            raise Refusal(
                429, f"the server is busy with {self._most} such requests. Try again shortly."
            )
        self._inside += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, work, *arguments)
        finally:
            self._inside -= 1

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
