"""OWL, OBO, blank nodes and labels."""

import random

import polars as pl
import pyoxigraph
import pytest

from kenner.graph.graph import Graph
from kenner.io.readers import read, read_tables
from kenner.io.readers.identity import renamed
from kenner.io.readers.rdf.facts import read_rdf
from kenner.io.readers.rdf.statements import statement_table
from kenner.support.errors import InputError

OBO = "http://purl.obolibrary.org/obo/"
PREFIXES = f"""@prefix : <{OBO}> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix foaf: <http://xmlns.com/foaf/0.1/> .
@prefix oio: <http://www.geneontology.org/formats/oboInOwl#> .
"""
MILL_OBO = r"""format-version: 1.2
ontology: mill

[Term]
id: M:1
name: wheel ! a comment
def: "It \"turns\"." [REF:1]
synonym: "rota" EXACT []
is_a: M:2 {source="REF:1"} ! part
relationship: part_of M:3 ! mill
relationship: part_of M:4 {gci_relation="part_of", gci_filler="M:2"}
property_value: IAO:0000117 https://orcid.org/1

[Term]
id: M:4
intersection_of: M:3
intersection_of: part_of M:2
union_of: M:1
union_of: M:2

[Typedef]
id: part_of
name: part of
xref: BFO:0000050
"""
MILL_OWL = r"""
:mill.owl a owl:Ontology ; owl:imports :other.owl .
:IAO_0000117 a owl:AnnotationProperty . :BFO_0000050 a owl:ObjectProperty ; rdfs:label "part of" .
:M_1 a owl:Class ; rdfs:label "wheel" ; :IAO_0000115 "It \"turns\"." ; oio:hasExactSynonym "rota" ;
    :IAO_0000117 <https://orcid.org/1> ;
    rdfs:subClassOf :M_2, [ owl:onProperty :BFO_0000050 ; owl:someValuesFrom :M_3 ],
        [ a owl:Restriction ; owl:onProperty :BFO_0000050 ; owl:allValuesFrom :M_4 ] .
[] a owl:Axiom ; owl:annotatedSource :M_1 ; owl:annotatedProperty rdfs:subClassOf ;
    owl:annotatedTarget :M_2 ; oio:source "REF:1" .
:M_4 a owl:Class ; owl:equivalentClass [ owl:unionOf ( :M_1 :M_2 ) ],
    [ owl:intersectionOf ( :M_3 [ owl:onProperty :BFO_0000050 ; owl:someValuesFrom :M_2 ] ) ] .
"""
BAKERS = [
    ':ann :address [ :town :elm ; :geo [ :lat 1 ; :in [ :zone "a" ] ] ] .',
    ":bo :address [ :town :elm ], [ :town :elm ] .",
    ":cy :address [ :town :elm ; :geo [ :lat 1 ] ] .",
    '_:x foaf:name "X" ; foaf:knows _:y . _:y foaf:name "Y" ; foaf:knows _:x, :ann .',
    ":dan :route ( :elm :oak :elm ) .",
]


def labelled(graph, facts=None):
    return sorted(graph.name(graph.facts if facts is None else facts, labels=True).rows())


def test_obo_and_owl_give_one_graph(write):
    obo, owl = read(write("m.obo", MILL_OBO)), read(write("m.owl", PREFIXES + MILL_OWL))
    assert labelled(obo) == [
        ("M_4", "part of", "M_2"),
        ("M_4", "subClassOf", "M_3"),
        ("wheel", "part of", "M_3"),
        ("wheel", "subClassOf", "M_2"),
    ]
    assert obo.to_frame().equals(owl.to_frame())
    assert obo.entities.table.equals(owl.entities.table)
    assert obo.attributes.equals(owl.attributes)
    assert obo.attributes["value"].to_list() == ["https://orcid.org/1", "rota"]


def test_a_table_names_the_terms_of_an_ontology_by_their_short_ids(write):
    graph = read(write("m.obo", MILL_OBO), [("gene", "enables", "M:1")])
    assert ("gene", "enables", "wheel") in labelled(graph)


def test_a_cut_off_stanza_is_refused(write):
    with pytest.raises(InputError, match=r"m.obo, line 5.*tag: value"):
        read(write("m.obo", "[Term]\nid: M:1\nis_a: M:2\n\n[Ter"))


def test_individuals(write):
    text = """:a a [ owl:onProperty :r ; owl:hasValue :b ] ; :owns [ a owl:NamedIndividual, :Cat ] .
    :C rdfs:subClassOf [ owl:onProperty :r ; owl:onClass :b ; owl:maxQualifiedCardinality 1 ] .
    [] a owl:NegativePropertyAssertion ;
        owl:sourceIndividual :b ; owl:assertionProperty :r ; owl:targetIndividual :a ."""
    graph = read(write("f.ttl", PREFIXES + text))
    assert sorted(relation for _, relation, _ in labelled(graph)) == ["owns", "r", "type"]
    assert labelled(graph, graph.false) == [("b", "r", "a")]


def test_blank_nodes_keep_their_names_through_edits_elsewhere(write):
    first = read(write("a.ttl", PREFIXES + "\n".join(BAKERS)))
    assert first.entities.ids.str.starts_with("_:").sum() == 12
    for seed in range(3):
        lines = [*BAKERS, ":eve :address [ :town :elm ] ."]
        random.Random(seed).shuffle(lines)
        text = PREFIXES + "\n".join(lines).replace("_:x", f"_:n{seed}")
        both = first.extended(read_tables(write("b.ttl", text)))
        assert (len(both.facts), len(both.entities)) == (
            len(first.facts) + 2,
            len(first.entities) + 2,
        )


@pytest.mark.parametrize(
    ("is_whole", "address", "new_nodes"),
    [
        (True, ":town :elm ; :zip '1' ; :geo [ :lat 5 ] ; :floor 2", 0),
        (True, ":town :elm ; :zip '7' ; :geo [ :lat 5 ]", 0),
        (True, ":town :oak ; :zip '7'", 1),
        (False, ":town :elm ; :zip '7'", 1),
    ],
)
def test_an_edited_blank_node_is_not_doubled(write, is_whole, address, new_nodes):
    others = " ".join(f":p{i} :knows :oak ." for i in range(9))
    first = ":ann :address [ :town :elm ; :zip '1' ; :geo [ :lat 5 ] ] ."
    graph = held = read(write("a.ttl", PREFIXES + others + first))
    edited = write("b.ttl", PREFIXES + others * is_whole + f":ann :address [ {address} ] .")
    for _ in range(2):
        graph = graph.extended(read_tables(edited, held=graph))
        assert len(graph.entities) == len(held.entities) + new_nodes


def test_blank_nodes_that_a_model_named_by_place_are_found_again(write):
    path = write("a.ttl", PREFIXES + "\n".join(BAKERS))
    tables = read_tables(path)
    ids = Graph.from_tables(tables).entities.ids
    blank = ids.filter(ids.str.starts_with("_:"))
    old_names = pl.Series([f"_:0123456789ab-{i + 1}" for i in range(len(blank))])
    part = read_rdf(path.read_bytes(), "", "turtle")
    part = renamed(part, blank, old_names)
    part.entities, part.attributes = part.labels, part.attributes.with_columns(kind=pl.lit("text"))
    old = Graph.from_tables(part)
    assert old.extended(read_tables(path, held=old)).to_frame().equals(old.to_frame())


def test_labels(write):
    text = """:a :r :b ; rdfs:label "Adams"@mul, "آدمز"@ar ; :title "Chief" .
    :b foaf:title "Dr" ; foaf:givenName "Bo" ; foaf:familyName "Ray" .
    :c :r :b ; :title "Chief" ."""
    graph = read(write("f.ttl", PREFIXES + text))
    assert graph.entities.shown.to_list() == ["Adams", "Bo Ray", "c"]
    assert graph.attribute(0, "alias") == "آدمز"


def test_any_text_survives_as_a_literal():
    draw, node = random.Random(0), pyoxigraph.NamedNode("x:a")
    pieces = [*'"\\ \t\n\r\0\x7f\u2028é😀<>@^', " .\n", '"^^<x:b>', '"@en', "\\u0041", "\ufffe"]
    texts = ["".join(draw.choices(pieces, k=draw.randrange(5))) for _ in range(300)]
    quads = [
        pyoxigraph.Quad(node, node, pyoxigraph.Literal(text, language="de"), node) for text in texts
    ]
    table = statement_table(quads)
    assert table["value"].to_list() == texts
    assert set(table["language"]) == {"de"}


def test_bad_lines_of_a_dump_can_be_skipped(write):
    lines = [
        "<x:a> <x:r> <x:b> .",
        "<x:a> <x:r> <x:c d> .",
        '<x:a> <x:r> "cut',
        "<x:b> <x:r> <x:a> .",
    ]
    graph = read(write("f.nt", "\n".join(lines)), skip_bad_rows=True)
    assert graph.to_frame().rows() == [("x:a", "x:r", "x:b"), ("x:b", "x:r", "x:a")]
    assert "2 bad lines skipped (line 2, 3)" in graph.notices[0]
