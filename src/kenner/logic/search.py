"""Whether a formula's automaton accepts anything: Couvreur's search for a fair cycle.

It ends only when it has found one or has exhausted the automaton, so "none" is a proof.
"""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from kenner.logic.formula import Formula, normal_form
from kenner.logic.tableau import OutOfTimeError, Tableau, Transition
from kenner.logic.trace import Trace
from kenner.support.progress import Deadline

MOST_STATES = 500_000  # bounds the memory; a search that needs more is undecided


@dataclass(eq=False)
class _State:
    obligations: frozenset[int]
    place: int  # in the trace that constrains the search
    order: int  # of discovery
    switch: int
    urgent: list[int]  # postponed on the way here without a break, the oldest first
    moves: list[tuple[Transition, "_State"]] = field(default_factory=list)
    is_dead: bool = False


@dataclass
class _Component:
    """Of states that all reach one another."""

    first: int  # the order of its first state
    entered_by: frozenset[int]  # what the transition into it postponed
    unmet: frozenset[int] | None = None  # postponed by all its transitions; None if it has none


def find_trace(
    formula: Formula, deadline: Deadline, within: Trace | None = None, *, negated: bool = False
) -> Trace | None:
    """A trace of the formula or its negation that agrees with `within`. Raises OutOfTimeError."""
    normal = normal_form(formula, negated=negated)
    with closing(Tableau(normal, deadline)) as tableau:
        return _Search(tableau, within or Trace([], [{}])).run(normal.root)


class _Search:
    def __init__(self, tableau: Tableau, within: Trace) -> None:
        self.tableau, self.within, self.given = tableau, within, within.positions
        self.states: dict[tuple[frozenset[int], int], _State] = {}
        self.path: list[_State] = []
        self.alive: list[_State] = []
        self.components: list[_Component] = []

    def run(self, root: int) -> Trace | None:
        start = self._enter(frozenset([root]), 0, frozenset(), [])
        while self.path:
            state, component = self.path[-1], self.components[-1]
            # What a cycle still lacks comes first, then what has waited longest.
            urgent = dict.fromkeys([*sorted(component.unmet or ()), *state.urgent])
            move = self.tableau.next_transition(
                state.obligations, self.given[state.place], state.switch, urgent
            )
            if move is None:
                self._leave()
                continue
            place = self.within.after(state.place)
            target = self.states.get((move.obligations, place))
            if target is None:
                waiting = [number for number in urgent if number in move.postponed]
                target = self._enter(
                    move.obligations, place, move.postponed, waiting or sorted(move.postponed)
                )
            elif not target.is_dead:
                self._merge(target, move.postponed)
            state.moves.append((move, target))
            if self.components[-1].unmet == frozenset():
                return self._lasso(start)
        return None

    def _enter(
        self, obligations: frozenset[int], place: int, postponed: frozenset[int], urgent: list[int]
    ) -> _State:
        if len(self.states) >= MOST_STATES:
            raise OutOfTimeError
        state = _State(obligations, place, len(self.states), self.tableau.new_switch(), urgent)
        self.states[obligations, place] = state
        self.path.append(state)
        self.alive.append(state)
        self.components.append(_Component(state.order, postponed))
        return state

    def _merge(self, target: _State, unmet: frozenset[int]) -> None:
        """A transition back to `target` closes a cycle through all the components since."""
        while True:
            last = self.components[-1]
            unmet = unmet if last.unmet is None else unmet & last.unmet
            if last.first <= target.order:
                last.unmet = unmet
                return
            unmet &= self.components.pop().entered_by

    def _leave(self) -> None:
        state = self.path.pop()
        self.tableau.retire(state.switch)
        if self.components[-1].first == state.order:
            self.components.pop()
            while self.alive and self.alive[-1].order >= state.order:
                dead = self.alive.pop()
                dead.is_dead, dead.moves = True, []
                if self.given == [{}]:  # else it may be dead only at its place in the trace
                    self.tableau.forbid(dead.obligations)

    def _lasso(self, start: _State) -> Trace:
        first = self.components[-1].first
        prefix: list[Transition] = []
        entry = start
        if start.order < first:
            prefix, entry = _route(start, 0, lambda _, end: end.order >= first)
        loop, state = _route(entry, first, lambda *_: True)
        while unmet := frozenset.intersection(*(move.postponed for move in loop)):
            more, state = _route(state, first, partial(_meets_one_of, unmet))
            loop += more
        if state is not entry:
            loop += _route(state, first, lambda _, end: end is entry)[0]
        return Trace([m.position for m in prefix], [m.position for m in loop]).shortened()


def _meets_one_of(unmet: frozenset[int], move: Transition, _: _State) -> bool:
    return not unmet <= move.postponed


def _route(
    start: _State, first: int, wanted: Callable[[Transition, _State], bool]
) -> tuple[list[Transition], _State]:
    """The fewest transitions that end in a wanted one, among living states from `first` on."""
    came_by: dict[_State, tuple[Transition, _State] | None] = {start: None}
    queue = deque([start])
    while True:
        state = queue.popleft()
        for move, end in reversed(state.moves):
            if end.is_dead or end.order < first:
                continue
            if wanted(move, end):
                moves = [move]
                while (step := came_by[state]) is not None:
                    moves.append(step[0])
                    state = step[1]
                return moves[::-1], end
            if end not in came_by:
                came_by[end] = move, state
                queue.append(end)
