"""Decisions: they last, they hide what was rejected, and they change the model when applied."""

import io
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import polars as pl
import pyoxigraph
import pytest

import kenner
from kenner.support.errors import OutputError

FORMULA = "=1+1"

pytestmark = pytest.mark.usefixtures("jobs_in_process")


def fact_of(row):
    return row["head"], row["relation"], row["tail"]


def chances(path, facts):
    return kenner.load(path).score(facts)["probability"].to_list()


def test_a_rejected_fact_is_never_offered_again_even_by_a_new_model(api_for, own_model, kept):
    api = api_for(own_model)
    head, relation, tail = fact = fact_of(api.search("suggest", relation="works_in", top=3)[0])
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
    api.search("suggest", relation="works_in", top=40)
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


def test_deciding_twice_is_one_decision_and_an_unseen_one_is_a_conflict(api):
    fact = {"head": "p3", "relation": "likes", "tail": "book1"}
    first = api.decide(*fact.values(), "accepted", replaces=0)
    assert api.decide(*fact.values(), "accepted", replaces=0) == first
    contrary = fact | {"verdict": "rejected", "replaces": 0}
    status, words = api.refusal("POST", "/api/decisions", json=contrary)
    assert status == 409 and "“p3 likes book1” was accepted in another tab" in words
    second = api.decide(*fact.values(), "rejected", replaces=first["id"])
    status, words = api.refusal("DELETE", f"/api/decisions/{first['id']}")
    assert status == 409 and "overruled" in words
    assert api.json("/api/decisions/standing", **fact) == second


def test_applied_decisions_stand_after_a_refit_and_in_its_download(
    api, api_for, own_model, model, kept, hidden, tmp_path
):
    facts = [kept[40], hidden[0], hidden[1]]
    for fact, verdict in zip(facts, ["rejected", "rejected", "accepted"], strict=True):
        api.decide(*fact, verdict)
    api.json("/api/decisions/pairs", {"entity": "book1", "other": "book2", "verdict": "accepted"})
    api.json("/api/decisions/apply", {})
    api.decide(*kept[41], "rejected")  # which goes on waiting
    fresh, report = tmp_path / "fresh.kenner", replace(model.report, seconds=1.0)
    kenner.Model(model.name, model.beliefs, report).save(fresh)  # as another fit of the same facts

    def check(api):
        (downloaded := tmp_path / "download.kenner").write_bytes(api.get("/api/model").content)
        assert chances(downloaded, [*facts, kept[41]]) == [0, 0, 1, 1]
        assert kenner.load(downloaded).merges()["entity", "other"].rows() == [("book1", "book2")]
        assert [fact_of(row) for row in api.json("/api/decisions") if row["pending"]] == [kept[41]]
        return api.json("/api/decisions/waiting")["unsaved"]

    # A command has fitted it again. Its file changes only when the user says so.
    shutil.copy(fresh, own_model)
    assert check(api) == check(api_for(own_model)) == 4
    assert own_model.read_bytes() == fresh.read_bytes()
    api.app.state.workspace.adopt(fresh)  # as a fit in the page ends
    assert check(api) == 0
    (other := api_for(own_model)).json("/api/decisions/apply", {})
    assert chances(own_model, [*facts, kept[41]]) == [0, 0, 1, 0]

    # What a command takes back on purpose is not put in again behind the user's back.
    kenner.update(own_model, [kept[41]], overrule=True)
    assert check(other) == 0


def test_an_apply_that_cannot_save_leaves_the_decisions_free(api, kept, monkeypatch):
    def refuse(model, path):
        raise OutputError("no room")

    decision = api.decide(*kept[40], "rejected")
    monkeypatch.setattr(kenner.Model, "save", refuse)
    assert api.refusal("POST", "/api/decisions/apply") == (400, "no room")
    assert api.delete(f"/api/decisions/{decision['id']}").is_success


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


def test_an_export_has_every_decision_with_its_verdict_and_time(api_for, own_model, model_file):
    kenner.update(own_model, [("guest", "likes", "book1")])
    api = api_for(own_model)
    made = [
        api.decide("guest", "likes", "book2", "rejected"),
        api.decide("p3", "likes", "book3", "accepted"),
    ]
    pair = api.json(
        "/api/decisions/pairs", {"entity": "p3", "other": "guest", "verdict": "rejected"}
    )
    shutil.copy(model_file, own_model)  # which lacks the guest
    api.json("/api/status")

    def exported(**values):
        return api.get("/api/decisions/export", params=values).raise_for_status().content

    for of, rows in (("facts", made), ("pairs", [pair])):
        expected = sorted((row["verdict"], row["decided"]) for row in rows)
        table = pl.read_csv(io.BytesIO(exported(of=of)))
        assert sorted(table["verdict", "decided"].rows()) == expected
        store = pyoxigraph.Store()
        store.load(exported(of=of, format="ttl"), pyoxigraph.RdfFormat.TURTLE)
        found = store.query(
            "PREFIX : <urn:kenner:result:> SELECT ?v ?t { [] :verdict ?v ; :decided ?t }"
        )
        assert sorted((verdict.value, time.value) for verdict, time in found) == expected
    for format in ("graphml", "cypher", "sql", "ru"):
        assert b"guest" in exported(format=format)
    (path := own_model.with_name("decisions.ttl")).write_bytes(exported(format="ttl"))
    assert kenner.update(own_model, path).score([fact_of(made[1])])["known"][0]


def test_decisions_are_exported_as_a_script(api, kept, hidden):
    api.decide(*hidden[0], "accepted")
    api.decide(*kept[0], "rejected")
    script = api.get("/api/decisions/export", params={"format": "sql"}).text
    with closing(sqlite3.connect(":memory:")) as store:
        store.execute("CREATE TABLE facts (head, relation, tail)")
        store.executemany("INSERT INTO facts VALUES (?, ?, ?)", kept[:2])
        store.executescript(script)
        assert store.execute("SELECT * FROM facts").fetchall() == [kept[1], hidden[0]]
