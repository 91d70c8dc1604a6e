"""Finding the columns of a table that determine another: approximate functional dependencies."""

from collections.abc import Iterator
from itertools import permutations

import polars as pl

from kenner.curation.constraints.survey import FEWEST, Survey, is_no_accident, nearly_always
from kenner.graph.checking.check import Check
from kenner.graph.checking.values import Determines
from kenner.graph.constraint import DETERMINES, Constraint, Step

_HOLDS = 0.93  # a wrong cell in either column is an exception
_MOST_COLUMNS, _SAMPLED = 60, 5000
_FEWEST_KEYS = 3  # that several rows share


def dependencies(survey: Survey) -> Iterator[Check]:
    for table in survey.graph.mapping:
        references = survey.references(table)
        columns = [
            own for own in survey.relations + survey.attributes if survey.table_of(own) == table
        ]
        # Of columns that determine one another, a reference is the cause and the others its copies.
        columns.sort(key=lambda name: name not in references)
        found = {}
        for key, value in _candidates(survey, columns[:_MOST_COLUMNS]):
            own = Constraint(DETERMINES, types=(table,), path=(Step(key),), other=(Step(value),))
            if _is_kept(check := survey.check(own)):
                found[key, value] = check
        yield from _minimal(found, columns)


def _candidates(survey: Survey, columns: list[str]) -> Iterator[tuple[str, str]]:
    """A key's values must repeat. A quick look at rows with one key rules out most pairs."""
    for key in columns:
        keys = survey.statements.pairs((Step(key),)).frame(value="key").sort("key", "focus")
        alike = keys.with_columns(other=pl.col("focus").shift()).filter(pl.col("key").diff() == 0)
        if alike.height < FEWEST or survey.statements.relation(key) < 0:
            continue
        rows = alike.gather_every(alike.height // _SAMPLED + 1)["focus", "other"].to_numpy()
        for value in columns:
            pairs = survey.statements.pairs((Step(value),))
            both = rows[(pairs.counts(rows) > 0).all(axis=1)]
            ours, theirs = pairs.value[pairs.focus.searchsorted(both)].T
            if value != key and len(both) >= FEWEST and (ours == theirs).mean() >= 2 * _HOLDS - 1.1:
                yield key, value


def _is_kept(check: Check) -> bool:
    """A column that is nearly constant follows from any other."""
    assert isinstance(check, Determines)
    shared = check.rows.filter(pl.col("total") > 1)
    if not nearly_always(check, _HOLDS) or (n_keys := shared["key"].n_unique()) < _FEWEST_KEYS:
        return False
    commonest = shared["value"].unique_counts().to_numpy().max() / shared.height
    return is_no_accident(len(check.violations), (shared.height - n_keys) * (1 - commonest))


def _minimal(found: dict[tuple[str, str], Check], columns: list[str]) -> list[Check]:
    """Columns that determine one another are spoken for by the first. Nothing listed follows
    from two other dependencies."""
    leader = {own: own for own in columns}
    for first, later in permutations(columns, 2):
        is_mutual = (first, later) in found and (later, first) in found
        if (
            is_mutual
            and leader[later] == later
            and leader[first] == first
            and columns.index(first) < columns.index(later)
        ):
            leader[later] = first

    def is_kept(key: str, value: str) -> bool:
        if leader[key] != key:
            return False
        if leader[value] != value:
            return leader[value] == key
        middles = (own for own in columns if leader[own] == own and own not in (key, value))
        least = _HOLDS * found[key, value].cases
        return not any(
            (key, own) in found and (own, value) in found and found[own, value].cases >= least
            for own in middles
        )

    return [check for pair, check in found.items() if is_kept(*pair)]
