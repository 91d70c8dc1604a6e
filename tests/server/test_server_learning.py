"""Decisions change every probability that the server gives, before they are applied."""

import pytest

import kenner
from kenner.api.applying import Informed, fit_of
from kenner.curation.agreement import compared

ROLES = "head", "relation", "tail"
LIKES = [(f"p{n}", "likes", "book0") for n in range(240)]

pytestmark = pytest.mark.usefixtures("jobs_in_process")


def queue(api):
    rows = api.json("/api/queues/suggest")["facts"]
    return {tuple(row[role] for role in ROLES): row["probability"] for row in rows}


def search(api, **asked):
    assert api.finish(api.json("/api/jobs/suggest", asked))["state"] == "done"
    return queue(api)


def explained(api, fact):
    return api.json("/api/explain", **dict(zip(ROLES, fact, strict=True)))["probability"]


def scores(model, facts):
    return pytest.approx(model.score(list(facts))["probability"].to_list(), rel=1e-2)


@pytest.fixture
def likes(kept):
    return [fact for fact in LIKES if fact not in kept]


def test_rejections_lower_similar_facts_everywhere_until_they_are_undone(api, model):
    before = search(api, top=60)
    *rejected, fact = [fact for fact in before if fact[1] == "works_in"][:4]
    decisions = [api.decide(*one, "rejected") for one in rejected]
    after, (head, relation, tail) = queue(api), fact
    assert after[fact] < before[fact] - 0.01
    assert list(after.values()) == sorted(after.values(), reverse=True)
    assert list(after.values()) == scores(model.reviewed(rejected=rejected), after)
    assert list(after) != [one for one in before if one not in rejected]

    query = {"query": f"SELECT ?x {{ <{head}> <{relation}> ?x }}"}
    lists = [
        api.json("/api/predict", head=head, relation=relation)["answers"],
        api.json("/api/query", query)["answers"],
        [row | {"entity": row["tail"]} for row in api.json("/api/missing", entity=head)],
    ]
    served = [next(r["probability"] for r in rows if r["entity"] == tail) for rows in lists]
    assert [*served, explained(api, fact)] == pytest.approx([after[fact]] * 4, abs=0.01)
    assert api.json("/api/queues/suggest")["precision"]["precision"] == 0

    for decision in decisions:
        api.delete(f"/api/decisions/{decision['id']}")
    assert queue(api) == before and api.json("/api/queues/suggest")["precision"] is None

    for one in rejected:
        api.decide(*one, "rejected")
    search(api, top=60)
    # As the job left them.
    found = api.app.state.workspace.decisions.result(fit_of(model), "suggest")["facts"]
    facts = [tuple(row[role] for role in ROLES) for row in found]
    assert [row["probability"] for row in found] == scores(model.reviewed(rejected=rejected), facts)


def test_the_way_to_a_set_of_decisions_does_not_matter(api, model, likes):
    for fact in likes[:3]:
        last = api.decide(*fact, "rejected")
        explained(api, likes[-1])
    api.delete(f"/api/decisions/{last['id']}")
    api.decide(*likes[0], "accepted")
    assert [explained(api, likes[-1])] == scores(model.reviewed(likes[:1], likes[1:2]), likes[-1:])


def test_applied_decisions_count_once_and_whole(api, own_model, kept, likes):
    for fact in likes[:6]:
        api.decide(*fact, "accepted")
    api.decide(*kept[0], "rejected")  # a suspect fact, which is no suggestion
    space = api.app.state.workspace
    space.decisions.keep_result(space.current.mark, "suggest", {"facts": [], "top": 1})
    counted = {"decided": 6, "precision": 1, "recent": 6, "recent_precision": 1}
    assert api.json("/api/queues/suggest")["precision"] == counted
    api.json("/api/decisions/apply", {})
    saved = kenner.load(own_model)
    assert saved.beliefs.decisions.weight.tolist() == [1] * 6 + [0]  # the removal, for an audit
    assert [explained(api, likes[-1])] == scores(saved, likes[-1:])
    assert api.json("/api/queues/suggest")["precision"] == counted

    api.decide(*likes[0], "rejected")
    api.json("/api/decisions/apply", {})
    assert kenner.load(own_model).beliefs.decisions.weight.tolist() == [1] * 5 + [0] * 2


def test_only_new_decisions_are_scored(api, likes, monkeypatch):
    space = api.app.state.workspace
    model, method = space.current.model, type(space.current.model.method)
    assess, sizes = method.assess, []
    monkeypatch.setattr(method, "assess", lambda m, f: sizes.append(len(f)) or assess(m, f))
    for part in (likes[:5], likes[5:6]):
        decisions = [api.decide(*fact, "rejected") for fact in part]
        assert space.review.informed(model) is space.review.informed(model)
    api.delete(f"/api/decisions/{decisions[0]['id']}")
    assert len(space.review.informed(model).beliefs.decisions.facts) == 5
    assert sizes == [5, 1]


def test_a_long_review_is_learned_whole(model, kept):
    facts = {(f"p{n}", "likes", f"book{book}") for n in range(240) for book in range(3)} - {*kept}
    decided = {"verdict": "accepted", "queue": "suggest"}
    rows = [dict(zip(ROLES, fact, strict=True)) | decided for fact in facts]
    assert len(
        Informed(model).by(compared(model.graph, rows)).model.beliefs.decisions.facts
    ) == len(facts)


def test_implied_rows_are_last_and_a_decision_settles_its_twin(api_for, own_model):
    tree = [(f"n{n}", "part_of", f"n{n // 3}") for n in range(1, 120)]
    shortcuts = [(f"n{n}", "part_of", f"n{n // 9}") for n in range(9, 120, 2)]
    pairs = [(f"p{n}", "knows", f"p{n + 1}") for n in range(0, 120, 2)]
    kenner.update(own_model, tree + shortcuts + pairs + [fact[::-1] for fact in pairs])
    api = api_for(own_model)
    facts = [("n100", "part_of", "n11"), ("p3", "knows", "p8"), ("n100", "part_of", "n50")]
    found = {"facts": [dict(zip(ROLES, fact, strict=True)) for fact in facts], "top": 3}
    space = api.app.state.workspace
    space.decisions.keep_result(space.current.mark, "suggest", found)
    api.decide("p8", "knows", "p3", "rejected")
    rows = api.json("/api/queues/suggest")["facts"]
    assert [(row["tail"], row["implied"]) for row in rows] == [("n50", False), ("n11", True)]
