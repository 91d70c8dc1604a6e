"""The path network, against plain loops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import neighbours, random_graph

import kenner
from kenner.methods.ensemble.sources.base import Batch, Pairs
from kenner.methods.ensemble.sources.path_network import training
from kenner.methods.ensemble.sources.path_network.network import (
    CHANNELS,
    DEGREE_ROWS,
    KEY_ROWS,
    Gradients,
    Network,
    add_gradients,
)
from kenner.methods.ensemble.sources.path_network.networks import GATE_OF_CODE, Networks
from kenner.methods.ensemble.sources.path_network.source import PathNetwork
from kenner.methods.ensemble.sources.path_network.trace import DEEPEST, SIZES, follow, new_trace
from kenner.support.progress import Deadline

seeds = st.integers(0, 10_000)


def random_network(seed, depth):
    rng, keys = np.random.default_rng(seed), 6 * DEEPEST
    gates = GATE_OF_CODE[rng.integers(-20, 5, (KEY_ROWS + keys, CHANNELS))]
    readout = rng.normal(0, 0.2, (depth, CHANNELS)).astype(np.float32)
    return Network(gates, KEY_ROWS + np.arange(keys, dtype=np.int32), readout)


def plain_scores(graph, network, asked, directed, hidden=()):
    """Every entity's score, by loops over all edges."""
    plain, degrees, depth = neighbours(graph), graph.index.degrees, len(network.readout)
    n, gates = len(degrees), network.gates.astype(float)

    def gate(layer, along, size):
        return gates[KEY_ROWS + along * DEEPEST + layer] * gates[layer * SIZES + int(np.log2(size))]

    states = np.zeros((depth, n, CHANNELS))
    for layer in range(depth - 1):
        for (source, along), ends in plain.items():
            ends = ends - ({asked, *hidden} if layer == 0 else set())
            before = states[layer - 1, source] if layer else source == asked
            for end in ends - {asked}:
                states[layer, end] += before * gate(layer, along, len(ends))
    states[-2] *= gates[DEGREE_ROWS + np.log2(degrees).astype(int)]
    for (candidate, along), ends in plain.items():
        for end in ends - {asked}:
            states[-1, candidate] += states[-2, end] * gate(
                depth - 1, along ^ 1, len(ends - {asked})
            )
    lost = np.isin(np.arange(n), hidden)
    answers = np.array([len(plain.get((e, directed ^ 1), ())) for e in range(n)]) - lost
    own = network.readout[0, :3] @ [np.log1p(answers), 3 * (answers == 0), np.log1p(degrees - lost)]
    return own + np.einsum("lec,lc->e", np.log1p(states[1:]), network.readout[1:])


def features(source, graph, entities, query=(0, 2)):
    queries = np.array([query], np.int32)
    scores = source.score(Batch(queries, graph.settled(queries)))
    table = scores.features(Pairs(np.array([0, len(entities)]), np.array(entities, np.int32)))
    return dict(zip(source.features, table.T, strict=True))


@given(seeds, st.integers(3, DEEPEST))
def test_scores_agree_with_plain_loops_whoever_the_other_candidates_are(seed, depth):
    graph, network = random_graph(seed), random_network(seed, depth)
    source = PathNetwork(Networks.of(2, network), graph.index)
    scores = features(source, graph, range(len(graph.entities)))["score"]
    np.testing.assert_allclose(scores, plain_scores(graph, network, 0, 2), atol=1e-4)
    assert features(source, graph, [5])["score"][0] == scores[5]
    assert np.isnan(features(source, graph, [5], (0, 3))["score"][0])


def test_larger_samples_make_a_hubs_scores_exact():
    rng = np.random.default_rng(0)
    graph = kenner.read(
        [(f"p{p}", "abc"[t % 3], f"t{t}") for p in range(700) for t in rng.permutation(6)[:4]]
    )
    network, asked = random_network(0, 3), graph.entities.find("t1")
    plain = plain_scores(graph, network, asked, 3)

    def error(sample_factor):
        source = PathNetwork(Networks.of(3, network), graph.index, sample_factor)
        return np.abs(features(source, graph, range(len(plain)), (asked, 3))["score"] - plain).max()

    assert error(8) < 1e-3 < 0.02 < error(1)


@pytest.mark.parametrize("depth", [3, 4])
def test_the_gradient_is_that_of_the_plain_loss_without_the_hidden_link(depth):
    graph, network = random_graph(1), random_network(1, depth)
    asked, relation, answer = graph.facts[graph.facts[:, 0] != graph.facts[:, 2]][0].tolist()
    negatives = sorted({*range(12)} - {asked, *graph.index.answers(asked, 2 * relation)})
    candidates, trace = np.array([answer, *negatives], np.int32), new_trace(graph.index, 1)
    follow(trace, asked, candidates, 1, depth)
    gradients = Gradients.zero(trace, network)
    add_gradients(trace, network, 2 * relation, 1, gradients)
    by_gate, by_readout = gradients.by_gate, gradients.by_readout

    def loss(move):
        moved = network._replace(
            gates=network.gates * np.exp(move * ways[0]), readout=network.readout + move * ways[1]
        )
        scores = plain_scores(graph, moved, asked, 2 * relation, [answer])[candidates]
        return np.logaddexp.reduce(scores) - scores[0]

    for seed in range(3):
        ways = [np.random.default_rng(seed).normal(size=own.shape) for own in (by_gate, by_readout)]
        fast = (by_gate * ways[0]).sum() + (by_readout * ways[1]).sum()
        assert fast == pytest.approx((loss(1e-5) - loss(-1e-5)) / 2e-5, abs=1e-3)


def test_the_network_alone_finds_where_a_team_member_works(model, hidden):
    evidence, graph = model.method.evidence, model.graph
    source, everyone = PathNetwork(evidence.networks, graph.index), range(len(graph.entities))
    facts = [
        [graph.entities.find(h), graph.entities.find(t)] for h, r, t in hidden if r == "works_in"
    ]
    directed = 2 * graph.relations.find("works_in")
    firsts = [
        features(source, graph, everyone, (h, directed))["score"].argmax() == t for h, t in facts
    ]
    assert np.mean(firsts) > 0.8


def test_training_measures_its_pace_before_it_spends_a_budget(model, monkeypatch):
    now, train = [0.0], training._train

    def slow(*arguments):
        now[0] += 0.01 * len(arguments[-1].asked)
        return train(*arguments)

    monkeypatch.setattr(training, "_train", slow)
    monkeypatch.setattr(training, "thread_count", lambda: 1)
    monkeypatch.setattr(training, "distributed_map", lambda work, items, _: map(work, items))
    monkeypatch.setattr(training.time, "monotonic", lambda: now[0])
    graph = random_graph(0, n_entities=100, n_relations=1, n_facts=3000)
    training.train_networks(graph.index, model.method.evidence.vectors, 1, 0, Deadline.after(10))
    assert 9 < now[0] < 10.5
