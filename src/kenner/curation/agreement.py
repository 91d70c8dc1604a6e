"""How a graph stands to a review's decisions: what is undecided, and what it has not taken in."""

import numpy as np
import polars as pl

from kenner.curation.decisions import Decisions, Row, key
from kenner.graph.facts import fully_named
from kenner.graph.graph import Graph
from kenner.graph.tables import FACT_SCHEMA

_EXPORTED = pl.Schema(
    {
        **dict.fromkeys(("head", "relation", "tail", "time", "verdict"), pl.String()),
        "probability": pl.Float64(),
        "known": pl.Boolean(),
        **dict.fromkeys(("head_label", "relation_label", "tail_label", "decided"), pl.String()),
    }
)


def undecided(graph: Graph, decisions: Decisions, facts: list[Row], status: str) -> list[Row]:
    """Those that nobody has decided on, and that still have this status in the graph."""
    decided = set(map(key, decisions.standing()))
    rows = _compared(graph, facts)
    return [row for row in rows if key(row) not in decided and row["status"] == status]


def standing(graph: Graph, decisions: Decisions) -> list[Row]:
    """The latest first. `pending` marks those that the graph does not agree with yet."""
    # A dated graph has no false facts: what it does not list did not happen.
    agreeing = {"accepted": "stored", "rejected": "unknown" if graph.time_kind else "false"}
    return [
        row | {"pending": row["status"] not in ("foreign", agreeing[row["verdict"]])}
        for row in _compared(graph, decisions.standing())
    ]


def exported(graph: Graph, decisions: Decisions, verdict: str | None) -> pl.DataFrame:
    """`known` is what makes RDF assert a fact, so only the accepted ones have it."""
    rows = [
        row | {"known": row["verdict"] == "accepted"}
        for row in reversed(standing(graph, decisions))
        if verdict in (None, row["verdict"]) and row["status"] != "foreign"
    ]
    table = pl.DataFrame({name: [row[name] for row in rows] for name in _EXPORTED}, _EXPORTED)
    return table if graph.time_kind else table.drop("time")


def facts_frame(rows: list[Row], dated: bool) -> pl.DataFrame:
    schema = {**FACT_SCHEMA, **({"time": pl.String()} if dated else {})}
    return pl.DataFrame({name: [row[name] for row in rows] for name in schema}, schema)


def _compared(graph: Graph, rows: list[Row]) -> list[Row]:
    """With labels, and a `status` in this graph. A fact whose names it lacks is "foreign"."""
    facts = graph.number(facts_frame(rows, False))
    times = [row.get("time") for row in rows]
    named = fully_named(facts) & np.array([bool(t) == bool(graph.time_kind) for t in times], bool)
    status = np.where(named, "unknown", "foreign")
    if graph.time_kind:
        events = graph.history[np.isin(graph.history[:, 0], facts[:, 0])]
        held = set(graph.name(events).with_columns(graph.time_texts(events[:, 3])).rows())
        status[np.array([key(row) in held for row in rows], bool)] = "stored"
    else:
        status[named] = np.select(graph.status(facts[named]), ["stored", "false"], "unknown")
    labels = graph.name(facts, labels=True).to_dicts()
    return [
        row | {f"{role}_label": own[role] or row[role] for role in own} | {"status": state}
        for row, own, state in zip(rows, labels, status.tolist(), strict=True)
    ]
