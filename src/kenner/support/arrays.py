"""Arrays on disk, in safetensors files."""

from collections.abc import Mapping

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from kenner.support.errors import OutputError
from kenner.support.files import PathLike, replacing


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
