"""The page in real Chromium. Any message on its console fails the test."""

from dataclasses import replace

import polars as pl
import pytest
from planted import company, hide
from playwright.sync_api import expect

import kenner

MARKUP = "<img src=x onerror=console.error(1)>"
TOKEN = "a-token-for-these-tests"
EDGES = (
    """() => document.querySelector(".canvas")._cyreg.cy.edges().map(e => e.style("line-style"))"""
)


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def drawn_edges(page):
    page.locator(".canvas canvas").first.wait_for()
    return page.evaluate(EDGES)


def find(page, text):
    page.locator("main").focus()
    page.keyboard.press("/")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


@pytest.mark.slow
def test_from_a_file_to_reviewed_findings(page, serve, tmp_path):
    # Enough facts for probabilities even if the fit has time for one round only.
    facts = hide(company())[0]
    facts += [(f"p{p}", "knows", f"p{p + gap}") for p in range(230) for gap in (1, 7)]
    facts += [(MARKUP, "member_of", "team3"), (MARKUP, "speaks", "language3")]
    table = pl.DataFrame(facts, ["who", "how", "what"], orient="row")
    table = table.with_columns(why=pl.col("how").str.to_uppercase())  # as good a relation
    table["what", "why", "who", "how"].write_csv(source := tmp_path / "staff.csv")
    page.goto(serve()[1])

    # Dropped, corrected, cancelled and fitted.
    dropped = page.evaluate_handle(
        "t => { const d = new DataTransfer(); d.items.add(new File([t], 'staff.csv')); return d }",
        source.read_text(),
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    page.locator("[name=header]").select_option("true")
    expect(page.get_by_role("alert")).to_contain_text("“Head”")
    for role, column in {"head": "who", "relation": "how", "tail": "what"}.items():
        page.locator(f"[name={role}]").select_option(label=column)
    expect(page.locator("th", has_text="what")).to_contain_text("tail")
    expect(page.locator(".figures")).to_contain_text(f"{len(facts):,}")
    press(page, "Fit a model")
    press(page, "Cancel")
    expect(page.locator("#toasts")).to_contain_text("cancelled")
    page.get_by_label("Minutes at most").fill("0.1")
    press(page, "Fit a model")
    page.locator("progress[value]").first.wait_for()
    expect(page.locator(".chart circle")).to_have_count(10)
    expect(page.get_by_text("right answer first")).to_be_visible()
    path = tmp_path / "explorer.1.kenner"
    assert len(kenner.load(path).graph.known) == len(facts)

    # An entity, a prediction, its reasons, and the same again from the link alone.
    find(page, "onerror")
    expect(page.locator("h1")).to_have_text(MARKUP)
    first = page.locator(".choices button").first
    expect(first).to_contain_text("works_in city3")
    assert set(drawn_edges(page)) == {"solid", "dashed"}
    first.click()
    page.reload()
    expect(page.locator(".reasons")).to_contain_text(f"{MARKUP} member_of team3")
    assert drawn_edges(page).count("dashed") == 1
    page.locator(".reasons button", has_text="team3 based_in city3").first.click()
    assert sorted(drawn_edges(page)) == ["dashed", "solid", "solid"]
    assert page.locator("main img").count() == 0

    # The review, by keys that come faster than the server answers.
    press(page, "Review", "link")
    press(page, "Find missing facts")
    queue = page.locator(".queue .statement")
    expect(queue).to_have_count(200)
    listed = queue.all_text_contents()
    page.keyboard.type("aarujr")
    expect(page.locator(".precision")).to_have_text("You accepted 67% of 3 suggestions.")
    expect(queue).to_have_count(197)
    gone = set(listed) - set(queue.all_text_contents())
    press(page, "Suspect", "link")
    press(page, "Find suspect facts")
    page.locator(".reasons").wait_for()
    suspect = queue.first.text_content()
    page.keyboard.press("r")
    expect(queue).to_have_count(199)
    press(page, "Decided", "link")
    with page.expect_download() as download:
        press(page, "Export")
    decided = pl.read_csv(download.value.path())
    names = decided["head", "relation", "tail"]
    *suggested, last = map(" ".join, names.rows())
    assert (suggested[:2], set(suggested), last) == (listed[:2], gone, suspect)
    press(page, "Apply to the model")
    press(page, "Apply")
    expect(page.get_by_text("The model agrees with every decision.")).to_be_visible()
    assert kenner.load(path).score(names)["probability"].to_list() == [1, 1, 0, 0]

    # A query with completed names, and the rules.
    press(page, "Query", "link")
    editor = page.get_by_label("SPARQL query")
    editor.fill("SELECT ?p { ?p ")
    for typed, name in ((":wor", "works_in"), ("<city3", "city3")):
        editor.press_sequentially(typed)
        expect(page.get_by_role("option").first).to_contain_text(name)
        editor.press("Enter")
    editor.press_sequentially("}")
    expect(editor).to_have_value("SELECT ?p { ?p <works_in> <city3> }")
    editor.press("Control+Enter")
    page.locator(".choices button", has_text="stored").first.click()
    assert drawn_edges(page) == ["solid"]
    press(page, "Relations", "link")
    press(page, "works_in")
    expect(page.locator(".stage")).to_contain_text("X works_in Y if X member_of A and A based_in Y")

    press(page, "Ask", "link")
    page.get_by_label("Question").fill("Where is team3 based?")
    page.keyboard.press("Enter")
    expect(page.locator(".headline h2")).to_have_text("city3")
    assert drawn_edges(page) == ["solid"]
    find(page, "team3")
    press(page, "Describe in words")
    expect(page.locator(".prose")).to_contain_text("city3")


def test_a_hub_in_a_narrow_dark_window_behind_a_token(page, serve, own_model):
    kenner.update(own_model, [(f"fan{n}", "likes", "book1") for n in range(5000)])
    link = serve(own_model, token=TOKEN)[1]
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
        press(page, view, "link")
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


def test_a_dated_graph_has_a_date_control_and_a_timeline(page, serve, dated_file):
    page.goto(serve(dated_file)[1] + "#/entity?id=p3")
    expect(page.get_by_label("Forecast for")).to_have_value("2012")
    page.get_by_label("Forecast for").fill("2006")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Stored facts before 2006")).to_be_visible()
    page.locator(".choices button").first.click()
    page.locator(".timeline").wait_for()
    *cited, asked = page.locator(".timeline circle").all_text_contents()
    assert max(cited) < asked == "2006" and "time=2006" in page.url


def test_a_far_time_is_refused_until_it_is_accepted(page, serve, tmp_path):
    days = [f"2024-03-{day:02}" for day in range(1, 29)]
    rows = [f"van{n},visits,town{n},{day}" for day in days for n in range(4)]
    rows = ["head,relation,tail,date", *rows, "van0,visits,town1,2042-03-29"]
    (source := tmp_path / "visits.csv").write_text("\n".join(rows))
    page.goto(serve()[1])
    page.locator("input[type=file]").set_input_files(source)
    expect(page.get_by_label("Far times")).to_be_visible()
    press(page, "Fit a model")
    expect(page.locator("main")).to_contain_text("choose “Far times: accept”")
    page.get_by_label("Far times").select_option("accept")
    with page.expect_request("**/jobs/fit") as sent:
        press(page, "Fit a model")
    assert sent.value.post_data_json["allow_gap"] is True


def test_the_page_says_how_good_the_model_is_and_what_the_graph_lacks(page, serve, own_model):
    kenner.update(own_model, [("team3", MARKUP, "city3")])
    model, main = kenner.load(own_model), page.locator("main")
    report, gap = model.report, model.gaps().row(0, named=True)
    page.goto(link := serve(own_model)[1])
    expect(main).to_contain_text(f"{report.mrr_low:.3f} to {report.mrr_high:.3f}")
    expect(main).to_contain_text(f"by popularity alone{report.popularity_mrr:.3f}")
    expect(main.locator(".facts li > :first-child")).to_have_text(model.gaps()["text"].to_list())
    expect(main).not_to_contain_text("no pattern")
    press(page, "Relations", "link")
    estimate = page.locator("tr", has_text=gap["label"]).locator(".estimate")
    expect(estimate).to_have_text("{missing} {missing_low} to {missing_high}".format(**gap))

    page.goto(link + "#/entity?id=team4")
    page.get_by_label("Question").select_option(label="based_in ?")
    expect(page.locator(".stored")).to_have_text("stored Town 4")
    expect(main).to_contain_text("Nothing is likely to be missing.")
    expect(page.locator(".choices button:visible")).to_have_count(0)
    assert set(drawn_edges(page)) == {"solid"}
    page.locator(".unlikely summary").click()
    page.locator(".choices button").first.click()
    press(page, "Reject")
    expect(page.locator(".tag.rejected")).to_be_visible()

    no_better = replace(report, popularity_mrr=report.mrr)
    kenner.Model(model.name, model.beliefs, no_better).save(own_model)
    press(page, "Overview", "link")
    expect(main).to_contain_text("The model found no pattern in this graph")
