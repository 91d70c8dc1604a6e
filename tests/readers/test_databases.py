"""Reading from SQLite, PostgreSQL and Oxigraph, and running the SQL that is written for them."""

import json
import sqlite3
import threading
import traceback
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

import polars as pl
import psycopg
import pytest
import sqlalchemy as sa
from servers import (  # noqa: F401
    PASSWORD,
    free_port,
    oxigraph,
    oxigraph_server,
    postgres,
    postgres_server,
    sparql_update,
)

import kenner
from kenner.io.readers.addresses import address_of
from kenner.io.readers.relational.connections import connected
from kenner.io.relational_sql import fill_script
from kenner.support.errors import DatabaseError, InputError

# ruff: noqa: F811 (the fixtures)

ODD = "O'Neil\\'); DROP TABLE tags; --\n:x %s é"
SCHEMA = """
CREATE TABLE shelves (room INTEGER, place TEXT, name TEXT, PRIMARY KEY (room, place));
CREATE TABLE tags (id INTEGER PRIMARY KEY, code TEXT UNIQUE, name TEXT);
CREATE TABLE "My ""books" (
    id INTEGER PRIMARY KEY, title TEXT, "print %s" TEXT, password_hash TEXT, r INTEGER, p TEXT,
    main TEXT REFERENCES tags (code), FOREIGN KEY (r, p) REFERENCES shelves (room, place));
CREATE TABLE marks (
    a INTEGER REFERENCES "My ""books", b INTEGER REFERENCES tags, PRIMARY KEY (a, b));
CREATE TABLE loans (
    a INTEGER REFERENCES "My ""books", b INTEGER REFERENCES tags, days INTEGER NOT NULL);
INSERT INTO shelves VALUES (1, 'a/b', 'Top'), (2, 'c', 'Low');
INSERT INTO tags VALUES (1, 'x', 'Old'), (2, 'y', 'New');
INSERT INTO "My ""books" VALUES
    (1, 'Emma', '{odd}', 'h1', 1, 'a/b', 'y'), (2, 'Kim', '{odd}', 'h2', NULL, NULL, NULL),
    (3, 'Ulysses', 'plain', 'h3', 2, NULL, NULL), (4, 'Dune', NULL, 'h4', NULL, NULL, NULL);
INSERT INTO marks VALUES (1, 2);
INSERT INTO loans VALUES (1, 1, 30);
""".format(odd=ODD.replace("'", "''"))
BOOKS = 'My "books'
STORED = {
    *((f"{BOOKS}:{n}", f"{BOOKS}.print %s", f"print %s:{ODD}") for n in (1, 2)),
    (f"{BOOKS}:3", f"{BOOKS}.print %s", "print %s:plain"),
    (f"{BOOKS}:1", f"{BOOKS}.r+p", "shelves:1/a%2Fb"),
    (f"{BOOKS}:1", f"{BOOKS}.main", "tags:2"),
    (f"{BOOKS}:1", "marks", "tags:2"),
    (f"{BOOKS}:1", "loans", "tags:1"),
}


def run(source, script):
    if isinstance(source, Path):
        with closing(sqlite3.connect(source)) as connection:
            connection.executescript(script)
    else:
        with psycopg.connect(source, autocommit=True) as connection:
            connection.execute(script)


def facts(source):
    return set(kenner.read(source).to_frame().rows())


def frame(rows):
    return pl.DataFrame(rows, ["head", "relation", "tail"], orient="row")


def script_of(*arguments, **more):
    return fill_script(*arguments, **more)[0]


@pytest.fixture(params=["sqlite", "postgres"])
def library(request, tmp_path):
    is_file = request.param == "sqlite"
    source = tmp_path / "my ?#%library.db" if is_file else request.getfixturevalue("postgres")
    run(source, SCHEMA)
    return source


def test_declared_keys_are_followed_and_no_password_is_kept(library, cli):
    assert facts(library) == STORED
    assert kenner.read(library).attributes["value"].to_list().count("h1") == 0
    printed = cli("inspect", library)
    assert "password_hash" in printed.out
    assert PASSWORD not in printed.out + printed.err


def test_the_connection_cannot_write(library):
    source = address_of(library) or library
    with pytest.raises(DatabaseError, match=r"read-?only"), connected(source) as connection:
        connection.execute(sa.text("DELETE FROM marks"))


def test_sql_fills_only_what_is_empty_and_can_run_twice(library, caplog):
    filling = [
        (f"{BOOKS}:4", f"{BOOKS}.print %s", f"print %s:{ODD}"),
        (f"{BOOKS}:2", f"{BOOKS}.r+p", "shelves:1/a%2Fb"),
        (f"{BOOKS}:2", f"{BOOKS}.main", "tags:1"),
        (f"{BOOKS}:2", "marks", "tags:1"),
    ]
    idle = [
        (f"{BOOKS}:4", f"{BOOKS}.print %s", "print %s:plain"),  # the second for this cell
        (f"{BOOKS}:1", f"{BOOKS}.print %s", "print %s:plain"),  # the cell is filled
        (f"{BOOKS}:3", f"{BOOKS}.r+p", "shelves:1/a%2Fb"),  # its room is another
        ("tags:1", "marks", "tags:1"),
        (f"{BOOKS}:2", "loans", "tags:1"),
    ]
    mapping = kenner.read(library).mapping
    run(library, 2 * script_of(frame(filling + idle), mapping))
    assert facts(library) == STORED | set(filling)
    assert "a new row of loans also needs days: 1" in caplog.text
    run(library, script_of(frame([]), mapping, removed=frame(filling + idle[1:2])))
    assert facts(library) == STORED


def test_sqlite_columns_without_a_type_and_keys_of_bytes(tmp_path):
    script = """
        CREATE TABLE Kinds (id PRIMARY KEY, name); CREATE VIRTUAL TABLE search USING fts5(text);
        CREATE TABLE pets (id BLOB PRIMARY KEY, k REFERENCES kinds (ID), lost REFERENCES nowhere);
        INSERT INTO Kinds VALUES (7, 'Cat'); INSERT INTO pets VALUES (X'FF00', NULL, NULL);
        INSERT INTO pets VALUES (X'01', 7, NULL);"""
    run(path := tmp_path / "pets", script)
    mapping, fact = kenner.read(path).mapping, ("pets:X'FF00'", "pets.k", "Kinds:7")
    assert list(mapping) == ["Kinds", "pets"]
    run(path, script_of(frame([fact]), mapping))
    assert facts(path) == {fact, ("pets:X'01'", "pets.k", "Kinds:7")}


def test_postgres_schemas_and_partitions(postgres):
    script = """
        CREATE SCHEMA hr; CREATE TABLE hr.teams (id int PRIMARY KEY, name text);
        CREATE TABLE hr.staff (id int PRIMARY KEY, t int REFERENCES hr.teams)
            PARTITION BY LIST (id);
        CREATE TABLE few PARTITION OF hr.staff DEFAULT; CREATE VIEW everyone AS TABLE hr.staff;
        INSERT INTO hr.teams VALUES (1, 'Red'); INSERT INTO hr.staff VALUES (1, 1), (2, NULL);"""
    run(postgres, script)
    wanted = [(f"hr.staff:{n}", "hr.staff.t", "hr.teams:1") for n in (1, 2)]
    run(postgres, script_of(frame(wanted), kenner.read(postgres).mapping))
    assert facts(postgres) == set(wanted)


def test_a_table_of_facts_in_a_database_is_read_as_facts(tmp_path):
    script = """CREATE TABLE triples (subject, predicate, object);
        INSERT INTO triples VALUES ('a', 'likes', 'b'), ('b', 'likes', 'c');"""
    run(path := tmp_path / "graph.db", script)
    assert facts(path) == {("a", "likes", "b"), ("b", "likes", "c")}


def test_a_secret_key_is_no_id(tmp_path):
    script = """CREATE TABLE users (id INTEGER PRIMARY KEY); INSERT INTO users VALUES (7);
        CREATE TABLE logins (access_token TEXT PRIMARY KEY, user_id REFERENCES users);
        INSERT INTO logins VALUES ('t1', 7), ('t2', 7);"""
    run(path := tmp_path / "site.db", script)
    assert facts(path) == {(f"logins:{n}", "logins.user_id", "users:7") for n in (1, 2)}


def test_a_damaged_database_is_refused(tmp_path):
    run(path := tmp_path / "cut.db", SCHEMA)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(DatabaseError, match="malformed"):
        kenner.read(path)


def test_no_slip_prints_a_password(postgres, cli, tmp_path):
    plain, closed = postgres.replace(f":{PASSWORD}", ""), f"127.0.0.1:{free_port()}"
    urls = [
        postgres,  # it has no table
        *(postgres.replace(PASSWORD, f"x{mark}{PASSWORD}") for mark in ["", *"@/%? "]),
        f"{plain}?password=x{PASSWORD}",
        f"postgresql://owner:{PASSWORD}@{closed}/shop",
        f"mysql://owner:{PASSWORD}@{closed}/shop",
        f"http://owner:{PASSWORD}@{closed}/sparql",
        f"http://owner:{PASSWORD}@{closed}/facts.csv",
    ]
    for url in urls:
        with pytest.raises(kenner.KennerError) as caught:
            kenner.read(url)
        assert PASSWORD not in "".join(traceback.format_exception(caught.value))
        assert "***@ " not in str(caught.value)  # the advice is not taken for a password
    slips = [("suggest", postgres), ("suggest", "m", postgres), (postgres,)]
    slips += [("fit", "x.csv", "-o", tmp_path / "m", "--seed", postgres)]
    for arguments in slips:
        status, out, err = cli(*arguments)
        assert status == 2, arguments
        assert PASSWORD not in out + err


def test_only_text_given_as_a_source_is_an_address(postgres):
    run(postgres, SCHEMA)
    with pytest.raises(InputError, match="no such file"):
        kenner.read(Path(postgres))


@contextmanager
def serving(answer):
    """A server on loopback. `answer` gives the status, headers and body for a request's body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, headers, body = answer(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/sparql"
        finally:
            server.shutdown()


def capped(store, most, spoil=lambda query, rows: rows):
    """The store behind a cap on its replies, as public endpoints have."""
    kind = "application/sparql-results+json"

    def answer(query):
        with urlopen(Request(f"{store}/query", query, {"Accept": kind})) as reply:
            found = json.load(reply)
        found["results"]["bindings"] = spoil(query, found["results"]["bindings"][:most])
        return 200, {"Content-Type": kind}, json.dumps(found).encode()

    return serving(answer)


TRIG = "".join(f"<urn:e{i}> <urn:next> <urn:e{i + 1}> . " for i in range(20)) + (
    '<urn:e0> <http://www.w3.org/2000/01/rdf-schema#label> "First"@en . '
    "<urn:e0> <urn:has> [ <urn:on> <urn:e1> ], [ <urn:on> <urn:e2> ] . "
    "GRAPH <urn:g> { <urn:e0> <urn:next> <urn:e1>, <urn:far> }"
)


@pytest.fixture
def store(oxigraph):
    sparql_update(oxigraph, f"INSERT DATA {{ {TRIG} }}")
    return oxigraph


def test_an_endpoint_gives_what_its_dump_gives(store, tmp_path):
    (dump := tmp_path / "dump.trig").write_text(TRIG)
    assert len(wanted := facts(dump)) == 25
    assert facts(f"{store}/query") == wanted
    with capped(store, 6) as url:
        assert facts(url) == wanted
        assert kenner.read(url).entities.table["label"].drop_nulls().to_list() == ["First"]


def test_blank_nodes_are_never_joined_across_replies(store):
    with capped(store, 3) as url:
        graph = kenner.read(url)
    assert len(graph.facts) == 21
    assert any("4 statements with blank nodes set aside" in line for line in graph.notices)


def test_pages_that_overlap_are_read_again_in_order(store):
    def unsteady(query, rows):
        return rows[:1] * len(rows) if b"OFFSET" in query and b"ORDER" not in query else rows

    with capped(store, 6, unsteady) as url:
        assert len(facts(url)) == 25


def test_an_endpoint_that_stops_early_is_refused(store):
    def stopping(query, rows):
        return [] if b"OFFSET" in query and not query.endswith(b"OFFSET+0") else rows

    with capped(store, 6, stopping) as url, pytest.raises(DatabaseError, match="counts 22"):
        kenner.read(url)


def test_a_redirect_is_not_followed_and_a_page_is_no_endpoint(store):
    for reply, complaint in [
        ((303, {"Location": f"{store}/query"}, b""), "points to"),
        ((200, {"Content-Type": "text/html"}, b"<p>"), "no SPARQL endpoint"),
        ((200, {"Content-Type": "application/sparql-results+json"}, b'{"head'), "cut off"),
    ]:
        with (
            serving(lambda _, own=reply: own) as url,
            pytest.raises(DatabaseError, match=complaint),
        ):
            kenner.read(url)
