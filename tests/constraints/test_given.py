import random
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import rdflib
from validating import results, violations

import kenner
from kenner.api.constraining import with_shapes
from kenner.core.beliefs import Beliefs

PREFIXES = """@prefix : <http://x.org/> . @prefix sh: <http://www.w3.org/ns/shacl#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
"""
SHAPES = [
    "sh:targetClass :A ; sh:property [ sh:path :p ; sh:maxCount 1 ]",
    "sh:targetObjectsOf :q ; sh:property [ sh:path [ sh:inversePath :q ] ; sh:maxCount 1 ]",
    "sh:targetSubjectsOf :p ; sh:property [ sh:path :q ; sh:minCount 1 ]",
    "sh:targetClass :B ; sh:property [ sh:path :p ; sh:class :A ]",
    "sh:targetSubjectsOf :q ; sh:or ( [ sh:class :B ] [ sh:class :C ] )",
    "sh:targetClass :A ; sh:not [ sh:class :B ]",
    "sh:targetClass :B, :C ; sh:xone ( [ sh:class :B ] [ sh:class :C ] )",
    "sh:targetNode :e0, :e1 ; sh:property [ sh:path :p ; sh:in ( :e2 :e3 ) ]",
    "sh:targetClass :A ; sh:property [ sh:path :p ; sh:disjoint :q ]",
    "sh:targetClass :C ; sh:property [ sh:path :q ; sh:hasValue :e1 ]",
    "sh:targetSubjectsOf :p ; sh:path [ sh:oneOrMorePath [ sh:inversePath :p ] ] ; sh:disjoint :p",
]


def written(path, text):
    path.write_text(PREFIXES + text)
    return path


def numbered(graph, *rows):
    return np.array(
        [
            [names.find(own) for names, own in zip(graph.roles.values(), row.split(), strict=True)]
            for row in rows
        ],
        np.int32,
    )


@pytest.mark.parametrize("seed", range(len(SHAPES)))
def test_kenner_and_pyshacl_agree_on_stored_and_on_added_facts(seed, tmp_path):
    rng = random.Random(seed)

    def fact():
        relation = rng.choice("pqa")
        return (
            f"e{rng.randrange(6)}",
            relation,
            rng.choice("ABC") if relation == "a" else f"e{rng.randrange(6)}",
        )

    facts = [
        *dict.fromkeys(
            [
                *((f"e{i}", "pq"[i % 2], f"e{(i + 1) % 6}") for i in range(6)),
                *((f"e{i}", "a", own) for i, own in enumerate("ABC")),
                *(fact() for _ in range(4)),
            ]
        )
    ]

    def turtle(rows):
        return ":C rdfs:subClassOf :A ." + "".join(
            f":{h} {r if r == 'a' else ':' + r} :{t} ." for h, r, t in rows
        )

    data = written(tmp_path / "g.ttl", turtle(facts))
    shapes = written(tmp_path / "s.ttl", f":S {SHAPES[seed % len(SHAPES)]} .")
    graph = with_shapes(kenner.read(data), shapes)
    table = kenner.constraints(graph, output=tmp_path / "out.ttl")
    before = results(data, parsed := rdflib.Graph().parse(shapes))
    assert violations(table) == before == results(data, tmp_path / "out.ttl")
    for new in dict.fromkeys(fact() for _ in range(8)).keys() - facts:
        after = results(rdflib.Graph().parse(data=PREFIXES + turtle([*facts, new])), parsed)
        forbidden = graph.checker.forbids(numbered(graph, " ".join(new).replace(" a ", " type ")))[
            0
        ]
        assert forbidden if after - before else not forbidden or before, new


ONTOLOGY = """:mother a owl:FunctionalProperty ; rdfs:subPropertyOf :elder ; rdfs:range :Woman .
:motherOf owl:inverseOf :mother . :elder a owl:TransitiveProperty, owl:IrreflexiveProperty .
:Man owl:disjointWith :Woman . :Boy rdfs:subClassOf :Man . :Woman rdfs:subClassOf :Person .
:aunt owl:propertyChainAxiom ( :mother :sister ) .
"""
FAMILY = """:tom a :Boy ; :mother :ann . :ann a :Woman ; :elder :eve .
:eve a :Person ; :motherOf :sue . :sue a :Woman . :joe :elder :eve ."""


@pytest.mark.parametrize("is_apart", [False, True])
def test_axioms_count_together_and_what_is_not_enforced_is_named(is_apart, tmp_path, caplog):
    data = written(tmp_path / "g.ttl", FAMILY + ONTOLOGY * (not is_apart))
    graph = with_shapes(
        kenner.read(data), written(tmp_path / "o.ttl", ONTOLOGY) if is_apart else None
    )
    broken = [
        "tom mother sue",
        "sue mother ann",
        "eve elder tom",
        "joe mother tom",
        "tom type Woman",
    ]
    allowed = ["joe mother eve", "ann mother joe", "ann motherOf tom", "joe type Boy"]
    assert (
        graph.checker.forbids(numbered(graph, *broken, *allowed)).tolist()
        == [True] * 5 + [False] * 4
    )
    rivals = numbered(graph, "joe mother ann", "sue motherOf joe", "joe type Boy", "joe type Woman")
    assert graph.checker.keeps(rivals).tolist() == [True, False, True, False]
    assert kenner.constraints(graph)["exceptions"].sum() == 0
    assert "not enforced: owl:propertyChainAxiom (1)" in caplog.text


def test_pyshacl_finds_the_classes_that_break_an_axiom(tmp_path):
    some = "[ a owl:Restriction ; owl:onProperty :top ; owl:someValuesFrom :{} ]".format
    only = "[ a owl:Restriction ; owl:onProperty :top ; owl:allValuesFrom :Fruit ]"
    data = written(
        tmp_path / "g.ttl",
        f""":top rdfs:domain :Pizza ; rdfs:range :Topping . :Ice owl:disjointWith :Pizza, :Topping .
        :Fruit owl:disjointWith :Meat ; rdfs:subClassOf :Topping . :Meat rdfs:subClassOf :Topping .
        :Ham rdfs:subClassOf :Meat . :Odd rdfs:subClassOf :Fruit, :Ham .
        :Sorbet rdfs:subClassOf :Ice, {some("Fruit")} . :Plain rdfs:subClassOf :Ice, {only} .
        :Sweet rdfs:subClassOf :Pizza, {only} . :Hawaii rdfs:subClassOf :Sweet, {some("Ham")} .
        :Cold owl:equivalentClass [ owl:intersectionOf ( :Pizza {some("Sorbet")} ) ] .""",
    )
    table = kenner.constraints(data, output=(shapes := tmp_path / "s.ttl"), rdf=tmp_path / "g.nt")
    assert sorted(own["text"] for row in table["violations"] for own in row) == [
        'Hawaii has Ham, which is a subclass of "Meat", a class disjoint from "Fruit".',
        'Odd is of the types "Fruit" and "Meat".',
        'Sorbet is a subclass of "Ice", a class disjoint from "Pizza".',
        'Sorbet is a subclass of "Ice", a class disjoint from "Topping".',
    ]
    assert results(data, shapes) == results(tmp_path / "g.nt", shapes) == violations(table)


def test_parts_of_shacl_that_are_not_enforced_are_named(tmp_path, caplog):
    shape = """:S sh:targetClass :Boy ; sh:property [ sh:path :mother ; sh:pattern "a" ],
    [ sh:path ( :mother :elder ) ; sh:maxCount 1 ], [ sh:path rdfs:label ; sh:minCount 1 ],
    [ sh:path :mothr ; sh:maxCount 1 ] ; sh:sparql [ sh:select "SELECT $this {}" ] ; sh:node :S ."""
    kenner.constraints(
        written(tmp_path / "g.ttl", FAMILY), shapes=written(tmp_path / "s.ttl", shape)
    )
    for part in (
        "sh:pattern",
        "several hops",
        "sh:sparql",
        "refer to themselves",
        '"label"',
        "mothr",
    ):
        assert part in caplog.text


@pytest.mark.parametrize(("name", "text"), [("s.ttl", ""), ("s.ttl", ":a :b"), ("s.csv", "a,b,c")])
def test_a_file_without_shapes_is_refused(name, text, tmp_path):
    with pytest.raises(kenner.KennerError, match=name):
        kenner.constraints([("a", "r", "b")], shapes=written(tmp_path / name, text))


def test_a_forbidden_fact_has_no_chance_in_any_verb(model, tmp_path):
    head, relation, tail, chance = (
        model.suggest(top=1).select("head", "relation", "tail", "probability").row(0)
    )
    assert chance > 0.3
    most = len(model.stored(head, relation))
    shape = f":S sh:targetNode :{head} ; sh:path :{relation} ; sh:maxCount {most} ."
    model.update(shapes=written(tmp_path / "s.ttl", shape))
    model.save(tmp_path / "m.kenner")
    model = kenner.load(tmp_path / "m.kenner")
    explained = model.explain(head, relation, tail)
    assert explained.probability == model.score([(head, relation, tail)])["probability"][0] == 0
    assert explained.reasons[0].text.startswith(f'It breaks one of your shapes: Each of "{head}"')
    assert model.predict(head, relation).is_empty()
    assert head not in model.predict(None, relation, tail, top=500)["entity"]
    assert model.query(f"SELECT ?x {{ <{head}> <{relation}> ?x }}", known=False).is_empty()
    for found in (model.suggest(relation, top=50), model.suggest_for(head)):
        assert found.filter(head=head, relation=relation).is_empty()


def test_a_twin_is_forbidden_with_its_fact(tmp_path):
    facts = [(f"p{i}", "wed", f"p{i ^ 1}") for i in range(20)] + [("a", "knows", "b")]
    shape = ":S sh:targetNode :b ; sh:path :wed ; sh:maxCount 0 ."
    graph = with_shapes(kenner.read(facts), written(tmp_path / "s.ttl", shape))
    beliefs = Beliefs(SimpleNamespace(graph=graph))
    assert beliefs.forbids(numbered(graph, "a wed b", "b wed a", "a wed p1")).tolist() == [
        True,
        True,
        False,
    ]


def test_a_forecast_keeps_to_shapes(tmp_path):
    rows = [(f"a{i}", "meets", f"b{i % 3}", time) for time in range(6) for i in range(6)]
    events = pl.DataFrame(rows, ["head", "relation", "tail", "time"], orient="row")
    shapes = written(tmp_path / "s.ttl", ":S sh:targetNode :a0 ; sh:path :meets ; sh:maxCount 1 .")
    model = kenner.fit(events, time="time", method="recurrency", shapes=shapes, progress=False)
    assert model.predict("a0", "meets")["entity"].to_list() == ["b0"]
    explained = model.explain("a0", "meets", "b1")
    assert (explained.probability, explained.reasons[0].kind) == (0, "constraint")


def test_rivals_share_one_chance(model, tmp_path):
    twice = model.suggest(top=200).filter(pl.len().over("relation", "tail") > 1).row(0, named=True)
    relation, tail = twice["relation"], twice["tail"]
    most = len(model.stored(None, relation, tail)) + 1
    shape = (
        f":S sh:targetNode :{tail} ; sh:path [ sh:inversePath :{relation} ] ; sh:maxCount {most} ."
    )
    model.update(shapes=written(tmp_path / "s.ttl", shape))
    assert 0.3 < model.predict(None, relation, tail, top=4)["probability"].sum() <= 1
    assert model.suggest(relation, top=100).filter(tail=tail).height == 1
    one, other = model.predict(None, relation, tail, top=2)["entity"]
    both = f"SELECT ?x {{ <{one}> <{relation}> ?x . <{other}> <{relation}> ?x }}"
    assert tail not in model.query(both)["entity"]
    model.update(shapes="none")
    assert tail in model.query(both)["entity"]
