"""The query operation of the SPARQL 1.1 protocol, with results as JSON or XML."""

from typing import Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from pyoxigraph import NamedNode
from rdflib import BNode, Literal, URIRef, Variable
from rdflib.query import Result

from kenner.server import limits
from kenner.server.limits import Refusal
from kenner.server.notices import collecting
from kenner.server.routes import Space
from kenner.server.workspace import Workspace
from kenner.support.errors import InputError, UnknownNameError

router = APIRouter(tags=["SPARQL"])

_FORM, _DIRECT = "application/x-www-form-urlencoded", "application/sparql-query"
_RESULTS = "application/sparql-results+"
_TEXT = {"schema": {"type": "string"}}
_RESPONSES: dict[int | str, Any] = {200: {"content": {f"{_RESULTS}json": {}, f"{_RESULTS}xml": {}}}}
_QUERY = {"parameters": [{"name": "query", "in": "query", "required": True, **_TEXT}]}
_FIELDS = {"schema": {"type": "object", "properties": {"query": {"type": "string"}}}}
_BODY = {"requestBody": {"content": {_DIRECT: _TEXT, _FORM: _FIELDS}}}


@router.get("/sparql", response_class=Response, responses=_RESPONSES, openapi_extra=_QUERY)
async def query_by_get(request: Request, space: Space) -> Response:
    """Each row also binds `probability` and `known`. `predicted=false` gives stored rows only."""
    return await _answer(request, space, [])


@router.post("/sparql", response_class=Response, responses=_RESPONSES, openapi_extra=_BODY)
async def query_by_post(request: Request, space: Space) -> Response:
    """As by GET, with the query in a form or as the body."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in (_FORM, _DIRECT):
        raise Refusal(415, f"send the query as {_DIRECT} or {_FORM}. Updates are not supported.")
    body = (await request.body()).decode(errors="replace")
    return await _answer(request, space, parse_qsl(body) if kind == _FORM else [("query", body)])


async def _answer(request: Request, space: Workspace, body: list[tuple[str, str]]) -> Response:
    pairs = [*request.query_params.multi_items(), *body]
    given = dict(pairs)
    for name in ("update", "default-graph-uri", "named-graph-uri"):
        if given.get(name):
            raise InputError(f"{name} is not supported: this endpoint only reads its one graph.")
    if [name for name, _ in pairs].count("query") != 1:
        raise InputError("give exactly one `query` parameter.")
    if (predicted := given.get("predicted", "true")) not in ("true", "false"):
        raise InputError("`predicted` must be true or false.")
    form = _format(request.headers.get("accept") or "*/*")
    try:
        content = await space.slow.run(_results, space, given["query"], predicted == "true", form)
    except UnknownNameError as error:
        raise InputError(str(error)) from None  # to a client, a 404 means a wrong address
    return Response(content, media_type=_RESULTS + form, headers={"vary": "accept"})


def _format(accept: str) -> str:
    if "json" in accept or ("*/*" in accept and f"{_RESULTS}xml" not in accept):
        return "json"
    if "xml" in accept:
        return "xml"
    raise Refusal(406, f"results come as {_RESULTS}json or {_RESULTS}xml.")


def _results(space: Workspace, text: str, predicted: bool, form: str) -> bytes | None:
    with collecting():
        names, rows = space.review.select(
            space.current.model, text, limits.SPARQL_ROWS + 1, predicted, limits.QUERY_SECONDS
        )
    if len(rows) > limits.SPARQL_ROWS:
        raise InputError(
            f"the result has over {limits.SPARQL_ROWS:,} rows, which is the limit. "
            "Fetch it in parts, with LIMIT and OFFSET."
        )
    added = {column: _unused(column, names) for column in ("probability", "known")}
    result = Result("SELECT")
    result.vars = [Variable(name) for name in (*names, *added.values())]
    result.bindings = [
        {Variable(n): _term(row["bindings"][n]) for n in names if row["bindings"][n] is not None}
        | {
            Variable(n): Literal(row[column])
            for column, n in added.items()
            if row[column] is not None
        }
        for row in rows
    ]
    return result.serialize(format=form)


def _unused(name: str, taken: list[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _term(name: str) -> Any:
    """An id that is no IRI is a literal."""
    if name.startswith("_:"):
        return BNode(name[2:])
    try:
        return URIRef(NamedNode(name).value)
    except ValueError:
        return Literal(name)
