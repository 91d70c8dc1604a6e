"""Which rows of a result are facts, and which of those a script may put into a user's store."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from kenner.graph.graph import Graph
from kenner.support.errors import OutputError
from kenner.support.progress import notify

FACT_COLUMNS = ("head", "relation", "tail")

LIKELY = 0.5


def filled_texts(frame: pl.DataFrame, columns: Sequence[str], kind: str) -> pl.DataFrame:
    """With `columns` as text. A row that lacks one is refused."""
    frame = frame.with_columns(pl.col(columns).cast(pl.String))
    for column in columns:
        if frame[column].fill_null("").eq("").any():
            raise OutputError(
                f"a row has no {column}, and this format holds only whole {kind}. "
                "Remove such rows, or use a table format such as .csv."
            )
    return frame


def whole_facts(frame: pl.DataFrame, graph: Graph | None) -> pl.DataFrame:
    """The rows that have no error, each with three names, and with any `time` as text."""
    if "error" in frame.columns and (failed := frame["error"].count()):
        notify(f"Left out {failed:,} row(s) with an error. Table formats keep them.")
        frame = frame.filter(pl.col("error").is_null())
    frame = filled_texts(frame, FACT_COLUMNS, "facts")
    if graph is not None:  # `score` keeps the names that it was given, which may be labels
        ids = graph.name(graph.number(frame, labels=True))
        frame = frame.with_columns(ids[role].fill_null(frame[role]) for role in FACT_COLUMNS)
    if "time" not in frame.columns:
        return frame
    time = frame["time"]
    is_temporal = time.dtype.is_temporal()
    return frame.with_columns(time.dt.to_string("iso:strict") if is_temporal else time.cast(str))


def verdicts(rows: pl.DataFrame) -> pl.Series:
    """Whether a person "accepted" or "rejected" each row; else null."""
    said = _words(rows, "verdict")
    return rows.with_columns(verdict=pl.when(said.is_in(["accepted", "rejected"])).then(said))[
        "verdict"
    ]


def least_probability(given: float | None) -> float:
    least = LIKELY if given is None else given
    if not 0 <= least <= 1:
        raise OutputError(f"--min-probability must be from 0 to 1, not {least}.")
    return least


def are_true(rows: pl.DataFrame, least: float | None = None) -> pl.Series:
    """Accepted, or else not denied and at `least` this likely; without a bound, `known`."""
    if "probability" not in rows.columns:
        holds = pl.lit(True)
    elif least is None:
        holds = _is_set(rows, "known")
    else:
        holds = pl.col("probability").cast(pl.Float64).fill_nan(0).fill_null(0) >= least
    undecided = holds & ~_is_set(rows, "negated")
    return rows.with_columns(true=(pl.lit(verdicts(rows)) == "accepted").fill_null(undecided))[
        "true"
    ]


@dataclass(frozen=True)
class Changes:
    """What a script does to the store that `graph` was read from."""

    added: pl.DataFrame  # the likeliest first
    removed: pl.DataFrame  # those that a person rejected; both ways, if undirected
    graph: Graph

    @classmethod
    def of(cls, rows: pl.DataFrame, graph: Graph, min_probability: float | None) -> "Changes":
        least = least_probability(min_probability)
        if len(graph.entities) and not graph.time_kind:
            rows = rows.drop("time", strict=False)  # a user's own column, which `score` kept
        fact = [name for name in (*FACT_COLUMNS, "time") if name in rows.columns]
        true, rejected = are_true(rows, least), (verdicts(rows) == "rejected").fill_null(False)
        if unlikely := (~true & ~rejected).sum():
            negated = "are negated or " * ("negated" in rows.columns)
            notify(
                f"The script leaves out {unlikely:,} of {rows.height:,} facts, which {negated}do "
                f"not reach a probability of {least:g}. --min-probability sets that bound."
            )
        removed = rows.filter(rejected).unique(fact, keep="first", maintain_order=True)
        if removed.height:
            notify(f"Rejected facts that the script removes, if they are there: {len(removed):,}.")
        added = rows.filter(true).join(removed, fact, "anti", maintain_order="left")
        if "probability" in added.columns:
            added = added.with_columns(pl.col("probability").cast(pl.Float64)).sort(
                "probability", descending=True, nulls_last=True, maintain_order=True
            )
        if len(both_ways := graph.relations.at(graph.undirected)):
            mirrors = removed.filter(pl.col("relation").is_in(both_ways.implode()))
            removed = pl.concat([removed, mirrors.with_columns(head="tail", tail="head")])
        return cls(added.unique(fact, keep="first", maintain_order=True), removed, graph)

    @property
    def count(self) -> int:
        return self.added.height + self.removed.height

    @property
    def undirected(self) -> set[str]:
        return set(self.graph.relations.at(self.graph.undirected))

    def without(self, entities: pl.Series, reason: str) -> "Changes":
        """Less the facts about entities that the script has no way to name."""
        named = ~pl.any_horizontal(pl.col("head", "tail").is_in(entities.implode()))
        rest = Changes(self.added.filter(named), self.removed.filter(named), self.graph)
        if lost := self.count - rest.count:
            notify(f"The script leaves out {lost:,} fact(s), such as on {entities[0]!r}: {reason}.")
        return rest

    def entities(self) -> pl.Series:
        ends = [rows[end] for rows in (self.added, self.removed) for end in ("head", "tail")]
        return pl.concat(ends).unique(maintain_order=True).alias("id")


def remark(row: dict[str, Any], mark: str) -> str:
    """A comment line. It holds no user's text, which a line break would let out of it."""
    chance = row.get("probability")
    return "" if chance is None else f"{mark} probability {chance:.3f}\n"


def _words(rows: pl.DataFrame, column: str) -> pl.Expr:
    given = pl.col(column) if column in rows.columns else pl.lit(None)
    return given.cast(pl.String).str.strip_chars().str.to_lowercase()


def _is_set(rows: pl.DataFrame, column: str) -> pl.Expr:
    return _words(rows, column).is_in(["true", "1", "yes", "not"]).fill_null(False)
