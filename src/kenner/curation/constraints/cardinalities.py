"""Finding what has one value, and what all of a kind have."""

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
from kenner.graph.constraint import MAX_COUNT, REQUIRED, Constraint, Step
from kenner.graph.patterns import ALWAYS, MOSTLY

_MOSTLY_OF_A_KIND, _SOME, _FEWEST_DATED = 0.9, 0.1, 30
_FEWEST_UNTYPED = 30  # entities of a kind that only a relation marks out


def single_values(survey: Survey) -> Iterator[Check]:
    """A rare relation gives few entities two values anyway, so chance is the measure."""
    steps = [Step(name, back) for name in survey.relations for back in (False, True)]
    for step in [*steps, *map(Step, survey.attributes)]:
        directed, own = survey.directed(step), Constraint(MAX_COUNT, having=(step,), path=(step,))
        table = survey.table_of(step.predicate)
        is_column = table is not None and not step.inverse
        if table is not None and step.inverse and step.predicate not in survey.references(table):
            continue  # a category was made an entity because its values repeat
        check = survey.check(survey.in_table(own) if is_column else own)
        if is_column and check.holds >= NEARLY_ALWAYS:
            yield check
        elif _is_firm(survey, check, directed) and not (
            step.inverse and _has_twin(survey, directed)
        ):
            facts = len(check.pairs(own.path))
            pool = max(_pool(survey, directed), check.cases)
            rate = facts / pool  # of a Poisson distribution
            # Where nearly all have the same value, there is hardly a second one to have.
            commonest = np.unique(check.pairs(own.path).value, return_counts=True)[1].max() / facts
            expected = pool * (1 - np.exp(-rate) * (1 + rate)) * min(4 * (1 - commonest), 1)
            if commonest < _MOSTLY_OF_A_KIND and is_no_accident(
                len(check.violations), expected, len(steps) + 1
            ):
                yield check


def _is_firm(survey: Survey, check: Check, directed: int) -> bool:
    """Many hierarchies give a few entities two parents, and many events happen to few twice."""
    if not nearly_always(check):
        return False
    if survey.graph.time_kind:
        return check.holds >= ALWAYS and check.cases >= _FEWEST_DATED
    is_hierarchy = directed >= 0 and survey.graph.patterns.hierarchy(directed // 2).upward >= 0
    return check.holds >= ALWAYS or not is_hierarchy


def _has_twin(survey: Survey, directed: int) -> bool:
    """Then the twin's forward direction says the same."""
    return survey.graph.patterns.twin(directed // 2).share >= MOSTLY


def _pool(survey: Survey, directed: int) -> int:
    """How many entities could have it, by capture and recapture with the kind that shares most."""
    if directed < 0:
        return 0
    heads = survey.heads(survey.step(directed))
    _, both, sizes = survey.requirements.kinds_of(directed)
    both = np.append(both, survey.class_counts(heads))
    sizes = np.append(sizes, survey.class_sizes)
    telling = both >= max(_MOSTLY_OF_A_KIND * both.max(initial=0), _SOME * len(heads))
    return int(len(heads) * (sizes[telling] / both[telling]).min()) if telling.any() else 0


def required(survey: Survey) -> Iterator[Check]:
    """Said of types where one fits. Else it is said of the heads and tails of other relations."""
    # Busy entities take part in every kind of event, so there a relation marks out no kind.
    by_relations = not survey.classes and not survey.graph.time_kind
    anchored = _anchored(survey) if by_relations else {}
    for name in [*survey.relations, *survey.attributes]:
        step = Step(name)
        if types := _requiring_types(survey, step):
            yield survey.check(Constraint(REQUIRED, types=types, path=(step,)))
        elif by_relations and (having := anchored.get(step) or _requiring_kind(survey, step)):
            if _has_twin(survey, survey.directed(step)):  # which says the same, fact by fact
                twin = survey.step(survey.graph.patterns.twin(survey.directed(step) // 2).directed)
                having = [own for own in having if own != twin]
            check = survey.check(Constraint(REQUIRED, having=tuple(having), path=(step,)))
            if nearly_always(check):
                yield check


def _requiring_types(survey: Survey, step: Step) -> tuple[str, ...]:
    """The largest types that nearly all have it, but none that mostly lies within the others."""
    sizes, counts = survey.class_sizes, survey.class_counts(survey.heads(step))
    if (table := survey.table_of(step.predicate)) in survey.classes:
        place = survey.classes.index(table)
        return (table,) * bool(counts[place] >= max(NEARLY_ALWAYS * sizes[place], FEWEST))
    fitting = np.flatnonzero((counts >= NEARLY_ALWAYS * sizes) & (counts >= FEWEST))
    chosen: tuple[str, ...] = ()
    for number in fitting[np.argsort(-sizes[fitting], kind="stable")].tolist():
        if 2 * survey.class_counts(survey.statements.members(chosen))[number] < sizes[number]:
            chosen += (survey.classes[number],)
    # A few small types, out of many that have it, fit by chance.
    return chosen if 2 * len(survey.statements.members(chosen)) >= len(survey.heads(step)) else ()


def _requiring_kind(survey: Survey, step: Step) -> list[Step]:
    if (directed := survey.directed(step)) < 0:
        return []
    own = survey.requirements.of(directed)
    if own is None or own.kind >= 2 * len(survey.all_relations) or own.size < _FEWEST_UNTYPED:
        return []
    return [survey.step(own.kind)] * (survey.step(own.kind).predicate in survey.relations)


def _anchored(survey: Survey) -> dict[Step, list[Step]]:
    """The commonest relation that all of a relation's heads have stands for their type."""
    anchored, plain = defaultdict(list), {*survey.relations}
    for directed in range(2 * len(survey.all_relations)):
        step = survey.step(directed)
        if step.predicate not in plain or (size := len(survey.heads(step))) < _FEWEST_UNTYPED:
            continue
        kind, both, sizes = survey.requirements.kinds_of(directed)
        fits = (
            (both >= NEARLY_ALWAYS * size)
            & (kind % 2 == 0)
            & (kind < 2 * len(survey.all_relations))
        )
        for own in np.flatnonzero(fits)[np.argsort(-sizes[fits], kind="stable")].tolist():
            expected = size * (1 - sizes[own] / len(survey.graph.entities))
            anchor = survey.step(int(kind[own]))
            if anchor.predicate in plain and is_no_accident(size - both[own], expected):
                anchored[anchor].append(step)
                break
    return anchored
