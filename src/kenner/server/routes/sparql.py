"""Queries: the page's, and the query operation of the SPARQL 1.1 protocol."""

from typing import Any, Literal
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from mimeparse import best_match
from pydantic import BaseModel, Field
from starlette.datastructures import MultiDict

from kenner.api.querying import as_results, completions
from kenner.server import limits, schemas
from kenner.server.limits import Refusal
from kenner.server.notices import collecting, with_notices
from kenner.server.routes import Space
from kenner.server.workspace import Workspace
from kenner.support.errors import InputError

_COMPLETIONS = 8
_FORM, _DIRECT = "application/x-www-form-urlencoded", "application/sparql-query"
_RESULTS = "application/sparql-results+"
# What SELECT and ASK come as, and CONSTRUCT and DESCRIBE. Of equally welcome ones, the last wins.
_TABLE_TYPES = ["text/tab-separated-values", "text/csv", "application/xml", "application/json"]
_TABLE_TYPES += [f"{_RESULTS}xml", f"{_RESULTS}json"]
_GRAPH_TYPES = ["application/xml", "application/json", "application/ld+json", "application/rdf+xml"]
_GRAPH_TYPES += ["application/n-triples", "text/turtle"]

_RESPONSES: dict[int | str, Any] = {200: {"content": {t: {} for t in _TABLE_TYPES + _GRAPH_TYPES}}}
_TEXT = {"schema": {"type": "string"}}
_LEAST = {"name": "min_probability", "in": "query", "schema": {"type": "number"}}
_QUERY = {"parameters": [{"name": "query", "in": "query", "required": True, **_TEXT}, _LEAST]}
_FIELDS = {"schema": {"type": "object", "properties": {"query": {"type": "string"}}}}
_BODY = {"parameters": [_LEAST], "requestBody": {"content": {_DIRECT: _TEXT, _FORM: _FIELDS}}}


class QueryRequest(schemas.Request):
    query: str
    top: schemas.Top | None = Field(None, description="By default the query's LIMIT, or 50.")
    known: bool = Field(True, description="Whether to list the stored answers too.")


class Edge(schemas.Fact):
    stored: bool
    verdict: schemas.Verdict | None = Field(description="Of a decision that is not yet applied.")


class QueryAnswer(schemas.Answer):
    bindings: dict[str, str | None]
    labels: dict[str, str | None]
    edges: list[Edge]


class QueryResult(schemas.Noticed):
    answers: list[QueryAnswer]
    stored: int = Field(description="How many stored answers there are in all.")
    labels: schemas.Labels


class Completion(BaseModel):
    id: str
    label: str
    types: list[str]
    facts: int
    term: str = Field(description="How a query of the page names it.")


router = APIRouter(tags=["queries"])


@router.post("/api/query", response_model=QueryResult)
async def query(asked: QueryRequest, space: Space) -> Any:
    """The stored answers to SPARQL and then the likely ones, as `kenner query`."""

    def answer() -> dict[str, Any]:
        return space.queries.explained(
            *space.reviewed(),
            asked.query,
            top=asked.top,
            known=asked.known,
            most=limits.ROWS,
            seconds=limits.QUERY_SECONDS,
        )

    return await space.slow.run(with_notices, answer)


@router.get("/api/query/names", response_model=list[Completion])
def query_names(
    space: Space, kind: Literal["entity", "relation", "type"], text: schemas.Name = ""
) -> Any:
    """The best ways to complete a name in a query."""
    return completions(space.current.browser, text, kind, _COMPLETIONS)


@router.get("/sparql", response_class=Response, responses=_RESPONSES, openapi_extra=_QUERY)
async def query_by_get(request: Request, space: Space) -> Response:
    """Standard SPARQL over the stored facts. `min_probability` adds the predicted answers."""
    return await _answer(request, space, [])


@router.post("/sparql", response_class=Response, responses=_RESPONSES, openapi_extra=_BODY)
async def query_by_post(request: Request, space: Space) -> Response:
    """As by GET, with the query in a form or as the body."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in (_FORM, _DIRECT):
        raise Refusal(415, f"send the query as {_DIRECT} or {_FORM}. Updates are not supported.")
    try:
        body = (await request.body()).decode()
        pairs = parse_qsl(body, errors="strict") if kind == _FORM else [("query", body)]
    except UnicodeError:
        raise InputError("the query must be UTF-8.") from None
    return await _answer(request, space, pairs)


async def _answer(request: Request, space: Workspace, body: list[tuple[str, str]]) -> Response:
    given = MultiDict([pair for pair in request.query_params.multi_items() + body if pair[1]])
    if "update" in given:
        raise InputError("updates are not supported: this endpoint only reads.")
    if len(given.getlist("query")) != 1:
        raise InputError("give exactly one `query` parameter.")
    accept = request.headers.get("accept") or "*/*"
    try:
        offers = [best_match(types, accept) or None for types in (_TABLE_TYPES, _GRAPH_TYPES)]
    except ValueError:
        raise InputError("the Accept header is not a list of media types.") from None
    work = _probable if "min_probability" in given else _stored
    media_type, content = await space.endpoint.run(work, space, given, *offers)
    if media_type is None:
        tables, graphs = (", ".join(types[::-1]) for types in (_TABLE_TYPES, _GRAPH_TYPES))
        raise Refusal(406, f"SELECT and ASK come as {tables}; CONSTRUCT and DESCRIBE as {graphs}.")
    return Response(content, media_type=media_type, headers={"vary": "accept"})


def _stored(
    space: Workspace, given: Any, table_type: str | None, graph_type: str | None
) -> tuple[str | None, bytes]:
    space.refresh()
    store = space.queries.store(space.current.model.graph)
    dataset = given.getlist("default-graph-uri"), given.getlist("named-graph-uri")
    return store.serialized(given["query"], limits.QUERY_SECONDS, table_type, graph_type, *dataset)


def _probable(
    space: Workspace, given: Any, table_type: str | None, graph_type: str | None
) -> tuple[str | None, bytes]:
    if "default-graph-uri" in given or "named-graph-uri" in given:
        raise InputError("predictions are made for the default graph only. Name no other.")
    try:
        least = float(given["min_probability"])
    except ValueError:
        raise InputError("min_probability must be a number, such as 0.8.") from None
    if table_type is None:
        return None, b""
    with collecting():
        variables, rows = space.queries.probable(
            *space.reviewed(),
            given["query"],
            least=least,
            most=limits.SPARQL_ROWS + 1,
            seconds=limits.QUERY_SECONDS,
        )
    if rows.height > limits.SPARQL_ROWS:
        raise InputError(
            f"with predictions a result may have {limits.SPARQL_ROWS:,} rows at most. "
            "Fetch it in parts, with LIMIT and OFFSET."
        )
    return table_type, as_results(variables, rows, table_type)
