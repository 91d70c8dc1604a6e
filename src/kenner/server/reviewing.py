"""The review: what is still to be decided, and making the model agree with the decisions."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kenner.api import lifecycle
from kenner.api.explaining import labels_of
from kenner.curation.decisions import key
from kenner.graph.facts import fully_named
from kenner.graph.graph import Graph
from kenner.graph.tables import FACT_SCHEMA
from kenner.io.writers import write
from kenner.server.notices import collecting
from kenner.server.workspace import Opened, Workspace

Row = dict[str, Any]
_EXPORTED = pl.Schema(
    {
        **dict.fromkeys(("head", "relation", "tail", "time", "verdict"), pl.String()),
        "probability": pl.Float64(),
        "known": pl.Boolean(),
        **dict.fromkeys(("head_label", "relation_label", "tail_label", "decided"), pl.String()),
    }
)


def queue(workspace: Workspace, kind: str) -> Row:
    """The last search's facts that nobody has decided on and that the model has not settled."""
    if (found := workspace.result(kind)) is None:
        return {"searched": False, "facts": []}
    graph, decided = workspace.current.model.graph, set(map(key, workspace.decisions.standing()))
    reasons = (reason for row in found["facts"] for reason in row.get("reasons", ()))
    return found | {
        "searched": True,
        "labels": labels_of(graph, (fact for reason in reasons for fact in reason["facts"])),
        "facts": [
            row
            for row in _compared(graph, found["facts"])
            if key(row) not in decided
            and row["status"] == ("stored" if kind == "audit" else "unknown")
        ][: found["top"]],
    }


def decisions(workspace: Workspace) -> list[Row]:
    """`pending` marks those that the model does not agree with yet."""
    graph = workspace.current.model.graph
    # A dated graph has no false facts: what it does not list did not happen.
    agreeing = {"accepted": "stored", "rejected": "unknown" if graph.time_kind else "false"}
    return [
        row | {"pending": row["status"] not in ("foreign", agreeing[row["verdict"]])}
        for row in _compared(graph, workspace.decisions.standing())
    ]


def apply(workspace: Workspace) -> Row:
    """Rewrite the model's file: accepted facts become stored, and rejected ones false."""
    with workspace.changing, collecting() as notices:
        path, old = workspace.model_file(), workspace.current
        dated = bool(old.model.graph.time_kind)
        pending = [row for row in decisions(workspace) if row["pending"]]
        accepted, rejected = (
            _frame([row for row in pending if row["verdict"] == verdict], dated)
            for verdict in ("accepted", "rejected")
        )
        if pending:
            removal: Row = {"retract" if dated else "false": rejected} if rejected.height else {}
            lifecycle.update(path, *[accepted] * bool(accepted.height), **removal)
            workspace.opened = Opened.read(path)
            workspace.decisions.pass_results_on(old.mark, workspace.current.mark)
            workspace.decisions.mark_applied([row["id"] for row in pending])
    return {"accepted": accepted.height, "rejected": rejected.height, "notices": notices}


def export(workspace: Workspace, verdict: str | None, path: Path) -> None:
    """`known` is what makes RDF assert a fact, so only the accepted ones have it."""
    rows = [
        row | {"known": row["verdict"] == "accepted"}
        for row in reversed(decisions(workspace))
        if verdict in (None, row["verdict"]) and row["status"] != "foreign"
    ]
    table = pl.DataFrame({name: [row[name] for row in rows] for name in _EXPORTED}, _EXPORTED)
    with collecting():
        write(table if workspace.current.model.graph.time_kind else table.drop("time"), path)


def _frame(rows: list[Row], dated: bool) -> pl.DataFrame:
    schema = {**FACT_SCHEMA, **({"time": pl.String()} if dated else {})}
    return pl.DataFrame({name: [row[name] for row in rows] for name in schema}, schema)


def _compared(graph: Graph, rows: list[Row]) -> list[Row]:
    """With labels, and a `status` in this graph. A fact whose names it lacks is "foreign"."""
    facts = graph.number(_frame(rows, False))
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
