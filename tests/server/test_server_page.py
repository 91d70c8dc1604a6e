"""The page from end to end, in real Chromium. Any message on its console fails the test."""

import polars as pl
import pytest
from browsing import MARKUP, drawn_edges, find, open_view, press
from playwright.sync_api import expect

import kenner

BRIEF = {"minutes": 0.02}  # less than the page offers

pytestmark = pytest.mark.usefixtures("jobs_in_process")


def test_from_a_file_to_reviewed_findings(page, site, kept, tmp_path):
    table = pl.DataFrame(kept, ["who", "how", "what"], orient="row")
    table = table.with_columns(why=pl.col("how").str.to_uppercase())  # as good a relation
    page.goto(site())

    # Dropped, corrected and fitted.
    dropped = page.evaluate_handle(
        "t => { const d = new DataTransfer(); d.items.add(new File([t], 'staff.csv')); return d }",
        table["what", "why", "who", "how"].write_csv(),
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    page.locator("[name=header]").select_option("true")
    expect(page.get_by_role("alert")).to_contain_text("“Head”")
    for role, column in {"head": "who", "relation": "how", "tail": "what"}.items():
        page.locator(f"[name={role}]").select_option(label=column)
    expect(page.locator("th", has_text="what")).to_contain_text("tail")
    expect(page.locator(".figures")).to_contain_text(f"{len(kept):,}")
    page.get_by_label("Minutes at most").fill("0.1")
    page.route("**/jobs/fit", lambda r: r.continue_(post_data=r.request.post_data_json | BRIEF))
    page.route("**/jobs/suggest", lambda r: r.continue_(post_data={"top": 10}))
    press(page, "Fit a model")
    expect(page.locator("h1")).to_have_text("explorer.1.kenner")

    # Reviewed, by keys that come faster than the server answers.
    open_view(page, "Review")
    press(page, "Find missing facts")
    queue = page.locator(".queue .statement")
    expect(queue).to_have_count(10)
    first = queue.first.text_content()
    page.keyboard.type("aarujr")
    expect(page.locator(".precision")).to_have_text("You accepted 67% of 3 suggestions.")
    press(page, "Decided 3 to apply", "link")
    with page.expect_download() as download:
        press(page, "Export")
    names = pl.read_csv(download.value.path())["head", "relation", "tail"]
    assert " ".join(names.row(0)) == first
    press(page, "Apply to the model")
    press(page, "Apply")
    expect(page.get_by_text("The model agrees with every decision.")).to_be_visible()
    saved = kenner.load(tmp_path / "explorer.1.kenner")
    assert saved.score(names)["probability"].to_list() == [1, 1, 0]
    assert len(saved.graph.known) == len(kept) + 2


def test_from_a_search_to_a_prediction_and_its_reasons(page, site, own_model):
    kenner.update(own_model, [(MARKUP, "member_of", "team3"), (MARKUP, "speaks", "language3")])
    page.goto(site(own_model))
    expect(page.locator("h1")).to_have_text("company.kenner")
    find(page, "onerror")
    expect(page.locator("h1")).to_have_text(MARKUP)
    first = page.locator(".choices button").first
    expect(first).to_contain_text("works_in Town 3")
    assert set(drawn_edges(page)) == {"solid", "dashed"}
    first.click()
    page.reload()
    expect(page.locator(".reasons")).to_contain_text(f"{MARKUP} member_of team3")
    page.locator(".reasons button", has_text="team3 based_in Town 3").first.click()
    assert sorted(drawn_edges(page)) == ["dashed", "solid", "solid"]
    assert page.locator("main img").count() == 0

    # Undo takes the place of Accept, and must not get the second click.
    page.get_by_role("button", name="Accept").dblclick(delay=300)
    expect(page.locator(".headline .tag")).to_have_text("accepted")
    press(page, "Describe in words")
    expect(page.locator(".prose")).to_contain_text("team3")
    expect(page.locator(".headline .tag")).to_have_text("accepted")
