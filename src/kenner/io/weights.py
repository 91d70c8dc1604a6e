"""Learned weights that ship in the package, as JSON that also names the command that fits them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def read_weights(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())["weights"]


def write_weights(path: Path, weights: Mapping[str, Any], indent: int | None = 2) -> None:
    """Weights or groups of them that are not given stay as they are."""
    contents = json.loads(path.read_bytes())
    contents["weights"] |= weights
    path.write_text(json.dumps(contents, indent=indent) + "\n", encoding="utf-8")
