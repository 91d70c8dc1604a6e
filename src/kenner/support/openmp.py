"""PyTorch, LightGBM and Faiss each bring an OpenMP, whose threads need keeping in bounds."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Literal

# There, all but the first one loaded crash as soon as they start a thread
# (pytorch/pytorch#191933, faiss-wheels/faiss-wheels#73).
_CLASHES = sys.platform == "darwin"


def wait_passively() -> None:
    """An OpenMP reads this when it is loaded.

    By default a waiting thread spins for milliseconds. Where the cores are shared, it keeps the one
    that it waits for from running, and a fit takes many times as long.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")  # about as long as waking a thread takes


def prepare(library: Literal["faiss", "lightgbm"]) -> None:
    """Call it before importing or using `library`, in the thread that will use it.

    Where they clash, PyTorch, which needs its threads most, is loaded first, and the other two get
    one thread.
    """
    if not _CLASHES:
        if library == "faiss":  # LightGBM is told at each call
            from kenner.support.parallel import thread_count

            faiss = import_module("faiss")
            faiss.omp_set_num_threads(min(faiss.omp_get_max_threads(), thread_count()))
        return
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")  # or the second one aborts the process
    if find_spec("torch"):
        import_module("torch")
    if library == "faiss":
        import_module("faiss").omp_set_num_threads(1)
    else:  # `num_threads` does not reach the loading of trees, and this has no Python wrapper
        import_module("lightgbm.basic")._LIB.LGBM_SetMaxThreads(1)
