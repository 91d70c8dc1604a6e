"""Evidence from the path network: its score, beside its scores for the dense source's best."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kenner.graph.index import Index
from kenner.learn.algebra import dot
from kenner.methods.ensemble.sources.base import REST, Batch, Pairs, Source
from kenner.methods.ensemble.sources.path_network import trace as tracing
from kenner.methods.ensemble.sources.path_network.network import (
    CHANNELS,
    Network,
    forward_scratch,
    readout_inputs,
)
from kenner.methods.ensemble.sources.path_network.networks import GATE_OF_CODE, Networks
from kenner.methods.ensemble.sources.path_network.trace import Trace
from kenner.support.parallel import in_place, inner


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

    def scores(self, queries: np.ndarray, pairs: Pairs) -> np.ndarray:
        """(distinct pairs, 3): the score, and its parts from walks of two hops and of more.

        They are NaN for a relation that has no network.
        """
        index, networks = self.index, self.networks
        number = np.full(index.n_directed, -1, np.int32)
        number[networks.directed] = np.arange(len(networks.directed))
        numbers, out = number[queries[:, 1]], np.zeros((len(pairs.entity), 3), np.float32)
        out[numbers[pairs.query] < 0] = np.nan
        order = np.argsort(numbers)[np.count_nonzero(numbers < 0) :]
        trace = tracing.new_trace(index, self.sample_factor)
        scratch = (
            np.empty((networks.size.max(initial=0), CHANNELS), np.float32),
            np.empty(index.n_directed * tracing.DEEPEST, np.int32),
            *forward_scratch(trace, networks.readout.shape[1]),
        )
        parts = networks.first, networks.key, networks.codes, networks.readout
        _score(trace, parts, numbers, order, queries, pairs, scratch, out)
        return out


@dataclass(frozen=True)
class _PathNetworkScores:
    source: PathNetwork
    batch: Batch

    def propose(self, excluded: np.ndarray) -> list[np.ndarray]:
        return []

    def features(self, pairs: Pairs) -> np.ndarray:
        source, queries, leaders = self.source, self.batch.queries, self.batch.dense_best
        if leaders is None:
            leaders = np.full((len(queries), 1), -1, np.int32)
        n_entities, n_pairs = source.index.n_entities, len(pairs.entity)
        query = np.append(pairs.query, np.repeat(np.arange(len(queries)), leaders.shape[1]))
        entity, keys = np.append(pairs.entity, leaders), np.arange(len(queries) + 1) * n_entities
        real = entity != REST
        distinct, place = np.unique(keys[query[real]] + entity[real], return_inverse=True)
        own = Pairs(np.searchsorted(distinct, keys), (distinct % n_entities).astype(np.int32))
        scores = np.full((len(entity), 3), np.nan, np.float32)
        scores[real] = source.scores(queries, own)[place]

        theirs = scores[n_pairs:, 0].reshape(leaders.shape)
        usual = np.logaddexp.reduce(theirs, axis=1, where=~np.isnan(theirs), initial=-np.inf)
        usual = np.where(usual > -np.inf, usual, np.nan)[query[:n_pairs]]
        return np.column_stack([scores[:n_pairs], scores[:n_pairs, 0] - usual, usual])


@in_place
def _score(
    trace: Trace,
    networks: tuple[np.ndarray, ...],
    numbers: np.ndarray,
    order: np.ndarray,
    queries: np.ndarray,
    pairs: Pairs,
    scratch: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> None:
    """For the queries in `order`, each of which has the network of its number."""
    (first, key, codes, readouts), (gates, row_of, state, inputs) = networks, scratch
    loaded, depth = -1, readouts.shape[1]
    for q in order:
        number = numbers[q]
        if number != loaded:
            start, stop, loaded = first[number], first[number + 1], number
            _load(key[start:stop], codes[start:stop], gates, row_of)
        network = Network(gates, row_of, readouts[number])
        for start in range(pairs.first[q], pairs.first[q + 1], tracing.CANDIDATES):
            candidates = pairs.entity[start : min(start + tracing.CANDIDATES, pairs.first[q + 1])]
            tracing.follow(trace, queries[q, 0], candidates, 0, depth)
            for c in range(readout_inputs(trace, network, queries[q, 1], 0, state, inputs)):
                for layer in range(depth):
                    part = dot(inputs[c, layer], network.readout[layer])
                    out[start + c, 0] += part
                    out[start + c, min(layer, 2)] += part * (layer > 0)


@inner
def _load(key: np.ndarray, codes: np.ndarray, gates: np.ndarray, row_of: np.ndarray) -> None:
    for place in range(len(row_of)):
        row_of[place] = -1
    for row in range(len(key)):
        if key[row] >= 0:
            row_of[key[row]] = row
        for c in range(CHANNELS):
            gates[row, c] = GATE_OF_CODE[np.uint8(codes[row, c])]
