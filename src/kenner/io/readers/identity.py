"""Which different names, in files that are read together or in a model, mean one entity."""

from dataclasses import replace

import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.tables import Tables
from kenner.io.readers.part import ALIAS, Part
from kenner.io.readers.rdf.blank_nodes import described_names, edited_nodes

_ENTITY_COLUMNS = {
    **dict.fromkeys(["facts", "valid", "false", "weights"], ("head", "tail")),
    **dict.fromkeys(["entities", "labels"], ("id",)),
    **dict.fromkeys(["types", "attributes"], ("entity",)),
}
_RANDOM_ID = r"^(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}$"
_OBO_IRI = "http://purl.obolibrary.org/obo/"
# Release 0.4.0 named a blank node after its file's content and its place there.
_BLANK_BY_PLACE = r"^_:[0-9a-f]{12}-\d+$"


def renamed(part: Part, old: pl.Series, new: pl.Series) -> Part:
    if old.is_empty():
        return part
    tables = {
        member: getattr(part, member).with_columns(
            pl.col(columns).cast(pl.String).replace(old, new)
        )
        for member, columns in _ENTITY_COLUMNS.items()
    }
    return replace(part, **tables)


def joined_by_label(whole: Part, held: Graph | None) -> Part:
    """For facts that name the rows of an entity table by their labels, and never by their ids."""
    named = whole.entities.select("id", "label").drop_nulls().unique(maintain_order=True)
    if named.is_empty() or whole.facts.is_empty() or held is not None:
        return whole
    ends = whole.ends.implode()
    if named["id"].is_in(ends).any() or not (used := named["label"].is_in(ends).sum()):
        return whole
    if named["id"].str.contains(_RANDOM_ID).all():  # the labels are the better ids
        named = named.unique("id", keep="first", maintain_order=True)
        whole = renamed(whole, named["id"], named["label"])
    else:
        named = named.filter(pl.col("label").is_unique())
        whole = renamed(whole, named["label"], named["id"])
    notice = f"The facts name entities by their labels, and were matched by those: {used:,}."
    return replace(whole, notices=[*whole.notices, notice])


def joined_to_ontologies(whole: Part) -> Part:
    """GO:0005575 in a table is the term that an ontology beside it names by its IRI."""
    iris = whole.labels["id"].filter(whole.labels["id"].str.starts_with(_OBO_IRI)).unique()
    if iris.is_empty():
        return whole
    curies = iris.str.strip_prefix(_OBO_IRI).str.replace("_", ":")
    used = curies.is_in(pl.concat([whole.ends, whole.entities["id"]]).implode())
    used &= curies.str.contains(":")
    return renamed(whole, curies.filter(used), iris.filter(used))


def with_held_blank_nodes(whole: Part, held: Graph | None) -> Part:
    """With the names that a model has for the same blank nodes, though they may be edited."""
    if held is None or not all(
        ids.str.starts_with("_:").any() for ids in (held.entities.ids, whole.ends)
    ):
        return whole
    old = _statements(held.to_tables())
    if held.entities.ids.str.contains(_BLANK_BY_PLACE).any():
        by_place = described_names(old).filter(pl.col("given").str.contains(_BLANK_BY_PLACE))
        pairs = described_names(_statements(whole)).join(by_place, on="name")
        whole = renamed(whole, pairs["given"], pairs["given_right"])
    pairs = edited_nodes(old, _statements(whole))
    if len(pairs):
        notice = f"Blank nodes taken for edited versions of those in the model: {len(pairs):,}."
        whole = replace(whole, notices=[*whole.notices, notice])
    return renamed(whole, pairs["new"], pairs["old"])


def _statements(tables: Tables) -> pl.DataFrame:
    values = tables.attributes.select(head="entity", relation="attribute", value="value")
    labels = tables.entities.select(head="id", relation=pl.lit("label"), value="label")
    links = pl.concat(
        rows.select("head", "relation", "tail") for rows in (tables.facts, tables.valid)
    )
    literals = [values.filter(pl.col("relation") != ALIAS), labels.drop_nulls()]
    return pl.concat([links.cast(pl.String), *literals], how="diagonal")
