"""All relations' networks as flat arrays, with the gates' logarithms rounded to 8 bits."""

from dataclasses import dataclass

import numpy as np

from kenner.io.schema import Array, As, Record
from kenner.methods.ensemble.sources.path_network.network import CHANNELS, KEY_ROWS, Network
from kenner.methods.ensemble.sources.path_network.trace import DEEPEST
from kenner.support.caching import cached_property

_LEVELS_A_UNIT = 13
# By a code's byte, read as unsigned.
GATE_OF_CODE = np.exp(np.arange(256).astype(np.int8) / _LEVELS_A_UNIT).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Networks:
    directed: np.ndarray  # (networks,) int32
    size: np.ndarray  # (networks,) int32: how many of the rows are each one's
    key: np.ndarray  # (rows,) int32; -1 for a network's first KEY_ROWS
    codes: np.ndarray  # (rows, CHANNELS) int8
    readout: np.ndarray  # (networks, depth, CHANNELS) float32

    def __post_init__(self) -> None:
        is_deep = 3 <= self.readout.shape[1] <= DEEPEST
        if not is_deep or self.size.sum() != len(self.key) or (self.size < KEY_ROWS).any():
            raise ValueError("the parts of the path networks do not match")

    @classmethod
    def of(cls, directed: int, network: Network) -> "Networks":
        key, used = np.full(len(network.gates), -1, np.int32), np.flatnonzero(network.row >= 0)
        key[network.row[used]] = used
        codes = np.rint(_LEVELS_A_UNIT * np.log(network.gates)).clip(-127, 127).astype(np.int8)
        own = np.array([[directed], [len(key)]], np.int32)
        return cls(own[0], own[1], key, codes, network.readout[None])

    @classmethod
    def joined(cls, parts: list["Networks"], depth: int) -> "Networks":
        none = np.empty(0, np.int32)
        codes, readout = np.empty((0, CHANNELS), np.int8), np.empty((0, depth, CHANNELS), "f4")
        parts = [cls(none, none, none, codes, readout), *parts]
        columns = zip(*(NETWORKS.dump(part).arrays.values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    @cached_property
    def first(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.size)])


# There are DEEPEST "keys" for each directed relation.
NETWORKS = Record(
    Networks,
    {
        "step": As("directed", Array(np.int32, ("networks",), below="directed")),
        "size": Array(np.int32, ("networks",)),
        "key": Array(np.int32, ("gates",), below="keys", least=-1),
        "codes": Array(np.int8, ("gates", CHANNELS)),
        "readout": Array(np.float32, ("networks", None, CHANNELS)),
    },
)
