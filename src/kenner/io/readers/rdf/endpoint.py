"""Reading all statements of a SPARQL endpoint, which may cut any reply short and not say so."""

import base64
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from pyoxigraph import Literal, QueryResultsFormat, QuerySolutions, Triple, parse_query_results

from kenner.io.readers.addresses import Address
from kenner.io.readers.part import Part, counted
from kenner.io.readers.rdf.facts import read_quads
from kenner.support.errors import DatabaseError

_PAGE = 100_000
_MOST_STATEMENTS = 100_000_000
_MOST_BYTES = 1 << 30  # of one reply
_WAIT_SECONDS = 300
_ACCEPTED = "application/sparql-results+json, application/sparql-results+xml;q=0.9"
_DEFAULT_GRAPH = "?s ?p ?o"
_ALL_GRAPHS = "{ ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } }"
_HAS_BLANK = "(isBlank(?s) || isBlank(?o))"
_BAD_REQUEST, _SERVER_FAULT = 400, 500


def read_endpoint(address: Address) -> Part:
    endpoint, notices = _Endpoint(address), []
    graphs = _ALL_GRAPHS if endpoint.has_named_graphs() else _DEFAULT_GRAPH
    statements = _paged(endpoint, f"{graphs} FILTER(!{_HAS_BLANK})")
    # The label of a blank node holds only within one reply, so they cannot be read in pages.
    with_blanks = f"{graphs} FILTER{_HAS_BLANK}"
    if size := endpoint.count(with_blanks):
        found = endpoint.statements(_select(with_blanks))
        if len(found) >= size:
            statements += found
        else:
            notices.append(
                f"{address}: {counted(size, 'statement')} with blank nodes set aside, because the "
                "endpoint does not give them in one reply. To keep them, read a dump."
            )
    part = read_quads(statements, str(address), "SPARQL endpoint")
    part.notices += notices
    return part


def _select(pattern: str) -> str:
    return f"SELECT DISTINCT ?s ?p ?o WHERE {{ {pattern} }}"


def _paged(endpoint: "_Endpoint", pattern: str) -> list[Triple]:
    """Unsorted pages are quick, and nearly always consistent. The count shows if they were not."""
    size, found = endpoint.count(pattern), dict[Triple, None]()
    # Virtuoso refuses an offset beside ORDER BY, but takes it around one.
    in_order = f"SELECT ?s ?p ?o WHERE {{ {{ {_select(pattern)} ORDER BY ?s ?p ?o }} }}"
    for query in (_select(pattern), in_order):
        offset = 0
        while offset < size and len(found) < size:
            if not (page := endpoint.statements(f"{query} LIMIT {_PAGE} OFFSET {offset}")):
                break
            found |= dict.fromkeys(page)
            offset += len(page)
    if len(found) < size:
        raise DatabaseError(
            f"{endpoint.address} counts {size:,} statements, but gave only {len(found):,}. "
            "Try again when nothing writes to it, or read a dump."
        )
    return list(found)


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """Nothing is contacted but the address that the user gave."""


class _RefusedError(DatabaseError):
    """A query that the endpoint does not take."""


class _Endpoint:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._headers = {"Accept": _ACCEPTED, "User-Agent": "kenner"}
        try:
            parts = urlsplit(address.url)
            is_valid = parts.hostname and parts.port != 0 and "@" not in parts.path + parts.fragment
        except ValueError:
            is_valid = False
        if not is_valid:
            raise DatabaseError(
                "this endpoint's URL is not valid. Check its host and port, and percent-encode any "
                "@ / ? or # in its password, as %40 %2F %3F %23."
            )
        user, _, host = parts.netloc.rpartition("@")
        if user:
            login = base64.b64encode(unquote(user if ":" in user else f"{user}:").encode())
            self._headers["Authorization"] = f"Basic {login.decode()}"
        self._url = parts._replace(netloc=host).geturl()

    def has_named_graphs(self) -> bool:
        try:
            return bool(self._rows("SELECT ?g WHERE { GRAPH ?g { ?s ?p ?o } } LIMIT 1", "g"))
        except _RefusedError:  # as a store of triples alone does
            return False

    def count(self, pattern: str) -> int:
        match self._rows(f"SELECT (COUNT(*) AS ?n) WHERE {{ {{ {_select(pattern)} }} }}", "n"):
            case [(Literal() as number,)] if number.value.isdecimal() and len(number.value) < 20:
                size = int(number.value)
            case _:
                raise self._no_endpoint("its reply holds no count")
        if size > _MOST_STATEMENTS:
            raise DatabaseError(
                f"{self.address} holds {size:,} statements, and the limit is "
                f"{_MOST_STATEMENTS:,}. Export the part that you need with a CONSTRUCT query."
            )
        return size

    def statements(self, query: str) -> list[Triple]:
        rows = self._rows(query, "s", "p", "o")
        try:
            return [Triple(*row) for row in rows]
        except TypeError:
            raise self._no_endpoint("its reply holds no statements") from None

    def _rows(self, query: str, *variables: str) -> list[tuple[Any, ...]]:
        reply, media_type = self._reply(query)
        if (form := QueryResultsFormat.from_media_type(media_type)) is None:
            raise self._no_endpoint(f"it replies with {media_type:.60}")
        try:
            rows = parse_query_results(reply, form)
            if not isinstance(rows, QuerySolutions):
                raise self._no_endpoint("its reply holds no rows")
            return [tuple(row[name] for name in variables) for row in rows]
        except SyntaxError as error:
            raise DatabaseError(
                f"{self.address}: a reply is cut off or not valid ({error.msg:.200}). "
                "Try again, or read a dump."
            ) from None

    def _reply(self, query: str) -> tuple[bytes, str]:
        request = Request(self._url, urlencode({"query": query}).encode(), self._headers)
        try:
            with build_opener(_NoRedirects).open(request, timeout=_WAIT_SECONDS) as reply:
                body, media_type = reply.read(_MOST_BYTES + 1), reply.headers.get_content_type()
        except HTTPError as error:
            with error:
                raise self._refusal(error) from None
        except (OSError, HTTPException, ValueError) as error:
            # Only an OSError's text is sure not to quote the URL.
            reason = getattr(error, "reason", error) if isinstance(error, OSError) else "bad HTTP"
            raise DatabaseError(f"{self.address} cannot be reached: {reason}.") from None
        if len(body) > _MOST_BYTES:
            raise DatabaseError(
                f"{self.address}: a reply is past the limit, {_MOST_BYTES >> 30} GiB. Read a dump."
            )
        return body, media_type

    def _refusal(self, error: HTTPError) -> DatabaseError:
        said = f"{self.address} answered with HTTP status {error.code}"
        if error.code < _BAD_REQUEST:
            target = error.headers.get("Location", "another address").partition("?")[0]
            return DatabaseError(
                f"{said}, and points to {target:.200}. If you trust it, give that."
            )
        kind = _RefusedError if error.code in (_BAD_REQUEST, _SERVER_FAULT) else DatabaseError
        return kind(
            f"{said}. Check the password and that this is the URL of a SPARQL query service. "
            "If it is a file, download it first."
        )

    def _no_endpoint(self, why: str) -> DatabaseError:
        return DatabaseError(
            f"{self.address} is no SPARQL endpoint: {why}. If it is a file, download it first."
        )
