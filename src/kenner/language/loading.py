"""Arguments that are a loaded thing or its path, as an index or a phrasebook may be."""

import os
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from kenner.support.files import PathLike, stamp

T = TypeVar("T")


def loaded(given: T | PathLike, load: Callable[[Path], T]) -> T:
    """The last file of each `load` is kept, and read again only once it has changed."""
    if not isinstance(given, str | os.PathLike):
        return given
    return _keeping_last(load)(Path(given).absolute(), stamp(given))


@cache
def _keeping_last(load: Callable[[Path], Any]) -> Callable[[Path, Any], Any]:
    return lru_cache(maxsize=1)(lambda path, _stamp: load(path))
