"""A training's progress in a safetensors file, so that a killed fit can go on where it was."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, from_numpy

from kenner.io.store import CHECKPOINT
from kenner.support.errors import InputError
from kenner.support.files import check_writable

Tensors = dict[str, dict[str, Tensor]]  # by group, such as the weights or the optimiser's state


@dataclass(frozen=True)
class Checkpoint:
    path: Path | None  # None keeps nothing
    identity: str  # of the method, facts, settings and seed

    @classmethod
    def of(cls, path: Path | None, method: Any, facts: np.ndarray, seed: int) -> "Checkpoint":
        if path is not None:
            check_writable(path)
        parts = [type(method).__name__, asdict(method.settings), seed, zlib.crc32(facts.tobytes())]
        return cls(path, json.dumps(parts))

    def write(self, progress: Mapping[str, float], tensors: Tensors) -> None:
        if self.path is None:
            return
        flat = {
            f"{group}/{name}": part.detach().cpu().numpy()
            for group, parts in tensors.items()
            for name, part in parts.items()
        }
        CHECKPOINT.write(self.path, {"identity": self.identity, "progress": progress}, flat)

    def read(self) -> tuple[dict[str, Any], Tensors] | None:
        """None if there is no file yet. Any other file is refused, and so never overwritten."""
        if self.path is None or not self.path.exists():
            return None
        remedy = "Give --checkpoint another path, or delete the file to start again."
        if not CHECKPOINT.holds(self.path):
            raise InputError(f"{self.path} is not a whole checkpoint of this release. {remedy}")
        with CHECKPOINT.opened(self.path) as (contents, arrays):
            if contents["identity"] != self.identity:
                raise InputError(
                    f"{self.path} is not from this method, these facts, these settings and "
                    f"this seed. {remedy}"
                )
            tensors: Tensors = {}
            for key, array in arrays.items():
                group, _, name = key.partition("/")
                tensors.setdefault(group, {})[name] = from_numpy(array)
            return contents["progress"], tensors
