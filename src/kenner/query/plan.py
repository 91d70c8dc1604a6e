"""A query in the graph's numbers, as a union of branches that hold no further union."""

from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.graph.spelling import OWN_BASE, RDF_TYPE
from kenner.query import tree
from kenner.support.errors import InputError, UnsupportedError

MOST_EDGES, MOST_BRANCHES = 40, 64  # in one branch, negations included; and in one union
_TOO_LARGE = (
    f"the query is too large. The limits are {MOST_EDGES} patterns in a branch, and "
    f"{MOST_BRANCHES} branches once its unions are multiplied out."
)

# An entity's number, or a variable as its column is named: "?drug", or "_..." if it is not shown.
End = str | int


class Atom(NamedTuple):
    head: End
    relation: int
    tail: End

    @property
    def variables(self) -> frozenset[str]:
        return frozenset(end for end in (self.head, self.tail) if isinstance(end, str))


class Distinct(NamedTuple):
    left: End
    right: End

    @property
    def variables(self) -> frozenset[str]:
        return frozenset(end for end in self if isinstance(end, str))


class Negation(NamedTuple):
    branch: "Branch"
    variables: frozenset[str]  # those that it shares with the branch around it


@dataclass(frozen=True, eq=False)
class Branch:
    atoms: tuple[Atom, ...] = ()
    tables: tuple[pl.DataFrame, ...] = ()  # from VALUES
    conditions: tuple[Distinct | Negation, ...] = ()

    @property
    def bound(self) -> list[str]:
        """The variables that a solution binds, in order of appearance."""
        ends = [end for atom in self.atoms for end in (atom.head, atom.tail)]
        names = [*ends, *(name for table in self.tables for name in table.columns)]
        return list(dict.fromkeys(name for name in names if isinstance(name, str)))

    @property
    def mentioned(self) -> set[str]:
        return set(self.bound).union(*(condition.variables for condition in self.conditions))

    @property
    def negations(self) -> list[Negation]:
        return [condition for condition in self.conditions if isinstance(condition, Negation)]

    @property
    def size(self) -> int:
        own = len(self.atoms) + len(self.tables) + len(self.conditions)
        return own + sum(negation.branch.size for negation in self.negations)

    @property
    def is_tree(self) -> bool:
        """Whether no two variables are tied together by more than one route."""
        if any(len(condition.variables) > 1 for condition in self.conditions):
            return False
        groups = [{name} for name in self.bound]
        for tie in [*(a.variables for a in self.atoms), *(set(t.columns) for t in self.tables)]:
            touched = [group for group in groups if group & tie]
            if len(touched) < len(tie):
                return False
            groups = [*(group for group in groups if not group & tie), set().union(*touched)]
        return all(negation.branch.is_tree for negation in self.negations)


@dataclass(frozen=True)
class Plan:
    selected: list[str]
    branches: list[Branch]


def plan(query: tree.Query, graph: Graph) -> Plan:
    try:
        branches = _Planner(graph).branches(query.where, None)
    except RecursionError:
        raise InputError(_TOO_LARGE) from None
    shown = (name for branch in branches for name in branch.bound if name.startswith("?"))
    selected = list(dict.fromkeys(map(_column, query.selected) if query.selected else shown))
    if branches and not selected:
        raise InputError("the query has no variable to select.")
    for name in selected:
        if any(name not in branch.bound for branch in branches):
            raise InputError(f"{name} is selected, so every branch of the query must bind it.")
    return Plan(selected, branches)


def _column(variable: tree.Variable) -> str:
    return ("?" if variable.shown else "_") + variable.name


class _Planner:
    def __init__(self, graph: Graph) -> None:
        self.graph, self._numbers = graph, count()
        self._entity = cache(
            partial(_find, graph.entities)
        )  # a negation is expanded for each branch

    def branches(self, pattern: tree.Pattern, outer: frozenset[str] | None) -> list[Branch]:
        """`outer` holds the variables that an enclosing NOT EXISTS passes in, if there is one."""
        found = self._expand(pattern, outer)
        if len(found) > MOST_BRANCHES or any(branch.size > MOST_EDGES for branch in found):
            raise InputError(_TOO_LARGE)
        return found

    def _expand(self, pattern: tree.Pattern, outer: frozenset[str] | None) -> list[Branch]:
        match pattern:
            case tree.Edge(head, relation, tail):
                return self._edge(self._end(head), relation, tail)
            case tree.Values(variables, rows):
                numbers = [list(map(self._entity, row)) for row in rows]
                schema = {_column(variable): pl.Int32 for variable in variables}
                if not schema:
                    return [Branch()] * bool(rows)
                return [Branch(tables=(pl.DataFrame(numbers, schema, orient="row"),))]
            case tree.Either(left, right):
                return self.branches(left, outer) + self.branches(right, outer)
            case tree.Both(left, right):
                lefts, rights = self.branches(left, outer), self.branches(right, outer)
                return [
                    Branch(a.atoms + b.atoms, a.tables + b.tables, a.conditions + b.conditions)
                    for a in lefts
                    for b in rights
                ]
            case tree.Differ(inner, left, right):
                distinct = Distinct(self._end(left), self._end(right))
                # As in SPARQL, a comparison with an unbound variable fails.
                return [
                    replace(branch, conditions=(*branch.conditions, distinct))
                    for branch in self.branches(inner, outer)
                    if distinct.variables <= {*branch.bound, *(outer or ())}
                ]
            case tree.Unless(left, right):
                return [
                    self._negated(b, right, outer or frozenset())
                    for b in self.branches(left, outer)
                ]
            case tree.Minus(left, right):
                if outer is not None:
                    raise UnsupportedError("MINUS inside NOT EXISTS is not supported in a query.")
                return [self._negated(branch, right, None) for branch in self.branches(left, None)]
        raise InputError(f"{pattern!r:.80} is not a pattern. Build one with kenner.query.edge.")

    def _negated(
        self, branch: Branch, pattern: tree.Pattern, outer: frozenset[str] | None
    ) -> Branch:
        """NOT EXISTS sees the variables around it. MINUS, for which `outer` is None, does not."""
        if next(self._numbers) > MOST_EDGES * MOST_BRANCHES:
            raise InputError(_TOO_LARGE)
        scope = frozenset(branch.bound) | (outer or frozenset())
        others = self.branches(pattern, None if outer is None else scope)
        negations = [Negation(other, scope & other.mentioned) for other in others]
        kept = [negation for negation in negations if negation.variables or outer is not None]
        return replace(branch, conditions=(*branch.conditions, *kept))

    def _edge(self, head: End, relation: str, tail: tree.Term) -> list[Branch]:
        graph = self.graph
        if relation == RDF_TYPE and isinstance(tail, str) and _is_declared_type(graph, tail):
            members = graph.members(tail)
            if isinstance(head, int):
                return [Branch()] * (head in members)
            return [Branch(tables=(pl.DataFrame({head: members}, {head: pl.Int32}),))]
        return [Branch((Atom(head, _find(graph.relations, relation), self._end(tail)),))]

    def _end(self, term: tree.Term) -> End:
        return _column(term) if isinstance(term, tree.Variable) else self._entity(term)


def _find(names: Names, name: str) -> int:
    """An id may also be written as the IRI that RDF output and the endpoint give it."""
    if (plain := unquote(name.removeprefix(OWN_BASE))) != name:
        as_written, decoded = names.match(pl.Series([name, plain])).tolist()
        name = plain if as_written < 0 <= decoded else name
    return names.find(name)


def _is_declared_type(graph: Graph, name: str) -> bool:
    """`a` also reads the types that are no facts: those of an entity table, and `owl:Class`."""
    names = pl.Series([name])
    is_only_type = graph.entities.match(names)[0] == -1 and graph.types.match(names)[0] >= 0
    return graph.type_relation < 0 or bool(is_only_type)
