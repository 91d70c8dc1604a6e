"""From tables and their mapping to entities, facts and attributes."""

from dataclasses import replace

import polars as pl

from kenner.graph.tables import ATTRIBUTE_SCHEMA, FACT_SCHEMA
from kenner.io.readers.part import WEIGHT, Part, counted, joined, listed
from kenner.io.readers.relational.ids import entity_id
from kenner.io.readers.relational.mapping import Mappings, Reference, TableMapping, to_data
from kenner.io.readers.relational.table import Table
from kenner.io.readers.tables.grid import cell
from kenner.support.errors import InputError

_TABLE_OF = "a relational table of"


def convert(tables: list[Table], mappings: Mappings, *, skip_bad_rows: bool) -> Part:
    """Every table must have a mapping. A mapping needs no table: an update may bring only some."""
    tables = [_checked(table, mappings[table.name], skip_bad_rows) for table in tables]
    cells = {table.name: table.cells(mappings[table.name].empty) for table in tables}
    whole = joined(_Rows(table, cells, mappings).part() for table in tables)
    # The plain name of a column stands for its relation, where only one table has that name.
    ends = [(name, end) for name, own in mappings.items() if not own.link for end in own.ends]
    relations = pl.DataFrame(
        [(f"{name}.{end}", end, None) for name, end in ends], whole.relations.schema, orient="row"
    )
    is_own = pl.col("label").is_unique() & ~pl.col("label").is_in(list(mappings))
    return replace(whole, relations=relations.filter(is_own), mapping=to_data(mappings))


def describes_a_table(understood: str) -> bool:
    """Whether this line of `Tables.understood` is about a relational table."""
    return f"; {_TABLE_OF} " in understood


def _checked(table: Table, mapping: TableMapping, skip: bool) -> Table:
    """The table without rows that are misshapen or lack their key; an error unless told to skip."""
    grid, titles = table.grid, [title for title in table.header if title]
    if twice := [title for title in table.columns if titles.count(title) > 1]:
        raise InputError(f"{grid.name} has two columns called {twice[0]!r}. Rename one.")
    if absent := [column for column in mapping.read if column not in table.columns]:
        raise InputError(
            f"{grid.name} has no column {absent[0]!r}, which its mapping names. "
            f"Its columns are {listed(table.columns)}."
        )
    fault = f"expected {len(titles)} fields, found another number: a cell may hold the separator"
    faults = {fault: table.is_misshapen}
    for column in mapping.key:
        key = cell(table.columns[column])
        faults[f"its key ({column!r}) is empty"] = key.is_null() | key.is_in(mapping.empty)
    for fault, bad in faults.items():
        if grid.rows.select(bad.any()).item():
            grid = grid.without_bad_rows(bad, fault, skip=skip)
    known = {*mapping.read, *mapping.ignored}
    if others := [repr(column) for column in table.columns if column not in known]:
        grid = grid.noting(f"{grid.name}: columns that the mapping lacks: {listed(others)}.")
    if untitled := [
        grid.title(i) for i in grid.filled_columns() if i not in table.columns.values()
    ]:
        grid = grid.noting(f"{grid.name}: columns without a name set aside: {listed(untitled)}.")
    return replace(table, grid=replace(grid, field_counts=None))


class _Rows:
    """The rows of one table, beside the tables that they may refer to."""

    def __init__(self, table: Table, tables: dict[str, pl.DataFrame], mappings: Mappings) -> None:
        self._name, self._grid = table.name, table.grid
        self._tables, self._mappings = tables, mappings
        self._cells, self._mapping = tables[table.name], mappings[table.name]
        self._notices = list(table.grid.notices)

    def part(self) -> Part:
        mapping = self._mapping
        parts = [self._links() if mapping.link else self._entities()]
        parts += [self._values(column, domain) for column, domain in mapping.categories.items()]
        counts = {
            ("reference", ""): len(mapping.references),
            ("category", "categories"): len(mapping.categories),
            ("attribute", ""): len(mapping.attributes),
        }
        uses = [f"key = {'+'.join(mapping.key)}" if mapping.key else "rows are numbered"]
        uses += [counted(count, *noun) for noun, count in counts.items() if count]
        if mapping.link:
            uses = [f"from {' to '.join(mapping.link)}"]
        uses += [f"set aside: {listed(mapping.ignored)}"] * bool(mapping.ignored)
        size = counted(self._cells.height, "link" if mapping.link else "row")
        line = f"{self._grid.name}: {self._grid.how}; {_TABLE_OF} {size}; {', '.join(uses)}"
        return joined([*parts, Part(understood=[line], notices=self._notices)])

    def _links(self) -> Part:
        head, tail = map(self._end, self._mapping.link)
        facts = _facts(head, self._name, tail)
        if weight := self._mapping.weight:
            numbers = self._cells[weight].str.strip_chars().cast(pl.Float64, strict=False)
            finite = pl.when(numbers.is_finite()).then(numbers)
            facts = facts.with_columns(finite.alias(WEIGHT))
        whole = facts.drop_nulls(["head", "tail"])
        if halves := facts.height - whole.height:
            self._note(f"{counted(halves, 'link')} with an empty end set aside")
        return Part(facts=whole)

    def _entities(self) -> Part:
        mapping, cells, name = self._mapping, self._cells, self._name
        ids = self._ids_of(name)
        if repeats := cells.n_unique() - ids.n_unique() if mapping.key else 0:
            self._note(f"{counted(repeats, 'row')} with an earlier row's key joined that entity")
        label = pl.lit(None, pl.String)
        if mapping.label:
            words = [cells[column] for column in mapping.label]
            label = pl.concat_str(words, separator=" ", ignore_nulls=True)
            label = label.str.replace_all(r"\s+", " ").str.strip_chars().replace("", None)
        elif len(mapping.key) == 1:
            label = pl.lit(cells[mapping.key[0]])
        entities = ids.to_frame("id").with_columns(
            label=label,
            description=cells[mapping.description]
            if mapping.description
            else pl.lit(None, pl.String),
        )
        facts = [_facts(ids, f"{name}.{end}", self._end(end)) for end in mapping.ends]
        values = [
            pl.DataFrame({"entity": ids, "value": cells[column]}).with_columns(
                attribute=pl.lit(f"{name}.{column}")
            )
            for column in mapping.attributes
        ]
        attributes = pl.concat([ATTRIBUTE_SCHEMA.to_frame(), *values], how="diagonal")
        return Part(
            facts=pl.concat([FACT_SCHEMA.to_frame(), *facts]).drop_nulls(),
            entities=entities,
            types=_typed(ids, name),
            attributes=attributes.drop_nulls("value"),
        )

    def _values(self, column: str, domain: str) -> Part:
        values = self._cells[column].drop_nulls().unique(maintain_order=True)
        ids = entity_id(domain, [values])
        return Part(entities=pl.DataFrame({"id": ids, "label": values}), types=_typed(ids, domain))

    def _ids_of(self, table: str) -> pl.Series:
        cells, key = self._tables[table], self._mappings[table].key
        numbers = pl.int_range(1, cells.height + 1, eager=True).cast(pl.String)
        return entity_id(table, [cells[column] for column in key] or [numbers])

    def _end(self, name: str) -> pl.Series:
        """For each row, the entity that this reference or category names."""
        end = self._mapping.ends[name]
        return entity_id(end, [self._cells[name]]) if isinstance(end, str) else self._referred(end)

    def _referred(self, reference: Reference) -> pl.Series:
        parent, key = self._tables.get(reference.table), self._mappings[reference.table].key
        own = dict(zip(reference.to, map(self._cells.get_column, reference.columns), strict=True))
        if set(own) == set(key):
            ids = entity_id(reference.table, [own[column] for column in key])
            if parent is None:
                return ids
            is_lost = ~ids.is_in(self._ids_of(reference.table).implode())
            outcome = "Each is an entity of which nothing else is known"
        elif parent is None or not set(own) <= set(parent.columns):
            raise InputError(
                f"{self._grid.name}: {reference.name} refers to {listed(reference.to)} of the "
                f"table {reference.table!r}. Give that table too, with these columns."
            )
        else:
            wanted = entity_id("", list(own.values()))
            known = entity_id("", [parent[column] for column in own])
            is_sure = known.is_unique() & known.is_not_null()
            rows = self._ids_of(reference.table).filter(is_sure)
            ids = wanted.replace_strict(known.filter(is_sure), rows, default=None)
            is_lost, outcome = wanted.is_not_null() & ids.is_null(), "They are set aside"
        if lost := int(is_lost.sum()):
            self._note(
                f"in {counted(lost, 'row')}, {reference.name} names no row of {reference.table} "
                f"that was read. {outcome}"
            )
        return ids

    def _note(self, text: str) -> None:
        self._notices.append(f"{self._grid.name}: {text}.")


def _facts(heads: pl.Series, relation: str, tails: pl.Series) -> pl.DataFrame:
    ends = pl.DataFrame({"head": heads, "tail": tails})
    return ends.select("head", pl.lit(relation).alias("relation"), "tail")


def _typed(ids: pl.Series, name: str) -> pl.DataFrame:
    return ids.to_frame("entity").with_columns(type=pl.lit(name))
