"""Fitting a feature set's ranker and triple scorer on the folds of held-out facts."""

from dataclasses import dataclass, replace

import numpy as np

from kenner.core.completeness import Completeness
from kenner.evaluation.entity_splits import choose_unseen
from kenner.evaluation.splits import FEWEST_HELD_OUT, Split, small_parts
from kenner.graph.graph import Graph
from kenner.learn.process_group import process_group
from kenner.methods.ensemble import unseen
from kenner.methods.ensemble.building import Builder
from kenner.methods.ensemble.learned import SCORERS, Scorers
from kenner.methods.ensemble.pretrained import pretrained
from kenner.methods.ensemble.ranking.examples import Fold, LikelyMissing
from kenner.methods.ensemble.ranking.ranker_training import fit_ranker
from kenner.methods.ensemble.ranking.triple_classifier import add_classifier
from kenner.methods.ensemble.ranking.triple_scorer_training import fit_triple_scorer
from kenner.methods.ensemble.ranking.unlabelled import QUERIES_A_FACT, gather_unlabelled
from kenner.support.progress import Deadline

_QUERY_CELLS = 4e9  # queries times entities that the ranker's evidence may cost
_WARM_QUERIES, _TEXT_QUERIES = 40_000, 21_000
_DRAWN_QUERIES, _MOST_A_FACT = 7500, 3.5
_COLD_QUERIES = 2600, 5000  # between these, a quarter as many as facts are held out


@dataclass(frozen=True)
class ScorerTrainer:
    graph: Graph
    backwards: np.ndarray
    builder: Builder
    n_held_out: int
    folds: list[Fold]
    about_unseen: list[Fold]  # for the cold ranker alone

    @classmethod
    def of(
        cls, graph: Graph, backwards: np.ndarray, builder: Builder, folds: list[Fold]
    ) -> "ScorerTrainer":
        """With text, a few entities are unseen in each fold, and further folds ask of them."""
        n_held_out, about_unseen = sum(len(fold.held_out) for fold in folds), []
        if folds[0].evidence.texts:
            unknown = [choose_unseen(own.evidence.graph, own.seed) for own in folds]
            about_unseen = list(map(unseen.asked_of_all, folds, unknown))
            folds = list(map(unseen.with_a_few, folds, unknown))
        folds = [with_parts(fold, graph) for fold in folds]
        return cls(graph, backwards, builder, n_held_out, folds, about_unseen)

    @property
    def has_enough(self) -> bool:
        return self.n_held_out >= FEWEST_HELD_OUT

    def fit(self, deadline: Deadline, warm_ones: Scorers | None = None) -> Scorers:
        """The warm scorers; or, given those, the cold ones."""
        warm = warm_ones is None
        known = warm_ones.triple_scorer.completeness if warm_ones else None
        saved = self.builder.stages.once_json(
            "warm" if warm else "cold",
            lambda: SCORERS.dump(self._fit(warm, known, deadline)).contents,
        )
        return SCORERS.load(saved)

    def _fit(self, warm: bool, known: Completeness | None, deadline: Deadline) -> Scorers:
        graph, seed, most = self.graph, self.builder.seed, self._most_queries(warm)
        common = deadline.share(0.8) if len(graph.false) else deadline
        time, sources = common.share(0.3), self.folds[0].evidence.feature_set(warm)
        # With few held-out facts, more draws find the missing ones that calibration must spare.
        a_fact = np.clip(
            _DRAWN_QUERIES * warm / max(self.n_held_out, 1), QUERIES_A_FACT, _MOST_A_FACT
        )
        rows = gather_unlabelled(
            self.folds,
            graph,
            self.backwards,
            warm,
            most * 3 // 8,
            seed,
            time.share(0.6),
            a_fact,
        )
        triple_scorer, likely = fit_triple_scorer(
            rows, sources, pretrained("triple_scorer"), graph, known, seed, time
        )
        del rows
        likely = LikelyMissing(**process_group().broadcast(vars(likely)))
        asked = [
            replace(own, missing=likely, parts=tuple(replace(p, missing=likely) for p in own.parts))
            for own in (self.folds if warm else self.folds + self.about_unseen)
        ]
        rate = self._rate(triple_scorer.completeness)
        ranker = fit_ranker(asked, warm, most, rate, seed, common, pretrained("ranker"))
        if not self.has_enough:
            return Scorers(
                replace(ranker, calibration=None), replace(triple_scorer, calibration=None)
            )
        if len(graph.false) and process_group().leads:
            triple_scorer = add_classifier(
                triple_scorer, self.folds, self.backwards, warm, graph.false, seed, deadline
            )
        return Scorers(ranker, triple_scorer)

    def _rate(self, completeness: Completeness | None) -> float:
        """A fold's query lacks held-out answers and missing ones, but a user's only the latter."""
        if completeness is None:
            return 0.0
        missing = np.average(completeness.share, weights=completeness.n_facts)
        held_out = self.n_held_out / len(self.folds) / len(self.graph.facts)
        return float(held_out * missing / (held_out + missing))

    def _most_queries(self, warm: bool) -> int:
        cold = _TEXT_QUERIES if self.about_unseen else np.clip(self.n_held_out / 4, *_COLD_QUERIES)
        most = _WARM_QUERIES if warm else cold
        least = 0.4 if self.folds[0].evidence.feature_set(warm).listed else 0.15
        affordable = _QUERY_CELLS / len(self.graph.entities) / _WARM_QUERIES
        return int(most * np.clip(affordable, least, 1))


def with_parts(fold: Fold, graph: Graph) -> Fold:
    """The costly evidence is still trained once; what is counted when asked sees each part."""
    rest = Split(fold.evidence.graph, fold.held_out)
    parts = (
        replace(fold, evidence=replace(fold.evidence, graph=own.graph), held_out=own.held_out)
        for own in small_parts(rest, graph, fold.seed)
    )
    return replace(fold, parts=tuple(parts))
