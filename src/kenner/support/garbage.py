"""Python's collector of reference cycles, set for a process that is kenner's own."""

import atexit
import gc

_NEW_OBJECTS_A_PASS = 100_000  # Python's default is 700, or 2,000 from 3.13


def collect_rarely() -> None:
    """Importing Numba or PyTorch makes very many objects that live as long as the process.

    Searching them for cycles, again and again and once more at the end, finds next to nothing.
    """
    gc.set_threshold(_NEW_OBJECTS_A_PASS)
    atexit.register(gc.freeze)
