"""Plain text, Markdown and HTML, as passages under their headings and as tables."""

import re
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser, LexborNode

from kenner.io.readers.content import read_bytes
from kenner.language.documents import decoded
from kenner.language.indexing.chunks import Chunk, passages, tidy
from kenner.language.indexing.tables import MOST_COLUMNS, headed_table
from kenner.support.errors import InputError

_BLANK_LINE = re.compile(r"\n\s*\n")
_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---\n", re.DOTALL)
_UNREAD = ["head", "script", "style", "nav", "noscript", "template", "svg", "iframe", "button"]
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = (
    "p, div, li, dt, dd, pre, blockquote, section, article, header, footer, aside, figcaption, "
    "address, summary, tr, td, th, hr"
)
_BREAK = "\u2029"  # between paragraphs


def read_text(path: Path, name: str) -> Iterator[Chunk]:
    return passages(_BLANK_LINE.split(_text_of(path)), name)


def read_markdown(path: Path, name: str) -> Iterator[Chunk]:
    # Front matter would else be taken for a heading.
    text = _FRONT_MATTER.sub(r"\1\n\n", _text_of(path))
    return page_chunks(LexborHTMLParser(MarkdownIt().enable("table").render(text)), name)


def read_html(path: Path, name: str) -> Iterator[Chunk]:
    data = read_bytes(path)
    page = LexborHTMLParser(data, encoding=True)
    if "\ufffd" in (page.html or "") and "\ufffd".encode() not in data:
        raise InputError("it is not in the encoding that it declares. Save it as UTF-8.")
    return page_chunks(page, name)


def _text_of(path: Path) -> str:
    return re.sub(r"\r\n?", "\n", decoded(read_bytes(path), str(path)).text)


def page_chunks(page: LexborHTMLParser, name: str, title: str | None = None) -> Iterator[Chunk]:
    named = page.css_first("h1") or page.css_first("title")
    title = tidy(title or (named and named.text())) or name
    page.strip_tags(_UNREAD)
    for node in page.css(_BLOCKS):
        node.insert_before(_BREAK)
        node.insert_after(_BREAK)
    for node in page.css("br"):
        node.insert_after(" ")
    heading, within, tables, texts = title, title, 0, list[str]()
    above: dict[str, str] = {}  # the open headings, by their tags

    def section(paragraphs: list[str]) -> Iterator[Chunk]:
        place = "" if heading == title else f"under {heading[:60]!r}"
        return passages(paragraphs, heading, within, place)

    waiting = [page.body] if page.body else []  # not by recursion: pages nest deeply
    while waiting:
        node = waiting.pop()
        if node.is_text_node:
            texts.append(node.text_content or "")
        elif node.tag in _HEADINGS and tidy(node.text()):
            yield from section("".join(texts).split(_BREAK))
            above = {tag: text for tag, text in above.items() if tag < node.tag}
            within = ", ".join(dict.fromkeys([title, *above.values()]))
            heading, texts = above.setdefault(node.tag, tidy(node.text())), []
        elif node.tag == "table" and _holds_data(node):
            tables += 1
            rows = [[tidy(cell) for cell in row] for row in _cells(node)]
            caption = node.css_first("caption")
            lines = [(f"table {tables}, row {n}", row) for n, row in enumerate(rows, 1)]
            if _may_be_form(node, rows):
                yield from section([f"{k.rstrip(':')}: {v.rstrip('.')}." for k, v in rows if v])
                if _is_form(node, rows):
                    continue
            yield from headed_table(lines, caption.text() if caption else heading, within, tables)
        else:
            waiting += reversed(list(node.iter(include_text=True)))
    yield from section("".join(texts).split(_BREAK))


def _may_be_form(table: LexborNode, rows: list[list[str]]) -> bool:
    """Two columns with no marked header may pair names with values, from the first row on."""
    return all(len(row) == 2 for row in rows) and len(table.css("tr")[0].css("th")) < 2


def _is_form(table: LexborNode, rows: list[list[str]]) -> bool:
    is_marked = all(row.css_first("th, strong, b") for row in table.css("tr"))
    return is_marked or rows[0][0].endswith(":") or any(map(str.isdigit, rows[0][1]))


def _holds_data(table: LexborNode) -> bool:
    """Rather than laying out a page."""
    rows = table.css("tr")
    is_grid = len(rows) > 1 and len(table.css("td, th")) > len(rows)
    return is_grid and len(table.css("table, h1, h2, h3")) == 1


def _cells(table: LexborNode) -> Iterator[list[str]]:
    """A cell that spans rows is repeated in each; one that spans columns leaves blanks."""
    carried: dict[int, tuple[str, int]] = {}  # by column: a text, and the rows that it still fills
    for row in table.css("tr"):
        column = 0
        for cell in row.css("td, th"):
            while column in carried:
                column += 1
            height, width = _span(cell, "rowspan"), _span(cell, "colspan")
            carried |= {column + n: ("" if n else cell.text(), height) for n in range(width)}
            if len(carried) > MOST_COLUMNS:
                raise InputError(f"a table has over {MOST_COLUMNS} columns, which is the limit.")
        yield [carried.get(n, ("",))[0] for n in range(max(carried, default=-1) + 1)]
        carried = {n: (text, left - 1) for n, (text, left) in carried.items() if left > 1}


def _span(cell: LexborNode, attribute: str) -> int:
    given = (cell.attributes.get(attribute) or "").strip()
    return max(int(given), 1) if given.isdecimal() and len(given) < 3 else 1
