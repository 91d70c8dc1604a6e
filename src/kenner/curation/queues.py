"""The three queues of a review: what a search found, in the light of the decisions made since."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.special import expit, logit

from kenner.core.beliefs import Assessments, Beliefs
from kenner.curation import agreement, grounds
from kenner.curation.agreement import Standing
from kenner.curation.decisions import FOLLOWS, PAIR, Decisions, Entry, Row, key
from kenner.curation.matching.verdicts import shifted
from kenner.graph.facts import pair_keys
from kenner.graph.graph import Graph
from kenner.graph.merges import are_among, no_pairs
from kenner.learn.losses import MOST_LIKELY
from kenner.support.errors import InputError

TWINNED = 0.9  # the share of a relation's facts with a twin from which the two are one statement
_RECENT = 25
_BOTH = 0.05  # how much rarer than by chance two rival findings are both right
_ROLES = "head", "relation", "tail"


class Queue(ABC):
    """Of one search and one graph. Each row has a `ground`, and a `key` made of its names."""

    kind: str
    right = "accepted"  # the verdict that bears a finding out

    def __init__(self, beliefs: Beliefs, found: list[Row]) -> None:
        self.graph = beliefs.graph
        self.rows = _with_reasons_that_hold(self.graph, self._described(found))

    @abstractmethod
    def _described(self, found: list[Row]) -> list[Row]: ...

    @abstractmethod
    def open(self, informed: Beliefs, standing: Standing, top: int) -> list[Row]:
        """The undecided rows, the best first. `informed` has learned from the decisions."""

    def entries(self, rows: list[Row], choice: str, decisions: Decisions) -> list[list[Entry]]:
        """For each row, the decisions that a choice makes. The first is on the row itself."""
        verdict = {"accept": "accepted", "reject": "rejected"}.get(choice)
        if verdict is None:
            raise InputError(f"{choice!r} is no choice in this queue.")
        return [[Entry(key(row), verdict, row.get("probability"), self.kind)] for row in rows]

    def precision(self, standing: Standing) -> Row | None:
        """How many of the decided findings were right, in all and lately."""
        own = [row for row in standing.rows if queue_of(row) == self.kind]
        right = [row["verdict"] == self.right for row in own if row["status"] != "foreign"]
        if not (recent := right[:_RECENT]):
            return None
        return {
            "decided": len(right),
            "precision": sum(right) / len(right),
            "recent": len(recent),
            "recent_precision": sum(recent) / len(recent),
        }


class Missing(Queue):
    """Each row has the probability that every other verb gives it."""

    kind = "suggest"

    def __init__(self, beliefs: Beliefs, found: list[Row]) -> None:
        super().__init__(beliefs, found)
        self._assessments = Assessments(beliefs.method)

    def _described(self, found: list[Row]) -> list[Row]:
        rows = [row for row in agreement.compared(self.graph, found) if row["status"] == "unknown"]
        if not self.graph.time_kind:
            implied = self.graph.patterns.is_implied(agreement.numbers(rows)).tolist()
            rows = [row | {"implied": own} for row, own in zip(rows, implied, strict=True)]
        return [
            row | {"key": _digest(key(row)), "ground": grounds.of_suggestion(row)} for row in rows
        ]

    def open(self, informed: Beliefs, standing: Standing, top: int) -> list[Row]:
        rows = undecided(informed, standing, self.rows)[:top]
        if self.graph.time_kind or not rows:
            return rows
        (score, chances), _ = informed.assess(agreement.numbers(rows), self._assessments)
        merit = np.where(np.isnan(chances), score, chances)
        order = np.lexsort((-merit, [row["implied"] for row in rows]))
        return _ordered(rows, chances, order)


class Wrong(Queue):
    kind, right = "audit", "rejected"

    def _described(self, found: list[Row]) -> list[Row]:
        rows = [row for row in agreement.compared(self.graph, found) if row["status"] != "foreign"]
        meant = agreement.compared(
            self.graph, [row["instead"] for row in rows if row.get("instead")]
        )
        corrections = iter(_with_twins(self.graph, meant))
        for row in (rows := _with_twins(self.graph, rows)):
            if "instead" not in row:  # release 0.4.0's figure was not the chance of being true
                row["probability"] = None
            row["instead"] = next(corrections) if row.get("instead") else None
            if row["twin"] and row["twin"]["status"] != "stored":
                row["twin"] = None
            row |= {"key": _digest(key(row)), "ground": grounds.of_suspect(row)}
        return rows

    def open(self, informed: Beliefs, standing: Standing, top: int) -> list[Row]:
        said = {row["numbers"]: row["verdict"] for row in reversed(standing.facts)}
        rows, facts = self.rows, agreement.numbers(self.rows)
        outcomes = np.array([self._outcome(row, said) for row in rows], float)
        traits = [
            (0, relation, (relation, row["ground"]), (relation, tail))
            for row, (_, relation, tail) in zip(rows, facts.tolist(), strict=True)
        ]
        before = 1 - _chances(rows)
        wrong = _learned(before, traits, outcomes)
        for place in np.flatnonzero(~np.isnan(outcomes)):
            rivals = self._are_rivals(facts, facts[place])
            wrong[rivals] = _given_rival(wrong[rivals], before[place], outcomes[place])
        is_open = np.isnan(outcomes) & np.array([row["status"] == "stored" for row in rows], bool)
        order = np.argsort(-np.nan_to_num(wrong), kind="stable")
        chances = np.clip(1 - wrong, 1 - MOST_LIKELY, MOST_LIKELY)
        return [
            row if _is_offered(row["instead"], said) else row | {"instead": None}
            for row in _ordered(rows, chances, order[is_open[order]][:top])
        ]

    def entries(self, rows: list[Row], choice: str, decisions: Decisions) -> list[list[Entry]]:
        """A stored twin shares the verdict. To "replace" is to reject, and to accept `instead`."""
        acts = super().entries(rows, "reject" if choice == "replace" else choice, decisions)
        for row, act in zip(rows, acts, strict=True):
            if row["twin"] and choice != "accept":
                act.append(Entry(key(row["twin"]), "rejected", None, FOLLOWS))
            if choice == "replace":
                if not (meant := row["instead"]):
                    raise InputError("a fact without an `instead` cannot be replaced.")
                added = [meant, *[meant["twin"]] * bool(row["twin"] and meant["twin"])]
                act += [Entry(key(fact), "accepted", None, FOLLOWS) for fact in added]
        return acts

    def _outcome(self, row: Row, said: dict[object, str]) -> float:
        """1 if it turned out wrong, 0 if right, and NaN if nobody has said."""
        verdict = said.get(row["numbers"], "rejected" if row["status"] == "false" else None)
        return np.nan if verdict is None else float(verdict == "rejected")

    def _are_rivals(self, facts: np.ndarray, fact: np.ndarray) -> np.ndarray:
        """As two birthplaces are: one slip makes both look odd."""
        same, is_single = facts == fact, self.graph.patterns.is_functional
        shared = same[:, 0] & is_single(2 * int(fact[1])) | same[:, 2] & is_single(
            2 * int(fact[1]) + 1
        )
        return np.asarray(same[:, 1] & shared)


class Doubled(Queue):
    kind = "duplicates"

    def _described(self, found: list[Row]) -> list[Row]:
        ends = agreement.pair_numbers(self.graph, found).tolist()
        return [
            row
            | {"key": _digest(sorted((row["entity"], row["other"]))), "numbers": own}
            | {"ground": grounds.of_pair(row)}
            for row, own in zip(found, ends, strict=True)
            if min(own) >= 0
        ]

    def open(self, informed: Beliefs, standing: Standing, top: int) -> list[Row]:
        """One row for any two groups of entities that the merges have neither joined nor parted."""
        rows, ends = self.rows, agreement.numbers(self.rows, 2)
        pairs = standing.merges(self.graph)
        into = pairs.survivors(len(self.graph.entities))
        decided = [are_among(ends, own) for own in (pairs.same, pairs.different)]
        outcomes = np.select(decided, [1.0, 0.0], np.nan)
        is_doubted = [any(own["kind"] == "against" for own in row["reasons"]) for row in rows]
        traits = [
            (0, row["ground"], doubted, (row["ground"], doubted))
            for row, doubted in zip(rows, is_doubted, strict=True)
        ]
        before, groups = _chances(rows), into[ends]
        chances = _learned(before, traits, outcomes)
        _, link, links = np.unique(pair_keys(*np.sort(groups).T), False, True, True)
        # Where a name has been merged, any other partner that is not like the first is its rival.
        for place in np.flatnonzero(outcomes == 1):
            rivals = np.isin(ends, ends[place]).any(axis=1) & (links[link] == 1)
            chances[rivals] = _given_rival(chances[rivals], before[place], 1)
        is_open = np.not_equal(*groups.T) & ~are_among(groups, into[pairs.different])
        order = np.argsort(-chances, kind="stable")
        order = order[is_open[order]]
        order = order[np.sort(np.unique(link[order], return_index=True)[1])][:top]
        labels = self.graph.as_written().entities.shown
        return [
            row
            | {
                f"{end}_into": labels[int(kept)]
                for end, own, kept in zip(("entity", "other"), ends[n], groups[n], strict=True)
                if own != kept
            }
            for n, row in zip(
                order, _ordered(rows, chances.clip(max=MOST_LIKELY), order), strict=True
            )
        ]

    def entries(self, rows: list[Row], choice: str, decisions: Decisions) -> list[list[Entry]]:
        """To "swap" is to merge, and to keep `other`. A pair that others have settled gets none."""
        first, second = ("other", "entity") if choice == "swap" else ("entity", "other")
        facts = [row | {"head": row[first], "relation": PAIR, "tail": row[second]} for row in rows]
        acts = super().entries(facts, "accept" if choice == "swap" else choice, decisions)
        pairs = Standing.of_pairs(self.graph, decisions).merges(self.graph)
        ends = agreement.numbers(rows, 2)
        if choice == "reject":
            into = pairs.forgetting(ends).survivors(len(self.graph.entities))
            is_settled = np.equal(*into[ends].T)
        else:
            is_settled = are_among(ends, pairs.deciding(ends, no_pairs())[1])
        return [[] if settled else act for act, settled in zip(acts, is_settled, strict=True)]


QUEUES: dict[str, type[Queue]] = {"suggest": Missing, "audit": Wrong, "duplicates": Doubled}


def queue_of(decision: Row) -> str | None:
    """Release 0.4.0 did not record it. Until a decision is applied, its fact's status tells."""
    if decision["queue"] or decision["applied"]:
        return decision["queue"]
    return queue_for(decision["status"])


def queue_for(status: str) -> str | None:
    return {"unknown": Missing.kind, "stored": Wrong.kind}.get(status)


def undecided(beliefs: Beliefs, standing: Standing, rows: list[Row]) -> list[Row]:
    """The `compared` suggestions with no decision on them or on their twins."""
    if beliefs.graph.time_kind:
        decided = set(map(key, standing.facts))
        return [row for row in rows if key(row) not in decided]
    settled = agreement.open_verdicts(beliefs, standing.facts)
    own = zip(rows, agreement.statements(beliefs, rows), strict=True)
    return [row for row, statement in own if statement not in settled]


def _digest(names: Sequence[str | None]) -> str:
    return hashlib.blake2b(json.dumps(names).encode(), digest_size=6).hexdigest()


def _with_twins(graph: Graph, rows: list[Row]) -> list[Row]:
    """Each with its mirror or inverse as `twin`, unless the graph keeps the two in step itself."""
    facts = agreement.numbers(rows)
    twins = graph.patterns.twins(facts, TWINNED)
    has_one = (twins != facts).any(axis=1) & ~np.isin(facts[:, 1], graph.undirected)
    named = iter(agreement.compared(graph, graph.name(twins[has_one]).to_dicts()))
    return [
        row | {"twin": next(named) if own else None} for row, own in zip(rows, has_one, strict=True)
    ]


def _with_reasons_that_hold(graph: Graph, rows: list[Row]) -> list[Row]:
    """Without those that cite a fact which has been taken out since the search."""
    if graph.time_kind:
        return rows
    cited = [*{tuple(f) for row in rows for why in row.get("reasons") or () for f in why["facts"]}]
    now = agreement.compared(graph, [dict(zip(_ROLES, fact, strict=True)) for fact in cited])
    gone = {fact for fact, row in zip(cited, now, strict=True) if row["status"] != "stored"}
    return [
        row | {"reasons": [why for why in own if gone.isdisjoint(map(tuple, why["facts"]))]}
        if (own := row.get("reasons"))
        else row
        for row in rows
    ]


def _is_offered(instead: Row | None, said: dict[object, str]) -> bool:
    return not instead or (
        instead["status"] == "unknown" and said.get(instead["numbers"]) != "rejected"
    )


def _chances(rows: list[Row]) -> np.ndarray:
    return np.array([row["probability"] for row in rows], float)


def _ordered(rows: list[Row], chances: np.ndarray, order: np.ndarray) -> list[Row]:
    values = [None if np.isnan(chance) else chance for chance in chances.tolist()]
    return [rows[place] | {"probability": values[place]} for place in order.tolist()]


def _learned(
    chances: np.ndarray, traits: Sequence[Sequence[Hashable]], outcomes: np.ndarray
) -> np.ndarray:
    """Moved towards the outcomes of the findings that share a trait."""
    if np.isnan(outcomes).all() or np.isnan(chances).any():
        return chances.copy()
    codes: dict[Hashable, int] = {}
    numbered = [[codes.setdefault(own, len(codes)) for own in enumerate(row)] for row in traits]
    return np.asarray(expit(shifted(logit(chances), np.array(numbered), outcomes)))


def _given_rival(chances: np.ndarray, rival: float, outcome: float) -> np.ndarray:
    """Once a rival's outcome is known. The two were both right as seldom as they could be."""
    both = np.maximum(chances + rival - 1, _BOTH * chances * rival)
    return np.asarray(both / rival if outcome else (chances - both) / (1 - rival))
