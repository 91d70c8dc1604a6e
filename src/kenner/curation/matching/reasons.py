"""The evidence for and against a pair, in sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from kenner.curation.matching.features import MOSTLY_SINGLE
from kenner.curation.matching.profiles import Profiles
from kenner.curation.matching.variations import Variation
from kenner.graph.wording import Reason, cite, clause, label, listing

_SHOWN = 3
_ALIKE_TEXTS, _UNLIKE_TEXTS, _CLOSE = 0.25, 0.03, 0.05  # cosines; the share of closer entities
_NAMES = {
    Variation.IDENTICAL: "Both are called {long}.",
    Variation.FORMAT: "{short} and {long} differ only in case, spacing, signs or a minor word.",
    Variation.REORDERED: "{short} and {long} have the same words in another order.",
    Variation.PLURAL: "{long} is the plural of {short}.",
    Variation.TITLE: "{short} and {long} differ only in a title or a legal form.",
    Variation.MISSPELT: "{short} and {long} are one slip of the keyboard apart.",
    Variation.CODE: "{short} and {long} are spelt nearly alike.",
    Variation.INITIALS: "{short} is {long} with initials.",
    Variation.TRUNCATED: "{short} is {long} with a word cut short.",
    Variation.CONTRACTED: "{short} is {long} with letters left out.",
    Variation.ACRONYM: "{short} has the initials of {long}.",
    Variation.ENDING: "{short} is the end of {long}.",
    Variation.BEGINNING: "{short} is the beginning of {long}.",
    Variation.PART: "{short} has only words of {long}.",
    Variation.UNNUMBERED: "{short} is {long} without its number.",
    Variation.RESEMBLING: "{short} and {long} are two slips of the keyboard apart.",
}


def entity_reasons(profiles: Profiles, pairs: pl.DataFrame) -> list[list[Reason]]:
    """For rows of `doubled_entities`. What speaks against a pair comes last."""
    graph, listed = profiles.graph, np.unique(pairs["short", "long"].to_numpy())
    edges = profiles.edges[np.isin(profiles.edges[:, 0], listed)]
    answers: dict[int, dict[int, int]] = {entity: {} for entity in listed.tolist()}
    for entity, directed, neighbour in edges.tolist():
        answers[entity].setdefault(neighbour, directed)
    values: dict[int, dict[str, str]] = {entity: {} for entity in answers}
    attributes = graph.attributes.filter(pl.col("entity").is_in(listed))
    for entity, name, value in attributes.select("entity", "attribute", "value").iter_rows():
        values[entity].setdefault(name, value)
    rows = []
    for pair in pairs.iter_rows(named=True):
        ends = pair["short"], pair["long"]
        found = [
            *_of_names(profiles, pair),
            *_of_texts(pair),
            *_of_values(*(values[end] for end in ends)),
            *_of_facts(profiles, pair, *(answers[end] for end in ends)),
        ]
        rows.append(sorted(found, key=lambda reason: reason.kind == "against"))
    return rows


def _of_names(profiles: Profiles, pair: dict[str, Any]) -> Iterator[Reason]:
    names = {end: f'"{label(profiles.graph, pair[end])}"' for end in ("short", "long")}
    if text := _NAMES.get(pair["variation"]):
        yield Reason("name", text.format(**names))
    if pair["is_called"]:
        yield Reason("description", "The description of {short} calls it {long}.".format(**names))
    if pair["through"] is not None:
        middle = label(profiles.graph, pair["through"])
        yield Reason("group", f'Each of the two is probably the same as "{middle}".')
    if pair["is_nearest"]:
        yield Reason("meaning", "The encoder reads each as nearest in meaning to the other.")
    if rivals := int(pair["longer_rivals"] or 0):
        others = "another name" if rivals == 1 else f"{rivals:,} other names"
        yield Reason("against", f"{names['short']} also resembles {others}.")


def _of_texts(pair: dict[str, Any]) -> Iterator[Reason]:
    if (cosine := pair["description"]) is not None and cosine >= _ALIKE_TEXTS:
        yield Reason("description", f"Their descriptions are alike (cosine {cosine:.2f}).")
    elif cosine is not None and cosine < _UNLIKE_TEXTS:
        yield Reason("against", "Their descriptions have little in common.")
    if pair["types"] == 0:
        yield Reason("against", "They have no type in common.")


def _of_values(first: dict[str, str], second: dict[str, str]) -> Iterator[Reason]:
    both = [name for name in first if name in second]
    if same := [f"{name} ({first[name]})" for name in both if first[name] == second[name]]:
        yield Reason("attribute", f"They have the same {_some(same)}.")
    unlike = (name for name in both if first[name] != second[name])
    if different := [f"{name} ({first[name]}; {second[name]})" for name in unlike]:
        yield Reason("against", f"They differ in {_some(different)}.")


def _of_facts(
    profiles: Profiles, pair: dict[str, Any], first: dict[int, int], second: dict[int, int]
) -> Iterator[Reason]:
    """`first` and `second` give a directed relation that leads to each neighbour."""
    graph, short, long = profiles.graph, pair["short"], pair["long"]
    shared = (first.keys() & second.keys()) - {short, long}
    if rarest := sorted(shared, key=lambda entity: (profiles.degrees[entity], entity)):
        edges = [
            (end, own[n], n)
            for n in rarest[:_SHOWN]
            for end, own in ((short, first), (long, second))
        ]
        names = _some([label(graph, entity) for entity in rarest[:_SHOWN]], len(rarest))
        yield Reason("neighbours", f"Both are linked to {names}.", cite(graph, edges))
    elif (closer := pair["most_closer"]) is not None and closer <= _CLOSE:
        text = "They share no neighbour, but their neighbours are linked to the same entities."
        yield Reason("neighbours", text)
    if long in first and not profiles.is_extracted:
        edge = short, first[long], long
        text = f"A fact links the two: {clause(graph, *edge)}."
        yield Reason("against", text, cite(graph, [edge]))
    own_first, own_second = (
        {
            r: n
            for n, r in own.items()
            if profiles.functionality[r] >= MOSTLY_SINGLE and n not in shared
        }
        for own in (first, second)
    )
    for directed in sorted(own_first.keys() & own_second.keys())[:1]:
        edges = [(short, directed, own_first[directed]), (long, directed, own_second[directed])]
        text = (
            f"Most have only one such fact, but {' and '.join(clause(graph, *e) for e in edges)}."
        )
        yield Reason("against", text, cite(graph, edges))


def _some(items: list[str], count: int = 0) -> str:
    more = max(count, len(items)) - _SHOWN
    return listing(items[:_SHOWN] + [f"{more:,} more"] * (more > 0))


def relation_reasons(pairs: pl.DataFrame) -> list[list[Reason]]:
    """For rows of `doubled_relations`."""
    rows = []
    for is_alike, facts, ends in pairs["named_alike", "shared_facts", "shared_ends"].iter_rows():
        found = [Reason("name", "Their names say nearly the same.")] * is_alike
        if facts:
            found.append(Reason("neighbours", f"Pairs of entities that both link: {facts:,}."))
        elif ends:
            found.append(Reason("neighbours", f"Heads and tails that both have: {ends:,}."))
        rows.append(found)
    return rows
