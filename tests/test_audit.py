"""The chance that a stored fact is true, given that someone stored it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from planted import company
from scipy.optimize import approx_fprime

import kenner
from kenner.curation.auditing import doubts, rates
from kenner.curation.auditing.blame import shared_out
from kenner.curation.auditing.conflicts import with_breaches
from kenner.curation.auditing.features import Features, places_of, turned_round
from kenner.curation.auditing.slips import KINDS, Planter
from kenner.curation.auditing.texts import Texts
from kenner.graph.checking.checker import Checker
from kenner.graph.constraint import MAX_COUNT, SHAPES, Constraint, Step
from kenner.graph.facts import among, both_ways, distinct

ROLES = "head", "relation", "tail"


@pytest.fixture(autouse=True)
def few_copies(monkeypatch):
    monkeypatch.setattr(doubts, "_MOST_COPIES", 8)


@pytest.fixture
def mistaken(model):
    """With a table of orders, twelve of which have another customer's cell; and the right facts."""
    columns = "customer", "street", "postcode", "town", "phone", "region"
    facts = [(f"o{n}", own, f"{own}{n % 25}") for n in range(300) for own in columns]
    right = [facts[6 * n + n % 6] for n in range(12)]
    wrong = [(order, own, f"{own}{int(order[1:]) + 7}") for order, own, _ in right]
    model.update([fact for fact in facts if fact not in right] + wrong)
    return model, dict(zip(wrong, right, strict=True))


def features_of(graph):
    return Features(graph, Texts(graph.entities), np.random.default_rng(0))


def test_a_clean_graph_is_believed(model):
    found = model.audit(top=10**6)
    assert found["probability"].min() > 0.5
    assert found["probability"].is_sorted()
    assert found["probability"].median() > 0.99
    assert found["known"].all()


def test_slips_are_found_corrected_and_explained(mistaken):
    model, meant = mistaken
    found = model.audit(top=len(meant), why=True)
    assert set(found.select(ROLES).rows()) == set(meant)
    assert found["probability"].mean() < 0.4
    for *fact, instead, reasons in found.select(*ROLES, "instead", "reasons").rows():
        assert tuple(instead[role] for role in ROLES) == meant[*fact]
        assert {"slip", "alternative"} <= {why["kind"] for why in reasons}
        assert all(fact not in why["facts"] for why in reasons)
    assert model.audit(top=2).equals(found.head(2).drop("reasons"))


def test_a_printed_correction_shows_its_chance(mistaken, cli, tmp_path):
    model, _ = mistaken
    model.save(path := tmp_path / "orders.kenner")
    (instead,) = model.audit(top=1)["instead"]
    printed = " ".join(cli("audit", path, "--top", 1).out.split())
    assert "perhaps instead" in printed
    assert f"{instead['tail']} ({min(int(100 * instead['share']), 99)}%)" in printed


def test_verdicts_leave_the_list_and_move_the_rest(mistaken):
    model, meant = mistaken
    judged, others = [*meant][:10], [*meant][10:]

    def chance(verdict):
        rows = pl.DataFrame(judged, ROLES, orient="row").with_columns(verdict=pl.lit(verdict))
        found = model.audit(top=10**6, decisions=rows)
        chances = dict(zip(found.select(ROLES).rows(), found["probability"], strict=True))
        assert not chances.keys() & judged
        return np.mean([chances[fact] for fact in others])

    assert chance("rejected") + 0.3 < chance("accepted")


def test_decisions_need_verdicts(model, kept):
    with pytest.raises(kenner.KennerError, match="no verdict"):
        model.audit(decisions=kept[:3])


def test_removing_the_worst_does_not_make_the_rest_look_clean(mistaken):
    model, meant = mistaken
    model.update(false=[*meant][:11])
    assert model.beliefs.decisions.is_removal.sum() == 11
    first = model.audit(top=1)
    assert first.select(ROLES).row(0) == [*meant][11]
    assert first["probability"][0] < 0.5


def test_a_published_method_is_audited_too(fitted, model):
    assert (
        kenner.load(fitted("distmult")).audit()["probability"].equals(model.audit()["probability"])
    )


def test_a_tiny_graph_gets_no_probabilities(model, kept):
    model.update(retract=kept[40:])
    found = model.audit(why=True)
    assert found["probability"].null_count() == found["instead"].null_count() == found.height == 20


def test_counts_leave_the_source_out():
    graph = kenner.read(company()[:150])
    atoms, index, edges = features_of(graph).atoms, graph.index, both_ways(graph.facts[::7])
    (counts,) = atoms.counts(places_of(index, edges))
    for row, atom, *found in zip(*counts[:6], strict=True):
        source, directed, target = edges[row]
        given = [index.answers(own, directed) for own in atoms.holders(atom) if own != source]
        plain = len(given), sum(map(np.any, (own >= 0 for own in given))), sum(map(len, given))
        assert found == [*plain, sum(target in own for own in given)]


def test_features_turn_round_with_the_facts():
    graph = kenner.read(company()[:200])
    backward = replace(graph, facts=distinct(graph.facts[:, ::-1]))
    own = features_of(graph).in_copy(graph.facts, graph.facts)
    turned = features_of(backward).in_copy(backward.facts, graph.facts[:, ::-1].copy())
    assert np.isclose(own[:, turned_round()], turned, atol=1e-3).mean() > 0.99


def test_planted_slips_are_new_and_keep_an_undirected_graph_so():
    graph = kenner.read(company(), undirected=True)
    planter = Planter(graph, Texts(graph.entities), np.random.default_rng(0))
    for copy in planter.copies(0.1, 3):
        assert len(among(copy.slips, copy.facts)) == len(copy.slips) > 0
        assert not len(among(copy.slips, graph.facts))
        assert np.array_equal(distinct(copy.facts[:, ::-1]), copy.facts)


def mixture(rng, rate, weak=False):
    """Stored and planted examples of the first kind, whose log ratio is exactly right."""
    n, n_wrong, n_planted = 20_000, int(20_000 * rate), 4000
    doubt = np.append(rng.normal(-4.5, 3, n), rng.normal(4.5, 3, n_wrong + n_planted))
    log_ratios = np.column_stack([doubt, np.full((len(doubt), KINDS - 1), -30)])
    strength = rng.random(len(doubt))
    strength[n : n + n_wrong] **= 4 if weak else 1
    standing = np.repeat([rates.STORED, rates.PLANTED], [n + n_wrong, n_planted])
    examples = rates.Examples(log_ratios, np.zeros(len(doubt), int), strength, standing)
    return examples.select(standing == rates.STORED), rates.Rates(examples, 1, n_planted / n)


@pytest.mark.parametrize("rate", [0, 0.01, 0.05])
def test_the_rate_of_errors_is_recovered(rate):
    stored, fitted = mixture(np.random.default_rng(0), rate)
    odds = fitted.odds(stored).sum(axis=1)
    assert (odds / (1 + odds)).mean() == pytest.approx(rate, rel=0.25, abs=0.001)


@pytest.mark.parametrize("weak", [False, True])
def test_confidences_count_only_if_slips_have_low_ones(weak):
    stored, fitted = mixture(np.random.default_rng(0), 0.03, weak)
    low, high = fitted.odds(stored.select([0, 0])._replace(strength=np.array([0.1, 0.9])))[:, 0]
    assert low / high > 5 if weak else 0.6 < low / high < 1.7


def test_the_gradient_of_the_rates_is_right():
    rng = np.random.default_rng(0)
    own = rng.normal(2, 2, (30, KINDS)), rng.integers(2, size=30), rng.random(30), np.ones(30)
    terms = rates._Terms(rates.Examples(*own), 2)
    point, (by_true, by_wrong) = rng.normal(size=len(terms.start)), rng.normal(size=(2, 30))

    def value(weights):
        true, slips = terms.densities(weights)
        return true @ by_true + slips.sum(axis=1) @ by_wrong

    found = terms.gradient(terms.densities(point), by_true, by_wrong)
    assert found == pytest.approx(approx_fprime(point, value), abs=1e-5)


@pytest.fixture
def births():
    return kenner.read([("a", "born_in", "x"), ("a", "born_in", "y"), ("b", "born_in", "z")])


def test_two_rival_values_share_the_doubt(births):
    odds = shared_out(births, np.array([300.0, 100, 9]), lambda _, rows: np.zeros(len(rows)))
    assert odds / (1 + odds) == pytest.approx([0.75, 0.25, 0.9], abs=0.01)


def test_a_broken_shape_blames_the_more_doubted_fact(births):
    step = (Step("born_in"),)
    checker = Checker.of(births, [Constraint(MAX_COUNT, having=step, path=step, source=SHAPES)])
    wrong = with_breaches(checker, births.facts, np.array([0.004, 0.001, 0.01]))
    assert wrong == pytest.approx([0.76, 0.19, 0.01])


def test_a_symmetric_fact_is_one_row(model):
    pairs = [(f"p{n}", f"p{n + 1}") for n in range(0, 40, 2)]
    model.update([(a, "married", b) for pair in pairs for a, b in (pair, pair[::-1])])
    assert model.audit("married", top=100).height == len(pairs)
