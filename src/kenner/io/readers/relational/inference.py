"""The default mapping: which tables are links, and what each column is."""

from collections import Counter
from itertools import combinations

from kenner.io.readers.relational.keys import Keyed, find_key, find_references
from kenner.io.readers.relational.mapping import Mappings, Reference, TableMapping
from kenner.io.readers.relational.profiles import Profile, Profiles
from kenner.io.readers.relational.table import Table
from kenner.io.readers.relational.words import ends_in, is_key_name, noun_of, spelling_of, words_of
from kenner.io.readers.tables.vocabulary import names_password

_SECRET_ENDINGS = "token salt apikey privatekey accesskey sessionkey"
_CODES = "zip zipcode postcode postalcode class type status category group grade region district"
_PROSE = "description desc definition abstract summary overview bio biography note comment"
_WEIGHTS = "weight rating score confidence strength star"
_FULL_NAMES = [("firstname", "lastname"), ("givenname", "familyname"), ("forename", "surname")]
_REPEATED = 1 / 3  # of a category's cells, at least
_FEW_NUMBERS, _CELLS_A_NUMBER = 8, 5  # whole numbers that are levels rather than amounts
_FEWEST_SHARED = 5  # values, for columns with unlike names to have one domain

Column = tuple[str, str]  # its table, and its name


def infer(tables: list[Table]) -> Mappings:
    keyed = [_keyed(table) for table in tables]
    mappings = {}
    for table, own in zip(tables, keyed, strict=True):
        declared = table.declared
        references = declared.references + find_references(own, keyed, declared.references)
        order = list(table.columns)
        references.sort(key=lambda reference: [*map(order.index, reference.columns)])
        mappings[table.name] = TableMapping(
            key=own.key, references=references, empty=table.empty_marks, schema=declared.schema
        )
    referred = {own.table for mapping in mappings.values() for own in mapping.references}
    for table, own in zip(tables, keyed, strict=True):
        _sort_columns(own, mappings[own.name])
        if own.name not in referred:
            _make_link(own, mappings[own.name], table.declared.key)
    _share_domains({own.name: own for own in keyed}, mappings)
    for table in tables:
        _complete(table, mappings[table.name])
    return mappings


def _keyed(table: Table) -> Keyed:
    cells = table.cells(table.empty_marks)
    readable = [c for c in table.columns if c not in table.declared.binary and not is_secret(c)]
    profiles = {column: Profile.of(cells[column]) for column in readable}
    key = table.declared.key
    if not key or not set(key) <= set(profiles):  # a secret must not become an id
        key = find_key(table.name, cells, profiles)
    return Keyed(table.name, cells, profiles, key)


def is_secret(column: str) -> bool:
    return (
        names_password(column) or "secret" in words_of(column) or ends_in(column, _SECRET_ENDINGS)
    )


def _sort_columns(table: Keyed, mapping: TableMapping) -> None:
    """Each column that is no reference becomes the label, a category or an attribute."""
    used = {column for own in mapping.references for column in own.columns}
    used |= set(mapping.key) if len(mapping.key) == 1 else set()
    rest = {c: own for c, own in table.profiles.items() if c not in used and own.kind != "bytes"}
    texts = {column: own for column, own in rest.items() if own.kind == "text" and own.filled}
    mapping.label = _label(table, texts)
    rest = {column: own for column, own in rest.items() if column not in mapping.label}
    for column, own in rest.items():
        is_serial = mapping.key[-1:] == [column] and own.kind == "number"  # a line of an order
        if _is_category(own) and not is_serial:
            mapping.categories[column] = column
        elif not mapping.description and column in texts and ends_in(column, _PROSE):
            mapping.description = column
        else:
            mapping.attributes.append(column)


def _label(table: Keyed, texts: dict[str, Profile]) -> list[str]:
    spelt = {spelling_of(column): column for column in texts}
    noun = noun_of(table.name)
    names = {
        word: column
        for word, column in spelt.items()
        if not texts[column].is_long and 2 * texts[column].distinct > texts[column].filled
    }
    for word in (f"{noun}name", "name", "label", "fullname", "displayname"):
        if word in names:
            return [names[word]]
    for parts in _FULL_NAMES:
        if all(part in spelt for part in parts):
            return [spelt[part] for part in parts]
    words = [f"{noun}title", "title", noun, *(word for word in names if word.endswith("name"))]
    words += names if len(table.profiles) <= 3 else []  # a code and its meaning
    # A name that several rows share, such as an order's `shipName`, is that of something else.
    own = (texts[names[word]] for word in words if word in names)
    return [column.name for column in own if column.repeated < _REPEATED * column.filled][:1]


def _is_category(column: Profile) -> bool:
    if column.distinct < 2 or column.repeated < _REPEATED * column.filled or column.is_long:
        return False
    if column.kind != "number":
        return column.kind == "text"
    if not column.is_whole:
        return False
    is_few = column.distinct <= min(_FEW_NUMBERS, column.filled / _CELLS_A_NUMBER)
    is_code = is_key_name(column.name) or ends_in(column.name, _CODES)
    return is_code or (is_few and not column.is_quantity)


def _make_link(table: Keyed, mapping: TableMapping, declared_key: list[str]) -> None:
    """A table is a link if its rows say no more than that two things go together."""
    ends = {own.name: own.columns for own in mapping.references}
    joined = {column for columns in ends.values() for column in columns}
    has_own_id = len(mapping.key) == 1 and mapping.key[0] not in joined
    rest = {c: own for c, own in table.profiles.items() if c not in joined and own.kind != "date"}
    if len(declared_key) == 1 and not has_own_id:
        return  # it extends another table
    if has_own_id and list(rest) != mapping.key:
        return
    values = [] if has_own_id else _linked_values(rest, mapping.key)
    ends |= {column: [column] for column in values}
    if len(ends) != 2 or not mapping.references or (values and len(mapping.key) == 1):
        return
    if len(mapping.key) == 1 and any(table.cells[column].has_nulls() for column in joined):
        return  # those cells are to be filled
    if values and len(rest) > 1 and not is_key_name(values[0]):
        return  # a reading with a status, rather than a tag
    weights = [c for c, own in rest.items() if own.kind == "number" and ends_in(c, _WEIGHTS)]
    mapping.link = sorted(ends, key=lambda end: table.cells.columns.index(ends[end][0]))
    mapping.weight = next(iter(weights), "")
    mapping.categories = {column: column for column in values}
    mapping.key, mapping.label, mapping.attributes, mapping.description = [], [], [], ""


def _linked_values(columns: Profiles, key: list[str]) -> list[str]:
    """Those that name something without a table: a film's genre, or the user who rates it."""
    return [
        column
        for column, own in columns.items()
        if (own.kind == "text" and own.filled) or (column in key and ends_in(column, "id"))
    ]


def _share_domains(tables: dict[str, Keyed], mappings: Mappings) -> None:
    """Columns with the same kind of values get one domain: `shipCity` and a customer's `city`."""

    def profiles(role: str) -> dict[Column, Profile]:
        return {
            (name, column): tables[name].profiles[column]
            for name, mapping in mappings.items()
            for column in getattr(mapping, role)
        }

    categories = profiles("categories")
    domains = {column: frozenset([column]) for column in categories}

    def merge(one: Column, other: Column) -> None:
        both = domains.get(one, frozenset([one])) | domains[other]
        domains.update(dict.fromkeys(both, both))

    for (one, own), (other, theirs) in combinations(categories.items(), 2):
        if other not in domains[one] and _are_alike(
            own, theirs, min(own.distinct, theirs.distinct)
        ):
            merge(one, other)
    # Each customer has its own address, which is a category all the same if orders repeat it.
    for column, own in profiles("attributes").items():
        alike = (c for c, theirs in categories.items() if _are_alike(own, theirs, own.distinct))
        if own.kind == "text" and own.distinct > 1 and (like := next(alike, None)):
            mappings[column[0]].attributes.remove(column[1])
            merge(column, like)
    groups = list(dict.fromkeys(domains.values()))
    firsts = [min(group, key=lambda own: (len(own[1]), own)) for group in groups]
    uses = Counter([*mappings, *(column for _, column in firsts)])
    for group, (table, first) in zip(groups, firsts, strict=True):
        for name, member in group:
            mappings[name].categories[member] = first if uses[first] == 1 else f"{table}.{first}"


def _are_alike(own: Profile, other: Profile, size: int) -> bool:
    names = sorted((spelling_of(one.name) for one in (own, other)), key=len)
    if own.kind != "text" or other.kind != "text":
        return names[1].endswith(names[0]) and 2 * own.shared_with(other) >= size
    is_named = names[1].endswith(names[0]) or words_of(own.name)[-1:] == words_of(other.name)[-1:]
    shared = own.shared_with(other)
    return 10 * shared >= size if is_named else shared >= max(size / 2, _FEWEST_SHARED)


def _complete(table: Table, mapping: TableMapping) -> None:
    """Put the columns in the table's order, and note what the SQL for it needs."""
    columns, declared, read = list(table.columns), table.declared, mapping.read
    mapping.categories = {c: mapping.categories[c] for c in columns if c in mapping.categories}
    mapping.ignored = [column for column in columns if column not in read]
    written = {*mapping.key, *mapping.categories, *_referring(mapping.references)}
    mapping.unquoted = [column for column in declared.unquoted if column in written]
    if mapping.link:
        mapping.required = [column for column in declared.required if column not in written]


def _referring(references: list[Reference]) -> list[str]:
    return [column for own in references for column in own.columns]
