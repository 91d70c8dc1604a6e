"""Looking up what a small table of statements says of a node."""

from collections import defaultdict

import polars as pl

from kenner.io.readers.rdf.statements import RDF


class Descriptions:
    def __init__(self, table: pl.DataFrame) -> None:
        self._said: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self.terms = {*table["tail"].drop_nulls()}  # the values that are no literals
        rows = table.select("head", "relation", pl.coalesce("tail", "value")).drop_nulls()
        for head, predicate, value in rows.unique(maintain_order=True).iter_rows():
            self._said[head][predicate].append(value)

    def of(self, node: str) -> dict[str, list[str]]:
        return dict(self._said.get(node, {}))

    def values(self, node: str, predicate: str) -> list[str]:
        return self._said.get(node, {}).get(predicate, [])

    def one(self, node: str, predicate: str) -> str | None:
        return next(iter(self.values(node, predicate)), None)

    def pairs(self, predicate: str) -> list[tuple[str, str]]:
        return [(node, own) for node, said in self._said.items() for own in said.get(predicate, ())]

    def items(self, cell: str | None) -> list[str]:
        """Of an RDF list, which may be broken or circular."""
        cells: dict[str, str] = {}
        while cell and cell not in cells and (item := self.one(cell, RDF + "first")) is not None:
            cells[cell], cell = item, self.one(cell, RDF + "rest")
        return [*cells.values()]
