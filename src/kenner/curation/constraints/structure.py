"""Finding the relations that hold both ways, that are inverses, or that form a hierarchy."""

from collections.abc import Iterator

import numpy as np

from kenner.curation.constraints.survey import FEWEST, Survey, is_no_accident, is_vocabulary
from kenner.graph.checking.check import Check
from kenner.graph.checking.statements import SUBCLASS, has, rising
from kenner.graph.constraint import ACYCLIC, Constraint, Step, mirrored
from kenner.graph.patterns import ALWAYS, on_cycles
from kenner.graph.spelling import expanded_name

_TWINNED = 0.85  # a graph that lacks a tenth of its facts lacks a tenth of their twins
_ACYCLIC, _FEWEST_DATED = 0.95, 100
_CLUSTERED = 0.1  # of the paths of two hops, how many have a link beside them
_HIERARCHIES = SUBCLASS, expanded_name("rdfs:subPropertyOf")
_SORTED = 0.98  # of a relation's facts; if so many run in the order of ids, a file chose that


def twins(survey: Survey) -> Iterator[Check]:
    """A relation that was read as undirected holds both ways because of that."""
    seen = {(own, own) for own in survey.graph.undirected.tolist()}
    for name in survey.relations:
        relation = survey.statements.relation(name)
        twin = survey.graph.patterns.twin(relation)
        pair = min(relation, twin.directed // 2), max(relation, twin.directed // 2)
        if twin.share >= _TWINNED and pair not in seen:
            seen.add(pair)
            if not is_vocabulary(other := survey.all_relations[twin.directed // 2]):
                yield survey.check(mirrored(name, other))


def hierarchies(survey: Survey) -> Iterator[Check]:
    found: set[int] = set()
    plain = {*survey.relations}
    for relation, name in enumerate(survey.all_relations):
        is_built_in = expanded_name(name) in _HIERARCHIES
        if name not in plain and not is_built_in:
            continue
        twin = survey.graph.patterns.twin(relation)
        if twin.share >= _TWINNED and twin.directed // 2 in found:
            continue
        check = survey.check(Constraint(ACYCLIC, having=(Step(name),), path=(Step(name),)))
        if (
            check.cases
            and check.holds >= _ACYCLIC
            and (is_built_in or _is_hierarchy(survey, check))
        ):
            found.add(relation)
            yield check


def _is_hierarchy(survey: Survey, check: Check) -> bool:
    """Whether it forms chains, and either trees or cycles that only its direction prevents."""
    pairs, patterns = check.pairs(check.constraint.path), survey.graph.patterns
    directed = survey.directed(check.constraint.path[0])
    heads, tails = (ends[pairs.focus != pairs.value] for ends in (pairs.focus, pairs.value))
    if patterns.hierarchy(directed // 2).upward < 0 and not len(check.violations):
        return False
    # Where heads and tails are of different kinds, no cycle could arise.
    chained = has(rising(heads), tails).mean(), has(rising(tails), heads).mean()
    if max(chained) < 0.2 or has(rising(heads), rising(tails)).sum() < 1:
        return False
    is_forest = patterns.is_functional(directed) or patterns.is_functional(directed + 1)
    if is_forest and (not survey.graph.time_kind or len(heads) >= _FEWEST_DATED):
        is_tree = max(chained) > 0.5 and has(rising(heads), rising(tails)).sum() > 2
        return is_tree or survey.table_of(check.constraint.path[0].predicate) is not None
    # Nor in a few layers, such as groups that use tools that use techniques.
    is_deep = (has(rising(heads), tails) & has(rising(tails), heads)).any()
    if survey.graph.time_kind or not is_deep or _is_one_half(survey, directed // 2, heads, tails):
        return False
    if check.holds < ALWAYS or len(rising(tails)) < FEWEST:
        return False
    turned = np.random.default_rng(0).random(len(heads)) < 0.5
    by_chance = on_cycles(np.where(turned, tails, heads), np.where(turned, heads, tails))
    return is_no_accident(len(check.violations), by_chance.sum(), len(survey.relations))


def _is_one_half(survey: Survey, relation: int, heads: np.ndarray, tails: np.ndarray) -> bool:
    """Whether it looks like a symmetric relation, of which a file lists one direction."""
    is_sorted = abs(2 * np.mean(heads < tails) - 1) >= 2 * _SORTED - 1
    if not is_sorted and survey.graph.patterns.hierarchy(relation).shortcuts < _CLUSTERED:
        return False
    out, back = (np.bincount(ends)[ends].mean() for ends in (heads, tails))
    return bool(max(out, back) < 2 * min(out, back))
