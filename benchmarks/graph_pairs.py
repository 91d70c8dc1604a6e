"""Two graphs with a known alignment, made by telling one graph twice."""

import random
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from kenner.graph.graph import Graph
from kenner.graph.tables import Tables
from kenner.io.readers import read_tables


@dataclass(frozen=True)
class Telling:
    entities: float = 0.85  # the share that each side has
    facts: float = 0.7  # the share of their facts and values that it has
    reworded: float = 0.4  # the share of the right names that are spelt another way
    renamed: float = 0.05  # those that are not like the left name at all
    namesakes: float = 0.03  # the share of each side's entities that take another's name
    stale: float = 0.04  # the share of each side's values that are another entity's
    named: bool = True
    described: bool = False
    valued: bool = True  # whether types and attributes are told
    by_region: bool = False  # whether each side has one end of the graph, rather than a sample
    examples: float = 0.0  # the share of the links that are given
    size: int = 2500  # entities, around one


def told_twice(graph: Graph, telling: Telling, seed: int):
    """Left, right, and (links, 2) their entities' numbers."""
    rng = np.random.default_rng(seed)
    chosen = _region(graph, rng)[: telling.size]
    count = int(telling.entities * len(chosen))
    if telling.by_region:
        kept = chosen[:count], chosen[-count:]
    else:
        kept = rng.choice(chosen, count, replace=False), rng.choice(chosen, count, replace=False)
    left, first = _told(graph, chosen, kept[0], replace(telling, reworded=0, renamed=0), rng)
    right, second = _told(graph, chosen, kept[1], telling, rng)
    links = np.column_stack([first, second])
    return left, right, links[(links >= 0).all(axis=1)]


def people(count: int, seed: int) -> Graph:
    """A table of customers, many with the same name."""
    rng = np.random.default_rng(seed)
    words = pl.Series(["".join(one) for one in rng.choice([*"aeioubdgklmnprst"], (5000, 6))])
    first, last, town = (
        words[(size * rng.random(count) ** 2).astype(int)] for size in (40, 600, 30)
    )
    numbers = pl.Series(rng.integers(10**8, 10**9, count)).cast(str)
    rows = {
        "id": np.arange(count),
        "name": first + " " + last,
        "email": first + numbers.str.head(4) + "@example.org",
        "phone": "tel " + numbers,
        "born": pl.Series(rng.integers(-9000, 9000, count)).cast(pl.Date),
        "town": town,
    }
    return Graph.from_tables(read_tables(entities=pl.DataFrame(rows), need_facts=False))


def _region(graph, rng):
    """The entities by their distance from one, with no short cuts through hubs."""
    if not len(graph.facts):
        return rng.permutation(len(graph.entities))
    ends, count = graph.facts[:, [0, 2]], len(graph.entities)
    degree = np.bincount(ends.ravel(), minlength=count)
    local = ends[(degree[ends] <= 100).all(axis=1)]
    linked = sparse.csr_array((np.ones(len(local)), tuple(local.T)), (count, count))
    starts = rng.choice(ends.ravel(), 20)
    near = max((breadth_first_order(linked, one, False, False) for one in starts), key=len)
    hubs = np.argsort(-degree)[: min(100, count // 20)]
    order = np.concatenate([near[:1000], hubs, near[1000:], np.argsort(-degree)])
    return order[np.sort(np.unique(order, return_index=True)[1])]


def _told(graph, region, kept, telling, rng):
    """A graph with ids and relation names of its own, and each old entity's number in it."""
    text = random.Random(int(rng.integers(2**31)))
    ids = pl.Series([f"e{number}" for number in rng.permutation(len(kept))])
    place = np.full(len(graph.entities), -1)
    place[kept] = np.arange(len(kept))

    def some(*entities):
        held = np.all([place[one] >= 0 for one in entities], axis=0)
        return held & (rng.random(len(held)) < telling.facts)

    head, relation, tail = graph.facts[some(graph.facts[:, 0], graph.facts[:, 2])].T
    is_turned = (rng.random(len(graph.relations)) < 0.2)[relation]
    # Some relations are split in two, and some fall together.
    split = (rng.random(len(graph.relations)) < 0.2)[relation] & (rng.random(len(head)) < 0.4)
    relation = rng.integers(5 * len(graph.relations) + 1, size=(len(graph.relations), 2))[
        relation, +split.astype(int)
    ]
    head, tail = np.where(is_turned, [tail, head], [head, tail])
    facts = {"head": ids[place[head]], "relation": "p" + pl.Series(relation).cast(str)}
    tables = Tables(facts=pl.DataFrame(facts | {"tail": ids[place[tail]]}))
    others = rng.choice(region, len(kept))
    named_after = np.where(rng.random(len(kept)) < telling.namesakes, others, kept)
    names = graph.entities.shown[named_after].str.replace_all("_", " ").to_list()
    about = graph.entities.table["description"][kept].to_list()
    tables.entities = pl.DataFrame(
        {
            "id": ids,
            "label": [_name(one, telling, text) if telling.named else None for one in names],
            "description": [_part(one, text) if telling.described else None for one in about],
        },
        schema=tables.entities.schema,
    )
    if telling.valued:
        entity, kind = graph.typed[some(graph.typed[:, 0])].T
        tables.types = pl.DataFrame({"entity": ids[place[entity]], "type": graph.types.shown[kind]})
        values = graph.attributes.filter(some(graph.attributes["entity"].to_numpy()))
        is_stale = pl.lit(rng.random(values.height) < telling.stale)
        mixed = pl.col("value", "number").shuffle(seed=0).over("attribute")
        values = values.with_columns(
            pl.when(is_stale).then(mixed).otherwise(pl.col("value", "number"))
        )
        tables.attributes = values.with_columns(entity=ids[place[values["entity"].to_numpy()]])
    told = Graph.from_tables(tables)
    return told, np.append(told.entities.numbers(ids), -1)[place]


def _name(name, telling, text):
    draw, words = text.random(), name.split() or [name]
    if draw < telling.renamed:
        return " ".join("".join(text.choices("aeioubdgklmnprst", k=len(word))) for word in words)
    if draw > telling.renamed + telling.reworded:
        return name
    at = text.randrange(len(words))
    match text.randrange(6):
        case 0 if len(words) > 1:
            return f"{words[-1]}, {' '.join(words[:-1])}"
        case 1 if len(words) > 1 and words[at].isalpha():
            words[at] = text.choice(["", words[at][0] + "."])
        case 2:
            words.append("".join(text.choices("aeioubdgklmnprst", k=6)))
        case 3:  # as in a kindred language
            words = [
                word[:-1] + "ie" if word.isalpha() and len(word) > 4 else word for word in words
            ]
        case _ if words[at].isalpha():
            cut = text.randrange(len(words[at]))
            words[at] = words[at][:cut] + text.choice("aeinrst") + words[at][cut + 1 :]
    return " ".join(words)


def _part(description, text):
    words = (description or "").split()
    start = text.randrange(len(words) // 2 + 1)
    share = text.random()
    return " ".join(word for word in words[start:] if text.random() < share) or None
