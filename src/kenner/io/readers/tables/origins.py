"""What a table's header tells of how a graph database finds its nodes again."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from kenner.io.readers.tables.vocabulary import parse_column

# Titles of ids that are no property of the node: the database or the export made them up.
_INTERNAL_IDS = (":id", "_id", "~id")
_NODE_LABELS = (":label", "_labels", "~label")
_NUMBER_ID = re.compile(r"id-type\s*:\s*(byte|short|int|integer|long)\b", re.IGNORECASE)
_RETURNED_PROPERTY = re.compile(r"[A-Za-z_]\w*\.(\w+)")  # as in RETURN a.name


@dataclass(frozen=True)
class Origin:
    """Of the entities whose ids start with `prefix`, and which have one of any `types`."""

    prefix: str = ""
    key: str | None = None  # the property that holds the rest of the id
    is_number: bool = False
    types: list[str] = field(default_factory=list)  # the database's node labels
    name_keys: list[str] = field(default_factory=list)  # the first one that is set holds the name
    space: str | None = None  # Neo4j's ID space
    of_edges: bool = False  # a table of nodes knows better


def node_origin(
    header: Sequence[str],
    id_column: int,
    label_columns: Iterable[int],
    types_column: int | None,
    types: Iterable[str],
) -> dict[str, Any]:
    ids = parse_column(header[id_column])
    key = None if ids.name.lower() in ("", *_INTERNAL_IDS) else ids.name
    names = [parse_column(header[i]).name for i in label_columns if i != id_column]
    if ids.word == "~id" and names in ([], ["label"]):
        key = "id"  # a drawing's nodes, which an import gives that property
    are_labels = types_column is not None and (
        parse_column(header[types_column]).word in _NODE_LABELS
    )
    return asdict(
        Origin(
            prefix=_prefix(ids.id_space),
            key=key,
            is_number=ids.kind == "number" or bool(_NUMBER_ID.search(header[id_column])),
            types=sorted(types) if are_labels else [],
            name_keys=list(dict.fromkeys(filter(None, names))),
            space=ids.id_space,
        )
    )


def edge_origins(head: str, tail: str, added: Sequence[str] = ("", "")) -> list[dict[str, Any]]:
    """From the titles of the two ends, and the id spaces that kenner `added` to their numbers."""
    if all(added):
        return [
            asdict(Origin(_prefix(space), _property(title), is_number=True, of_edges=True))
            for space, title in zip(added, (head, tail), strict=True)
        ]
    returned = [_RETURNED_PROPERTY.fullmatch(title) for title in (head, tail)]
    if keys := list(dict.fromkeys(found[1] for found in returned if found)):
        return [asdict(Origin(name_keys=keys, of_edges=True))]
    spaces = dict.fromkeys(filter(None, (parse_column(title).id_space for title in (head, tail))))
    return [asdict(Origin(_prefix(space), "id", space=space, of_edges=True)) for space in spaces]


def _property(title: str) -> str | None:
    """None for a column without a title."""
    returned = _RETURNED_PROPERTY.fullmatch(title)
    return returned[1] if returned else parse_column(title).name or None


def _prefix(space: str | None) -> str:
    return f"{space}:" if space else ""
