"""Explicit schemas for what is saved, so that renaming a field never changes a file.

    RANKER = Record(Ranker, {"weights": [float], "judge": As("triple_scorer", Maybe(SCORER))})

A record's keys are the stored ones. Each stands for the attribute and the constructor's argument
of the same name, unless `As` gives another. A value's schema is one of:

    int, float, str, bool, object     that JSON value; `object` is not checked
    [S], (S, T), {str: S}             a list, a tuple of fixed length, a mapping
    Array, Arrays, Table              kept among the file's arrays, and not in its JSON
    Record                            its arrays' keys start with its own key and a dot
    Settings, Maybe, Via              see each

Reading raises ValueError for what does not fit. Keys that a schema lacks are passed over.
"""

import io
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import polars as pl

from kenner.support.errors import InputError
from kenner.support.settings import parse_settings

T = TypeVar("T")
_ABSENT: Any = object()  # in place of a JSON value that is not stored


class Stored(NamedTuple):
    contents: Any  # JSON
    arrays: dict[str, np.ndarray]


@dataclass(frozen=True)
class Array:
    """Each dimension is a number, None for any, or a name that has one size throughout a record.

    With `below`, a size or its name, every value must lie from `least` up to below it.
    """

    dtype: Any
    shape: tuple[int | str | None, ...]
    below: int | str | None = None
    least: int = 0

    def checked(self, key: str, array: np.ndarray, sizes: dict[str, int]) -> np.ndarray:
        wanted = tuple(
            sizes.setdefault(own, found) if isinstance(own, str) else found if own is None else own
            for own, found in zip(self.shape, array.shape, strict=False)
        )
        is_typed = np.issubdtype(array.dtype, self.dtype)
        if not is_typed or array.ndim != len(self.shape) or array.shape != wanted:
            raise ValueError(f"{key} cannot be {array.dtype} of shape {array.shape}")
        limit = sizes[self.below] if isinstance(self.below, str) else self.below
        if limit is not None and array.size and (array.min() < self.least or array.max() >= limit):
            raise ValueError(f"{key} holds numbers that are out of range")
        return array


class Arrays:
    """A mapping of arrays whose names are not ours, such as a PyTorch module's weights."""


@dataclass(frozen=True)
class Table:
    """A data frame, as the bytes of a Parquet file."""

    columns: Mapping[str, Any] | None = None

    def checked(self, key: str, packed: np.ndarray, sizes: dict[str, int]) -> pl.DataFrame:
        try:
            frame = pl.read_parquet(packed.tobytes())
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise ValueError(str(error).partition("\n")[0]) from None
        if self.columns is not None and frame.schema != self.columns:
            raise ValueError(f"{key} has other columns than it should")
        return frame.rechunk()


@dataclass(frozen=True)
class Settings:
    """A dataclass whose fields' names are public through `--set`, checked as they are there."""

    kind: type


@dataclass(frozen=True)
class Maybe:
    """What may be None, or missing from older files. Both are read as `default`."""

    schema: Any
    default: Any = None
    omitted: bool = False  # the default is not written, so files without it keep their layout


@dataclass(frozen=True)
class Via:
    """What is stored in another form than it is held in, as in `Via([str], frozenset, sorted)`."""

    schema: Any
    read: Callable[[Any], Any]
    write: Callable[[Any], Any] = lambda value: value


class As(NamedTuple):
    attribute: str
    schema: Any


@dataclass(frozen=True)
class Record(Generic[T]):
    """`make` gets the attributes by name. With `dict` for it, a mapping is written and read."""

    make: Callable[..., T]
    keys: Mapping[str, Any]

    @property
    def fields(self) -> list[tuple[str, str, Any]]:
        """(stored key, attribute, schema)"""
        return [
            (key, *(own if isinstance(own, As) else As(key, own))) for key, own in self.keys.items()
        ]

    def dump(self, value: Any) -> Stored:
        arrays: dict[str, np.ndarray] = {}
        contents = _dump(self, value, "", arrays)
        return Stored({} if contents is _ABSENT else contents, arrays)

    def load(self, contents: Any, arrays: Mapping[str, np.ndarray] = {}, **sizes: int) -> T:
        """`sizes` are those of the named dimensions that are known beforehand."""
        return _Reader(arrays, sizes).read(self, contents, "")


def _within(key: str, part: str) -> str:
    """An empty key leaves the names of its arrays as they are."""
    return f"{key}.{part}" if key and part else key or part


def _dump(schema: Any, value: Any, key: str, arrays: dict[str, np.ndarray]) -> Any:
    """The JSON part of `value`. Its arrays are added to `arrays`."""
    match schema:
        case Record():
            get = value.__getitem__ if isinstance(value, Mapping) else value.__getattribute__
            parts = {
                part: _dump(own, get(attribute), _within(key, part), arrays)
                for part, attribute, own in schema.fields
            }
            return {part: own for part, own in parts.items() if own is not _ABSENT} or _ABSENT
        case Maybe(omitted=True) if value is schema.default:
            pass
        case Maybe() if value is None:
            return None if _has_json(schema) else _ABSENT
        case Maybe():
            return _dump(schema.schema, value, key, arrays)
        case Via():
            return _dump(schema.schema, schema.write(value), key, arrays)
        case Settings():
            return asdict(value)
        case list():
            return [_dump(schema[0], item, key, arrays) for item in value]
        case tuple():
            return [_dump(own, item, key, arrays) for own, item in zip(schema, value, strict=True)]
        case dict():
            return {name: _dump(schema[str], item, key, arrays) for name, item in value.items()}
        case Array():  # a file that could not be read back is not written
            arrays[key] = Array(schema.dtype, schema.shape).checked(key, np.asarray(value), {})
        case Arrays():
            arrays |= {_within(key, name): array for name, array in value.items()}
        case Table():
            value.write_parquet(packed := io.BytesIO())
            arrays[key] = np.frombuffer(packed.getbuffer(), np.uint8)
        case _:
            return value if schema is object else schema(value)
    return _ABSENT


def _has_json(schema: Any) -> bool:
    if isinstance(schema, Record):
        return any(_has_json(own) for _, _, own in schema.fields)
    if isinstance(schema, Maybe | Via):
        return _has_json(schema.schema)
    return not isinstance(schema, Array | Arrays | Table)


@dataclass(frozen=True)
class _Reader:
    arrays: Mapping[str, np.ndarray]
    sizes: dict[str, int]

    def read(self, schema: Any, value: Any, key: str) -> Any:
        """`value` is the JSON that is stored under `key`."""
        match schema, value:
            case Record(), _ if isinstance(value, Mapping) or not _has_json(schema):
                given = value if isinstance(value, Mapping) else {}
                parts = {
                    attribute: self.read(own, given.get(part, _ABSENT), _within(key, part))
                    for part, attribute, own in schema.fields
                }
                return schema.make(**parts)
            case Maybe(), _:
                is_there = value is not None and value is not _ABSENT
                if is_there or (not _has_json(schema) and (key in self.arrays or self._under(key))):
                    return self.read(schema.schema, value, key)
                return schema.default
            case Via(), _:
                return schema.read(self.read(schema.schema, value, key))
            case Array() | Table(), _ if key in self.arrays:
                return schema.checked(key, self.arrays[key], self.sizes)
            case Arrays(), _:
                return self._under(key)
            case Settings(), dict():
                try:
                    return parse_settings(schema.kind, value)
                except InputError as error:  # the file's fault, and not the user's
                    raise ValueError(str(error)) from None
            case list(), list():
                return [self.read(schema[0], item, key) for item in value]
            case tuple(), list() if len(value) == len(schema):
                return tuple(self.read(*pair, key) for pair in zip(schema, value, strict=True))
            case dict(), dict():
                return {name: self.read(schema[str], item, key) for name, item in value.items()}
            case type(), _ if value is not _ABSENT and (
                schema is object or type(value) is schema or (schema, type(value)) == (float, int)
            ):
                return value
        raise ValueError(f"{key} is {'missing' if value is _ABSENT else 'of the wrong kind'}")

    def _under(self, key: str) -> dict[str, np.ndarray]:
        start = key and f"{key}."
        return {name[len(start) :]: a for name, a in self.arrays.items() if name.startswith(start)}
