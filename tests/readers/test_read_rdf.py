import pyoxigraph
import pytest

from kenner.io.readers import read, read_tables
from kenner.support.errors import InputError

X = "http://example.org/"
PREFIXES = f"""@prefix : <{X}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""
LIGHTS = f"""{PREFIXES}
:gull a :Light ; :guards :bay ; rdfs:label "Möwe"@de, "Gull"@en-GB ; rdfs:comment "A light" ;
    :height 31 ; :built "1970-01-11"^^xsd:date ; :postcode "01234" .
:guards rdfs:label "watches over" ; :note "new" .
:height rdfs:label "height" .
:unused rdfs:label "Unused" .
"""


def rdf_xml(entities, text):
    return f"""<!DOCTYPE rdf:RDF [{entities}]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="{X}">
<Light rdf:about="{X}gull"><name>{text}</name></Light>
</rdf:RDF>"""


@pytest.mark.parametrize("ending", ["ttl", "nt", "nq", "trig", "rdf", "jsonld"])
@pytest.mark.parametrize("packing", ["", ".gz"])
def test_every_syntax(write, ending, packing):
    quads = pyoxigraph.parse(LIGHTS, pyoxigraph.RdfFormat.TURTLE)
    data = pyoxigraph.serialize(quads, format=pyoxigraph.RdfFormat.from_extension(ending))
    graph = read(write(f"f.{ending}{packing}", b"\xef\xbb\xbf" + data))
    assert graph.name(graph.facts, labels=True).rows() == [
        ("Gull", "watches over", "bay"),
        ("Gull", "type", "Light"),
    ]
    assert graph.entities.table["description"].to_list() == [None, None, "A light"]
    assert len(graph.typed) == 0
    assert graph.attributes.select("attribute", "kind", "number").rows() == [
        ("alias", "text", None),
        (f"{X}built", "date", 10),
        (f"{X}height", "number", 31),
        (f"{X}postcode", "text", None),
    ]
    assert "12 statements: 2 links and 10 literals" in graph.understood[0]


def test_labels_in_a_file_of_their_own(write):
    labels = write("labels.owl", PREFIXES + ':a rdfs:label "A" . :r rdfs:label "R" .')
    graph = read(labels, [(f"{X}a", f"{X}r", "b")])
    assert graph.name(graph.facts, labels=True).rows() == [("A", "R", "b")]
    assert len(graph.entities) == 2


def test_blank_nodes_are_stable_and_differ_with_their_descriptions(write):
    one, other = (write(f"{r}.ttl", f"{PREFIXES} _:x :{r} [] .") for r in "pq")
    assert read_tables(one).facts.equals(read_tables(one).facts)
    assert len(read(one).extended(read_tables(other)).entities) == 4


def test_relative_iris_hold_no_local_path(write):
    facts = read_tables(write("f.ttl", "<a> <#r> <../b> .")).facts
    assert facts.rows() == [("file:///a", "file:///#r", "file:///b")]


def test_quoted_triples_and_named_graphs_are_reported(write):
    text = PREFIXES + ":g { :a :r :b . :c :says <<( :a :r :b )>> }"
    tables = read_tables(write("f.trig", text))
    assert tables.facts.height == 1
    assert "quoted triples set aside: 1" in tables.notices[0]
    assert "1 named graph" in tables.notices[1]


def test_internal_entities(write):
    graph = read(write("f.owl", rdf_xml('<!ENTITY g "Gull">', "&g; Point")))
    assert "Gull Point" in graph.entities.shown


NESTED = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 9}">' for i in range(12))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("cut.ttl", PREFIXES + ":a :r :b .\n:c :r", "line 4: this Turtle is cut off"),
        ("cut.rdf", rdf_xml("", "x").removesuffix("</rdf:RDF>"), "line 4.*cut off"),
        ("cut.jsonld", '{"@id": "x:a",\n"x:r": [', "line 2.*cut off"),
        ("literals.nt", '<x:a> <x:r> "b" .', "holds no facts"),
        ("binary.ttl", bytes(range(256)), "not .*text"),
        ("space.nt", "<x:a> <x:r> <x:b> .\n<x:a b> <x:r> <x:b> .", "line 2.*--skip-bad-rows"),
        ("context.json", '{"@context": "context.jsonld", "@id": "a"}', "another document"),
        ("deep.jsonld", '{"x:r":' * 500, "nested more than 100"),
        ("external.rdf", rdf_xml('<!ENTITY e SYSTEM "e.txt">', "&e;"), "'e' is external"),
        ("nested.rdf", rdf_xml(NESTED, "&e12;"), "expands to more than the limit"),
        ("wide.rdf", rdf_xml(f'<!ENTITY e "{"a" * 60000}">', "&e;" * 2000), "entities expand"),
    ],
    ids=lambda value: value[:14],
)
def test_bad_rdf(write, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(write(name, text))
