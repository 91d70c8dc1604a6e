import json
import random

import polars as pl
import pytest
from validating import results, violations

import kenner
from kenner.curation.constraints import checker_of

AWKWARD = [
    "New York",
    'a"b',
    "x>y\\",
    "é/#?%20",
    "_:blank",
    "DOID:1612",
    "=A1",
    "two\nlines",
    "{$this}",
]
N = 40


def staff():
    """People and towns, with one slip of each kind."""
    people = [*AWKWARD, *(f"p{i}" for i in range(N - len(AWKWARD)))]
    towns, rng = [f"town {i}" for i in range(12)], random.Random(0)
    facts = [(own, "born in", towns[i % 12]) for i, own in enumerate(people[1:])]
    facts += [(people[1], "born in", towns[5]), (towns[0], "likes", towns[1])]
    facts += [(own, "likes", town) for own in people for town in rng.sample(towns, 2)]
    facts += [(people[i], "wed", people[i ^ 1]) for i in range(N - 1)]
    facts += [(people[i], "boss>", people[(i - 1) // 3]) for i in range(1, N)]
    facts += [(people[(i - 1) // 3], "leads", people[i]) for i in range(1, N - 1)]
    facts += [(people[0], "boss>", people[0])]
    rows = [
        (own, "a person", f"{1950 + i}-01-02", f"{1949 + i if i == 7 else 1975 + i}-03-04")
        for i, own in enumerate(people)
    ]
    rows += [(town, "town", None, None) for town in towns] + [(people[3], "town", None, None)]
    return kenner.read(
        facts, entities=pl.DataFrame(rows, ["id", "types", "born", "hired"], orient="row")
    )


def test_each_kind_is_found_and_pyshacl_gives_the_same_violations(tmp_path):
    table = kenner.constraints(staff(), output=tmp_path / "s.ttl", rdf=tmp_path / "g.nt")
    said = {row["text"]: [own["text"] for own in row["violations"]] for row in table.to_dicts()}
    assert said['Each entity has at most one value for "born in".'] == [
        'a"b has town 0 and town 5 for "born in".'
    ]
    assert said['Each entity of type "a person" has a value for "born in".'] == [
        'New York has nothing for "born in".'
    ]
    assert said['Each head of "likes" is of type "a person".'] == ['town 0 is of type "town".']
    assert said['"wed" holds both ways.'] == ['"p29 wed p30" lacks its twin.']
    assert said['"boss>" has no cycles.'] == ['"New York boss> New York" lies on a cycle.']
    assert len(said['"boss>" and "leads" are each other\'s inverse.']) == 2
    assert len(said['Nothing is both of type "a person" and of type "town".']) == 1
    assert len(said['"born" is no later than "hired".']) == 1
    assert said['In "boss>", the tail\'s "born" is no later than the head\'s.'] == []
    assert '"leads" has no cycles.' not in said
    assert results(tmp_path / "g.nt", tmp_path / "s.ttl") == violations(table)

    again = kenner.constraints(staff(), shapes=tmp_path / "s.ttl")
    assert set(again["source"]) == {"shapes"}
    assert violations(again) == violations(table)


def test_breaches_of_unknown_facts():
    graph = staff()
    rows = [("p5", "born in", "town 0"), ("p5", "likes", "p6"), ("New York", "born in", "town 0")]
    checker = checker_of(graph)
    row, number = checker.breaches(
        graph.number(pl.DataFrame(rows, ["head", "relation", "tail"], orient="row"))
    )
    assert sorted(zip(row, (checker.constraints[own].kind for own in number), strict=True)) == [
        (0, "max_count"),
        (1, "range"),
    ]


def test_a_random_graph_has_no_constraints():
    rng = random.Random(0)
    facts = [
        (f"e{rng.randrange(300)}", f"r{r}", f"e{rng.randrange(300)}")
        for r in range(20)
        for _ in range(12 + 8 * r)
    ]
    assert kenner.constraints(facts)["text"].to_list() == []


def test_a_column_that_determines_another(tmp_path, cli):
    rows = ["orderID,customer,city,country,ordered"]
    rows += [
        f"{i},c{i % 8},city{i % 4},land{(i + (i == 9)) % 2},2020-01-{i % 28 + 1:02}"
        for i in range(32)
    ]
    (source := tmp_path / "orders.csv").write_text("\n".join(rows))
    run = cli(
        "constraints", source, "--json", "-o", tmp_path / "s.ttl", "--rdf", tmp_path / "g.ttl"
    )
    table = pl.DataFrame([*map(json.loads, run.out.splitlines())])
    found = table.filter(kind="determines")
    assert found["text"].to_list() == [
        'Rows of "orders" with the same "city" have the same "country".',
        'Rows of "orders" with the same "customer" have the same "city".',
    ]
    assert (
        found["violations"][0][0]["text"]
        == '9 has land0 for "country", but 7 of the 8 rows with "city" city1 have land1.'
    )
    assert results(tmp_path / "g.ttl", tmp_path / "s.ttl") == violations(table)


def test_events_that_keep_an_order(tmp_path):
    rows = [
        (f"o{i}", step, f"u{i % 5}", f"2020-{month:02}-{i % 27 + 1:02}")
        for i in range(24)
        for step, month in (("paid", 5 if i == 3 else 2), ("sent", 4))
    ]
    graph = kenner.read(
        pl.DataFrame(rows, ["head", "relation", "tail", "time"], orient="row"), time="time"
    )
    table = kenner.constraints(graph, output=tmp_path / "s.ttl", rdf=tmp_path / "g.ttl")
    assert (
        table["violations"][0][0]["text"]
        == 'o3 has "paid" at 2020-05-04, after "sent" at 2020-04-04.'
    )
    assert (
        results(tmp_path / "g.ttl", tmp_path / "s.ttl") == violations(table) == {"urn:kenner:o3": 1}
    )


def test_shapes_run_on_the_users_own_rdf(tmp_path, caplog):
    lines = ["@prefix : <http://x.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> ."]
    lines += [":Pupil rdfs:subClassOf :Person . :p1 :home :t2 . :p2 :age 1, 1.0 . [] a :Pupil ."]
    lines += [
        f":p{i} a :{'Pupil' if i % 2 else 'Person'} ; :home :t{i % 4} ; :age {i} ;"
        f' :name "P{i}" . :t{i % 4} a :Town .'
        for i in range(30)
    ]
    (source := tmp_path / "g.ttl").write_text("\n".join(lines))
    table = kenner.constraints(source, output=tmp_path / "s.ttl")
    with pytest.raises(kenner.KennerError, match="overwrite an input"):
        kenner.constraints(source, output=source)
    found = {"http://x.org/p1": 1, "http://x.org/p2": 1, "_": 2}
    assert results(source, tmp_path / "s.ttl") == violations(table) == found
    assert "other results" in caplog.text and '"age"' in caplog.text


def test_without_types_only_a_single_value_is_required():
    rng = random.Random(0)
    facts = [(f"p{i}", "knows", f"q{rng.randrange(60)}") for i in range(60) for _ in range(6)]
    facts += [(f"p{i}", "born in", f"town {i % 9}") for i in range(1, 60)]
    assert kenner.constraints(facts).filter(kind="required")["text", "exceptions"].rows() == [
        ('Each head of "knows" has a value for "born in".', 1)
    ]


@pytest.mark.parametrize(("holders", "is_found"), [(1000, True), (300, False)])
def test_what_few_have_may_have_fewer_second_values(holders, is_found):
    facts = [(f"p{i}", "knows", f"q{(i + j) % 7}") for i in range(1000) for j in range(2)]
    facts += [(f"p{i}", "faith", f"f{i % 9}") for i in range(holders)]
    facts += [(f"p{i}", "faith", "other") for i in range(holders * 3 // 100)]
    assert ("max_count" in kenner.constraints(facts)["kind"]) == is_found
