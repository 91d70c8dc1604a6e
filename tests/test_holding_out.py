from collections import Counter
from dataclasses import replace

import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import random_graph

import kenner
from kenner.evaluation import splits
from kenner.evaluation.splits import hold_out
from kenner.graph.facts import distinct, without
from kenner.methods.ensemble.ranking import ranker_training, triple_classifier
from kenner.methods.ensemble.ranking.examples import LEARN, STOP, Fold
from kenner.methods.ensemble.scorer_training import with_parts
from kenner.methods.ensemble.sources.base import affordable_sample_factor
from kenner.support.progress import Deadline


@pytest.fixture
def fold(model, monkeypatch):
    """A tenth of the facts, and all those of one unseen entity."""
    monkeypatch.setattr(splits, "_SMALLEST_PART", 10)
    monkeypatch.setattr(splits, "_CROWDED", 1)
    graph, unseen = model.graph, model.graph.entities.find("p7")
    held = np.random.default_rng(0).random(len(graph.facts)) < 0.1
    held |= (graph.facts[:, [0, 2]] == unseen).any(axis=1)
    evidence = replace(model.method.evidence, graph=replace(graph, facts=graph.facts[~held]))
    return with_parts(Fold(evidence, graph.facts[held], 0), graph)


def test_parts_share_out_a_fold_and_know_every_fact_but_their_own(fold, model):
    assert len(fold.parts) == 4
    assert sum(len(part.held_out) for part in fold.parts) == len(fold.held_out)
    assert np.array_equal(distinct(*(part.held_out for part in fold.parts)), fold.held_out)
    for part in fold.parts:
        graph = part.evidence.graph
        assert np.array_equal(distinct(graph.known), without(model.graph.facts, part.held_out))
        assert len(graph.facts) > len(fold.evidence.graph.facts)
        assert graph.index.degrees[graph.entities.find("p7")] == 0


def test_validation_facts_are_not_put_back(fold):
    whole = replace(fold, parts=())
    assert not with_parts(whole, replace(fold.evidence.graph, valid=fold.held_out)).parts


def test_queries_with_one_answer_each_are_left_whole(fold, model, monkeypatch):
    monkeypatch.setattr(splits, "_CROWDED", 4)
    assert not with_parts(replace(fold, parts=()), model.graph).parts


def test_each_answer_is_learned_from_or_stops_the_learning_but_not_both(fold):
    rows = ranker_training.gather([fold], False, 10**6, 0, Deadline())
    for use in (LEARN, STOP):
        own = fold.queries[fold.queries[:, 2] == use]
        assert rows[use].wanted.sum() == fold.answers.answer_counts(own).sum()


@given(st.lists(st.integers(0, 50), min_size=1, max_size=6), st.integers(0, 200))
def test_folds_share_the_queries_without_waste(sizes, total):
    quota = ranker_training._fair_quota(sizes, total)
    taken = sum(min(size, quota) for size in sizes)
    assert min(total, sum(sizes)) - len(sizes) < taken <= total


def test_larger_graphs_get_fewer_folds():
    graphs = (random_graph(0, n_entities=300, n_facts=size) for size in (1400, 9000, 33_000))
    assert [len(hold_out(graph, np.random.default_rng(0))) for graph in graphs] == [8, 4, 3]


def n_components(facts):
    return networkx.number_connected_components(networkx.Graph(facts[:, ::2].tolist()))


@pytest.mark.parametrize("pieces", [1, 4])
def test_a_fold_at_most_doubles_the_components_of_a_graph_that_is_nearly_a_tree(pieces):
    rng = np.random.default_rng(pieces)
    tree = [(n, n - pieces * rng.integers(1, n // pieces + 1)) for n in range(pieces, 2000)]
    more = [(a, a % pieces + pieces * rng.integers(2000 // pieces)) for a in range(300)]
    graph = kenner.read([(f"e{a}", "r", f"e{b}") for a, b in tree + more])
    held = hold_out(graph, rng)
    assert sum(len(split.held_out) for split in held) >= splits.FEWEST_HELD_OUT
    assert max(n_components(split.graph.facts) for split in held) == 2 * pieces - 1


def test_a_tree_still_has_facts_held_out():
    graph = kenner.read([(f"e{n}", "is_a", f"e{n // 2}") for n in range(1, 1500)])
    held = hold_out(graph, np.random.default_rng(0))
    assert sum(len(split.held_out) for split in held) >= splits.FEWEST_HELD_OUT


def test_samples_shrink_as_the_graph_grows():
    sizes = 0, 75_000, 75_001, 300_000, 300_001, 10**8
    assert list(map(affordable_sample_factor, sizes)) == [8, 8, 4, 2, 1, 1]


def test_false_facts_are_examined_only_while_there_is_time(fold, model, monkeypatch):
    examined, examine = [], triple_classifier.map_edges
    monkeypatch.setattr(triple_classifier, "_FACTS_A_BATCH", 50)
    monkeypatch.setattr(
        triple_classifier, "map_edges", lambda *own: examined.append(own[1]) or examine(*own)
    )
    learned, false = model.method.learned, model.graph.facts[:400, ::-1]
    arguments = [fold], learned.backwards, False, false, 0, Deadline.after(0)
    assert (
        triple_classifier.add_classifier(learned.cold.triple_scorer, *arguments).classifier
        is not None
    )
    assert 0 < sum(map(len, examined)) <= 52


def test_tuning_facts_of_unlinked_pairs_keep_linked_ones_from_being_held_out():
    graph = random_graph(0, n_entities=120, n_facts=4000)
    pairs = Counter(map(frozenset, graph.facts[:, ::2].tolist()))
    drawn = np.random.default_rng(1).integers([120, 3, 120], size=(600, 3))
    unlinked = drawn[[frozenset(own) not in pairs for own in drawn[:, ::2].tolist()]]
    assert splits.lacks_lone_facts(graph.facts, unlinked)
    assert not splits.lacks_lone_facts(graph.facts, drawn)
    for lone in (True, False):
        held = hold_out(graph, np.random.default_rng(0), lone=lone)[0].held_out
        assert len(held) > 350
        assert all(pairs[frozenset(own)] == 1 for own in held[:, ::2].tolist()) == lone


@pytest.mark.parametrize("method", ["default", "distmult"])
def test_tuning_facts_never_enter_the_model(method):
    facts = [(f"p{n}", "likes", f"book{n % 5}") for n in range(30)]
    tuning = [("p0", "likes", "book1"), ("stranger", "likes", "book1")]
    model = kenner.fit(facts, tune_on=tuning, method=method)
    assert (len(model.graph.known), len(model.graph.entities)) == (30, 35)
    assert model.score(tuning[:1])["known"].to_list() == [False]
    with pytest.raises(kenner.KennerError, match="other validation facts"):
        kenner.fit(facts, valid=[("p1", "likes", "book2")], tune_on=tuning, method=method)
