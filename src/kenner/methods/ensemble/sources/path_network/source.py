"""Evidence from the path network: its score, beside its scores for the dense source's best."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kenner.graph.index import Index
from kenner.learn.algebra import dot
from kenner.methods.ensemble.sources.base import REST, Batch, Pairs, Source
from kenner.methods.ensemble.sources.path_network import trace as tracing
from kenner.methods.ensemble.sources.path_network.network import CHANNELS, Network, readout_inputs
from kenner.methods.ensemble.sources.path_network.networks import GATE_OF_CODE, Networks
from kenner.methods.ensemble.sources.path_network.trace import Trace
from kenner.support.parallel import kernel


@dataclass(frozen=True, eq=False)
class PathNetwork(Source):
    networks: Networks
    index: Index
    sample_factor: int = 1

    name = "flows"
    features = ("score", "two_steps", "more_steps", "lead", "of_leaders")
    prior_weights: ClassVar = {"lead": 0.3}

    def score(self, batch: Batch) -> "_PathNetworkScores":
        return _PathNetworkScores(self, batch)


@dataclass(frozen=True)
class _PathNetworkScores:
    source: PathNetwork
    batch: Batch

    def propose(self, excluded: np.ndarray) -> list[np.ndarray]:
        return []

    def features(self, pairs: Pairs) -> np.ndarray:
        index, networks = self.source.index, self.source.networks
        queries, dense_best = self.batch.queries, self.batch.dense_best
        if dense_best is None:
            dense_best = np.empty((len(queries), 0), np.int32)
        number = np.full(index.n_directed, -1, np.int32)
        number[networks.directed] = np.arange(len(networks.directed))
        parts = networks.first, networks.key, networks.codes, networks.readout
        dense_best = np.ascontiguousarray(dense_best)
        trace = tracing.new_trace(index, self.source.sample_factor)
        return _score(trace, parts, number[queries[:, 1]], queries, dense_best, pairs)


@kernel
def _score(
    trace: Trace,
    networks: tuple[np.ndarray, ...],
    numbers: np.ndarray,
    queries: np.ndarray,
    dense_best: np.ndarray,
    pairs: Pairs,
) -> np.ndarray:
    first, key, codes, readouts = networks
    out = np.full((len(pairs.entity), 5), np.nan, np.float32)
    state = np.empty((len(trace.entity) + 1, CHANNELS), np.float32)
    row_of = np.empty(trace.graph.n_directed * tracing.DEEPEST, np.int32)
    gates, loaded = np.empty((0, CHANNELS), np.float32), -1
    for q in np.argsort(numbers):
        number = numbers[q]
        if number < 0:
            continue
        if number != loaded:
            gates = np.empty((first[number + 1] - first[number], CHANNELS), np.float32)
            loaded = number
            row_of[:] = -1
            for row in range(len(gates)):
                if key[first[number] + row] >= 0:
                    row_of[key[first[number] + row]] = row
                for c in range(CHANNELS):
                    gates[row, c] = GATE_OF_CODE[np.uint8(codes[first[number] + row, c])]
        own = np.arange(pairs.first[q], pairs.first[q + 1])
        real, leading = own[pairs.entity[own] != REST], dense_best[q][dense_best[q] >= 0]
        entities = np.unique(np.concatenate((leading, pairs.entity[real])))
        network = Network(gates, row_of, readouts[number])
        scores = _score_entities(trace, network, state, queries[q], entities)
        out[real, :3] = scores[np.searchsorted(entities, pairs.entity[real])]
        if len(leading):
            theirs = scores[np.searchsorted(entities, leading), 0]
            usual = theirs.max() + np.log(np.exp(theirs - theirs.max()).sum())
            for pair in own:
                out[pair, 3], out[pair, 4] = out[pair, 0] - usual, usual
    return out


@kernel
def _score_entities(
    trace: Trace, network: Network, state: np.ndarray, query: np.ndarray, entities: np.ndarray
) -> np.ndarray:
    """(entities, 3): the score, and its parts from walks of two hops and of more."""
    scores, depth = np.zeros((len(entities), 3), np.float32), len(network.readout)
    for start in range(0, len(entities), tracing.CANDIDATES):
        candidates = entities[start : start + tracing.CANDIDATES]
        tracing.follow(trace, query[0], candidates, 0, depth)
        inputs = readout_inputs(trace, network, state, query[1], 0)
        for c in range(len(candidates)):
            for layer in range(depth):
                part = dot(inputs[c, layer], network.readout[layer])
                scores[start + c, 0] += part
                scores[start + c, min(layer, 2)] += part * (layer > 0)
    return scores
