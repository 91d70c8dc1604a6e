"""Files of fitted linkers, extractors and tries: safetensors with JSON and a format number."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from kenner.support.errors import InputError, KennerError, ModelFileError, OutputError
from kenner.support.files import PathLike, replacing

FORMAT = 1
_DTYPES = {"U8": "u1", "I32": "<i4", "I64": "<i8", "F32": "<f4", "F64": "<f8"}


def mark(kind: str) -> str:
    """The metadata key that tells this kind of file from the others."""
    return f"kenner_{kind}_format"


def save(path: PathLike, kind: str, contents: Any, arrays: Mapping[str, np.ndarray]) -> None:
    metadata = {mark(kind): str(FORMAT), "contents": json.dumps(contents)}
    with replacing(path) as draft:
        try:
            save_file(
                {name: np.ascontiguousarray(a) for name, a in arrays.items()}, draft, metadata
            )
        except SafetensorError as error:
            raise OutputError(f"cannot write {path}: {error}. Is the disk full?") from error


@contextmanager
def opened(path: PathLike, kind: str) -> Iterator[tuple[Any, dict[str, np.ndarray]]]:
    """The contents, and the arrays memory-mapped. What fails in the block is laid to the file."""
    try:
        with safe_open(path, "np") as file:  # checks the layout, but would copy the arrays
            metadata = file.metadata() or {}
    except OSError as error:
        raise ModelFileError(f"cannot open the {kind} {path}. Check the path.") from error
    except SafetensorError:
        metadata = {}
    if not (version := metadata.get(mark(kind), "")).isdecimal():
        raise ModelFileError(f"{path} is not a whole kenner {kind}. Give a file that kenner wrote.")
    if int(version) > FORMAT:
        raise ModelFileError(f"{path} has format {version}, which is newer. Upgrade kenner.")
    try:
        yield json.loads(metadata["contents"]), _mapped(Path(path))
    except KennerError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise ModelFileError(f"{path} is damaged: {error}. Make it again.") from error


def lasting(encoder: str) -> str:
    """A folder must still be found from another working directory."""
    return str(Path(encoder).resolve()) if os.path.isdir(encoder) else encoder  # noqa: PTH112


def checked_seed(seed: int) -> int:
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")
    return seed


def _mapped(path: Path) -> dict[str, np.ndarray]:
    data = np.memmap(path, mode="c")
    start = 8 + int(data[:8].view("<u8")[0])
    header = json.loads(data[8:start].tobytes())
    del header["__metadata__"]
    return {
        name: data[start:][slice(*entry["data_offsets"])]
        .view(_DTYPES[entry["dtype"]])
        .reshape(entry["shape"])
        for name, entry in header.items()
    }
