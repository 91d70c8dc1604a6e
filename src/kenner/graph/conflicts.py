"""Where the members of a merged entity disagree, and what the merged graph makes of it."""

import numpy as np
import polars as pl

from kenner.graph.facts import as_frame, places_in
from kenner.graph.graph import Graph
from kenner.graph.spelling import IRI_START

CONFLICT_SCHEMA = pl.Schema(dict.fromkeys(("kind", "entity", "label", "text"), pl.String))
_NEARLY_ALWAYS, _FEWEST_CASES = 0.9, 5  # from which a relation or attribute has one value
_VALUES_SHOWN, _LONGEST_VALUE = 4, 80
_MEMBER, _KEY, _VALUE = pl.col("member"), pl.col("key"), pl.col("value")


def conflicts(graph: Graph) -> pl.DataFrame:
    """A row each: its kind, the merged entity, and a sentence."""
    if graph.written is None:
        return CONFLICT_SCHEMA.to_frame()
    written = graph.as_written()
    found = pl.concat(
        part.select("kind", pl.col("entity").cast(pl.Int64), "text")
        for part in (*_of_facts(graph, written), *_of_values(graph, written))
    )
    numbers, names = found["entity"].to_numpy(), graph.entities
    found = found.with_columns(entity=names.at(numbers), label=names.at(numbers, labels=True))
    return found.select(*CONFLICT_SCHEMA).unique(maintain_order=True)


def _of_facts(graph: Graph, written: Graph) -> list[pl.DataFrame]:
    def stated(facts: np.ndarray, kind: str, text: str) -> pl.DataFrame:
        facts = facts[(facts[:, 0] <= facts[:, 2]) | ~np.isin(facts[:, 1], written.undirected)]
        head, tail = (graph.entities.survivor(facts[:, end]) for end in (0, 2))
        is_merged = np.isin(head, graph.entities.survivor(graph.entities.gone))
        return written.name(facts, labels=True).select(
            kind=pl.lit(kind),
            entity=pl.Series(np.where(is_merged, head, tail)),
            text=pl.format('"{} {} {}" ' + text, "head", "relation", "tail"),
        )

    known = written.known
    parts = [stated(known[written.are_inner_links(known)], "link", _LINK)]
    if graph.time_kind:
        history = as_frame(written.folded(written.history)).with_row_index()
        out = history.join(as_frame(graph.retracted_events), history.columns[1:], "semi")
        return [*parts, stated(written.history[np.sort(out["index"]), :3], "retracted", _RETRACTED)]
    for kind, text in (("false", _FALSE), ("retracted", _RETRACTED)):
        if len(out := getattr(graph, kind)):
            parts.append(stated(known[places_in(out, written.folded(known)) >= 0], kind, text))
    return parts


_LINK = "is set aside, since it would link the merged entity to itself."
_FALSE = "is set aside, since the same fact is marked false under another name."
_RETRACTED = "is set aside, since the same fact was retracted under another name."


def _of_values(graph: Graph, written: Graph) -> list[pl.DataFrame]:
    """Different values where there is nearly always one. All of them are kept."""
    attributes = written.attributes.select(
        member="entity",
        key="attribute",
        value=pl.coalesce(pl.col("number").cast(pl.String), _VALUE.str.to_lowercase()),
        shown="value",
    )
    types = pl.DataFrame({"member": written.typed[:, 0], "value": written.typed[:, 1]})
    types = types.with_columns(key=pl.lit("type"), shown=graph.types.shown.gather(types["value"]))
    parts = [_rivals(graph, attributes, "attribute", 0), _rivals(graph, types, "type", 0)]
    if graph.time_kind:  # one value may follow another
        return parts
    known = written.known
    known = known[~written.are_inner_links(known)]
    folded = written.folded(known)
    is_held = places_in(graph.known, folded) >= 0
    links = pl.DataFrame({"member": known[:, 0], "key": folded[:, 1], "value": folded[:, 2]})
    links = links.filter(is_held).with_columns(shown=_VALUE)
    return [*parts, _rivals(graph, links, "relation", _FEWEST_CASES)]


def _rivals(graph: Graph, rows: pl.DataFrame, kind: str, fewest: int) -> pl.DataFrame:
    """`rows` have a member, a key, a value and how it is shown, which may be in numbers."""
    counts = rows.group_by("key", "member").agg(size=_VALUE.n_unique())
    keys = counts.group_by("key").agg(single=(pl.col("size") == 1).mean(), cases=pl.len())
    keys = keys.filter(pl.col("single") >= _NEARLY_ALWAYS, pl.col("cases") >= fewest)
    names = graph.entities
    rows = rows.with_columns(entity=names.survivor(rows["member"].to_numpy()))
    rows = rows.filter(pl.col("entity").is_in(pl.Series(names.survivor(names.gone)).implode()))
    rows = rows.join(keys, "key", "semi").join(counts, ["key", "member"])
    rows = rows.filter((_VALUE.n_unique() > pl.max("size")).over("entity", "key"))
    if kind == "relation":
        rows = rows.with_columns(
            key=graph.relations.shown.gather(rows["key"]), shown=names.shown.gather(rows["shown"])
        )
    rows = rows.sort("entity", "key", pl.col("entity") != _MEMBER, "member", "value")
    rows = rows.unique(["entity", "key", "value"], keep="first", maintain_order=True)
    shown = pl.format('"{}"', pl.col("shown").str.head(_LONGEST_VALUE)).head(_VALUES_SHOWN)
    groups = rows.group_by("entity", "key", maintain_order=True).agg(
        values=shown.str.join(", "), count=pl.len()
    )
    more = pl.when(pl.col("count") > _VALUES_SHOWN).then(pl.lit(", ...")).otherwise(pl.lit(""))
    groups = groups.with_columns(_KEY.str.replace(IRI_START + ".*[/#](.)", "$1"))
    label = pl.lit(names.shown.gather(groups["entity"]))
    text = pl.format("{} now has {} values of {}: {}{}.", label, "count", _KEY, "values", more)
    return groups.select("entity", kind=pl.lit(kind), text=text)
