"""Which names in different files mean the same entity, and which same names do not."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.tables import Tables
from kenner.io.readers.blank_nodes import described_names
from kenner.io.readers.part import ALIAS, Part

_ENTITY_COLUMNS = {
    **dict.fromkeys(["facts", "valid", "false", "weights"], ("head", "tail")),
    **dict.fromkeys(["entities", "labels"], ("id",)),
    **dict.fromkeys(["types", "attributes"], ("entity",)),
}
_COUNTED_ID = r"^([A-Za-z]|node_?)?\d+$"  # as a program numbers the nodes of each file anew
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


def kept_apart(parts: Sequence[Part], held: Graph | None) -> list[Part]:
    """Two files that each count their nodes from n0 do not mean the same nodes.

    A node is then known by its label, and gets its file's name in front if its id is taken.
    """
    known = Part().entities if held is None else held.entities.table
    known, apart = known.select("id", "label").drop_nulls(), []
    for part in parts:
        if part.source and part.all_facts.height and part.entities["label"].count():
            if _counts_anew(part, known):
                part = _renumbered(part, known)
            known = pl.concat([known, part.entities.select("id", "label").drop_nulls()])
        apart.append(part)
    return apart


def _counts_anew(part: Part, known: pl.DataFrame) -> bool:
    shared = part.entities.drop_nulls("label").join(known, on="id")
    differing = (shared["label"] != shared["label_right"]).sum()
    return 2 * differing > len(shared) and bool(shared["id"].str.contains(_COUNTED_ID).all())


def _renumbered(part: Part, known: pl.DataFrame) -> Part:
    is_only = pl.col("label").is_unique()
    nodes = part.entities.unique("id", keep="first", maintain_order=True)
    nodes = nodes.select("id", label=pl.when(is_only).then("label"))
    nodes = nodes.join(known.unique().filter(is_only), on="label", how="left")
    prefix = f"{part.source}:"
    while known["id"].str.starts_with(prefix).any():
        prefix = f"{prefix[:-1]}+:"
    part = renamed(part, nodes["id"], nodes["id_right"].fill_null(prefix + nodes["id"]))
    notice = f"{part.source} numbers its nodes anew, so their ids start with {prefix!r}."
    if met := nodes["id_right"].count():
        notice += f" Nodes taken for the earlier one with the same label: {met:,}."
    return replace(part, notices=[*part.notices, notice])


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
    """A model may hold blank nodes under names that say nothing of their descriptions."""
    if held is None or not held.entities.ids.str.contains(_BLANK_BY_PLACE).any():
        return whole
    old, new = (described_names(_statements(tables)) for tables in (held.to_tables(), whole))
    pairs = new.join(old.filter(pl.col("given").str.contains(_BLANK_BY_PLACE)), on="name")
    return renamed(whole, pairs["given"], pairs["given_right"])


def _statements(tables: Tables) -> pl.DataFrame:
    values = tables.attributes.select(head="entity", relation="attribute", value="value")
    labels = tables.entities.select(head="id", relation=pl.lit("label"), value="label")
    links = pl.concat(
        rows.select("head", "relation", "tail") for rows in (tables.facts, tables.valid)
    )
    literals = [values.filter(pl.col("relation") != ALIAS), labels.drop_nulls()]
    return pl.concat([links.cast(pl.String), *literals], how="diagonal")
