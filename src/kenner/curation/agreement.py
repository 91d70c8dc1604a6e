"""How a graph stands to a review's decisions: what is undecided, and what it has not taken in."""

import numpy as np
import polars as pl

from kenner.core.beliefs import Beliefs
from kenner.curation.decisions import Decisions, Row, key
from kenner.graph.facts import fully_named
from kenner.graph.graph import Graph
from kenner.graph.tables import FACT_SCHEMA

Statement = tuple[int, ...]

_RECENT = 25
_EXPORTED = pl.Schema(
    {
        **dict.fromkeys(("head", "relation", "tail", "time", "verdict"), pl.String()),
        "probability": pl.Float64(),
        "known": pl.Boolean(),
        **dict.fromkeys(("head_label", "relation_label", "tail_label", "decided"), pl.String()),
    }
)


def undecided(beliefs: Beliefs, decided: list[Row], facts: list[Row], status: str) -> list[Row]:
    """Those that still have this status, with no `standing` decision on them or on their twins."""
    keys, graph = set(map(key, decided)), beliefs.graph
    rows = [r for r in _compared(graph, facts) if key(r) not in keys and r["status"] == status]
    if graph.time_kind or status != "unknown":
        return rows
    settled = open_verdicts(beliefs, decided)
    own = zip(rows, statements(beliefs, rows), strict=True)
    return [row for row, statement in own if statement not in settled]


def standing(graph: Graph, decisions: Decisions) -> list[Row]:
    """The latest first. `pending` marks those that the graph does not agree with yet."""
    # A dated graph has no false facts: what it does not list did not happen.
    agreeing = {"accepted": "stored", "rejected": "unknown" if graph.time_kind else "false"}
    return [
        row | {"pending": row["status"] not in ("foreign", agreeing[row["verdict"]])}
        for row in _compared(graph, decisions.standing())
    ]


def statements(beliefs: Beliefs, rows: list[Row]) -> list[Statement]:
    """Each fact in numbers, the same for a fact and its twin. The graph must have their names."""
    return list(map(tuple, beliefs.statements(numbered(beliefs.graph, rows)).tolist()))


def open_verdicts(beliefs: Beliefs, decided: list[Row]) -> dict[Statement, str]:
    """Of `standing` decisions, the latest on each statement that the graph has not settled."""
    rows = [row for row in reversed(decided) if row["status"] == "unknown"]
    return dict(zip(statements(beliefs, rows), (row["verdict"] for row in rows), strict=True))


def precision(beliefs: Beliefs, decided: list[Row]) -> Row | None:
    """How many of the suggestions among `standing` decisions were right, in all and lately."""
    rows = [row for row in decided if row["status"] != "foreign"]
    # An applied decision was on a suggestion, not on a suspect fact, if the model learned from it.
    learned = set(map(tuple, beliefs.decisions.facts[~beliefs.decisions.is_removal].tolist()))
    accepted = [
        row["verdict"] == "accepted"
        for row, statement in zip(rows, statements(beliefs, rows), strict=True)
        if row["status"] == "unknown" or (row["applied"] and (row["time"] or statement in learned))
    ]
    if not (recent := accepted[:_RECENT]):
        return None
    return {
        "decided": len(accepted),
        "precision": sum(accepted) / len(accepted),
        "recent": len(recent),
        "recent_precision": sum(recent) / len(recent),
    }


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


def numbered(graph: Graph, rows: list[Row]) -> np.ndarray:
    return graph.number(facts_frame(rows, False))


def _compared(graph: Graph, rows: list[Row]) -> list[Row]:
    """With labels, and a `status` in this graph. A fact whose names it lacks is "foreign"."""
    facts = numbered(graph, rows)
    times = [row.get("time") for row in rows]
    named = fully_named(facts) & np.array([bool(t) == bool(graph.time_kind) for t in times], bool)
    status = np.where(named, "unknown", "foreign")
    if graph.time_kind:
        events = graph.history[np.isin(graph.history[:, 0], facts[:, 0])]
        named = zip(graph.name(events).rows(), events[:, 3].tolist(), strict=True)
        held = {(*fact, text) for fact, time in named for text in _spellings(graph, time)}
        status[np.array([key(row) in held for row in rows], bool)] = "stored"
    else:
        status[named] = np.select(graph.status(facts[named]), ["stored", "false"], "unknown")
    labels = graph.name(facts, labels=True).to_dicts()
    return [
        row | {f"{role}_label": own[role] or row[role] for role in own} | {"status": state}
        for row, own, state in zip(rows, labels, status.tolist(), strict=True)
    ]


def _spellings(graph: Graph, time: int) -> set[str]:
    """The times of the decisions that an event at this time agrees with: its own, and its day."""
    text = graph.time_text(time, clock=True)
    return {text, text.partition("T")[0]}
