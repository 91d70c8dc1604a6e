"""A PDF, as passages by page and as the rows of its ruled tables."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

import pdfplumber
import pypdfium2  # type: ignore[import-untyped]
from pdfplumber.utils.exceptions import MalformedPDFException, PdfminerException

from kenner.io.readers.content import read_bytes
from kenner.language.indexing.chunks import Chunk, passages
from kenner.language.indexing.ruled_tables import Table, tables_on
from kenner.language.indexing.tables import row_segments
from kenner.support.errors import InputError
from kenner.support.progress import notify

_MOST_PAGES = 10_000
_MOST_PATHS = 10_000  # a page with more is a drawing, and would take minutes to search
_MARGIN = 0.2  # of a page's height, within which a table may be cut off or go on


def read_pdf(path: Path, name: str) -> Iterator[Chunk]:
    data = read_bytes(path)
    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            if len(document) > _MOST_PAGES:
                raise InputError(f"it has over {_MOST_PAGES:,} pages, the limit. Split it.")
            pages, ruled = [], []
            for number, page in enumerate(document, 1):
                pages.append(page.get_textpage().get_text_range())
                if _may_have_rules(page):
                    ruled.append(number)
    except pypdfium2.PdfiumError as error:
        raise InputError(f"it is damaged, locked or not a PDF ({error})") from None
    if not (written := sum(bool(text.strip()) for text in pages)):
        raise InputError("it holds no text. If it is a scan, run text recognition on it first.")
    if written < len(pages):
        notify(f"{path}: pages without text, which may be scans: {len(pages) - written:,}.")
    for number, text in enumerate(pages, 1):
        # PDFium marks the hyphen of a word that runs over a line's end.
        yield from passages([re.sub("[\x02\ufffe]", "", text)], name, place=f"page {number}")
    try:
        tables = _tables(data, ruled) if ruled else []
    except (MalformedPDFException, PdfminerException):
        notify(f"{path}: its layout cannot be read, so its tables count only as text.")
        return
    for number, parts in enumerate(tables, 1):
        (_, header), *lines = ((f"page {page}", row) for page, own in parts for row in own.rows)
        yield from row_segments(header, lines, parts[0][1].caption, name, number)


def _may_have_rules(page: pypdfium2.PdfPage) -> bool:
    """PDFium is many times as fast as pdfplumber, so it picks the pages to search."""
    paths = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_PATH])
    return 0 < sum(1 for _ in islice(paths, _MOST_PATHS)) < _MOST_PATHS


def _tables(data: bytes, numbers: Sequence[int]) -> list[list[tuple[int, Table]]]:
    """Each as its parts with their pages, since a count must not stop at the end of a page."""
    tables: list[list[tuple[int, Table]]] = []
    with pdfplumber.open(io.BytesIO(data), pages=list(numbers)) as document:
        for page in document.pages:
            for table in tables_on(page):
                if tables and _goes_on(*tables[-1][-1], table, page):
                    tables[-1].append((page.page_number, table))
                else:
                    tables.append([(page.page_number, table)])
            page.close()
    return tables


def _goes_on(last_page: int, last: Table, table: Table, page: pdfplumber.page.Page) -> bool:
    is_next = page.page_number == last_page + 1 and len(table.rows[0]) == len(last.rows[0])
    is_at_break = last.box[3] > (1 - _MARGIN) * page.height and table.box[1] < _MARGIN * page.height
    is_new = table.is_captioned and not re.search(r"(?i)\bcont(inued|d|\.)", table.caption)
    return is_next and is_at_break and not is_new
