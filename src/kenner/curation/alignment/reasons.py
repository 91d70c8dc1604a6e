"""Why two entities of different graphs are taken for one, and what speaks against it."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from kenner.curation.alignment.aligner import Examples, Round
from kenner.curation.alignment.levels import Level
from kenner.curation.alignment.sides import Side
from kenner.curation.matching.pairs import among, ranks
from kenner.graph.wording import Reason, cite, clause

_SHOWN = 3
_SURE, _RIVAL = 0.5, 0.1
_ALIKE_LETTERS, _ALIKE_WORDS, _ALIKE_DESCRIPTION, _ALIKE_MEANING = 0.7, 0.3, 0.25, 0.4
_SURPRISING = 1.0


class Reasons:
    def __init__(self, sides: tuple[Side, Side], last: Round, examples: Examples) -> None:
        self._sides, self._last = sides, last
        self._is_given = among(last.pairs, examples.same)
        self._has_one_iri = among(last.pairs, examples.by_iri)
        self._shared_starts = np.searchsorted(last.shared.pair, np.arange(len(last.pairs) + 1))
        self._conflicts: dict[int, list[np.ndarray]] = {}
        pair, slots, surprise = last.conflicts
        for row in np.flatnonzero(surprise >= _SURPRISING):
            self._conflicts.setdefault(int(pair[row]), []).append(slots[row])
        self._likeliest: list[dict[int, list[int]]] = [{}, {}]  # by side and entity: two rows
        for held, end in zip(self._likeliest, last.pairs.T, strict=True):
            for row in np.flatnonzero((ranks(end, last.chance) < 2) & (last.chance >= _RIVAL)):
                held.setdefault(int(end[row]), []).append(int(row))

    def of(self, row: int) -> list[Reason]:
        if self._has_one_iri[row]:
            return [Reason("name", "They have the same IRI.")]
        if self._is_given[row]:
            return [Reason("example", "The examples say that they match.")]
        reasons = [*self._texts(row), *self._shared(row)]
        reasons = reasons or [Reason("against", "No name, value or sure neighbour supports this.")]
        return [*reasons, *self._against(row)]

    def _texts(self, row: int) -> Iterator[Reason]:
        def feature(name: str) -> float:
            return float(self._last.features[name][row])

        if feature("same_name"):
            yield Reason("name", "They have the same name.")
        elif feature("letters") >= _ALIKE_LETTERS:
            yield Reason("name", "Their names are spelt alike.")
        elif feature("spelling") >= _ALIKE_WORDS:
            yield Reason("name", "Their names are partly alike.")
        if not feature("same_name") and feature("meaning") >= _ALIKE_MEANING:
            yield Reason("name", f"The encoder finds them alike (cosine {feature('meaning'):.2f}).")
        if feature("description") >= _ALIKE_DESCRIPTION:
            yield Reason("description", "Their descriptions share uncommon words.")

    def _shared(self, row: int) -> Iterator[Reason]:
        shared = self._last.shared
        rows = np.arange(*self._shared_starts[row : row + 2])
        rows = rows[
            (self._last.anchors.chance[shared.anchor[rows]] >= _SURE) & (shared.telling[rows] > 0)
        ]
        rows = rows[np.argsort(-shared.telling[rows] * shared.chance[rows], kind="stable")]
        for own in rows[:_SHOWN]:
            yield self._agreement(shared.edges[own])
        if (more := len(rows) - _SHOWN) > 0:
            text = f"They share {more:,} more of their neighbours and values."
            yield Reason("neighbours", text, support=more)

    def _agreement(self, edges: np.ndarray) -> Reason:
        clauses, facts = [], []
        for side, edge in zip(self._sides, edges, strict=True):
            entity, node, slot = side.edges[edge].tolist()
            clauses.append(_worded(side, edge))
            facts += cite(side.graph, [(entity, slot, node)]) if node < len(side) else []
        text = f'The left has "{clauses[0]}", and the right "{clauses[1]}".'
        return Reason("neighbours" if facts else "attribute", text, facts)

    def _against(self, row: int) -> Iterator[Reason]:
        pair, last = self._last.pairs[row].tolist(), self._last
        if last.features["other_numbers"][row]:
            yield Reason("against", "Their names have different numbers.")
        elif last.levels[row] == Level.CONTRAST:
            yield Reason("against", "Names that differ in this way are seldom those of one thing.")
        for slots in self._conflicts.get(row, [])[:_SHOWN]:
            first, second = map(_first_in_slot, self._sides, pair, slots)
            yield Reason("against", f'But the left has "{first}", and the right "{second}".')
        for end, place in enumerate(("right", "left")):
            for rival in self._likeliest[end].get(pair[end], []):
                if rival != row:
                    names, number = (
                        self._sides[1 - end].graph.entities,
                        int(last.pairs[rival, 1 - end]),
                    )
                    name, own = names.shown[number], names.ids[number]
                    name = name if name == own else f"{name} ({own})"
                    text = f"On the {place}, {name} also fits, with {last.chance[rival]:.2f}."
                    yield Reason("against", text)


def _worded(side: Side, edge: int) -> str:
    entity, node, slot = side.edges[edge].tolist()
    if node < len(side):
        return clause(side.graph, entity, slot, node)
    return f"{side.slots[slot]}: {side.written[int(edge)]:.80}"


def _first_in_slot(side: Side, entity: int, slot: int) -> str:
    edge = bisect_left(side.edges[:, 0], entity)
    while side.edges[edge, 2] != slot:
        edge += 1
    return _worded(side, edge)
