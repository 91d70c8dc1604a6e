"""What a method has learned, as tables: its rules, its vectors and its attention."""

import numpy as np
import polars as pl

from kenner.core.contract import HasAttention, HasRules, HasVectors, Method, capable
from kenner.core.records import allowed_entities, check_top
from kenner.core.rows import best_first
from kenner.graph.graph import Graph
from kenner.graph.patterns import MOSTLY
from kenner.graph.wording import rule_text
from kenner.support.progress import notify


def rules(method: Method, relation: object, top: int | None) -> pl.DataFrame:
    book, graph = capable(method, HasRules).rules, method.graph
    wanted = None if relation is None else graph.relations.find(relation)
    # Each rule is counted from both ends; the forward count is the one listed.
    forward = book.head % 2 == 0 if wanted is None else book.head == 2 * wanted
    gone = graph.relations.gone
    is_dead = np.isin(book.head // 2, gone) | np.isin(book.body // 2, gone).any(axis=1)
    chosen = np.flatnonzero(forward & ~is_dead)
    if top is not None:
        check_top(top)
    chosen = chosen[np.argsort(-book.confidence[chosen], kind="stable")]
    if not graph.time_kind:  # in time, a fact and its mirror are two events
        chosen = chosen[_first_spellings(graph, book.head[chosen], book.body[chosen])]
    chosen = chosen[:top]
    texts = [rule_text(graph, book.head[rule], book.body[rule].tolist()) for rule in chosen]
    return pl.DataFrame(
        {
            "relation": graph.relations.ids.gather(book.head[chosen] // 2),
            "rule": pl.Series(texts, dtype=pl.String),
            "confidence": book.confidence[chosen].astype(float),
            "support": book.support[chosen],
            "cases": book.predictions[chosen],
            "length": book.length[chosen],
        }
    )


def _first_spellings(graph: Graph, heads: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    """The places of the rules that no earlier one repeats with a mirror or an inverse."""
    same = np.append(np.arange(2 * len(graph.relations)), -1)  # the last is for the padding
    for relation in np.union1d(heads // 2, bodies[bodies >= 0] // 2).tolist():
        twin, share = graph.patterns.twin(relation)
        if share >= MOSTLY:
            hops = 2 * relation + np.arange(2)
            same[hops] = np.minimum(hops, [twin, twin ^ 1])
    forward = same[bodies]  # (rules, hops)
    # A rule for a symmetric relation also holds from Y to X.
    places = (bodies >= 0).sum(axis=1, keepdims=True) - 1 - np.arange(bodies.shape[1])
    backward = same[np.where(places >= 0, np.take_along_axis(bodies, places.clip(0), 1) ^ 1, -1)]
    differ = np.arange(len(heads)), (forward != backward).argmax(axis=1)
    is_turned = (same[heads] == same[heads ^ 1]) & (backward[differ] < forward[differ])
    spelt = np.column_stack([heads, np.where(is_turned[:, None], backward, forward)])
    return np.sort(np.unique(spelt, axis=0, return_index=True)[1])


def attention(method: Method) -> pl.DataFrame:
    weights = capable(method, HasAttention).attention_table()
    order = np.argsort(-np.bincount(method.graph.facts[:, 1]), kind="stable")
    names = method.graph.relations
    columns = {"relation": names.at(order), "label": names.at(order, labels=True)}
    return pl.DataFrame(columns | {"head": weights[order, 0], "tail": weights[order, 1]})


def vectors(method: Method) -> pl.DataFrame:
    entities, table = capable(method, HasVectors).entity_vectors()
    if len(gone := method.graph.entities.gone):
        entities, table = (own[~np.isin(entities, gone)] for own in (entities, table))
    if lacking := len(method.graph.entities) - len(gone) - len(entities):
        notify(f"Entities left out because no fit has seen a fact about them: {lacking:,}.")
    return _named(method.graph, entities).with_columns(pl.Series("vector", table))


def similar(method: Method, entity: object, top: int, type: str | None) -> pl.DataFrame:
    check_top(top)
    number = method.graph.entities.find(entity)
    likeness = np.nan_to_num(capable(method, HasVectors).likeness(number), nan=-np.inf)
    likeness[number] = likeness[method.graph.entities.gone] = -np.inf
    if (allowed := allowed_entities(method.graph, None, type)) is not None:
        likeness[~allowed] = -np.inf
    best = best_first(likeness, top)
    return _named(method.graph, best).with_columns(
        pl.Series("similarity", likeness[best], pl.Float64)
    )


def _named(graph: Graph, entities: np.ndarray) -> pl.DataFrame:
    names = graph.entities
    return pl.DataFrame({"entity": names.at(entities), "label": names.at(entities, labels=True)})
