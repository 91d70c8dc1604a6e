"""Broken constraints as evidence: of the facts that break one together, one is probably wrong."""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from kenner.graph import constraint as kinds
from kenner.graph.checking.checker import Checker
from kenner.graph.constraint import Constraint

# The chance that a breach is due to a wrong fact, and not to the constraint or to a missing fact.
_GIVEN, _FOUND = 0.95, 0.4
# These are broken by what a graph lacks.
_LACKING = {kinds.REQUIRED, kinds.SYMMETRIC, kinds.INVERSE, kinds.EQUAL}
# Of the found constraints, only these say more than the counts that the network has weighed.
_UNCOUNTED = {kinds.ACYCLIC, kinds.DATE_ORDER}
_SHARED = {kinds.ACYCLIC, kinds.EXCLUSIVE, kinds.DISJOINT}  # by facts that have an entity in common


def with_breaches(checker: Checker, facts: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """The chances that the stored `facts` are `wrong`. Blame goes to the most doubted."""
    breaches, raised = checker.breaches(facts), wrong.copy()
    table = pl.DataFrame(breaches._asdict()).group_by("constraint").agg("row")
    for number, listed in table.iter_rows():
        own, rows = checker.constraints[number], np.array(listed)
        is_found = own.source == kinds.FOUND
        if own.kind in _LACKING or (is_found and own.kind not in _UNCOUNTED):
            continue
        group = _conflicts(own, facts[rows])
        blame = wrong[rows] / np.bincount(group, wrong[rows])[group]
        level = _FOUND * checker.firmness[number] if is_found else _GIVEN
        raised[rows] = np.maximum(raised[rows], level * blame)
    return raised


def _conflicts(constraint: Constraint, facts: np.ndarray) -> np.ndarray:
    """A number for each breaching fact, the same for those of which one may be the only culprit."""
    if constraint.kind == kinds.MAX_COUNT and constraint.count:
        return np.unique(facts[:, 2 * constraint.path[0].inverse], return_inverse=True)[1]
    if constraint.kind not in _SHARED:
        return np.arange(len(facts))
    # Facts that give disjoint types conflict at their head, whatever else has those types.
    ends = facts[:, [0, 0 if constraint.kind == kinds.DISJOINT else 2]].T
    nodes, places = np.unique(ends, return_inverse=True)
    heads, tails = places.reshape(2, -1)
    links = sparse.coo_array((np.ones(len(facts), bool), (heads, tails)), (len(nodes),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][heads])
