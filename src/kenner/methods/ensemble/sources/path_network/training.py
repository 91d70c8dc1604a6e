"""Training each directed relation's network on its own stored facts."""

import math
import time

import numpy as np

from kenner.graph.index import Index, group_by
from kenner.learn.process_group import distributed_map
from kenner.methods.ensemble.sources.embedding.vectors import Vectors
from kenner.methods.ensemble.sources.path_network import trace as tracing
from kenner.methods.ensemble.sources.path_network.examples import Examples, draw_examples
from kenner.methods.ensemble.sources.path_network.network import (
    KEY_ROWS,
    Gradients,
    Network,
    add_gradients,
)
from kenner.methods.ensemble.sources.path_network.networks import Networks
from kenner.methods.ensemble.sources.path_network.trace import Trace
from kenner.rules.mining import longest_body
from kenner.support.parallel import in_place, inner, thread_count
from kenner.support.progress import Deadline, track
from kenner.support.sizes import is_sparse

_EXAMPLES_AN_EDGE, _MOST_EXAMPLES, _MANY_EDGES = 0.75, 400_000, 100_000
_PROBING_EXAMPLES = 100
_FAVOUR = 0.7  # examples are shared out among the relations by this power of their size
_FEWEST_EDGES, _FEWEST_EXAMPLES, _MOST_NETWORKS = 10, 20, 2000
_KEY_RATE, _SIZE_RATE, _READOUT_RATE, _DEGREE_RATE = 1.0, 0.4, 0.05, 0.15
_COOLING = 0.8  # the share of the rates that is gone by the end
_WEAKEST, _STRONGEST = np.float32(1e-4), np.float32(300)


def count_examples(index: Index) -> int:
    """A sparse graph's examples are cheap, and in a large one there is more to learn from them."""
    n_edges = len(index.target)
    more = 4 if n_edges > _MANY_EDGES and is_sparse(n_edges // 2, index.n_entities) else 1
    return int(min(more * _EXAMPLES_AN_EDGE * n_edges, _MOST_EXAMPLES))


def train_networks(
    index: Index, vectors: Vectors, sample_factor: int, seed: int, deadline: Deadline
) -> Networks:
    """When time is short, every relation gets fewer examples, and at worst some get no network."""
    depth, sizes = int(np.clip(longest_body(index), 3, tracing.DEEPEST)), index.relation_sizes[1]
    largest = np.argsort(-sizes, kind="stable")[:_MOST_NETWORKS]
    # Mixed, so that the pace so far is that of the whole.
    order = np.random.default_rng(seed).permutation(largest[sizes[largest] >= _FEWEST_EDGES])
    shares = sizes[order] ** _FAVOUR
    wanted = count_examples(index) * shares / shares.sum()
    first, groups = group_by(index.group_relation, index.n_directed)
    paces = [(0.0, 1)]  # a thread's seconds, and the examples that they were for

    def train_on(count: int, directed: int) -> Networks:
        began, rng = time.monotonic(), np.random.default_rng([seed, directed])
        own = groups[first[directed] : first[directed + 1]]
        network = Network.untrained(index.n_directed, depth, rng)
        examples = draw_examples(index, vectors, own, count, depth, rng)
        trace = tracing.new_trace(index, sample_factor)
        squares = np.full_like(network.gates, 1e-3), np.ones_like(network.readout)
        rows = _train(trace, network, directed, Gradients.zero(trace, network), squares, examples)
        paces.append((time.monotonic() - began, count))
        return Networks.of(directed, network._replace(gates=network.gates[:rows]))

    def train(turn: int) -> Networks:
        seconds, count = np.sum(paces[:], axis=0)
        needed = seconds / count * max(wanted[turn:].sum() / thread_count(), wanted[turn])
        effort = min(1.0, deadline.left / (needed + 1e-9))
        return train_on(max(int(effort * wanted[turn]), _FEWEST_EXAMPLES), int(order[turn]))

    if len(order) and deadline.left < math.inf:  # a network cannot be cut short once it has begun
        train_on(1, int(order[0]))
        paces.pop()  # that one loaded the kernels
        train_on(_PROBING_EXAMPLES, int(order[wanted.argmax()]))
    trained = distributed_map(train, deadline.with_overtime().limit(range(len(order))), Networks)
    return Networks.joined(list(track(trained, "Training the path networks", len(order))), depth)


@in_place
def _train(
    trace: Trace,
    network: Network,
    directed: int,
    gradients: Gradients,
    squares: tuple[np.ndarray, np.ndarray],
    examples: Examples,
) -> int:
    """Adagrad on the gates' logarithms. A key gets a row when first met. Returns the rows used."""
    (gates, row_of, readout), rows = network, KEY_ROWS
    by_gate, by_readout = gradients.by_gate, gradients.by_readout
    gate_squares, readout_squares = squares
    for n, asked in enumerate(examples.asked):
        hidden, count = examples.hidden[n], 0
        for candidate in examples.candidates[n]:
            count += candidate >= 0
        candidates = examples.candidates[n][:count]
        if 0 < hidden < len(candidates):
            tracing.follow(trace, asked, candidates, hidden, len(readout))
            for key in trace.key[: trace.counts[tracing.FANS]]:
                if row_of[key] < 0 and rows < len(gates):
                    row_of[key], rows = rows, rows + 1
            add_gradients(trace, network, directed, hidden, gradients)
        if n % 2:
            pace = 1 - _COOLING * n / len(examples.asked)
            for row in range(rows):
                if by_gate[row, 0] != 0:
                    rate = np.float32(pace * (_SIZE_RATE if row < KEY_ROWS else _KEY_RATE))
                    _descend(gates[row], gate_squares[row], by_gate[row], rate)
            for layer in range(len(readout)):
                rate = np.float32(pace * (_READOUT_RATE if layer else _DEGREE_RATE))
                for c in range(readout.shape[1]):
                    slope, by_readout[layer, c] = by_readout[layer, c], 0
                    readout_squares[layer, c] += slope * slope
                    readout[layer, c] -= rate * slope / np.sqrt(readout_squares[layer, c])
    return rows


@inner
def _descend(gate: np.ndarray, squares: np.ndarray, gradient: np.ndarray, rate: np.float32) -> None:
    one, half = np.float32(1), np.float32(0.5)
    for c in range(len(gate)):
        squares[c] += gradient[c] * gradient[c]
        move, gradient[c] = -rate * gradient[c] / np.sqrt(squares[c]), 0
        gate[c] = min(max(gate[c] * (one + move * (one + half * move)), _WEAKEST), _STRONGEST)
