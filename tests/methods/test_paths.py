"""DeepPath's and RNNLogic's parts against plain code."""

from collections import Counter
from itertools import product

import networkx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from planted import neighbours, random_graph
from scipy.special import expit

import kenner
from kenner.learn.algebra import as_complex
from kenner.methods.deeppath.agent import Agent
from kenner.methods.deeppath.environment import Environment, without_loops
from kenner.methods.deeppath.search import add_reached, joins, shortest_path
from kenner.methods.rnnlogic.generator import Generator
from kenner.methods.rnnlogic.plus import Predictor
from kenner.methods.rnnlogic.predictor import Examples, Rotations, groundings
from kenner.rules.book import LONGEST, RuleBook

SEEDS = st.integers(0, 1000)


def padded(bodies):
    return np.array([(*body, *[-1] * (LONGEST - len(body))) for body in bodies], np.int32)


def random_bodies(seed, count=20):
    rng = np.random.default_rng(seed)
    return sorted({tuple(rng.integers(6, size=rng.integers(1, 4)).tolist()) for _ in range(count)})


def walks(graph, start, body):
    near, paths = neighbours(graph), [(start,)]
    for directed in body:
        paths = [(*path, end) for path in paths for end in near.get((path[-1], directed), ())]
    return paths


@given(SEEDS)
def test_checking_from_both_ends_equals_walking_from_one(seed):
    graph, bodies = random_graph(seed, n_facts=25), random_bodies(seed)
    n = len(graph.entities)
    plain = np.zeros((n, n, len(bodies)), bool)
    for start, (b, body) in product(range(n), enumerate(bodies)):
        plain[start, [path[-1] for path in walks(graph, start, body)], b] = True
    pairs = np.array([*product(range(n), repeat=2)], np.int32)
    assert np.array_equal(joins(graph.index, pairs, padded(bodies)), plain.reshape(n * n, -1))
    row, weights = np.zeros(n, np.float32), np.arange(len(bodies), dtype=np.float32)
    add_reached(graph.index, 0, padded(bodies), weights, row)
    assert np.array_equal(row, plain[0] @ weights)


@given(SEEDS)
def test_the_teacher_finds_a_shortest_path_without_the_learned_relation(seed):
    graph = random_graph(seed, n_entities=25, n_facts=45)
    plain = networkx.Graph([(h, t) for h, r, t in graph.facts.tolist() if r != 0])
    plain.add_node(0)
    lengths = networkx.shortest_path_length(plain, 0)
    for end in range(len(graph.entities)):
        path = shortest_path(graph.index, 0, end, 0)
        assert len(path) == lengths.get(end, 0)
        edges = np.column_stack([[0, *path[:, 1]][:-1], path])
        assert graph.index.holds(edges).all()
        assert (path[:, 0] > 1).all()
        assert not len(path) or path[-1, 1] == end


def test_loops_are_cut_out_of_a_path():
    assert without_loops(0, [(2, 5), (4, 6), (5, 5), (3, 0), (2, 7), (6, 8)]) == [(2, 7), (6, 8)]


def test_the_rewards_are_those_of_the_released_code(monkeypatch):
    graph = kenner.read([("a", "goal", "c"), ("a", "via", "b"), ("b", "via", "c")])
    vectors, directed_relations = (
        np.eye(3, dtype=np.float32),
        np.array([[0, 0], [0, 0], [1, 0], [0, 1]]),
    )
    agent = Agent(
        Environment(graph.index, vectors, directed_relations, 0, np.random.default_rng(0)),
        1e-3,
        "cpu",
    )
    lessons, pairs = [], np.array([[0, 2]])
    monkeypatch.setattr(agent, "_learn", lessons.extend)

    def play(*moves):
        script = iter([*moves, *[moves[-1]] * 50])
        monkeypatch.setattr(agent, "_log_chances", lambda *_: torch.eye(4)[[next(script)]].log())
        lessons.clear()

    play(0, 2, 2)  # the relation being learned is no way through
    assert agent.reinforce(pairs) == [(2, 2)]
    assert lessons == [(0, 2, 0, -0.05), (0, 2, 2, 0.1 + 0.9 / 2), (1, 2, 2, 0.1 + 0.9 / 2)]
    play(2, 1)
    agent.reinforce(pairs)
    assert Counter(lesson[3] for lesson in lessons) == {-0.05: 50, 1.0: 2}
    play(2, 2)
    agent.collect(pairs, found := Counter({(2, 3): 1}), diversify=True)
    assert [lesson[3] for lesson in lessons] == pytest.approx([-0.1 * 0.5**0.5] * 2)
    assert found == {(2, 3): 1, (2, 2): 1}


@given(SEEDS, st.sampled_from([0, 3]))
def test_the_predictor_sums_phi_over_simple_paths(seed, d):
    graph, bodies, rng = random_graph(seed), random_bodies(seed), np.random.default_rng(seed)
    n, book = len(graph.entities), RuleBook.uncounted(0, padded(bodies))
    entity = rng.normal(size=(n, d)) + 1j * rng.normal(size=(n, d))
    turns = np.exp(1j * rng.normal(size=(len(bodies), d)))
    split = (np.hstack([part.real, part.imag]).astype(np.float32) for part in (entity, turns))
    plain, fast = np.zeros((2, n, n, len(bodies)))
    for start, (b, body) in product(range(n), enumerate(bodies)):
        for path in (path for path in walks(graph, start, body) if len(set(path)) == len(path)):
            distance = np.abs(entity[start] * turns[b] - entity[path[-1]]).sum()
            plain[start, path[-1], b] += expit(4 - distance) if d else 1
    everyone = np.arange(n, dtype=np.int32)
    pairs, rows, rules, values = groundings(
        graph.index, book.trie(6), everyone, 0, Rotations(*split, 4.0)
    )
    fast[*pairs[rows].T, rules] = values
    np.testing.assert_allclose(fast, plain, atol=1e-5)


def test_the_e_step_prefers_the_rule_that_tells_answers_from_rivals(kept):
    graph = kenner.read(kept)
    directed = {name: 2 * graph.relations.find(name) for name in graph.relations.ids}
    good = (directed["member_of"], directed["based_in"])
    book = RuleBook.uncounted(
        directed["works_in"],
        padded([good, (directed["likes"], directed["likes"] + 1, directed["works_in"])]),
    )
    queries = graph.index.queries[graph.index.group_relation == directed["works_in"]]
    none = Rotations(np.empty((len(graph.entities), 0), "f4"), np.empty((2, 0), "f4"), 0.0)
    examples = Examples(graph.index, book.trie(graph.index.n_directed), 2, queries, none)
    weights, right = examples.fit_weights(1.0), (book.body[:, :2] == good).all(axis=1).argmax()
    assert weights[right] > 2 * abs(weights[1 - right])
    merits = examples.merits(weights, np.zeros(2), kept=1)
    assert merits[right] > 0.75 * len(queries) > 3 * merits[1 - right]


def test_the_predictor_of_rnnlogic_plus_aggregates_each_path_as_its_rules_vector():
    torch.manual_seed(0)
    net, paths = Predictor(n_rules=4, n_directed=2, width=3), [[0, 0, 2], [1], [3, 3, 3, 1, 2]]
    entries = [(row, *pair) for row, own in enumerate(paths) for pair in Counter(own).items()]
    rows, rules, counts = np.array(entries).T.copy()
    for own, score in zip(paths, net(1, rows, rules, torch.tensor(counts).float()), strict=True):
        vectors, scale = net.rule[own], np.log1p(len(own))
        spread = vectors.std(0, correction=0).clamp_min(1e-3)
        parts = torch.cat([vectors.mean(0), vectors.amin(0), vectors.amax(0), spread])
        state = net.norm(torch.tensor([1, scale, 1 / scale]).float() @ net.mix(parts).view(3, 3))
        plain = net.out((net.hidden(state.relu()) + net.asked(net.relation[1])).relu())
        assert score.item() == pytest.approx(plain.item(), abs=1e-4)


def test_rotate_orders_the_entities_that_no_rule_reaches(kept):
    settings = {"embedding": True, "rounds": 1, "rules": 5, "dimensions": 4}
    method = kenner.fit(kept, method="rnnlogic", settings=settings).method
    (asked, directed), tables = method.graph.index.queries[0], []
    for method.eta in (0.0, 0.5):
        tables.append(method.scores(np.array([[asked, directed]]))[0])
    entity = as_complex(method.entity)
    distances = np.abs(entity[asked] * np.exp(1j * method.phases[directed]) - entity).sum(1)
    others = np.arange(len(entity)) != asked
    np.testing.assert_allclose((tables[0] - tables[1])[others], distances[others] / 2, atol=1e-4)


def test_the_generator_is_a_distribution_that_learns_its_lessons():
    torch.manual_seed(0)
    generator = Generator(n_directed=4, width=8, longest=2)
    bodies = padded([(), *product(range(4)), *product(range(4), repeat=2)])
    heads = np.zeros(len(bodies), np.int32)
    merit = np.where((bodies[:, :2] == (3, 1)).all(axis=1), 1.0, 0)
    generator.learn(heads, bodies, merit, 60, 0.05, np.random.default_rng(0))
    chances = generator.log_prior(heads, bodies).exp().detach().numpy()
    assert 0.95 < chances[merit > 0][0] < chances.sum() <= 1
    assert generator.sample(0, 5)[0, :3].tolist() == [3, 1, -1]


@pytest.mark.parametrize("method", ["deeppath", "rnnlogic", "rnnlogic-plus"])
def test_its_paths_are_its_reasons(method, fitted, kept, hidden):
    model = kenner.load(fitted(method))
    head, relation, city = next(fact for fact in hidden if fact[1] == "works_in")
    reasons = model.explain(head, relation, city).reasons
    assert all(tuple(fact) in kept for reason in reasons for fact in reason.facts)
    assert any(
        [fact[1] for fact in reason.facts] == ["member_of", "based_in"] for reason in reasons
    )
    assert "X works_in Y if X member_of A and A based_in Y" in model.rules("works_in")["rule"]
