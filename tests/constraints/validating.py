"""pySHACL's results and kenner's violations, in one form."""

from collections import Counter
from functools import cache
from unittest.mock import patch

import pyshacl
import rdflib
from rdflib.namespace import RDF, SH
from rdflib.plugins.sparql import prepareQuery

from kenner.io.writers.rdf import node

_prepared, _query = cache(prepareQuery), rdflib.Graph.query


def _query_parsed_once(graph, text, *more):
    """pySHACL has a query parsed anew for each focus, which takes most of its time."""
    return _query(graph, _prepared(text), *more)


def results(data, shapes):
    """How many results each focus has. Blank nodes count as one, since their labels vary."""
    data, shapes = (
        own if isinstance(own, rdflib.Graph) else rdflib.Graph().parse(own)
        for own in (data, shapes)
    )
    with patch.object(rdflib.Graph, "query", _query_parsed_once):
        report = pyshacl.validate(data, shacl_graph=shapes)[1]
    top = report.objects(next(report.subjects(RDF.type, SH.ValidationReport)), SH.result)
    foci = (report.value(result, SH.focusNode) for result in top)
    return Counter("_" if isinstance(focus, rdflib.BNode) else str(focus) for focus in foci)


def violations(table):
    names = (own["entity"] for row in table["violations"].to_list() for own in row)
    return Counter(
        "_" if name.startswith("_:") else node(name, "urn:kenner:").value for name in names
    )
