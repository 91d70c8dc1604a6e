"""`kenner mcp`, through the SDK's client."""

import asyncio
import json
import os
import shutil
import sys

import polars as pl
import pytest
from mcp import Client, StdioServerParameters

import kenner
from kenner.server.agents import replies
from kenner.server.agents.serving import create_server
from kenner.server.agents.tools import Tools

READING = ["search", "facts", "predict", "check", "query", "duplicates"]


@pytest.fixture(scope="module")
def agent_for():
    """Gives a function that calls one tool. It gives the reply, or an error's text."""
    opened = []

    def connect(path, writable=False):
        opened.append(tools := Tools(path))
        server = create_server(tools, writable)

        async def call(tool, arguments):
            async with Client(server) as client:
                result = await client.call_tool(tool, arguments)
            assert len(result.content[0].text) <= replies.LONGEST_REPLY
            return result.content[0].text if result.is_error else result.structured_content

        return lambda tool, **arguments: asyncio.run(call(tool, arguments))

    yield connect
    for tools in opened:
        tools.queries.close()


@pytest.fixture(scope="module")
def agent(agent_for, model_file):
    return agent_for(model_file)


@pytest.fixture
def lost(hidden):
    fact = next(fact for fact in hidden if fact[1] == "works_in")
    return dict(zip(("head", "relation", "tail"), fact, strict=True))


def test_the_command_serves_read_only_tools_over_stdio(model_file, kept):
    arguments = ["-m", "kenner", "mcp", str(model_file)]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def talk():
        async with Client(command) as client:
            assert f"{len(kept):,} facts" in client.instructions
            tools = (await client.list_tools()).tools
            return tools, await client.call_tool("query", {"sparql": "ASK { :p1 a :person }"})

    tools, result = asyncio.run(talk())
    assert [tool.name for tool in tools] == READING
    assert all(tool.annotations.read_only_hint and len(tool.description) > 200 for tool in tools)
    assert json.loads(result.content[0].text) == {"status": "stored", "answer": True}


def test_search_leads_to_an_entitys_facts(agent, kept):
    match = agent("search", text="town 3")["matches"][0]
    assert (match["id"], match["label"], match["sparql"]) == ("city3", "Town 3", ":city3")
    assert len(agent("search", text="", kind="relation")["matches"]) == 5
    workers = {head for head, *rest in kept if rest == ["works_in", "city3"]}
    group = agent("facts", entity="Town 3")["facts"][0]
    assert (group["status"], group["count"], len(group["heads"])) == ("stored", len(workers), 5)
    pages = [
        agent("facts", entity="city3", relation="works_in", offset=n, limit=20) for n in (0, 20)
    ]
    assert {row["id"] for page in pages for row in page["facts"][0]["heads"]} == workers
    assert "Nearest: 'city3'" in agent("facts", entity="citty3")


def test_every_tool_tells_stored_from_predicted_with_one_probability(agent, model, lost):
    chance = pytest.approx(model.explain(*lost.values()).probability, abs=1e-3)
    checked = agent("check", **lost)
    assert (checked["status"], checked["probability"]) == ("predicted", chance)
    assert any(reason["stored_facts"] for reason in checked["reasons"])
    assert agent("check", head="team3", relation="based_in", tail="city3")["status"] == "stored"
    absurd = agent("check", head="team3", relation="speaks", tail="p3")
    assert absurd["summary"].endswith("very unlikely.")

    found = agent("predict", head=lost["head"], relation="works_in")
    (guess,) = found["predicted"]
    assert (guess["id"], guess["status"], guess["probability"]) == (
        lost["tail"],
        "predicted",
        chance,
    )
    settled = agent("predict", head="team3", relation="based_in")
    assert settled["stored"] == [{"id": "city3", "label": "Town 3", "status": "stored"}]
    assert settled["predicted"] == found["stored"] == []

    text = f"SELECT ?p {{ ?p :works_in :{lost['tail']} }}"
    stored = agent("query", sparql=text, limit=100)["rows"]
    both = agent("query", sparql=text, min_probability=0.3, limit=100)["rows"]
    assert {row["status"] for row in stored} == {"stored"}
    assert all(row in stored for row in both[: len(stored)])
    (row,) = [row for row in both if row["bindings"]["p"]["id"] == lost["head"]]
    assert (row["status"], row["predicted_facts"]) == (
        "predicted",
        [lost | {"probability": chance}],
    )


def test_a_query_says_what_it_left_out_and_what_it_does_not_know(agent):
    some = agent("query", sparql="SELECT * { ?c a :city ; rdfs:label ?l } ORDER BY ?l", limit=2)
    assert some["rows"][1]["bindings"] == {"c": {"id": "city1", "label": "Town 1"}, "l": "Town 1"}
    assert some["more"] and "notices" not in some
    none = agent("query", sparql="SELECT ?p { ?p :works_in :Town%201 }")
    assert none["rows"] == [] and "match nothing: :Town%201." in none["notices"][0]
    long = (
        "SELECT ?a (GROUP_CONCAT(STR(?c)) AS ?all) { ?a :based_in ?b . ?c :likes ?d } GROUP BY ?a"
    )
    cut = agent("query", sparql=long, limit=100)
    assert "cut short" in cut["truncated"] and cut["rows"][0]["bindings"]["all"].endswith("…")
    assert "cannot change" in agent("query", sparql="DROP ALL")


def test_a_dated_model_forecasts_and_takes_dated_facts(agent_for, dated_file, tmp_path):
    agent = agent_for(shutil.copy(dated_file, tmp_path / "dated.kenner"), writable=True)
    fact = kenner.load(dated_file).facts()["head", "relation", "tail"].row(-1, named=True)
    found = agent("predict", head=fact["head"], relation=fact["relation"], min_probability=0)
    assert found["stored"] == [] and found["predicted"][0]["status"] == "predicted"
    assert "needs its time" in agent("update", action="add", **fact)
    assert agent("check", **fact)["status"] == "predicted"
    assert agent("update", action="add", time=found["time"], **fact)["status"] == "stored"
    groups = agent("facts", entity=fact["head"], relation=fact["relation"])["facts"]
    assert {"id": fact["tail"], "time": found["time"]} in groups[0]["tails"]


def test_any_reply_is_bounded():
    nested = {"groups": [{"rows": ["é" * 9000] * 40} for _ in range(9)], "count": 360}
    cut = replies.bounded(nested)
    assert len(json.dumps(cut, indent=2, ensure_ascii=False)) <= replies.LONGEST_REPLY
    assert cut["count"] == 360 and cut["groups"] and "truncated" in cut


def test_facts_change_only_if_that_was_asked_for(agent, agent_for, own_model, lost, kept):
    assert "Unknown tool" in agent("update", action="add", **lost)
    writer = agent_for(own_model, writable=True)
    for action, status in (("mark false", "marked false"), ("add", "stored")):
        assert writer("update", action=action, **lost)["status"] == status
    assert kenner.load(own_model).explain(*lost.values()).known
    assert "unknown entity" in writer("update", action="add", **lost | {"tail": "nowhere"})

    # Another program doubles an entity in the file.
    facts = [("p7b", relation, tail) for head, relation, tail in kept if head == "p7"]
    labels = pl.DataFrame({"id": ["p7", "p7b"], "label": "Ada Lovelace", "types": "person"})
    kenner.update(own_model, facts, entities=labels)
    (pair,) = writer("duplicates", entity="p7b", min_probability=0.1)["pairs"]
    assert {pair["entity"]["id"], pair["other"]["id"]} == {"p7", "p7b"}
    assert pair["status"] == "predicted" and pair["reasons"]
