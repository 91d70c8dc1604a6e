"""The processes that share one fit. All run the same code, and meet at the same calls.

There is one process unless a fit has `joined` others. Only arrays pass between them.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from kenner.support.parallel import parallel_map

Arrays = dict[str, np.ndarray]
Item = TypeVar("Item")
Result = TypeVar("Result")


class ProcessGroup:
    """A group of one."""

    rank, size = 0, 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def all_reduce_min(self, number: int) -> int:
        """Of the numbers that the processes give."""
        return number

    def broadcast(self, arrays: Arrays, by: int = 0) -> Arrays:
        """What the process `by` gave."""
        return arrays

    def gather(self, arrays: Arrays, by: int) -> Arrays:
        """For the leader, what the process `by` gave. Nothing for the others."""
        return arrays

    def all_to_all(self, rows: np.ndarray, giving: list[int], getting: list[int]) -> np.ndarray:
        """Give each process the next so many `rows`, and return those that they give."""
        return rows


_group: ContextVar[ProcessGroup | None] = ContextVar("process group", default=None)


def process_group() -> ProcessGroup:
    return _group.get() or ProcessGroup()


@contextmanager
def joined(processes: ProcessGroup) -> Iterator[None]:
    token = _group.set(processes)
    try:
        yield
    finally:
        _group.reset(token)


def distributed_map(
    work: Callable[[Item], Result], items: Iterable[Item], kind: Any, *, for_all: bool = True
) -> Iterator[Result]:
    """`parallel_map` over all processes. A result is a `kind`: a dataclass of arrays.

    Without `for_all`, only the leader gets any.
    """
    own = process_group()
    if own.size == 1:
        yield from parallel_map(work, items)
        return
    jobs, names = list(items), [part.name for part in fields(kind)]
    made = {
        f"{turn}.{name}": getattr(result, name)
        for turn, result in enumerate(parallel_map(work, jobs[own.rank :: own.size]))
        for name in names
    }
    by_rank = [(own.broadcast if for_all else own.gather)(made, rank) for rank in range(own.size)]
    for number in range(len(jobs) if for_all or own.leads else 0):
        turn, rank = divmod(number, own.size)
        yield kind(*(by_rank[rank].pop(f"{turn}.{name}") for name in names))
