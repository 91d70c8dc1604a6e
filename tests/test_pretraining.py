"""The starting weights, and the evidence that makes a rare relation's answers findable."""

from dataclasses import replace

import numpy as np
from planted import company, hide

import kenner
from kenner.methods.ensemble import pretraining_graphs, rebuild_weights
from kenner.methods.ensemble.pretrained import pretrained
from kenner.methods.ensemble.ranking.fine_tuning import untuned
from kenner.methods.ensemble.ranking.triple_scorer import feature_names
from kenner.methods.ensemble.sources.base import Batch, Pairs
from kenner.methods.ensemble.sources.embedding.communities import Communities
from kenner.methods.ensemble.sources.embedding.source import Embedding
from kenner.methods.ensemble.sources.embedding.vectors import Vectors
from kenner.methods.ensemble.sources.quantised import Quantised


def test_the_shipped_weights_know_todays_features(model):
    for sources in map(model.method.evidence.feature_set, (True, False)):
        own = {name for name in feature_names(sources) if not name.startswith("attributes.")}
        assert own <= set(pretrained("triple_scorer").names)
        assert own & set(sources.features) <= set(pretrained("ranker").names)


def test_the_shipped_ranker_orders_a_graph_that_it_has_never_seen(model, hidden):
    method, sources = model.method, model.method.evidence.warm
    scorer = untuned(sources.prior_weights, pretrained("ranker"), sources.features)
    ranker = replace(method.learned.warm.ranker, scorer=scorer)
    learned = replace(method.learned, warm=replace(method.learned.warm, ranker=ranker))
    beliefs = replace(model.beliefs, method=replace(method, learned=learned))
    untaught = kenner.Model("default", beliefs, model.report)
    assert untaught.evaluate(hidden).mrr > 0.85 * model.evaluate(hidden).mrr


def test_rebuilding_lowers_the_loss_of_the_prior_weights():
    graph = kenner.read(hide(company())[0])
    task = pretraining_graphs.at_random(graph, np.random.default_rng(0))
    parts = list(rebuild_weights.examples(*task, 0))
    for kind in ("ranker", "triple_scorer"):
        own = [part for part in parts if part.kind == kind]
        _, names, rows = own[0]
        scores = rebuild_weights.pretrain(own).moved_to(rows.features, names)(rows.features)
        assert rows.loss(scores)[0] < rows.loss(0 * scores)[0]


def test_communities_show_through_vectors_that_are_mostly_noise():
    """Member n is of community n % 4. The first twelve back their community's cause."""
    rng, members = np.random.default_rng(0), np.arange(2000)
    facts = [(f"m{n}", "knows", f"m{n + 1}") for n in members[:-1]]
    graph = kenner.read(facts + [(f"m{n}", "backs", f"cause{n % 4}") for n in range(12)])
    numbers = np.array([graph.entities.find(f"m{n}") for n in members])
    causes = np.array([graph.entities.find(f"cause{n}") for n in range(4)], np.int32)
    rows = rng.normal(size=(len(graph.entities), 512))
    rows[numbers] += 0.3 * rng.normal(size=(4, 512))[members % 4]
    rows[:, :4] *= 20  # a few directions, as of an entity's type, hold most of a vector
    vectors = Vectors.trained(Quantised.of(rows), np.ones((4, 512), np.float32), graph.index)
    embedding, asked = Embedding(vectors, graph.index), members[100:300]
    queries = np.column_stack([numbers[asked], 0 * asked + 2 * graph.relations.find("backs")])
    batch = Batch(queries := queries.astype(np.int32), graph.settled(queries))
    scores = Communities(embedding).score(batch)
    assert (np.sort(scores.propose(batch.filtered)[0][:, :4]) == np.sort(causes)).all()

    pairs = Pairs(np.arange(0, 4 * len(asked) + 1, 4), np.tile(causes, len(asked)))

    def share_right(source, feature):
        column = source.score(batch).features(pairs)[:, source.features.index(feature)]
        return np.mean(column.reshape(-1, 4).argmax(axis=1) == asked % 4)

    full = share_right(embedding, "mean_cosine_to_peer")
    assert share_right(Communities(embedding), "mean_peer") > max(full + 0.2, 0.6)


def test_a_relations_prior_over_its_answers_sums_to_one(model):
    index = model.graph.index
    (structure,) = (own for own in model.method.evidence.warm.sources if own.name == "structure")
    everyone = np.arange(index.n_entities)
    for directed in range(index.n_directed):
        uses = index.answer_counts(np.column_stack([everyone, 0 * everyone + (directed ^ 1)]))
        prior = structure.log_prior(np.full(len(uses), directed), uses, index.degrees)
        np.testing.assert_allclose(np.exp(prior).sum(), 1, atol=1e-4)
