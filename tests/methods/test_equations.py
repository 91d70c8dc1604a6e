"""Each embedding against a plain transcription of its paper's equations."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from planted import random_graph
from scipy.special import log_expit, log_softmax, softmax

from kenner.api.methods import method_class
from kenner.learn.adagrad import written_out
from kenner.learn.algebra import as_complex
from kenner.methods.embedding.adagrad import descend_anywhere, descend_on_cpu
from kenner.methods.embedding.comparisons import distance, plain_distance
from kenner.methods.embedding.losses import batch_loss
from kenner.methods.embedding.sampling import Batch, Runs, Sampler
from kenner.methods.ensemble.sources.embedding.batches import TrainingBatch
from kenner.methods.ensemble.sources.embedding.gradient import gradients, room_needed
from kenner.support.settings import parse_settings

GRAPH = random_graph(0)
D = 6
norm = np.linalg.norm


def scrambled(name, **settings):
    """A model with random weights, and those weights."""
    kind = method_class(name)
    own = parse_settings(kind.Settings, {"dimensions": D, "self_answers": True} | settings)
    torch.manual_seed(0)
    model = kind(GRAPH, own).eval()
    for key, part in model.state_dict().items():
        if part.is_floating_point():
            part.copy_(
                torch.rand_like(part) + 0.5 if "var" in key else 0.5 * torch.randn_like(part)
            )
    weights = {key.removesuffix(".weight"): part for key, part in model.weights.items()}
    return model, weights


def unit(vector):
    return vector / norm(vector)


def in_ball(vector):
    return vector / max(norm(vector), 1)


def transe(w, h, r, t):
    return -norm(unit(w["entity"][h]) + w["relation"][r] - unit(w["entity"][t]))


def stranse(w, h, r, t):
    w1, w2 = w["matrix"][2 * r : 2 * r + 2].reshape(2, D, D)
    head, tail = in_ball(w1 @ in_ball(w["entity"][h])), in_ball(w2 @ in_ball(w["entity"][t]))
    return -norm(head + w["relation"][r] - tail, 1)


def itransf(w, h, r, t):
    def projected(entity, side):
        mask = np.isin(np.arange(len(w["concept"])), w["mask"][2 * r + side])
        weights = mask * np.exp(w["preference"][2 * r + side] / 0.25)
        return unit(
            (weights / weights.sum() @ w["concept"]).reshape(D, D) @ unit(w["entity"][entity])
        )

    return -norm(projected(h, 0) + w["relation"][r] - projected(t, 1), 1)


def rotate(w, h, r, t):
    entity, phases = as_complex(w["entity"]), w["relation"][r] * np.pi / ((6 + 2) / D)
    return -np.abs(entity[h] * np.exp(1j * phases) - entity[t]).sum()


def distmult(w, h, directed, t):
    return (w["entity"][h] * w["relation"][directed] * w["entity"][t]).sum()


def complex_(w, h, directed, t):
    entity = as_complex(w["entity"])
    return (entity[h] * as_complex(w["relation"])[directed] * entity[t].conj()).sum().real


def tucker(w, h, directed, t):
    def normalised(x, name):
        standard = (x - w[f"{name}.running_mean"]) / np.sqrt(w[f"{name}.running_var"] + 1e-5)
        return standard * w[name] + w[f"{name}.bias"]

    matrix = sum(
        r * core.reshape(D, D) for r, core in zip(w["relation"][directed], w["core"], strict=True)
    )
    return normalised(normalised(w["entity"][h], "before") @ matrix, "after") @ w["entity"][t]


def mure(w, h, directed, t):
    (*head, head_bias), (*tail, tail_bias) = w["entity"][[h, t]]
    diagonal, translation = np.split(w["relation"][directed], 2)
    return -(norm(diagonal * head - (tail + translation)) ** 2) + head_bias + tail_bias


PLAIN = {"transe": transe, "stranse": stranse, "itransf": itransf, "rotate": rotate}
RECIPROCAL = {"distmult": distmult, "complex": complex_, "tucker": tucker, "mure": mure}


def plain_score(name, weights, asked, directed, answer):
    if name in RECIPROCAL:
        return RECIPROCAL[name](weights, asked, directed, answer)
    head, tail = (answer, asked) if directed % 2 else (asked, answer)
    return PLAIN[name](weights, head, directed // 2, tail)


@pytest.mark.parametrize("name", PLAIN | RECIPROCAL)
def test_scores_follow_the_paper(name):
    model, weights = scrambled(name)
    queries = np.array([(entity, directed) for entity in (0, 5, 11) for directed in range(6)])
    plain = [[plain_score(name, weights, *query, t) for t in range(12)] for query in queries]
    np.testing.assert_allclose(model.scores(queries), plain, atol=1e-4)


def test_expanding_the_square_of_mure_only_renames_its_weights():
    model, weights = scrambled("mure", expanded=True)
    entity, relation = weights["entity"].copy(), weights["relation"].copy()
    entity[:, -1] += np.square(entity[:, :-1]).sum(1)
    relation[:, D:] *= 0.03
    plain = [mure({"entity": entity, "relation": relation}, 5, 3, t) for t in range(12)]
    np.testing.assert_allclose(model.scores(np.array([[5, 3]]))[0], plain, atol=1e-4)


EDGES = np.array([[0, 1, 2], [4, 1, 3], [0, 2, 5], [6, 2, 3]], np.int32)
NEGATIVES, LOG_COUNT = np.array([1, 2, 3, 6], np.int32), np.log([0.5, 0.2, 1.5, 0.7], dtype="f4")


def batch(rows=1):
    asked, directed, answer = EDGES.T.reshape(3, 2, 2)
    runs = Runs(directed[:, 0].astype(int), asked.copy(), answer.copy(), np.ones((2, 2), bool))
    return Batch(runs, np.tile(NEGATIVES, (rows, 1)), np.tile(LOG_COUNT, (rows, 1)))


LOSSES = {
    "softmax": lambda true, wrong, count: -log_softmax([3 * true, *(3 * wrong - count)])[0],
    "margin": lambda true, wrong, _: np.maximum(2 - true + wrong, 0).sum() / (len(NEGATIVES) + 1),
    "adversarial": lambda true, wrong, _: (
        -log_expit(2 + true) - softmax(3 * wrong) @ log_expit(-2 - wrong)
    ),
    "logistic": lambda true, wrong, _: -log_expit(2 + true) - log_expit(-2 - wrong).sum(),
}


@pytest.mark.parametrize("name", ["transe", "stranse"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("filtered", [False, True])
def test_losses_follow_the_papers(name, loss, filtered):
    own = {"margin": 2, "sharpness": 3, "self_negative": True, "filtered": filtered}
    model, weights = scrambled(name, loss=loss, **own)
    model.graph = replace(GRAPH, facts=np.array([[1, 0, 0], [6, 1, 2], [0, 1, 3]], np.int32))
    total, spared = 0, 0
    for asked, directed, answer in EDGES:
        scores = np.array([plain_score(name, weights, asked, directed, t) for t in range(12)])
        drawn = (answer != NEGATIVES) & (asked != NEGATIVES)
        stored = drawn & np.isin(NEGATIVES, model.graph.index.answers(asked, directed))
        drawn, spared = drawn & ~(stored & filtered), spared + stored.sum()
        rivals, log_count = [*NEGATIVES[drawn], asked], np.append(LOG_COUNT[drawn], 0)
        total += LOSSES[loss](scores[answer], scores[rivals], log_count)
    assert spared > 0
    assert batch_loss(model, batch(2 if model.projects else 1)).item() == pytest.approx(total, 1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_each_run_meets_its_own_sample_of_negatives(loss):
    model, _ = scrambled("rotate", loss=loss, filtered=True)
    runs, negatives, log_count = batch(2)
    negatives[1] += 4
    parts = [slice(0, 1), slice(1, 2)]
    alone = [batch_loss(model, Batch(runs.select(n), negatives[n], log_count[n])) for n in parts]
    torch.testing.assert_close(batch_loss(model, Batch(runs, negatives, log_count)), sum(alone))


def test_tucker_starts_with_the_scores_of_its_distmult(monkeypatch):
    start, _ = scrambled("distmult")
    model, _ = scrambled("tucker", warm_up=1, relation_dimensions=D + 2)
    monkeypatch.setattr(model, "warm_start", lambda *_, **__: start)
    model.prepare(None)
    np.testing.assert_allclose(model.scores(EDGES), start.scores(EDGES), atol=1e-4)


def test_the_one_to_all_loss_counts_each_query_once():
    model, weights = scrambled("distmult", loss="one-to-all", smoothing=0.1, penalty=0)
    _, batches = Sampler(GRAPH, model.settings, 4, False).epoch(np.random.default_rng(0))
    total = 0
    for asked, directed in GRAPH.index.queries:
        scores = np.array([distmult(weights, asked, directed, t) for t in range(12)]) - np.log(12)
        labels = 0.9 * np.isin(range(12), GRAPH.index.answers(asked, directed)) + 0.1 / 12
        total -= labels @ log_expit(scores) + (1 - labels) @ log_expit(-scores)
    assert sum(batch_loss(model, one).item() for one in batches) == pytest.approx(total, 1e-4)


def test_relation_prediction_adds_the_surprise_of_the_relation():
    (plain, weights), (both, _) = (scrambled("complex", relation_prediction=w) for w in (0, 2))
    surprise = -sum(
        log_softmax([complex_(weights, h, s, t) for s in range(6)])[r] for h, r, t in EDGES
    )
    added = batch_loss(both, batch()) - batch_loss(plain, batch())
    assert added.item() == pytest.approx(2 * surprise, 1e-4)


def test_the_default_models_kernel_has_the_gradient_of_pytorchs_complex():
    model, weights = scrambled("complex", penalty=0.1, self_answers=False)
    batch_loss(model, batch()).backward()
    asked, directed, answer = np.ascontiguousarray((EDGES + np.array([0, 12, 0])).T, np.int32)
    bundles = TrainingBatch(asked, directed, answer, NEGATIVES, np.arange(5), LOG_COUNT)
    table = np.vstack([weights["entity"], weights["relation"]])
    terms = gradients(table, bundles, 0.1, np.empty((room_needed(bundles), 2 * D), np.float32))
    fast = written_out(table, terms.by_row())
    reference = torch.cat([part.weight.grad.to_dense() for part in (model.entity, model.relation)])
    np.testing.assert_allclose(fast, reference, atol=1e-4)


@pytest.mark.parametrize("kind", ["l1", "moduli"])
@pytest.mark.parametrize("shape", [(3, 5, 70, 8), (1, 300, 500, 64)])  # the second uses threads
def test_the_distance_kernels_equal_plain_tensors(kind, shape):
    g, s, k, w = shape
    torch.manual_seed(0)
    inputs = [torch.randn(g, n, w, requires_grad=True) for n in (s, k)]
    fast, plain = distance(*inputs, kind), plain_distance(*inputs, kind)
    gradient = torch.randn_like(fast)
    torch.testing.assert_close(fast, plain, atol=1e-3, rtol=1e-4)
    gradients = (torch.autograd.grad(result, inputs, gradient) for result in (fast, plain))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("descend", [descend_on_cpu, descend_anywhere])
@pytest.mark.parametrize("sparse", [True, False])
def test_adagrad_equals_pytorchs(descend, sparse):
    torch.manual_seed(0)
    reference = torch.randn(5, 3, requires_grad=True)
    weights, squares = reference.detach().clone(), torch.zeros(5, 3)
    optimiser = torch.optim.Adagrad([reference], lr=0.1, eps=1e-8)
    for rows in ([3, 0, 3], [1, 3, 1]):
        gradient = torch.sparse_coo_tensor([rows], torch.randn(3, 3), (5, 3), check_invariants=True)
        reference.grad = gradient.to_dense()
        optimiser.step()
        descend(weights, squares, gradient if sparse else gradient.to_dense(), 0.1)
    torch.testing.assert_close(weights, reference.detach())


def test_each_concept_is_costed_alone_against_the_same_negatives():
    model, weights = scrambled("itransf", loss="margin", margin=2, concepts=4)
    one = batch()._replace(runs=batch().runs.select(slice(1, 2)))  # step 2: relation 1, forwards
    costs = []
    for concept in range(4):
        own = weights | {"mask": weights["mask"].copy()}
        own["mask"][2] = concept
        pairs = [((h, t), (h, n)) for h, _, t in EDGES[2:] for n in NEGATIVES if n != t]
        pairs += [((h, t), (n, t)) for h, _, t in EDGES[2:] for n in NEGATIVES if n != h]
        gaps = [itransf(own, b[0], 1, b[1]) - itransf(own, a[0], 1, a[1]) for a, b in pairs]
        costs.append(np.maximum(2 + np.array(gaps), 0).sum() / len(NEGATIVES))
    np.testing.assert_allclose(model.concept_costs(one).detach(), costs, rtol=1e-4)
