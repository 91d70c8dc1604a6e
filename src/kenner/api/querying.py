"""Queries for a server: with their evidence for the page, and as standard SPARQL for programs."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pyoxigraph import Literal, QueryResultsFormat, parse_query_results

from kenner.api.browsing import Browser
from kenner.api.model import Model
from kenner.api.results import labels_of
from kenner.api.searching import NameSearch
from kenner.core.beliefs import Beliefs
from kenner.curation.agreement import Statement
from kenner.graph.graph import Graph
from kenner.io.writers.graph_rdf import terms
from kenner.query import Query, iris
from kenner.query.answering import Solutions
from kenner.query.executors import Engine, Executor
from kenner.query.iris import unknown_names, written
from kenner.query.search import TooSlowError
from kenner.query.sparql import parse
from kenner.query.store import Store
from kenner.query.syntax import name_error, tokens
from kenner.support.errors import InputError, UnsupportedError
from kenner.support.progress import Deadline, notify

__all__ = ["Queries", "as_results", "completions", "unknown_names", "written"]

Row = dict[str, Any]
_WITHOUT_LIMIT = 50
_ROLES = "head", "relation", "tail"


class Queries:
    """It keeps what one model's queries share. `decided` holds a review's standing decisions."""

    def __init__(self, scratch: Path | None = None) -> None:
        self._scratch, self._building = scratch, threading.Lock()
        self._latest: tuple[Graph, Store] | None = None
        self._engines = lru_cache(maxsize=1)(_engine)

    def store(self, graph: Graph) -> Store:
        """The graph in Oxigraph. The first call for a graph loads it."""
        with self._building:
            if self._latest is None or self._latest[0] is not graph:
                self._latest = graph, Store(graph, self._scratch)
            return self._latest[1]

    def close(self) -> None:
        if self._latest is not None:
            self._latest[1].close()

    def heeding(self, model: Model, decided: list[Row]) -> Model:
        """The model, with queries and questions that never rest on a rejected suggestion."""
        return Model(model.name, model.beliefs, model.report, self._engine_of(model, decided))

    def explained(
        self,
        model: Model,
        decided: list[Row],
        text: str,
        *,
        top: int | None,
        known: bool,
        most: int,
        seconds: float,
    ) -> Row:
        """At most `most` `answers` as of `Model.query`, and the `labels` of their edges."""
        query = parse(text)
        found = self._solutions(model, decided, query, seconds)
        asked = min((n for n in (top, query.limit) if n is not None), default=_WITHOUT_LIMIT)
        rows = found.page(query.offset, min(asked, most), known).to_dicts()
        stored = found.stored.height
        if asked > most == len(rows):
            notify(
                f"The query asks for {asked:,} rows, and {most:,} is the most that is shown here. "
                "OFFSET gives the next ones."
            )
        if known and 0 < len(rows) <= stored - query.offset:
            more = f"raise the LIMIT, up to {most:,}, or " * (stored < most)
            notify(f"Stored answers: {stored:,}. For the predicted ones, {more}pass --no-known.")
        verdicts = {_fact(row): row["verdict"] for row in decided if row["pending"]}
        edges = [edge for row in rows for edge in row["edges"]]
        for edge in edges:
            edge["verdict"] = verdicts.get(_fact(edge))
        labels = labels_of(model.graph, map(_fact, edges))
        return {"answers": rows, "stored": stored, "labels": labels}

    def probable(
        self,
        model: Model,
        decided: list[Row],
        text: str,
        *,
        least: float,
        most: int,
        seconds: float,
    ) -> tuple[list[str], pl.DataFrame]:
        """The variables of standard SPARQL, and its stored answers with the probable others."""
        if not 0 < least <= 1:
            raise InputError(f"min_probability must be above 0 and at most 1, not {least}.")
        if model.graph.time_kind:
            raise UnsupportedError("a dated model answers queries from stored facts only.")
        try:
            query = parse(text, iris.PREFIXES)
        except UnsupportedError as error:
            raise UnsupportedError(str(error).replace("in a query", "with predictions")) from None
        if unusable := name_error(tokens(text, standard=True), iris.PREFIXES):
            raise unusable
        query = replace(query, where=iris.in_ids(query.where, model.graph))
        found = self._solutions(model, decided, query, seconds)
        count = most if query.limit is None else min(query.limit, most)
        with _limited(seconds) as deadline:
            rows = found.probable(least, query.offset, count, deadline)
        return [name[1:] for name in found.planned.selected], rows

    def first_rows(
        self, graph: Graph, text: str, *, count: int, longest: int, seconds: float
    ) -> bool | list[Row]:
        """Of standard SPARQL. A cell is a literal's text, or else an id and its label."""
        rows = self.store(graph).first_rows(text, seconds, count, longest)
        if isinstance(rows, bool):
            return rows
        named = iris.names_of(graph, {c for row in rows for c in row.values() if type(c) is str})
        return [
            {
                name: named[cell] if type(cell) is str else cell["value"]
                for name, cell in row.items()
            }
            for row in rows
        ]

    def _solutions(
        self, model: Model, decided: list[Row], query: Query, seconds: float
    ) -> Solutions:
        with _limited(seconds) as deadline:
            return Solutions.of(self._engine_of(model, decided), query, Executor(), deadline)

    def _engine_of(self, model: Model, decided: list[Row]) -> Engine:
        rejected = (r for r in decided if (r["verdict"], r["status"]) == ("rejected", "unknown"))
        return self._engines(model.beliefs, tuple(row["numbers"] for row in rejected))


def _engine(beliefs: Beliefs, rejected: tuple[Statement, ...]) -> Engine:
    return Engine(beliefs, None, np.array(rejected, np.int32).reshape(-1, 3))


def completions(browser: Browser, text: str, kind: str, top: int) -> list[Row]:
    """The entities, relations or types that `text` may begin, each with its `term` for a query."""
    graph = browser.graph
    if kind != "type" or (graph.type_relation < 0 and not len(graph.types)):
        found = browser.search(text, "relation" if kind == "relation" else "entity", top)
        return [row for row in found if row["term"]]
    classes = browser.stored[browser.stored[:, 1] == graph.type_relation, 2]
    named = graph.entities.table[np.unique(classes)]
    types = graph.types.extended(named["id"], named)
    members = np.append(graph.typed[:, 1], types.numbers(graph.entities.ids[classes]))
    sizes = np.bincount(members, minlength=len(types))
    numbers = NameSearch(types, sizes).find(text, top).numbers
    ids, labels = types.ids[numbers], types.shown[numbers]
    # A class is sought among the entities, so its label must pick it out there too.
    is_own = (types.match(labels) == numbers) & (
        graph.entities.match(labels) == graph.entities.match(ids)
    )
    return [
        {
            "id": id_,
            "label": label,
            "types": [],
            "facts": size,
            "term": f"<{label if own else id_}>",
        }
        for id_, label, size, own in zip(ids, labels, sizes[numbers].tolist(), is_own, strict=True)
    ]


def as_results(variables: Sequence[str], rows: pl.DataFrame, media_type: str) -> bytes:
    """Answers of `Queries.probable` as SPARQL results, each with `probability` and `known`."""
    columns = {name: terms(rows["bindings"].struct.field(name)) for name in variables}
    for added in ("probability", "known"):
        name = added
        while name in columns:
            name += "_"
        literals = [None if value is None else str(Literal(value)) for value in rows[added]]
        columns[name] = pl.Series(literals, dtype=pl.String)
    table = pl.DataFrame(columns).rename(lambda name: f"?{name}")
    results = parse_query_results(
        table.write_csv(separator="\t", quote_style="never"), QueryResultsFormat.TSV
    )
    return results.serialize(format=QueryResultsFormat.from_media_type(media_type)) or b""


@contextmanager
def _limited(seconds: float) -> Iterator[Deadline]:
    try:
        yield Deadline.after(seconds)
    except TooSlowError:  # its remedy is an option of the command
        raise InputError(
            f"the query ran past its time limit of {seconds:g} s. Narrow it."
        ) from None


def _fact(row: Row) -> tuple[str, ...]:
    return tuple(row[role] for role in _ROLES)
