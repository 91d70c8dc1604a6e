"""What the tests of the page do in a browser."""

MARKUP = "<img src=x onerror=console.error(1)>"
GRAPH = 'document.querySelector(".canvas")._cyreg.cy'


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def drawn_edges(page):
    page.locator(".canvas canvas").first.wait_for()
    return page.evaluate(f'{GRAPH}.edges().map((edge) => edge.style("line-style"))')


def find(page, text):
    page.locator("main").focus()
    page.keyboard.press("/")
    page.keyboard.type(text)
    page.keyboard.press("Enter")
