"""The likeliest missing facts of a graph, as a list that is worth reading."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl
from scipy.special import logit

from kenner.core.beliefs import Beliefs
from kenner.core.contract import Assessment, Scope, Suggests, capable
from kenner.core.records import fact_table, with_reasons
from kenner.core.rows import best_first, best_open_edges
from kenner.graph.deprecation import WITHDRAWN
from kenner.graph.facts import as_facts, forward_edges, no_facts, without
from kenner.graph.graph import Graph
from kenner.graph.paths import path_types
from kenner.support.errors import InputError
from kenner.support.progress import notify

_POOL, _POOL_A_ROW = 20_000, 10  # the candidates that are looked at closely
_CHECKED, _CHECKED_A_ROW = 100, 2  # and those that are held to their rivals
# Of the list, how much one entity and one rule may fill before others are preferred.
_FOR_A_HUB, _FOR_A_RULE, _FEWEST_ALLOWED = 0.1, 0.33, 3
_USUALLY = 0.5  # a hierarchy that stores this share of its shortcuts lacks the others


def suggest(
    beliefs: Beliefs, top: int, scope: Scope, head: int | None, least: float, why: bool
) -> pl.DataFrame:
    """One row a statement. What only follows by transitivity is `implied`, and comes last."""
    graph, suggester = beliefs.graph, capable(beliefs.method, Suggests)
    if head is not None:
        found = _of_head(beliefs, _current(graph, head), top, scope)
    else:
        found = suggester.suggest(top, scope, partial(_rough_merit, beliefs))
    found = _in_current_terms(beliefs, found, scope)
    facts, assessed = _pooled(beliefs, found, max(_POOL, _POOL_A_ROW * top))
    merit = _merit(beliefs.alone(facts, assessed.log_odds), assessed.score)
    order = np.argsort(-merit, kind="stable")
    first = np.unique(beliefs.statements(facts[order]), axis=0, return_index=True)[1]
    facts, merit = facts[order[np.sort(first)]], merit[order[np.sort(first)]]
    facts = facts[_chosen(beliefs, facts, merit, top)[: _CHECKED + _CHECKED_A_ROW * top]]

    (score, probability), _ = beliefs.assess(facts)
    merit = np.where(np.nan_to_num(probability) < least, -np.inf, _merit(probability, score))
    order = best_first(merit, len(facts))
    best = order[_chosen(beliefs, facts[order], merit[order], top)]
    best = best[graph.patterns.keeps_acyclic(facts[best])]
    likeliest = np.argsort(-merit[best], kind="stable")
    best = best[np.sort(likeliest[beliefs.keeps(facts[best[likeliest]])])][:top]
    implied = graph.patterns.is_implied(facts[best])
    order = np.lexsort((-merit[best], implied))
    best = best[order]
    table = fact_table(
        graph, facts[best], score[best], probability[best], np.zeros(len(best), bool)
    )
    table = table.with_columns(implied=implied[order])
    return with_reasons(table, beliefs.method, facts[best]) if why else table


def scope_of(
    graph: Graph, relation: object, excluded: Sequence[object] | str, tails: np.ndarray | None
) -> Scope:
    names = graph.relations
    wanted = np.arange(len(names)) if relation is None else [names.find(relation)]
    unwanted = [*map(names.find, [excluded] if isinstance(excluded, str) else excluded)]
    if not len(relations := np.setdiff1d(wanted, [*unwanted, *names.gone])):
        raise InputError("--exclude leaves no relation to look at.")
    return Scope(relations, tails)


def _current(graph: Graph, entity: int) -> int:
    if (successor := int(graph.successors[entity])) != entity:
        name = graph.entities.shown[entity]
        if successor == WITHDRAWN:
            raise InputError(f"{name!r} is deprecated, and no one term replaces it.")
        notify(f"{name!r} is deprecated, so {graph.entities.shown[successor]!r} takes its place.")
    return successor


def _in_current_terms(
    beliefs: Beliefs, batches: Iterator[tuple[np.ndarray, Assessment]], scope: Scope
) -> Iterator[tuple[np.ndarray, Assessment]]:
    """A deprecated term gives way to its replacement, and that fact is judged on its own."""
    for facts, (score, log_odds) in batches:
        is_old = beliefs.graph.has_deprecated(facts)
        yield facts[~is_old], Assessment(score[~is_old], log_odds[~is_old])
        if is_old.any():
            instead = beliefs.graph.in_current_terms(facts[is_old])
            if scope.tails is not None:
                instead = instead[scope.tails[instead[:, 2]]]
            if len(instead):
                yield instead, beliefs.method.assess(instead)


def _of_head(
    beliefs: Beliefs, head: int, top: int, scope: Scope
) -> Iterator[tuple[np.ndarray, Assessment]]:
    method, graph = beliefs.method, beliefs.graph
    queries = np.column_stack([np.full(len(scope.relations), head), 2 * scope.relations])
    depth = min(2 * top, _POOL // max(len(queries), 1) + 1)
    edges = best_open_edges(method, queries, depth, scope.tails)
    facts = without(as_facts(np.vstack([no_facts(), *edges])), graph.retracted)
    yield facts, method.assess(facts)


def _pooled(
    beliefs: Beliefs, batches: Iterator[tuple[np.ndarray, Assessment]], size: int
) -> tuple[np.ndarray, Assessment]:
    def best(parts: list[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, ...]:
        facts, score, log_odds = map(np.concatenate, zip(*parts, strict=True))
        kept = best_first(_rough_merit(beliefs, facts, Assessment(score, log_odds)), size)
        return facts[kept], score[kept], log_odds[kept]

    parts: list[tuple[np.ndarray, ...]] = [(no_facts(), np.empty(0), np.empty(0))]
    for facts, assessed in batches:
        parts.append((facts, *assessed))
        if sum(len(own[0]) for own in parts) > 10 * size:
            parts = [best(parts)]
    facts, score, log_odds = best(parts)
    return facts, Assessment(score, log_odds)


def _rough_merit(beliefs: Beliefs, facts: np.ndarray, assessed: Assessment) -> np.ndarray:
    merit = _merit(beliefs.alone(facts, assessed.log_odds, roughly=True), assessed.score)
    return np.where(beliefs.forbids(facts), -np.inf, merit)


def _merit(probability: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The log odds. Facts without a probability come after all others, by their score."""
    unsure = np.arcsinh(score) - 1000
    return np.where(np.isnan(probability), unsure, logit(probability + 1e-300))


def _chosen(beliefs: Beliefs, facts: np.ndarray, merit: np.ndarray, top: int) -> np.ndarray:
    """The order in which facts earn a place on a list of `top`. They come with the best first.

    Facts of one hub or one rule tend to be wrong together, so past their quota their odds
    are divided by how many times over it they are. One that is probably true still never gives
    way to one that is not.
    """
    graph = beliefs.graph
    rule = path_types(graph.index, forward_edges(facts))[:, 0]
    groups = pl.DataFrame([*facts.T, rule], ["head", "relation", "tail", "rule"])

    def excess(share: float, *columns: str) -> np.ndarray:
        place = groups.select(pl.int_range(pl.len()).over(*columns)).to_series().to_numpy()
        return np.asarray(np.log((place + 1) / max(share * top, _FEWEST_ALLOWED)).clip(min=0))

    worth = merit - excess(_FOR_A_HUB, "head") - excess(_FOR_A_HUB, "tail")
    worth -= excess(_FOR_A_RULE, "relation", "rule")
    patterns = graph.patterns
    is_idle = patterns.is_implied(facts) & (patterns.shortcuts(facts[:, 1]) < _USUALLY)
    return np.lexsort((-worth, is_idle, merit < 0))
