"""What a graph shows of its relations, and the estimate of what they lack."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import neighbours, random_graph

import kenner
from kenner.core.beliefs import Beliefs
from kenner.core.completeness import Trial, estimate
from kenner.core.contract import Assessment, Scope
from kenner.curation.suggestions import suggest
from kenner.graph.facts import forward_edges
from kenner.graph.paths import path_types, reaches

PAIRS = np.array([(head, 0, tail) for head in range(12) for tail in range(12)], np.int32)


@given(st.integers(0, 1000))
def test_reaching_is_the_transitive_closure(seed):
    graph = random_graph(seed)
    pairs = PAIRS[(len(graph.entities) > PAIRS).all(axis=1)]
    links = nx.DiGraph(graph.facts[graph.facts[:, 1] == 0, ::2].tolist())
    closure = nx.transitive_closure(links)
    assert reaches(graph.index, pairs).tolist() == [closure.has_edge(h, t) for h, _, t in pairs]


@given(st.integers(0, 1000))
def test_path_types_are_those_that_plain_loops_find(seed):
    graph = random_graph(seed, n_facts=20)
    pairs, answers = PAIRS[(len(graph.entities) > PAIRS).all(axis=1)], neighbours(graph)
    for (head, _, tail), found in zip(pairs, path_types(graph.index, pairs), strict=True):
        first = [
            (own, end) for (start, own), ends in answers.items() if start == head for end in ends
        ]
        types = {own << 16 for own, end in first if end == tail and own}
        types |= {
            own << 16 | second + 1
            for own, middle in first
            for second in range(6)
            if middle != tail and tail in answers.get((middle, second), ())
        }
        assert set(found[found >= 0]) <= types
        assert (found >= 0).sum() == min(len(types), 3)


def trial_of(missing, exceptions, rng):
    """2,000 stored facts, all held out in turn. A pattern's `exceptions` go by the score."""
    held = rng.random(2000)
    unknown = rng.random(200_000)
    unknown = unknown[rng.random(len(unknown)) < (missing + exceptions(unknown)) / 100]
    scores, ones = np.append(held, unknown), np.ones(len(held) + len(unknown))
    return Trial(np.zeros(len(ones), int), scores, np.arange(len(ones)) < 2000, ones, ones, 1.0)


@pytest.mark.parametrize("missing", [0.03, 0.3])
def test_a_certain_pattern_settles_the_missing_share(missing):
    trial = trial_of(missing, lambda score: 20 * (score < 0.3), np.random.default_rng(0))
    found = estimate(kenner.read([("a", "r", "b")]), trial)
    assert found.low[0] <= missing <= found.high[0]
    assert found.share[0] == pytest.approx(missing, rel=0.35)


def test_without_a_certain_pattern_the_best_guess_is_not_made_certain():
    trial = trial_of(0, lambda score: 0.3 * 100 ** (1 - score), np.random.default_rng(0))
    found = estimate(kenner.read([("a", "r", "b")]), trial)
    assert found.share[0] < 0.15  # the surest facts' bound is 0.3 and more
    assert found.low[0] < 0.005


@dataclass
class Listed:
    """A method that likes the given facts, and no others."""

    graph: kenner.Graph
    liked: dict

    edges = staticmethod(forward_edges)

    def rank(self, queries, allowed):
        return np.zeros((len(queries), len(self.graph.entities)))

    def answer_shares(self, query, scores, answers):
        return np.full(len(answers), 1 / len(scores))

    def assess(self, facts):
        log_odds = np.array([self.liked.get(own, -20.0) for own in self.graph.name(facts).rows()])
        return Assessment(log_odds, log_odds.copy())

    def suggest(self, count, scope, merit):
        facts = self.graph.number(kenner.read(list(self.liked)).to_frame())
        yield facts, self.assess(facts)


def suggested(stored, liked, top):
    beliefs = Beliefs(Listed(graph := kenner.read(stored), liked), missing=1.0)
    return suggest(beliefs, top, Scope(np.arange(len(graph.relations)), None), None, 0, False)


def test_a_hierarchy_gets_no_cycle_and_what_it_implies_comes_last():
    tree = [(f"c{n}", "is_a", f"c{(n - 1) // 2}") for n in range(1, 64)]
    shortcuts = [(f"c{n}", "is_a", f"c{(n - 3) // 4}") for n in range(40, 64)]
    liked = {("c0", "is_a", "c9"): 9, ("c20", "is_a", "c1"): 5, ("c17", "is_a", "c30"): 0}
    liked |= {("c5", "is_a", "c3"): -1, ("c1", "is_a", "c12"): -2}  # together, a cycle
    found = suggested(tree + shortcuts, liked, 5)
    assert found.select("head", "tail", "implied").rows() == [
        ("c17", "c30", False),
        ("c5", "c3", False),
        ("c20", "c1", True),
    ]


def test_one_hub_does_not_flood_the_list_unless_its_facts_are_likely():
    rng = np.random.default_rng(0)
    stored = [(f"p{n}", "likes", f"b{book}") for n in range(60) for book in rng.choice(30, n % 9)]
    stored += [(f"p{n}", "knows", "hub") for n in range(60)]
    others = {(f"p{n}", "likes", f"p{n + 1}"): -2.5 for n in range(1, 50)}
    for log_odds, wanted in ((-1.5, range(3, 10)), (3, [20])):
        liked = others | {(f"p{n}", "likes", "hub"): log_odds for n in range(60)}
        assert suggested(stored, liked, 20).filter(tail="hub").height in wanted


def test_a_small_tree_gives_its_root_no_parent_and_nobody_a_second():
    tree = [(name, "reports_to", "root") for name in "abcd"] + [
        (name, "reports_to", "d") for name in "efg"
    ]
    graph = kenner.read([*tree, ("a", "likes", "a"), ("a", "likes", "b")])
    asked = [("root", "reports_to", "e"), ("e", "reports_to", "a"), ("a", "reports_to", "a")]
    asked += [("b", "likes", "b")]
    facts = graph.number(pl.DataFrame(asked, ["head", "relation", "tail"], orient="row"))
    assert graph.patterns.closes_cycle(facts).tolist() == [True, False, True, False]
    queries = facts[:2] * [1, 2, 1]
    assert graph.patterns.room(queries, graph.answer_counts(queries)) == pytest.approx(
        [1, 0.19], abs=0.01
    )
