"""The SPARQL protocol, through a real client."""

from itertools import product

import pytest
from SPARQLWrapper import GET, JSON, POST, POSTDIRECTLY, URLENCODED, SPARQLWrapper
from SPARQLWrapper.SPARQLExceptions import QueryBadFormed, Unauthorized

import kenner
from kenner.server import limits

TOKEN = "a-token-for-these-tests"
IRI = "http://example.org/ada"
QUERY = "SELECT ?p { ?p :works_in <Town 1> . ?p :member_of ?team }"


def test_sparqlwrapper_works_unchanged(serve, own_model):
    model = kenner.update(own_model, [(IRI, "works_in", "city1"), (IRI, "member_of", "team1")])
    expected = model.query(QUERY, top=40)
    client = SPARQLWrapper(serve(own_model, token=TOKEN)[1].split("#")[0] + "sparql")
    client.setQuery(f"{QUERY} LIMIT 40")
    with pytest.raises(Unauthorized):
        client.query()
    client.setCredentials("anyone", TOKEN)
    assert len(client.queryAndConvert().getElementsByTagName("result")) == 40  # XML, its default

    client.setReturnFormat(JSON)
    for method, encoding in product((GET, POST), (URLENCODED, POSTDIRECTLY)):
        client.setMethod(method)
        client.setRequestMethod(encoding)
        result = client.queryAndConvert()
        rows = result["results"]["bindings"]
        assert result["head"]["vars"] == ["p", "probability", "known"]
        assert [row["p"]["value"] for row in rows] == expected["entity"].to_list()
        chances = [float(row["probability"]["value"]) for row in rows]
        assert chances == pytest.approx(expected["probability"].to_list())
        assert [row["p"]["value"] for row in rows if row["p"]["type"] == "uri"] == [IRI]
    client.setQuery("SELECT ?p { ?p")
    with pytest.raises(QueryBadFormed, match="syntax error"):
        client.query()


def test_without_a_limit_all_stored_answers_come_or_none(api, kept, monkeypatch):
    query = "SELECT ?known ?book { ?known :likes ?book }"
    result = api.json("/sparql", query=query, predicted="false")
    assert result["head"]["vars"] == ["known", "book", "probability", "known_"]
    pairs = {(row["known"]["value"], row["book"]["value"]) for row in result["results"]["bindings"]}
    assert pairs == {(head, tail) for head, relation, tail in kept if relation == "likes"}
    assert len(api.json("/sparql", query=query)["results"]["bindings"]) == len(pairs) + 20
    monkeypatch.setattr(limits, "SPARQL_ROWS", 100)
    assert "LIMIT and OFFSET" in api.refusal("GET", "/sparql", params={"query": query})[1]


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"data": {"update": "CLEAR ALL"}}, 400),
        ({"data": {"query": "CLEAR ALL"}}, 400),
        ({"data": {"query": [QUERY, QUERY]}}, 400),
        ({"data": {"query": QUERY, "default-graph-uri": "urn:other"}}, 400),
        ({"data": {"query": "SELECT ?p { ?p :nothing :city1 }"}}, 400),
        ({"data": {"query": QUERY}, "headers": {"accept": "image/png"}}, 406),
        ({"content": "CLEAR ALL", "headers": {"content-type": "application/sparql-update"}}, 415),
    ],
)
def test_what_the_endpoint_does_not_do_is_refused(api, request_, status):
    assert api.refusal("POST", "/sparql", **request_)[0] == status
