"""Whether a name in new facts is a known entity's label, or the id of a new entity."""

from dataclasses import replace

import numpy as np
import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.graph.spelling import IRI_START
from kenner.graph.tables import Tables
from kenner.support.errors import InputError
from kenner.support.progress import notify

IDS, LABELS = "ids", "labels"
_SHARE_IN_LABELS = 0.25  # of the names in a column that is written in labels; the rest are new
_IDS_LOOKED_AT = 100_000
_NAME, _IS_ALIAS = pl.col("name"), pl.col("is_alias")
_SHAPE = _NAME.str.replace_all(r"\d+", "0")


def by_id(graph: Graph, tables: Tables, reading: str | None) -> Tables:
    """`tables` with ids for the labels in them. Without a `reading`, the tables must show it."""
    if not len(graph.entities) or reading == IDS or tables.mapping:
        return tables
    rows = [tables.facts, tables.valid, tables.false]
    columns = {role: pl.concat(part[role].cast(pl.String) for part in rows) for role in graph.roles}
    relations = _examined(graph.relations, {"relation": columns.pop("relation")})
    listed = tables.entities["id"], tables.types["entity"], tables.attributes["entity"]
    names = _examined(graph.entities, columns | {"listed": pl.concat(listed)})
    names = names.filter(~_NAME.is_in(_declared(names, tables, reading).implode()))
    aliases = names.filter(_IS_ALIAS).unique("name", maintain_order=True)
    if aliases.height and reading is None and not _are_labels(graph.entities, names):
        notify(
            f"New ids that are also the label of a known entity: {aliases.height:,}, such as "
            f"{aliases['name'][0]!r}. They stand beside ids, so they are new entities. If they "
            "mean the known ones, write the ids of those, or pass --names labels."
        )
        aliases = aliases.clear()

    entity_ids = _ids(graph.entities, aliases)
    relation_ids = _ids(graph.relations, relations.filter(_IS_ALIAS))
    ids = dict.fromkeys(("head", "tail", "id", "entity"), entity_ids) | {"relation": relation_ids}

    def renamed(part: pl.DataFrame) -> pl.DataFrame:
        own = [name for name in part.columns if ids.get(name)]
        return part.with_columns(pl.col(name).cast(pl.String).replace(ids[name]) for name in own)

    parts = "facts", "valid", "false", "accepted", "weights", "entities", "types", "attributes"
    return replace(
        tables,
        **{part: renamed(getattr(tables, part)) for part in parts},  # type: ignore[arg-type]
        undirected=[relation_ids.get(name, name) for name in tables.undirected],
    )


def _examined(known: Names, columns: dict[str, pl.Series]) -> pl.DataFrame:
    """The distinct names of each column, and how they stand to the known ones."""
    names = pl.concat(
        own.unique(maintain_order=True).to_frame("name").with_columns(column=pl.lit(column))
        for column, own in columns.items()
    )
    numbers, matches = known.numbers(names["name"]), known.match(names["name"])
    return names.with_columns(
        number=matches,
        is_id=numbers >= 0,
        is_alias=pl.lit(pl.Series((numbers < 0) & (matches != -1)))
        & ~_NAME.str.contains(IRI_START),
        # An id that people read too, as nothing else is shown for it, suits a file in labels.
        is_only_id=(known.at(numbers, labels=True) != known.at(numbers)).fill_null(False),
    )


def _declared(names: pl.DataFrame, tables: Tables, reading: str | None) -> pl.Series:
    """The ids that a table of entities brings, whatever other entities are called."""
    declared = tables.entities.filter(pl.col("label") != pl.col("id"))["id"]
    listed = names.filter(~pl.col("is_id"), column="listed")
    aliases = listed.filter(_IS_ALIAS)["name"]
    if reading == LABELS or len(aliases) > max(1, _SHARE_IN_LABELS * listed.height):
        return declared
    # A row that only gives values to a label, with no fact about it, is meant for the known one.
    described = tables.entities.filter(pl.any_horizontal(pl.exclude("id").is_not_null()))["id"]
    in_facts = names.filter(pl.col("column") != "listed")["name"]
    introduced = pl.concat([described, tables.types["entity"], in_facts])
    return pl.concat([declared, aliases.filter(aliases.is_in(introduced.implode()))])


def _are_labels(known: Names, names: pl.DataFrame) -> bool:
    """Raises if the names beside the doubtful ones do not tell."""
    aliases = names.filter(_IS_ALIAS).unique("name", maintain_order=True)
    shapes = names.filter("is_id", _NAME.str.contains(r"\d")).select(_SHAPE).to_series()
    look_like_ids = aliases.select(_SHAPE.is_in(shapes.implode()).all()).item()
    numbered = known.table.select(name="id", label="label").drop_nulls().head(_IDS_LOOKED_AT)
    numbered = numbered.filter(pl.col("label") != _NAME, _NAME.str.contains(r"\d"))
    is_like_known_id = _SHAPE.is_in(numbered.select(_SHAPE).to_series().implode()) & ~_IS_ALIAS
    is_new_id = (_NAME.str.contains(IRI_START) | is_like_known_id) & ~pl.col("is_id")
    is_id = pl.col("is_only_id") | is_new_id
    n_ids = names.filter(is_id)["name"].n_unique()
    columns = names.filter(~pl.col("is_id") | is_id).group_by("column").agg(_IS_ALIAS.mean())
    is_in_labels = (columns["is_alias"] >= _SHARE_IN_LABELS).any()
    if look_like_ids and not n_ids and aliases.height == 1:
        return False
    if n_ids and (aliases.height == 1 or not is_in_labels):
        return False
    if not n_ids and is_in_labels and not look_like_ids:
        return True
    name, number = aliases.select("name", "number").row(0)
    owner = f"the entity {known.ids[number]!r}" if number >= 0 else "several entities"
    raise InputError(
        f"{name!r:.80} is no known id, but a name of {owner}, and the other names do not show "
        "which is meant. Pass --names labels if such names mean the known entities, or "
        "--names ids if they are new ones."
    )


def _ids(known: Names, aliases: pl.DataFrame) -> dict[str, str]:
    if aliases.is_empty():
        return {}
    names, numbers = aliases["name"], aliases["number"].to_numpy()
    if len(ambiguous := np.flatnonzero(numbers == known.AMBIGUOUS)):
        raise InputError(known.complaint(names[int(ambiguous[0])]))
    notify(
        f"Names taken as the label of a known {known.kind}: {len(names):,}, such as {names[0]!r}."
    )
    return dict(zip(names, known.at(numbers), strict=True))
