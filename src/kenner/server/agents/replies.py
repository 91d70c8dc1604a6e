"""Keeping a reply small enough for an agent's context, and saying what that left out."""

import json
from collections.abc import Iterator
from typing import Any

Reply = dict[str, Any]
LONGEST_REPLY, LONGEST_TEXT = 16_000, 600  # characters
_CUT = "Lists in this reply were cut short to keep it small. Ask for less at a time."


def bounded(reply: Reply) -> Reply:
    """With long texts clipped, and the largest list shortened until the whole fits."""
    reply = _clipped(reply)
    while _size(reply) > LONGEST_REPLY:
        reply["truncated"] = _CUT
        lists = list(_lists(reply))
        largest = max([own for own in lists if len(own) > 1] or lists, key=_size)
        del largest[len(largest) * 4 // 5 :]
    return reply


def clipped(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[: LONGEST_TEXT - 1] + "…"


def _size(value: Any) -> int:
    return len(json.dumps(value, indent=2, ensure_ascii=False))  # as the SDK writes it


def _clipped(value: Any) -> Any:
    match value:
        case str():
            return clipped(value)
        case float():
            return float(f"{value:.3g}")
        case dict():
            return {clipped(name): _clipped(own) for name, own in value.items()}
        case list() | tuple():
            return list(map(_clipped, value))
    return value


def _lists(value: Any) -> Iterator[list[Any]]:
    if isinstance(value, list):
        yield value
    if isinstance(value, list | dict):
        for own in value.values() if isinstance(value, dict) else value:
            yield from _lists(own)
