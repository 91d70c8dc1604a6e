"""The stored facts that are likeliest to be wrong, each with the fact that was probably meant."""

from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl
from scipy.special import expit, logit

from kenner.core.contract import Answerer, Explains, Updates
from kenner.core.explaining import breach_reasons, counted
from kenner.core.records import fact_table, nullable, reasons_column
from kenner.curation.auditing.conflicts import with_breaches
from kenner.curation.auditing.corrections import Corrections, corrections
from kenner.curation.auditing.doubts import Verdicts, doubts
from kenner.curation.auditing.features import Features
from kenner.curation.auditing.reasons import counts_against, slip_reason
from kenner.curation.auditing.texts import Texts
from kenner.curation.constraints import checker_of
from kenner.graph.facts import distinct, fully_named, no_facts, places_in, without
from kenner.graph.graph import Graph
from kenner.graph.wording import Reason, clause
from kenner.learn.losses import MOST_LIKELY
from kenner.support.errors import InputError
from kenner.support.progress import notify

_FEWEST_FACTS = 100  # with fewer, no rate can be estimated
_TWINNED = 0.9  # the share of a relation's facts with a twin from which the two are one statement
_DOUBTED, _MOST_CORRECTED = 0.3, 1000  # the chance of being wrong from which a fact may get one
_SUPPORTING, _FAINT = 2, 0.1  # reasons for a fact; the confidence below which one is left out


def audit(
    method: Answerer, top: int, relation: int | None, verdicts: Verdicts, why: bool, seed: int
) -> pl.DataFrame:
    facts = without(distinct(method.graph.known), verdicts.rejected)
    if len(facts) < 2:
        raise InputError("an audit judges each fact by the others, so it needs at least two.")
    graph, rng = replace(method.graph, facts=facts, valid=no_facts()), np.random.default_rng(seed)
    features = Features(graph, Texts(graph.entities), rng)
    (odds, kinds), checker = doubts(features, verdicts, rng), checker_of(graph)
    score, stands_for_twin = _of_statements(graph, with_breaches(checker, facts, odds / (1 + odds)))

    listed = stands_for_twin if relation is None else _of_relation(graph, relation, stands_for_twin)
    listed &= places_in(verdicts.kept, facts) < 0
    order = np.flatnonzero(listed)[np.argsort(score[listed], kind="stable")]
    wrong = expit(-score[order])
    if is_measured := len(facts) >= _FEWEST_FACTS:
        _notify_rate(wrong)
    else:
        notify(f"With fewer than {_FEWEST_FACTS} facts there is too little to give probabilities.")
    # Whatever `top` is, the same facts are set aside, so that a row never depends on it.
    doubted = order[(wrong >= _DOUBTED) & is_measured][:_MOST_CORRECTED]
    judge, shown = _without(method, np.vstack([facts[doubted], verdicts.rejected])), order[:top]
    kinds = kinds[shown]
    instead = Corrections(np.full((len(shown), 3), -1, np.int32), np.full(len(shown), np.nan))
    if n := min(len(doubted), top):
        own = corrections(judge, features.texts, facts[shown[:n]], kinds[:n], facts[doubted])
        instead.facts[:n], instead.share[:n] = own

    chances = expit(score[shown]).clip(1 - MOST_LIKELY, MOST_LIKELY) * (
        1 if is_measured else np.nan
    )
    table = fact_table(graph, facts[shown], score[shown], chances, np.ones(len(shown), bool))
    table = table.with_columns(_instead_column(graph, instead))
    if not why:
        return table
    rows = zip(
        breach_reasons(graph, checker, facts[shown]),
        counts_against(features, facts[shown]),
        strict=True,
    )
    reasons = [
        [
            *broken,
            *against,
            *[slip_reason(graph, fact, kinds[row])] * (row < n),
            *_support(judge, fact),
            *_alternative(judge, fact, instead.facts[row]),
        ]
        for row, (fact, (broken, against)) in enumerate(zip(facts[shown], rows, strict=True))
    ]
    return table.with_columns(reasons_column(reasons))


def _of_statements(graph: Graph, wrong: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log odds of being true, the same for stored twins; and which of the two is listed."""
    own, places = -logit(wrong), np.arange(len(wrong))
    twin = places_in(graph.facts, graph.patterns.twins(graph.facts, _TWINNED))
    twin = np.where(twin < 0, places, twin)
    return (own + own[twin]) / 2, places <= twin


def _of_relation(graph: Graph, relation: int, stands_for_twin: np.ndarray) -> np.ndarray:
    """A fact whose twin is of another relation is listed in its place."""
    is_own = graph.facts[:, 1] == relation
    is_mirrored = graph.patterns.twin(relation).directed // 2 == relation
    return np.asarray(is_own & (stands_for_twin | (not is_mirrored)))


def _notify_rate(wrong: np.ndarray) -> None:
    if (expected := wrong.sum()) < 0.5:
        notify(f"None of the {len(wrong):,} facts looks like a slip.")
    else:
        notify(
            f"Facts that look like slips: about {expected:,.0f} of {len(wrong):,} "
            f"({wrong.mean():.2%}). More likely wrong than right: {(wrong > 0.5).sum():,}."
        )


def _without(method: Answerer, facts: np.ndarray) -> Answerer:
    """So that no doubted fact argues for or against a correction."""
    graph = method.graph
    if not len(facts) or not isinstance(method, Updates):
        return method
    rest = graph.retracting(distinct(facts, graph.patterns.twins(facts, _TWINNED)))
    return cast(Answerer, method.updated(rest)) if len(rest.facts) else method


def _instead_column(graph: Graph, instead: Corrections) -> pl.Series:
    labels = graph.name(instead.facts, labels=True).rename(lambda role: f"{role}_label")
    named = graph.name(instead.facts).with_columns(nullable("share", instead.share), *labels)
    own = pl.when(pl.col("head").is_not_null()).then(pl.struct(pl.all()))
    return named.select(instead=own).to_series()


def _support(method: Answerer, fact: np.ndarray) -> list[Reason]:
    return _patterns(method, fact, fact) or [
        Reason("unsupported", "No rule or shared fact supports this.")
    ] * isinstance(method, Explains)


def _alternative(method: Answerer, fact: np.ndarray, meant: np.ndarray) -> list[Reason]:
    if not fully_named(meant[None])[0]:
        return []
    lead = f'Perhaps "{clause(method.graph, meant[0], 2 * meant[1], meant[2])}" instead'
    reasons = _patterns(method, meant, fact) or [Reason("", "the model's scores favour it.")]
    return [replace(own, kind="alternative", text=f"{lead}: {own.text}") for own in reasons[:1]]


def _patterns(method: Answerer, fact: np.ndarray, doubted: np.ndarray) -> list[Reason]:
    """The counted reasons for a fact that do not rest on the doubted one."""
    if not isinstance(method, Explains):
        return []
    named = list(method.graph.name(doubted[None]).row(0))
    reasons = counted(method.reasons(method.edges(fact[None])[0]))
    return [own for own in reasons if named not in own.facts and (own.confidence or 0) >= _FAINT][
        :_SUPPORTING
    ]
