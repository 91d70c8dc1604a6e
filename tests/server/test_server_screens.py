"""Data, Overview, Explore, Ask and Relations in real Chromium."""

import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from browsing import MARKUP, drawn, drawn_edges, find, open_view, press
from planted import careers
from playwright.sync_api import expect

import kenner
from kenner.server.jobs import Job, Jobs

TOKEN = "a-token-for-these-tests"


def choose_files(page, *paths):
    page.locator("input[type=file]").first.set_input_files(paths)


def write_csv(path, *rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.fixture
def held_jobs(monkeypatch):
    """Jobs that run until the test ends them, each with its `arguments` and its `finish`."""
    started = []

    def start(self, kind, arguments, finish, upload=None):
        self._jobs.append(job := Job(len(self._jobs) + 1, kind, upload, None))
        job.arguments, job.finish = arguments, finish
        started.append(job)
        return job

    monkeypatch.setattr(Jobs, "start", start)
    monkeypatch.setattr(Jobs, "stop", lambda self, job: None)
    return started


def test_a_hub_in_a_narrow_dark_window_behind_a_token(page, site, own_model):
    kenner.update(own_model, [(f"fan{n}", "likes", "book1") for n in range(500)])
    link = site(own_model, TOKEN)
    page.set_viewport_size({"width": 380, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto(link.split("#")[0] + "#/entity?id=book1")
    page.get_by_label("Token").fill(TOKEN)
    press(page, "Continue")
    assert "401" in page.complaints.pop()
    page.locator(".choices").first.wait_for(state="attached")
    assert 10 < len(drawn_edges(page)) < 60
    press(page, "Show more")
    expect(page.locator(".names li")).to_have_count(112)
    background = "getComputedStyle(document.documentElement).backgroundColor"
    dark = page.evaluate(background)
    press(page, "Light or dark")
    assert page.evaluate(background) != dark
    for view in ("Overview", "Review", "Query", "Relations", "Data"):
        open_view(page, view)
        expect(page.locator("#views [aria-current]")).to_have_text(view)
        expect(page.locator("main p.loading")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.evaluate("sessionStorage.clear()")
    page.goto(link)
    expect(page.locator("h1")).to_have_text("company.kenner")
    assert TOKEN not in page.url
    page.goto(link.split("#")[0] + "#/entity?id=teem3")
    expect(page.get_by_role("alert")).to_contain_text("Nearest: 'team3'")
    assert "404" in page.complaints.pop()


def test_forecasts_that_came_true_are_marked_and_back_restores_the_date(page, site, dated_file):
    page.goto(site(dated_file) + "#/entity?id=p3")
    date, first = page.get_by_label("Forecast for"), page.locator(".choices button").first
    expect(first).not_to_contain_text("happened")
    date.fill("2006")
    expect(page.get_by_text("Stored facts before 2006")).to_be_visible()
    true = [f"{r} {t}" for h, r, t, year in careers() if (h, year) == ("p3", 2006)]
    marked = page.locator(".choices button", has_text="happened").locator(".statement")
    expect(marked).to_have_count(len(true))
    assert sorted(marked.all_text_contents()) == sorted(true)
    expect(date).to_be_focused()
    page.go_back()
    expect(page.get_by_text("Stored facts before 2012")).to_be_visible()
    expect(date).to_have_value("2012")

    page.go_forward()
    expect(first).to_contain_text("happened")
    forecast = first.locator(".chance").text_content()
    first.click()
    expect(page.locator(".headline")).to_contain_text(f"happened{forecast}")
    *cited, asked = page.locator(".timeline circle").all_text_contents()
    assert max(cited) < asked == "2006" and forecast != "100%"


def test_overview_and_relations_speak_plainly(page, site, own_model):
    kenner.update(own_model, [("team3", MARKUP, "city3")])
    model, main = kenner.load(own_model), page.locator("main")
    report, gap = model.report, model.gaps().row(0, named=True)
    page.goto(site(own_model))
    expect(main).to_contain_text(f"{report.mrr_low:.3f} to {report.mrr_high:.3f}")
    expect(main).to_contain_text(f"by popularity alone{report.popularity_mrr:.3f}")
    expect(main.locator(".gaps b")).to_have_text(model.gaps()["label"].to_list())
    first = main.locator(".gaps li").first
    lacks = "lacks about {missing} ({missing_low} to {missing_high})".format(**gap)
    stored = (model.facts()["relation"] == gap["relation"]).sum()
    expect(first).to_contain_text(f"It has {stored} facts, and {lacks}")
    expect(first).to_contain_text("% complete")
    expect(main).not_to_contain_text("no pattern")

    press(page, "works_in", "link")
    expect(main.locator("tr", has_text="works_in")).to_contain_text("many to one")
    expect(main).to_contain_text("X is usually of the type person. Y is usually of the type city.")
    rule = model.rules("works_in").row(0, named=True)
    record = f"Held in {rule['support']} of {rule['cases']} cases"
    share = f"{rule['support'] / rule['cases']:.0%}"
    expect(main.locator(".stage .facts li").first).to_have_text(rule["rule"] + record + share)

    no_better = replace(report, popularity_mrr=report.mrr)
    kenner.Model(model.name, model.beliefs, no_better).save(own_model)
    open_view(page, "Overview")
    expect(main).to_contain_text("The model found no pattern in this graph")


def test_a_chosen_relation_is_in_the_link_and_a_rejected_fact_is_marked(
    page, site, own_model, hidden
):
    person, _, city = next(fact for fact in hidden if fact[1] == "works_in")
    page.goto((link := site(own_model)) + f"#/entity?id={person}")
    relation = page.get_by_label("Relation", exact=True)
    expect(relation.locator("optgroup[label^='It lacks'] option")).to_have_text(["works_in ?"])
    relation.select_option(label="works_in ?")
    page.reload()
    expect(relation.locator("option:checked")).to_have_text("works_in ?")
    expect(page.locator(".choices button").first).to_contain_text(f"works_in Town {city[4:]}")

    find(page, "taem4")  # no word of letters alone, so nothing is offered in its place
    expect(page.get_by_text("No name matches.")).to_be_visible()
    page.goto(link + "#/entity?id=team4&only=based_in&head=team4&relation=based_in&tail=city4")
    expect(page.locator(".stored")).to_have_text("storedTown 4Show more")
    expect(page.locator(".choices button:visible")).to_have_count(0)
    press(page, "Reject")
    expect(page.locator(".group s")).to_have_text("Town 4")
    find(page, "twon 4")
    expect(page.locator(".group s")).to_have_text("team4")
    titles = drawn(page, "graph.nodes().map((node) => node.data('title'))")
    assert len(titles) > 1 and "team4" not in titles
    press(page, "rejected")
    press(page, "Undo")
    expect(page.locator(".group s")).to_have_count(0)


def test_corrected_columns_outlive_a_reload_and_a_test_file_gets_them_too(
    page, site, own_model, hidden, tmp_path, jobs_in_process
):
    rows = [(tail, relation, head) for head, relation, tail in hidden]
    source = write_csv(tmp_path / "kept.csv", ("head", "relation", "tail"), *rows)
    page.goto(site(own_model))
    choose_files(page, source)
    measure = page.get_by_role("button", name="Measure", exact=True)
    expect(page.get_by_role("alert")).to_contain_text("Swap “Head” and “Tail”")
    expect(measure).to_be_disabled()
    page.locator("[name=head]").select_option("3")
    page.locator("[name=tail]").select_option("1")
    expect(measure).to_be_enabled()
    page.reload()
    expect(page.locator("[name=head]")).to_have_value("3")
    measure.click()
    model, main = kenner.load(own_model), page.locator("main")
    expect(page.locator(".tested")).to_contain_text(f"{model.evaluate(hidden).mrr:.3f}")
    expect(main).to_contain_text(f"{model.report.mrr:.3f}")
    press(page, "Remove")
    expect(main).to_contain_text("No plot yet")


def test_a_fit_outlasts_a_lost_connection_and_leaves_the_review_alone(
    page, site, own_model, dated_file, tmp_path, held_jobs
):
    rows = [(f"van{n}", "visits", f"town{n}", f"2024-03-1{n}") for n in range(4)]
    page.goto(site(own_model) + "#/data")
    choose_files(
        page, write_csv(tmp_path / "visits.csv", ("head", "relation", "tail", "date"), *rows)
    )
    page.get_by_label("Far times").select_option("accept")
    press(page, "Fit a model")
    cancel = page.get_by_role("button", name="Cancel")
    expect(cancel).to_be_visible()
    page.route("**/api/**", lambda route: route.abort())
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    expect(cancel).to_be_visible()
    page.unroute("**/api/**")
    expect(page.get_by_text("The server cannot be reached")).to_be_hidden()
    page.complaints[:] = [text for text in page.complaints if "ERR_FAILED" not in text]

    open_view(page, "Review")
    (job,) = held_jobs
    assert job.arguments["allow_gap"]
    shutil.copy(own_model, job.arguments["output"])
    job.finish(None, [])
    job.state = "done"
    expect(page.locator("#toasts")).to_contain_text("company.1.kenner is now in use")
    assert "#/review" in page.url

    page.goto(site(own_model))  # as after a restart
    expect(page.locator(".offer")).to_contain_text("There is a newer model: company.1.kenner")
    press(page, "Open company.1.kenner")
    expect(page.locator("h1")).to_have_text("company.1.kenner")
    expect(page.locator(".offer")).to_have_count(0)


def test_a_databases_mapping_is_shown_and_corrected(page, site, tmp_path, held_jobs):
    with closing(sqlite3.connect(source := tmp_path / "shops.db")) as database:
        database.executescript(
            "CREATE TABLE town (id INTEGER PRIMARY KEY, name);"
            "INSERT INTO town VALUES (1, 'York'), (2, 'Bath');"
            f"CREATE TABLE shop (id INTEGER PRIMARY KEY, name, town REFERENCES town, `{MARKUP}`);"
            "INSERT INTO shop VALUES (1, 'Hobbs', 1, 2), (2, 'Lush', 2, 1), (3, 'Boots', 1, 1)"
        )
    page.goto(site())
    choose_files(page, source)
    facts = page.locator(".figures div", has_text="facts").locator("dd")
    expect(facts).to_have_text("3")
    page.get_by_text("3 rows · linked to town").click()
    page.get_by_label(f"What shop.{MARKUP} becomes").select_option(label="a link to town")
    expect(facts).to_have_text("6")
    page.reload()
    expect(facts).to_have_text("6")

    page.get_by_text("2 rows", exact=True).click()
    page.locator("[name='rows town']").select_option("unread")
    expect(page.get_by_role("alert")).to_contain_text("holds no facts")
    page.locator("[name='rows town']").select_option("entities")
    expect(facts).to_have_text("3")
    page.get_by_text("3 rows · linked to town").click()
    page.get_by_label("What shop.name becomes").select_option(label="a category: name")
    expect(facts).to_have_text("6")
    with page.expect_download() as download:
        press(page, "Download the mapping", "link")
    press(page, "Fit a model")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    fitted = kenner.read(source, mapping=held_jobs[0].arguments["options"]["mapping"])
    assert len(fitted.facts) == 6
    assert fitted.mapping == tomllib.loads(Path(download.value.path()).read_text())


def test_a_folder_is_read_without_its_subfolders(page, site, tmp_path):
    (folder := tmp_path / "export" / "old").mkdir(parents=True)
    for place, tail in ((folder, "Bob"), (folder.parent, "Zoe")):
        write_csv(place / "facts.csv", ("head", "relation", "tail"), ("Ann", "knows", tail))
    page.goto(site())
    page.locator("input[webkitdirectory]").set_input_files(folder.parent)
    expect(page.locator(".reading > :last-child td")).to_have_text(["Ann", "knows", "Zoe"])


def test_ask_shows_its_reading_and_how_many_answers_there_are(page, site, own_model):
    def reply(route):
        top = route.request.post_data_json["top"]
        answers = [{"entity": f"p{n}", "label": f"p{n}", "known": True} for n in range(60)]
        found = {"answer": "p0", "known": 60, "answers": answers[:top], "kind": "entities"}
        found |= {"reading": "persons that speak language0", "evidence": [], "unused": ["well"]}
        route.fulfill(json=found | {"corrections": [{"typed": "speeks", "read": "speaks"}]})

    page.route("**/api/ask", reply)
    page.goto(site(own_model) + "#/ask?q=Who speeks language0 well")
    main = page.locator("main")
    expect(main.locator("h2")).to_have_text(["60 stored answers", "Stored answers 50 of 60"])
    expect(main).to_contain_text("Read as persons that speak language0")
    expect(main).to_contain_text("“speeks” was taken for “speaks”. Nothing in the graph matches")
    press(page, "Show all")
    expect(main.locator(".facts li")).to_have_count(60)


def test_no_label_of_a_drawing_covers_another_or_a_node(page, site):
    draw = """async ([facts, labels, ends]) => {
        const { paths } = await import("./page/paths.js");
        document.querySelector("main").replaceChildren(paths("", facts, labels, ends));
    }"""
    boxes = """[
        ...graph.nodes().map((node) => node.boundingBox({ includeLabels: false })),
        ...graph.edges().map((edge) => edge.boundingBox({ includeEdges: false })),
    ]"""
    relations = ["is", "was a member of the council of", "speaks", "shares a border with"]
    labels = {"relations": {name: name for name in relations}}
    labels["entities"] = {f"e{n}": "Republic " * (n % 3) + f"e{n}" for n in range(6)}
    rng = np.random.default_rng(0)
    page.goto(site())
    page.locator(".drop").wait_for()
    for _ in range(3):
        links = [(0, n) for n in range(1, 5)] + [(n, 5) for n in range(1, 5)] + [(1, 0), (5, 2)]
        links += [(0, 5), (int(rng.integers(1, 5)), 0)]
        facts = [
            {"head": f"e{a}", "relation": rng.choice(relations), "tail": f"e{b}", "stored": True}
            for a, b in links
        ]
        ends = {"start": "e0", "end": "e5"}
        page.evaluate(draw, json.loads(json.dumps([facts, labels, ends])))
        for a, b in combinations(drawn(page, boxes), 2):
            shared = [min(a[f"{v}2"], b[f"{v}2"]) - max(a[f"{v}1"], b[f"{v}1"]) for v in "xy"]
            assert min(shared) < 5, facts  # a box has a margin around its text
