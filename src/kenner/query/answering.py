"""A query's answers in the user's names: the stored ones first, then the likely ones."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
import polars as pl

from kenner.core.records import check_top
from kenner.graph.facts import no_facts
from kenner.query.executors import BRANCH, Engine, Executor, stored_solutions
from kenner.query.plan import Plan, plan
from kenner.query.search import TRUTH, TooSlowError, edge_column
from kenner.query.tree import Query
from kenner.support.errors import InputError, UnsupportedError
from kenner.support.progress import Deadline, notify

_TOP = 20
_SCORED_AT_ONCE = 50
_ROUGHNESS = 10  # how many times likelier than the search's own estimate an answer may prove
_EDGES = pl.List(
    pl.Struct(
        {
            **dict.fromkeys(("head", "relation", "tail"), pl.String),
            "stored": pl.Boolean,
            "probability": pl.Float64,
        }
    )
)


def answer(
    engine: Engine,
    query: str | Query,
    executor: Executor,
    top: int | None,
    known: bool,
    seconds: float,
) -> pl.DataFrame:
    if top is not None:
        check_top(top)
    if not seconds > 0:
        raise InputError(f"--seconds must be above 0, not {seconds}.")
    if not isinstance(query, Query):
        from kenner.query.sparql import parse  # rdflib takes a while to import

        query = parse(query)
    found = Solutions.of(engine, query, executor, Deadline.after(seconds))
    count = min((limit for limit in (top, query.limit) if limit is not None), default=_TOP)
    if known and 0 < count <= found.stored.height - query.offset:
        notify(
            f"Stored answers: {found.stored.height:,}. For the predicted ones, raise the limit or "
            "pass --no-known."
        )
    return found.page(query.offset, count, known)


@dataclass(frozen=True)
class Solutions:
    """A row for each binding of the selected variables, in numbers, the best first."""

    engine: Engine
    planned: Plan
    stored: pl.DataFrame
    likely: pl.DataFrame  # the others
    calibrated: bool  # whether the search's truths are probabilities

    @classmethod
    def of(cls, engine: Engine, query: Query, executor: Executor, deadline: Deadline) -> Self:
        planned = plan(query, engine.method.graph)
        if executor.method == "default" and (width := executor.width(planned)):
            cause = "selects several variables" if len(planned.selected) > 1 else "is cyclic"
            source = f"a beam search of {width:,}"
            notify(f"The query {cause}, so its predicted answers come from {source}.")
        keys = planned.selected
        stored = stored_solutions(engine.stored.index, planned, deadline)
        scored = engine.run(planned, executor, deadline)
        if keys and len(gone := engine.method.graph.entities.gone):  # a negation may bind them
            is_kept = ~pl.any_horizontal(pl.col(keys).is_in(gone.tolist()))
            stored, scored = stored.filter(is_kept), scored.filter(is_kept)
        likely = scored.join(stored, keys, "anti", maintain_order="left") if keys else scored
        if keys and any(branch.negations for branch in planned.branches):
            # A stored answer still falls if a fact that its negation relies on is merely missing.
            stored = stored.drop(TRUTH).join(
                scored[[*keys, TRUTH]], keys, "left", maintain_order="left"
            )
            stored = stored.sort(TRUTH, descending=True, nulls_last=True, maintain_order=True)
        stored, likely = stored.with_columns(known=True), likely.with_columns(known=False)
        return cls(engine, planned, stored, likely, executor.method == "default")

    def page(self, offset: int, count: int, known: bool = True) -> pl.DataFrame:
        """By name: the stored answers if `known`, and then the likely ones."""
        stored = self.stored.head(self.stored.height * known)
        likely = self._permitted(self.likely, max(offset + count - stored.height, 0))
        rows = pl.concat([stored, likely], how="diagonal")
        return self._named(rows.slice(min(offset, 2**31), min(count, 2**31)))

    def probable(self, least: float, offset: int, count: int, deadline: Deadline) -> pl.DataFrame:
        """As `page`, with only those likely answers whose probability is at least `least`."""
        if not self.engine.is_calibrated:
            raise UnsupportedError("this model had too little data to give probabilities.")
        stored = self._named(self.stored.slice(min(offset, 2**31), min(count, 2**31)))
        skipped, parts = max(offset - self.stored.height, 0), [stored.clear()]
        wanted = skipped + count - stored.height
        for rows in self.likely.filter(pl.col(TRUTH) * _ROUGHNESS >= least).iter_slices(
            _SCORED_AT_ONCE
        ):
            if sum(part.height for part in parts) >= wanted:
                break
            if deadline.passed:
                raise TooSlowError
            named = self._named(self._permitted(rows, rows.height))
            parts.append(named.filter(pl.col("probability") >= least))
            if parts[-1].is_empty() and rows[TRUTH][-1] < least:
                break
        return pl.concat([stored, pl.concat(parts)[skipped:wanted]])

    def _permitted(self, rows: pl.DataFrame, count: int) -> pl.DataFrame:
        """The first solutions whose predicted facts break no constraint of the user's together."""
        graph, count = self.engine.method.graph, min(count, rows.height)
        if not graph.constraints:
            return rows.head(count)

        def holds(row: dict[str, Any]) -> bool:
            facts = _facts(self.planned, row)
            facts = facts[~graph.status(facts)[0]]
            return len(facts) < 2 or bool(self.engine.beliefs.keeps(facts).all())

        places = (place for place, row in enumerate(rows.iter_rows(named=True)) if holds(row))
        return rows[np.fromiter(islice(places, count), int)]

    def _named(self, rows: pl.DataFrame) -> pl.DataFrame:
        return _named(self.engine, self.planned, rows, self.calibrated)


def _facts(planned: Plan, row: dict[str, Any]) -> np.ndarray:
    """(atoms, 3): those that one solution uses."""
    atoms = planned.branches[row[BRANCH]].atoms
    used = [(row.get(head, head), relation, row.get(tail, tail)) for head, relation, tail in atoms]
    return np.array(used, np.int32).reshape(-1, 3)


def _named(engine: Engine, planned: Plan, rows: pl.DataFrame, calibrated: bool) -> pl.DataFrame:
    """The search's truths are rough, so the edges shown get the probabilities of `score`."""
    graph, solutions = engine.method.graph, rows.to_dicts()
    branches = [planned.branches[number] for number in rows[BRANCH]]
    facts = np.vstack([no_facts(), *(_facts(planned, row) for row in solutions)])
    is_stored = graph.status(facts)[0]
    calibrated, chances = (
        calibrated and engine.is_calibrated,
        engine.beliefs.assess(facts)[0].probability,
    )
    edges = graph.name(facts).with_columns(
        stored=is_stored, probability=pl.Series(chances, dtype=pl.Float64, nan_to_null=True)
    )
    remaining = edges.iter_rows(named=True)
    by_row = [[next(remaining) for _ in branch.atoms] for branch in branches]

    def probability(row: dict[str, Any], own: list[dict[str, Any]]) -> float | None:
        factors = [edge["probability"] for edge in own]
        if None in factors:
            return None
        if not planned.branches[row[BRANCH]].negations:
            return float(np.prod(factors))
        if not calibrated or row[TRUTH] is None:
            return None
        # What the negations leave of the search's own figure.
        searched = np.prod([row[edge_column(number)] for number in range(len(own))])
        return float(np.prod(factors) * min(row[TRUTH] / max(searched, 1e-300), 1))

    def named(column: str, labels: bool = False) -> pl.Series:
        numbers = rows.get_column(column, default=pl.Series([None] * rows.height, dtype=pl.Int32))
        return graph.entities.at(numbers.fill_null(-1).to_numpy(), labels=labels)

    bound = (name for branch in planned.branches for name in branch.bound if name[0] == "?")
    shown = list(dict.fromkeys([*planned.selected, *bound])) or ["?entity"]
    return pl.DataFrame(
        [
            named(shown[0]).alias("entity"),
            named(shown[0], labels=True).alias("label"),
            pl.Series("probability", list(map(probability, solutions, by_row)), pl.Float64),
            rows["known"],
            rows[TRUTH].alias("score"),
            pl.DataFrame({name[1:]: named(name) for name in shown}).to_struct("bindings"),
            pl.DataFrame({name[1:]: named(name, True) for name in shown}).to_struct("labels"),
            pl.Series("edges", by_row, _EDGES),
        ]
    )
