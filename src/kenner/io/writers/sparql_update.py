"""Facts as a SPARQL 1.1 Update of the default graph."""

import hashlib
from typing import Any

from pyoxigraph import NamedNode, Triple

from kenner.io.writers import rdf
from kenner.io.writers.findings import Changes, remark


def script(changes: Changes, base: str) -> tuple[str, int]:
    """Also how many facts it changes."""
    rdf.check_base(base)
    ids = changes.entities()
    changes = changes.without(
        ids.filter(ids.str.starts_with("_:")), "an update cannot name a store's blank node"
    )
    removed, added = [], []
    for row in changes.removed.iter_rows(named=True):
        # The triple itself may stand for the same fact at other times.
        removed.append(_lines(_event(row, base) or [Triple(*rdf.terms(row, base))]))
    for row in changes.added.iter_rows(named=True):
        triples = [Triple(*rdf.terms(row, base)), *_event(row, base)]
        added.append(remark(row, "  #") + _lines(triples))
    deletion = f"DELETE DATA {{\n{''.join(removed)}}} ;\n" * bool(removed)
    return f"{deletion}INSERT DATA {{\n{''.join(added)}}}\n", changes.count


def _event(row: dict[str, Any], base: str) -> list[Triple]:
    """A dated fact as a statement. Its IRI is the same in each run, so it is added only once."""
    if row.get("time") is None:
        return []
    fact = rdf.terms(row, base)
    digest = hashlib.sha256(f"{Triple(*fact)} {row['time']}".encode()).hexdigest()[:32]
    return rdf.reified(NamedNode(f"{rdf.RESULT}statement:{digest}"), fact, row["time"])


def _lines(triples: list[Triple]) -> str:
    return "".join(f"  {triple} .\n" for triple in triples)
