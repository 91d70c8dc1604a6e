"""Finding the types at each end of a relation, and the types that exclude one another."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from kenner.curation.constraints.survey import (
    FEWEST,
    NEARLY_ALWAYS,
    Survey,
    is_no_accident,
    nearly_always,
)
from kenner.graph.checking.check import Check
from kenner.graph.checking.statements import has
from kenner.graph.constraint import DISJOINT, DOMAIN, RANGE, Constraint, Step
from kenner.graph.patterns import ALWAYS, MOSTLY

_MOST_TYPES, _LEAST_PART = 3, 0.05  # in one domain; the share of it that each must add
_STRAY, _STRAYS = 2, 0.03  # the most facts of an entity that is there by a slip; the share of all
_KINDRED = 4  # a type is akin to a domain that holds one in so many of its members
_FEWEST_ENDS, _FEWEST_MEMBERS = 3, 5


def domains_and_ranges(survey: Survey) -> Iterator[Check]:
    """What a table's layout settles is listed only if it has exceptions."""
    for name in survey.relations if survey.classes else ():
        relation, pairs = survey.statements.relation(name), survey.statements.pairs((Step(name),))
        twin, found = survey.graph.patterns.twin(relation), []
        for step in (Step(name), Step(name, True)):
            if classes := _covering(survey, survey.statements.pairs((step,)).focus):
                found.append(
                    Constraint(RANGE if step.inverse else DOMAIN, having=(step,), classes=classes)
                )
        is_symmetric = twin.directed == 2 * relation + 1 and twin.share >= MOSTLY
        if is_symmetric and len(found) == 2 and found[0].classes == found[1].classes:
            found = [
                Constraint(
                    DOMAIN, having=found[0].having + found[1].having, classes=found[0].classes
                )
            ]
        is_laid_out = name in survey.graph.mapping or survey.table_of(name) is not None
        for check in map(survey.check, found if len(pairs) >= FEWEST else ()):
            if len(check.violations) or not is_laid_out:
                yield check


def _covering(survey: Survey, ends: np.ndarray) -> tuple[str, ...]:
    """The fewest types that cover the ends of nearly all facts; of equals, the narrowest.

    A stray entity has few facts, so facts are counted. Most entities must still be covered.
    """
    nodes, weights = np.unique(ends, return_counts=True)
    nodes, weights = (own[nodes < survey.statements.first_literal] for own in (nodes, weights))
    if len(nodes) < _FEWEST_ENDS:
        return ()
    member, left = survey.membership[nodes], np.ones(len(nodes), bool)
    chosen: tuple[str, ...] = ()
    while len(chosen) < _MOST_TYPES and left.any():
        counts, facts = left.astype(int) @ member, (left * weights) @ member
        is_busy = (counts >= _LEAST_PART * len(nodes)) & (facts > _STRAY * counts)
        fitting = (counts >= _FEWEST_ENDS) & ((facts >= _LEAST_PART * len(ends)) | is_busy)
        # A historical country is no exception among countries, if most such are countries.
        inside = survey.class_counts(survey.statements.members(chosen))
        is_kindred = (counts > 0) & (2 * inside >= survey.class_sizes)
        fitting |= is_kindred & (2 * inside >= len(survey.statements.members(chosen)))
        if not fitting.any():
            break
        chosen += (survey.classes[np.lexsort((survey.class_sizes, -counts, ~fitting))[0]],)
        left &= ~has(survey.statements.members(chosen), nodes)
    are_strays = weights[left].max(initial=0) <= _STRAY and weights[left].sum() <= _STRAYS * len(
        ends
    )
    inside = survey.class_counts(survey.statements.members(chosen))
    kindred = np.count_nonzero(member[left] @ (_KINDRED * inside >= survey.class_sizes))
    if kindred > (1 - ALWAYS) * len(nodes):  # the types do not draw the line where the facts do
        return ()
    holds = 1 - left.mean() >= NEARLY_ALWAYS or (are_strays and left.mean() <= 0.5)
    is_telling = len(survey.statements.members(chosen)) < len(survey.graph.entities)
    return chosen if holds and is_telling else ()


def disjoint_types(survey: Survey) -> Iterator[Check]:
    """One group of the broadest types, and one of the subtypes of each. Tables never overlap."""
    if survey.graph.mapping or not survey.classes:
        return
    sizes, shared = survey.class_sizes, (survey.membership.T @ survey.membership).tocsr()
    order = [
        own for own in np.argsort(-sizes, kind="stable").tolist() if sizes[own] >= _FEWEST_MEMBERS
    ]
    whole = np.count_nonzero(np.diff(survey.membership.indptr))
    groups: dict[int, list[int]] = defaultdict(list)  # by the type that holds them, or -1
    placed: list[int] = []
    for number in order:
        overlap = shared[[number]].toarray()[0]
        holders = [own for own in placed if overlap[own] >= NEARLY_ALWAYS * sizes[number]]
        siblings = groups[holders[-1] if holders else -1]
        if overlap[siblings].sum() <= max((1 - NEARLY_ALWAYS) * sizes[number], 1):
            siblings.append(number)
            placed.append(number)
    for holder, group in groups.items():
        total = whole if holder < 0 else sizes[holder]
        if len(placed) < len(order):  # where types overlap freely, small ones are apart by luck
            group = [own for own in group if sizes[own] >= _LEAST_PART * total]
        # Types that do not divide the whole among them are apart because few have either.
        group = [
            own
            for own in group
            if sizes[own] * (sizes[group].sum() - sizes[own]) >= _FEWEST_ENDS * total
        ]
        if len(group) > 1 and sizes[group].sum() >= MOSTLY * total:
            check = survey.check(
                Constraint(DISJOINT, types=tuple(survey.classes[own] for own in group))
            )
            expected = (sizes[group].sum() ** 2 - (sizes[group] ** 2).sum()) / (2 * total)
            if nearly_always(check) and is_no_accident(len(check.violations), expected):
                yield check
