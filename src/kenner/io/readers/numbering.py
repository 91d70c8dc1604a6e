"""Graph files that each number their nodes anew, so that one id means different nodes."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.tables import FACT_SCHEMA
from kenner.io.readers.identity import renamed
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import Part, joined
from kenner.support.errors import InputError

_COUNTED_ID = r"^([A-Za-z]|node_?)?\d+$"
_AUTOMATIC_ID = r"^(n|node_?)\d+$"  # as igraph and yEd give them, to nodes that have no id


def kept_apart(
    parts: Sequence[Part], held: Graph | None, options: ReadOptions, *, may_add: bool
) -> list[Part]:
    """A node whose id is taken is known by its label, or else gets its file's name in front.

    Without `may_add` the files only refer to nodes, so an id with no label is taken as it is.
    """
    if options.separate_ids is False:
        return list(parts)
    apart: list[Part] = []
    known = _nodes(Part().entities if held is None else held.entities.table)

    for part in parts:
        if part.source and part.all_facts.height and part.entities.height:
            nodes = _nodes(part.entities)
            shared = nodes.join(known, on="id")
            if len(labelled := shared.drop_nulls()):
                if _counts_anew(labelled, known, is_update=held is not None):
                    part = _renumbered(part, nodes, known)
            elif may_add and len(shared) and part.facts.height and _are(nodes, _AUTOMATIC_ID):
                stored = Part() if held is None else Part(facts=held.name(held.known))
                earlier = _facts(joined([stored, *apart]))
                part = _without_labels(part, nodes, known, earlier, is_update=held is not None)
            known = pl.concat([known, _nodes(part.entities)]).unique("id", keep="last")
        apart.append(part)
    return apart


def _nodes(entities: pl.DataFrame) -> pl.DataFrame:
    """(id, label). Many programs repeat the id where a node has no label."""
    label = pl.when(pl.col("label") != pl.col("id")).then("label")
    return entities.select("id", label).unique("id", keep="first", maintain_order=True)


def _facts(part: Part) -> pl.DataFrame:
    return part.all_facts.select(pl.col(*FACT_SCHEMA).cast(pl.String)).unique()


def _are(nodes: pl.DataFrame, pattern: str) -> bool:
    return bool(nodes["id"].str.contains(pattern).all())


def _counts_anew(shared: pl.DataFrame, known: pl.DataFrame, *, is_update: bool) -> bool:
    """A few other labels are corrections, unless the ids are known to be arbitrary."""
    differing = shared.filter(pl.col("label") != pl.col("label_right"))["label"]
    if differing.is_empty() or not _are(shared, _COUNTED_ID):
        return False
    have_moved = 2 * differing.is_in(known["label"].implode()).sum() > len(differing)
    are_many = len(differing) > (0.5 if is_update else 0.1) * len(shared)
    return are_many or have_moved or _are(shared, _AUTOMATIC_ID)


def _renumbered(part: Part, nodes: pl.DataFrame, known: pl.DataFrame) -> Part:
    is_only = pl.col("label").is_unique()
    namesakes = nodes.filter(is_only).join(known.filter(is_only), on="label")
    same = (
        nodes.with_columns(id_right=start + pl.col("id")).join(
            known, left_on=["id_right", "label"], right_on=["id", "label"]
        )
        for start in (f"{part.source}:", "")
    )
    met = pl.concat([*same, namesakes]).unique("id", keep="first")
    prefix = _free_prefix(part.source, known)
    new = nodes["id"].replace_strict(met["id"], met["id_right"], default=prefix + nodes["id"])
    notice = (
        f"{part.source} numbers its nodes anew, so their ids start with {prefix!r}."
        + f" Nodes taken for the earlier one with the same label: {len(met):,}." * bool(len(met))
        + " If an id means the same node in every file, pass --shared-ids."
    )
    return replace(renamed(part, nodes["id"], new), notices=[*part.notices, notice])


def _without_labels(
    part: Part, nodes: pl.DataFrame, known: pl.DataFrame, earlier: pl.DataFrame, *, is_update: bool
) -> Part:
    """Only its facts can show that the file is another version of an earlier one."""
    for prefix in (f"{part.source}:", ""):
        version = renamed(part, nodes["id"], prefix + nodes["id"])
        facts = _facts(version)
        if 2 * len(facts.join(earlier, on=[*FACT_SCHEMA])) >= min(len(facts), len(earlier)):
            return version
    if is_update:
        raise InputError(
            f"{part.source} has automatic ids such as {nodes['id'][0]!r}, which the model has too, "
            "and no labels show whether they are the same nodes. If they are, pass --shared-ids. "
            "If not, give them other ids."
        )
    return _renumbered(part, nodes, known)


def _free_prefix(name: str, known: pl.DataFrame) -> str:
    while known["id"].str.starts_with(f"{name}:").any():
        name += "+"
    return f"{name}:"
