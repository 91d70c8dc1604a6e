from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import logit

import kenner
from kenner.api.model import FitReport
from kenner.core.beliefs import Beliefs
from kenner.core.contract import Assessment
from kenner.core.rows import best_first
from kenner.evaluation.link_prediction import reliability
from kenner.evaluation.metrics import mean_interval
from kenner.graph.facts import forward_edges


@dataclass
class Fixed:
    """A method that scores each entity alike for every question."""

    graph: kenner.Graph
    row: np.ndarray

    def rank(self, questions, allowed):
        return np.tile(self.row.astype(float), (len(questions), 1))

    def answer_shares(self, question, scores, answers):
        return np.full(len(answers), 0.25)

    edges = staticmethod(forward_edges)

    def assess(self, facts):
        """The row holds the probabilities, if as much is missing as is stored."""
        return Assessment(self.row[facts[:, 2]], logit(self.row[facts[:, 2]]))


def fixed(source, scores=None, default=0.0):
    graph = kenner.read(source)
    row = np.array([(scores or {}).get(name, default) for name in graph.entities.ids])
    return kenner.Model("fixed", Beliefs(Fixed(graph, row), missing=1), FitReport(0, 0))


def test_equal_scores_get_the_middle_rank(cases):
    result = fixed(cases / "ties/train.tsv").evaluate(cases / "ties/test.tsv")
    assert (result.questions, result.mr, result.mrr) == (4, 5, pytest.approx(0.2))
    assert result.hits == {1: 0, 3: 0, 10: 1}


def test_one_wrong_entity_ahead_of_a_tie(cases):
    result = fixed(cases / "ties/train.tsv", {"p1": 1}).evaluate(cases / "ties")
    assert (result.mr, result.mrr) == (5.5, pytest.approx(0.1818, abs=1e-4))


def test_nan_is_refused(cases):
    with pytest.raises(kenner.KennerError, match="NaN"):
        fixed(cases / "ties/train.tsv", default=np.nan).evaluate(cases / "ties/test.tsv")


def test_known_ignored_and_other_test_answers_are_filtered():
    train = [("q", "r", "a"), ("b", "s", "c"), ("d", "s", "e")]
    model = fixed(train, {"a": 6, "b": 5, "c": 4, "d": 3, "e": 2, "q": 9})
    test = [("q", "r", "c"), ("q", "r", "e")]
    # Heads rank 1. Tails: c behind q and b; e behind q, b and d.
    assert model.evaluate(test).mr == (1 + 1 + 3 + 4) / 4
    assert model.evaluate(test, ignore=[("q", "r", "b")]).mr == (1 + 1 + 2 + 3) / 4
    # c may not be offered, so it is a miss: one past the three that may.
    assert model.evaluate(test, among=["q", "d", "e"]).mr == (1 + 1 + 4 + 3) / 4


def test_test_facts_that_were_trained_on_are_reported_and_left_out(cases, caplog):
    model = fixed(cases / "repeated-facts/train.tsv")
    result = model.evaluate(cases / "repeated-facts/test.tsv")
    assert (result.already_known, result.facts, result.questions) == (2, 2, 4)
    assert "already holds are left out: 2" in caplog.text
    with pytest.raises(kenner.KennerError, match="every test fact"):
        model.evaluate(cases / "repeated-facts/train.tsv")


def test_unseen_names_count_as_misses(cases, caplog):
    result = fixed(cases / "unseen-names/train.tsv").evaluate(cases / "unseen-names/test.tsv")
    assert (result.facts, result.unseen, result.questions, result.hits[10]) == (2, 3, 10, 0.4)
    assert "count as misses: 3" in caplog.text
    assert dict(result.by_relation.select("relation", "questions").rows()) == {
        "eats": 4,
        "lives_in": 4,
        "avoids": 2,
    }


def test_only_unseen_names_give_zero(cases):
    assert fixed(cases / "ties/train.tsv").evaluate([("x", "faces", "y")]).mrr == 0


def test_accuracy_and_f1_against_false_facts():
    model = fixed(
        [("q", "r", "z"), ("a", "s", "b"), ("c", "s", "d")], {"a": 0.9, "b": 0.2, "c": 0.6}
    )
    true, false = [("q", "r", "a"), ("q", "r", "b")], [("q", "r", end) for end in "cdq"]
    figures = model.evaluate(true, false=false).classification
    assert figures == {"accuracy": 0.6, "precision": 0.5, "recall": 0.5, "f1": 0.5}


def test_reliability_bins_hold_equal_counts():
    bins = reliability(np.arange(100)[::-1] / 100, np.arange(100) < 25)
    assert bins["count"].to_list() == [10] * 10
    assert bins["share_true"].to_list() == [0] * 7 + [0.5, 1, 1]
    assert bins["probability"][0] == pytest.approx(0.045)


def test_calibration_error_is_the_mean_gap():
    model = fixed([("a", "r", "b"), ("c", "s", "d")], {"c": 1})
    # The first answer is always c, at 0.25: right for (a, r, ?) and wrong for (?, r, c).
    assert model.evaluate([("a", "r", "c")]).calibration_error == (0.75 + 0.25) / 2


def test_a_command_that_the_method_lacks_says_so(cases):
    with pytest.raises(kenner.KennerError, match="cannot list rules"):
        fixed(cases / "ties/train.tsv").rules()


@pytest.mark.parametrize("length", [7, 50_000])
def test_the_best_of_a_row_are_those_of_a_stable_sort(length):
    scores = np.random.default_rng(0).integers(length // 3, size=length).astype(float)
    scores[::2], scores[-1] = -np.inf, length
    assert best_first(scores, 3).tolist() == np.argsort(-scores, kind="stable")[:3].tolist()


def test_the_interval_covers_the_mean_as_often_as_it_says_when_answers_share_queries():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        queries = np.repeat(np.arange(150), rng.integers(1, 9, 150))
        low, high = mean_interval(rng.random(150)[queries], queries)
        covered += low < 0.5 < high
    assert 0.92 < covered / 400 < 0.98
    assert mean_interval(np.ones(30), np.arange(30)) == (0.9, 1)


def test_the_mirror_of_an_undirected_test_fact_is_no_wrong_answer():
    graph = kenner.read([("q", "r", "a"), ("b", "r", "c")], undirected=True)
    row = np.array([{"b": 3, "c": 2}.get(name, 0) for name in graph.entities.ids])
    model = kenner.Model("fixed", Beliefs(Fixed(graph, row), missing=1), FitReport(0, 0))
    # Of q, c would rank behind b. Of b, q is behind b itself and ties with a.
    assert model.evaluate([("q", "r", "c"), ("b", "r", "q")], tails_only=True).mr == (1 + 2.5) / 2


def test_ignoring_the_test_facts_themselves_changes_nothing():
    model, test = fixed([("q", "r", "a"), ("b", "r", "c")], {"c": 1}), [("q", "r", "c")]
    plain, ignoring = model.evaluate(test), model.evaluate(test, ignore=test)
    assert (ignoring.mr, ignoring.calibration_error) == (plain.mr, plain.calibration_error)
