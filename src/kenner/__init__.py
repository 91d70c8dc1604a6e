"""Find what a knowledge graph is missing, how likely each finding is, and why."""

from importlib import import_module

import lazy_loader

import_module("kenner.support.forks")  # it must see every fork, also one before the first use
import_module("kenner.support.openmp").wait_passively()

# The names are in `__init__.pyi`. Each is imported on first use, so that `kenner --help` does not
# wait for Polars and Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
