"""RDF's literals as labels, descriptions, aliases and attributes."""

import polars as pl

from kenner.io.readers.part import ALIAS, Part, counted
from kenner.io.readers.rdf.statements import OBO, RDFS, SKOS, XSD

_FOAF = "http://xmlns.com/foaf/0.1/"
_SCHEMA_ORG = ("http://schema.org/", "https://schema.org/")
_DUBLIN_CORE = ("http://purl.org/dc/terms/", "http://purl.org/dc/elements/1.1/")
# Best first. After these comes any predicate whose IRI ends in one of the words below.
_PREDICATES = {
    "label": [
        f"{SKOS}prefLabel",
        f"{RDFS}label",
        *(f"{space}name" for space in (*_SCHEMA_ORG, _FOAF)),
        *(f"{space}title" for space in _DUBLIN_CORE),
    ],
    "description": [
        f"{SKOS}definition",
        f"{OBO}IAO_0000115",  # "definition" in OBO ontologies
        *(f"{space}description" for space in (*_SCHEMA_ORG, *_DUBLIN_CORE)),
        f"{RDFS}comment",
    ],
}
_LAST_WORDS = {"label": "label|name|title", "description": "description|definition|abstract"}
_NUMBER_TYPES = """decimal integer double float long int short byte nonNegativeInteger gYear
    positiveInteger nonPositiveInteger negativeInteger unsignedLong unsignedInt unsignedShort
    unsignedByte"""
_KINDS = {
    **{XSD + datatype: "number" for datatype in _NUMBER_TYPES.split()},
    **{XSD + datatype: "date" for datatype in ("date", "dateTime", "dateTimeStamp")},
}
_PERSONAL_TITLES = [f"{_FOAF}title", "http://www.w3.org/2006/vcard/ns#title"]
_PARTS_OF_NAMES = "(given|first)[_-]?name", "(family|last|sur)[_-]?name"
_LANGUAGE = pl.col("language")
# Wikidata's `mul` is the text for every language that has none of its own.
_FOREIGNNESS = (
    pl.when(_LANGUAGE.str.contains("^en(-|$)"))
    .then(0)
    .when(_LANGUAGE.fill_null("mul") == "mul")
    .then(1)
    .otherwise(2)
)


def read_literals(literals: pl.DataFrame, name: str) -> Part:
    given = literals.filter(pl.col("value").str.strip_chars() != "")
    names, rest = _best_first(given, "label")
    descriptions, rest = _best_first(rest, "description")
    is_first = pl.col("head").is_first_distinct()
    labels = names.filter(is_first).select(id="head", label="value")
    descriptions = descriptions.filter(is_first).select(id="head", description="value")
    aliases = names.unique(["head", "value"], keep="first", maintain_order=True).filter(~is_first)
    attributes = pl.concat([rest, aliases.with_columns(relation=pl.lit(ALIAS))]).select(
        entity="head",
        attribute="relation",
        # Plain literals often hold numbers and dates, so their kind is left open.
        kind=pl.col("datatype").replace_strict(_KINDS, default=None, return_dtype=pl.String),
        value="value",
        number=pl.lit(None, pl.Float64),
    )
    full_names = _full_names(rest).join(labels, on="id", how="anti")
    part = Part(
        labels=pl.concat([labels, full_names, descriptions], how="diagonal"), attributes=attributes
    )
    if literals.height:
        uses = [counted(len(labels), "label"), counted(len(descriptions), "description")]
        uses += [counted(len(aliases), "alias", "aliases")] if len(aliases) else []
        uses.append(counted(len(rest), "attribute value"))
        if aside := len(literals) - len(labels) - len(descriptions) - len(attributes):
            uses.append(f"{aside:,} set aside (empty, repeated, or a further description)")
        part.notices.append(
            f"{name}: {counted(literals.height, 'literal')} kept apart from the entities: "
            f"{', '.join(uses)}."
        )
    return part


def _ends_in(words: str) -> pl.Expr:
    return pl.col("relation").str.contains(f"(?i)[/#:]({words})$")


def _best_first(literals: pl.DataFrame, role: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The literals that could have the role, and the others."""
    predicates = _PREDICATES[role]
    # A title that many bear, such as "Dr" or "Manager", names nobody.
    titles = literals.filter(_ends_in("title")).group_by("relation")
    shared = titles.agg(shared=2 * pl.col("value").n_unique() <= pl.len()).filter("shared")
    is_rank = pl.col("relation").is_in([*_PERSONAL_TITLES, *shared["relation"]])
    by_word = pl.when(_ends_in(_LAST_WORDS[role]) & ~is_rank).then(len(predicates))
    rank = pl.col("relation").replace_strict(predicates, range(len(predicates)), default=by_word)
    ranked, has_rank = literals.with_columns(rank=rank), pl.col("rank").is_not_null()
    order = _FOREIGNNESS == 2, "rank", _FOREIGNNESS, "language", "value"
    return ranked.filter(has_rank).sort(order), ranked.filter(~has_rank)


def _full_names(literals: pl.DataFrame) -> pl.DataFrame:
    given, family = (
        literals.filter(_ends_in(words)).group_by(id="head").agg(pl.min("value")).sort("id")
        for words in _PARTS_OF_NAMES
    )
    both = given.join(family, on="id", maintain_order="left")
    return both.select("id", label=pl.format("{value} {value_right}"))
