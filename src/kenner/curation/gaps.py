"""How many facts each relation lacks, in numbers and in words."""

import numpy as np
import polars as pl

from kenner.core.beliefs import Beliefs
from kenner.graph.graph import Graph
from kenner.graph.requirements import Requirement
from kenner.io.readers.relational.mapping import from_data

_NEXT_TO_NONE, _A_FEW = 0.01, 2  # a share of a relation's facts; a number of them
_LITTLE = 0.05  # a relation of a few facts can lack only a few, however little is known of it
_SURELY_SOME = 0.005  # the least share that is told from a pattern's exceptions
_MOST = 0.7


def gaps(beliefs: Beliefs) -> pl.DataFrame:
    """A row for each relation with facts, those that lack the most first.

    `completeness` is "incomplete", "complete" or "unsettled", and `text` says the same in words.
    """
    graph, facts = beliefs.graph, beliefs.graph.known
    sizes = np.bincount(facts[:, 1], minlength=len(graph.relations))
    own = beliefs.completeness.of(np.arange(len(sizes)))
    # Since the estimate, new facts among its entities have filled gaps, and others brought more.
    is_old = facts[:, ::2].max(axis=1) < own.n_entities
    found = np.maximum(np.bincount(facts[is_old, 1], minlength=len(sizes)) - own.n_facts, 0)
    found *= own.n_facts > 0
    room = _empty_cells(graph, sizes)
    missing, low, high = (
        np.clip(share * (sizes - found) - found, 0, room)
        for share in (own.share, own.low, own.high)
    )
    is_complete = (high < np.maximum(_NEXT_TO_NONE * sizes, _A_FEW)) & (own.high < _LITTLE)
    is_complete |= room == 0
    # A mean in the upper half of the range shows that the low end is only an outside chance.
    lacks = (own.low >= _SURELY_SOME) & (low >= 1) | (2 * missing > high) & ~is_complete
    lacks &= missing >= 1
    table = pl.DataFrame(
        {
            "relation": graph.relations.ids,
            "label": graph.relations.shown,
            "missing": np.rint(missing).astype(int),
            "missing_low": np.floor(low).astype(int),
            "missing_high": np.maximum(np.rint(high), ~is_complete).astype(int),
            "completeness": np.select(
                [lacks, is_complete], ["incomplete", "complete"], "unsettled"
            ),
        }
    )
    lacking = {
        one.directed // 2: one
        for one in beliefs.requirements.all()[::-1]
        if _MOST * one.size <= one.having < one.size
    }
    texts = [_text(graph, row, lacking.get(n)) for n, row in enumerate(table.to_dicts())]
    table = table.with_columns(text=pl.Series(texts, dtype=pl.String)).filter(sizes > 0)
    is_named = pl.col("completeness") == "incomplete"
    return table.sort(is_named, "missing", descending=True, maintain_order=True)


def _empty_cells(graph: Graph, sizes: np.ndarray) -> np.ndarray:
    """(relations,) the most that a table's column can lack. For any other relation, no limit."""
    room, names = np.full(len(sizes), np.inf), graph.entities
    for name, table in from_data(graph.mapping).items():
        if not table.link:
            rows = names.ids.filter(names.is_kept).str.starts_with(f"{name}:").sum()
            own = graph.relations.numbers(
                pl.Series([f"{name}.{end}" for end in table.ends], dtype=pl.String)
            )
            own = own[own >= 0]
            room[own] = np.maximum(rows - sizes[own], 0)
    return room


def _text(graph: Graph, row: dict, required: Requirement | None) -> str:
    label, span = row["label"], f"{row['missing_low']:,} to {row['missing_high']:,}"
    if row["completeness"] == "complete":
        return f"{label} looks complete."
    text = f"The data cannot settle how many facts {label} lacks: {span}."
    if row["completeness"] == "incomplete":
        facts = "fact" if row["missing"] == 1 else "facts"
        text = f"{label} lacks about {row['missing']:,} {facts} ({span})."
    if required is None:
        return text
    n_directed, kind = 2 * len(graph.relations), required.kind
    if kind >= n_directed:
        who = f"entities of type {graph.types.shown[kind - n_directed]}"
    else:
        who = f"{'tails' if kind % 2 else 'heads'} of {graph.relations.shown[kind // 2]}"
    what = f"are never a tail of {label}" if required.directed % 2 else f"lack {label}"
    return f"{text} {required.size - required.having:,} of {required.size:,} {who} {what}."
