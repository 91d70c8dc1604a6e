"""Checking each entity's history in a dated graph, with the relations as propositions.

A history has a position for each time at which the entity has a fact. The semantics is that of
finite traces (De Giacomo and Vardi, 2013): `X a` fails at the last position.
"""

from dataclasses import dataclass, replace
from operator import invert, or_
from pathlib import Path

import numpy as np
import polars as pl

from kenner.graph.graph import Graph
from kenner.io import changes, model_file, store
from kenner.io.readers import ReadOptions, Source, read_tables
from kenner.io.readers.options import DETECT
from kenner.logic.formula import Formula, evaluate
from kenner.logic.parsing import parse
from kenner.support.errors import InputError
from kenner.support.forks import check_not_forked

_ROLES = {"head": [0], "tail": [2], "any": [0, 2]}


@dataclass(frozen=True)
class Report:
    checked: int  # entities that have a history
    breaches: pl.DataFrame  # entity, label, time, happened: the earliest first


def check(
    source: Source | Graph,
    formula: str | Formula,
    *,
    role: str = "head",
    options: ReadOptions = DETECT,
) -> Report:
    """`role` says in whose history a fact stands: its head's, its tail's, or any end's."""
    check_not_forked()
    formula = parse(formula)
    if role not in _ROLES:
        raise InputError(f"unknown role {role!r}. Choose from: {', '.join(_ROLES)}")
    graph = _graph(source, options)
    if not graph.time_kind:
        raise InputError("these facts have no times. Name their time column with --time-column.")
    relations = {atom: graph.relations.find(atom) for atom in formula.atoms}
    rows = np.vstack([graph.history[:, [end, 3, 1]] for end in _ROLES[role]])
    positions = (
        pl.DataFrame(rows, ["entity", "time", "relation"], orient="row")
        .group_by("entity", "time")
        .agg(pl.col("relation").unique().sort())
        .sort("entity", "time")
    )
    entities = positions["entity"].to_numpy()
    atoms = {a: positions["relation"].list.contains(r).to_numpy() for a, r in relations.items()}
    histories = Histories(formula, atoms, np.searchsorted(entities, entities, "right") - 1)
    starts = np.flatnonzero(np.diff(entities, prepend=-1))
    blamed = positions[histories.blame(starts[~histories.values[formula.root][starts]])]
    blamed = blamed.sort("time", "entity")
    numbers, shown = blamed["entity"].to_numpy(), graph.relations.shown
    names = dict(enumerate(shown))
    breaches = pl.DataFrame(
        {
            "entity": graph.entities.at(numbers),
            "label": graph.entities.at(numbers, labels=True),
            "time": graph.time_texts(blamed["time"].to_numpy()),
            "happened": blamed["relation"]
            .list.eval(pl.element().replace_strict(names))
            .list.join(", "),
        }
    )
    return Report(len(starts), breaches)


class Histories:
    """Each subformula's truth at every position of many finite traces, laid end to end."""

    def __init__(self, formula: Formula, atoms: dict[str, np.ndarray], last: np.ndarray) -> None:
        self.formula, self.last = formula, last  # (positions,) the last one of the same trace
        true = np.ones(len(last), bool)
        self.values = evaluate(formula, atoms, true, invert, or_, self._next, self._until)

    def blame(self, starts: np.ndarray) -> np.ndarray:
        """For traces that break the formula: the first position whose obligation was not met."""
        nodes, places = np.full(len(starts), self.formula.root), starts.copy()
        wanted = np.ones(len(starts), bool)  # the value that the node should have had
        for number in range(self.formula.root, -1, -1):
            operator, operands, _ = self.formula.nodes[number]
            if not operands or not len(own := np.flatnonzero(nodes == number)):
                continue
            a, b = self.values[operands[0]], self.values[operands[-1]]
            here, should_hold = places[own], wanted[own]
            if operator == "!":
                nodes[own], wanted[own] = operands[0], ~should_hold
            elif operator in ("&", "|"):  # follow the first operand that has the wrong value
                nodes[own] = np.where(a[here] != should_hold, *operands)
                if operator == "|":  # both failed; the later one is the consequence, as in !a | b
                    nodes[own[should_hold]] = operands[1]
            elif operator == "->":
                nodes[own[should_hold]] = operands[1]
            elif operator in ("G", "F"):
                # A failed G has a first failure, and so has an F that should not have held.
                moves = own[should_hold == (operator == "G")]
                nodes[moves], places[moves] = (
                    operands[0],
                    self._first(a != (operator == "G"))[places[moves]],
                )
            elif operator in ("U", "W", "R"):
                broken = ~b if operator == "R" else ~a & ~b
                moves = own[should_hold & broken[self._first(broken)[here]]]
                places[moves] = self._first(broken)[places[moves]]
        return places

    def _first(self, holds: np.ndarray) -> np.ndarray:
        """The next position where it holds, from each one on; else the trace's last."""
        return np.minimum.accumulate(np.where(holds, np.arange(len(holds)), self.last)[::-1])[::-1]

    def _next(self, a: np.ndarray) -> np.ndarray:
        return np.roll(a, -1) & (np.arange(len(a)) < self.last)

    def _until(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.asarray(b[self._first(b | ~a)])


def _graph(source: Source | Graph, options: ReadOptions) -> Graph:
    if isinstance(source, Graph):
        return source
    if isinstance(source, str | Path) and store.MODEL.holds(source):
        return model_file.read_graph(source)
    tables = read_tables(source, options=replace(options, event_times="any"))
    return changes.add(Graph(), tables, changes.Policy(allow_gap=True))
