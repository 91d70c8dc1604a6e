"""Files of fitted linkers, extractors and tries: safetensors with JSON and a format number."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from kenner.io.arrays import cut_arrays, write_arrays
from kenner.support.errors import InputError, KennerError, ModelFileError
from kenner.support.files import PathLike

FORMAT = 1


def mark(kind: str) -> str:
    """The metadata key that tells this kind of file from the others."""
    return f"kenner_{kind}_format"


def save(path: PathLike, kind: str, contents: Any, arrays: Mapping[str, np.ndarray]) -> None:
    metadata = {mark(kind): str(FORMAT), "contents": json.dumps(contents)}
    write_arrays(path, arrays, metadata)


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
        yield json.loads(metadata["contents"]), cut_arrays(np.memmap(path, mode="c"))
    except KennerError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise ModelFileError(f"{path} is damaged: {error}. Make it again.") from error


def checked_seed(seed: int) -> int:
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")
    return seed
