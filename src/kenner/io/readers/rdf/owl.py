"""OWL's axioms as plain facts, without the blank nodes that spell them out in RDF."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kenner.graph.tables import TYPE_SCHEMA
from kenner.io.readers.part import DENIED, counted
from kenner.io.readers.rdf.blank_nodes import is_blank
from kenner.io.readers.rdf.statements import OBO_IN_OWL, OWL, RDF, RDFS


def _owl(words: str) -> list[str]:
    return [OWL + word for word in words.split()]


TYPE, SUBCLASS = RDF + "type", RDFS + "subClassOf"
_SWRL = "http://www.w3.org/2003/11/swrl#"
# A blank node of one of these types, or at either end of one of these predicates, is syntax.
_SYNTAX_TYPES = [
    *_owl("Class Restriction Axiom Annotation Ontology AllDifferent AllDisjointClasses"),
    *_owl("AllDisjointProperties NegativePropertyAssertion DataRange"),
    *(RDFS + "Datatype", _SWRL + "Imp"),
]
_SYNTAX_PREDICATES = _owl(
    """onProperty intersectionOf unionOf complementOf oneOf disjointUnionOf members distinctMembers
    annotatedSource inverseOf onDatatype propertyChainAxiom hasKey"""
)
_DECLARED_TERMS = _owl("Class NamedIndividual Thing")
_DECLARED_PROPERTIES = _owl("""ObjectProperty DatatypeProperty AnnotationProperty FunctionalProperty
    InverseFunctionalProperty TransitiveProperty SymmetricProperty AsymmetricProperty
    ReflexiveProperty IrreflexiveProperty""")
_ANNOTATIONS = [
    *(RDFS + word for word in ("seeAlso", "isDefinedBy", "comment")),
    *(OBO_IN_OWL + word for word in ("hasDbXref", "inSubset", "created_by", "consider")),
]
_LEAST_COUNTS = _owl("minQualifiedCardinality qualifiedCardinality")
_NESTING = 4  # of intersections in one another


@dataclass(frozen=True)
class Plain:
    statements: pl.DataFrame  # with the column DENIED, if there are negative assertions
    types: pl.DataFrame  # entity, type: what is declared a class or an individual
    notices: list[str]


def without_owl_syntax(table: pl.DataFrame, name: str) -> Plain:
    """A table of statements as it is, unless it uses OWL."""
    in_owl = pl.any_horizontal(pl.col("relation", "tail").str.starts_with(OWL))
    if not table.select(in_owl.any()).item():
        return Plain(table, TYPE_SCHEMA.to_frame(), [])
    syntax = _syntax_nodes(table)
    stated, denied = _entailed(table), _denied(table)
    is_syntax = pl.any_horizontal(pl.col("head", "tail").is_in(syntax.implode())).fill_null(False)
    stated = stated.join(table, on=["head", "relation", "tail"], how="anti", maintain_order="left")
    added = [rows for rows in (stated, denied) if len(rows)]
    table = pl.concat([table, *added], how="diagonal").filter(~is_syntax)
    notices = []
    if len(syntax):
        notices.append(
            f"{name}: OWL's restrictions and intersections add {counted(len(stated), 'fact')}. "
            f"{counted(len(syntax), 'blank node')} of OWL's syntax set aside, and with them any "
            "unions, `only` restrictions and notes on axioms."
        )
    if len(denied):
        notices.append(f"{name}: negative assertions read as false facts: {len(denied):,}.")
    return Plain(*_without_declarations(table), notices)


def _with_annotations_as_values(
    table: pl.DataFrame, annotations: pl.Series, classes: pl.Series
) -> pl.DataFrame:
    """An annotation's IRI, such as an author's, is a value unless it names a term of the graph."""
    is_note = pl.col("relation").is_in(annotations.implode()) & pl.col("tail").is_not_null()
    links = table.filter(~is_note & pl.col("tail").is_not_null())
    terms = pl.concat([links["head"], links["tail"], classes]).unique()
    is_value = is_note & ~pl.col("tail").is_in(terms.implode()) & ~is_blank("tail")
    return table.with_columns(
        value=pl.when(is_value).then("tail").otherwise("value"),
        tail=pl.when(~is_value).then("tail"),
    )


def _of_type(table: pl.DataFrame, types: list[str]) -> pl.Series:
    return table.filter(pl.col("tail").is_in(types), relation=TYPE)["head"]


def _pairs(table: pl.DataFrame, predicates: list[str], head: str, tail: str) -> pl.DataFrame:
    rows = table.filter(pl.col("relation").is_in(predicates))
    return rows.select(pl.col("head").alias(head), pl.col("tail").alias(tail))


def _components(links: pl.DataFrame) -> pl.DataFrame:
    """(node, component) for both ends of the links in two columns."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = pl.concat(links.get_columns())
    numbers = ends.rank("dense").to_numpy().astype(np.int64) - 1  # (2 * links,)
    size = numbers.max(initial=0) + 1
    matrix = coo_array((np.ones(len(links), bool), tuple(numbers.reshape(2, -1))), (size, size))
    components = connected_components(matrix, directed=False)[1]
    return pl.DataFrame({"node": ends, "component": components[numbers]}).unique("node")


def _syntax_nodes(table: pl.DataFrame) -> pl.Series:
    table = table.filter(is_blank("head") | is_blank("tail"))
    marked = table.filter(pl.col("relation").is_in(_SYNTAX_PREDICATES))
    seeds = pl.concat([_of_type(table, _SYNTAX_TYPES), marked["head"], marked["tail"]]).unique()
    seeds = seeds.filter(seeds.str.starts_with("_:"))
    if seeds.is_empty():
        return seeds
    # An anonymous individual is no syntax, though it is of a class or has a note on it.
    inward = ~pl.col("relation").is_in([TYPE, *_owl("annotatedSource annotatedTarget hasValue")])
    nodes = _components(table.filter(is_blank("head"), is_blank("tail"), inward)["head", "tail"])
    reached = nodes.filter(pl.col("node").is_in(seeds.implode()).any().over("component"))
    return pl.concat([seeds, reached["node"]]).unique()


def _entailed(table: pl.DataFrame) -> pl.DataFrame:
    """What follows from being a subclass, an equal or a member of a class expression."""
    operands = _operands(table)
    defined = pl.concat(
        [
            _pairs(table, [SUBCLASS, OWL + "equivalentClass"], "head", "class"),
            _pairs(table, [OWL + "equivalentClass"], "class", "head").select("head", "class"),
        ]
    ).filter(~is_blank("head"))
    members = _pairs(table, [TYPE], "head", "class")
    anonymous = pl.concat(
        rows.filter(is_blank("class")).with_columns(relation=pl.lit(relation))
        for rows, relation in ((defined, SUBCLASS), (members, TYPE))
    )
    # OWL 1 puts the intersection on the named class itself.
    named = operands.filter(~is_blank("class")).unique("class", maintain_order=True)
    level = named.select(pl.col("class").alias("head"), "class", relation=pl.lit(SUBCLASS))
    level, levels = pl.concat([anonymous, level]), [anonymous]
    for _ in range(_NESTING):
        level = level.join(operands, on="class", maintain_order="left_right")
        levels.append(level.select("head", pl.col("operand").alias("class"), "relation"))
        level = levels[-1].filter(is_blank("class")).unique(maintain_order=True)
    classes = pl.concat(levels)
    restricted = classes.drop("relation").join(
        _restrictions(table), on="class", maintain_order="left_right"
    )
    plain = classes.filter(~is_blank("class")).rename({"class": "tail"})
    return pl.concat([plain, restricted.drop("class")], how="diagonal").unique(maintain_order=True)


def _operands(table: pl.DataFrame) -> pl.DataFrame:
    """(class, operand) of intersections."""
    starts = _pairs(table, [OWL + "intersectionOf"], "class", "node").drop_nulls()
    if starts.is_empty():
        return starts.rename({"node": "operand"})
    rests = _pairs(table, [RDF + "rest"], "cell", "next").filter(is_blank("next"))
    lists = _components(pl.concat([rests, starts.select(cell="node", next="node")]))
    items = _pairs(table, [RDF + "first"], "node", "operand").drop_nulls()
    starts, items = (rows.join(lists, on="node", maintain_order="left") for rows in (starts, items))
    return starts.join(items, on="component", maintain_order="left_right")["class", "operand"]


def _restrictions(table: pl.DataFrame) -> pl.DataFrame:
    """(class, relation, tail, value, datatype) of those that say that some such link exists."""
    at_least_one = table.filter(
        pl.col("relation").is_in(_LEAST_COUNTS), pl.col("value").cast(pl.Int64, strict=False) > 0
    )["head"]
    fillers = table.filter(
        pl.col("relation").is_in(_owl("someValuesFrom hasValue"))
        | (pl.col("relation").eq(OWL + "onClass") & pl.col("head").is_in(at_least_one.implode()))
    ).select(pl.col("head").alias("class"), "tail", "value", "datatype")
    is_range = pl.col("tail").str.contains(r"^http://www\.w3\.org/(2001/XMLSchema#|.*#Literal$)")
    return (
        _pairs(table, [OWL + "onProperty"], "class", "relation")
        .drop_nulls()
        .join(fillers, on="class", maintain_order="left_right")
        .filter(~is_blank("relation"), ~is_blank("tail"), ~is_range.fill_null(False))
    )


def _denied(table: pl.DataFrame) -> pl.DataFrame:
    rows = _pairs(table, [OWL + "sourceIndividual"], "assertion", "head")
    for role, word in (("relation", "assertionProperty"), ("tail", "targetIndividual")):
        parts = _pairs(table, [OWL + word], "assertion", role)
        rows = rows.join(parts, on="assertion", maintain_order="left")
    rows = rows.drop("assertion").drop_nulls().filter(~is_blank("relation"))
    return rows.with_columns(pl.lit(True).alias(DENIED))


def _without_declarations(table: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Also without what an ontology says of itself and of its annotation properties."""
    declarations = [*_DECLARED_TERMS, *_DECLARED_PROPERTIES, RDFS + "Datatype"]
    is_declaration = pl.col("relation").eq(TYPE) & pl.col("tail").is_in(declarations)
    declared = table.filter(is_declaration).select(entity="head", type="tail")
    header = _of_type(table, _owl("Ontology")).unique()
    if len(header) != 1:  # several are the data of a catalogue
        header = header.clear()
    if not (declared["type"].str.starts_with(OWL).any() or len(header)):
        return table, declared.clear()
    annotations = _of_type(table, _owl("AnnotationProperty"))
    is_link = pl.col("tail").is_not_null()
    rest = table.filter(
        ~is_declaration.fill_null(False),
        ~pl.col("head").is_in(header.implode()),
        pl.col("relation") != OBO_IN_OWL + "id",  # which only repeats the IRI
        ~(is_link & pl.col("head").is_in(annotations.implode())),
    )
    annotations = pl.concat([annotations, pl.Series(_ANNOTATIONS)])
    rest = _with_annotations_as_values(rest, annotations, _of_type(table, _owl("Class")))
    links = rest.filter(is_link)
    is_linked = pl.col("entity").is_in(pl.concat([links["head"], links["tail"]]).implode())
    return rest, declared.filter(is_linked | pl.col("type").is_in(_DECLARED_TERMS))
