"""Matches as SSSOM/TSV, the Simple Standard for Sharing Ontological Mappings, version 1.0."""

import json
import re
import uuid
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from kenner.io.writers.findings import verdicts
from kenner.io.writers.matches import MATCH_COLUMNS, iris, predicates
from kenner.io.writers.rdf import check_base
from kenner.io.writers.sheets import without_formulas

_SSSOM = "https://w3id.org/sssom/"
_BUILT_IN = {
    "http://www.w3.org/2002/07/owl#": "owl",
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#": "rdf",
    "http://www.w3.org/2000/01/rdf-schema#": "rdfs",
    "https://w3id.org/semapv/vocab/": "semapv",
    "http://www.w3.org/2004/02/skos/core#": "skos",
    _SSSOM: "sssom",
    "http://www.w3.org/2001/XMLSchema#": "xsd",
    "https://w3id.org/linkml/": "linkml",
}
# An OBO ontology's; else up to the prefix of an encoded id such as HP:0000118, or to the last
# separator that has something after it.
_NAMESPACE = r"^(http://purl\.obolibrary\.org/obo/[A-Za-z]+_|.*[/#:](?:[A-Za-z][A-Za-z0-9_]*%3A)?)."


def write_sssom(rows: pl.DataFrame, draft: Path, base: str) -> None:
    check_base(base)
    ends = pl.concat(iris(rows, end, base).alias("iri") for end in MATCH_COLUMNS)
    namespaces = ends.str.extract(_NAMESPACE)
    prefixes = _prefixes(namespaces.unique().sort())
    curies = namespaces.replace(prefixes) + ":" + ends.str.strip_prefix(namespaces)
    table = without_formulas(_mappings(rows, curies)).write_csv(separator="\t")
    # A string in JSON is also one in YAML.
    declared = sorted(
        f"  {json.dumps(prefix)}: {json.dumps(namespace, ensure_ascii=False)}"
        for namespace, prefix in prefixes.items()
        if namespace not in _BUILT_IN
    )
    metadata = [
        *(["curie_map:", *declared] if declared else []),
        f"mapping_set_id: {_SSSOM}mappings/{uuid.uuid5(uuid.NAMESPACE_URL, table)}",
        f"license: {_SSSOM}license/unspecified",
        "mapping_tool: kenner",
    ]
    draft.write_text("".join(f"#{line}\n" for line in metadata) + table, "utf-8", newline="")


def _mappings(rows: pl.DataFrame, curies: pl.Series) -> pl.DataFrame:
    """`curies` holds all subjects, then all objects. The columns are in the standard's order."""

    def given(column: str) -> pl.Expr:
        return pl.col(column) if column in rows.columns else pl.lit(None)

    verdict = pl.lit(verdicts(rows))
    is_decided = verdict.is_not_null()
    mappings = rows.select(
        subject_id=curies.head(rows.height),
        subject_label=given("entity_label"),
        predicate_id=predicates(rows, "skos:exactMatch"),
        predicate_modifier=pl.when(verdict == "rejected").then(pl.lit("Not")),
        object_id=curies.tail(rows.height),
        object_label=given("other_label"),
        mapping_justification=pl.when(is_decided)
        .then(pl.lit("semapv:ManualMappingCuration"))
        .otherwise(pl.lit("semapv:CompositeMatching")),
        confidence=pl.when(~is_decided).then(given("probability").cast(pl.Float64).round(4)),
        comment=given("reasons"),
    )
    required = ("subject_id", "predicate_id", "object_id", "mapping_justification")
    return mappings.select(one for one in mappings if one.count() or one.name in required)


def _prefixes(namespaces: Iterable[str]) -> dict[str, str]:
    """A distinct prefix for each, after its last word."""
    prefixes, taken = {}, dict.fromkeys(_BUILT_IN.values(), 1)
    for namespace in namespaces:
        plain = re.sub(r"%[0-9A-F]{2}|\.[a-z]+[/#]$", " ", namespace)
        word = ["ns", *re.findall("[A-Za-z][A-Za-z0-9]*", plain)][-1]
        taken[word] = taken.get(word, 0) + 1
        numbered = word if taken[word] == 1 else f"{word}_{taken[word]}"
        prefixes[namespace] = _BUILT_IN.get(namespace, numbered)
    return prefixes
