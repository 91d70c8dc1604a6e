"""A graph's names as standard SPARQL sees them: IRIs, of which an unknown one matches nothing."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from urllib.parse import unquote

import numpy as np
import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.graph.spelling import OWN_BASE, OWN_RESULT, RDF_TYPE, expanded_name
from kenner.io.writers.graph_rdf import terms
from kenner.io.writers.rdf import named
from kenner.query import tree
from kenner.query.syntax import prefixed, tokens
from kenner.support.errors import UnsupportedError

PREFIXES = {"": OWN_BASE, "kenner": OWN_RESULT}
PREFIXES |= {name: expanded_name(f"{name}:") for name in ("rdf", "rdfs", "owl", "skos", "xsd")}


def written(name: str) -> str | None:
    """How a query names an id. It cannot name a blank node."""
    if name.startswith("_:"):
        return None
    term = str(named(name, OWN_BASE))
    return prefixed(name) if term.startswith(f"<{OWN_BASE}") and term != f"<{name}>" else term


def _ids(names: Names, iris: list[str]) -> dict[str, str]:
    """By IRI, for those that are known."""
    return {named(one, OWN_BASE).value: one for one in names.ids[_candidates(names, iris)]}


def _id(names: Names, iri: str) -> str | None:
    return _ids(names, [iri]).get(iri)


def _candidates(names: Names, iris: list[str]) -> np.ndarray:
    """The numbers of the ids that may have become these IRIs or blank nodes."""
    spellings = [*iris, *(unquote(iri.removeprefix(OWN_BASE)) for iri in iris)]
    hexes = (re.fullmatch("_:hex_((?:[0-9a-f]{2})+)", iri) for iri in iris)
    spellings += [f"_:{bytes.fromhex(one[1]).decode(errors='replace')}" for one in hexes if one]
    numbers = names.numbers(pl.Series(spellings, dtype=pl.String))
    return numbers[numbers >= 0]


def names_of(graph: Graph, wanted: Collection[str]) -> dict[str, tuple[str, str | None]]:
    """The id and any label of each IRI or blank node, which is given as N-Triples writes it."""
    found: dict[str, tuple[str, str | None]] = {one: (one.strip("<>"), None) for one in wanted}
    iris = [iri for iri, _ in found.values()]
    for names in (graph.types, graph.relations, graph.entities):
        numbers = _candidates(names, iris)
        table = pl.DataFrame({"id": names.ids[numbers], "label": names.shown[numbers]})
        found |= {
            t: row for t, row in zip(terms(table["id"]), table.rows(), strict=True) if t in found
        }
    return found


def unknown_names(graph: Graph, text: str) -> list[str]:
    """Of the names that a query writes as `:name` or in full, those that the graph lacks."""
    found = tokens(text, standard=True)
    words, iris = [token[0].upper() for token in found], {}
    if "BASE" in words or ("PREFIX", ":") in pairwise(words):
        return []
    for place, token in enumerate(found):
        if token["prefix"] == "":
            iris[token[0]] = OWN_BASE + token[0][1:].replace("\\", "")
        elif token["iri"] and words[place - 2] != "PREFIX" and "//www.w3.org/" not in token[0]:
            iris[token[0]] = token[0][1:-1]
    names, others = names_of(graph, {f"<{iri}>" for iri in iris.values()}), _describing_iris(graph)
    return [name for name, iri in iris.items() if not names[f"<{iri}>"][1] and iri not in others]


def _describing_iris(graph: Graph) -> set[str]:
    """The predicates that the graph has in RDF beside its relations."""
    names = ["rdfs:label", "rdfs:comment", RDF_TYPE, *graph.attributes["attribute"].unique()]
    return {named(name, OWN_BASE).value for name in names}


def in_ids(pattern: tree.Pattern, graph: Graph) -> tree.Pattern:
    """A pattern of IRIs as one of ids, in which what names an unknown IRI has no solution."""

    def term(given: tree.Term) -> tree.Term | None:
        return given if isinstance(given, tree.Variable) else _id(graph.entities, given)

    match pattern:
        case tree.Edge(head, relation, tail):
            own, end = _id(graph.relations, relation), term(tail)
            if relation == RDF_TYPE and isinstance(tail, str):
                own, end = own or RDF_TYPE, end or _id(graph.types, tail)
            elif own is None and relation in _describing_iris(graph):
                raise UnsupportedError(
                    f"<{relation}> gives labels, types or attributes, which a query for "
                    "predictions cannot select."
                )
            if (start := term(head)) and own and end:
                return tree.Edge(start, own, end)
            variables = (one for one in (head, tail) if isinstance(one, tree.Variable))
            return tree.Values(tuple(dict.fromkeys(variables)), ())
        case tree.Values(variables, rows):
            ids = _ids(graph.entities, [iri for row in rows for iri in row])
            known = (row for row in rows if all(iri in ids for iri in row))
            return tree.Values(variables, tuple(tuple(ids[iri] for iri in row) for row in known))
        case tree.Differ(inner, left, right):
            inner, one, other = in_ids(inner, graph), term(left), term(right)
            return tree.Differ(inner, one, other) if one and other else inner
        case tree.Binary(left, right):
            return replace(pattern, left=in_ids(left, graph), right=in_ids(right, graph))
    return pattern
