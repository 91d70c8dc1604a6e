"""The process in which Oxigraph works. It has no time limit of its own, so it must be killable.

It reads orders as JSON lines. Each reply is a JSON line, and then `size` bytes.
"""

import faulthandler
import io
import json
import os
import sys
from functools import cache
from itertools import islice
from typing import Any

import pyoxigraph as ox

from kenner.query.syntax import standard_syntax_error, without_service
from kenner.support.errors import InputError, KennerError

Results = ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples
_opened = cache(ox.Store.read_only)


class _Bounded(io.BytesIO):
    def __init__(self, most: int) -> None:
        self.most = most

    def write(self, data: Any) -> int:
        if self.tell() + len(data) > self.most:
            raise InputError(
                f"the result has over {self.most >> 20} MiB, which is the limit. "
                "Fetch it in parts, with LIMIT and OFFSET."
            )
        return super().write(data)


def load(folder: str, statements: str) -> tuple[str | None, bytes]:
    # Unlike `bulk_load`, this keeps the labels of blank nodes.
    ox.Store(folder).bulk_extend(ox.parse(path=statements, lenient=True))
    return None, b""


def serialized(
    table_type: str | None, graph_type: str | None, most_bytes: int, **query: Any
) -> tuple[str | None, bytes]:
    """The media type that suits the query's form, if one is on offer, and the results in it."""
    results, output = _results(**query), _Bounded(most_bytes)
    if isinstance(results, ox.QueryTriples):
        if media_type := graph_type:
            results.serialize(output, ox.RdfFormat.from_media_type(media_type))
    elif media_type := table_type:
        results.serialize(output, ox.QueryResultsFormat.from_media_type(media_type))
    return media_type, output.getvalue()


def first_rows(count: int, longest: int, **query: Any) -> tuple[str | None, bytes]:
    """As JSON. An IRI or a blank node is as N-Triples writes it, and a literal is its `value`."""

    def cell(term: Any) -> Any:
        return {"value": term.value[:longest]} if isinstance(term, ox.Literal) else str(term)

    results = _results(**query)
    if isinstance(results, ox.QueryBoolean):
        return None, json.dumps(bool(results)).encode()
    names = ["head", "relation", "tail"]
    if isinstance(results, ox.QuerySolutions):
        names = [variable.value for variable in results.variables]
    rows = [
        {name: cell(term) for name, term in zip(names, row, strict=True) if term is not None}
        for row in islice(results, count)
    ]
    return None, json.dumps(rows).encode()


def _results(
    folder: str, text: str, prefixes: dict[str, str], default: list[str], named: list[str]
) -> Results:
    dataset: dict[str, Any] = {}
    if default or named:
        dataset["default_graph"] = list(map(ox.NamedNode, default))
        dataset["named_graphs"] = list(map(ox.NamedNode, named))
    try:
        # Oxigraph would send a SERVICE's request, so its own parser must show that there is none.
        if (harmless := without_service(text)) != text:
            ox.Store().query(harmless, prefixes=prefixes)
        return _opened(folder).query(text, prefixes=prefixes, **dataset)
    except SyntaxError:
        raise standard_syntax_error(text, prefixes) from None


def main() -> None:
    work: dict[str, Any] = {one.__name__: one for one in (load, serialized, first_rows)}
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for line in sys.stdin.buffer:
        kind, seconds, arguments = json.loads(line)
        if seconds is not None:  # in case the parent is killed, and so cannot end the query
            faulthandler.dump_traceback_later(seconds + 1, exit=True, file=nowhere)
        try:
            media_type, content = work[kind](**arguments)
            reply = {"media_type": media_type, "size": len(content)}
        except KennerError as error:
            reply, content = {"error": str(error)}, b""
        except (OSError, RuntimeError, ValueError) as error:
            reply, content = {"error": f"the query failed: {error}."}, b""
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.buffer.writelines([json.dumps(reply).encode(), b"\n", content])
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
