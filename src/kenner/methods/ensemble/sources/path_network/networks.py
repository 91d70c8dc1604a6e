"""All steps' networks as flat arrays, with the gates' logarithms rounded to 8 bits."""

from dataclasses import dataclass

import numpy as np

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
        empty = (
            none,
            none,
            none,
            np.empty((0, CHANNELS), np.int8),
            np.empty((0, depth, CHANNELS), "f4"),
        )
        columns = zip(
            empty, *((p.directed, p.size, p.key, p.codes, p.readout) for p in parts), strict=True
        )
        return cls(*map(np.concatenate, columns))

    def check(self, n_directed: int) -> None:
        count, depth = self.readout.shape[:2]
        if not (
            self.directed.shape == self.size.shape == (count,)
            and self.readout.shape[2:] == (CHANNELS,)
            and 3 <= depth <= DEEPEST
            and self.codes.shape == (self.size.sum(), CHANNELS) == (*self.key.shape, CHANNELS)
            and (
                (self.directed >= 0) & (self.directed < n_directed) & (self.size >= KEY_ROWS)
            ).all()
            and (self.key < n_directed * DEEPEST).all()
        ):
            raise ValueError("the flow networks do not match the graph")

    @cached_property
    def first(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.size)])
