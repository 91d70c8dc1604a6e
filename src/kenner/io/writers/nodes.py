"""How a graph database finds the node that an entity was read from."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from kenner.graph.graph import Graph
from kenner.io.readers.tables.origins import Origin

_DEFAULT_KEY = "id"


@dataclass(frozen=True)
class Node:
    label: str | None
    keys: list[str]  # the first of these properties that is set has the value
    value: str | int


def find_nodes(graph: Graph, ids: pl.Series) -> dict[str, Node | None]:
    """None for an entity that only an internal id tells from another."""
    origins = [Origin(**origin) for origin in graph.origins]
    origins.sort(key=lambda origin: (-len(origin.prefix), origin.of_edges, not origin.types))
    return {
        row["id"]: _node(row, next((one for one in origins if _holds(one, row)), None))
        for row in _described(graph, ids).iter_rows(named=True)
    }


def as_stored(graph: Graph, rows: pl.DataFrame) -> pl.DataFrame:
    """Without what kenner put before the numbers of heads and tails, as in `user:1`."""
    ends = pl.col("head", "tail")
    for origin in (Origin(**origin) for origin in graph.origins):
        if origin.of_edges and origin.is_number:
            ends = ends.str.strip_prefix(origin.prefix)
    return rows.with_columns(ends)


def _described(graph: Graph, ids: pl.Series) -> pl.DataFrame:
    """id, label, types; the types in which the label is unique, and whether it is so in all."""
    entities = graph.entities.table.select("id", "label", is_unique=pl.col("label").is_unique())
    typed = entities[graph.typed[:, 0]].with_columns(type=graph.types.at(graph.typed[:, 1]))
    types = (
        typed.with_columns(is_unique=pl.struct("type", "label").is_unique())
        .filter(pl.col("id").is_in(ids.implode()))
        .group_by("id")
        .agg(types=pl.col("type"), unique_in=pl.col("type").filter("is_unique"))
    )
    table = ids.to_frame("id").join(entities, "id", "left").join(types, "id", "left")
    return table.with_columns(pl.col("types", "unique_in").fill_null([]))


def _holds(origin: Origin, entity: dict[str, Any]) -> bool:
    is_of_type = not origin.types or set(origin.types) & set(entity["types"])
    return bool(is_of_type and entity["id"].startswith(origin.prefix))


def _node(entity: dict[str, Any], origin: Origin | None) -> Node | None:
    if origin is None:
        return Node(None, [_DEFAULT_KEY], entity["id"])
    labels = [name for name in entity["types"] if name in origin.types]
    labels.sort(key=lambda name: name != origin.space)
    value = entity["id"].removeprefix(origin.prefix)
    if origin.key:
        is_number = origin.is_number and value.isascii() and value.removeprefix("-").isdigit()
        label = labels[0] if labels else origin.space
        return Node(label, [origin.key], int(value) if is_number else value)
    if origin.of_edges:
        return Node(None, origin.name_keys, value) if origin.name_keys else None
    if not origin.name_keys or entity["label"] is None:
        return None
    if telling := [name for name in labels if name in entity["unique_in"]]:
        return Node(telling[0], origin.name_keys, entity["label"])
    return Node(None, origin.name_keys, entity["label"]) if entity["is_unique"] else None
