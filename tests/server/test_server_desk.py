"""Review in real Chromium. Any message on its console fails the test."""

import re

import polars as pl
import pytest
from playwright.sync_api import expect

import kenner

pytestmark = pytest.mark.usefixtures("jobs_in_process")
RULE = "X works_in Y if X member_of A and A based_in Y"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def searched(page, link, kind, top):
    page.request.post(f"{link}api/jobs/{kind}", data={"top": top})
    page.goto(f"{link}#/review?tab={kind}")
    return page.locator(".queue .statement")


def decided(page, link):
    rows = page.request.get(link + "api/decisions").json()
    return [("{head_label} {relation_label} {tail_label}".format(**r), r["verdict"]) for r in rows]


def test_clicks_keys_groups_and_two_tabs(open_tab, site, own_model):
    page, link = open_tab(), site(own_model)
    rows = searched(page, link, "suggest", 30)
    expect(rows).to_have_count(30)
    listed, chances = rows.all_text_contents(), page.locator(".queue .chance").all_text_contents()

    # The rows below the chosen one are ordered anew, and an undo brings the old chances back.
    page.keyboard.type("jr")
    expect(page.locator(".precision")).to_have_text("You accepted 0% of 1 suggestion.")
    expect(page.locator(".latest")).to_have_text(f"Your last: Rejected {listed[1]}")
    now = rows.all_text_contents()
    assert now[:2] == [listed[0], listed[2]] and now[2:] != listed[3:]
    page.keyboard.press("u")
    expect(page.locator(".queue .chance")).to_have_text(chances)

    # A double click is one click.
    page.keyboard.press("r")
    expect(rows).to_have_count(29)
    button(page, "Accept").dblclick(delay=150)
    expect(page.locator(".precision")).to_contain_text("of 2 suggestions")
    button(page, "Undo").dblclick(delay=150)
    expect(rows).to_have_count(29)
    assert decided(page, link) == [(listed[1], "rejected")]

    # Two tabs differ on one fact. Neither can undo what the other did.
    (other := open_tab()).goto(page.url)
    fact = other.locator(".queue [aria-current] .statement").text_content()
    expect(button(other, "Undo")).to_be_disabled()
    page.keyboard.press("a")
    expect(rows).to_have_count(28)
    other.keyboard.press("r")
    expect(other.get_by_role("dialog")).to_contain_text(f"“{fact}” was accepted in another tab")
    button(other, "Reject all the same").click()
    expect(other.locator(".latest")).to_contain_text("Rejected")
    page.keyboard.press("u")
    expect(page.locator("#toasts")).to_contain_text("Not undone")
    page.reload()
    button(page, "Undo").click()
    expect(page.locator("#toasts")).to_have_text(f"Undone: Rejected {listed[1]}.")
    assert decided(page, link) == [(fact, "rejected")]
    assert ["409" in text for text in page.complaints] == [True, True]
    page.complaints.clear()

    # One reason's rows go, and come back, at once.
    expect(rows).to_have_count(29)
    page.get_by_role("combobox", name="Reason").select_option(RULE)
    size = rows.count()
    page.keyboard.press("Shift+A")
    page.get_by_role("dialog").get_by_role("button", name=f"Accept {size} facts").click()
    expect(page.get_by_text("No row is left here")).to_be_visible()
    assert len(decided(page, link)) == size + 1 > 3
    page.keyboard.press("u")
    expect(rows).to_have_count(size)
    page.get_by_label("Entity").fill(person := rows.first.text_content().split()[0])
    page.reload()
    expect(rows).to_have_text([re.compile(f"^{person} works_in")])


def test_a_wrong_fact_is_replaced_and_a_double_is_merged(page, site, own_model):
    names = pl.DataFrame({"id": ["book1", "book2"], "label": ["<b>Old</b> Man", "<b>old</b> man"]})
    slips, truths = (
        [(f"p{n}", "works_in", f"city{(n + slip) % 10}") for n in range(33, 120, 11)]
        for slip in (4, 0)
    )
    kenner.update(own_model, slips, retract=truths, entities=names)
    link = site(own_model)
    wrong, meant = slips[0], truths[0]
    searched(page, link, "audit", 8).filter(has_text="p33 ").click()
    expect(page.locator(".offer .statement")).to_have_text("p33 works_in Town 3")
    page.keyboard.press("i")
    expect(page.locator(".precision")).to_have_text("You rejected 100% of 1 doubted fact.")

    searched(page, link, "duplicates", 5).filter(has_text="<b>").click()
    expect(page.locator(".pair thead")).to_contain_text("<b>old</b> man")
    expect(page.locator(".pair tbody")).to_contain_text("likes")
    page.keyboard.press("a")
    page.get_by_role("link", name="Decided 3 to apply").click()
    expect(page.locator("td .tag")).to_have_text(["merged", "accepted", "rejected"])
    with page.expect_download() as download:
        button(page, "Export").click()
    assert pl.read_csv(download.value.path())["head", "relation", "tail"].rows() == [wrong, meant]
    button(page, "Apply to the model").click()
    button(page, "Apply").click()
    expect(page.get_by_text("The model agrees with every decision.")).to_be_visible()
    saved = kenner.load(own_model)
    assert saved.score([wrong, meant])["probability"].to_list() == [0, 1]
    assert saved.merges().height == 1
