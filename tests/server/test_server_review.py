"""Decisions: they last, they hide what was rejected, and they change the model when applied."""

import io
import shutil
import sqlite3
import threading
from contextlib import closing
from itertools import product

import httpx
import polars as pl
import pyoxigraph

import kenner

FORMULA = "=1+1"


def fact_of(row):
    return row["head"], row["relation"], row["tail"]


def test_a_rejected_fact_is_never_offered_again_even_by_a_new_model(api_for, own_model, kept):
    api = api_for(own_model)
    assert api.finish(api.json("/api/jobs/suggest", {"relation": "works_in"}))["state"] == "done"
    head, relation, tail = fact = fact_of(api.json("/api/queues/suggest")["facts"][0])
    query = {"query": f"SELECT ?x {{ <{head}> <{relation}> ?x }}"}

    def offered(api):
        answers = api.json("/api/predict", head=head, relation=relation, top=3)["answers"]
        assert len(answers) == 3
        return [
            fact in map(fact_of, api.json("/api/queues/suggest")["facts"]),
            fact in map(fact_of, api.json("/api/missing", entity=head)),
            tail in [row["entity"] for row in answers],
            tail in [row["entity"] for row in api.json("/api/query", query)["answers"]],
        ]

    assert all(offered(api))
    decision = api.decide(*fact, "rejected")
    assert not any(offered(api))
    api.delete(f"/api/decisions/{decision['id']}")
    assert all(offered(api_for(own_model)))  # the queue too outlives the server
    decision = api.decide(*fact, "rejected")

    # A fresh export numbers its entities differently.
    kenner.fit([*kept, ("aaron", "likes", "book1")], minutes=0.05).save(own_model)
    api = api_for(own_model)
    api.finish(api.json("/api/jobs/suggest", {"relation": "works_in"}))
    assert not any(offered(api))
    api.delete(f"/api/decisions/{decision['id']}")
    assert all(offered(api))


def test_the_latest_decision_stands_and_undo_brings_back_the_one_before(api):
    api.decide("team1", "based_in", "Town 2", "accepted")
    later = api.decide("team1", "based_in", "city2", "rejected")
    assert [row["verdict"] for row in api.json("/api/decisions")] == ["rejected"]
    api.delete(f"/api/decisions/{later['id']}")
    assert [row["verdict"] for row in api.json("/api/decisions")] == ["accepted"]
    assert api.refusal("DELETE", f"/api/decisions/{later['id']}")[0] == 404


def test_applying_rewrites_the_model(api, own_model, kept, hidden):
    facts = [hidden[0], hidden[1], kept[0], kept[1]]
    verdicts = ["accepted", "rejected", "rejected", "accepted"]
    first, *_ = [api.decide(*fact, verdict) for fact, verdict in zip(facts, verdicts, strict=True)]
    assert kenner.load(own_model).score(facts)["known"].to_list() == [False, False, True, True]
    applied = api.json("/api/decisions/apply", {})
    assert (applied["accepted"], applied["rejected"]) == (1, 2)
    assert kenner.load(own_model).score(facts)["probability"].to_list() == [1, 0, 0, 1]
    assert not any(row["pending"] for row in api.json("/api/decisions"))
    assert api.refusal("DELETE", f"/api/decisions/{first['id']}")[0] == 409
    api.decide(*kept[0], "accepted")
    api.json("/api/decisions/apply", {})
    assert kenner.load(own_model).score([kept[0]])["known"][0]


def test_dated_decisions_have_a_time_and_other_graphs_are_left_alone(
    api_for, own_model, dated_file
):
    api_for(own_model).decide("p3", "likes", "book1", "accepted")
    api = api_for(shutil.copy(dated_file, own_model.with_name("company.1.kenner")))
    assert api.decide("p3", "lives_in", "city0", "accepted")["time"] == "2012"
    api.decide("p3", "lives_in", "city1", "rejected")
    api.decide("firm1", "based_in", "city1", "rejected", time="2005")
    applied = api.json("/api/decisions/apply", {})
    assert (applied["accepted"], applied["rejected"]) == (1, 1)
    statuses = [row["status"] for row in api.json("/api/decisions")]
    assert statuses == ["unknown", "unknown", "stored", "foreign"]


def test_exports_keep_text_as_text_and_assert_only_what_was_accepted(api_for, own_model):
    kenner.update(own_model, [(FORMULA, "likes", "book1")])
    api = api_for(own_model)
    api.decide(FORMULA, "likes", "book2", "accepted", probability=0.25)
    api.decide("p3", "likes", "book3", "rejected")

    def exported(**values):
        return api.get("/api/decisions/export", params=values).content

    table = pl.read_csv(io.BytesIO(exported()))
    assert table["head", "verdict"].rows() == [(f"'{FORMULA}", "accepted"), ("p3", "rejected")]
    assert pl.read_excel(io.BytesIO(exported(format="xlsx")))["head"][0] == FORMULA
    assert pl.read_csv(io.BytesIO(exported(verdict="rejected")))["head"].to_list() == ["p3"]
    triples = pyoxigraph.parse(exported(format="ttl"), pyoxigraph.RdfFormat.TURTLE)
    asserted = [t.object.value for t in triples if t.predicate.value == "urn:kenner:likes"]
    assert asserted == ["urn:kenner:book2"]


def test_no_acknowledged_decision_is_lost_when_the_server_is_killed(serve, api_for, own_model):
    process, link = serve(own_model)
    acknowledged, midway = [], threading.Event()

    def review(people):
        with httpx.Client(base_url=link, timeout=60, trust_env=False) as client:
            for person, book in product(people, range(40)):
                fact = {"head": f"p{person}", "relation": "likes", "tail": f"book{book}"}
                try:
                    response = client.post("api/decisions", json=fact | {"verdict": "rejected"})
                except httpx.TransportError:
                    return
                acknowledged.append(fact_of(response.json()))
                if len(acknowledged) >= 100:
                    midway.set()

    reviewers = [threading.Thread(target=review, args=[range(n, 240, 4)]) for n in range(4)]
    for reviewer in reviewers:
        reviewer.start()
    assert midway.wait(120)
    process.kill()
    for reviewer in reviewers:
        reviewer.join()
    assert set(acknowledged) <= set(map(fact_of, api_for(own_model).json("/api/decisions")))


def test_decisions_are_exported_as_a_script(api, kept, hidden):
    api.decide(*hidden[0], "accepted")
    api.decide(*kept[0], "rejected")
    script = api.get("/api/decisions/export", params={"format": "sql"}).text
    with closing(sqlite3.connect(":memory:")) as store:
        store.execute("CREATE TABLE facts (head, relation, tail)")
        store.executemany("INSERT INTO facts VALUES (?, ?, ?)", kept[:2])
        store.executescript(script)
        assert store.execute("SELECT * FROM facts").fetchall() == [kept[1], hidden[0]]
