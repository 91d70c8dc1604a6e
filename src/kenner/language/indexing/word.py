"""Word documents, by way of HTML."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.parsers.expat import ExpatError

import mammoth  # type: ignore[import-untyped]
from selectolax.lexbor import LexborHTMLParser

from kenner.io.readers.content import read_bytes
from kenner.io.readers.limits import check_unpacked_size, check_xml_entities
from kenner.language.indexing.chunks import Chunk
from kenner.language.indexing.prose import page_chunks
from kenner.support.errors import InputError

_STYLES = """
p[style-name='Title'] => h1.title:fresh
p[style-name^='toc'] => !
"""
_NOTE_MARKS = "a[href^='#footnote'], a[href^='#endnote']"
_DAMAGE = (zipfile.BadZipFile, ExpatError, OSError, LookupError, ValueError, AttributeError)


def read_word(path: Path, name: str) -> Iterator[Chunk]:
    """With tracked changes accepted, and without comments, pictures, headers and footers."""
    page = LexborHTMLParser(_as_html(read_bytes(path), str(path)))
    for mark in page.css(_NOTE_MARKS):
        mark.decompose()
    # Word's top headings are those of sections, unless there is only one.
    tops = page.css("h1.title") or page.css("h1")
    is_titled = len(tops) == 1 or page.css_first("h1.title") is not None
    return page_chunks(page, name, tops[0].text() if is_titled else name)


def _as_html(data: bytes, name: str) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = [own for own in archive.infolist() if own.filename.endswith((".xml", ".rels"))]
            check_unpacked_size(sum(part.file_size for part in parts), len(data), name)
            for part in parts:
                check_xml_entities(archive.read(part), name)
        found = mammoth.convert_to_html(
            io.BytesIO(data),
            style_map=_STYLES,
            include_embedded_style_map=False,
            convert_image=lambda _: [],
        )
    except InputError:
        raise
    except (*_DAMAGE, RuntimeError, zlib.error):
        raise InputError("it is damaged, has a password, or is no .docx file.") from None
    return str(found.value)
