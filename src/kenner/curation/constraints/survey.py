"""What every search for constraints needs to know of a graph."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import pdtr

from kenner.graph.checking.check import Check
from kenner.graph.checking.checker import check_of
from kenner.graph.checking.classes import EMPTY_TYPES
from kenner.graph.checking.statements import incidence, rising
from kenner.graph.constraint import Constraint, Step
from kenner.graph.graph import Graph
from kenner.graph.requirements import Requirements
from kenner.graph.spelling import expanded_name
from kenner.io.readers.part import ALIAS
from kenner.support.caching import cached_property

NEARLY_ALWAYS, FEWEST = 0.95, 10  # the share of cases that hold, and how many there must be
_BY_CHANCE, _ACCIDENTS, _RARER = 0.01, 0.2, 0.25
_VOCABULARY = tuple(map(expanded_name, ("rdf:", "rdfs:", "owl:")))
_MOST_CLASSES = 2000


class Survey:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.statements = graph, graph.checker.statements
        self.requirements = Requirements(graph)
        self.all_relations = graph.relations.ids.to_list()
        # RDF's own terms and further labels say nothing about the user's subject.
        gone = {*graph.relations.at(graph.relations.gone)}
        self.relations = [
            name for name in self.all_relations if not is_vocabulary(name) and name not in gone
        ]
        self.attributes = [
            name
            for name in self.statements.attributes
            if name != ALIAS and not is_vocabulary(name) and self.statements.relation(name) < 0
        ]

    def check(self, constraint: Constraint) -> Check:
        return check_of(constraint, self.statements)

    def heads(self, step: Step) -> np.ndarray:
        return rising(self.statements.pairs((step,)).focus)

    def directed(self, step: Step) -> int:
        """Negative for an attribute."""
        return 2 * self.statements.relation(step.predicate) + step.inverse

    def step(self, directed: int) -> Step:
        return Step(self.all_relations[directed // 2], bool(directed % 2))

    def table_of(self, predicate: str) -> str | None:
        """The relational table that has it as a column."""
        tables = [name for name in self.graph.mapping if predicate.startswith(f"{name}.")]
        return max(tables, key=len, default=None)

    def references(self, table: str) -> set[str]:
        """The relations that are its foreign keys."""
        references = self.graph.mapping[table].get("references", ())
        return {f"{table}.{'+'.join(own['columns'])}" for own in references}

    def in_table(self, constraint: Constraint) -> Constraint:
        """Said of a table's rows, if its path is a column."""
        table = self.table_of(constraint.path[0].predicate)
        return constraint if table is None else replace(constraint, types=(table,), having=())

    @cached_property
    def _class_nodes(self) -> np.ndarray:
        statements = self.statements
        stated, counts = np.unique(statements.typing.value, return_counts=True)
        nodes = statements.above(stated[np.argsort(-counts, kind="stable")[:_MOST_CLASSES]])
        names = statements.names(nodes).to_list()
        is_plain = [not is_vocabulary(name) and not name.startswith("_:") for name in names]
        return nodes[np.array(is_plain, bool) & ~np.isin(nodes, statements.nodes(EMPTY_TYPES))]

    @cached_property
    def classes(self) -> list[str]:
        names: list[str] = self.statements.names(self._class_nodes).to_list()
        self.statements.look_up(names)
        return names

    @cached_property
    def membership(self) -> sparse.csr_array:
        """(nodes, classes)"""
        members = [self.statements.members((name,)) for name in self.classes]
        return incidence(members, self.statements.first_literal)

    @cached_property
    def class_sizes(self) -> np.ndarray:
        return np.asarray(self.membership.sum(axis=0))

    def class_counts(self, nodes: np.ndarray) -> np.ndarray:
        """How many of the nodes each class has."""
        own = self.membership[nodes[nodes < self.statements.first_literal]]
        return np.bincount(own.indices, minlength=len(self.classes))


def is_vocabulary(name: str) -> bool:
    return expanded_name(name).startswith(_VOCABULARY)


def nearly_always(check: Check, least: float = NEARLY_ALWAYS) -> bool:
    return check.cases >= FEWEST and check.holds >= least


def is_no_accident(exceptions: int, expected: float, tried: int = 1) -> bool:
    """Whether there are far fewer exceptions than chance would give, in one of so many tries."""
    chance = min(_BY_CHANCE, _ACCIDENTS / tried)
    return exceptions <= _RARER * expected and bool(pdtr(exceptions, expected) < chance)
