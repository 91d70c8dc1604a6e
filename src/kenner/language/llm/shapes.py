"""The shape of a reply: a dataclass, as a JSON schema and as a check on what comes back."""

import json
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema

Shape = TypeVar("Shape")

_MOST_STARTS = 50  # opening braces that are tried in one reply


class _Strict(GenerateJsonSchema):
    """OpenAI's strict mode wants every key required, and no others allowed."""

    def dataclass_schema(self, schema: Any) -> dict[str, Any]:
        made = super().dataclass_schema(schema)
        return made | {"required": list(made["properties"]), "additionalProperties": False}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def schema_of(shape: Any) -> dict[str, Any]:
    return _adapter(shape).json_schema(schema_generator=_Strict)


def as_json(value: Any) -> str:
    return _adapter(Any).dump_json(value).decode()


def parsed(reply: str, shape: type[Shape]) -> Shape | None:
    """The first object of this shape. Models put thoughts, fences and remarks around it."""
    text = reply.rpartition("</think>")[2].partition("<think>")[0]
    decoder = json.JSONDecoder(strict=False, parse_int=str, parse_float=str)  # 1961 for "1961"
    for start in islice((n for n, mark in enumerate(text) if mark == "{"), _MOST_STARTS):
        try:
            value = decoder.raw_decode(text, start)[0]
            json.dumps(value, ensure_ascii=False).encode()  # half a surrogate pair cannot be shown
            return _adapter(shape).validate_python(value)  # type: ignore[arg-type]
        except (ValueError, ValidationError, RecursionError):
            continue
    return None
