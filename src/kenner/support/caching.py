"""Values that are computed when first used."""

import copy
import functools
import inspect
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

Thing = TypeVar("Thing")

if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        """Computed once even if many threads ask at once. Python's own has no lock from 3.12."""

        def __init__(self, function: Callable[[Any], Any]) -> None:
            super().__init__(function)
            self._turn = threading.RLock()

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            with self._turn:
                return super().__get__(instance, owner)


def fresh_copy(original: Thing) -> Thing:
    """A shallow copy that has forgotten its cached properties."""
    other = copy.copy(original)
    forget_cached(other)
    return other


def forget_cached(thing: object) -> None:
    for name in list(vars(thing)):
        if isinstance(inspect.getattr_static(type(thing), name, None), functools.cached_property):
            delattr(thing, name)
