"""The way back into a store: each script is run, twice, on the real thing."""

import sqlite3
from contextlib import closing
from urllib.parse import unquote

import ladybug
import networkx as nx
import polars as pl
import psycopg
import pyoxigraph as ox
import pytest
from servers import postgres, postgres_server  # noqa: F401

import kenner
from kenner.graph.graph import Graph
from kenner.graph.tables import Tables
from kenner.support.errors import OutputError

ODD_NAMES = [
    "O'Neil",
    "back\\",
    "\\'); DROP TABLE facts; --",
    "'}) DETACH DELETE h //",
    "> } ; DROP ALL ; #",
    'two\nlines;\r\n"quoted"\t`',
    "\\u0027 %s $1 :a ?",
    "<a>&amp; São 😀",
    "007",
]
ODD_FACTS = {(name, "is `near", ODD_NAMES[i - 1]) for i, name in enumerate(ODD_NAMES)}


def facts(*rows, **columns):
    frame = pl.DataFrame(list(rows), schema=["head", "relation", "tail"], orient="row")
    return frame.with_columns(pl.Series(name, values) for name, values in columns.items())


class Sql:
    ending = ".sql"

    def __init__(self, connection):
        self.run = getattr(connection, "executescript", connection.execute)
        self.facts = lambda: connection.execute("SELECT head, relation, tail FROM facts").fetchall()


class Sparql:
    ending = ".ru"

    def __init__(self):
        self.store = ox.Store()
        self.run = self.store.update

    def facts(self):
        names = [[unquote(term.value) for term in quad.triple] for quad in self.store]
        return [tuple(n.removeprefix("urn:kenner:") for n in row) for row in names]


class Cypher:
    ending = ".cypher"

    def __init__(self, schema):
        small = {"buffer_pool_size": 2**26, "max_db_size": 2**28, "max_num_threads": 1}
        self.run = ladybug.Connection(ladybug.Database(":memory:", **small)).execute
        self.run(schema)

    def facts(self, key="id"):
        found = self.run(f"MATCH (h)-[r]->(t) RETURN h.{key}, label(r), t.{key}").get_all()
        # Ladybug keeps a doubled backtick doubled.
        return [(head, relation.replace("``", "`"), tail) for head, relation, tail in found]


@pytest.fixture(params=["sqlite", "postgres", "sparql", "cypher"])
def store(request):
    if request.param == "sqlite":
        with closing(sqlite3.connect(":memory:")) as connection:
            yield Sql(connection)
    elif request.param == "postgres":
        with psycopg.connect(request.getfixturevalue("postgres"), autocommit=True) as connection:
            yield Sql(connection)
    elif request.param == "sparql":
        yield Sparql()
    else:
        graph = Cypher(
            "CREATE NODE TABLE Thing(id STRING PRIMARY KEY);"
            "CREATE REL TABLE `is ``near`(FROM Thing TO Thing);"
            "CREATE REL TABLE r(FROM Thing TO Thing, time STRING)"
        )
        graph.run("UNWIND $ids AS id CREATE (:Thing {id: id})", {"ids": [*ODD_NAMES, *"abcdef"]})
        yield graph


@pytest.fixture
def run_twice(tmp_path):
    def run(store, frame, **how):
        kenner.write(frame, path := tmp_path / f"out{store.ending}", **how)
        for _ in range(2):
            store.run(path.read_bytes().decode())

    return run


def test_names_stay_text_and_nothing_is_added_twice(store, run_twice):
    run_twice(store, facts(*ODD_FACTS, *ODD_FACTS))
    assert sorted(store.facts()) == sorted(ODD_FACTS)


def test_only_likely_or_accepted_facts_are_added_and_rejected_ones_go(store, run_twice, caplog):
    rows = [("a", "r", tail) for tail in "bcdef"]
    guesses = facts(*rows, probability=[0.9, 0.4, None, 0.99, 0.1])
    run_twice(store, guesses.with_columns(negated=pl.col("tail") == "e"))
    assert store.facts() == rows[:1]
    assert "leaves out 4 of 5 facts" in caplog.text
    run_twice(store, guesses.head(3), min_probability=0.3)
    assert sorted(store.facts()) == rows[:2]
    verdicts = pl.Series("verdict", ["rejected", None, None, "rejected", "accepted"])
    run_twice(store, guesses.with_columns(verdicts))
    assert sorted(store.facts()) == [rows[1], rows[4]]


def test_a_fact_is_added_once_for_each_time(store, run_twice):
    days = ["2024-03-01", "2024-03-02"]
    run_twice(store, facts(("a", "r", "b"), ("a", "r", "b"), time=days))
    if isinstance(store, Sparql):
        times = store.store.query("SELECT ?t { ?s <urn:kenner:result:time> ?t }")
        date = ox.NamedNode("http://www.w3.org/2001/XMLSchema#date")
        assert sorted((row["t"].value, row["t"].datatype) for row in times) == [
            (day, date) for day in days
        ]
    else:
        assert store.facts() == [("a", "r", "b")] * 2


def test_an_undirected_edge_is_one_edge(store, run_twice):
    graph = Graph.from_tables(Tables(facts=facts(("a", "r", "b")), undirected=["r"]))
    run_twice(store, facts(("a", "r", "b")), graph=graph)
    run_twice(store, facts(("b", "r", "a")), graph=graph)
    assert len(store.facts()) == (2 if isinstance(store, Sparql) else 1)
    run_twice(store, facts(("b", "r", "a"), verdict=["rejected"]), graph=graph)
    assert not store.facts()


def _read(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)
    return kenner.read(*(folder / f"{name}.csv" for name in files))


def test_cypher_finds_nodes_by_their_id_space_key_and_label(tmp_path, run_twice):
    graph = _read(
        tmp_path,
        people="personId:ID(Person),name,:LABEL\n1,Ann,Person\n2,Bo,Person\n",
        films="no:ID(Film){id-type:long},title,:LABEL\n1,Up,Movie\n2,Jaws,Movie\n",
        roles=":START_ID(Person),:END_ID(Film),:TYPE\n1,1,ACTED_IN\n2,2,ACTED_IN\n",
    )
    store = Cypher(
        "CREATE NODE TABLE Person(personId STRING PRIMARY KEY, name STRING);"
        "CREATE NODE TABLE Movie(no INT64 PRIMARY KEY, name STRING);"
        "CREATE REL TABLE ACTED_IN(FROM Person TO Movie, FROM Person TO Person);"
        "CREATE (:Person {personId: '1', name: 'Ann'}), (:Person {personId: '2', name: 'Bo'}),"
        "(:Movie {no: 1, name: 'Up'}), (:Movie {no: 2, name: 'Jaws'})"
    )
    run_twice(
        store, facts(("Person:1", "ACTED_IN", "Film:2"), ("Bo", "ACTED_IN", "Up")), graph=graph
    )
    assert sorted(store.facts("name")) == [("Ann", "ACTED_IN", "Jaws"), ("Bo", "ACTED_IN", "Up")]
    assert "t.`no` = 2 " in (tmp_path / "out.cypher").read_text()


def test_cypher_finds_nodes_with_internal_ids_by_a_name_that_is_their_own(
    tmp_path, run_twice, caplog
):
    nodes = ["0,:Person,Ann", "1,:Person,Paris", "2,:City,Paris", "3,:City,York", "4,:City,York"]
    rows = ["_id,_labels,name,_start,_end,_type", *(f"{node},,," for node in nodes), ",,,1,3,IN"]
    graph = _read(tmp_path, all="\n".join(rows))
    store = Cypher(
        "CREATE NODE TABLE Person(name STRING PRIMARY KEY);"
        "CREATE NODE TABLE City(n SERIAL PRIMARY KEY, name STRING);"
        "CREATE REL TABLE `IN`(FROM Person TO City, FROM Person TO Person);"
        "CREATE (:Person {name: 'Ann'}), (:Person {name: 'Paris'}), (:City {name: 'Paris'}),"
        "(:City {name: 'York'}), (:City {name: 'York'})"
    )
    run_twice(store, facts(("0", "IN", "2"), ("0", "IN", "3")), graph=graph)
    assert store.facts("name") == [("Ann", "IN", "Paris")]
    assert "leaves out 1 fact(s), such as on '3'" in caplog.text


def test_cypher_finds_nodes_by_the_property_that_a_query_returned(tmp_path):
    graph = _read(tmp_path, query="a.name,type(r),b.name\nAnn,KNOWS,Bo\nBo,KNOWS,Cy\n")
    kenner.write(facts(("Ann", "KNOWS", "Cy")), path := tmp_path / "out.cypher", graph=graph)
    assert "WHERE h.`name` = 'Ann' AND t.`name` = 'Cy' MERGE" in path.read_text()


def test_scripts_write_numbers_as_the_table_had_them(tmp_path):
    graph = _read(tmp_path, ratings="userId,movieId\n1,2\n2,1\n")
    for ending, expected in {
        "cypher": "WHERE h.`userId` = 1 AND t.`movieId` = 1 MERGE",
        "sql": "SELECT '1', 'related_to', '1' WHERE",
    }.items():
        path = tmp_path / f"out.{ending}"
        kenner.write(facts(("user:1", "related_to", "movie:1")), path, graph=graph)
        assert expected in path.read_text()


def test_cypher_refuses_a_type_that_neo4j_would_unescape(tmp_path):
    with pytest.raises(OutputError, match="no safe way"):
        kenner.write(facts(("a", "r\\u0060]->(t) //", "b")), tmp_path / "out.cypher")


def test_sparql_keeps_iris_and_leaves_blank_nodes_alone(run_twice, caplog):
    rows = ("http://e.org/a", "rdf:type", "http://e.org/B"), ("_:x", "rdf:type", "http://e.org/B")
    run_twice(store := Sparql(), facts(*rows))
    kind = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
    assert store.facts() == [("http://e.org/a", kind, "http://e.org/B")]
    assert "blank node" in caplog.text


def test_graphml_holds_every_row_with_its_figures(tmp_path):
    rows = sorted(ODD_FACTS)
    chances = [None, *(n / 10 for n in range(1, len(rows)))]
    frame = facts(*rows, probability=chances).with_columns(known=False, head_label="tail")
    kenner.write(frame, path := tmp_path / "out.graphml")
    graph = nx.read_graphml(path)
    found = {
        (h, own["relation"], t): own.get("probability") for h, t, own in graph.edges(data=True)
    }
    assert found == dict(zip(rows, chances, strict=True))
    assert dict(graph.nodes(data="label")) == {head: tail for head, _, tail in rows}
    with pytest.raises(OutputError, match="control character"):
        kenner.write(facts(("a\x01", "r", "b")), path)


def test_the_commands_write_scripts_by_id(cli, model_file, kept, tmp_path, tsv):
    head, relation, tail = next(fact for fact in kept if fact[2].startswith("city"))
    asked = tsv("in.tsv", [(head, relation, f"Town {tail[4:]}"), (head, relation, head)])
    script = tmp_path / "out.sql"

    def stored(*line):
        assert cli(*line, "-o", script).status == 0
        with closing(sqlite3.connect(":memory:")) as connection:
            (store := Sql(connection)).run(script.read_text())
            return store.facts()

    assert stored("score", model_file, asked) == [(head, relation, tail)]
    assert len(stored("score", model_file, asked, "--min-probability", 0)) == 2
    line = "suggest", model_file, "--head", head
    likely = [row for row in cli(*line, "--json").lines if row["probability"] >= 0.5]
    assert len(stored(*line)) == len(likely) < len(stored(*line, "--min-probability", 0))
    assert "only suspected" in cli("audit", model_file, "-o", script).err
    assert "is for a script" in cli("score", model_file, asked, "--min-probability", 0.2).err
