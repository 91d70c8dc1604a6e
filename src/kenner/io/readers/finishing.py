"""From all that the sources said to `Tables`: labels, times, denials and weights."""

from dataclasses import fields

import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.tables import FACT_SCHEMA, Tables
from kenner.io.readers.identity import joined_to_ontologies, with_held_blank_nodes
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import ALIAS, DENIED, WEIGHT, Part
from kenner.io.readers.tables.attributes import with_kinds
from kenner.io.readers.tables.events import settle_times


def finished(part: Part, options: ReadOptions, held: Graph | None) -> Tables:
    part = joined_to_ontologies(part)
    _place_labels(part)
    part = with_held_blank_nodes(part, held)
    settle_times(part, options)
    if options.undirected:
        part.undirected = part.all_facts["relation"].unique().to_list()
    part.undirected = sorted(set(part.undirected))
    _set_denied_apart(part)
    _set_weights_apart(part)
    part.attributes, notices = with_kinds(part.attributes)
    part.notices += notices
    return Tables(**{member.name: getattr(part, member.name) for member in fields(Tables)})


def _set_denied_apart(part: Part) -> None:
    rows = part.all_facts
    if DENIED in rows.columns:
        denied = pl.col(DENIED).fill_null(False)
        false = rows.filter(denied).drop(DENIED, WEIGHT, strict=False)
        part.false = pl.concat([part.false, false], how="diagonal_relaxed")
        part.facts, part.valid = (
            rows.filter(~denied).drop(DENIED) if DENIED in rows.columns else rows
            for rows in (part.facts, part.valid)
        )


def _set_weights_apart(part: Part) -> None:
    """Validation facts are never evidence, so their weights are dropped."""
    if WEIGHT in part.facts.columns:
        weighted = part.facts.select(*FACT_SCHEMA, WEIGHT).filter(pl.col(WEIGHT).is_finite())
        part.weights = pl.concat([part.weights, weighted], how="vertical_relaxed")
    part.facts, part.valid = (rows.drop(WEIGHT, strict=False) for rows in (part.facts, part.valid))


def _place_labels(part: Part) -> None:
    """Give RDF labels to the entities and relations that they describe, and create none."""
    if part.labels.is_empty():
        return
    facts = part.all_facts
    relations = facts["relation"].unique().cast(pl.String)
    predicates = pl.concat([relations, part.attributes["attribute"]]).unique().implode()
    linked = pl.concat([part.ends, part.entities["id"], part.types["entity"]]).unique().implode()
    part.attributes = part.attributes.filter(
        pl.col("entity").is_in(linked) | ~pl.col("entity").is_in(predicates)
    )
    valued = part.attributes.filter(pl.col("attribute") != ALIAS)["entity"].unique().implode()
    is_entity = pl.col("id").is_in(linked) | pl.col("id").is_in(valued)
    # Labels that come without any facts are meant for the entities of an existing model.
    of_entities = part.labels.filter(is_entity) if facts.height else part.labels
    part.entities = pl.concat([part.entities, of_entities])
    is_described = pl.col("entity").is_in(part.entities["id"].implode())
    part.attributes = part.attributes.filter((pl.col("attribute") != ALIAS) | is_described)
    part.relations = pl.concat([part.relations, part.labels])
