from collections import Counter

import numpy as np
import pytest
import torch
from planted import careers, company, random_graph

import kenner
from kenner.core.contract import FitRequest
from kenner.learn.checkpoint import Checkpoint
from kenner.methods.embedding import trainer
from kenner.methods.embedding.sampling import Sampler
from kenner.methods.embedding.settings import Training
from kenner.methods.transe import TransE, TransESettings
from kenner.support import extras


def drawn(graph, **settings):
    sampler = Sampler(graph, Training(**settings), run=8, own_negatives=False)
    return list(sampler.epoch(np.random.default_rng(0))[1])


def test_an_epoch_holds_each_edge_once():
    graph = random_graph(0)
    edges = Counter(
        (asked, directed, answer)
        for runs, *_ in drawn(graph, batch=16)
        for directed, *run in zip(*runs, strict=True)
        for asked, answer, real in zip(*run, strict=True)
        if real
    )
    assert set(edges.values()) == {1}
    assert len(edges) == 2 * len(graph.facts)
    assert graph.index.holds(np.array([*edges])).all()


def test_bernoulli_sampling_corrupts_the_end_with_fewer_answers():
    graph = kenner.read([(f"city{p % 100}", "has", f"p{p}") for p in range(900)])
    asked = Counter()
    for runs, *_ in drawn(graph, bernoulli=True):
        asked.update(np.repeat(runs.directed, runs.real.sum(axis=1)).tolist())
    assert asked.total() == 900
    assert asked[1] / 900 == pytest.approx(9 / (9 + 1), abs=0.03)  # tph / (tph + hpt)


def test_subsampling_keeps_the_facts_of_a_query_by_the_root_of_their_number():
    graph = kenner.read([(f"city{p % 100}", "has", f"p{p}") for p in range(1200)])
    asked = Counter()
    for runs, negatives, _ in drawn(graph, subsampling=True, samples=4, batch=64, negatives=5):
        asked.update(np.repeat(runs.directed, runs.real.sum(axis=1)).tolist())
        assert len(negatives) == np.gcd(4, len(runs.directed))
    assert asked[1] == 1200 and asked[0] / 1200 == pytest.approx((3 / 12) ** 0.5, abs=0.04)


def test_domain_sampling_draws_from_the_relations_answers_at_the_papers_rate():
    facts = [(f"a{n}", "pairs", f"b{n}") for n in range(300)]
    graph = kenner.read(facts + [(f"c{n}", "other", f"d{n}") for n in range(1200)])
    directed, tails = 2 * graph.relations.find("pairs"), graph.facts[graph.facts[:, 1] == 1, 2]
    batches = drawn(graph, sampling="domain", negatives=200)
    negatives = np.concatenate([own[runs.directed == directed] for runs, own, _ in batches])
    rate = 0.001 * 300 * 300 / 300
    assert np.isin(negatives, tails).mean() == pytest.approx(rate + (1 - rate) * 0.1, abs=0.02)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        (
            "transe",
            {"loss": "margin", "norm": "l1", "margin": 4, "sampling": "uniform", "bernoulli": True},
        ),
        ("rotate", {"loss": "adversarial", "filtered": True, "samples": 4, "subsampling": True}),
        ("tucker", {"warm_up": 0.5}),
        ("tucker", {"loss": "one-to-all", "margin": 0}),
        ("mure", {"loss": "logistic", "negatives": 50}),
        ("itransf", {"attention": "dense", "sampling": "domain"}),
        ("itransf", {"attention": "dense-l1"}),
        ("itransf", {"attention": "sparse-coding"}),
        ("rnnlogic", {"embedding": True, "rounds": 1, "rules": 30}),
        ("deeppath", {"finder": "walks"}),
    ],
)
def test_the_papers_options_and_baselines_recover_a_planted_rule(method, settings, kept, hidden):
    model = kenner.fit(kept, method=method, settings=settings)
    assert model.evaluate([fact for fact in hidden if fact[1] == "works_in"]).mrr > 0.5


@pytest.mark.parametrize(
    ("method", "facts", "query", "settings"),
    [
        ("itransf", company(), ("p7", "likes"), {"epochs": 6}),
        (
            "xerte",
            careers(people=15, years=range(2000, 2006)),
            ("p7", "lives_in"),
            {"epochs": 4, "width": 16},
        ),
    ],
)
def test_a_killed_training_resumes_to_the_same_model(
    method, facts, query, settings, tmp_path, monkeypatch, caplog
):
    how = {"method": method, "settings": settings, "checkpoint": tmp_path / "progress"}
    write = Checkpoint.write

    def write_and_die(self, progress, tensors):
        write(self, progress, tensors)
        if self.path and progress["epoch"] == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "write", write_and_die)
        kenner.fit(facts, **how)
    resumed, whole = kenner.fit(facts, **how), kenner.fit(facts, **how | {"checkpoint": None})
    assert "Resuming after epoch 2" in caplog.text
    assert resumed.predict(*query).equals(whole.predict(*query))
    with pytest.raises(kenner.KennerError, match="not from this method"):
        kenner.fit(facts, seed=1, **how)


def test_a_checkpoint_never_replaces_another_file(kept, tsv):
    path = tsv("facts.tsv", kept)
    before = path.read_bytes()
    with pytest.raises(kenner.KennerError, match="not a whole checkpoint"):
        kenner.fit(path, method="transe", checkpoint=path)
    assert path.read_bytes() == before


def test_training_stops_early_and_keeps_the_best_weights():
    model, seen = TransE(random_graph(0), TransESettings(epochs=6, patience=2)), []

    def measure():
        seen.append(model.entity.weight.detach().clone())
        return [0.3, 0.5, 0.4, 0.2, 0.9][len(seen) - 1]

    trainer.train(model, FitRequest(), measure)
    assert len(seen) == 4
    assert torch.equal(model.entity.weight, seen[1])


def test_an_entity_is_not_its_own_answer_unless_the_relation_has_loops():
    pairs = [(f"a{n}", f"b{n}") for n in range(40)]
    facts = [(h, "married", t) for a, b in pairs for h, t in ((a, b), (b, a))]
    for settings, more, expected in (
        ({}, [], False),
        ({"self_answers": True}, [], True),
        ({}, [("a9", "married", "a9")], True),
    ):
        model = kenner.fit(facts + more, method="transe", settings=settings)
        assert (model.predict("a1", "married")["entity"][0] == "a1") == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "transf"], "Choose from: default, transe, stranse"),
        (["--method", "rotate", "--set", "gamma=3"], "unknown setting 'gamma'. Choose from: batch"),
        (["--method", "mure", "--set", "loss=hinge"], "one of: softmax, margin"),
        (["--method", "mure", "--set", "dimensions=0"], "whole number from 1 to 10,000"),
        (["--method", "mure", "--set", "rate=nan"], "cannot be 'nan'"),
        (["--method", "distmult", "--set", "rate=1e20"], "training diverged"),
        (["--method", "transe", "--device", "abacus"], "--device abacus cannot be used"),
        (["--method", "deeppath", "--set", "relations=work_in"], "Nearest: 'works_in'"),
        (["--method", "xerte"], "needs facts from at least two times"),
        (["--set", "rate=3"], "unknown setting"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_model(cli, tsv, kept, tmp_path, arguments, message):
    run = cli("fit", tsv("facts.tsv", kept), "-o", tmp_path / "m.kenner", *arguments)
    assert (run.status, (tmp_path / "m.kenner").exists()) == (2, False)
    assert message in run.err


def test_a_missing_extra_gives_the_install_command(kept, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    with pytest.raises(kenner.KennerError, match=r'pip install "\.\[neural\]"'):
        kenner.fit(kept, method="transe")


@pytest.mark.parametrize("method", ["tucker", "itransf", "deeppath", "rnnlogic"])
def test_a_tiny_graph_is_ranked_without_probabilities(method):
    settings = {"deeppath": {"episodes": 25}, "rnnlogic": {"rounds": 1}}.get(method)
    model = kenner.fit(
        [("a", "r", "b"), ("b", "r", "c"), ("a", "s", "c")], method=method, settings=settings
    )
    answers = model.predict("a", "r")
    assert (answers.height, answers["probability"].count(), model.report.mrr) == (2, 0, None)
