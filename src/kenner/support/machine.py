"""What this machine has to offer."""

import time
from functools import cache
from pathlib import Path

import numpy as np

from kenner.support.parallel import parallel_map, thread_count

_LIMIT, _STATISTICS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory.stat")
_SIDE = 768


def memory() -> tuple[int, int]:
    """The bytes that this process holds, and those that it could take besides."""
    import psutil

    free = psutil.virtual_memory().available
    # psutil reports the host, also inside a container.
    if _LIMIT.exists() and (limit := _LIMIT.read_text().strip()).isdecimal():
        used = dict(line.split() for line in _STATISTICS.read_text().splitlines())["anon"]
        free = min(free, int(limit) - int(used))
    return psutil.Process().memory_info().rss, free


@cache
def product_rate() -> float:
    """Floating-point operations a second in float32 matrix products, on all usable cores."""
    square = np.ones((_SIDE, _SIDE), np.float32)

    def rate(_: int) -> float:
        moments = [time.perf_counter()]
        for _ in range(3):
            square @ square
            moments.append(time.perf_counter())
        return 2 * _SIDE**3 / float(np.diff(moments).min())

    return sum(parallel_map(rate, range(thread_count())))
