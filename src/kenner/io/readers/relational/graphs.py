"""Telling the edges and nodes of a graph from relational tables."""

from collections.abc import Sequence
from itertools import combinations

import polars as pl

from kenner.io.readers.relational.table import Table
from kenner.io.readers.tables.profiles import profiles
from kenner.io.readers.tables.vocabulary import (
    ENTITY_ROLES,
    FACT_ROLES,
    SURE_RELATION_WORDS,
    candidates,
    names_entities,
    names_facts,
    recognise,
)

_NODE_TABLES = ("entities", "nodes", "vertices", "relations", "types")
_MANY = 10  # names


def says_graph(header: Sequence[str]) -> bool:
    """A graph database's own column names, or a relation and its two ends."""
    has_ends = names_facts(header) or len([*filter(None, header)]) == 3
    is_marked = candidates(header, ":startid :id ~from ~id _start")
    return bool(is_marked or (has_ends and candidates(header, SURE_RELATION_WORDS)))


def lists_nodes(table: Table) -> bool:
    is_named = table.name.lower() in _NODE_TABLES and not names_facts(table.header)
    return is_named or names_entities(table.header)


def hold_a_graph(tables: list[Table]) -> bool:
    """Whether these are edges, with or without their nodes, and nothing else."""
    edges = [own for own in tables if names_facts(own.header) or says_graph(own.header)]
    nodes = [own for own in tables if own not in edges]
    if not edges or not all(map(lists_nodes, nodes)):
        return False
    if not nodes:
        return True
    ids = pl.concat(_column(own, ENTITY_ROLES, "id") for own in nodes).implode()
    # Beside other tables, `start` and `end` may as well be the days of a booking.
    heads = (_column(own, FACT_ROLES, "head") for own in edges)
    return all(2 * own.is_in(ids).sum() >= len(own) for own in heads)


def has_two_ends(table: Table) -> bool:
    """Whether two columns name the same many things, as the heads and tails of facts do."""
    columns = [own for own in profiles(table.grid).values() if own.distinct >= _MANY]
    return any(one.overlap(other) for one, other in combinations(columns, 2))


def _column(table: Table, roles: dict[str, str], role: str) -> pl.Series:
    return table.grid.rows[str(recognise(table.header, roles).get(role, 0))]
