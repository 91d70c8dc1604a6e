import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import neighbours, random_graph

import kenner
from kenner.evaluation.splits import folds, statements
from kenner.graph.facts import as_facts, both_ways
from kenner.graph.index import spread

seeds = st.integers(0, 10_000)


@given(seeds)
def test_index_agrees_with_plain_sets(seed):
    graph = random_graph(seed)
    index, plain = graph.index, neighbours(graph)
    for entity in range(len(graph.entities)):
        for directed in range(index.n_directed):
            assert index.answers(entity, directed).tolist() == sorted(
                plain.get((entity, directed), ())
            )
    edges = np.arange(len(index.target))
    assert (index.group_source[index.mirror] == index.target).all()
    assert (index.group_relation[index.mirror] == index.edge_relation ^ 1).all()
    assert index.holds(
        np.column_stack([index.target, index.edge_relation ^ 1, index.sources(edges)])
    ).all()


@given(seeds)
def test_edges_lead_back_to_their_facts(seed):
    facts = random_graph(seed).facts
    assert as_facts(both_ways(facts)).tolist() == 2 * facts.tolist()


@given(st.integers(1, 50), st.integers(0, 5000), st.integers(0, 2**31 - 1))
def test_a_hub_sample_is_distinct_and_in_range(taken, more, salt):
    places = {spread(i, taken, taken + more, salt) for i in range(taken)}
    assert len(places) == taken
    assert places <= set(range(taken + more))


@given(seeds, st.integers(1, 30))
def test_folds_are_disjoint_and_cut_nothing_off(seed, size):
    facts = random_graph(seed, n_entities=25).facts
    masks = folds(facts, size, 10, np.random.default_rng(seed))
    assert masks
    assert np.sum(masks, axis=0).max() == 1
    for held in masks:
        for columns in ([0, 2], [1]):
            assert set(facts[~held][:, columns].ravel()) == set(facts[:, columns].ravel())


def test_a_fact_stored_both_ways_is_held_out_with_its_twin():
    ring = [(f"e{n}", f"e{(n + step) % 200}") for n in range(200) for step in (1, 2)]
    rows = [row for a, b in ring[::2] for row in ((a, "near", b), (b, "near", a))]
    rows += [row for a, b in ring[1::2] for row in ((a, "has", b), (b, "part_of", a))]
    rows += [(a, "often", b) for a, b in ring[:300:2]]  # only three quarters of `near` one way
    facts = kenner.read(rows).facts
    assert np.bincount(np.bincount(statements(facts))).tolist()[1:] == [150, 400]
    held = facts[folds(facts, 300, 1, np.random.default_rng(0))[0]]
    pairs = [frozenset((h, t)) for h, r, t in held.tolist() if r != 2]
    assert 0.75 < np.mean([pairs.count(pair) == 2 for pair in pairs]) < 1


def test_row_order_does_not_change_the_graph(kept):
    one, other = kenner.read(kept), kenner.read(kept[::-1])
    assert one.entities.table.equals(other.entities.table)
    assert np.array_equal(one.facts, other.facts)


def test_a_fact_is_in_one_set_at_a_time():
    graph = kenner.read(
        [("a", "r", "b"), ("b", "r", "c")], valid=[("a", "r", "c"), ("a", "r", "b")]
    )
    assert graph.name(graph.valid).rows() == [("a", "r", "c")]
    changed = graph.retracting(graph.valid).denying(graph.facts[:1])
    sizes = [len(part) for part in (changed.facts, changed.valid, changed.false, changed.retracted)]
    assert sizes == [1, 0, 1, 1]
    restored = changed.merged(graph)
    assert (len(restored.known), len(restored.false), len(restored.retracted)) == (3, 0, 0)


def test_an_id_wins_over_a_label_and_a_label_over_the_end_of_an_iri():
    table = pl.DataFrame(
        {"id": ["a", "http://x.org/b", "http://x.org/c"], "label": ["b", "a", "See"]}
    )
    names = kenner.read([("a", "r", "http://x.org/b")], entities=table).entities
    assert names.at(names.match(pl.Series(["a", "b", "c", "See", "d"]))).to_list() == [
        "a",
        "a",
        "http://x.org/c",
        "http://x.org/c",
        None,
    ]


def test_an_ambiguous_label_lists_its_ids_and_an_unknown_name_the_nearest(cases):
    names = kenner.read(cases / "literals.ttl").entities
    with pytest.raises(kenner.KennerError, match=r"ambiguous.*seal_rock.*tern_head"):
        names.find("Seal Rock")
    with pytest.raises(kenner.KennerError, match="Nearest: 'Gull Point'"):
        names.find("gull piont")


def test_the_nearest_names_put_a_slip_before_a_longer_name_and_leave_out_unlike_ones():
    longer = "The Great Northern Harbour Company"
    names = kenner.read([("Harbour", "r", longer), ("Harbor", "r", "Quiz")]).entities
    hint = f"Nearest: 'Harbour', 'Harbor', '{longer}'"
    assert names.complaint("harbou", suggest=True).endswith(hint)
    assert names.complaint("", suggest=True) == "unknown entity ''"


def test_rdf_classes_serve_as_types(tmp_path):
    path = tmp_path / "pets.ttl"
    path.write_text("@prefix : <http://x.org/> . :tom a :Cat . :rex a :Dog ; :chases :tom .")
    graph = kenner.read(path)
    assert graph.entities.at(graph.members("Cat")).to_list() == ["http://x.org/tom"]
