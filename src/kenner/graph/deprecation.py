"""Terms that an ontology has withdrawn, and those that replace them."""

import numpy as np
import polars as pl

from kenner.graph.contents import Contents

_MARK = r"(?i)(^|[/#:_])(deprecated|obsolete)$"
_REPLACED_BY = r"(?i)(^|[/#:])((is|term)?[_ ]?replaced[_ ]?by|superseded[_ ]?by|IAO[_:]0100001)$"
_REPLACES = r"(?i)(^|[/#:])replaces$"
_SUPERSEDED = r"^(https?://schema\.org/|schema:)supersededBy$"  # its only mark of deprecation
_OBO = "http://purl.obolibrary.org/obo/"
WITHDRAWN = -1


def successors(graph: Contents) -> np.ndarray:
    """(entities,): each one's own number or, if it is deprecated, that of the term to use instead.

    WITHDRAWN where there is no such term, or several. To be replaced is not to be deprecated: one
    state replaces another in many a history.
    """
    own = np.arange(len(graph.entities))
    if not (is_deprecated := _deprecated(graph)).any():
        return own
    old, new = np.unique(_replacements(graph), axis=0).T
    is_sole = np.bincount(old)[old] == 1
    step = np.append(np.where(is_deprecated, WITHDRAWN, own), WITHDRAWN)  # -1 leads to itself
    step[old[is_sole & is_deprecated[old]]] = new[is_sole & is_deprecated[old]]
    for _ in range(len(own).bit_length()):  # a replacement may have been replaced in its turn
        step = step[step]
    return np.where(is_deprecated[step[:-1]], WITHDRAWN, step[:-1])  # a circle ends nowhere


def _deprecated(graph: Contents) -> np.ndarray:
    is_true = pl.col("value").str.contains(r"(?i)^(true|t|yes|y|1(\.0)?)$")
    marked = graph.attributes.filter(pl.col("attribute").str.contains(_MARK), is_true)
    found = np.zeros(len(graph.entities), bool)
    found[marked["entity"].to_numpy()] = found[_pairs(graph, _SUPERSEDED)[:, 0]] = True
    return found


def _replacements(graph: Contents) -> np.ndarray:
    """(n, 2): the old term and the new, from facts and from values that are ids."""
    valued = graph.attributes.filter(pl.col("attribute").str.contains(_REPLACED_BY))
    ids = valued["value"]
    new = np.maximum(*map(graph.entities.numbers, (ids, _OBO + ids.str.replace(":", "_"))))
    named = np.column_stack([valued["entity"].to_numpy(), new])[new >= 0]
    return np.vstack([named, _pairs(graph, _REPLACED_BY), _pairs(graph, _REPLACES)[:, ::-1]])


def _pairs(graph: Contents, relation: str) -> np.ndarray:
    """(n, 2): the heads and tails of the relations whose ids match."""
    matches = graph.relations.ids.str.contains(relation).to_numpy()
    facts = graph.known if matches.any() else graph.facts[:0]
    return facts[matches[facts[:, 1]]][:, ::2]
