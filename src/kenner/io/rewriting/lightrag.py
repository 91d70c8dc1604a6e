"""LightRAG: how it joins values, and the stores beside its graph that name nodes and edges."""

import base64
import hashlib
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kenner.io.readers.content import damaged, read_bytes
from kenner.io.rewriting.combining import Record, Style, combined, first, joining, largest
from kenner.io.rewriting.sheet import Document, Documents, Sheet

GRAPH_FILE = "graph_chunk_entity_relation.graphml"
_MARK = "<SEP>"


def _keywords(values: list[str]) -> Any:
    """Older releases quote each list of keywords."""
    return joining(_MARK if values[0].startswith('"') else ",")(values)


LIGHTRAG = Style(
    dict.fromkeys(("description", "source_id", "file_path"), joining(_MARK))
    | dict.fromkeys(("created_at", "truncate", "clusters", "order"), first)
    | {"keywords": _keywords, "weight": largest},
    inherited=("description", "source_id"),
    blanks=("", "UNKNOWN", '"UNKNOWN"'),
)


def open_stores(paths: list[Path], nodes: Sheet, edges: Sheet) -> Documents:
    """A query finds nodes and edges through their vectors, which must name those that are left."""

    def write(path: Path) -> bytes:
        try:
            store = _STORES[path.name](_Renaming(nodes, edges), json.loads(read_bytes(path)))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise damaged(str(path), "one of LightRAG's stores", repr(error)) from None
        return json.dumps(store, ensure_ascii=False).encode()

    return {path: Document([], partial(write, path)) for path in paths if path.name in _STORES}


class _Renaming:
    def __init__(self, nodes: Sheet, edges: Sheet) -> None:
        self._nodes = dict(
            pl.concat([nodes.keys, nodes.renamed.rename({"id": "new"})], how="horizontal")
            .drop_nulls()
            .rows()
        )
        gone = np.setdiff1d(np.flatnonzero(~edges.is_kept), [*edges.taken_into])
        self._removed = set(map(frozenset, edges.keys[gone].select("head", "tail").rows()))

    def node(self, name: str) -> list[str]:
        return [self._nodes.get(name, name)]

    def edge(self, source: str, target: str) -> list[str]:
        """Its new ends in LightRAG's order; none if it is removed."""
        if frozenset((source, target)) in self._removed:
            return []
        ends = [*self.node(source), *self.node(target)]
        return ends if ends == [source, target] else sorted(ends)


def _vectors(titles: tuple[str, ...], prefix: str, names: _Renaming, store: Record) -> Record:
    """Of several that become one, the survivor's stays. Nothing is embedded again."""
    rename: Callable[..., list[str]] = names.node if len(titles) == 1 else names.edge
    old = [[row[title] for title in titles] for row in store["data"]]
    new = [rename(*own) for own in old]
    rows: dict[frozenset[str], int] = {}
    for row in sorted(range(len(old)), key=lambda row: old[row] != new[row]):
        if new[row] and rows.setdefault(frozenset(new[row]), row) == row and old[row] != new[row]:
            digest = hashlib.md5("".join(new[row]).encode(), usedforsecurity=False).hexdigest()
            store["data"][row] |= dict(zip(titles, new[row], strict=True), __id__=prefix + digest)
    kept = sorted(rows.values())
    matrix = np.frombuffer(base64.b64decode(store["matrix"]), np.float32)
    matrix = matrix.reshape(-1, store["embedding_dim"])[kept]
    data = [store["data"][row] for row in kept]
    return store | {"data": data, "matrix": base64.b64encode(matrix.tobytes()).decode()}


def _chunks(of_edges: bool, names: _Renaming, store: Record) -> Record:
    """The chunks of text that each node or edge came from."""
    groups: dict[str, list[Record]] = {}
    for key, record in store.items():
        if new := names.edge(*key.split(_MARK)) if of_edges else names.node(key):
            groups.setdefault(_MARK.join(new), []).append(record)
    whole = {key: combined(records, LIGHTRAG)[0] for key, records in groups.items()}
    for key, record in whole.items():
        record |= {"count": len(record["chunk_ids"])} | ({"_id": key} if "_id" in record else {})
    return whole


def _documents(title: str, names: _Renaming, store: Record) -> Record:
    """The nodes or edges that each document gave."""
    for record in store.values():
        if title == "entity_names":
            listed: list[Any] = [names.node(name)[0] for name in record[title]]
        else:
            listed = [tuple(ends) for pair in record[title] if (ends := names.edge(*pair))]
        record[title] = list(dict.fromkeys(listed))
        record["count"] = len(record[title])
    return store


_STORES: dict[str, Callable[[_Renaming, Record], Record]] = {
    "vdb_entities.json": partial(_vectors, ("entity_name",), "ent-"),
    "vdb_relationships.json": partial(_vectors, ("src_id", "tgt_id"), "rel-"),
    "kv_store_entity_chunks.json": partial(_chunks, False),
    "kv_store_relation_chunks.json": partial(_chunks, True),
    "kv_store_full_entities.json": partial(_documents, "entity_names"),
    "kv_store_full_relations.json": partial(_documents, "relation_pairs"),
}
