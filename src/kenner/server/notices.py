"""Handing kenner's notices to the request that caused them, in place of the terminal."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from kenner.support.progress import log

_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def _divert(record: logging.LogRecord) -> bool:
    collected = _collected.get()
    if collected is None or record.levelno < logging.WARNING:
        return True
    if record.getMessage() not in collected:
        collected.append(record.getMessage())
    return False


@contextmanager
def collecting() -> Iterator[list[str]]:
    log.addFilter(_divert)  # a filter is added only once
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def with_notices(work: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    with collecting() as notices:
        return work(*arguments) | {"notices": notices}
