"""Generated queries: stored answers against Oxigraph, and likely ones against brute force."""

import random
from itertools import product

import numpy as np
import pyoxigraph
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import random_graph

from kenner.graph.facts import both_ways
from kenner.query.edges import Rows, Without
from kenner.query.executors import stored_solutions
from kenner.query.plan import Distinct, plan
from kenner.query.search import Search
from kenner.query.sparql import parse
from kenner.support.errors import InputError
from kenner.support.progress import Deadline

PREFIX = "PREFIX : <http://example.org/> "


def random_query(rng, entities, relations, names="xxyyz"):
    def term():
        return f":{rng.choice(entities)}" if rng.random() < 0.25 else f"?{rng.choice(names)}"

    def path(depth=0):
        if depth > 1 or rng.random() < 0.75:
            return rng.choice(["", "", "^"]) + f":{rng.choice(relations)}"
        return rng.choice(["", "^"]) + f"({path(depth + 1)}{rng.choice('/|')}{path(depth + 1)})"

    def group(depth, may_minus):
        parts = [f"{term()} {path()} {term()} ." for _ in range(rng.randint(1, 2))]
        for _ in range(rng.randint(0, 2 - depth)):
            kind = rng.choice(["union", "not", "minus", "values", "differ", "group"])
            if kind == "union":
                part = f"{group(depth + 1, may_minus)} UNION {group(depth + 1, may_minus)}"
            elif kind == "not":
                part = f"FILTER NOT EXISTS {group(depth + 1, False)}"
            elif kind == "minus" and may_minus:
                part = f"MINUS {group(depth + 1, True)}"
            elif kind == "values" and may_minus:
                part = f"VALUES ?{rng.choice(names)} {{ :{' :'.join(rng.sample(entities, 3))} }}"
            elif kind == "differ":
                part = f"FILTER({term()} != {term()})"
            else:
                part = group(depth + 1, may_minus) if may_minus else ""
            parts.insert(rng.randint(0, len(parts)), part)
        return f"{{ {' '.join(parts)} }}"

    return f"SELECT DISTINCT {rng.choice(['?x', '?x', '?x ?y'])} {group(0, True)}"


def plan_of(text, graph):
    try:
        return plan(parse(text), graph)
    except InputError as error:
        assert "must bind it" in str(error) or "too large" in str(error)


def planned_query(seed, graph):
    rng = random.Random(seed)
    while True:
        text = random_query(rng, graph.entities.ids.to_list(), graph.relations.ids.to_list())
        if planned := plan_of(text, graph):
            return text, planned


def oxigraph_answers(graph, text):
    store, node = (
        pyoxigraph.Store(),
        lambda name: pyoxigraph.NamedNode(f"http://example.org/{name}"),
    )
    store.extend(pyoxigraph.Quad(*map(node, fact)) for fact in graph.to_frame().rows())
    rows = store.query(PREFIX + text)
    return {tuple(term and term.value.rpartition("/")[2] for term in row) for row in rows}


@pytest.mark.parametrize("seed", range(3))
def test_stored_answers_are_oxigraphs(seed):
    """Oxigraph is the quick one, so it picks the queries: short ones, and few with no answer."""
    graph, rng, tried = random_graph(seed, n_entities=7, n_facts=22), random.Random(seed), 0
    while tried < 18:
        text = random_query(rng, graph.entities.ids.to_list(), graph.relations.ids.to_list())
        if len(text) > 200 or (not (expected := oxigraph_answers(graph, text)) and tried % 6):
            continue
        if planned := plan_of(text, graph):
            rows = stored_solutions(graph.index, planned, Deadline())[planned.selected].rows()
            assert {tuple(graph.entities.ids[n] for n in row) for row in rows} == expected, text
            tried += 1


@pytest.mark.parametrize("method", ["default", "cqd-beam"])
def test_the_answers_marked_known_are_oxigraphs(model, method):
    team, language = ":team7", ":language2"
    for text in (
        f"SELECT ?x {{ ?x :member_of {team} . ?x :speaks {language} }}",
        f"SELECT ?x {{ {team} ^:member_of/:likes ?x }}",
        f"SELECT ?x {{ ?x :member_of {team} FILTER NOT EXISTS {{ ?x :speaks {language} }} }}",
        f"SELECT ?x ?y {{ ?x :member_of {team} ; :likes ?y }}",
        f"SELECT ?x {{ ?x :member_of/:based_in ?c ; :works_in ?c ; :speaks {language} }}",
    ):
        found, selected = model.query(text, top=80, method=method), parse(text).selected
        known = {tuple(row[v.name] for v in selected) for row in found.filter("known")["bindings"]}
        assert known == oxigraph_answers(model.graph, text) != set(), text
        assert found["known"].is_sorted(descending=True) and not found["known"].all()


class Table:
    """Edges whose truths are given in full."""

    def __init__(self, truths):
        self.truths = truths  # (relations, heads, tails)

    def rows(self, entities, directed, strength):
        table = (self.truths[directed // 2].T if directed % 2 else self.truths[directed // 2])[
            entities
        ]
        first = np.concatenate([[0], np.count_nonzero(table, axis=1).cumsum()])
        return Rows(first, np.nonzero(table)[1].astype(np.int32), table[table > 0])


def test_a_search_goes_round_excluded_edges():
    truths = np.random.default_rng(0).choice([0, 0.9, 0.6, 0.35], (2, 5, 5)).astype(np.float32)
    excluded = np.argwhere(truths.swapaxes(0, 1) > 0.8).astype(np.int32)
    left = np.where(truths > 0.8, 0, truths)
    edges, entities = Without(Table(truths), both_ways(excluded)), np.array([0, 2, 3], np.int32)
    for directed in range(4):
        found, expected = (own.rows(entities, directed, None) for own in (edges, Table(left)))
        assert all(map(np.array_equal, found, expected))


def brute_force(branch, truths, join, fixed):
    """Every solution that extends `fixed`, with its truth."""
    free = [name for name in branch.bound if name not in fixed]
    for entities in product(range(truths.shape[1]), repeat=len(free)):
        bound = fixed | dict(zip(free, entities, strict=True))
        parts = [truths[r, bound.get(h, h), bound.get(t, t)] for h, r, t in branch.atoms]
        parts += [
            tuple(bound[name] for name in table.columns) in table.rows() for table in branch.tables
        ]
        for condition in branch.conditions if all(parts) else ():
            if isinstance(condition, Distinct):
                parts.append(
                    bound.get(condition.left, condition.left)
                    != bound.get(condition.right, condition.right)
                )
            else:
                shared = {name: bound[name] for name in condition.variables}
                parts.append(
                    1
                    - max(truth for _, truth in brute_force(condition.branch, truths, join, shared))
                )
        yield bound, float(join(np.array([1, *parts], float)))


@settings(max_examples=80)
@given(st.integers(0, 10**6), st.booleans())
def test_propagation_equals_brute_force(seed, minimum):
    graph, rng = random_graph(seed, n_entities=3, n_facts=30), np.random.default_rng(seed)
    truths = rng.choice([0, 0, 1, 0.9, 0.6, 0.35, 0.1], (3, 3, 3)).astype(np.float32)
    text, planned = planned_query(seed, graph)
    for branch in [branch for branch in planned.branches if len(branch.bound) < 6][:3]:
        best = {}
        for bound, truth in brute_force(branch, truths, np.min if minimum else np.prod, {}):
            key = tuple(bound[name] for name in planned.selected)
            best[key] = max(best.get(key, 0), truth)
        found = Search(Table(truths), 3, Deadline(), None, minimum).solve(branch, planned.selected)
        rows = {row[:-1]: row[-1] for row in found.select(*planned.selected, "truth").rows()}
        assert len(rows) == found.height, text
        assert rows == pytest.approx({key: truth for key, truth in best.items() if truth}), text
        for row in found.iter_rows(named=True):  # the bindings bear the truth out
            for number, (h, r, t) in enumerate(branch.atoms):
                assert row[f"edge {number}"] == truths[r, row.get(h, h), row.get(t, t)], text
