import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from planted import company, hide

import kenner


@pytest.fixture
def copy(model_file, tmp_path):
    return shutil.copy(model_file, tmp_path / "copy.kenner")


def test_a_new_entity_is_answered_for_and_offered(model):
    model.update([("newcomer", "member_of", "team3")])
    first = model.predict("newcomer", "works_in").row(0, named=True)
    assert first["entity"] == "city3"
    assert first["probability"] > 0.7
    assert "newcomer" in model.predict(relation="works_in", tail="city3", top=6)["entity"]
    assert model.score([("newcomer", "works_in", "city3")])["probability"].item() > 0.2
    assert int(model.similar("newcomer")["entity"][0][1:]) % 30 == 3


def test_rules_carry_over_to_a_graph_of_new_entities(model):
    kept, hidden = hide(company(seed=1, prefix="new_"), seed=1)
    model.update(kept)
    names = sorted({name for head, _, tail in kept for name in (head, tail)})
    assert model.evaluate([fact for fact in hidden if fact[1] == "works_in"], among=names).mrr > 0.9


def test_a_new_relation_gets_rules(model, kept):
    members = [(team, "employs", person) for person, r, team in kept if r == "member_of"]
    model.update(members[1:])
    assert model.predict(relation="employs", tail=members[0][2])["entity"][0] == members[0][0]


def test_an_entity_table_alone_adds_entities_and_labels(model):
    model.update(entities=pl.DataFrame({"id": ["city1", "port"], "label": ["Renamed", "Port"]}))
    assert model.predict("team1", "based_in", known=True)["label"][0] == "Renamed"
    assert model.predict("Port", "based_in", why=True).height == 10


def test_a_label_in_new_facts_means_its_entity(model):
    before = len(model.graph.entities)
    model.update([("team3", "based_in", "Town 4")])
    assert len(model.graph.entities) == before
    assert model.score([("team3", "based_in", "city4")])["known"].item()
    with pytest.raises(kenner.KennerError, match="ambiguous"):
        model.update([("Twin", "likes", "book1")])


def test_an_entity_table_may_name_entities_by_label(model):
    before = len(model.graph.entities)
    model.update(entities=pl.DataFrame({"id": ["Town 3"], "population": [500]}))
    assert len(model.graph.entities) == before
    assert model.graph.attribute(model.graph.entities.find("city3"), "population") == "500"
    model.update(entities=pl.DataFrame({"id": ["Town 4"], "label": ["Another"]}))
    assert len(model.graph.entities) == before + 1


def test_rules_are_counted_again_once_small_updates_add_up(model, kept):
    before = model.rules("works_in", top=1)["support"].item()
    for fact in [fact for fact in kept if fact[1] == "works_in"][:12]:
        model.update(false=[fact])
    assert before - 12 <= model.rules("works_in", top=1)["support"].item() <= before - 10


def test_a_retracted_fact_is_not_remembered_by_the_embedding(model, kept):
    noise = [fact for fact in kept if fact[1] == "likes"][:10]
    model.update(retract=noise)
    scored = model.score(noise)
    assert not scored["known"].any()
    assert scored["probability"].mean() < 0.2


def test_retracted_and_false_facts_are_not_suggested_until_overruled(model, kept):
    retracted = next(fact for fact in kept if fact[1] == "works_in")
    false = model.suggest(top=1).select("head", "relation", "tail").row(0)
    model.update(retract=[retracted], false=[false])
    assert not {retracted, false} & set(
        model.suggest(top=300).select("head", "relation", "tail").rows()
    )
    model.update([retracted, false])
    assert not model.score([retracted, false])["known"].any()
    model.update([retracted, false], overrule=True)
    assert model.score([retracted, false])["known"].all()


def test_a_failed_update_changes_nothing(model, copy, kept, cases):
    before = copy.read_bytes()
    with pytest.raises(kenner.KennerError, match="line 4"):
        kenner.update(copy, cases / "short-row.tsv")
    with pytest.raises(kenner.KennerError, match="without facts"):
        model.update(retract=kept)
    assert copy.read_bytes() == before
    assert len(model.graph.facts) == len(kept)


def test_updates_at_the_same_time_lose_no_facts(copy, tsv):
    facts = [(f"new{n}", "member_of", "team3") for n in range(3)]
    # Each process dawdles between reading and writing, where a lost update would happen.
    script = (
        "import sys, time, kenner; save = kenner.Model.save;"
        "kenner.Model.save = lambda *given: (time.sleep(1.5), save(*given));"
        "kenner.update(*sys.argv[1:])"
    )
    files = [tsv(f"{fact[0]}.tsv", [fact]) for fact in facts]
    running = [subprocess.Popen([sys.executable, "-c", script, copy, file]) for file in files]
    assert [process.wait() for process in running] == [0, 0, 0]
    assert kenner.load(copy).score(facts)["known"].all()


@pytest.mark.parametrize(
    ("moment", "updated"),
    [
        (
            "store.save_file = lambda _, draft, __: (draft.write_bytes(b'half'), os._exit(9))",
            False,
        ),
        ("os.fsync = lambda _: os._exit(9)", False),
        ("save = storage.save; storage.save = lambda *given: (save(*given), os._exit(9))", True),
    ],
)
def test_a_killed_update_leaves_a_whole_model_and_no_lock(copy, tsv, moment, updated):
    fact = ("newcomer", "member_of", "team3")
    imports = "import os, sys, kenner; from kenner.api import storage; "
    imports += "from kenner.io import store"
    script = f"{imports}; {moment}; kenner.update(*sys.argv[1:])"
    killed = subprocess.run(
        [sys.executable, "-c", script, copy, tsv("new.tsv", [fact])], check=False
    )
    assert killed.returncode == 9
    model = kenner.update(copy, [("other", "member_of", "team4")])
    assert model.score([fact])["known"].item() == updated
    assert not list(copy.parent.glob(".*"))


def test_updates_from_several_threads_are_all_kept(model):
    facts, start = [(f"recruit{n}", "member_of", "team3") for n in range(4)], threading.Barrier(4)

    def add(fact):
        start.wait()
        model.update([fact])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, facts))
    assert model.score(facts)["known"].to_list() == [True] * 4


@pytest.mark.parametrize(
    "verb",
    [
        lambda model, fact: model.predict(*fact[:2], why=True).rows(),
        lambda model, fact: next(model.predict_many([(*fact[:2], "?")])).answers.rows(),
        lambda model, fact: model.score([fact]).rows(),
        lambda model, fact: model.explain(*fact),
        lambda model, fact: model.suggest_for(fact[0]).rows(),
        lambda model, fact: model.evaluate([fact], ignore=[fact]).to_dict(),
        lambda model, fact: model.relations([fact]).rows(),
        lambda model, fact: model.similar(fact[0]).rows(),
        lambda model, fact: model.rules(fact[1]).rows(),
        lambda model, fact: model.describe(fact[0]).text,
    ],
)
def test_an_update_in_the_middle_of_a_call_does_not_reach_it(model, hidden, verb, monkeypatch):
    fact, old = hidden[0], model.snapshot()
    expected = verb(old, fact)
    model.update([fact, ("recruit", "member_of", "team3")])
    # The update lands just after the call first looks at the model.
    looks, new, beliefs = iter([old.beliefs]), model.beliefs, kenner.Model.beliefs
    seen = property(lambda own: next(looks, new) if own is model else beliefs.fget(own))
    monkeypatch.setattr(kenner.Model, "beliefs", seen)
    monkeypatch.setattr(
        model, "snapshot", lambda: kenner.Model(old.name, model.beliefs, old.report)
    )
    assert verb(model, fact) == expected
