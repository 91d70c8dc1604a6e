"""Finding what has one value, and what all of a kind have."""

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
            # What few entities have is seldom doubled anyway, so it may have fewer exceptions.
            least = min(1 - (1 - NEARLY_ALWAYS) * check.cases / pool, ALWAYS)
            is_telling = commonest < _MOSTLY_OF_A_KIND and check.holds >= least
            if is_telling and is_no_accident(len(check.violations), expected, len(steps) + 1):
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
    """Said of types. In a graph without any, it is said of the heads or tails of a relation."""
    # Busy entities take part in every kind of event, so there a relation marks out no kind.
    by_relations = not survey.classes and not survey.graph.time_kind
    for step in map(Step, [*survey.relations, *survey.attributes]):
        if types := _requiring_types(survey, step):
            yield survey.check(Constraint(REQUIRED, types=types, path=(step,)))
        elif by_relations and (having := _requiring_relation(survey, step)):
            yield survey.check(Constraint(REQUIRED, having=(having,), path=(step,)))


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


def _requiring_relation(survey: Survey, step: Step) -> Step | None:
    """The commonest one whose heads, or tails, are much the same entities as have `step`.

    Only a single value can be required so. Of a relation with many, hardly anyone lacks all.
    """
    directed = survey.directed(step)
    if directed < 0 or not survey.graph.patterns.is_functional(directed):
        return None
    kinds, both, sizes = survey.requirements.kinds_of(directed)
    n_heads, n_entities = len(survey.heads(step)), len(survey.graph.entities)
    fits = (both >= NEARLY_ALWAYS * sizes) & (both >= max(n_heads / 2, _FEWEST_UNTYPED))
    fits &= kinds < 2 * len(survey.all_relations)
    if _has_twin(survey, directed):  # which says the same, fact by fact
        fits &= kinds != survey.graph.patterns.twin(directed // 2).directed
    for own in np.flatnonzero(fits)[np.argsort(-sizes[fits], kind="stable")].tolist():
        marker, expected = survey.step(int(kinds[own])), sizes[own] * (1 - n_heads / n_entities)
        if marker.predicate in survey.relations and is_no_accident(
            sizes[own] - both[own], expected, len(survey.relations)
        ):
            return marker
    return None
