"""From a path to its bytes, and from those to checked text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any
from xml.parsers import expat

from kenner.io.readers.limits import check_unpacked_size, check_xml_entities
from kenner.support.errors import InputError
from kenner.support.progress import notify

# By signature. That of bzip2 includes its first block's, since a name may start with "BZh".
_PACKINGS: dict[str, tuple[bytes, Callable[..., Any]]] = {
    "a gzip file": (rb"\x1f\x8b", gzip.open),
    "a bzip2 file": (rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", bz2.open),
    "an xz file": (rb"\xfd7zXZ\x00", lzma.open),
}
_UNPACKING_ERRORS = (EOFError, OSError, zlib.error, lzma.LZMAError)
_CHUNK_BYTES = 1 << 22


def read_bytes(path: Path) -> bytes:
    """The content, out of gzip, bzip2 or xz. Libraries get bytes, never a path to expand."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        remedy = "Download it first" if path.parts[0].endswith(":") else "Check the path"
        raise InputError(f"{path}: there is no such file or folder. {remedy}.") from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be opened: {error.strerror}. Check the path and its permissions."
        ) from None
    return _unpacked(data, str(path), len(data))


def zip_members(data: bytes, name: str) -> dict[str, bytes]:
    """The content of each file in a zip archive, by its path there. Hidden files are left out."""
    members: dict[str, bytes] = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = [member for member in archive.infolist() if _is_content(member)]
            check_unpacked_size(sum(member.file_size for member in files), len(data), name)
            size = 0
            for member in files:
                with archive.open(member) as stream:
                    content = b"".join(_chunks(stream, name, len(data), size))
                members[member.filename] = _unpacked(content, name, len(data), size)
                size += len(members[member.filename])
    except RuntimeError:  # also NotImplementedError
        raise InputError(
            f"{name} has a password, or is packed in an unusual way. Unpack it and read the result."
        ) from None
    except (zipfile.BadZipFile, ValueError, *_UNPACKING_ERRORS) as error:
        raise damaged(name, "a zip file", error) from None
    return members


def to_utf8(data: bytes, name: str, encoding: str | None = None) -> tuple[bytes, list[str]]:
    """Text in the given or detected encoding as UTF-8, and a notice if it was another."""
    import chardet

    found = (
        encoding
        or chardet.detect(
            data,
            encoding_era=chardet.EncodingEra.MODERN_WEB,  # else a Danish ø is taken for Esperanto
            max_bytes=len(data) + 1,
            compat_names=False,
        )["encoding"]
        or "utf-8"  # chardet names none for text with many control characters
    )
    try:
        text = data if found == "ascii" and not encoding else data.decode(found).encode()
    except UnicodeError as error:
        start = getattr(error, "start", 0)
        line = data[:start].decode(found, "replace").count("\n") + 1
        raise InputError(
            f"{name}, line {line}: this is not {found} text. Mend the line, name the file's "
            "encoding with --encoding or, if it is binary, its format with --format."
        ) from None
    notice = f"{name} was read as {found}. If names look wrong, pass --encoding."
    is_notable = not encoding and found != "utf-8-sig" and text != data
    return text.removeprefix(codecs.BOM_UTF8), [notice] * is_notable


def decode(data: bytes, name: str) -> str:
    """For formats that allow only UTF-8, with or without a byte-order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_text(name, error.object.count(b"\n", 0, error.start) + 1) from None


def plain_bytes(data: bytes, name: str, encoding: str | None = None) -> tuple[bytes, list[str]]:
    """As `to_utf8`, with every line ending in a line feed."""
    text, notices = to_utf8(data, name, encoding)
    if b"\0" in text:
        raise _not_text(name, text.count(b"\n", 0, text.index(b"\0")) + 1)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text, notices


def plain_text(data: bytes, name: str, encoding: str | None = None) -> str:
    """As `plain_bytes`, for callers that keep no notices."""
    text, notices = plain_bytes(data, name, encoding)
    for notice in notices:
        notify(notice)
    return text.decode()


def check_xml(data: bytes, name: str) -> None:
    """The RDF/XML parser takes a file that is cut off between elements for a whole one."""
    decode(data, name)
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


def _unpacked(data: bytes, name: str, packed_size: int, earlier: int = 0) -> bytes:
    """`earlier` counts the bytes that the same file has already given."""
    for what, (signature, opened) in _PACKINGS.items():
        if re.match(signature, data):
            try:
                with opened(io.BytesIO(data)) as stream:
                    unpacked = io.BytesIO()
                    unpacked.writelines(_chunks(stream, name, packed_size, earlier))
                    return unpacked.getvalue()
            except _UNPACKING_ERRORS as error:
                raise damaged(name, what, f"within its {len(data):,} bytes: {error}") from None
    return data


def _chunks(stream: Any, name: str, packed_size: int, size: int) -> Iterator[bytes]:
    while chunk := stream.read(_CHUNK_BYTES):
        size += len(chunk)
        check_unpacked_size(size, packed_size, name)
        yield chunk


def _is_content(member: zipfile.ZipInfo) -> bool:
    parts = PurePosixPath(member.filename).parts
    return not member.is_dir() and not any(part.startswith((".", "__MACOSX")) for part in parts)
