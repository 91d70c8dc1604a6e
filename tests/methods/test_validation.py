"""What a published method stops on is apart from what its fit reports on."""

import numpy as np
import pytest
from planted import careers, random_graph

import kenner
from kenner.evaluation import temporal_splits
from kenner.evaluation.formulas import split_formulas
from kenner.evaluation.ranks import fair_ranks
from kenner.evaluation.validation import Validation, fair_ranks_by_row, training_queries
from kenner.graph.facts import both_ways


def pairs(rows):
    return set(map(tuple, rows[:, :2].tolist()))


@pytest.mark.parametrize("seed", range(3))
def test_stopping_shares_no_query_and_no_fact_with_the_report(seed):
    numbers = np.random.default_rng(seed).integers([40, 3, 40], size=(400, 3))
    graph = kenner.read([(f"e{h}", f"r{r}", f"e{t}") for h, r, t in numbers])
    validation = Validation(graph, graph.facts, seed)
    reported, edges = pairs(validation.reported), both_ways(graph.facts)
    assert len(reported) == pytest.approx(len(pairs(edges)) / 3, abs=1)
    assert not reported & pairs(validation.stopping.queries)
    is_reported = np.array([(entity, directed) in reported for entity, directed, _ in edges])
    is_stopped_on = validation.stopping.holds(edges)
    assert is_stopped_on.mean() > 0.3
    assert not (is_stopped_on.reshape(2, -1).any(0) & is_reported.reshape(2, -1).any(0)).any()


def test_too_few_facts_give_nothing_to_stop_or_report_on():
    graph = random_graph(0)
    validation = Validation(graph, graph.facts[:20], 0)
    assert len(validation.reported) == len(validation.stopping.queries) == 0


def test_with_only_two_times_a_forecaster_trains_on_no_reported_query():
    graph = kenner.read(careers(years=range(2000, 2002)))
    start = temporal_splits.held_out_from(graph)
    [(snapshot, queries)] = training_queries(graph, start, temporal_splits.snapshots(graph, start))
    reported = pairs(snapshot.queries(reserved=True))
    assert reported
    assert pairs(queries) == pairs(snapshot.truth.queries) - reported


def test_ranks_by_row_are_the_fair_ranks():
    scores, rivals = np.split(np.random.default_rng(0).integers(5, size=(6, 20)), [3], axis=1)
    expected = [fair_ranks(*pair) for pair in zip(scores, rivals, strict=True)]
    np.testing.assert_array_equal(fair_ranks_by_row(scores, rivals), expected)


def test_a_repeated_formula_is_not_both_held_out_and_learned():
    formulas = [f"a{number % 50}" for number in range(200)]
    held_out, rest = split_formulas(formulas, np.random.default_rng(0))
    assert len(held_out) == 5
    assert sorted(formulas[place] for place in (*held_out, *rest)) == sorted(set(formulas))
