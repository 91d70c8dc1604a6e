"""The three queues: their groups, their order after decisions, and what a choice records."""

import numpy as np
import polars as pl
import pytest

import kenner
from kenner.api.applying import fit_of
from kenner.curation import grounds

pytestmark = pytest.mark.usefixtures("jobs_in_process")
ROLES = "head", "relation", "tail"


def fact_of(row):
    return tuple(row[role] for role in ROLES)


def fill(api, kind, rows):
    """As if a search had found these."""
    space = api.app.state.workspace
    found = {"facts": rows, "top": 200, "notices": []}
    space.decisions.keep_result(fit_of(space.current.model), kind, found)
    return api.queue(kind)


def suspect(fact, probability, instead=None):
    meant = instead and dict(zip(ROLES, instead, strict=True)) | {"share": 0.9}
    row = dict(zip(ROLES, fact, strict=True))
    return row | {"probability": probability, "instead": meant, "reasons": []}


def pair(entity, other, probability):
    names = {"entity": entity, "other": other, "entity_label": entity, "other_label": other}
    return names | {"probability": probability, "reasons": []}


def test_a_group_is_decided_and_undone_at_once_and_a_queue_outlasts_updates(api, own_model):
    rows = api.search("suggest", top=30)
    rule = "X works_in Y if X member_of A and A based_in Y"
    group = [row for row in rows if row["ground"] == rule]
    assert len(group) > 2
    elsewhere = api.decide(*fact_of(group[0]), "rejected")
    assert api.choose("suggest", group, "accept").status_code == 409
    assert len(api.json("/api/decisions")) == 1
    made = api.choose("suggest", group, "accept", overrule=True).json()
    assert made["decided"] == len(group)
    assert api.choose("suggest", group, "accept").json() == {"batch": None, "decided": 0}
    assert api.json("/api/queues/suggest")["precision"]["decided"] == len(group)

    later = api.decide(*fact_of(group[1]), "rejected")
    undone = api.delete(f"/api/batches/{made['batch']}").json()
    assert undone == {"undone": len(group) - 1, "stay": 1, "restored": 1}
    assert [row["id"] for row in api.json("/api/decisions")] == [later["id"], elsewhere["id"]]
    assert api.choose("suggest", [rows[0] | {"key": "gone"}], "accept").status_code == 404

    # A command adds one of the rows, and takes out what another rests on.
    before, (added, other) = api.queue("suggest"), group[2:4]
    cited = other["reasons"][0]["facts"][0]
    kenner.update(own_model, [fact_of(added)], retract=[tuple(cited)])
    after = {row["key"]: row for row in api.queue("suggest")}
    assert after.keys() == {row["key"] for row in before} - {added["key"]}
    assert all(cited not in why["facts"] for why in after[other["key"]]["reasons"])
    scored = kenner.load(own_model).reviewed(rejected=[*map(fact_of, group[:2])])
    chance = scored.score([fact_of(other)])["probability"][0]
    assert after[other["key"]]["probability"] == pytest.approx(chance, rel=1e-2)


def test_a_wrong_fact_is_replaced_with_its_twin_in_one_choice(api_for, own_model):
    pairs = [(f"p{n}", "knows", f"p{n + 1}") for n in range(0, 120, 2)]
    kenner.update(own_model, pairs + [fact[::-1] for fact in pairs])
    api, wrong, meant = api_for(own_model), pairs[2], ("p4", "knows", "p200")
    (row,) = fill(api, "audit", [suspect(wrong, 0.1, meant)])
    assert fact_of(row["twin"]) == wrong[::-1]
    batch = api.choose("audit", [row], "replace").json()["batch"]
    queue = api.json("/api/queues/audit")
    assert (queue["facts"], queue["precision"]["decided"], queue["waiting"]) == ([], 1, 4)
    assert api.delete(f"/api/batches/{batch}").json()["undone"] == 4

    rejected = api.decide(*meant, "rejected")
    assert api.queue("audit")[0]["instead"] is None
    assert "“p4 knows p200” was rejected" in api.choose("audit", [row], "replace").json()["error"]
    api.delete(f"/api/decisions/{rejected['id']}")
    api.choose("audit", [row], "replace")
    api.json("/api/decisions/apply", {})
    saved = kenner.load(own_model)
    facts = [wrong, wrong[::-1], meant, meant[::-1]]
    assert saved.score(facts)["probability"].to_list() == [0, 0, 1, 1]
    assert not saved.beliefs.decisions.weight.any()  # a correction was no suggestion


def test_doubts_follow_the_verdicts_on_like_facts_and_on_rivals(api_for, own_model, kept):
    first = next(fact for fact in kept if fact[1] == "works_in")
    kenner.update(own_model, [second := (*first[:2], "city9")])
    likes, speaks = ([f for f in kept if f[1] == name][:4] for name in ("likes", "speaks"))
    doubts = [suspect(fact, 0.4) for fact in likes] + [suspect(fact, 0.45) for fact in speaks]
    api = api_for(own_model)
    rows = fill(api, "audit", [*doubts, suspect(first, 0.55), suspect(second, 0.55)])
    assert [row["probability"] for row in rows] == pytest.approx(
        [0.4] * 4 + [0.45] * 4 + [0.55] * 2
    )

    def now():
        return {fact_of(row): row["probability"] for row in api.queue("audit")}

    api.choose("audit", rows[:3], "accept")
    assert [*now()][:4] == speaks and now()[likes[3]] > 0.6
    batch = api.choose("audit", rows[-1:], "reject").json()["batch"]
    assert now()[first] > 0.9
    api.delete(f"/api/batches/{batch}")
    api.choose("audit", rows[-1:], "accept")
    assert now()[first] < 0.6 and api.json("/api/queues/audit")["precision"]["precision"] == 0


def test_merges_settle_other_pairs_and_can_be_taken_back(api, own_model):
    found = [("p2", "p3", 0.9), ("p2", "p4", 0.8), ("p3", "p4", 0.7), ("p5", "p6", 0.45)]
    rows = fill(api, "duplicates", [pair(*own) for own in [*found, ("p7", "p6", 0.45)]])

    def now():
        return {
            (row["entity"], row["other"]): row["probability"] for row in api.queue("duplicates")
        }

    api.choose("duplicates", rows[:1], "swap")
    assert [*now()][:2] == [("p2", "p4"), ("p5", "p6")]  # p3 and p4 is now the same question
    assert api.queue("duplicates")[0]["entity_into"] == "p3"
    api.choose("duplicates", rows[2:3], "reject")
    assert api.choose("duplicates", rows[1:2], "accept").json()["decided"] == 0
    assert "were merged in another tab" in api.choose("duplicates", rows[:1], "reject").text
    api.choose("duplicates", rows[3:4], "accept")
    assert now().keys() == {("p7", "p6")} and now()["p7", "p6"] < 0.1  # p6 was one of two

    applied = api.json("/api/decisions/apply", {})
    assert (applied["merged"], applied["kept_apart"], applied["notices"][1:]) == (2, 1, [])
    assert kenner.load(own_model).merges()["entity", "other"].rows() == [("p3", "p2"), ("p5", "p6")]
    assert not any(row["pending"] for row in api.json("/api/decisions/pairs"))
    api.json("/api/decisions/pairs", {"entity": "p2", "other": "p3", "verdict": "rejected"})
    api.json("/api/decisions/apply", {})
    assert kenner.load(own_model).merges()["other"].to_list() == ["p6"]
    assert api.json("/api/entity", entity="p2")["id"] == "p2"


def test_the_latest_word_on_a_merged_fact_counts(api):
    api.decide("p2", "likes", "team1", "accepted")
    api.decide("p3", "likes", "team1", "rejected")
    api.json("/api/decisions/pairs", {"entity": "p2", "other": "p3", "verdict": "accepted"})
    api.json("/api/decisions/apply", {})
    assert not any(api.json("/api/decisions/waiting").values())


def test_the_real_searches_give_rows_with_grounds_and_heed_decisions(api_for, own_model):
    names = pl.DataFrame({"id": ["book1", "book2"], "label": ["The Old Man", "old man, the"]})
    kenner.update(own_model, [("p3", "speaks", "city4")], entities=names)
    api = api_for(own_model)
    (row,) = [row for row in api.search("duplicates") if row["entity"] in names["id"]]
    assert row["ground"].startswith("The names ") and "Old" not in row["ground"]
    api.choose("duplicates", [row], "reject")
    assert row["key"] not in [own["key"] for own in api.search("duplicates")]
    rows = api.search("audit", top=5)
    assert ("p3", "speaks", "city4") in map(fact_of, rows)
    assert all(row["head"] not in row["ground"] for row in rows)
    assert np.all(np.diff([row["probability"] for row in rows]) >= 0)


def test_a_released_queue_of_suspects_keeps_its_rows_but_not_its_figures(api, kept):
    rows = fill(
        api, "audit", [dict(zip(ROLES, f, strict=True)) | {"probability": 0.1} for f in kept[:3]]
    )
    api.choose("audit", rows[:1], "reject")
    assert [(fact_of(row), row["probability"]) for row in api.queue("audit")] == [
        (fact, None) for fact in kept[1:3]
    ]


def test_names_that_hold_one_another_leave_no_trace_in_a_ground():
    reason = {"kind": "name", "text": '"a.b" is the end of "Dr "a.b"".'}
    row = {"entity_label": 'Dr "a.b"', "other_label": "a.b", "reasons": [reason]}
    assert grounds.of_pair(row) == "One name is the end of the other"
