"""Tables of entities: ids with labels, descriptions, types and attributes."""

from collections.abc import Sequence

import polars as pl

from kenner.graph.tables import ATTRIBUTE_SCHEMA, TYPE_SCHEMA
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part, counted, listed
from kenner.io.readers.tables.grid import LIST_MARK, PLACE, Grid, cell
from kenner.io.readers.tables.id_spaces import space_of
from kenner.io.readers.tables.origins import node_origin
from kenner.io.readers.tables.profiles import profiles
from kenner.io.readers.tables.rows import complete_rows, entity_ids, without_totals
from kenner.io.readers.tables.sides import paired_ends
from kenner.io.readers.tables.vocabulary import (
    ENTITY_ROLES,
    SURE_RELATION_WORDS,
    Column,
    candidates,
    is_reserved,
    names_entities,
    names_password,
    parse_column,
    recognise,
)
from kenner.support.errors import InputError

ARRAY_MARK = ";"  # in Neo4j and Gremlin files
TYPE_MARKS = {":label": ARRAY_MARK, "~label": ARRAY_MARK, "_labels": ":"}
_UNNAMED_COLUMNS = ("id", "label", "description", "types")


class NoIdColumnError(InputError):
    """A table that does not say which of its columns holds the ids."""


def lists_entities(grid: Grid) -> bool:
    """An `id` may number edges, and `start` and `end` may be an entity's own."""
    header = grid.header or ()
    described = recognise(header, ENTITY_ROLES)
    if "id" not in described or is_reserved(header[described["id"]]) or grid.rows.is_empty():
        return names_entities(header)
    columns = [c for i, c in profiles(grid).items() if i != described["id"]]
    if not candidates(header, "name title") and len(columns) > 1:
        paired = paired_ends(grid, [c for c in columns if c.may_name])
        has_relation = len(columns) > 2 and candidates(header, SURE_RELATION_WORDS)
        if has_relation or (paired and paired[0].overlap(paired[1])):
            return False
    names = [c for c in columns if c.index in candidates(header, "name title")]
    is_named = any(c.distinct == len(c.cells) and not c.sounds_like_relations for c in names)
    spans = [c.index for c in columns if c.word in ("start", "end") and c.kind != "text"]
    return names_entities([None if is_named and i in spans else t for i, t in enumerate(header)])


def read_entity_table(grid: Grid, options: ReadOptions) -> Part:
    grid = without_totals(grid)
    if grid.rows.is_empty():
        return Part(notices=[*grid.notices, f"{grid.name} has no rows."])
    header = titles_of(grid)
    columns = [parse_column(title) for title in header]
    roles = recognise(header, ENTITY_ROLES)
    id_column = id_column_of(header)
    roles = {"id": id_column} | {role: i for role, i in roles.items() if i != id_column}
    grid = complete_rows(grid, {"id": id_column}, skip=options.skip_bad_rows)
    ids = entity_ids(grid, id_column)
    if any((space := space_of(header[id_column])) in pair for pair in options.id_spaces.values()):
        is_bare = ids.str.contains(r"^\d+$") & bool(space)
        ids = pl.when(is_bare).then(f"{space}:" + ids).otherwise(ids)

    def first_filled(role: str) -> pl.Expr:
        # Nodes of several types share a table: a film has a `title` where a person has a `name`.
        choices = [cell(i) for i in candidates(header, ENTITY_ROLES[role]) if i != id_column]
        if role == "label" and columns[id_column].id_space:
            choices.append(cell(id_column))
        return pl.coalesce(*choices, pl.lit(None, pl.String)).str.strip_chars()

    entities = grid.rows.select(
        id=ids,
        label=first_filled("label").str.replace_all(r"\s+", " "),
        description=first_filled("description"),
    )
    types = TYPE_SCHEMA.to_frame()
    if "types" in roles:
        mark = TYPE_MARKS.get(columns[roles["types"]].word, LIST_MARK)
        types = _items(grid.rows.select(entity=ids, type=cell(roles["types"])), "type", mark)
        if columns[roles["types"]].word == "type" and (also := candidates(header, "category")):
            roles["categories"] = also[0]  # KGX gives all nodes a category, and some a type too
            more = grid.rows.select(entity=ids, type=cell(also[0]))
            types = pl.concat([_items(more, "type", mark), types])

    others = [i for i in grid.filled_columns() if i not in roles.values()]
    kept = [i for i in others if columns[i].name and columns[i].word != ":ignore"]
    kept = [i for i in kept if not names_password(header[i])]
    attributes = [_attribute(grid.rows.select(entity=ids, value=cell(i)), columns[i]) for i in kept]
    notices = list(grid.notices)
    if aside := [grid.title(i) for i in others if i not in kept]:
        notices.append(f"{grid.name}: {counted(len(aside), 'column')} set aside: {listed(aside)}.")
    used = [f"{role} = {grid.title(i)}" for role, i in roles.items()]
    used += [counted(len(kept), "attribute")] if kept else []
    labels = candidates(header, ENTITY_ROLES["label"])
    origin = node_origin(header, id_column, labels, roles.get("types"), types["type"].unique())
    return Part(
        entities=entities,
        types=types,
        origins=[origin],
        attributes=pl.concat([ATTRIBUTE_SCHEMA.to_frame(), *attributes]),
        understood=[f"{grid.name}: {grid.how}; {', '.join(used)}; {counted(len(entities), 'row')}"],
        notices=notices,
    )


def titles_of(grid: Grid) -> Sequence[str]:
    return _with_type_labels(grid, grid.header or _assumed_header(grid))


def id_column_of(header: Sequence[str]) -> int:
    first_named = next((i for i, title in enumerate(header) if title), 0)
    return recognise(header, ENTITY_ROLES).get("id", first_named)


def _assumed_header(grid: Grid) -> list[str]:
    if grid.is_positional:
        return [*_UNNAMED_COLUMNS, *[""] * grid.width][: grid.width]
    columns = grid.filled_columns()
    if len(columns) > 1:
        raise NoIdColumnError(
            f"{grid.at(grid.rows[PLACE][0])}: a table of names needs a header. Call its columns "
            "id, label, description and types; any other is an attribute."
        )
    return ["id" if i in columns else "" for i in range(grid.width)]


def _with_type_labels(grid: Grid, header: Sequence[str]) -> Sequence[str]:
    """Beside `name`, a `label` with few values is the node's type, as in graph databases."""
    roles = recognise(header, {"label": "label", "name": "name", "types": ENTITY_ROLES["types"]})
    if set(roles) != {"label", "name"}:
        return header
    labels, names = (grid.rows[str(i)].drop_nulls().n_unique() for i in roles.values())
    are_types = 2 * labels <= names
    return ["types" if are_types and i == roles["label"] else t for i, t in enumerate(header)]


def _attribute(values: pl.DataFrame, column: Column) -> pl.DataFrame:
    values = _items(values, "value", ARRAY_MARK if column.is_list else LIST_MARK)
    return values.select(
        "entity",
        attribute=pl.lit(column.name),
        kind=pl.lit(column.kind, pl.String),
        value="value",
        number=pl.lit(None, pl.Float64),
    )


def _items(rows: pl.DataFrame, column: str, mark: str) -> pl.DataFrame:
    """A row for each item of the lists in `column`."""
    items = rows.with_columns(pl.col(column).str.split(mark)).explode(column)
    return items.with_columns(pl.col(column).str.strip_chars()).filter(pl.col(column) != "")
