"""How a graph stands to a review's decisions: which of them it has not taken in."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from kenner.core.beliefs import Beliefs
from kenner.curation.decisions import Decisions, Row
from kenner.graph.facts import fully_named, places_in
from kenner.graph.graph import Graph
from kenner.graph.merges import Pairs, are_among
from kenner.graph.names import Names
from kenner.graph.tables import FACT_SCHEMA

Statement = tuple[int, ...]

_NUMBERS: "WeakKeyDictionary[Names, dict[str, int]]" = WeakKeyDictionary()
_TEXT = pl.String()
_JUDGED = {"verdict": _TEXT, "probability": pl.Float64()}
_EXPORTED_FACTS = pl.Schema(
    {
        **dict.fromkeys(("head", "relation", "tail", "time"), _TEXT),
        **_JUDGED,
        "known": pl.Boolean(),
        **dict.fromkeys(("head_label", "relation_label", "tail_label", "decided"), _TEXT),
    }
)
_EXPORTED_PAIRS = pl.Schema(
    {
        **dict.fromkeys(("entity", "other"), _TEXT),
        **_JUDGED,
        **dict.fromkeys(("entity_label", "other_label", "kind", "decided"), _TEXT),
    }
)


@dataclass(frozen=True, eq=False)
class Standing:
    """The decisions that stand, the latest first, each with labels, `numbers` and a `status`.

    `pending` marks those that the graph does not agree with yet. A decision on a name that the
    graph lacks has the status "foreign", and is never pending.
    """

    facts: list[Row]
    pairs: list[Row]

    @classmethod
    def of(cls, graph: Graph, decisions: Decisions) -> "Standing":
        return cls(_facts(graph, decisions.standing()), _pairs(graph, decisions.pairs()))

    @classmethod
    def of_pairs(cls, graph: Graph, decisions: Decisions) -> "Standing":
        return cls([], _pairs(graph, decisions.pairs()))

    def pending(self, *, verdict: str | None = None) -> "Standing":
        def own(rows: list[Row]) -> list[Row]:
            return [row for row in rows if row["pending"] and verdict in (None, row["verdict"])]

        return Standing(own(self.facts), own(self.pairs))

    @property
    def rows(self) -> list[Row]:
        return self.facts + self.pairs

    def counts(self) -> Row:
        facts, pairs = ([row["verdict"] for row in own] for own in (self.facts, self.pairs))
        counts = {verdict: facts.count(verdict) for verdict in ("accepted", "rejected")}
        return counts | {"merged": pairs.count("accepted"), "kept_apart": pairs.count("rejected")}

    def merges(self, graph: Graph) -> Pairs:
        """The graph's pairs as they will be once these decisions are applied."""
        same, different = (
            numbers(self.pending(verdict=verdict).pairs[::-1], 2)
            for verdict in ("accepted", "rejected")
        )
        return graph.merges.entities.deciding(same, different)[0]


def numbers(rows: list[Row], width: int = 3) -> np.ndarray:
    return np.array([row["numbers"] for row in rows], np.int32).reshape(-1, width)


def statements(beliefs: Beliefs, rows: list[Row]) -> list[Statement]:
    """Each fact in numbers, the same for a fact and its twin. The graph must have their names."""
    return list(map(tuple, beliefs.statements(numbers(rows)).tolist()))


def open_verdicts(beliefs: Beliefs, decided: list[Row]) -> dict[Statement, str]:
    """Of standing decisions, the latest on each statement that the graph has not settled."""
    rows = [row for row in reversed(decided) if row["status"] == "unknown"]
    return dict(zip(statements(beliefs, rows), (row["verdict"] for row in rows), strict=True))


def exported_facts(rows: list[Row]) -> pl.DataFrame:
    """The oldest first. `known` is what makes RDF assert a fact, so only accepted ones have it."""
    rows = [row | {"known": row["verdict"] == "accepted"} for row in reversed(rows)]
    table = _frame(rows, _EXPORTED_FACTS)
    return table if table["time"].count() else table.drop("time")


def exported_pairs(rows: list[Row]) -> pl.DataFrame:
    return _frame([row | {"kind": "entity"} for row in reversed(rows)], _EXPORTED_PAIRS)


def facts_frame(rows: list[Row], dated: bool) -> pl.DataFrame:
    return _frame(rows, pl.Schema({**FACT_SCHEMA, **({"time": _TEXT} if dated else {})}))


def compared(graph: Graph, rows: list[Row]) -> list[Row]:
    """Facts with their labels, `numbers` and `status` in this graph."""
    facts = np.column_stack(
        [_numbered(names, [row[role] for row in rows]) for role, names in graph.roles.items()]
    )
    times = [row.get("time") for row in rows]
    named = fully_named(facts) & np.array([bool(t) == bool(graph.time_kind) for t in times], bool)
    status, own = np.where(named, "unknown", "foreign"), list(map(tuple, facts.tolist()))
    if graph.time_kind:
        events = graph.history[np.isin(graph.history[:, 0], facts[:, 0])]
        events = events[places_in(np.unique(facts, axis=0), events[:, :3].astype(np.int32)) >= 0]
        spelt = {time: _spellings(graph, time) for time in np.unique(events[:, 3]).tolist()}
        held = {(tuple(fact), text) for *fact, time in events.tolist() for text in spelt[time]}
        status[np.array([event in held for event in zip(own, times, strict=True)], bool)] = "stored"
    else:
        status[named] = np.select(graph.status(facts[named]), ["stored", "false"], "unknown")
    labels = graph.name(facts, labels=True).rows()
    return [
        row
        | {
            "head_label": head or row["head"],
            "relation_label": relation or row["relation"],
            "tail_label": tail or row["tail"],
            "numbers": fact,
            "status": state,
        }
        for row, (head, relation, tail), fact, state in zip(
            rows, labels, own, status.tolist(), strict=True
        )
    ]


def pair_numbers(graph: Graph, rows: list[Row]) -> np.ndarray:
    """(n, 2): of `entity` and `other` themselves, even if they are merged. -1 if unknown."""
    ids = [row[end] for row in rows for end in ("entity", "other")]
    return _numbered(graph.as_written().entities, ids).reshape(-1, 2)


def _numbered(names: Names, ids: list[str]) -> np.ndarray:
    """As `Names.numbers`, which passes over all names. A review asks for the same few each time."""
    known = _NUMBERS.setdefault(names, {})
    if new := [*{own for own in ids if own not in known}]:
        known.update(zip(new, names.numbers(pl.Series(new)).tolist(), strict=True))
    return np.array([known[own] for own in ids], np.int32)


def _facts(graph: Graph, decisions: list[Row]) -> list[Row]:
    # A dated graph has no false facts: what it does not list did not happen.
    agreeing = {"accepted": "stored", "rejected": "unknown" if graph.time_kind else "false"}
    rows, both_ways, seen = compared(graph, decisions), set(graph.undirected.tolist()), set()
    for row in rows:
        head, relation, tail = row["numbers"]
        # Merges and undirected relations give one fact several names. The latest word counts.
        fact = relation, row["time"], *(sorted if relation in both_ways else list)((head, tail))
        is_inner_link = head == tail and row["head"] != row["tail"]  # which a merge sets aside
        is_settled = row["status"] in ("foreign", agreeing[row["verdict"]])
        row["pending"] = not (is_settled or is_inner_link or fact in seen)
        seen.add(fact)
    return rows


def _pairs(graph: Graph, decisions: list[Row]) -> list[Row]:
    rows = [row | {"entity": row["head"], "other": row["tail"]} for row in decisions]
    names, ends = graph.as_written().entities, pair_numbers(graph, rows)
    status = np.select(
        [
            (ends < 0).any(axis=1),
            np.equal(*names.survivor(ends).T),
            are_among(ends, graph.merges.entities.different),
        ],
        ["foreign", "merged", "apart"],
        "unknown",
    )
    labels = names.at(ends.ravel(), labels=True).to_list()
    agreeing = {"accepted": "merged", "rejected": "apart"}
    return [
        row
        | {
            "entity_label": labels[2 * place] or row["entity"],
            "other_label": labels[2 * place + 1] or row["other"],
            "numbers": tuple(ends[place].tolist()),
            "status": state,
            "pending": state not in ("foreign", agreeing[row["verdict"]]),
        }
        for place, (row, state) in enumerate(zip(rows, status.tolist(), strict=True))
    ]


def _frame(rows: list[Row], schema: pl.Schema) -> pl.DataFrame:
    return pl.DataFrame({name: [row[name] for row in rows] for name in schema}, schema)


def _spellings(graph: Graph, time: int) -> set[str]:
    """The times of the decisions that an event at this time agrees with: its own, and its day."""
    text = graph.time_text(time, clock=True)
    return {text, text.partition("T")[0]}
