"""The Query view in real Chromium."""

import pytest
from playwright.sync_api import expect

from kenner.server import limits

NAME_AT = """async (cases) => {
    const { nameAt } = await import("./page/sparql.js");
    return cases.map((marked) => {
        const text = marked.replace("¦", "");
        const name = nameAt(text, marked.indexOf("¦"));
        return name && [name.kind, name.typed, text.slice(name.from, name.to)];
    });
}"""
NAMES = {
    "{ ?x :wor¦": ["relation", "wor", ":wor"],
    "{ ?x :wo¦rks_in ?y }": ["relation", "wo", ":works_in"],
    "{ ?x :a <To¦wn 3> }": ["entity", "To", "<Town 3>"],
    "{ ?x :a <St. Lu¦ . ?y :b <c> }": ["entity", "St. Lu", "<St. Lu"],
    "{ ?x :a <New ¦}": ["entity", "New ", "<New "],
    "{ <To¦ :a ?y FILTER(?y != <c>) }": ["entity", "To", "<To"],
    "{ ?x :a :ci¦. }": ["entity", "ci", ":ci"],
    "{ ?x a :¦": ["type", "", ":"],
    "{ ?x a :city, :¦": ["type", "", ":"],
    "{ ?x a :city ; :¦": ["relation", "", ":"],
    "{ ?x :a/^:¦": ["relation", "", ":"],
    "{ ?x (:a|:b) :¦": ["entity", "", ":"],
    "{ ?x :a ?y.:¦": ["entity", "", ":"],
    "{ <a.b {c> # ; ?z\n :¦": ["relation", "", ":"],
    "{ [ :a ?y ] :¦": ["relation", "", ":"],
    "{ VALUES ?x { :a :¦": ["entity", "", ":"],
    "{ values (?x ?y) { (:a :b) (:c :¦": ["entity", "", ":"],
    "{ VALUES ?x { :a } ?x :¦": ["relation", "", ":"],
    "{ ?x :a ?y FILTER(?x != :¦": ["entity", "", ":"],
    "{ ?x :a ?y FILTER(?x != ?y) ?x :¦": ["relation", "", ":"],
    "{ ?x :a ?y FILTER NOT EXISTS { ?x :¦": ["relation", "", ":"],
    "{ ?x :a <Town 3>¦": None,
    "{ ?x :a ¦": None,
    "{ ?x :a ?y # :b¦": None,
    "PREFIX : <htt¦": None,
}


@pytest.fixture
def view(page, site, own_model):
    page.goto(f"{site(own_model)}#/query")
    return page


def editor_of(page):
    return page.get_by_role("textbox", name="SPARQL query")


def write(page, text):
    """With the caret at the ¦, if there is one."""
    editor_of(page).press("Control+a")
    page.keyboard.insert_text(text.replace("¦", ""))
    for _ in text.partition("¦")[2]:
        page.keyboard.press("ArrowLeft")


def run(page, text):
    write(page, text)
    page.keyboard.press("Control+Enter")


def test_a_name_is_completed_in_its_place(view):
    editor, keys = editor_of(view), view.keyboard
    assert dict(zip(NAMES, view.evaluate(NAME_AT, list(NAMES)), strict=True)) == NAMES

    for start, typed, shown, completed in (
        ("{ ?x :w¦ks_in ?y }", "or", "works_in", "{ ?x <works_in> ?y }"),
        ("{ VALUES ?c { :city1 ¦} }", "<Town 3", "Town 3", "{ VALUES ?c { :city1 <Town 3> } }"),
        ("{ ?x a ¦ }", ":ci", "city10 facts", "{ ?x a <city> }"),
    ):
        write(view, start)
        keys.type(typed)
        expect(view.get_by_role("option").first).to_contain_text(shown)
        keys.press("Enter")
        expect(editor).to_have_text(completed)
    keys.press("Control+z")
    expect(editor).to_have_text("{ ?x a :ci }")

    # Once the caret has left a name, Enter starts a line.
    write(view, "{ ?x ¦ }")
    keys.type(":wor")
    expect(view.get_by_role("option")).to_have_count(1)
    keys.press("Home")
    keys.press("Enter")
    expect(editor.locator(".cm-line")).to_have_text(["", "{ ?x :wor }"])

    # All is typed, and run, before the first matches come.
    held = []
    view.route("**/api/query/names*", lambda route: held.append(route))
    write(view, "SELECT ?p { ?p ")
    keys.type(":wor\n<Town 3\n}")
    keys.press("Control+Enter")
    expect(editor).to_have_text("SELECT ?p { ?p :wor <Town 3 }")
    view.unroute("**/api/query/names*")  # which lets them through
    expect(editor).to_have_text("SELECT ?p { ?p <works_in> <Town 3> }")
    expect(view.locator(".choices button").first).to_contain_text("stored")
    assert held


def test_answers_errors_and_text(view, hidden, monkeypatch):
    person, _, city = next(fact for fact in hidden if fact[1] == "works_in")
    answers = view.locator(".choices button")
    for negation in ("FILTER NOT EXISTS", "MINUS"):
        pattern = f"VALUES ?x {{ :{person} :team3 }} {negation} {{ ?x :works_in :{city} }}"
        with view.expect_response("**/api/query"):
            run(view, f"SELECT ?x {{ {pattern} }}")
        expect(answers.locator(".tag")).to_have_text(["stored", "stored"])
        expect(answers.last).to_contain_text("likely to hold")

    run(view, "SELECT ?x {\n?x :likes ?b\n?b :likes ?c }")
    expect(view.get_by_role("alert")).to_contain_text("line 3, column 1: expected '.'")
    expect(view.locator(".fault")).to_have_text("?b")
    assert "400" in view.complaints.pop()

    run(view, f"SELECT ?p {{ ?p :works_in :{city} }}")
    expect(view.locator(".choices [aria-current=true]:has(.chance)")).to_be_in_viewport()

    monkeypatch.setattr(limits, "ROWS", 30)
    run(view, text := "SELECT ?p { ?p a :person } LIMIT 5000")
    expect(view.locator(".notices")).to_contain_text("asks for 5,000 rows, and 30 is the most")
    expect(view.get_by_role("heading", name="Answers")).to_contain_text("30 of 240 stored")

    view.keyboard.type(" # a/b")  # the slash is also the page's key for its search
    view.get_by_role("link", name="Data", exact=True).click()
    expect(editor_of(view)).to_have_count(0)
    for come_back in (view.get_by_role("link", name="Query", exact=True).click, view.reload):
        come_back()
        expect(editor_of(view)).to_have_text(f"{text} # a/b")
