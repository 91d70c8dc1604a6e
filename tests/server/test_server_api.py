"""Looking things up and asking, against what the model itself says."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from planted import careers, company

import kenner
from kenner.api.measuring import measure
from kenner.server import limits, tasks

CSV = "\n".join(
    ["who,why,what,how", *(f"{h},{r.upper()},{t},{r}" for h, r, t in company())]
).encode()
COLUMNS = {"head": "who", "relation": 4, "tail": "what"}


def test_predict_and_explain_are_the_models(api, model, hidden):
    head, relation, tail = hidden[0]
    for question in ({"head": head}, {"tail": tail}):
        served = api.json("/api/predict", relation=relation, top=5, **question)
        assert served["answers"] == model.predict(relation=relation, top=5, **question).to_dicts()
        assert served["stored"] == model.stored(relation=relation, **question)
    served = api.json("/api/predict", head="team3", relation="based_in")
    assert [row["label"] for row in served["stored"]] == ["Town 3"]
    assert served["answers"][0]["probability"] < min(served["answers"][0]["share"], 0.1)
    served = api.json("/api/explain", head="team3", relation="based_in", tail="Town 4")
    own = model.explain("team3", "based_in", "city4")
    assert served["probability"] == own.probability
    assert [why["text"] for why in served["reasons"]] == [why.text for why in own.reasons]
    assert served["labels"]["entities"]["city4"] == "Town 4"


def test_questions_asked_at_once_each_get_their_own_answers_or_error(api, model):
    questions = [{"head": f"p{n}", "relation": "speaks", "top": 2 + n % 2} for n in range(2, 26)]
    questions[5]["head"], questions[9]["type"] = "nobody", "nothing"
    with ThreadPoolExecutor(len(questions)) as pool:
        replies = list(pool.map(lambda q: api.get("/api/predict", params=q).json(), questions))
    for place, (question, reply) in enumerate(zip(questions, replies, strict=True)):
        if place in (5, 9):
            assert reply["error"].startswith("unknown")
        else:
            own = model.predict(**question)["probability"].to_list()
            assert [row["probability"] for row in reply["answers"]] == pytest.approx(own, rel=1e-4)


def test_search_ignores_case_and_gives_a_name_that_a_query_takes(api):
    assert api.json("/api/search", text="3 TÖWN")[0]["id"] == "city3"
    assert api.json("/api/search", text="city3")[0]["term"] == "<Town 3>"
    assert {match["term"] for match in api.json("/api/search", text="twin")} == {"<p0>", "<p1>"}
    assert api.json("/api/search", text=".*") == []
    assert api.json("/api/search", text="work", kind="relation")[0]["id"] == "works_in"


def test_an_entitys_pages_hold_exactly_its_facts(api, kept):
    entity, listed = api.json("/api/entity", entity="Town 2"), set()
    for group in entity["groups"]:
        asked = {"entity": "city2", "relation": group["relation"], "incoming": group["incoming"]}
        rest = api.json("/api/neighbours", **asked, offset=len(group["neighbours"]))
        listed |= {(n["entity"], group["relation"], "city2") for n in group["neighbours"] + rest}
    assert listed == {fact for fact in kept if "city2" in fact}
    assert (entity["facts"], entity["types"]) == (len(listed), ["city"])


def test_an_entitys_missing_fact_is_found_though_it_lacks_the_relation(api, model, hidden):
    for fact in [fact for fact in hidden if fact[1] == "works_in"][:5]:
        first = api.json("/api/missing", entity=fact[0])[0]
        assert (first["head"], first["relation"], first["tail"]) == fact
        assert first["probability"] == pytest.approx(model.score([fact])["probability"][0])


def test_query_relations_rules_and_description(api, model):
    text = api.json("/api/query/example")
    answers = api.json("/api/query", {"query": text, "top": 7})["answers"]
    assert [row["entity"] for row in answers] == model.query(text, top=7)["entity"].to_list()
    assert api.json("/api/relations") == model.relations().drop("eigenvalues").to_dicts()
    sizes = model.relations().select("relation", "facts")
    gaps = model.gaps().join(sizes, "relation", maintain_order="left")
    assert api.json("/api/gaps") == gaps.to_dicts()
    assert api.json("/api/rules", top=3) == model.rules(top=3).to_dicts()
    assert "Town 3" in api.json("/api/describe", entity="team3")["text"]
    api.decide("team3", "based_in", "city3", "rejected")
    assert "Town 3" not in api.json("/api/describe", entity="team3")["text"]


def test_a_dated_entity_shows_only_its_past(api_for, dated_file):
    api = api_for(dated_file)
    entity = api.json("/api/entity", entity="firm1", time="2003")
    (based_in,) = next(g["neighbours"] for g in entity["groups"] if g["relation"] == "based_in")
    assert (based_in["time"], based_in["times"]) == ("2002", 3)
    assert {fact["time"] for fact in api.json("/api/missing", entity="p3")} == {"2012"}


@pytest.mark.parametrize(
    ("path", "values", "status", "words"),
    [
        ("entity", {"entity": "teem3"}, 404, "Nearest: 'team3'"),
        ("entity", {"entity": "Twin"}, 404, "ambiguous"),
        ("entity", {"entity": "p3", "time": "2020"}, 400, "knows no times"),
        ("predict", {"relation": "speaks"}, 400, "either a head or a tail"),
        ("predict", {"relation": "speaks", "head": "p3", "top": 1001}, 422, "top"),
        ("jobs/7", {}, 404, "no job 7"),
        ("uploads/..", {}, 404, "Not Found"),
    ],
)
def test_mistakes_are_named(api, path, values, status, words):
    refusal = api.refusal("GET", f"/api/{path}", params=values)
    assert refusal[0] == status and words in refusal[1]


def test_the_description_covers_the_api_and_no_page_needs_the_internet(api):
    paths = api.json("/openapi.json")["paths"]
    assert {"/sparql", "/api/predict", "/api/decisions", "/api/jobs/fit"} <= set(paths)
    assert api.get("/docs").status_code == api.get("/redoc").status_code == 404


def test_an_unclear_file_shows_its_columns_and_can_be_corrected(api):
    upload = api.upload(facts_csv=CSV)
    unclear = api.json("/api/inspect", {"upload": upload, "options": {"header": True}})
    assert unclear["error"].startswith("facts.csv")
    assert unclear["table"]["columns"] == ["who", "why", "what", "how"]
    read = api.json("/api/inspect", {"upload": upload, "options": COLUMNS})
    assert read["summary"]["facts"] == len(company())
    assert read["table"]["roles"] == {"head": 1, "relation": 4, "tail": 3}


def test_one_job_at_a_time_and_a_cancelled_fit_leaves_nothing(api, own_model):
    fit = {"upload": api.upload(facts_csv=CSV), "options": COLUMNS}
    job = api.json("/api/jobs/fit", fit)
    assert api.refusal("POST", "/api/jobs/suggest", json={})[0] == 409
    while not api.json("/api/status")["job"]["progress"]:
        time.sleep(0.05)
    assert api.json("/api/predict", head="p3", relation="likes")["answers"]
    assert api.delete(f"/api/jobs/{job['id']}").json()["state"] == "cancelled"
    assert api.app.state.workspace.jobs.get(job["id"]).process.poll() is not None
    assert list(own_model.parent.iterdir()) == [own_model]


def test_a_dated_fit_is_measured_on_its_last_times_and_then_takes_them_in(tsv, tmp_path):
    facts = careers(people=20, years=range(2000, 2025))
    source = tsv("careers.tsv", [map(str, fact) for fact in facts])
    measured = tasks.fit(str(source), {}, 0.05, str(output := tmp_path / "careers.kenner"))
    assert measured["facts"] == sum(year >= 2023 for *_, year in facts)
    model = kenner.load(output)
    assert (len(model.graph.history), model.method.learned_until) == (len(facts), 2022)


def test_a_job_says_why_it_failed_or_was_stopped(api, monkeypatch):
    failed = api.finish(api.json("/api/jobs/evaluate", {"upload": api.upload(test_csv=b"a,b")}))
    assert failed["state"] == "failed" and failed["error"].startswith("test.csv, line 1")
    monkeypatch.setattr(limits, "JOB_MINUTES", 0)
    assert "stopped at the limit" in api.finish(api.json("/api/jobs/audit", {}))["error"]


def test_an_uploaded_model_becomes_a_new_file(api, own_model, dated_file):
    before, other = own_model.read_bytes(), dated_file.read_bytes()
    damaged = api.upload(company_kenner=other[:-1] + bytes([other[-1] ^ 1]))
    assert "company.kenner is damaged" in api.refusal("POST", f"/api/uploads/{damaged}/open")[1]
    opened = api.json(f"/api/uploads/{api.upload(company_kenner=other)}/open", {})
    assert opened["model"]["file"] == "company.1.kenner"
    assert own_model.read_bytes() == before and api.get("/api/model").content == other


def test_saved_models_are_offered_after_a_restart(api_for, model_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("explorer.1.kenner", "other.kenner"):
        shutil.copy(model_file, name)
    api = api_for(None)
    assert [saved["file"] for saved in api.json("/api/models")] == ["explorer.1.kenner"]
    for name in ("other.kenner", str(tmp_path / "explorer.1.kenner")):
        assert api.refusal("POST", "/api/models/open", json={"file": name})[0] == 404
    assert api.json("/api/models/open", {"file": "explorer.1.kenner"})["model"]["summary"]["facts"]
    assert api.json("/api/models")[0]["is_served"]


def test_a_file_that_would_measure_nothing_is_refused(api, kept, hidden, model, tmp_path):
    wrong = {
        "looks like the file that it learned from": kept + hidden[:2],
        "a name that the model does not know": [(h.upper(), r, t) for h, r, t in hidden],
        "run the other way": [fact[::-1] for fact in kept],
    }
    for cause, facts in wrong.items():
        text = "\n".join(["head,relation,tail", *map(",".join, facts)])
        asked = {"upload": api.upload(test_csv=text), "use": "test"}
        assert cause in api.json("/api/inspect", asked)["error"]
        (source := tmp_path / "test.csv").write_text(text)
        with pytest.raises(kenner.KennerError, match=cause):
            measure(model, source, kenner.ReadOptions())


def test_a_dated_test_file_is_new_by_its_times(api_for, dated_file):
    api = api_for(dated_file)
    for shift, counts in ((0, (0, 132)), (1, (132, 0))):
        rows = [f"{h},{r},{t},{year + shift}" for h, r, t, year in careers() if year == 2011]
        upload = api.upload(test_csv="\n".join(["head,relation,tail,year", *rows]))
        found = api.json("/api/inspect", {"upload": upload, "use": "test"})
        assert (found["test"]["new"], found["test"]["held"]) == counts
        assert bool(found["error"]) == (not shift)
        assert found["examples"][0] == ["firm0", "based_in", "city0", str(2011 + shift)]


def test_search_and_the_entity_count_the_same_facts(api_for, own_model, dated_file, kept):
    kenner.update(own_model, [("p3", "likes", "p3")])
    for path, time_, wanted in (
        (own_model, {}, 1 + sum("p3" in fact for fact in kept)),
        (dated_file, {}, 2 * 12),
        (dated_file, {"time": "2003"}, 2 * 3),
    ):
        api = api_for(path)
        entity = api.json("/api/entity", entity="p3", **time_)
        assert api.json("/api/search", text="p3", **time_)[0]["facts"] == entity["facts"] == wanted
        assert sum(group["facts"] for group in entity["groups"]) == wanted


def test_a_forecast_that_came_true_keeps_its_place_and_its_chance(api_for, dated_file):
    api = api_for(dated_file)
    found = api.json("/api/missing", entity="p3", time="2006")
    true = {fact[:3] for fact in careers() if (fact[0], fact[3]) == ("p3", 2006)}
    assert {(f["head"], f["relation"], f["tail"]) for f in found if f["known"]} == true
    forecasts = [fact["forecast"] for fact in found]
    assert forecasts == sorted(forecasts, reverse=True)
    asked = api.json("/api/predict", head="p3", relation=found[0]["relation"], time="2006")
    assert asked["answers"][0]["probability"] == pytest.approx(forecasts[0])


def test_a_model_that_a_command_rewrites_is_taken_up(api, own_model):
    kenner.update(own_model, [("newcomer", "member_of", "team1")])
    api.json("/api/status")
    assert api.json("/api/entity", entity="newcomer")["facts"] == 1


def test_without_a_model_the_api_says_so(api_for, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    api = api_for(None)
    assert api.json("/api/status")["model"] is None
    assert "no model yet" in api.refusal("GET", "/api/search")[1]


def test_the_status_says_what_the_model_can_do_and_how_sure_its_mrr_is(api, api_for, dated_file):
    model = api.json("/api/status")["model"]
    assert model["report"]["mrr_low"] < model["report"]["mrr"] < model["report"]["mrr_high"]
    assert model["report"]["found_a_pattern"]
    assert 0 < model["report"]["popularity_mrr"] < model["report"]["mrr_low"]
    assert {"suggest", "audit", "rules", "apply", "query", "describe"} <= set(model["can"])
    assert not {"audit", "query"} & set(api_for(dated_file).json("/api/status")["model"]["can"])


def test_a_question_has_its_reading_and_count_and_heeds_a_rejection(api, kept, hidden):
    speakers = sum(fact[1:] == ("speaks", "language2") for fact in kept)
    reply = api.json("/api/ask", {"question": "Who speaks language2?"})
    assert (len(reply["answers"]), reply["known"]) == (10, speakers)
    assert "language2" in reply["reading"]

    person, _, city = lost = next(fact for fact in hidden if fact[1] == "works_in")
    question = {"question": f"Where does {person} work?"}
    assert api.json("/api/ask", question)["answers"][0]["entity"] == city
    api.decide(*lost, "rejected")
    assert city not in [row["entity"] for row in api.json("/api/ask", question)["answers"]]
