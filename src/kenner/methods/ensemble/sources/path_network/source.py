"""Evidence from flows: the network's score, beside those of the dense source's leaders."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.graph.wording import Reason
from kenner.learn.algebra import dot
from kenner.methods.ensemble.sources.base import REST, Batch, Pairs
from kenner.methods.ensemble.sources.path_network.network import CHANNELS, Network, read, run
from kenner.methods.ensemble.sources.path_network.networks import GATE_OF_CODE, Networks
from kenner.methods.ensemble.sources.path_network.trace import (
    CANDIDATES,
    DEEPEST,
    Trace,
    follow,
    new_trace,
)
from kenner.support.parallel import kernel


@dataclass(frozen=True, eq=False)
class Flows:
    networks: Networks
    index: Index
    detail: int = 1

    name = "flows"
    features = ("score", "two_steps", "more_steps", "lead", "of_leaders")

    @property
    def prior_weights(self) -> Mapping[str, float]:
        return {"lead": 0.3}

    def look(self, batch: Batch) -> "_FlowFindings":
        return _FlowFindings(self, batch)

    def reasons(self, graph: Graph, entity: int, directed: int, answer: int) -> list[Reason]:
        return []


@dataclass(frozen=True)
class _FlowFindings:
    source: Flows
    batch: Batch

    def propose(self, barred: np.ndarray) -> list[np.ndarray]:
        return []

    def features(self, pairs: Pairs) -> np.ndarray:
        index, networks = self.source.index, self.source.networks
        queries, leaders = self.batch.queries, self.batch.leaders
        if leaders is None:
            leaders = np.empty((len(queries), 0), np.int32)
        number = np.full(index.n_directed, -1, np.int32)
        number[networks.directed] = np.arange(len(networks.directed))
        parts = networks.first, networks.key, networks.codes, networks.readout
        leaders = np.ascontiguousarray(leaders)
        trace = new_trace(index, self.source.detail)
        return _score(index, trace, *parts, number[queries[:, 1]], queries, leaders, pairs)


@kernel
def _score(
    index: Index,
    trace: Trace,
    first: np.ndarray,
    key: np.ndarray,
    codes: np.ndarray,
    readouts: np.ndarray,
    numbers: np.ndarray,
    queries: np.ndarray,
    leaders: np.ndarray,
    pairs: Pairs,
) -> np.ndarray:
    out = np.full((len(pairs.entity), 5), np.nan, np.float32)
    flow = np.empty((len(trace.entity) + 1, CHANNELS), np.float32)
    row_of = np.empty(index.n_directed * DEEPEST, np.int32)
    gates, loaded = np.empty((0, CHANNELS), np.float32), -1
    for q in np.argsort(numbers):
        number = numbers[q]
        if number < 0:
            continue
        if number != loaded:
            gates, loaded = (
                np.empty((first[number + 1] - first[number], CHANNELS), np.float32),
                number,
            )
            row_of[:] = -1
            for row in range(len(gates)):
                if key[first[number] + row] >= 0:
                    row_of[key[first[number] + row]] = row
                for c in range(CHANNELS):
                    gates[row, c] = GATE_OF_CODE[np.uint8(codes[first[number] + row, c])]
        own = np.arange(pairs.first[q], pairs.first[q + 1])
        real, leading = own[pairs.entity[own] != REST], leaders[q][leaders[q] >= 0]
        entities = np.unique(np.concatenate((leading, pairs.entity[real])))
        network = Network(gates, row_of, readouts[number])
        scores = _score_entities(index, trace, network, flow, queries[q], entities)
        out[real, :3] = scores[np.searchsorted(entities, pairs.entity[real])]
        if len(leading):
            theirs = scores[np.searchsorted(entities, leading), 0]
            usual = theirs.max() + np.log(np.exp(theirs - theirs.max()).sum())
            for pair in own:
                out[pair, 3], out[pair, 4] = out[pair, 0] - usual, usual
    return out


@kernel
def _score_entities(
    index: Index,
    trace: Trace,
    network: Network,
    flow: np.ndarray,
    query: np.ndarray,
    entities: np.ndarray,
) -> np.ndarray:
    """(entities, 3): the score, and its parts from walks of two steps and of more."""
    scores, inputs = np.zeros((len(entities), 3), np.float32), np.empty_like(network.readout)
    for start in range(0, len(entities), CANDIDATES):
        candidates = entities[start : start + CANDIDATES]
        follow(index, trace, query[0], candidates, 0, len(inputs))
        run(index, trace, network, flow)
        for c in range(len(candidates)):
            read(index, trace, flow, c, query[1], False, inputs)
            for layer in range(len(inputs)):
                part = dot(inputs[layer], network.readout[layer])
                scores[start + c, 0] += part
                scores[start + c, min(layer, 2)] += part * (layer > 0)
    return scores
