"""The mapping: what each table and column becomes, as data and as a TOML file."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from kenner.io.readers.content import plain_text, read_bytes
from kenner.io.readers.part import listed
from kenner.support.errors import InputError
from kenner.support.files import PathLike


@dataclass
class Reference:
    """A foreign key."""

    columns: list[str]
    table: str
    to: list[str]  # the columns of `table`, one for each of `columns`

    @property
    def name(self) -> str:
        return "+".join(self.columns)


@dataclass
class TableMapping:
    key: list[str] = field(default_factory=list)  # without one, rows are numbered
    # In a link table, the names of the two references or categories that each row joins.
    link: list[str] = field(default_factory=list)
    weight: str = ""  # of a link
    label: list[str] = field(default_factory=list)
    description: str = ""
    references: list[Reference] = field(default_factory=list)
    # The domain of each column's values. One value in one domain is one entity.
    categories: dict[str, str] = field(default_factory=dict)
    attributes: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)  # texts that stand for an empty cell
    # The last three serve only to write SQL.
    schema: str = ""
    unquoted: list[str] = field(default_factory=list)  # columns of numbers or bytes
    required: list[str] = field(default_factory=list)  # further columns that a new link must fill

    @property
    def ends(self) -> dict[str, Reference | str]:
        """What gives facts, by name: each reference, and each category's domain."""
        return {**{own.name: own for own in self.references}, **self.categories}

    @property
    def read(self) -> list[str]:
        """The columns that are read."""
        referring = [column for own in self.references for column in own.columns]
        texts = [*self.label, *filter(None, [self.description, self.weight])]
        return [*dict.fromkeys([*self.key, *referring, *texts, *self.categories, *self.attributes])]


Mappings = dict[str, TableMapping]  # by table


def cell_relations(data: Mapping[str, Any]) -> list[str]:
    """The relations whose facts are cells, so that a head has one tail."""
    tables = from_data(data).items()
    return [f"{name}.{end}" for name, table in tables if not table.link for end in table.ends]


def to_data(mappings: Mappings) -> dict[str, Any]:
    return {
        name: {key: value for key, value in asdict(table).items() if value}
        for name, table in mappings.items()
    }


def from_data(data: Mapping[str, Any], source: str = "the model's mapping") -> Mappings:
    mappings = {name: _table(entry, f"{source}, [{name}]") for name, entry in data.items()}
    for name, table in mappings.items():
        if fault := _fault(table, mappings):
            raise InputError(f"{source}, [{name}]: {fault}.")
    return mappings


def to_text(data: Mapping[str, Any]) -> str:
    import tomlkit

    document = tomlkit.document()
    for name, entry in data.items():
        table = tomlkit.table()
        for key in sorted(entry, key=list(vars(TableMapping())).index):
            if key == "references":
                table[key] = references = tomlkit.array().multiline(True)
                references.extend(entry[key])
            else:
                table[key] = entry[key]
        document[name] = table
    return tomlkit.dumps(document)


def from_file(path: PathLike) -> Mappings:
    try:
        data = tomllib.loads(plain_text(read_bytes(Path(path)), str(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML ({error}). Start from what `kenner inspect` prints."
        ) from None
    if not data:
        raise InputError(f"{path} maps no table. Start from what `kenner inspect` prints.")
    return from_data(data, str(path))


def _table(entry: Any, place: str) -> TableMapping:
    if not isinstance(entry, Mapping):
        raise InputError(f"{place} must be a section that is named after a table.")
    blank = vars(TableMapping())
    for key, value in entry.items():
        if key not in blank:
            raise InputError(f"{place}: {key!r} is not known. Use: {', '.join(blank)}.")
        fits = _is_reference if key == "references" else _is_text
        items = value.values() if isinstance(value, dict) else value
        if type(value) is not type(blank[key]) or not all(map(fits, items)):
            form = _FORMS.get(key) or ('"name"' if blank[key] == "" else '["name", ...]')
            raise InputError(f"{place}: write it as {key} = {form}.")
    references = [Reference(**own) for own in entry.get("references", [])]
    return TableMapping(**{**entry, "references": references})


_FORMS = {
    "references": '[{columns = ["name"], table = "name", to = ["name"]}]',
    "categories": '{column = "domain"}',
}


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value)


def _is_reference(value: Any) -> bool:
    if not isinstance(value, Mapping) or set(value) != {own.name for own in fields(Reference)}:
        return False
    columns, to = value["columns"], value["to"]
    are_paired = isinstance(columns, list) and isinstance(to, list) and len(columns) == len(to) > 0
    return are_paired and all(map(_is_text, [value["table"], *columns, *to]))


def _fault(table: TableMapping, mappings: Mappings) -> str | None:
    for own in table.references:
        if own.table not in mappings or mappings[own.table].link:
            return f"{own.name} refers to {own.table!r}, which is no table of entities here"
    if len(table.ends) < len(table.references) + len(table.categories):
        return "a column may have one reference or one category, not more"
    if table.link and not (len(set(table.link)) == 2 == len(table.link) == len(table.ends)):
        return "a link table needs exactly two references or categories, both named in `link`"
    if not set(table.link) <= set(table.ends):
        return f"`link` must name two of {listed(table.ends)}"
    if table.link and (table.key or table.label or table.description or table.attributes):
        return "a link's rows are no entities, so it takes no key, label, description or attributes"
    if table.weight and not table.link:
        return "only a link table has a `weight`"
    if both := [column for column in table.read if column in table.ignored]:
        return f"{both[0]!r} is both used and `ignored`"
    if taken := [domain for domain in table.categories.values() if domain in mappings]:
        return f"the domain {taken[0]!r} has the name of a table. Rename it, or use a reference"
    return None
