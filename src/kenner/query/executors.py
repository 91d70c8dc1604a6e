"""The ways to run a plan, and what they keep between the queries on one model."""

from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
import polars as pl

from kenner.core.beliefs import Beliefs
from kenner.core.contract import Answerer
from kenner.graph.facts import both_ways, no_facts
from kenner.graph.index import Index
from kenner.graph.patterns import MOSTLY
from kenner.query import cqd
from kenner.query.edges import Edges, Likely, Stored, Without
from kenner.query.plan import Plan
from kenner.query.search import TRUTH, Search
from kenner.support.caching import cached_property
from kenner.support.errors import InputError, UnsupportedError
from kenner.support.progress import Deadline

Name = Literal["default", "cqd-beam", "cqd-continuous"]
TNorm = Literal["product", "minimum"]
BRANCH = "branch"
_WIDTHS = {"default": 500, "cqd-beam": 32}
_WIDEST = 10_000


@dataclass(frozen=True)
class Executor:
    method: str = "default"
    t_norm: str = "product"
    beam: int | None = None

    def __post_init__(self) -> None:
        for option, value, kind in (("method", self.method, Name), ("t-norm", self.t_norm, TNorm)):
            if value not in get_args(kind):
                choices = ", ".join(get_args(kind))
                raise InputError(f"unknown query {option} {value!r}. Choose from: {choices}")
        if self.method == "default" and self.t_norm != "product":
            raise InputError("the default executor multiplies probabilities. --t-norm is for CQD.")
        if self.beam is not None and not 1 <= self.beam <= _WIDEST:
            raise InputError(f"--beam must be from 1 to {_WIDEST:,}, not {self.beam}.")

    def width(self, plan: Plan) -> int | None:
        """None if no beam is used."""
        is_exact = len(plan.selected) == 1 and all(branch.is_tree for branch in plan.branches)
        if self.method == "cqd-continuous" or (self.method == "default" and is_exact):
            return None
        return self.beam or _WIDTHS[self.method]


@dataclass(frozen=True, eq=False)
class Engine:
    base: Beliefs
    missing: float | None
    rejected: np.ndarray = field(default_factory=no_facts)  # unknown facts that count as false

    @cached_property
    def beliefs(self) -> Beliefs:
        return self.base.given(self.missing)

    @property
    def method(self) -> Answerer:
        return self.base.method

    @cached_property
    def stored(self) -> Stored:
        graph = self.method.graph
        return Stored(graph.index_of(graph.known) if len(graph.valid) else graph.index)

    @cached_property
    def likely(self) -> Likely:
        return Likely(self.beliefs, self.stored)

    @cached_property
    def atoms(self) -> cqd.Atoms:
        return cqd.Atoms.of(self.method)

    @cached_property
    def is_calibrated(self) -> bool:
        return not np.isnan(self.method.assess(self.method.graph.facts[:1]).log_odds[0])

    def run(self, plan: Plan, executor: Executor, deadline: Deadline) -> pl.DataFrame:
        """The best solution for each binding of the selected variables, the best first."""
        n_entities, minimum = len(self.method.graph.entities), executor.t_norm == "minimum"
        if executor.method == "cqd-continuous":
            if len(plan.selected) > 1:
                raise UnsupportedError("cqd-continuous answers for one selected variable only.")
            target = plan.selected[0]
            tables = [cqd.optimise(self.atoms, b, target, minimum, deadline) for b in plan.branches]
        else:
            edges: Edges = self.likely if executor.method == "default" else self.atoms
            if len(self.rejected):
                edges = Without(edges, both_ways(self._with_twins(self.rejected)))
            search = Search(edges, n_entities, deadline, executor.width(plan), minimum)
            tables = [search.solve(branch, plan.selected) for branch in plan.branches]
        # Branches may share their edges, so only CQD treats them as independent.
        return _united(tables, plan, independent=executor.method != "default" and not minimum)

    def _with_twins(self, facts: np.ndarray) -> np.ndarray:
        """Unknown facts, and the mirrors or inverses that are one statement with them."""
        twins = self.method.graph.patterns.twins(facts, MOSTLY)
        is_one = (self.beliefs.statements(twins) == self.beliefs.statements(facts)).all(axis=1)
        return np.vstack([facts, twins[is_one & ~self.method.graph.status(twins)[0]]])


def stored_solutions(index: Index, plan: Plan, deadline: Deadline) -> pl.DataFrame:
    """What a graph database would answer."""
    search = Search(Stored(index), index.n_entities, deadline)
    return _united([search.solve(branch, plan.selected) for branch in plan.branches], plan, False)


def _united(tables: list[pl.DataFrame], plan: Plan, independent: bool) -> pl.DataFrame:
    empty = pl.DataFrame(
        schema={**dict.fromkeys(plan.selected, pl.Int32), TRUTH: pl.Float64, BRANCH: pl.Int32}
    )
    numbered = [table.with_columns(pl.lit(n).alias(BRANCH)) for n, table in enumerate(tables)]
    rows = pl.concat([empty, *numbered], how="diagonal")
    if len(tables) > 1:
        rows = rows.sort(TRUTH, descending=True, maintain_order=True)
        if independent:
            either = -(-pl.col(TRUTH)).log1p().sum().over(plan.selected)
            rows = rows.with_columns(
                pl.when(either < 1e-9).then(either).otherwise(1 - (-either).exp()).alias(TRUTH)
            )
        rows = rows.unique(plan.selected, keep="first", maintain_order=True)
    return rows.sort(TRUTH, *plan.selected, descending=[True, *[False] * len(plan.selected)])
