"""A training's progress in a safetensors file, so that a killed fit can go on where it was."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from torch import Tensor

from kenner.io.arrays import write_arrays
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
        metadata = {"kenner_checkpoint": self.identity, "progress": json.dumps(progress)}
        write_arrays(self.path, flat, metadata)

    def read(self) -> tuple[dict[str, Any], Tensors] | None:
        """None if there is no file yet. Any other file is refused, and so never overwritten."""
        if self.path is None or not self.path.exists():
            return None
        remedy = "Give --checkpoint another path, or delete the file to start again."
        try:
            with safe_open(self.path, "pt") as file:
                metadata = file.metadata() or {}
                if metadata.get("kenner_checkpoint") != self.identity:
                    raise InputError(
                        f"{self.path} is not from this method, these facts, these settings and "
                        f"this seed. {remedy}"
                    )
                tensors: Tensors = {}
                for key in file.keys():  # noqa: SIM118
                    group, _, name = key.partition("/")
                    tensors.setdefault(group, {})[name] = file.get_tensor(key)
        except (SafetensorError, OSError) as error:
            raise InputError(f"{self.path} is not a whole checkpoint ({error}). {remedy}") from None
        return json.loads(metadata["progress"]), tensors
