"""What the readers produce: everything a source says, still by name."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from kenner.graph.constraint import Constraint

FACT_SCHEMA = pl.Schema({"head": pl.String, "relation": pl.String, "tail": pl.String})
WEIGHT_SCHEMA = pl.Schema({**FACT_SCHEMA, "weight": pl.Float64()})
NAME_SCHEMA = pl.Schema({"id": pl.String, "label": pl.String, "description": pl.String})
TYPE_SCHEMA = pl.Schema({"entity": pl.String, "type": pl.String})
ATTRIBUTE_SCHEMA = pl.Schema(
    {
        "entity": pl.String,
        "attribute": pl.String,
        "kind": pl.String,  # "number", "date" or "text"
        "value": pl.String,  # as written
        "number": pl.Float64,  # finite; days since 1970 for a date; null for text
    }
)
ALIAS = "alias"  # the attribute that holds an entity's further labels
PAIR_SCHEMA = pl.Schema(
    {
        "entity": pl.String,  # the one to keep
        "other": pl.String,
        "kind": pl.String,  # "entity" or "relation"; null if the source does not say
        "probability": pl.Float64,
        "same": pl.Boolean,  # a person's verdict, if there is one
    }
)


@dataclass
class Tables:
    """Rows in the order read, repeats included. Names are never null or empty."""

    facts: pl.DataFrame = field(default_factory=FACT_SCHEMA.to_frame)
    # A folder's `valid` file.
    valid: pl.DataFrame = field(default_factory=FACT_SCHEMA.to_frame)
    # What the source denies, as by a `negated` column. These rows are not among `facts`.
    false: pl.DataFrame = field(default_factory=FACT_SCHEMA.to_frame)
    # The finite weight, confidence or rating of some of `facts`.
    weights: pl.DataFrame = field(default_factory=WEIGHT_SCHEMA.to_frame)
    # The relations whose facts hold both ways. Their rows are as written, in one direction.
    undirected: list[str] = field(default_factory=list)
    # An id listed here is an entity even if no fact names it. The first label of an id counts.
    entities: pl.DataFrame = field(default_factory=NAME_SCHEMA.to_frame)
    # These two only describe: an id that nothing else uses is dropped.
    relations: pl.DataFrame = field(default_factory=NAME_SCHEMA.to_frame)
    type_names: pl.DataFrame = field(default_factory=NAME_SCHEMA.to_frame)
    types: pl.DataFrame = field(default_factory=TYPE_SCHEMA.to_frame)
    attributes: pl.DataFrame = field(default_factory=ATTRIBUTE_SCHEMA.to_frame)
    # "date" or "step" if the facts have a column `time`. A date is seconds since 1970 as written.
    # It may come with a `zone`, in seconds east of UTC or null, and a `times.Precision`.
    time_kind: str | None = None
    # Those of `facts` that a person has accepted. They overrule earlier decisions.
    accepted: pl.DataFrame = field(default_factory=FACT_SCHEMA.to_frame)
    # JSON: how relational tables were read, by table; and how a graph database finds these nodes.
    mapping: dict[str, Any] = field(default_factory=dict)
    origins: list[dict[str, Any]] = field(default_factory=list)
    constraints: list[Constraint] = field(default_factory=list)  # the axioms of an ontology
    # RDF predicates whose statements were not read one for one.
    rewritten: list[str] = field(default_factory=list)
    # One line a file on how it was read: format, separator, header, columns.
    understood: list[str] = field(default_factory=list)
    # What was set aside or is doubtful, as sentences.
    notices: list[str] = field(default_factory=list)
