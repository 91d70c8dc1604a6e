"""OBO's stanzas as the statements of the same ontology in OWL, after the OBO 1.4 specification."""

import polars as pl

from kenner.io.readers.graphs.lines import lines_of
from kenner.io.readers.part import Part, counted, listed
from kenner.io.readers.rdf.facts import read_statements
from kenner.io.readers.rdf.owl import SUBCLASS, TYPE
from kenner.io.readers.rdf.statements import OBO, OBO_IN_OWL, OWL, RDFS, SKOS, STATEMENT_SCHEMA, XSD
from kenner.support.errors import InputError

_DECLARATIONS = {"Term": "Class", "Typedef": "ObjectProperty", "Instance": "NamedIndividual"}
_LINKS = {
    "is_a": SUBCLASS,
    "intersection_of": SUBCLASS,
    "instance_of": TYPE,
    "disjoint_from": OWL + "disjointWith",
    "equivalent_to": OWL + "equivalentClass",
    "inverse_of": OWL + "inverseOf",
    "domain": RDFS + "domain",
    "range": RDFS + "range",
    "replaced_by": OBO + "IAO_0100001",
    "consider": OBO_IN_OWL + "consider",
}
_PROPERTY_LINKS = {
    "is_a": RDFS + "subPropertyOf",
    "disjoint_from": OWL + "propertyDisjointWith",
    "equivalent_to": OWL + "equivalentProperty",
}
_TRAITS = {
    f"is_{trait}": trait.title().replace("_", "")
    for trait in (
        "functional",
        "inverse_functional",
        "transitive",
        "symmetric",
        "asymmetric",
        "reflexive",
    )
}
_TEXTS = {
    "name": RDFS + "label",
    "def": OBO + "IAO_0000115",
    "comment": RDFS + "comment",
    "is_obsolete": OWL + "deprecated",
    "alt_id": OBO_IN_OWL + "hasAlternativeId",
    "namespace": OBO_IN_OWL + "hasOBONamespace",
    "subset": OBO_IN_OWL + "inSubset",
    "xref": OBO_IN_OWL + "hasDbXref",
    "created_by": OBO_IN_OWL + "created_by",
    "creation_date": OBO_IN_OWL + "creation_date",
}
_ID_SPACES = {"owl": OWL, "rdfs": RDFS, "xsd": XSD, "skos": SKOS, "oboInOwl": OBO_IN_OWL}
_BUILT_IN = {"seeAlso": "rdfs:seeAlso", "hasSynonym": "oboInOwl:hasSynonym"}
_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_ESCAPES = {"\\\\": "\\", r"\n": "\n", r"\t": "\t", r"\W": " "} | {
    "\\" + mark: mark for mark in ':,"()[]{}!'
}
# With these qualifiers, a line does not say that the link exists.
_NOT_EXISTENTIAL = r'\{.*\b(gci_relation=|all_only="?true|(max)?[cC]ardinality="?0\b)'
_TAG, _TEXT = pl.col("tag"), pl.col("text")


def read_obo(data: bytes, name: str) -> Part:
    header, clauses = _clauses(data, name)
    ids = _Ids(header, clauses)
    clauses = clauses.with_columns(head=ids.iri(pl.col("id")))
    is_note = pl.col("stanza").eq("Typedef") & (
        _TAG.eq("is_metadata_tag") & _TEXT.str.starts_with("true")
    ).any().over("number")
    usual = pl.col("stanza").replace(_DECLARATIONS)
    kind = pl.when(is_note).then(pl.lit("AnnotationProperty")).otherwise(usual)
    declared = clauses.with_columns(tail=OWL + kind).filter(tag="id")
    is_aside = _TAG.eq("union_of") | _TEXT.str.contains(_NOT_EXISTENTIAL)
    said = clauses.filter(~is_aside)
    notes, links = _notes(said, ids), _links(said, ids)
    annotations = pl.concat(
        [notes.drop_nulls("tail")["relation"].unique(), pl.Series([_LINKS["replaced_by"]])]
    )
    table = pl.concat(
        [
            STATEMENT_SCHEMA.to_frame(),
            declared.select("head", "tail", relation=pl.lit(TYPE)),
            pl.select(
                head=annotations.sort(),
                relation=pl.lit(TYPE),
                tail=pl.lit(OWL + "AnnotationProperty"),
            ),
            links,
            said.filter(_TAG.is_in(_TRAITS.keys()), _TEXT.str.starts_with("true")).select(
                "head", relation=pl.lit(TYPE), tail=OWL + _TAG.replace_strict(_TRAITS) + "Property"
            ),
            _texts(said),
            notes,
        ],
        how="diagonal",
    )
    part = read_statements(table, name, "OBO")
    n_relations = declared.filter(stanza="Typedef").height
    part.understood = [
        f"{name}: OBO; {counted(len(declared) - n_relations, 'term')} and "
        f"{counted(n_relations, 'relation')}, named by their IRIs"
    ]
    if len(aside := clauses.filter(is_aside)["line"]):
        part.notices.append(
            f"{name}: unions, and links that hold only under a condition, set aside: "
            f"{len(aside):,} (line {listed(aside)})."
        )
    return part


class _Ids:
    """Turns an id such as GO:0005575 or part_of into its IRI."""

    def __init__(self, header: pl.DataFrame, clauses: pl.DataFrame) -> None:
        spaces = (text.split() for text in header.filter(tag="idspace")["text"])
        self.spaces = _ID_SPACES | {words[0]: words[1] for words in spaces if len(words) > 1}
        self.ontology = next(iter(header.filter(tag="ontology")["text"]), "ontology")
        # A relation's short name stands for its cross-reference, best that to BFO or RO.
        xrefs = (
            clauses.filter(~pl.col("id").str.contains(":"), stanza="Typedef", tag="xref")
            .select("id", xref=_word(0))
            .filter(pl.col("xref").str.contains(r"^\w+:\w+$"))
            .sort(~pl.col("xref").str.contains("^(BFO|RO):"), maintain_order=True)
        )
        self.short_names = _BUILT_IN | dict(xrefs.reverse().iter_rows())

    def iri(self, ids: pl.Expr) -> pl.Expr:
        ids = ids.replace(self.short_names)
        space, local = (ids.str.splitn(":", 2).struct[i] for i in (0, 1))
        return (
            pl.when(ids.str.contains("^(https?|ftp|urn):"))
            .then(ids)
            .when(local.is_null())
            .then(f"{OBO}{self.ontology}#" + ids)
            .otherwise(space.replace_strict(self.spaces, default=OBO + space + "_") + local)
        )


def _clauses(data: bytes, name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The header's lines and the stanzas', as line, tag and text, with the stanza and its id."""
    opening = _TEXT.str.extract(r"^\[(\w+)\]")
    halves = _TEXT.str.splitn(":", 2).struct
    lines = (
        lines_of(data)
        .with_columns(_TEXT.str.strip_chars())
        .filter(~_TEXT.str.starts_with("!"))
        .with_columns(opening=opening)
        .with_columns(
            stanza=pl.col("opening").forward_fill(),
            number=pl.col("opening").is_not_null().cum_sum(),
        )
        .filter(pl.col("opening").is_null())
        .with_columns(tag=halves[0].str.strip_chars(), text=halves[1].str.strip_chars())
    )
    ids = lines.filter(tag="id").select("number", id=_word(0)).unique("number", keep="first")
    clauses = lines.filter(pl.col("stanza").is_in(_DECLARATIONS.keys()))
    clauses = clauses.join(ids, on="number", how="left", maintain_order="left")
    for bad, fault in (
        (lines.filter(_TEXT.is_null()), "expected `tag: value`"),
        (clauses.filter(pl.col("id").is_null()), "this stanza has no id"),
    ):
        if bad.height:
            raise InputError(
                f"{name}, line {bad['line'][0]}: this OBO is cut off or not valid ({fault}). "
                "Mend it there, or name the file's real format with --format."
            )
    return lines.filter(number=0), clauses


def _word(place: int) -> pl.Expr:
    return _unescaped(_TEXT.str.extract(rf'^(?:[^\s!{{]\S*\s+){{{place}}}([^\s!{{"]\S*)'))


def _unescaped(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many(_ESCAPES)


def _links(clauses: pl.DataFrame, ids: _Ids) -> pl.DataFrame:
    rows = clauses.filter(_TAG.is_in([*_LINKS, "relationship"]))
    rows = rows.with_columns(first=_word(0), second=_word(1))
    rows = rows.with_columns(ids.iri(pl.col(word)).alias(word) for word in ("first", "second"))
    by_tag = _TAG.replace_strict(_LINKS, default=None)
    of_property = _TAG.replace_strict(_PROPERTY_LINKS, default=by_tag)
    by_tag = pl.when(stanza="Typedef").then(of_property).otherwise(by_tag)
    is_pair = _TAG.is_in(["relationship", "intersection_of"]) & pl.col("second").is_not_null()
    return (
        rows.select(
            "head",
            relation=pl.when(is_pair).then("first").otherwise(by_tag),
            tail=pl.when(is_pair).then("second").otherwise("first"),
        )
        .drop_nulls()
        .unique(maintain_order=True)
    )


def _texts(clauses: pl.DataFrame) -> pl.DataFrame:
    rows = clauses.filter(_TAG.is_in(_TEXTS.keys()) | _TAG.str.ends_with("synonym"))
    quoted = _TEXT.str.extract(f"^{_QUOTED}")
    # An unquoted text ends before its comment and its qualifiers.
    unquoted = _TEXT.str.replace(r"\s+!(\s.*)?$", "").str.replace(r'\s+\{\S+=".*\}$', "")
    scope = pl.coalesce(
        _TAG.str.extract("^(exact|broad|narrow)_"),  # OBO 1.0
        _TEXT.str.extract(rf"^{_QUOTED}\s+(EXACT|BROAD|NARROW)", 2),
        pl.lit("related"),
    )
    synonym = f"{OBO_IN_OWL}has" + scope.str.to_titlecase() + "Synonym"
    value = (
        pl.when(_TAG.eq("def") | _TAG.str.ends_with("synonym"))
        .then(pl.coalesce(quoted, unquoted))
        .when(tag="xref")
        .then(unquoted.str.replace(rf"\s+{_QUOTED}$", ""))
        .otherwise(unquoted)
    )
    relation = _TAG.replace_strict(_TEXTS, default=synonym)
    return rows.select("head", relation=relation, value=_unescaped(value))


def _notes(clauses: pl.DataFrame, ids: _Ids) -> pl.DataFrame:
    """A `property_value` holds a text and its datatype, or an id."""
    rows = clauses.filter(tag="property_value").with_columns(
        relation=_word(0),
        word=_word(1),
        quoted=_unescaped(_TEXT.str.extract(rf"^\S+\s+{_QUOTED}")),
        datatype=XSD + _TEXT.str.extract(r"\sxsd:(\w+)"),
    )
    is_id = pl.col("quoted").is_null() & pl.col("datatype").is_null()
    return rows.select(
        "head",
        "datatype",
        relation=ids.iri(pl.col("relation")),
        tail=pl.when(is_id).then(ids.iri(pl.col("word"))),
        value=pl.when(~is_id).then(pl.coalesce("quoted", "word")),
    ).filter(pl.col("relation").is_not_null(), pl.coalesce("tail", "value").is_not_null())
