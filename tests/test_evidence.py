from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import neighbours, random_graph

import kenner
from kenner.graph.cooccurrence import Cooccurrence
from kenner.graph.facts import both_ways
from kenner.graph.profiles import Profiles
from kenner.methods.ensemble.sources.atoms import SMOOTHING as ATOM_SMOOTHING
from kenner.methods.ensemble.sources.atoms import UnaryAtoms
from kenner.methods.ensemble.sources.attributes import Attributes
from kenner.methods.ensemble.sources.base import Batch, Pairs
from kenner.methods.ensemble.sources.constant_rules import ConstantRules
from kenner.methods.ensemble.sources.path_rules import PathRules
from kenner.methods.ensemble.sources.structure import Structure
from kenner.rules.book import LONGEST, SMOOTHING, RuleBook
from kenner.rules.discovery import find_bodies
from kenner.rules.mining import mine_rules
from kenner.rules.walk import WIDEST
from kenner.support.progress import Deadline

seeds = st.integers(0, 10_000)


def ends(plain, start, body):
    """Where paths along `body` that repeat no entity end."""
    paths = [[start]]
    for directed in body:
        paths = [[*p, e] for p in paths for e in plain.get((p[-1], directed), ()) if e not in p]
    return {path[-1] for path in paths}


def hops_of(body):
    return tuple(directed for directed in body.tolist() if directed >= 0)


def features_of(source, graph, entity, directed):
    """{feature: a value for each entity} for one query."""
    queries = np.array([[entity, directed]], np.int32)
    everyone = np.arange(len(graph.entities), dtype=np.int32)
    scores = source.score(Batch(queries, graph.settled(queries)))
    table = scores.features(Pairs(np.array([0, len(everyone)]), everyone))
    return dict(zip(source.features, table.T, strict=True))


@given(seeds)
def test_discovery_finds_exactly_the_bodies_that_join_a_fact(seed):
    graph = random_graph(seed, n_facts=20)
    plain, edges = neighbours(graph), both_ways(graph.facts)[:6]
    found, _ = find_bodies(graph.index, edges, 4)
    for number, (source, directed, target) in enumerate(edges.tolist()):
        bodies = (b for n in range(1, 5) for b in product(range(graph.index.n_directed), repeat=n))
        expected = {body for body in bodies if target in ends(plain, source, body)} - {(directed,)}
        assert {hops_of(row[1:]) for row in found if row[0] == number} == expected


@given(seeds)
def test_rule_counts_and_features_agree_with_plain_walks(seed):
    graph = random_graph(seed, n_facts=25)
    plain, book = neighbours(graph), mine_rules(graph.index, 0, Deadline())
    assert len(book)
    best = np.zeros(len(graph.entities))
    for head, body, support, predictions in zip(
        *vars(book.select(slice(None))).values(), strict=True
    ):
        asked = [entity for entity, directed in plain if directed == head]
        reached = {entity: ends(plain, entity, hops_of(body)) for entity in asked}
        assert predictions == sum(map(len, reached.values()))
        assert support == sum(len(reached[entity] & plain[entity, head]) for entity in asked)
        for entity in ends(plain, 0, hops_of(body)) if head == 1 else ():
            best[entity] = max(best[entity], support / (predictions + SMOOTHING))
    np.testing.assert_allclose(
        features_of(PathRules(book, graph.index), graph, 0, 1)["best"], best, 1e-6
    )


def test_a_walk_through_a_hub_meets_a_bounded_sample():
    graph = kenner.read([(f"e{n}", "in", "hub") for n in range(30_000)])
    body = np.array([[0, 1] + [-1] * (LONGEST - 2)])
    book = RuleBook.of(np.array([0]), body, np.array([5]), np.array([10]))
    reached = np.count_nonzero(features_of(PathRules(book, graph.index), graph, 0, 0)["best"])
    assert 100 < reached <= WIDEST


@given(seeds)
def test_rules_with_constants_agree_with_plain_counts(seed):
    graph = random_graph(seed)
    plain = neighbours(graph)
    features = features_of(
        ConstantRules(graph.index, UnaryAtoms.of_facts(graph.index)), graph, 0, 0
    )

    def holder_sets(entity):
        return [
            plain[end, directed ^ 1]
            for (e, directed), own in plain.items()
            if e == entity
            for end in own
        ]

    known = plain.get((0, 0), set())
    for candidate in range(len(graph.entities)):
        shares = [0]
        for holders in holder_sets(0):
            answers = [plain[other, 0] for other in holders - {0} if (other, 0) in plain]
            shares.append(
                sum(candidate in own for own in answers) / (len(answers) + ATOM_SMOOTHING)
            )
        assert features["best"][candidate] == pytest.approx(max(shares))
        if known:
            shares = [len(h & known) / (len(h) + ATOM_SMOOTHING) for h in holder_sets(candidate)]
            assert features["candidate_best"][candidate] == pytest.approx(max(shares))


@given(seeds)
def test_the_random_walk_agrees_with_matrix_powers(seed):
    graph = random_graph(seed)
    links = np.zeros((len(graph.entities),) * 2)
    np.add.at(links, tuple(both_ways(graph.facts)[:, [0, 2]].T), 1)
    walk = links / links.sum(axis=1, keepdims=True)
    features = features_of(Structure(graph.index, Cooccurrence.of(graph.index)), graph, 0, 0)
    assert features["direct_links"].tolist() == links[0].tolist()
    np.testing.assert_allclose(features["two_step_chance"], (walk @ walk)[0], atol=1e-6)
    assert features["candidate_degree"].tolist() == links.sum(axis=1).tolist()


@pytest.mark.parametrize(
    "value",
    [lambda n: n, lambda n: f"{1700 + n}-05-01", lambda n: f"zone{n // 10}"],
    ids=["number", "date", "category"],
)
def test_attributes_favour_the_entity_that_is_alike(value):
    facts = [(f"e{n:03}", "meets", f"e{n + 1:03}") for n in range(0, 300, 2)]
    table = pl.DataFrame(
        [(f"e{n:03}", value(n)) for n in range(300)], ["id", "place"], orient="row"
    )
    graph = kenner.read(facts, entities=table)
    source = Attributes(graph.index, Cooccurrence.of(graph.index), Profiles.of(graph))
    match = features_of(source, graph, 101, 0)["match"]
    assert match[102] > 1 > -1 > match[250]
    assert any("times as often as by chance" in r.text for r in source.reasons(graph, 101, 0, 102))


def test_a_query_without_attributes_looks_like_one_about_an_entity_without_types_or_attributes():
    facts = [(f"e{n:03}", "meets", f"e{n + 1:03}") for n in range(0, 300, 2)]
    rows = [(f"e{n:03}", "ab"[n % 2], n) for n in range(1, 300)]
    graph = kenner.read(facts, entities=pl.DataFrame(rows, ["id", "types", "place"], orient="row"))
    source = Attributes(graph.index, Cooccurrence.of(graph.index), Profiles.of(graph))
    queries = np.array([[0, 0], [2, 0], [2, 0]], np.int32)
    batch = Batch(queries, graph.settled(queries), no_attributes=np.array([False, True, False]))
    without, stripped, described = source.score(batch).features(
        Pairs(np.arange(4), np.full(3, 5, "i4"))
    )
    asked_side = [not name.startswith("candidate") for name in source.features]
    np.testing.assert_allclose(stripped[asked_side], without[asked_side], atol=1e-9)
    assert np.nansum(np.abs(described - stripped)) > 1
