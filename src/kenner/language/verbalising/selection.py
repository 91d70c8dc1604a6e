"""What a description says: of one entity in a graph, or of all the facts that it is given."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from typing import Any, TypeVar

import numpy as np
import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.wording import cite
from kenner.language.verbalising.paragraph import Statement
from kenner.language.verbalising.phrases import Phrase, Vocabulary, relation_name

_MOST_TYPES, _MOST_ATTRIBUTES, _LONGEST_VALUE = 3, 8, 80
_MOST_LISTED = 8  # names for one relation of an entity
_IS_A = Phrase("is a", True)

Fact = TypeVar("Fact", bound=tuple[Any, ...])
Claim = tuple[str, str, str]  # a fact or an attribute, by the names that people read


@dataclass
class Content:
    vocabulary: Vocabulary
    statements: list[Statement] = field(default_factory=list)
    facts: list[list[str]] = field(default_factory=list)
    attributes: list[list[str]] = field(default_factory=list)
    left_out: int = 0
    fact_claims: list[Claim] = field(default_factory=list)  # one for each of `facts`
    attribute_claims: list[Claim] = field(default_factory=list)


def about(graph: Graph, entity: int, limit: int) -> Content:
    """The relations take turns until `limit` is reached, each with its best-known entities first.

    In a dated graph it is the latest ones first.
    """
    known = graph.known
    own = known[(known[:, 0] == entity) | (known[:, 2] == entity)]
    stored, times = set(map(tuple, own.tolist())), _last_times(graph, entity)
    degrees = np.bincount(known[:, ::2].ravel())
    ranked = sorted(stored, key=lambda f: (-times.get(f, 0), -degrees[f[0]] - degrees[f[2]], f))
    by_relation: dict[int, list[tuple[int, ...]]] = {}
    for fact in ranked:
        head, relation, tail = fact
        if head == entity:
            by_relation.setdefault(2 * relation, []).append(fact)
        elif times or (tail, relation, head) not in stored:  # a symmetric fact is said once
            by_relation.setdefault(2 * relation + 1, []).append(fact)
    relations = sorted(by_relation, key=lambda d: (d & 1, len(by_relation[d]), d))
    turns = zip_longest(
        *(by_relation[directed][: max(_MOST_LISTED, limit // 3)] for directed in relations)
    )
    chosen = set(islice(filter(None, chain.from_iterable(turns)), limit))

    content = Content(_vocabulary(graph))
    _add_traits(content, graph, entity)
    for directed in relations:
        if facts := [fact for fact in by_relation[directed] if fact in chosen]:
            partial = len(facts) < len(by_relation[directed])
            _add(content, graph, entity, directed, facts, times, partial)
    content.left_out = sum(map(len, by_relation.values())) - len(chosen)
    return content


def everything(graph: Graph, first: int | None, order: np.ndarray) -> Content:
    """`order` holds the facts as they were written."""
    content, times, last = Content(_vocabulary(graph)), _last_times(graph), None
    for facts in in_telling_order(list(map(tuple, order.tolist())), first):
        head, relation, _ = facts[0]
        if head != last:
            _add_traits(content, graph, last := head)
        _add(content, graph, head, 2 * relation, facts, times)
    return content


def in_telling_order(facts: Sequence[Fact], first: object) -> Iterator[list[Fact]]:
    """By head and relation. Heads follow the names that lead to them, starting from `first`."""
    by_head: dict[Any, dict[Any, list[Fact]]] = {}
    for fact in dict.fromkeys(facts):
        by_head.setdefault(fact[0], {}).setdefault(fact[1], []).append(fact)
    tails = {fact[2] for fact in facts}
    roots = sorted(by_head, key=lambda head: (head != first, head in tails, -len(by_head[head])))
    waiting = roots[::-1]
    while waiting:
        relations = by_head.pop(waiting.pop(), {})
        # A fact whose tail has more to say comes last, so that the text can go on from it.
        for own in sorted(relations.values(), key=lambda own: own[-1][2] in by_head):
            yield own
            waiting += [fact[2] for fact in own]


def written(name: str) -> str:
    """A name without the underscores and quotes of its file."""
    if quoted := re.fullmatch(r'"([^"]+)"', name):
        name = quoted[1]
    return " ".join((name if " " in name else name.replace("_", " ")).split()) or name


def _vocabulary(graph: Graph) -> Vocabulary:
    relations = (relation_name(graph.relations, n) for n in range(len(graph.relations)))
    return Vocabulary.of(chain(relations, graph.attributes["attribute"].unique().sort()))


def _add(
    content: Content,
    graph: Graph,
    subject: int,
    directed: int,
    facts: Sequence[tuple[int, ...]],
    times: dict[tuple[int, ...], int],
    partial: bool = False,
) -> None:
    shown, backwards = graph.entities.shown, bool(directed & 1)
    others = [written(shown[fact[0 if backwards else 2]]) for fact in facts]
    if times:
        dates = graph.time_texts(np.array([times[fact] for fact in facts]))
        others = [f"{other} ({date})" for other, date in zip(others, dates, strict=True)]
    is_type = directed // 2 == graph.type_relation
    name = _IS_A.words if is_type else relation_name(graph.relations, directed // 2)
    content.fact_claims += [(written(shown[f[0]]), name, written(shown[f[2]])) for f in facts]
    phrase = content.vocabulary.phrase(name, [written(shown[fact[2]]) for fact in facts])
    if backwards and phrase == _IS_A:
        phrase, backwards = Phrase("instances", False), False
    others = list(dict.fromkeys(others))
    content.statements.append(
        Statement(written(shown[subject]), phrase, others, backwards, partial)
    )
    content.facts += cite(graph, [(head, 2 * relation, tail) for head, relation, tail in facts])


def _add_traits(content: Content, graph: Graph, entity: int) -> None:
    """Its commonest types, and its short attributes."""
    name, subject = graph.entities.ids[entity], written(graph.entities.shown[entity])
    types = graph.typed[graph.typed[:, 0] == entity, 1]
    sizes = np.bincount(graph.typed[:, 1])
    if len(types := types[np.argsort(-sizes[types], kind="stable")][:_MOST_TYPES]):
        labels = list(map(written, graph.types.shown.gather(types)))
        content.statements.append(Statement(subject, _IS_A, labels))
        content.attributes += [[name, "type", own] for own in graph.types.ids.gather(types)]
        content.attribute_claims += [(subject, _IS_A.words, label) for label in labels]
    rows = graph.attributes.filter(pl.col("value").str.len_chars() <= _LONGEST_VALUE, entity=entity)
    grouped = rows.group_by("attribute", maintain_order=True).agg("value")
    for attribute, values in grouped.head(_MOST_ATTRIBUTES).rows():
        listed, partial = values[:_MOST_LISTED], len(values) > _MOST_LISTED
        phrase = content.vocabulary.phrase(attribute, listed, are_entities=False)
        content.statements.append(Statement(subject, phrase, listed, False, partial))
        content.attributes += [[name, attribute, value] for value in listed]
        content.attribute_claims += [(subject, attribute, value) for value in listed]


def _last_times(graph: Graph, entity: int | None = None) -> dict[tuple[int, ...], int]:
    events = graph.history
    if entity is not None:
        events = events[(events[:, 0] == entity) | (events[:, 2] == entity)]
    return {tuple(event[:3]): event[3] for event in events[np.argsort(events[:, 3])].tolist()}
