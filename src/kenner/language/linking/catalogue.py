"""The entities that mentions are linked to: their names, and what is said of each."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kenner.graph.deprecation import WITHDRAWN
from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.io import store
from kenner.io.model_file import read_graph
from kenner.io.readers import read_tables
from kenner.io.readers.name_list import plain_names
from kenner.io.readers.options import DETECT
from kenner.io.readers.sources import open_source
from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.header import with_entity_header, with_fact_header
from kenner.io.readers.tables.vocabulary import names_entities, names_facts
from kenner.language.mentions import readable
from kenner.support.caching import cached_property
from kenner.support.errors import InputError

_ALIAS = (
    r"(?i)(^|[/#:])(alias(es)?|(has_?)?(exact_?)?synonyms?"
    r"|(alt|alternat(iv)?e|other)[_ ]?(label|name)s?"
    r"|also[_ ]known[_ ]as|aka|abbreviations?|acronyms?|nicknames?)$"
)
_IN_LANGUAGE = r"(?i)^(?:label|name|title|alias|aliases)[_@: -]([a-z]{2})(?:[_-][a-z]{2,4})?$"
_STATEMENTS = 6  # of an entity, beside its description
_STATEMENT_LENGTH = 300  # characters


def in_words(relations: Names) -> pl.Series:
    """birthPlace and birth_place as birth place."""
    spaced = pl.select(readable(pl.lit(relations.shown))).to_series()
    parted = spaced.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
    return parted.str.replace_all(r"[/.\s]+", " ").str.strip_chars().str.to_lowercase()


class Catalogue:
    """A graph, which may have no facts."""

    def __init__(self, graph: Graph) -> None:
        if not len(graph.entities):
            raise InputError("the catalogue has no entities.")
        self.graph = graph.compacted()

    @classmethod
    def of(cls, source: Any) -> "Catalogue":
        """From a model or its file, a graph or its files, or a table of entities."""
        if isinstance(source, cls):
            return source
        if isinstance(source, str | os.PathLike):
            return cls(_read_file(Path(source).expanduser()))
        graph = source if isinstance(source, Graph) else getattr(source, "graph", None)
        if isinstance(graph, Graph):
            return cls(graph)
        if isinstance(source, list) and all(isinstance(name, str) for name in source):
            source = pl.DataFrame({"id": source}, {"id": pl.String})
        return cls(_listed(source))

    def __len__(self) -> int:
        return len(self.graph.entities)

    @cached_property
    def names(self) -> pl.DataFrame:
        """(entity, name, language): the labels in the entities' order, then the other names."""
        labels = self.graph.entities.shown.to_frame("name").with_row_index("entity")
        others = self.graph.attributes.filter(_is_name()).select(
            "entity",
            name="value",
            language=pl.col("attribute").str.extract(_IN_LANGUAGE).str.to_lowercase(),
        )
        names = pl.concat([labels.cast({"entity": pl.Int32}), others], how="diagonal")
        return names.with_columns(readable(pl.col("name")))

    @cached_property
    def current_names(self) -> pl.DataFrame:
        """(entity, name). A deprecated term's names pass to its replacement. If it has none, it
        keeps those that no current term bears.
        """
        names = self.names.select("entity", "name")
        successor = pl.Series(self.graph.successors[names["entity"].to_numpy()], dtype=pl.Int32)
        if (is_current := successor == names["entity"]).all():
            return names
        name, current = pl.col("name"), names.filter(is_current)
        is_taken = name.str.to_lowercase().is_in(current["name"].str.to_lowercase().implode())
        old = names.with_columns(
            name.str.replace(r"(?i)^(obsolete|deprecated):? ", ""), successor=successor
        )
        is_replaced = pl.col("successor") != WITHDRAWN
        old = old.filter(~is_current).filter(is_replaced | ~is_taken)
        heirs = pl.when(is_replaced).then("successor").otherwise("entity").alias("entity")
        return pl.concat([current, old.select(heirs, "name")])

    def current(self, entities: np.ndarray) -> np.ndarray:
        """These, with each deprecated one's replacement in its place. Negative numbers stay."""
        successors = self.graph.successors[entities.clip(0)]
        return np.where((entities < 0) | (successors == WITHDRAWN), entities, successors)

    def texts(self, entities: np.ndarray) -> list[str]:
        """Each entity's label and description, and a few of its attributes, types and facts."""
        graph, wanted = self.graph, pl.col("entity").is_in(pl.Series(entities).implode())
        labels, relations = self.names["name"], in_words(graph.relations)
        stated = [
            graph.attributes.filter(wanted, ~_is_name(), kind="text").select(
                "entity", said="value"
            ),
            pl.DataFrame(
                {"entity": graph.typed[:, 0], "said": graph.types.shown.gather(graph.typed[:, 1])}
            ).filter(wanted),
        ]
        for own, other in ((0, 2), (2, 0)):
            facts = graph.facts[np.isin(graph.facts[:, own], entities)]
            rows = pl.DataFrame({"entity": facts[:, own], "r": facts[:, 1], "e": facts[:, other]})
            rows = rows.unique(["entity", "r"], keep="first", maintain_order=True)
            parts = relations.gather(rows["r"]), labels.gather(rows["e"])
            said = parts[0] + " " + parts[1] if own == 0 else parts[1] + " " + parts[0]
            stated.append(rows.select("entity", said=said))
        statements = (
            pl.concat(stated)
            .group_by("entity")
            .agg(pl.col("said").str.head(_STATEMENT_LENGTH).head(_STATEMENTS).str.join("; "))
        )
        described = pl.DataFrame(
            {
                "entity": pl.Series(entities, dtype=pl.Int32),
                "label": labels.gather(entities),
                "description": graph.entities.table["description"].gather(entities),
            }
        ).join(statements, on="entity", how="left", maintain_order="left")
        whole = pl.concat_str("label", "description", "said", separator=". ", ignore_nulls=True)
        return described.select(whole).to_series().to_list()


def _is_name() -> pl.Expr:
    return pl.col("attribute").str.contains(f"(?:{_ALIAS})|(?:{_IN_LANGUAGE})")


def _read_file(path: Path) -> Graph:
    if store.MODEL.holds(path) or path.suffix == ".kenner":
        return read_graph(path)
    if not path.is_dir():
        if (names := plain_names(path)) is not None and len(names):
            return _listed(names.to_frame("id"))
        pieces = open_source(path, DETECT, of_facts=False)
        if len(pieces) == 1 and isinstance(pieces[0], Grid) and not _holds_facts(pieces[0]):
            return _listed(path)
    return Graph.from_tables(read_tables(path, need_facts=False))


def _holds_facts(grid: Grid) -> bool:
    if len(grid.filled_columns()) < 3:
        return False
    if header := with_fact_header(grid, DETECT).header:
        return names_facts(header) and not names_entities(header)
    return with_entity_header(grid).header is None


def _listed(table: Any) -> Graph:
    return Graph.from_tables(read_tables(entities=table, need_facts=False))
