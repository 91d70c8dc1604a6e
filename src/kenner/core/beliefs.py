"""The one probability: the chance that a fact is true, whichever verb asks for it.

A method gives the odds that a fact is true if its relation lacks as many facts as it has. They are
scaled by how much the relation does lack, shifted by the curator's decisions, and held to what the
relation's shape allows. A fact that breaks one of the user's constraints has no chance.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from kenner.core.completeness import Completeness, estimate
from kenner.core.contract import Answerer, Assessment
from kenner.core.feedback import Decisions, Feedback
from kenner.core.rows import best_open_answers, edges_of, map_rows
from kenner.graph.facts import (
    as_facts,
    both_ways,
    forward_edges,
    fully_named,
    no_facts,
    places_in,
    reverse,
)
from kenner.graph.graph import Graph
from kenner.graph.patterns import ALWAYS, MOSTLY
from kenner.graph.requirements import Requirements
from kenner.learn.losses import MOST_LIKELY
from kenner.support.caching import cached_property
from kenner.support.defaults import MISSING_SHARE
from kenner.support.errors import InputError

_SURELY = 0.85  # the least chance that a gap in a law is a missing fact, and not an exception
_AGAINST_A_LAW = 0.01  # what is left of a fact's chance if it closes a cycle, or its twin is false
_TWINNED = 0.9  # the share of true facts with a twin from which the two are one statement
_FAINT, _ROOMY = 0.01, 3.0  # a fainter fact, or one in a roomier query, is not held to its rivals
_RIVALS, _RIVALS_BACKWARDS = 16, 4  # each of the latter is a query of its own
_FILLED = 0.98  # of a query's room; the rest is for its other answers


class Belief(NamedTuple):
    """One value a fact. The score is the method's own."""

    score: np.ndarray
    probability: np.ndarray  # NaN if there was too little data


class Assessments:
    """What a method says of facts and queries, each asked only once. For one thread at a time."""

    def __init__(self, method: Answerer) -> None:
        self._method, self._facts = method, no_facts()
        self._said = Assessment(*np.empty((2, 0), np.float32))
        self._best: dict[tuple[int, ...], tuple[np.ndarray, np.ndarray]] = {}
        self._rows: dict[tuple[int, ...], np.ndarray] = {}

    def note_row(self, query: np.ndarray, row: np.ndarray) -> None:
        """The method's scores for all of a query's answers, which spares ranking it again."""
        self._rows[tuple(query.tolist())] = row

    def of(self, facts: np.ndarray) -> Assessment:
        facts = facts.astype(np.int32, copy=False)
        if ((places := places_in(self._facts, facts)) < 0).any():
            new = np.unique(facts[places < 0], axis=0)
            parts = zip(self._said, self._method.assess(new), strict=True)
            self._said = Assessment(*map(np.concatenate, parts))
            self._facts = np.vstack([self._facts, new])
            places = places_in(self._facts, facts)
        return Assessment(*(own[places] for own in self._said))

    def best(self, queries: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each query, the edges to its best open answers, and their shares."""
        method, keys = self._method, [(*query, count) for query in queries.tolist()]

        def best(query: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            answers = best_open_answers(method.graph, query, row, count)
            return edges_of(query, answers), method.answer_shares(query, row, answers)

        for query, key in zip(queries, keys, strict=True):
            if key not in self._best and key[:2] in self._rows:
                self._best[key] = best(query, self._rows[key[:2]])
        if new := [place for place, own in enumerate(keys) if own not in self._best]:
            rank, size = partial(method.rank, allowed=None), len(method.graph.entities)
            rows = map_rows(rank, queries[new], size, best)
            self._best.update(zip((keys[place] for place in new), rows, strict=True))
        return [self._best[own] for own in keys]


@dataclass(frozen=True, eq=False)
class Beliefs:
    method: Answerer
    decisions: Decisions = field(default_factory=Decisions)
    missing: float | None = None  # the user's word on each relation's missing share

    @property
    def graph(self) -> Graph:
        return self.method.graph

    def given(self, missing: float | None) -> Self:
        if missing is None:
            return self
        other = replace(self, missing=checked_share(missing))
        if not self.graph.time_kind:
            vars(other).update(completeness=self.completeness, _feedback=self._feedback)
            vars(other).update(requirements=self.requirements)
        return other

    def deciding(self, decisions: Decisions) -> Self:
        other = replace(self, decisions=decisions)
        vars(other).update(completeness=self.completeness, requirements=self.requirements)
        return other

    @cached_property
    def completeness(self) -> Completeness:
        """What the fit found, or else what the graph alone shows."""
        return getattr(self.method, "completeness", None) or estimate(self.graph)

    @cached_property
    def requirements(self) -> Requirements:
        return Requirements(self.graph)

    def missing_shares(self, relations: np.ndarray) -> np.ndarray:
        if self.missing is None:
            return self.completeness.of(relations).share
        return np.full(len(relations), self.missing)

    def assess(
        self, facts: np.ndarray, said: Assessments | None = None
    ) -> tuple[Belief, np.ndarray]:
        """For any numbered facts, NaN where a name is unknown; and which are known to be true.

        `said` spares the method's work where the same facts are assessed after each decision.
        """
        named = fully_named(facts)
        true, false = np.zeros((2, len(facts)), bool)
        true[named], false[named] = self.graph.status(facts[named])
        result = Belief(np.full(len(facts), np.nan), np.full(len(facts), np.nan))
        result.probability[true], result.probability[false] = 1, 0
        if (unknown := named & ~true & ~false).any():
            own = self._unknown(facts[unknown], said or Assessments(self.method))
            result.score[unknown], result.probability[unknown] = own
        return result, true

    def statements(self, facts: np.ndarray) -> np.ndarray:
        """For each unknown fact, the one that stands for it and for its unknown twin."""
        if self.graph.time_kind:
            return facts
        twins = self._twins(facts)
        first = (twins[:, 1] < facts[:, 1]) | (twins[:, 1] == facts[:, 1]) & (
            twins[:, 0] < facts[:, 0]
        )
        return np.where((first & ~np.logical_or(*self.graph.status(twins)))[:, None], twins, facts)

    def undecided_odds(self, facts: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
        """The log odds that each is true before any decision, from those of the method."""
        shares = self.missing_shares(facts[:, 1])
        if self.missing is None:
            shares = np.maximum(shares, self._least_shares(facts))
        own = log_odds + np.log(shares)
        halves = self.graph.patterns.has_twin(facts, ALWAYS)
        return np.where(halves, np.maximum(own, logit(_SURELY)), own)

    def alone(
        self, facts: np.ndarray, log_odds: np.ndarray, *, roughly: bool = False
    ) -> np.ndarray:
        """Each fact's probability if it had no rivals. `roughly` leaves out what takes a walk."""
        forbidden = self.forbids(facts)
        if self.graph.time_kind:
            return np.where(forbidden, 0, np.minimum(expit(log_odds), MOST_LIKELY))
        own = self.undecided_odds(facts, log_odds)
        if self._feedback is not None:
            own += self._feedback.shift(facts, own, paths=not roughly)
        most = self._room(both_ways(facts)).reshape(2, -1).min(axis=0, initial=MOST_LIKELY)
        chances = np.minimum(expit(own), most)
        if not roughly:
            against = self.graph.patterns.closes_cycle(facts)
            chances[against | self.graph.status(self._twins(facts))[1]] *= _AGAINST_A_LAW
        return np.where(forbidden, 0, chances)

    def forbids(self, facts: np.ndarray) -> np.ndarray:
        """Whether each unknown fact, or the twin that comes with it, breaks a user's constraint."""
        if not self.graph.constraints:
            return np.zeros(len(facts), bool)
        return np.asarray(
            self.graph.checker.forbids(self._paired(facts)).reshape(-1, 2).any(axis=1)
        )

    def keeps(self, facts: np.ndarray) -> np.ndarray:
        """Which unknown facts the user's constraints allow together. Earlier ones are preferred."""
        if not self.graph.constraints:
            return np.ones(len(facts), bool)
        return np.asarray(self.graph.checker.keeps(self._paired(facts)).reshape(-1, 2).all(axis=1))

    def _paired(self, facts: np.ndarray) -> np.ndarray:
        """(2n, 3): each fact, followed by its twin or else by itself."""
        twins = facts if self.graph.time_kind else self._twins(facts)
        return np.hstack([facts, twins]).reshape(-1, 3)

    def _least_shares(self, facts: np.ndarray) -> np.ndarray:
        """However complete the relation is, some of its entities plainly are not."""
        completeness, index = self.completeness, self.graph.patterns.index
        ends = facts[:, ::2]
        is_new = (ends >= completeness.n_entities) | (
            index.first_group[ends] == index.first_group[ends + 1]
        )
        unmet = self.requirements.are_unmet(both_ways(facts)).reshape(2, -1).any(axis=0)
        return np.asarray((is_new.any(axis=1) | unmet) * MISSING_SHARE)

    def _unknown(self, facts: np.ndarray, said: Assessments) -> Belief:
        given, facts = facts, self.statements(facts)
        swapped = (facts != given).any(axis=1)
        asked = np.vstack([given, facts[swapped]])
        score, log_odds = said.of(asked)
        own, twins = np.flatnonzero(swapped), log_odds[len(given) :]
        log_odds[own] = np.where(np.isnan(twins), log_odds[own], twins)  # if it was not learned
        score, chances = score[: len(given)], self.alone(facts, log_odds[: len(given)])
        if not self.graph.time_kind and (notable := chances > _FAINT).any():
            edges = self.method.edges(facts[notable])
            is_one_each = np.isfinite(self._allowed_room(reverse(edges)))
            is_one_each |= [self.graph.patterns.is_functional(own ^ 1) for own in edges[:, 1]]
            forward = self._among_rivals(edges, chances[notable], _RIVALS, said)
            forward[is_one_each] = self._among_rivals(
                reverse(edges[is_one_each]), chances[notable][is_one_each], _RIVALS_BACKWARDS, said
            ).clip(max=forward[is_one_each])
            chances[notable] = np.minimum(forward, self._beside_opposites(facts[notable], said))
        return Belief(score, np.where(self.forbids(given), 0, chances))

    def _beside_opposites(self, facts: np.ndarray, said: Assessments) -> np.ndarray:
        """The most that each may get, where the user's constraints allow it or another fact."""
        most = np.ones(len(facts))
        rows, others = self.graph.checker.rivals(facts)
        is_open = ~np.logical_or(*self.graph.status(others))
        if len(rows := rows[is_open]):
            pairs = facts[rows], self.statements(others[is_open])
            own, other = (self.alone(side, said.of(side).log_odds) for side in pairs)
            np.fmin.at(most, rows, own / (own + other + 1e-300))
        return most

    def _among_rivals(
        self, edges: np.ndarray, chances: np.ndarray, count: int, said: Assessments
    ) -> np.ndarray:
        """The edges' `chances`, once their queries' best answers add up to what those can lack."""
        chances, room = chances.copy(), self._room(edges)
        if not (tight := (room > 2 * _FAINT) & (room <= _ROOMY)).any():
            return chances
        queries, first, place = np.unique(edges[tight, :2], True, True, axis=0)
        place, n = place.ravel(), len(queries)
        rows = said.best(queries, count)
        rivals, shares = map(np.concatenate, zip(*rows, strict=True))
        owner = np.repeat(np.arange(n), [len(own) for own, _ in rows])
        facts = self.statements(as_facts(rivals))
        log_odds = said.of(facts).log_odds
        total = np.bincount(owner, self.alone(facts, log_odds), n) + 1e-300
        wanted = np.minimum(total, _FILLED * self._room(edges[tight][first]))

        # A query that surely lacks its one answer shares that out, and the ranker has half the say.
        unmet = self.requirements.are_unmet(queries) & (self.missing is None)
        undecided = np.bincount(owner, expit(self.undecided_odds(facts, log_odds)), n) + 1e-300
        least = _SURELY * np.minimum(total / undecided, 1)
        wanted = np.where(unmet, np.maximum(wanted, least), wanted)
        shares = np.append(shares / np.bincount(owner, shares + 1e-300, n)[owner], 0)
        by_scorer, by_ranker = (
            chances[tight] / total[place],
            shares[places_in(rivals, edges[tight])],
        )
        mixed = np.where(unmet[place], (by_scorer + by_ranker) / 2, by_scorer)
        chances[tight] = np.minimum(wanted[place] * mixed, room[tight].clip(max=MOST_LIKELY))
        return chances

    def _room(self, edges: np.ndarray) -> np.ndarray:
        usual = self.graph.patterns.room(edges, self.graph.answer_counts(edges))
        return np.asarray(np.minimum(usual, self._allowed_room(edges)))

    def _allowed_room(self, edges: np.ndarray) -> np.ndarray:
        """How many more answers the user's constraints allow each query, and its twin's."""
        if not self.graph.constraints:
            return np.full(len(edges), np.inf)
        twins = forward_edges(self._twins(as_facts(edges)))
        twins = np.where(twins[:, :1] == edges[:, :1], twins, reverse(twins))
        return np.asarray(np.minimum(*map(self.graph.checker.room, (edges, twins))))

    def _twins(self, facts: np.ndarray) -> np.ndarray:
        # The more facts a relation lacks, the more of the stored ones lack their twin.
        least = _TWINNED / (1 + self.completeness.of(facts[:, 1]).share)
        return self.graph.patterns.twins(facts, np.maximum(least, MOSTLY))

    @cached_property
    def _feedback(self) -> Feedback | None:
        return (
            Feedback(self.decisions.folded(self.graph), self.graph.index)
            if len(self.decisions.facts)
            else None
        )


def checked_share(share: float) -> float:
    if not 0 < share < np.inf:
        raise InputError(f"--missing must be a share above 0, such as 0.1, not {share}.")
    return share
