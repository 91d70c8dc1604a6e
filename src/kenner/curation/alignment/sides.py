"""Each of the two graphs as edges, along which its entities reach entities and values."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from kenner.curation.matching import vectors
from kenner.curation.matching.names import normalised, squashed
from kenner.graph.facts import both_ways, distinct, pair_keys, places_in
from kenner.graph.graph import Graph
from kenner.support.caching import cached_property

_SERIAL = r"^(.*?) ?(\d{1,15})$"
_FEWEST_SERIAL, _SURELY_SERIAL, _SERIAL_SHARE, _SERIAL_DENSITY = 3, 100, 0.1, 0.05
_UNSEEN_MEMBERS = 8
_FEWEST_AGREEING, _AGREEING = 5, 0.25


@dataclass(frozen=True, eq=False)
class Side:
    """A *node* is an entity or, numbered after them, a value.

    A *slot* is a directed relation or, numbered after those, an attribute, the type or the name.
    """

    graph: Graph
    names: pl.Series  # (entities,) normalised; empty where the name is only a serial number
    values: pl.Series  # (values,) in the form in which they are compared
    slots: pl.Series  # (slots,) their names, as people read them
    edges: np.ndarray  # (edges, 3): entity, node, slot; distinct and sorted
    _to_values: pl.DataFrame  # entity, node, slot, value

    def __len__(self) -> int:
        return len(self.names)

    @property
    def n_nodes(self) -> int:
        return len(self) + len(self.values)

    @property
    def first_attribute(self) -> int:
        return 2 * len(self.graph.relations)

    @property
    def name_slot(self) -> int:
        return len(self.slots) - 1

    @cached_property
    def written(self) -> pl.Series:
        """(edges,) the value of each as the graph writes it; null for a fact."""
        rows = places_in(self._to_values.drop("value").to_numpy().astype(np.int32), self.edges)
        return self._to_values["value"].gather(pl.Series(rows).replace(-1, None))

    @cached_property
    def link_starts(self) -> np.ndarray:
        """(links + 1,) where the edges of each *link*, an entity and a node, begin."""
        keys = pair_keys(self.edges[:, 0], self.edges[:, 1])
        return np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys))

    @cached_property
    def links(self) -> sparse.csc_array:
        """(entities, nodes): each link's number, from 1."""
        entity, node = self.edges[self.link_starts[:-1], :2].T
        numbers = np.arange(1, len(entity) + 1, dtype=np.int32)
        return sparse.csc_array((numbers, (entity, node)), (len(self), self.n_nodes))

    @cached_property
    def groups(self) -> "Groups":
        keys, of_edge, sizes = np.unique(
            pair_keys(self.edges[:, 1], self.edges[:, 2]), return_inverse=True, return_counts=True
        )
        starts = np.searchsorted(keys >> 32, np.arange(self.n_nodes + 1))
        members = vectors.incidence(self.edges[:, 0], of_edge, len(self))
        slots = keys.astype(np.int32)
        # That each of two employers has one employee does not show that employers have one.
        crowds = sizes + _UNSEEN_MEMBERS / np.bincount(slots)[slots]
        return Groups(slots, sizes, crowds, starts, members, of_edge)

    @cached_property
    def filled(self) -> sparse.csr_array:
        """(entities, slots): 1 where an entity has an edge in a slot."""
        places, shape = (self.edges[:, 0], self.edges[:, 2]), (len(self), len(self.slots))
        return sparse.csr_array((np.ones(len(self.edges), np.float32), places), shape).sign()


@dataclass(frozen=True)
class Groups:
    """A *group* is the entities that reach one node by one slot, such as all born in Lyon."""

    slots: np.ndarray  # (groups,)
    sizes: np.ndarray  # (groups,)
    crowds: np.ndarray  # (groups,) the sizes, raised where a slot has few groups to judge by
    starts: np.ndarray  # (nodes + 1,) where each node's groups begin
    members: sparse.csr_array  # (entities, groups)
    of_edge: np.ndarray  # (edges,)


def sides_of(left: Graph, right: Graph) -> tuple[Side, Side]:
    first, second = _values(left), _values(right)
    names = [normalised(graph.entities.shown) for graph in (left, right)]
    if not _are_numbered_alike(left, right, *names):
        names = [own.set(_are_serial(own), "") for own in names]
    return (
        _side(left, names[0], first, second["key"]),
        _side(right, names[1], second, first["key"]),
    )


def _attribute_keys(attributes: pl.DataFrame) -> pl.Series:
    """Each row's value in the form in which it is compared."""
    number = pl.col("kind").str.head(1).replace("n", "") + pl.col("number").cast(pl.String)
    text = squashed(normalised(attributes["value"]))
    return attributes.select(key=number.str.strip_suffix(".0").fill_null(text)).to_series()


def _values(graph: Graph) -> pl.DataFrame:
    """(entity, attribute, value, key), where a type has no attribute."""
    types = graph.types.shown.to_frame("value")
    types = types.with_columns(key=squashed(normalised(types["value"])))[graph.typed[:, 1]]
    parts = [
        graph.attributes.select("entity", "attribute", "value", _attribute_keys(graph.attributes)),
        types.with_columns(entity=graph.typed[:, 0]),
    ]
    return pl.concat(parts, how="diagonal_relaxed").filter(pl.col("key") != "")


def _side(graph: Graph, names: pl.Series, values: pl.DataFrame, other_values: pl.Series) -> Side:
    attributes = values["attribute"].drop_nulls().unique().sort()
    relations = graph.relations.shown.gather(np.arange(2 * len(graph.relations)) // 2)
    slots = pl.concat([relations, attributes, pl.Series(["type", "name"])])
    numbers = pl.Series(np.arange(len(attributes)) + len(relations))
    slot = pl.col("attribute").replace_strict(attributes, numbers, default=len(slots) - 2)
    # What is a name here may be an attribute there.
    named = pl.DataFrame({"key": squashed(names), "value": graph.entities.shown}).with_row_index(
        "entity"
    )
    named = named.filter(pl.col("key").is_in(other_values.implode()))
    parts = [
        values.select("entity", "key", "value", slot=slot),
        named.with_columns(slot=len(slots) - 1),
    ]
    held = pl.concat(parts, how="diagonal_relaxed")
    node = pl.col("key").rank("dense").cast(pl.Int64) - 1 + len(names)
    to_values = held.select("entity", node, "slot", "value")
    to_values = to_values.unique(["entity", "key", "slot"], keep="first", maintain_order=True)
    to_entities = both_ways(graph.known)[:, [0, 2, 1]]
    to_entities = to_entities[to_entities[:, 0] != to_entities[:, 1]]
    edges = distinct(to_entities, to_values.drop("value").to_numpy().astype(np.int32))
    return Side(graph, names, held["key"].unique().sort(), slots, edges, to_values)


def _are_serial(names: pl.Series) -> pl.Series:
    """Two graphs that both count from 1 have equal names that say nothing."""
    parts = names.str.extract_groups(_SERIAL).struct.rename_fields(["stem", "number"])
    number, count = pl.col("number").cast(pl.Int64), pl.len()
    many = max(_FEWEST_SERIAL, min(_SURELY_SERIAL, _SERIAL_SHARE * len(names)))
    is_series = (count >= many) & (count >= _SERIAL_DENSITY * (number.max() - number.min()))
    is_bare = (pl.col("stem") == "") & (number < _SURELY_SERIAL)
    is_serial = parts.struct.unnest().select(is_series.over("stem") | is_bare).to_series()
    return is_serial.fill_null(False)


def _are_numbered_alike(left: Graph, right: Graph, first: pl.Series, second: pl.Series) -> bool:
    """Whether equal serial numbers are linked in both graphs, far more often than by chance."""
    names = pl.concat(
        [first.set(~_are_serial(first), None), second.set(~_are_serial(second), None)]
    )
    numbers = names.rank("dense").fill_null(0).to_numpy().astype(np.int32)
    own = numbers[: len(first)], numbers[len(first) :]
    common = np.intersect1d(*own)
    common = common[common > 0]
    linked = [side[graph.known[:, [0, 2]]] for side, graph in zip(own, (left, right), strict=True)]
    linked = [np.sort(ends[np.isin(ends, common).all(axis=1)], axis=1) for ends in linked]
    shifted = np.sort(np.roll(common, 1)[np.searchsorted(common, linked[1])], axis=1)
    here, there, by_chance = (np.unique(pair_keys(*ends.T)) for ends in (*linked, shifted))
    agreeing, usual = (np.isin(here, keys).sum() for keys in (there, by_chance))
    return bool(agreeing >= 2 * usual + _FEWEST_AGREEING + _AGREEING * min(len(here), len(there)))
