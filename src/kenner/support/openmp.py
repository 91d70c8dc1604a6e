"""On macOS, PyTorch, LightGBM and Faiss each bring an OpenMP, and all but the first one loaded
crash as soon as they start a thread (pytorch/pytorch#191933, faiss-wheels/faiss-wheels#73)."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Literal

_CLASHES = sys.platform == "darwin"


def prepare(library: Literal["faiss", "lightgbm"]) -> None:
    """Call it before importing or using `library`, in the thread that will use it.

    PyTorch, which needs its threads most, is loaded first, and the other two get one thread.
    """
    if not _CLASHES:
        return
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")  # or the second one aborts the process
    if find_spec("torch"):
        import_module("torch")
    if library == "faiss":
        import_module("faiss").omp_set_num_threads(1)
    else:  # `num_threads` does not reach the loading of trees, and this has no Python wrapper
        import_module("lightgbm.basic")._LIB.LGBM_SetMaxThreads(1)
