"""One directed relation's network. Messages of several channels pass along a trace.

At each edge every channel is multiplied by two positive gates: one for the edge's directed relation
and one for the size of its group. A candidate's score is linear in the logarithms of its states
after two or more hops. Nothing is learned about any one entity, so it serves unseen ones too.
"""

from typing import NamedTuple

import numpy as np

from kenner.graph.index import answer_range, degree_of
from kenner.learn.algebra import dot
from kenner.methods.ensemble.sources.path_network import trace as tracing
from kenner.methods.ensemble.sources.path_network.trace import DEEPEST, SIZES, Trace, size_class
from kenner.support.parallel import inner

CHANNELS = 32
# The rows of a network's gates: by layer and group size, by a walk's last stop's degree, by key.
DEGREE_ROWS = DEEPEST * SIZES
KEY_ROWS = DEGREE_ROWS + SIZES
_MOST_ROWS = 4096


class Network(NamedTuple):
    gates: np.ndarray  # (rows, CHANNELS)
    row: np.ndarray  # (keys,) each key's row; negative if it has none, and so passes no message
    # (depth, CHANNELS): row l weighs the state in layer l. Row 0 weighs the candidate's degrees.
    readout: np.ndarray

    @classmethod
    def untrained(cls, n_directed: int, depth: int, rng: np.random.Generator) -> "Network":
        rows = min(KEY_ROWS + depth * n_directed, _MOST_ROWS)
        gates = np.exp(rng.standard_normal((rows, CHANNELS), np.float32)) * 0.4
        # Channels start between counting walks and following a random one.
        damping = rng.uniform(0.2, 0.8, (DEEPEST + 1, 1, CHANNELS))
        damping[depth - 1] *= 0.6
        damping[DEGREE_ROWS // SIZES] *= 0.3
        gates[:KEY_ROWS] = 1.5 * (2 ** (-np.arange(SIZES)[:, None] * damping)).reshape(-1, CHANNELS)
        readout = np.full((depth, CHANNELS), 1.5 / CHANNELS, np.float32)
        readout[0] = 0
        return cls(gates, np.full(n_directed * DEEPEST, -1, np.int32), readout)


class Gradients(NamedTuple):
    """Of a network's loss, and scratch for working them out."""

    by_gate: np.ndarray  # like the gates: by their logarithms
    by_readout: np.ndarray
    state: np.ndarray
    by_state: np.ndarray
    inputs: np.ndarray
    weights: np.ndarray  # (CANDIDATES,)

    @classmethod
    def zero(cls, trace: Trace, network: Network) -> "Gradients":
        state, inputs = forward_scratch(trace, len(network.readout))
        own = np.zeros_like(network.gates), np.zeros_like(network.readout)
        return cls(*own, state, np.empty_like(state), inputs, np.empty(len(inputs)))


def forward_scratch(trace: Trace, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Room for the `state` and `inputs` of `readout_inputs`."""
    state = np.empty((len(trace.entity) + 1, CHANNELS), np.float32)
    return state, np.empty((tracing.CANDIDATES, depth, CHANNELS), np.float32)


@inner
def _forward(trace: Trace, network: Network, state: np.ndarray) -> None:
    """Fill `state`, (nodes + 1, CHANNELS). Its last row is scratch."""
    counts, gates, carried = trace.counts, network.gates, len(state) - 1
    for node in range(counts[tracing.NODES]):
        for c in range(state.shape[1]):
            state[node, c] = node == 0
    for fan in range(counts[tracing.PULLS]):
        node, row, size = trace.node[fan], network.row[trace.key[fan]], trace.size[fan]
        if row >= 0:
            _gated(state[node], gates[row], gates[size], trace.scale[fan], state[carried])
            for end in trace.end[trace.first[fan] : trace.first[fan + 1]]:
                add(state[carried], state[end])
    for node in range(counts[tracing.MIDDLE], counts[tracing.LAST]):
        _multiply(gates[degree_row(trace, node)], state[node])
    for fan in range(counts[tracing.PULLS], counts[tracing.FANS]):
        node, row, size = trace.node[fan], network.row[trace.key[fan]], trace.size[fan]
        if row >= 0:
            _collect(trace, fan, state, state[carried])
            _add_gated(state[carried], gates[row], gates[size], trace.scale[fan], state[node])


@inner
def readout_inputs(
    trace: Trace,
    network: Network,
    directed: int,
    n_hidden: int,
    state: np.ndarray,
    inputs: np.ndarray,
) -> int:
    """Fill `inputs`, (candidates, depth, CHANNELS), by a forward pass that is left in `state`.

    Returns the number of candidates.
    """
    _forward(trace, network, state)
    candidates = trace.entity[trace.counts[tracing.LAST] : trace.counts[tracing.NODES]]
    for c, entity in enumerate(candidates):
        out, hidden = inputs[c], c < n_hidden
        for layer in range(len(out)):
            for channel in range(CHANNELS):
                out[layer, channel] = 0
        first, last = answer_range(trace.graph, entity, directed ^ 1)
        out[0, 0], out[0, 1] = np.log1p(last - first - hidden), 3 * (last - first == hidden)
        out[0, 2] = np.log1p(degree_of(trace.graph, entity) - hidden)
        for layer in range(1, len(out)):
            node = trace.arrival[c, layer]
            if node >= 0:
                for channel in range(CHANNELS):
                    out[layer, channel] = np.log(np.float32(1) + state[node, channel])
    return len(candidates)


@inner
def add_gradients(
    trace: Trace, network: Network, directed: int, hidden: int, gradients: Gradients
) -> None:
    """Of a softmax loss in which each hidden answer competes with the negatives alone."""
    (by_gate, by_readout, state, by_state, inputs, weights), readout = gradients, network.readout
    count = readout_inputs(trace, network, directed, hidden, state, inputs)
    best, negatives, pull = -np.inf, 0.0, 0.0
    for c in range(count):
        weights[c] = 0
        for layer in range(len(readout)):
            weights[c] += dot(inputs[c, layer], readout[layer])
        best = max(best, weights[c])
    for c in range(count):
        weights[c] = np.exp(max(weights[c] - best, -40.0))
        negatives += weights[c] * (c >= hidden)
    for c in range(hidden):
        pull += 1 / (negatives + weights[c])

    for node in range(trace.counts[tracing.NODES]):
        for channel in range(CHANNELS):
            by_state[node, channel] = 0
    for c in range(count):
        slope = -negatives / (negatives + weights[c]) if c < hidden else weights[c] * pull
        gradient = np.float32(slope)
        for layer in range(len(readout)):
            node = trace.arrival[c, layer]
            for channel in range(CHANNELS):
                by_readout[layer, channel] += gradient * inputs[c, layer, channel]
            for channel in range(CHANNELS if layer and node >= 0 else 0):
                arrived = np.float32(1) + state[node, channel]
                by_state[node, channel] = gradient * readout[layer, channel] / arrived
    _backward(trace, network, state, by_state, by_gate)


@inner
def _backward(
    trace: Trace,
    network: Network,
    state: np.ndarray,
    by_state: np.ndarray,  # like `state`: the gradient by each, through the readout alone
    by_gate: np.ndarray,  # like the gates: the gradient by their logarithms is added to it
) -> None:
    counts, gates = trace.counts, network.gates
    collected, passed = state[len(state) - 1], by_state[len(state) - 1]
    for fan in range(counts[tracing.PULLS], counts[tracing.FANS]):
        node, row, size = trace.node[fan], network.row[trace.key[fan]], trace.size[fan]
        if row >= 0:
            _gated(by_state[node], gates[row], gates[size], trace.scale[fan], passed)
            for end in trace.end[trace.first[fan] : trace.first[fan + 1]]:
                add(passed, by_state[end])
            _collect(trace, fan, state, collected)
            _add_product(collected, passed, by_gate[row])
            _add_product(collected, passed, by_gate[size])
    for node in range(counts[tracing.MIDDLE], counts[tracing.LAST]):
        row = degree_row(trace, node)
        _add_product(state[node], by_state[node], by_gate[row])
        _multiply(gates[row], by_state[node])
    for fan in range(counts[tracing.PULLS] - 1, -1, -1):
        node, row, size = trace.node[fan], network.row[trace.key[fan]], trace.size[fan]
        if row >= 0:
            _collect(trace, fan, by_state, collected)
            _gated(collected, gates[row], gates[size], trace.scale[fan], passed)
            add(passed, by_state[node])
            _add_product(state[node], passed, by_gate[row])
            _add_product(state[node], passed, by_gate[size])


@inner
def degree_row(trace: Trace, node: int) -> int:
    return DEGREE_ROWS + size_class(degree_of(trace.graph, trace.entity[node]))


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
