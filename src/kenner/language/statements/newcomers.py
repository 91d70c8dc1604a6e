"""Entities that the graph lacks: finding and typing their names, and joining their doubles."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from kenner.encoders.tagging import shared_tagger
from kenner.graph.graph import Graph
from kenner.io.readers import read_tables
from kenner.language.documents import Document
from kenner.language.linking.spans import NONE
from kenner.language.mentions import apart

# From a graph to the `entity`, `other` and `group` of its doubled entities.
Doubles = Callable[[Graph], pl.DataFrame]

# The tagger's types, and what a graph may call them. The first is used where it has none of them.
_TYPES = {
    "PER": ("person", "people", "human"),
    "ORG": ("organisation", "organization", "company"),
    "LOC": ("place", "location"),
    "MISC": ("other",),
}
_SURE = 0.5  # of a link, or of a name
_SPAN = ["text", "start", "end"]


def tagged(documents: Sequence[Document], graph: Graph) -> pl.DataFrame:
    """(text, start, end, type, score) of the names in the documents, with the graph's types."""
    own = dict(zip(graph.types.shown.str.to_lowercase(), graph.types.ids, strict=True))
    types = {
        tag: next((own[name] for name in names if name in own), names[0])
        for tag, names in _TYPES.items()
    }
    names = shared_tagger().names([document.text for document in documents])
    return names.filter(pl.col("score") >= _SURE).with_columns(pl.col("type").replace(types))


def admitted(
    graph: Graph, documents: Sequence[Document], links: pl.DataFrame, names: pl.DataFrame
) -> tuple[Graph, pl.DataFrame]:
    """The graph with a new entity for each of `names` that no link covers, and all the links."""
    links = links.filter(pl.col("entity") != NONE, pl.col("probability") >= _SURE)
    spans = pl.concat([links, names.rename({"score": "probability"})], how="diagonal_relaxed")
    merit = pl.col("end") - pl.col("start") + 0.5 * pl.col("entity").is_not_null()
    spans = spans.filter(apart(spans, spans.select(merit).to_series().to_numpy())).sort(_SPAN)
    said = [" ".join(documents[n].text[a:b].split()) for n, a, b in spans.select(_SPAN).iter_rows()]
    spans = spans.with_columns(name=pl.Series(said, dtype=pl.String))
    new = _in_full(spans.filter(pl.col("entity").is_null(), pl.col("name").str.len_chars() > 1))
    table = new.group_by(id="name", maintain_order=True).agg(pl.col("type").mode().sort().first())
    if table.height:
        graph = graph.extended(read_tables(entities=table, need_facts=False))
    new = new.with_columns(entity=pl.Series(graph.entities.numbers(new["name"])))
    parts = (
        part.select(*_SPAN, "entity", "probability") for part in (spans.drop_nulls("entity"), new)
    )
    return graph, pl.concat(parts, how="vertical_relaxed")


def merged(stated: pl.DataFrame, graph: Graph, n_old: int, doubles: Doubles) -> pl.DataFrame:
    """The statements with one name for each new entity, and with their ends' types.

    The first `n_old` entities were there before. One of them, or else the fullest name, is kept.
    """
    ids = pl.concat([stated["head"], stated["tail"]]).unique(maintain_order=True)
    numbers = graph.entities.numbers(ids)
    typed = pl.DataFrame(
        {"number": graph.typed[:, 0], "type": graph.types.ids.gather(graph.typed[:, 1])}
    )
    entities = pl.DataFrame(
        {
            "id": ids,
            "label": graph.entities.at(numbers, labels=True),
            "number": numbers.astype(np.int32),
        }
    ).join(typed.unique("number", keep="first"), "number", "left", maintain_order="left")
    entities = entities.with_columns(new=pl.col("number") >= n_old)
    facts = (
        stated.filter(~pl.col("negated"))
        .select("head", "relation", "tail")
        .unique(maintain_order=True)
    )
    if facts.height and entities["new"].any():
        pairs = doubles(
            Graph.from_tables(read_tables(facts, entities=entities["id", "label", "type"]))
        )
        members = pairs.unpivot(["entity", "other"], index="group", value_name="id").join(
            entities, "id"
        )
        members = members.sort("new", -pl.col("label").str.len_chars().cast(int), "id")
        kept = members.with_columns(kept=pl.first("id").over("group")).filter("new")
        stated = stated.with_columns(
            pl.col("head", "tail").replace(dict(kept["id", "kept"].rows()))
        )
    for end in ("head", "tail"):
        own = entities.select(pl.col("id").alias(end), pl.col("type", "new").name.prefix(f"{end}_"))
        stated = stated.join(own, end, maintain_order="left")
    return stated.filter(pl.col("head") != pl.col("tail"))


def _in_full(names: pl.DataFrame) -> pl.DataFrame:
    """Curie as Marie Curie, where one longer name of its document begins or ends with it.

    New York Times is no fuller form of New York, so only a person's name may be of another type.
    """
    name, kind = pl.col("name"), pl.col("type").str.to_lowercase()
    is_person, is_company = (kind.is_in(_TYPES[tag]) for tag in ("PER", "ORG"))
    first = pl.when(is_person | is_company).then(name.str.extract(r"^(\p{Lu}\S+) \p{Lu}"))
    last = pl.when(is_person).then(name.str.extract(r" (\p{Lu}\S+)$"))
    full = names.select(
        "text", short=pl.concat_list(first, last), full=name, full_type="type", person=is_person
    )
    full = full.explode("short").drop_nulls().unique(["text", "short", "full"], maintain_order=True)
    full = full.filter(pl.len().over("text", "short") == 1).rename({"short": "name"})
    is_short = pl.col("person") | (pl.col("type") == pl.col("full_type"))
    return names.join(full, ["text", "name"], "left", maintain_order="left").with_columns(
        name=pl.when(is_short).then("full").otherwise(name),
        type=pl.when(is_short).then("full_type").otherwise("type"),
    )
