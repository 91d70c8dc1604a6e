"""Linear temporal logic: solving formulas, checking traces, and checking entities' histories."""

import lazy_loader

# The names are in `__init__.pyi`. Solving a formula should not wait for Polars or PyTorch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
