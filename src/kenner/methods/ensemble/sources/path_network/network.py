"""One directed relation's network. Messages of several channels pass along a trace.

At each edge every channel is multiplied by two positive gates: one for the edge's directed relation
and one for the size of its group. A candidate's score is linear in the logarithms of its states
after two or more hops. Nothing is learned about any one entity, so it serves unseen ones too.
"""

from typing import NamedTuple

import numpy as np

from kenner.graph.index import Index, answer_range
from kenner.methods.ensemble.sources.path_network.trace import (
    DEEPEST,
    FANS,
    LAST,
    MIDDLE,
    NODES,
    PULLS,
    SIZES,
    Trace,
    degree,
    size_class,
)
from kenner.support.parallel import inner

CHANNELS = 32
# The rows of a network's gates: by layer and group size, by a walk's last stop's degree, by key.
DEGREE_ROWS = DEEPEST * SIZES
KEY_ROWS = DEGREE_ROWS + SIZES


class Network(NamedTuple):
    gates: np.ndarray  # (rows, CHANNELS)
    row: np.ndarray  # (keys,) each key's row; negative if it has none, and so passes no message
    # (depth, CHANNELS): row l weighs the state in layer l. Row 0 weighs the candidate's degrees.
    readout: np.ndarray


@inner
def forward(index: Index, trace: Trace, network: Network, state: np.ndarray) -> None:
    """Fill `state`, (nodes + 1, CHANNELS). Its last row is scratch."""
    counts, gates, carried = trace.counts, network.gates, len(state) - 1
    for node in range(counts[NODES]):
        for c in range(state.shape[1]):
            state[node, c] = node == 0
    for fan in range(counts[PULLS]):
        node, row, size = trace.node[fan], network.row[trace.key[fan]], trace.size[fan]
        if row >= 0:
            _gated(state[node], gates[row], gates[size], trace.scale[fan], state[carried])
            for end in trace.end[trace.first[fan] : trace.first[fan + 1]]:
                add(state[carried], state[end])
    for node in range(counts[MIDDLE], counts[LAST]):
        _multiply(gates[degree_row(index, trace, node)], state[node])
    for fan in range(counts[PULLS], counts[FANS]):
        node, row, size = trace.node[fan], network.row[trace.key[fan]], trace.size[fan]
        if row >= 0:
            _collect(trace, fan, state, state[carried])
            _add_gated(state[carried], gates[row], gates[size], trace.scale[fan], state[node])


@inner
def readout_inputs(
    index: Index,
    trace: Trace,
    state: np.ndarray,
    c: int,
    directed: int,
    hidden: bool,
    out: np.ndarray,
) -> None:
    """Write candidate `c`'s inputs to the readout, (depth, CHANNELS)."""
    entity = trace.entity[trace.arrival[c, len(out) - 1]]
    first, last = answer_range(index, entity, directed ^ 1)
    out[:] = 0
    out[0, 0], out[0, 1] = np.log1p(last - first - hidden), 3 * (last - first == hidden)
    out[0, 2] = np.log1p(degree(index, entity) - hidden)
    for layer in range(1, len(out)):
        node = trace.arrival[c, layer]
        if node >= 0:
            for channel in range(out.shape[1]):
                out[layer, channel] = np.log(np.float32(1) + state[node, channel])


@inner
def backward(
    index: Index,
    trace: Trace,
    network: Network,
    state: np.ndarray,
    by_state: np.ndarray,  # like `state`: the gradient by each, through the readout alone
    by_gate: np.ndarray,  # like the gates: the gradient by their logarithms is added to it
) -> None:
    counts, gates = trace.counts, network.gates
    collected, passed = state[len(state) - 1], by_state[len(state) - 1]
    for fan in range(counts[PULLS], counts[FANS]):
        node, row, size = trace.node[fan], network.row[trace.key[fan]], trace.size[fan]
        if row >= 0:
            _gated(by_state[node], gates[row], gates[size], trace.scale[fan], passed)
            for end in trace.end[trace.first[fan] : trace.first[fan + 1]]:
                add(passed, by_state[end])
            _collect(trace, fan, state, collected)
            _add_product(collected, passed, by_gate[row])
            _add_product(collected, passed, by_gate[size])
    for node in range(counts[MIDDLE], counts[LAST]):
        row = degree_row(index, trace, node)
        _add_product(state[node], by_state[node], by_gate[row])
        _multiply(gates[row], by_state[node])
    for fan in range(counts[PULLS] - 1, -1, -1):
        node, row, size = trace.node[fan], network.row[trace.key[fan]], trace.size[fan]
        if row >= 0:
            _collect(trace, fan, by_state, collected)
            _gated(collected, gates[row], gates[size], trace.scale[fan], passed)
            add(passed, by_state[node])
            _add_product(state[node], passed, by_gate[row])
            _add_product(state[node], passed, by_gate[size])


@inner
def degree_row(index: Index, trace: Trace, node: int) -> int:
    return DEGREE_ROWS + size_class(degree(index, trace.entity[node]))


@inner
def _collect(trace: Trace, fan: int, rows: np.ndarray, out: np.ndarray) -> None:
    first = rows[trace.end[trace.first[fan]]]
    for c in range(len(out)):
        out[c] = first[c]
    for end in trace.end[trace.first[fan] + 1 : trace.first[fan + 1]]:
        add(rows[end], out)


@inner
def add(a: np.ndarray, out: np.ndarray) -> None:
    for c in range(len(out)):
        out[c] += a[c]


@inner
def _multiply(a: np.ndarray, out: np.ndarray) -> None:
    for c in range(len(out)):
        out[c] *= a[c]


@inner
def _add_product(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for c in range(len(out)):
        out[c] += a[c] * b[c]


@inner
def _gated(a: np.ndarray, b: np.ndarray, d: np.ndarray, scale: np.float32, out: np.ndarray) -> None:
    for c in range(len(out)):
        out[c] = a[c] * b[c] * d[c] * scale


@inner
def _add_gated(
    a: np.ndarray, b: np.ndarray, d: np.ndarray, scale: np.float32, out: np.ndarray
) -> None:
    for c in range(len(out)):
        out[c] += a[c] * b[c] * d[c] * scale
