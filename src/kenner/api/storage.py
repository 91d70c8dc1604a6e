"""The model file: one safetensors file with JSON metadata, a format number and a checksum."""

import io
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from safetensors import SafetensorError, safe_open

from kenner.api.methods import METHODS, method_class
from kenner.core.contract import Method, State
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.graph.names import Names
from kenner.io.arrays import cut_arrays, write_arrays
from kenner.support.errors import ModelFileError
from kenner.support.files import PathLike
from kenner.support.sizes import is_large

FORMAT = 3
_NAMES = {"entities": "entity", "relations": "relation", "types": "type"}
_FACTS = ("facts", "valid", "false", "retracted")
_EVENTS = ("events", "valid_events")
_INDEX = {
    "first_group": "first_group",
    "step_bits": "relation_bits",
    "group_source": "group_source",
    "group_step": "group_relation",
    "first_edge": "first_edge",
    "edge_step": "edge_relation",
    "target": "target",
    "mirror": "mirror",
}
_REMEDY = "Restore it from a copy, or make it again with `kenner fit`."


class Saved(NamedTuple):
    name: str  # of the method
    method: Method
    report: Mapping[str, Any]


def save(saved: Saved, path: PathLike) -> None:
    graph, state = saved.method.graph, saved.method.state()
    arrays = {
        **{f"graph.{part}": getattr(graph, part) for part in (*_FACTS, "typed")},
        **{f"graph.{part}": _pack(getattr(graph, part).table) for part in _NAMES},
        "graph.attributes": _pack(graph.attributes),
        **{f"method.{name}": array for name, array in state.arrays.items()},
    }
    if graph.time_kind:
        arrays |= {f"graph.{part}": getattr(graph, part) for part in _EVENTS}
    elif is_large(len(graph.entities)):  # building its index would slow down every start
        arrays |= {f"graph.index.{part}": getattr(graph.index, own) for part, own in _INDEX.items()}
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    contents = json.dumps(
        {"method": saved.name, "report": saved.report, "settings": state.settings}
        | ({"time_kind": graph.time_kind} if graph.time_kind else {})
    )
    metadata = {
        "kenner_format": str(FORMAT),
        "contents": contents,
        "crc32": _checksum(contents, arrays),
    }
    write_arrays(path, arrays, metadata)


def load(path: PathLike, *, mapped: bool = True) -> Saved:
    """Without `mapped` the file is read whole, which lets Windows replace it afterwards."""
    metadata, arrays = _read(Path(path), mapped)
    version = metadata.get("kenner_format", "")
    if not version.isdecimal():
        raise ModelFileError(f"{path} is not a kenner model. Give a file that `kenner fit` wrote.")
    if int(version) > FORMAT:
        raise ModelFileError(
            f"{path} has model format {version}, and this release reads up to {FORMAT}. "
            "Upgrade kenner."
        )
    if _checksum(metadata.get("contents", ""), arrays) != metadata.get("crc32"):
        raise ModelFileError(
            f"{path} is damaged: its contents do not match its checksum. {_REMEDY}"
        )
    try:
        contents = json.loads(metadata["contents"])
        name = contents["method"]
        if name not in METHODS:
            raise ModelFileError(
                f"{path} uses the method {name!r}, which is newer. Upgrade kenner."
            )
        own = {key.removeprefix("method."): array for key, array in arrays.items()}
        graph = _graph(arrays, contents.get("time_kind"))
        method = method_class(name).restore(graph, State(contents["settings"], own))
        return Saved(name, method, contents["report"])
    except (LookupError, TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise ModelFileError(f"{path} is damaged: {error}. {_REMEDY}") from error


def looks_like_model(path: PathLike, mark: str = "kenner_format") -> bool:
    try:
        with safe_open(path, "np") as file:
            return mark in (file.metadata() or {})
    except (OSError, SafetensorError):
        return False


def _read(path: Path, mapped: bool) -> tuple[dict[str, str], dict[str, np.ndarray]]:
    try:
        with path.open("rb") as file:
            # Copy-on-write, because Numba would compile everything again for read-only arrays.
            data = np.asarray(np.memmap(file, mode="c")) if mapped else np.fromfile(file, np.uint8)
        with safe_open(path, "np") as checked:
            metadata = checked.metadata() or {}
        arrays = cut_arrays(data) if "kenner_format" in metadata else {}
    except OSError as error:
        raise ModelFileError(
            f"cannot open the model {path}: {error.strerror}. Check the path, or run `kenner fit`."
        ) from error
    except (SafetensorError, ValueError) as error:
        raise ModelFileError(
            f"{path} is not a whole kenner model: it is cut off, damaged or another kind of file "
            f"({error}). {_REMEDY}"
        ) from error
    return metadata, arrays


def _graph(arrays: dict[str, np.ndarray], time_kind: str | None) -> Graph:
    parts: dict[str, Any] = {
        **{part: arrays[f"graph.{part}"] for part in (*_FACTS, "typed")},
        **{part: arrays[f"graph.{part}"] for part in _EVENTS if time_kind},
        **{part: Names(kind, _unpack(arrays[f"graph.{part}"])) for part, kind in _NAMES.items()},
    }
    graph = Graph(**parts, time_kind=time_kind, attributes=_unpack(arrays["graph.attributes"]))
    n_entities = len(graph.entities)
    numbered = [
        *(
            (getattr(graph, part)[:, column], len(names))
            for part in (*_FACTS, *_EVENTS)
            for column, names in enumerate(graph.roles.values())
        ),
        *zip(graph.typed.T, [n_entities, len(graph.types)], strict=True),
        (graph.attributes["entity"].to_numpy(), n_entities),
    ]
    if any(len(own) and not 0 <= own.min() <= own.max() < limit for own, limit in numbered):
        raise ValueError("its graph uses numbers that have no name")
    if "graph.index.target" not in arrays:
        return graph
    saved = (arrays[f"graph.index.{part}"] for part in _INDEX)
    return graph.with_index(Index(2 * len(graph.relations), *saved))


def _checksum(contents: str, arrays: dict[str, np.ndarray]) -> str:
    crc = zlib.crc32(contents.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name}{array.dtype.str}{array.shape}".encode(), crc)
        crc = zlib.crc32(array.reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"


def _pack(table: pl.DataFrame) -> np.ndarray:
    buffer = io.BytesIO()
    table.write_parquet(buffer)
    return np.frombuffer(buffer.getvalue(), np.uint8)


def _unpack(packed: np.ndarray) -> pl.DataFrame:
    return pl.read_parquet(packed.tobytes())
