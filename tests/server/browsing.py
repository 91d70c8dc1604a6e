"""What the tests of the page do in a browser."""

MARKUP = "<img src=x onerror=console.error(1)>"


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def open_view(page, name):
    page.locator("#views").get_by_text(name).click()


def drawn(page, expression):
    """Of the drawing, which is `graph`, once nothing is loading that would replace it."""
    read = f"""() => {{
        const graph = document.querySelector(".canvas")?._cyreg?.cy;
        return graph && !document.querySelector("main p.loading") && {expression};
    }}"""
    return page.wait_for_function(read).json_value()


def drawn_edges(page):
    return drawn(page, 'graph.edges().map((edge) => edge.style("line-style"))')


def find(page, text):
    page.locator("main").focus()
    page.keyboard.press("/")
    page.keyboard.type(text)
    page.keyboard.press("Enter")
