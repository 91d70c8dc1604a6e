"""Arrays on disk, in safetensors files."""

import json
import math
from collections.abc import Mapping

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from kenner.support.errors import OutputError
from kenner.support.files import PathLike, replacing

_DTYPES = {"U8": "u1", "I8": "i1", "I32": "<i4", "I64": "<i8", "F32": "<f4", "F64": "<f8"}


def write_arrays(
    path: PathLike, arrays: Mapping[str, np.ndarray], metadata: dict[str, str]
) -> None:
    """An existing file is replaced whole or not at all."""
    # The library writes an array's memory as it lies.
    in_order = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path) as draft:
        try:
            save_file(in_order, draft, metadata)
        except SafetensorError as error:
            raise OutputError(
                f"cannot write {path}: {error}. Check that the disk has room."
            ) from error


def cut_arrays(data: np.ndarray) -> dict[str, np.ndarray]:
    """Views into the bytes of a file that `safe_open` has checked. The library would copy them."""
    start = 8 + int(data[:8].view("<u8")[0])
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    arrays = {}
    for name, entry in header.items():
        flat = data[start:][slice(*entry["data_offsets"])].view(_DTYPES.get(entry["dtype"], "u1"))
        fits = len(flat) == math.prod(entry["shape"])
        arrays[name] = flat.reshape(entry["shape"]) if fits else flat
    return arrays
