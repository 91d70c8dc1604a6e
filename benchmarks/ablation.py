"""What each source of evidence adds, on a sample of test queries.

The fitted model's evidence is gathered once. For each row, only the ranker's perceptrons are fitted
again, without one source's features; the candidates stay those of all sources.
"""

from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
from harness import table

import kenner
from kenner.evaluation.metrics import mean_reciprocal_rank
from kenner.evaluation.ranks import fair_ranks
from kenner.graph.facts import fully_named, no_facts
from kenner.learn.losses import RankingExamples
from kenner.methods.ensemble.pretrained import pretrained
from kenner.methods.ensemble.ranking.examples import LEARN, Fold, ranking_examples
from kenner.methods.ensemble.ranking.fine_tuning import FineTuning
from kenner.methods.ensemble.ranking.ranker_training import SCHEDULE, fit_linear, gather
from kenner.methods.ensemble.sources import structure
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import Deadline

GRAPH, QUERIES = "fb15k-237", 6000
KEPT = ("embedding.is_rest", "structure.step")  # they say which row this is, and are no evidence


class Trial:
    def __init__(self, evidence, test):
        graph, self.feature_set = evidence.graph, evidence.warm
        blind = replace(evidence, graph=replace(graph, valid=no_facts()))
        self.learning = gather([Fold(blind, graph.valid, 0)], True, 10**6, 0, Deadline())[LEARN]
        testing = Fold(evidence, test, 0)
        queries = testing.covered(True, testing.queries)[:QUERIES]
        parts = slices(len(queries), self.feature_set.batch_size)
        examples = parallel_map(
            lambda part: ranking_examples(testing, True, queries[part], None), parts
        )
        self.testing = RankingExamples.joined(list(examples))

    def mrr(self, *without):
        """An answer that was no candidate counts as a miss."""
        names = self.feature_set.features
        kept = tuple(n for n in names if n in KEPT or n.partition(".")[0] not in without)
        learning, testing = (
            replace(rows, features=rows.features.take([names.index(n) for n in kept], axis=1))
            for rows in (self.learning, self.testing)
        )
        prior_weights = {
            name: weight for name, weight in self.feature_set.prior_weights.items() if name in kept
        }
        linear = partial(fit_linear, prior_weights, kept)
        tuning = FineTuning(pretrained("ranker"), kept, learning, linear)
        scores = tuning.tuned(slice(None), SCHEDULE, 0, Deadline())(testing.features, kept)
        ranks, first = [], testing.first
        for own in map(slice, first[:-1], first[1:]):
            real, true = ~testing.is_rest[own], testing.wanted[own] > 0
            if (real & true).any():
                ranks.append(fair_ranks(scores[own][real & true], scores[own][real & ~true]))
        ranks.append(np.full(int(testing.wanted[testing.is_rest].sum()), np.inf))
        return mean_reciprocal_rank(np.concatenate(ranks))


def _standard(bench):
    evidence = kenner.load(bench.standard(GRAPH).path).method.evidence
    test = evidence.graph.number(bench.facts(GRAPH, "test"))
    return evidence, test[fully_named(test)]


def ablation(bench):
    trial = Trial(*_standard(bench))
    sources = [(), *((source.name,) for source in trial.feature_set.sources)]
    rows = ({"without": " ".join(own) or "nothing", "mrr": trial.mrr(*own)} for own in sources)
    table(f"Evidence on {GRAPH}", rows)


def direct_links(bench):
    """Without one-hop rules and the random walk, no feature counts the links between two ends.

    The path network can still sense one, by a walk that passes through the candidate and returns.
    """
    evidence, test = _standard(bench)
    longer = evidence.book.select(np.flatnonzero(evidence.book.length > 1))
    with mock.patch.object(structure, "_walk_randomly", lambda *_: None):
        trial = Trial(replace(evidence, book=longer), test)
    table(
        f"{GRAPH} without direct links",
        [{"mrr": trial.mrr(), "nor path network": trial.mrr("flows")}],
    )
