"""Threads over Numba kernels that release the GIL.

BLAS is held to one thread inside them: two pools that each spin on every core starve each other.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable
from threadpoolctl import ThreadpoolController

from kenner.support.kernel_cache import KernelCache

Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    # Vectorised sums, but NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
}
# Past this, the Python between the kernels is the bottleneck and each thread only costs memory.
_MOST_THREADS = 16


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL."""
    return _compiled(function)


def in_place(function: Function) -> Function:
    """A kernel that cannot allocate. It counts no array references, so it compiles much sooner."""
    return _compiled(function, _nrt=False)


def inner(function: Function) -> Function:
    """For the inner loops of kernels. Called from Python, it runs as Python.

    It needs no wrapper that unpacks Python's objects, which would take most of its compiling.
    """
    return register_jitable(**_OPTIONS, _nrt=False, forceinline=True)(function)


def _compiled(function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(**_OPTIONS, **options)(function)
    compiled._cache = KernelCache(function)  # what `cache=True` does, with Numba's own class
    return cast(Function, compiled)


def has_cache(compiled: Any) -> bool:
    """Whether a kernel was ever compiled to disk."""
    return any(Path(compiled._cache.cache_path).glob(f"*.{compiled.__name__}-*.nbi"))


def thread_count() -> int:
    """The cores that this process may use; NUMBA_NUM_THREADS lowers it."""
    cores = min(numba.config.NUMBA_NUM_THREADS, allowed_cores())  # type: ignore[attr-defined]
    return int(max(1, min(cores // local_processes(), _MOST_THREADS)))


def local_processes() -> int:
    """How many share this machine's cores and memory: more than one under torchrun."""
    return int(os.getenv("LOCAL_WORLD_SIZE", "1"))


@cache
def allowed_cores() -> int:
    """Within a container's CPU quota, of which Numba, OpenMP and BLAS know nothing."""
    from joblib import cpu_count

    return int(cpu_count())


@cache
def _blas(_with_scipy: bool) -> ThreadpoolController:
    """SciPy loads a BLAS of its own. Both are held to the CPU quota for good."""
    found = ThreadpoolController().select(user_api="blas")
    for library in found.lib_controllers:
        if library.num_threads > allowed_cores():
            library.set_num_threads(allowed_cores())
    return found


def blas_threads(count: int) -> AbstractContextManager[Any]:
    """BLAS's threads spin while they wait, so they pay only in long calls."""
    return cast(
        AbstractContextManager[Any], _blas("scipy.linalg" in sys.modules).limit(limits=count)
    )


@contextmanager
def workers() -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(thread_count())
    try:
        with blas_threads(1):
            yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def parallel_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order. Only a few are ever waiting, so a long stream takes bounded memory."""
    remaining = iter(items)
    first = list(islice(remaining, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    with workers() as pool:
        waiting: deque[Future[Result]] = deque()
        for item in chain(first, remaining):
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * thread_count():
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def side_by_side(pool: Executor, work: Callable[[int], Result], count: int) -> list[Result]:
    """`work(0)` to `work(count - 1)` at once. This thread takes a part rather than wait."""
    pending = [pool.submit(work, number) for number in range(1, count)]
    return [work(0), *(job.result() for job in pending)]
