"""Remembering what a method gave."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

Result = TypeVar("Result")


def memoised(method: Callable[[Any, int], Result]) -> Callable[[Any, int], Result]:
    """For a method of one number. Unlike `functools.cache`, it goes with its instance."""

    @wraps(method)
    def remembering(self: Any, number: int) -> Result:
        memory: dict[int, Result] = vars(self).setdefault(f"_{method.__name__}_results", {})
        if number not in memory:
            memory[number] = method(self, number)
        return memory[number]

    return remembering
