"""The SPARQL protocol, through real clients, and the page's queries."""

import http.server
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import polars as pl
import pyoxigraph
import pytest
import rdflib
from fastapi.testclient import TestClient
from planted import CITIES, PEOPLE
from rdflib.plugins.stores.sparqlstore import SPARQLStore
from SPARQLWrapper import GET, JSON, POST, POSTDIRECTLY, URLENCODED, SPARQLWrapper
from SPARQLWrapper.SPARQLExceptions import QueryBadFormed, Unauthorized

import kenner
from kenner.api.querying import Queries, written
from kenner.io.writers.rdf import node
from kenner.query import store
from kenner.server import limits
from kenner.server.app import create_app
from kenner.server.workspace import Workspace

TOKEN = "a-token-for-these-tests"
OWN = rdflib.Namespace("urn:kenner:")
WORKERS = "SELECT ?p { ?p :works_in :city1 }"
ENDLESS = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }"


@pytest.fixture(scope="module")
def endpoint(model_file, tmp_path_factory):
    """For tests that change nothing."""
    path = shutil.copy(model_file, tmp_path_factory.mktemp("endpoint") / "company.kenner")
    with TestClient(create_app(Workspace(path, None, None)), "http://localhost") as client:
        yield client


def rows(client, query, **more):
    response = client.post("/sparql", data={"query": query, **more})
    assert response.is_success, response.text
    return [
        {name: cell["value"].removeprefix(OWN) for name, cell in row.items()}
        for row in response.json()["results"]["bindings"]
    ]


def refusal(client, query, **more):
    response = client.post("/sparql", data={"query": query, **more})
    assert response.status_code == 400, response.text
    return response.json()["error"]


def test_sparqlwrapper_and_rdflib_get_the_stored_facts(site, own_model, kept):
    address = site(own_model, token=TOKEN).split("#")[0] + "sparql"
    workers = {OWN[head] for head, *rest in kept if rest == ["works_in", "city1"]}
    client = SPARQLWrapper(address)
    client.setQuery(f"{WORKERS} LIMIT 500")
    with pytest.raises(Unauthorized):
        client.query()
    client.setCredentials("anyone", TOKEN)
    assert len(client.queryAndConvert().getElementsByTagName("result")) == len(workers)  # XML
    client.setQuery("CONSTRUCT WHERE { ?p :works_in :city1 }")
    assert set(client.queryAndConvert().subjects()) == workers

    client.setQuery(f"{WORKERS} LIMIT 500")
    client.setReturnFormat(JSON)
    for method, encoding in product((GET, POST), (URLENCODED, POSTDIRECTLY)):
        client.setMethod(method)
        client.setRequestMethod(encoding)
        result = client.queryAndConvert()
        assert result["head"]["vars"] == ["p"]
        assert {
            rdflib.URIRef(row["p"]["value"]) for row in result["results"]["bindings"]
        } == workers
    client.addParameter("min_probability", "0.5")
    assert client.queryAndConvert()["head"]["vars"] == ["p", "probability", "known"]
    client.setQuery("SELECT ?p { ?p")
    with pytest.raises(QueryBadFormed, match="syntax error"):
        client.query()

    graph = rdflib.Graph(SPARQLStore(address, auth=("anyone", TOKEN)))
    assert set(graph.subjects(OWN.works_in, OWN.city1)) == workers
    assert graph.value(OWN.city1, rdflib.RDFS.label) == rdflib.Literal("Town 1")
    assert (OWN.city1, rdflib.RDF.type, OWN.city) in graph
    assert (OWN.nobody, OWN.works_in, OWN.city1) not in graph
    assert len(graph) == len(kept) + (CITIES + 2) + (CITIES + PEOPLE)  # labels and types
    assert set(graph.query("DESCRIBE :team1").graph) == {(OWN.team1, OWN.based_in, OWN.city1)}


def test_all_of_sparql_works(endpoint, kept):
    sizes = pl.DataFrame(kept, ["h", "r", "t"], orient="row").filter(r="speaks")["t"].value_counts()
    found = rows(
        endpoint,
        """SELECT ?l (COUNT(*) AS ?n) ?name { ?p :speaks+ ?l OPTIONAL { ?l rdfs:label ?name } }
        GROUP BY ?l ?name HAVING (COUNT(*) > 1) ORDER BY ?l""",
    )
    assert found == [{"l": name, "n": str(size)} for name, size in sizes.sort("t").rows()]
    assert endpoint.get("/sparql", params={"query": "ASK { :p1 a :person }"}).json()["boolean"]
    assert rows(endpoint, WORKERS, **{"default-graph-uri": "urn:other"}) == []


@pytest.mark.parametrize(
    ("query", "accept", "given"),
    [
        (WORKERS, "*/*", "application/sparql-results+json"),
        (WORKERS, "text/html, application/xml;q=0.9, */*;q=0.8", "application/xml"),
        (WORKERS, "application/sparql-results+json;q=0.1, text/csv", "text/csv"),
        (WORKERS, "text/tab-separated-values", "text/tab-separated-values"),
        (WORKERS, "application/sparql-results+json;q=0, text/turtle", None),
        ("DESCRIBE :p1", "*/*", "text/turtle"),
        ("DESCRIBE :p1", "application/sparql-results+xml, application/*", "application/n-triples"),
        ("DESCRIBE :p1", "application/ld+json", "application/ld+json"),
        ("DESCRIBE :p1", "application/xml", "application/xml"),
        ("DESCRIBE :p1", "application/json", "application/json"),
        ("DESCRIBE :p1", "text/csv", None),
    ],
)
def test_results_come_as_the_client_prefers(endpoint, query, accept, given):
    for more in [{}, {"min_probability": 1}][: 1 + (query == WORKERS)]:
        response = endpoint.get(
            "/sparql", params={"query": query} | more, headers={"accept": accept}
        )
        assert response.status_code == (200 if given else 406)
        if given:
            assert response.headers["content-type"].partition(";")[0] == given
            if query == WORKERS:
                form = pyoxigraph.QueryResultsFormat.from_media_type(given)
                assert "urn:kenner:p" in response.text and form is not None
            else:
                form = pyoxigraph.RdfFormat.from_media_type(given)
                assert len(list(pyoxigraph.parse(response.content, form))) > 2


def test_predictions_come_only_from_a_threshold_on(endpoint, model):
    every = model.query(WORKERS, top=400)
    for least in (0.02, 0.5, 1):
        found = rows(endpoint, WORKERS, min_probability=least)
        expected = every.filter(pl.col("probability") >= least)
        assert [row["p"] for row in found] == expected["entity"].to_list()
        assert [row["known"] == "true" for row in found] == expected["known"].to_list()
        chances = [float(row["probability"]) for row in found]
        assert chances == pytest.approx(expected["probability"].to_list(), rel=1e-4)
    whole, stored = rows(endpoint, WORKERS, min_probability=0.5), every["known"].sum()
    assert len(whole) > stored + 1
    for offset in (stored - 1, stored + 1):
        part = rows(endpoint, f"{WORKERS} OFFSET {offset} LIMIT 2", min_probability=0.5)
        assert [row["p"] for row in part] == [row["p"] for row in whole[offset : offset + 2]]
    (first,) = rows(endpoint, "SELECT ?known { :team1 :based_in ?known }", min_probability=1)
    assert list(first) == ["known", "probability", "known_"]


@pytest.mark.parametrize(
    "pattern",
    [
        "?x :nothing :city1",
        "?x :based_in :nowhere",
        "?x :based_in :Town%201",  # a label is no IRI
        "?x a :nothing",
        "?x a :city",
        "{ ?x :based_in :nowhere } UNION { ?x :based_in :city1 }",
        "?x :based_in :city1 FILTER NOT EXISTS { ?x :nothing ?y } FILTER(?x != :nobody)",
        "?x :based_in :city1 MINUS { ?x :based_in :nowhere }",
        "VALUES ?c { :nowhere :city2 } ?x :based_in ?c",
    ],
)
def test_an_unknown_iri_matches_nothing_with_or_without_predictions(endpoint, pattern):
    stored, asked = (
        sorted(row["x"] for row in rows(endpoint, f"SELECT ?x {{ {pattern} }}", **more))
        for more in ({}, {"min_probability": 1})
    )
    assert stored == asked
    assert bool(stored) == (" :city" in pattern and ":nothing :city1" not in pattern)


@pytest.mark.parametrize(
    ("query", "more", "message"),
    [
        ("LOAD <urn:nothing>", {}, "cannot change"),
        ("prefix a: <urn:a> insert data { :a :b :c }", {}, "cannot change"),
        (WORKERS, {"update": "CLEAR ALL"}, "only reads"),
        ([WORKERS, WORKERS], {}, "exactly one"),
        ("SELCT * {}", {}, "line 1, column 1: expected SELECT"),
        ("SELECT ?x (COUNT(*) AS ?n) { ?x ?p ?o }", {}, "a variable that is unbound"),
        ("SELECT * { ?x ?p DOID:1 }", {}, "write <DOID:1> if that is an id"),
        ("SELECT * { ?x ?p <New York> }", {}, "is written :New%20York"),
        ("SELECT * { FILTER(<urn:f>(1)) }", {}, "not supported"),
        (WORKERS, {"default-graph-uri": "no iri"}, "failed"),
        ("SELECT * { ?x <likes> ?y }", {"min_probability": 0.5}, "is written :likes"),
        ("ASK {}", {"min_probability": 0.5}, "ASK is not supported with predictions"),
        ("SELECT * { ?x rdfs:label ?y }", {"min_probability": 0.5}, "gives labels"),
        (WORKERS, {"min_probability": "high"}, "must be a number"),
        (WORKERS, {"min_probability": 0}, "above 0"),
        (WORKERS, {"min_probability": "nan"}, "above 0"),
    ],
)
def test_what_the_endpoint_does_not_do_is_refused(endpoint, query, more, message):
    assert message in refusal(endpoint, query, **more)


def test_a_body_that_is_no_query_is_refused(endpoint):
    for kind, body, status in (("update", b"CLEAR ALL", 415), ("query", b"ASK {} #\xff", 400)):
        headers = {"content-type": f"application/sparql-{kind}"}
        assert endpoint.post("/sparql", content=body, headers=headers).status_code == status
    headers = {"accept": "nonsense"}
    assert endpoint.get("/sparql", params={"query": WORKERS}, headers=headers).status_code == 400


def test_no_spelling_of_service_or_load_sends_a_request(endpoint):
    calls = []

    class Mock(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            calls.append(self.path)
            self.send_error(404)

        do_POST = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Mock) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        mock = f"<http://127.0.0.1:{server.server_port}/>"
        calling = [
            f"SERVICE {mock} {{}}",
            f"sErViCe#\n{mock}{{}}",
            f"SERVICESILENT{mock}{{}}",
            "?s ?p ?o.SERVICE:x{}",
            "service:x {}",
            f"?s ?p 1SERVICE{mock}{{}}",
            f"FILTER(1<2)SERVICE#>\n{mock}{{}}",
            f"BIND({mock} AS ?service) SERVICE?service{{}}",
            f"FILTER EXISTS {{ {{ SELECT * {{ SERVICE {mock} {{}} }} }} }}",
            f"\\u0053ERVI\\U00000043E {mock} {{}}",
        ]
        prologue = f"PREFIX : {mock} PREFIX service: {mock}"
        for pattern, more in product(calling, ({}, {"min_probability": 0.5})):
            refusal(endpoint, f"{prologue} SELECT * {{ {pattern} }}", **more)
        assert "SERVICE is not" in refusal(endpoint, f"ASK {{ {calling[0]} }}")
        refusal(endpoint, f"LOAD {mock}")
        assert rows(endpoint, f"SELECT * FROM {mock} {{ ?s ?p ?o }}") == []
        server.shutdown()
    assert calls == []
    harmless = """PREFIX service: <urn:service:> # SERVICE
        SELECT ?service ?SERVICE { BIND("SERVICE {" AS ?service) BIND(service:a AS ?SERVICE) }"""
    assert rows(endpoint, harmless) == [{"service": "SERVICE {", "SERVICE": "urn:service:a"}]


def test_one_query_cannot_hang_the_endpoint(endpoint, monkeypatch):
    expected = rows(endpoint, WORKERS)
    with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
        patch.setattr(limits, "QUERY_SECONDS", 600)
        endless = pool.submit(refusal, endpoint, ENDLESS)
        assert rows(endpoint, WORKERS) == expected and not endless.done()
        patch.setattr(store, "MOST_MEMORY", 1 << 20)
        assert "memory limit of 1 MiB" in endless.result()
    with monkeypatch.context() as patch:
        patch.setattr(limits, "QUERY_SECONDS", 0.1)
        assert "time limit of 0.1 s" in refusal(endpoint, ENDLESS)
    assert "nested too deeply" in refusal(endpoint, "ASK " + "{" * 30_000 + "}" * 30_000)
    monkeypatch.setattr(store, "MOST_BYTES", 1 << 20)
    assert "over 1 MiB" in refusal(endpoint, "SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }")
    monkeypatch.setattr(limits, "SPARQL_ROWS", 5)
    assert "5 rows at most" in refusal(endpoint, WORKERS, min_probability=1)
    assert rows(endpoint, WORKERS) == expected


def test_ids_and_values_are_written_as_rdf_output_writes_them():
    ids = [
        "New York",
        "DOID:1612",
        "http://e.org/a#b",
        "-é~.",
        'a">\\{',
        "50%\n",
        "owl:Thing",
        "_:b 1",
    ]
    label = 'a "label"\\n'
    about = {"id": ids[:2], "label": [label, None], "size": ["1.5", "7"]}
    entities = pl.DataFrame(about | {"founded": ["1624-05-06", None]})
    graph, queries = kenner.read([(n, "is in", "x") for n in ids], entities=entities), Queries()

    def ask(text):
        return queries.first_rows(graph, text, count=99, longest=99, seconds=600)

    assert {row["s"][0] for row in ask("SELECT ?s { ?s :is%20in :x }")} == set(ids)
    for name in ids[:-1]:
        assert ask(f"ASK {{ {written(name)} ?p :x . {node(name, OWN)} ?p :x }}") is True
    found = ask(
        """SELECT ?label ?size { ?s :size ?size ; rdfs:label ?label ; :founded ?day
        FILTER(?size < 2 && YEAR(?day) = 1624) }"""
    )
    assert found == [{"label": label, "size": "1.5"}]
    queries.close()


def test_a_dated_model_has_its_events_as_statements(api_for, dated_file, tmp_path):
    api = api_for(shutil.copy(dated_file, tmp_path / "dated.kenner"))
    found = rows(api, "SELECT ?h ?r ?t ?when { [] rdf:subject ?h ; rdf:predicate ?r ; "
                 "rdf:object ?t ; kenner:time ?when . ?h ?r ?t }")  # fmt: skip
    events = {(row["h"], row["r"], row["t"], row["when"]) for row in found}
    assert events == set(kenner.load(dated_file).facts()["head", "relation", "tail", "time"].rows())
    assert "stored facts only" in refusal(api, WORKERS, min_probability=0.5)


def test_an_answer_stays_by_another_route_when_an_edge_is_rejected(api, own_model, kept):
    person = next(f"p{n}" for n in range(99) if not any(f[:2] == (f"p{n}", "likes") for f in kept))
    text = f"SELECT ?l {{ :{person} :likes ?b . ?p :likes ?b . ?p :speaks ?l }}"

    def routes():
        answers = api.json("/api/query", {"query": text, "top": 5})["answers"]
        return {row["entity"]: row["edges"][0] for row in answers}

    before = routes()
    language, edge = next(iter(before.items()))
    api.decide(edge["head"], "likes", edge["tail"], "rejected")
    after = routes()
    assert set(after) == set(before) and after[language]["tail"] != edge["tail"]
    liked = f"SELECT ?b {{ :{person} :likes ?b }}"
    offered = [row["b"] for row in rows(api, liked, min_probability=1e-6)]
    assert offered and edge["tail"] not in offered

    # The endpoint's facts are the file's, so a decision counts there once it is applied.
    api.decide(person, "likes", after[language]["tail"], "accepted")
    assert routes()[language]["verdict"] == "accepted" and rows(api, liked) == []
    assert api.post("/api/decisions/apply").is_success
    assert rows(api, liked) == [{"b": after[language]["tail"]}]
    kenner.update(own_model, retract=[(person, "likes", after[language]["tail"])])
    assert rows(api, liked) == []


def test_the_cap_on_the_pages_rows_is_named(endpoint, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 60)
    query = "SELECT ?p { ?p a :person }"
    capped, plain = (
        endpoint.post("/api/query", json={"query": query + limit}).json()
        for limit in (" LIMIT 5000", "")
    )
    assert (len(capped["answers"]), len(plain["answers"]), plain["stored"]) == (60, 50, PEOPLE)
    assert "asks for 5,000 rows, and 60 is the most" in capped["notices"][0]
    assert "raise" not in str(capped["notices"])
