"""From SPARQL to a query tree. Each construct is either translated or refused by name."""

import re
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import accumulate, count
from threading import Lock
from typing import Any, NoReturn
from urllib.parse import urldefrag, urljoin

from pyparsing import ParseBaseException, ParseResults
from rdflib import OWL, RDF, RDFS, BNode, URIRef
from rdflib import Variable as RdfVariable
from rdflib.plugins.sparql.parser import parseQuery

from kenner.query.syntax import syntax_error, tokens
from kenner.query.tree import Both, Differ, Edge, Either, Pattern, Query, Term, Values, Variable
from kenner.support.errors import InputError, UnsupportedError

LONGEST, DEEPEST = 20_000, 10  # characters, and brackets within brackets

# What a name in angle brackets may hold though an IRI may not, and a stand-in of equal length.
_HIDE = {ord(mark): 0xF0000 + ord(mark) for mark in ' \t"{}|^`\\'}
_SHOW = {hidden: mark for mark, hidden in _HIDE.items()}
_PREFIXES = {"": "", "rdf": str(RDF), "rdfs": str(RDFS), "owl": str(OWL)}
_CONSTRUCTS = {
    "AskQuery": "ASK",
    "ConstructQuery": "CONSTRUCT",
    "DescribeQuery": "DESCRIBE",
    "datasetClause": "FROM",
    "groupby": "GROUP BY",
    "having": "HAVING",
    "orderby": "ORDER BY",
    "Bind": "BIND",
    "GraphGraphPattern": "GRAPH",
    "OptionalGraphPattern": "OPTIONAL",
    "ServiceGraphPattern": "SERVICE",
    "SubSelect": "a SELECT inside another",
    "PathNegatedPropertySet": "a negated path (!)",
    "Builtin_EXISTS": "FILTER EXISTS",
    "literal": "a literal",
}
_CLAUSES = {"modifier", "projection", "where", "limitoffset", "valuesClause"}
_TOO_LONG = "the query has too many patterns in a row. Split it."
_parsing = Lock()  # the grammar keeps state while it parses


def parse(text: str, prefixes: Mapping[str, str] = _PREFIXES) -> Query:
    if len(text) > LONGEST:
        raise InputError(f"the query has {len(text):,} characters, and the limit is {LONGEST:,}.")
    found, masked = tokens(text), list(text)
    depths = accumulate((token[0] in "{([") - (token[0] in "})]") for token in found)
    if max(depths, default=0) > DEEPEST:
        raise InputError(f"the query nests brackets more than {DEEPEST} deep, which is the limit.")
    for token in found:
        if token["iri"]:
            masked[token.start() : token.end()] = token[0].translate(_HIDE)
    try:
        with _parsing:
            prologue, query = parseQuery("".join(masked))
    except ParseBaseException:
        raise syntax_error(text) from None
    except ValueError as error:
        raise InputError(f"the query is not valid SPARQL: {error}.") from None
    except RecursionError:
        raise InputError(_TOO_LONG) from None
    try:
        return _Translator(prologue, prefixes).query(query)
    except RecursionError:
        raise InputError(_TOO_LONG) from None


def _refuse(construct: str) -> NoReturn:
    raise UnsupportedError(f"{_CONSTRUCTS.get(construct, construct)} is not supported in a query.")


class _Translator:
    def __init__(self, prologue: Any, prefixes: Mapping[str, str]) -> None:
        self._prefixes, self._base, self._fresh = dict(prefixes), "", count()
        for declaration in prologue:
            if declaration.name == "Base":
                self._base = self._name(declaration.iri)
            else:
                self._prefixes[declaration.prefix or ""] = self._name(declaration.iri)

    def query(self, node: Any) -> Query:
        for part in [node.name, *node]:
            if part not in {"SelectQuery", *_CLAUSES}:
                _refuse(part)
        if any(item.var is None for item in node.projection or []):
            _refuse("an expression or aggregate in SELECT")
        where = self._group(node.where)
        if node.valuesClause is not None:
            where = Both(where, self._values(node.valuesClause))
        limit, offset = (getattr(node.limitoffset, name, None) for name in ("limit", "offset"))
        selected = tuple(Variable(str(item.var)) for item in node.projection or [])
        return Query(selected, where, None if limit is None else int(limit), int(offset or 0))

    def _group(self, node: Any) -> Pattern:
        if node.name != "GroupGraphPatternSub":
            _refuse(node.name)
        pattern: Pattern = Values()
        filters = []  # they apply to the whole group, wherever in it they stand
        for part in node.part or []:
            if part.name == "TriplesBlock":
                pattern = reduce(Both, self._triples(part), pattern)
            elif part.name == "GroupOrUnionGraphPattern":
                pattern &= reduce(Either, map(self._group, part.graph))
            elif part.name == "MinusGraphPattern":
                pattern = pattern.minus(self._group(part.graph))
            elif part.name == "InlineData":
                pattern &= self._values(part)
            elif part.name == "Filter":
                filters.append(part.expr)
            else:
                _refuse(part.name)
        return reduce(self._filtered, filters, pattern)

    def _filtered(self, pattern: Pattern, condition: Any) -> Pattern:
        node = _unwrapped(condition)
        kind = getattr(node, "name", None)
        if kind == "Builtin_NOTEXISTS":
            return pattern.unless(self._group(node.graph))
        if kind == "ConditionalAndExpression":
            return reduce(self._filtered, [node.expr, *node.other], pattern)
        if kind == "RelationalExpression" and node.op == "!=":
            return Differ(pattern, *(self._term(_unwrapped(e)) for e in (node.expr, node.other)))
        _refuse(kind if kind in _CONSTRUCTS else "a FILTER other than NOT EXISTS and !=")

    def _triples(self, block: Any) -> Iterator[Pattern]:
        terms = [term for statement in block.triples for term in statement]
        for head, path, tail in zip(terms[::3], terms[1::3], terms[2::3], strict=True):
            yield self._path(self._term(head), path, self._term(tail))

    def _path(self, head: Term, node: Any, tail: Term) -> Pattern:
        if isinstance(node, RdfVariable):
            _refuse("a variable in place of the relation")
        kind = getattr(node, "name", None)
        if kind == "PathAlternative":
            return reduce(Either, (self._path(head, part, tail) for part in node.part))
        if kind == "PathSequence":
            halfway = [Variable(f" {next(self._fresh)}", shown=False) for _ in node.part[1:]]
            return reduce(Both, map(self._path, [head, *halfway], node.part, [*halfway, tail]))
        if kind == "PathEltOrInverse":
            return self._path(tail, node.part, head)
        if kind == "PathElt":
            if node.mod:
                _refuse(f"a path with {node.mod}")
            return self._path(head, node.part, tail)
        return Edge(head, self._name(node), tail)

    def _values(self, node: Any) -> Pattern:
        names = tuple(Variable(str(name)) for name in node.var or [])
        rows = [
            list(row) if isinstance(row, ParseResults | list) else [row] for row in node.value or []
        ]
        if any(len(row) != len(names) for row in rows) or len(set(names)) < len(names):
            raise InputError("VALUES needs distinct variables, and a value for each in every row.")
        return Values(names, tuple(tuple(map(self._name, row)) for row in rows))

    def _term(self, node: Any) -> Term:
        if isinstance(node, RdfVariable):
            return Variable(str(node))
        return Variable(f"_:{node}", shown=False) if isinstance(node, BNode) else self._name(node)

    def _name(self, node: Any) -> str:
        if isinstance(node, URIRef):
            # urljoin drops the empty fragment that ends a namespace.
            path, mark, fragment = str(node).translate(_SHOW).partition("#")
            if self._base and not re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", path):
                path = urljoin(urldefrag(self._base).url, path)
            return path + mark + fragment
        if getattr(node, "name", None) == "pname":
            prefix, local = node.prefix or "", re.sub(r"\\(.)", r"\1", node.localname or "")
            # An undeclared prefix is part of the name, as in concept:city.
            return self._prefixes.get(prefix, f"{prefix}:") + local
        if type(node) is str:
            _refuse(node)
        _refuse(getattr(node, "name", "literal"))


def _unwrapped(node: Any) -> Any:
    """Without the levels of the expression grammar that hold no operator."""
    while getattr(node, "name", "").endswith("Expression") and list(node) == ["expr"]:
        node = node.expr
    return node
