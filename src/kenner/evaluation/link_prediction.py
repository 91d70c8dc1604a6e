"""Measuring a model on test facts: filtered ranks in both directions, and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

from kenner.core.beliefs import Beliefs
from kenner.core.contract import classifies
from kenner.core.rows import by_relation
from kenner.evaluation.metrics import (
    HITS,
    calibration_error,
    classification_metrics,
    mean_reciprocal_rank,
    rank_metrics,
    reliability,
)
from kenner.evaluation.protocols import TargetFiltered, rank_in_batches
from kenner.evaluation.ranks import Ranked, rank_answers
from kenner.graph.facts import distinct, fully_named, without
from kenner.graph.graph import Graph
from kenner.graph.patterns import MOSTLY
from kenner.support.errors import InputError
from kenner.support.progress import notify


class Protocol(NamedTuple):
    """Departures from ranking both ends of every test fact against all entities."""

    tails_only: bool = False
    target_filtering: bool = False  # offer only entities that already answer the relation
    in_batch: int | None = None  # offer only the answers of so many test facts


@dataclass(frozen=True)
class Figures:
    mrr: float
    mr: float
    hits: dict[int, float]
    questions: int  # rankings: two for each test fact that the model does not already know
    facts: int  # distinct test facts whose names the model knows, and that it does not hold
    unseen: int  # test facts with an unknown name, counted as misses
    already_known: int  # test facts that the model holds, left out
    by_relation: pl.DataFrame
    # Of each distinct query's first answer, in bins of equal count; empty if uncalibrated.
    reliability: pl.DataFrame
    # With false facts: `accuracy`, `precision`, `recall` and `f1` at probability 0.5.
    classification: dict[str, float] | None = None
    given_away: int = 0  # test facts whose mirror or inverse the model holds
    mrr_without_given_away: float | None = None  # None if there are none, or no others

    @property
    def calibration_error(self) -> float | None:
        return calibration_error(self.reliability)

    def to_dict(self) -> dict[str, Any]:
        return {
            "mrr": self.mrr,
            "mr": self.mr,
            **{f"hits@{k}": share for k, share in self.hits.items()},
            "questions": self.questions,
            "facts": self.facts,
            "unseen": self.unseen,
            "already_known": self.already_known,
            "given_away": self.given_away,
            "mrr_without_given_away": self.mrr_without_given_away,
            "calibration_error": self.calibration_error,
            **(self.classification or {}),
            "reliability": self.reliability.to_dicts(),
            "by_relation": self.by_relation.to_dicts(),
        }


def evaluate(
    beliefs: Beliefs,
    rows: pl.DataFrame,
    *,
    allowed: np.ndarray | None,
    ignored: pl.DataFrame | None,
    false: pl.DataFrame | None,
    protocol: Protocol,
) -> Figures:
    method, graph = beliefs.method, beliefs.graph
    named, unseen = _number(graph, rows)
    facts = without(named, graph.known)
    truth = graph.index_of(facts)
    # In an undirected relation, the mirror of a true fact is no wrong answer.
    also_true = facts if ignored is None else distinct(facts, _number(graph, ignored)[0])
    filtered = graph.index_of(without(distinct(graph.with_mirrors(also_true)), facts))
    queries = truth.queries[by_relation(truth.queries)]
    ranker = TargetFiltered(method) if protocol.target_filtering else method
    if protocol.in_batch is None:
        queries = queries[queries[:, 1] % 2 == 0] if protocol.tails_only else queries
        outcomes = list(rank_answers(ranker, truth, queries, allowed, filtered))
    elif protocol.in_batch < 2 or allowed is not None or ignored is not None:
        raise InputError("--in-batch must be at least 2, and takes no --among, --type or --ignore.")
    else:
        size, tails_only = protocol.in_batch, protocol.tails_only
        outcomes = list(rank_in_batches(ranker, facts, truth, size, tails_only))
    counts = len(facts), len(named) - len(facts)
    result = summarise(graph, outcomes, unseen, *counts, allowed, 1 if protocol.tails_only else 2)
    if len(given := facts[graph.patterns.has_twin(facts, MOSTLY, graph.index)]):
        twins, misses = (
            graph.index_of(given),
            result.questions - sum(len(o.ranks) for o in outcomes),
        )
        others = [
            o.ranks[~np.isin(o.answers, twins.answers(o.entity, o.directed))] for o in outcomes
        ]
        ranks = np.concatenate([*others, np.full(misses, np.inf)])
        mrr = mean_reciprocal_rank(ranks) if len(ranks) else None
        result = replace(result, given_away=len(given), mrr_without_given_away=mrr)
    if false is None:
        return result
    return replace(result, classification=_classify(beliefs, facts, unseen.height, false))


def summarise(
    graph: Graph,
    outcomes: Sequence[Ranked],
    unseen: pl.DataFrame,
    n_facts: int,
    already_known: int,
    allowed: np.ndarray | None,
    ends: int = 2,
) -> Figures:
    """From the rankings of `n_facts` test facts, and the test rows that have an unknown name."""
    if already_known:
        notify(f"Test facts that the model already holds are left out: {already_known:,}.")
    if unseen.height:
        notify(
            f"Test facts with a name that the model does not know count as misses: "
            f"{unseen.height:,}. Test facts with known names only: {n_facts:,}."
        )
    if not n_facts + unseen.height:
        raise InputError("the model already holds every test fact. Test on facts kept from `fit`.")
    ranks = _rank_table(graph, outcomes, pl.concat([unseen] * ends))
    worst = (len(graph.entities) if allowed is None else int(allowed.sum())) + 1
    totals = rank_metrics(ranks["rank"].to_numpy(), worst)
    by_relation = [
        {"relation": relation, "label": label, "questions": own.height}
        | rank_metrics(own["rank"].to_numpy(), worst)
        for (relation, label), own in ranks.group_by("relation", "label")
    ]
    return Figures(
        mrr=totals["mrr"],
        mr=totals["mr"],
        hits={k: totals[f"hits@{k}"] for k in HITS},
        questions=ranks.height,
        facts=n_facts,
        unseen=unseen.height,
        already_known=already_known,
        by_relation=pl.DataFrame(by_relation).sort(
            "questions", "relation", descending=[True, False]
        ),
        reliability=reliability(
            np.array([outcome.first_probability for outcome in outcomes]),
            np.array([outcome.first_is_true for outcome in outcomes]),
        ),
    )


def _number(graph: Graph, rows: pl.DataFrame) -> tuple[np.ndarray, pl.DataFrame]:
    """The distinct facts with known names, and the distinct rows with an unknown one."""
    numbers = graph.number(rows, labels=True)
    named = fully_named(numbers)
    return distinct(numbers[named]), rows.filter(~named).unique()


def _rank_table(graph: Graph, outcomes: Sequence[Ranked], unseen: pl.DataFrame) -> pl.DataFrame:
    """A row a ranking. A miss, as each row of `unseen` is, has an infinite rank."""
    sizes = [len(outcome.ranks) for outcome in outcomes]
    relations = np.repeat(np.array([outcome.directed // 2 for outcome in outcomes], int), sizes)
    numbers = np.concatenate([relations, graph.relations.match(unseen["relation"])])
    ranks = np.concatenate([*(o.ranks for o in outcomes), np.full(unseen.height, np.inf)])
    as_given = pl.concat([graph.relations.ids.gather(relations), unseen["relation"]])
    return pl.DataFrame(
        {
            "relation": graph.relations.at(numbers).fill_null(as_given),
            "label": graph.relations.at(numbers, labels=True).fill_null(as_given),
            "rank": ranks,
        }
    )


def _classify(
    beliefs: Beliefs, true: np.ndarray, n_unseen: int, false_rows: pl.DataFrame
) -> dict[str, float]:
    """A fact with an unknown name counts as called false."""
    graph = beliefs.graph
    named, unseen = _number(graph, false_rows)
    false = without(named, graph.false)
    if seen := len(named) - len(false):
        notify(f"False facts that the model was given are left out: {seen:,}.")
    if not len(false) + unseen.height:
        raise InputError("the model was given every false fact. Test on others than `fit` had.")
    believed = [beliefs.assess(facts)[0] for facts in (true, false)]
    chances = [own.probability for own in believed]
    if classifies(beliefs.method):  # the test has about as many false facts as true ones, too
        chances = [np.where(np.isnan(score), own, expit(score)) for score, own in believed]
    if any(np.isnan(part).any() for part in chances):
        raise InputError(
            "this model had too little data to give probabilities, so --false cannot be used."
        )
    found, mistaken = (int((part >= 0.5).sum()) for part in chances)
    n_true, n_false = len(true) + n_unseen, len(false) + unseen.height
    accuracy = (found + n_false - mistaken) / (n_true + n_false)
    return {"accuracy": accuracy, **classification_metrics(found, mistaken, n_true)}
