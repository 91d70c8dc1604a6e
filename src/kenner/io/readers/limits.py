"""Limits that stop a small file from filling the memory. All lie well above real use."""

import re
from collections import Counter

import numpy as np

from kenner.support.errors import InputError

ALWAYS_ALLOWED_BYTES = 64 << 20
MAX_EXPANSION = 200  # N-Triples, the most repetitive of the formats, packs about 10 to 50 times
MAX_ENTITY_BYTES = 64 << 10
MAX_ENTITY_EXPANSION = 20
MAX_JSON_DEPTH = 100

_ENTITY = re.compile(rb"""<!ENTITY\s*%?\s*([^\s"']+)\s*(?:"([^"]*)"|'([^']*)'|(SYSTEM|PUBLIC))""")
_REFERENCE = re.compile(rb"&([^\s&;]+);")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"\n'))


def check_unpacked_size(unpacked: int, packed: int, name: str) -> None:
    if unpacked > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{name} unpacks to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If you trust it, unpack it yourself (save a workbook as CSV) and read the result."
        )


def check_xml_entities(data: bytes, name: str) -> None:
    """Refuse entities that point outside the file or that blow it up, without expanding any."""
    sizes: dict[bytes, int] = {}
    for declaration in _ENTITY.finditer(data):
        entity, double_quoted, single_quoted, external = declaration.groups()
        value = double_quoted or single_quoted or b""
        size = len(value) + sum(sizes.get(used, 0) for used in _REFERENCE.findall(value))
        if external or size > MAX_ENTITY_BYTES:
            line = data.count(b"\n", 0, declaration.start()) + 1
            fault = (
                "is external, and kenner opens no other file or address"
                if external
                else f"expands to more than the limit of {MAX_ENTITY_BYTES:,} bytes"
            )
            raise InputError(
                f"{name}, line {line}: the XML entity {entity.decode(errors='replace')!r} {fault}. "
                "Remove it, or write its text in its place."
            )
        sizes[entity] = max(size, sizes.get(entity, 0))
    uses = Counter(found[1] for found in _REFERENCE.finditer(data)) if sizes else Counter()
    added = sum(size * uses[entity] for entity, size in sizes.items())
    if added > max(ALWAYS_ALLOWED_BYTES, MAX_ENTITY_EXPANSION * len(data)):
        raise InputError(
            f"{name}: its XML entities expand to more than {MAX_ENTITY_EXPANSION} times the "
            "file's size, which is the limit. Export it again without entities."
        )


def check_json_depth(data: bytes, name: str) -> None:
    plain = data.replace(b"\\\\", b"").replace(b'\\"', b"")  # without escapes
    marks = np.frombuffer(plain.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
    marks = marks[~np.logical_xor.accumulate(marks == ord('"'))]  # those outside strings
    steps = np.isin(marks, list(b"[{")).astype(np.int8) - np.isin(marks, list(b"]}"))
    too_deep = np.cumsum(steps, dtype=np.int32) > MAX_JSON_DEPTH
    if too_deep.any():
        line = np.count_nonzero(marks[: too_deep.argmax()] == ord("\n")) + 1
        raise InputError(
            f"{name}, line {line}: JSON is nested more than {MAX_JSON_DEPTH} levels deep, "
            "which is the limit. Export it in a flattened form."
        )
