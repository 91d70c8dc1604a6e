"""From a path to its bytes, and from those to checked text."""

import gzip
import io
import zlib
from pathlib import Path
from xml.parsers import expat

from kenner.io.readers.limits import check_unpacked_size, check_xml_entities
from kenner.support.errors import InputError

_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 22


def read_bytes(path: Path) -> bytes:
    """The content, unpacked if it is gzipped. Libraries get bytes, never a path to expand."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        remedy = "Download it first" if path.parts[0].endswith(":") else "Check the path"
        raise InputError(f"{path}: there is no such file or folder. {remedy}.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be opened: {error.strerror}. Check the path and its permissions."
        ) from None
    return _unpacked(data, str(path)) if data.startswith(_GZIP_MAGIC) else data


def decode(data: bytes, name: str) -> str:
    """UTF-8, with or without a byte-order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_text(name, error.object.count(b"\n", 0, error.start) + 1) from None


def plain_text(data: bytes, name: str) -> str:
    """As `decode`, with every line ending in a line feed."""
    text = decode(data, name)
    if "\0" in text:
        raise _not_text(name, text.count("\n", 0, text.index("\0")) + 1)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def check_xml(data: bytes, name: str) -> None:
    """The RDF/XML parser takes a file that is cut off between elements for a whole one."""
    plain_text(data, name)
    check_xml_entities(data, name)
    try:
        expat.ParserCreate("utf-8", namespace_separator=" ").Parse(data, True)
    except expat.ExpatError as error:
        raise InputError(
            f"{name}, line {error.lineno}, column {error.offset + 1}: this XML is cut off or not "
            f"well formed ({expat.ErrorString(error.code)}). Mend it there, or export it again."
        ) from None


def _not_text(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8 "
        '(in Excel: "CSV UTF-8") or, if it is binary, name its format with --format.'
    )


def damaged(name: str, what: str, cause: object) -> InputError:
    reason = str(cause).strip().partition("\n")[0]
    return InputError(
        f"{name} is cut off, damaged or not {what} ({reason}). "
        "Copy or export it again, or name its real format with --format."
    )


def _unpacked(packed: bytes, name: str) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(packed)) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                unpacked.write(chunk)
                check_unpacked_size(unpacked.tell(), len(packed), name)
    except (EOFError, OSError, zlib.error) as error:
        raise damaged(name, "a gzip file", f"within its {len(packed):,} bytes: {error}") from None
    return unpacked.getvalue()
