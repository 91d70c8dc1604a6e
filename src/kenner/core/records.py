"""Results in the user's names: the shared columns of every table that a model returns."""

from collections.abc import Iterable
from dataclasses import asdict

import numpy as np
import polars as pl

from kenner.core.contract import Answerer
from kenner.core.explaining import explain_facts
from kenner.graph.facts import fully_named
from kenner.graph.graph import Graph
from kenner.graph.wording import Reason
from kenner.io.readers import Source, read_names
from kenner.support.errors import InputError
from kenner.support.progress import notify

REASONS = pl.List(
    pl.Struct(
        {
            "kind": pl.String,
            "text": pl.String,
            "facts": pl.List(pl.List(pl.String)),
            "confidence": pl.Float64,
            "support": pl.Int64,
        }
    )
)


def reasons_column(rows: Iterable[list[Reason]]) -> pl.Series:
    return pl.Series("reasons", [[asdict(reason) for reason in row] for row in rows], REASONS)


def nullable(name: str, values: np.ndarray) -> pl.Series:
    return pl.Series(
        name, np.where(np.isfinite(values), values, np.nan), pl.Float64, nan_to_null=True
    )


def fact_table(
    graph: Graph, facts: np.ndarray, score: np.ndarray, probability: np.ndarray, known: np.ndarray
) -> pl.DataFrame:
    """A row a fact; a negative number gives null."""
    return graph.name(facts).with_columns(
        nullable("probability", probability),
        pl.Series("known", known, pl.Boolean),
        nullable("score", score),
        *graph.name(facts, labels=True).rename(lambda role: f"{role}_label"),
    )


def complaints(graph: Graph, rows: pl.DataFrame, unmatched: np.ndarray) -> pl.Series:
    """For each named row, what is wrong with the names that `unmatched` (rows, 3) marks."""
    errors: list[str | None] = [None] * rows.height
    for place in np.flatnonzero(unmatched.any(axis=1)).tolist():
        roles = zip(graph.roles.items(), unmatched[place], strict=True)
        errors[place] = "; ".join(
            names.complaint(rows[place, role]) for (role, names), wrong in roles if wrong
        )
    return pl.Series("error", errors, pl.String)


def allowed_entities(
    graph: Graph, among: Source | None, type_name: str | None
) -> np.ndarray | None:
    """A mask of the entities in the list and of the type; None if neither is given."""
    if among is None and type_name is None:
        return None
    everyone = np.arange(len(graph.entities))
    allowed = np.ones(len(everyone), bool)
    if type_name is not None:
        allowed &= np.isin(everyone, graph.members(type_name))
    if among is not None:
        names = pl.Series(read_names(among), dtype=pl.String)
        numbers = graph.entities.match(names)
        if len(unknown := names.filter(numbers < 0)):
            first = graph.entities.complaint(unknown[0], suggest=True)
            notify(f"Names left out of --among: {len(unknown):,}. The first: {first}.")
        allowed &= np.isin(everyone, numbers)
    if not allowed.any():
        raise InputError("--among and --type leave no entity of this model to choose from.")
    return allowed


def check_top(top: int) -> None:
    if top < 1:
        raise InputError(f"--top must be at least 1, not {top}.")


def with_reasons(table: pl.DataFrame, method: Answerer, facts: np.ndarray) -> pl.DataFrame:
    named = fully_named(facts)
    explained = iter(explain_facts(method, facts[named]))
    return table.with_columns(reasons_column(next(explained)[0] if ok else [] for ok in named))
