"""Tails that are values rather than entities, as KGTK and tables of RDF terms mark them."""

import polars as pl

from kenner.graph.tables import ATTRIBUTE_SCHEMA
from kenner.io.readers.part import DENIED, Part
from kenner.io.readers.tables.profiles import Profile

_TAIL = pl.col("tail")
# 'Ghent'@en, "Ghent"@en, "7"^^xsd:int, and KGTK's date ^1700-01-01T00:00:00Z/9
_MARKED = r"""^(?s:['"].*['"]@[A-Za-z][\w-]*|".*"\^\^\S+|\^[+-]?\d{4}\S*)$"""
_KGTK = r'^(?s:".*"|@[-+.\d]+/[-+.\d]+|True|False)$'  # a string, a place, a truth value
_QUANTITY = r"^([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?:\[.*\])?(?:Q\d+)?$"
_TEXT = r"""^['"]((?s:.*))['"](?:@[\w-]+|\^\^\S+)?$"""
_DATE = r"^\^\+?([^/]+)"
_NAMING = {
    "label": r"(?i)(^|[:/#])(label|preflabel|name)>?$",
    "description": r"(?i)(^|[:/#])(description|comment|definition)>?$",
}


def split_literals(facts: pl.DataFrame, head: Profile, tail: Profile, *, is_kgtk: bool) -> Part:
    """The links as facts, and the other rows as labels, descriptions and attributes."""
    is_literal = _TAIL.str.contains(_MARKED)
    if is_kgtk:
        is_literal |= _TAIL.str.contains(_KGTK)
        is_literal |= _TAIL.str.contains(_QUANTITY) & (head.kind == "text")
    elif not tail.values.str.contains(_MARKED).any():
        return Part(facts=facts)
    rows = facts.filter(is_literal)
    if DENIED in rows.columns:
        rows = rows.filter(~pl.col(DENIED))
    text = _TAIL.str.extract(_TEXT).str.replace_all(r"""\\(['"|\\])""", "$1")
    value = pl.coalesce(text, _TAIL.str.extract(_DATE), _TAIL.str.extract(_QUANTITY), _TAIL)
    is_foreign = _TAIL.str.contains(r"""['"]@""") & ~_TAIL.str.contains(r"@(en(-\w+)?|mul)$")
    rows = rows.sort(is_foreign, maintain_order=True).select(
        entity="head", attribute="relation", value=value
    )
    rows = rows.filter(pl.col("value").str.strip_chars() != "")
    naming = {role: pl.col("attribute").str.contains(names) for role, names in _NAMING.items()}
    names = rows.filter(pl.any_horizontal(naming.values())).select(
        id="entity", **{role: pl.when(holds).then("value") for role, holds in naming.items()}
    )
    values = rows.filter(~pl.any_horizontal(naming.values()))
    return Part(
        facts=facts.filter(~is_literal),
        labels=names,
        attributes=pl.concat([ATTRIBUTE_SCHEMA.to_frame(), values], how="diagonal"),
    )
