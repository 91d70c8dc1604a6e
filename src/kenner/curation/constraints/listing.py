"""Constraints and their exceptions as a table."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from kenner.graph import constraint as kinds
from kenner.graph.checking.check import Check
from kenner.graph.checking.checker import Checker
from kenner.graph.checking.wording import Wording

_VIOLATION = pl.Struct(
    dict.fromkeys(["entity", "label", "value", "text"], pl.String)
    | {"facts": pl.List(pl.List(pl.String))}
)
SCHEMA = pl.Schema(
    {
        "kind": pl.String(),
        "text": pl.String(),
        "holds": pl.Float64(),
        "cases": pl.Int64(),
        "exceptions": pl.Int64(),
        "source": pl.String(),
        "violations": pl.List(_VIOLATION),
    }
)


def table_of(checker: Checker) -> pl.DataFrame:
    """Those with exceptions come first: the user's own, and then the firmest."""
    wording, rows = Wording(checker.statements), []
    for group in _grouped(checker):
        check, own = group[0], group[0].constraint
        if not _applies(check):
            continue
        together = [one.constraint for one in group] if len(group) > 1 else []
        cases = 0 if type(check) is Check else sum(one.cases for one in group)
        text, violations = wording.sentence(own, together), _violations(check, wording)
        rows.append((own.kind, text, check.holds, cases, len(violations), own.source, violations))
    table = pl.DataFrame([dict(zip(SCHEMA, row, strict=True)) for row in rows], SCHEMA)
    table = table.filter(pl.col("text").is_first_distinct() | (pl.col("exceptions") > 0))
    is_clean = pl.col("exceptions") == 0
    return table.sort(
        is_clean, pl.col("source") == kinds.FOUND, -pl.col("holds"), maintain_order=True
    )


def _applies(check: Check) -> bool:
    """An ontology has many axioms on terms that its own facts do not use."""
    own = check.constraint
    if type(check) is Check:
        return all(map(check.statements.knows, own.predicates))
    return own.source != kinds.ONTOLOGY or check.cases > 0


def _grouped(checker: Checker) -> list[list[Check]]:
    """Found constraints that keep one rule without an exception share a sentence."""
    groups: dict[object, list[Check]] = defaultdict(list)
    statements = checker.statements
    for check in checker.checks:
        own = check.constraint
        is_shared = own.kind in (kinds.MAX_COUNT, kinds.REQUIRED) and own.source == kinds.FOUND
        is_shared = is_shared and not len(check.violations) and not own.path[0].inverse
        if is_shared and (own.types or statements.relation(own.path[0].predicate) < 0):
            groups[
                replace(own, path=(), having=() if own.having == own.path else own.having)
            ].append(check)
        elif (
            own.kind in (kinds.DOMAIN, kinds.RANGE)
            and own.source == kinds.FOUND
            and not len(check.violations)
        ):
            groups[replace(own, having=())].append(check)
        else:
            groups[check].append(check)
    return list(groups.values())


def _violations(check: Check, wording: Wording) -> list[dict[str, Any]]:
    if not len(found := check.violations):
        return []
    statements, relations = check.statements, check.statements.graph.relations.ids.to_list()
    wording.prepare(found[found >= 0])
    said = [wording.exception(check, focus, value) for focus, value in found.tolist()]
    cited = [end for _, facts in said for fact in facts for end in fact[::2]]
    nodes = np.unique(np.append(found[found >= 0], cited).astype(int))
    ids = dict(zip(nodes.tolist(), statements.names(nodes), strict=True))
    return [
        {
            "entity": ids[focus],
            "label": wording.label(focus),
            "value": ids.get(value),
            "text": text,
            "facts": [[ids[head], relations[own], ids[tail]] for head, own, tail in facts],
        }
        for (focus, value), (text, facts) in zip(found.tolist(), said, strict=True)
    ]
