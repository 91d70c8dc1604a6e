"""Heads and tails that are numbers: whether user 1 and film 1 are one entity or two."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.times import STEP
from kenner.io.readers.options import ReadOptions
from kenner.io.readers.part import WEIGHT
from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.profiles import Profile
from kenner.io.readers.tables.vocabulary import (
    ENTITY_NOUNS,
    FACT_ROLES,
    ID_WORDS,
    PART_WORDS,
    PEOPLE,
    names_id,
    paired_titles,
    tokens,
    word_set,
)

ASKED = "?"  # the open end of a question
_NUMBERED = re.compile(r"(?:([^\W\dA-Z]\w*):)?\d+")  # in lower case, unlike HP:123
_THINGS = word_set(
    "item movie film product book song track artist album game anime joke course business"
)
_RATING_WORDS = word_set("rating stars grade bewertung")
_STARS = [1.0, 2.0, 3.0, 4.0, 5.0]
_TELLING_LOOPS = 5  # so many are all but certain to show some, if chance allows them
_NO_SPACES = ("", "")


def id_spaces(
    grid: Grid, head: Profile, tail: Profile, facts: pl.DataFrame, options: ReadOptions
) -> tuple[str, str]:
    """What to put before the heads and before the tails: nothing, if they share their numbers."""
    own = space_of(head.title) or "head", space_of(tail.title) or "tail"
    if options.separate_ids is not None:
        distinct = own if own[0] != own[1] else ("head", "tail")
        return distinct if options.separate_ids else _NO_SPACES
    if not all(end.kind == "whole" or end.names == {ASKED} for end in (head, tail)):
        return _NO_SPACES
    relations = facts["relation"].unique() if options.id_spaces else ()
    if len(held := {options.id_spaces[r] for r in relations if r in options.id_spaces}) == 1:
        spaces = held.pop()
        # Under `movieId, tagId`, the heads are not the users of `userId, movieId`.
        return own if own[0] == spaces[1] or own[1] == spaces[0] else spaces
    if head.kind != tail.kind:
        return _NO_SPACES
    if grid.header is None:
        is_rated = facts.width > len(FACT_ROLES) and facts["relation"].n_unique() == 1
        return own if is_rated and _are_ratings(head, tail, facts) else _NO_SPACES
    has_ratings = any(_RATING_WORDS & set(tokens(title)) for title in grid.header)
    return own if _count_different_things(head, tail, facts, has_ratings) else _NO_SPACES


def is_reversed(head: Profile, tail: Profile, options: ReadOptions) -> bool:
    """Whether a table of pairs has the film before the user, or its ends otherwise than a model."""
    if options.id_spaces:
        return (space_of(tail.title), space_of(head.title)) in set(options.id_spaces.values()) - {
            _NO_SPACES
        }
    return bool(_THINGS & set(head.tokens) and PEOPLE & set(tail.tokens))


def space_of(title: str) -> str:
    """What a column of numbers counts: `userId` gives `user`."""
    return "_".join(word for word in tokens(title) if word not in ID_WORDS)


def id_spaces_of(graph: Graph) -> dict[str, tuple[str, str]]:
    """For `ReadOptions.id_spaces`, judged by one fact of each relation."""
    some = np.full(len(graph.relations), -1)
    some[graph.facts[:, 1]] = np.arange(len(graph.facts))
    return spaces_in(graph.name(graph.facts[some[some >= 0]]))


def following(options: ReadOptions, facts: pl.DataFrame) -> ReadOptions:
    """For a file that goes with `facts`, and may be too short to show its own layout."""
    return replace(
        options,
        id_spaces={**options.id_spaces, **spaces_in(facts)},
        known_relations=options.known_relations | set(facts["relation"].unique()),
    )


def spaces_in(facts: pl.DataFrame) -> dict[str, tuple[str, str]]:
    """The id spaces of each relation whose first fact links two numbers."""
    spaces = {}
    for head, relation, tail in facts.select(*FACT_ROLES).unique("relation", keep="first").rows():
        if (of_head := _NUMBERED.fullmatch(head)) and (of_tail := _NUMBERED.fullmatch(tail)):
            pair = of_head[1] or "", of_tail[1] or ""
            if pair == _NO_SPACES or (all(pair) and pair[0] != pair[1]):
                spaces[relation] = pair
    return spaces


def _count_different_things(
    head: Profile, tail: Profile, facts: pl.DataFrame, has_ratings: bool
) -> bool:
    is_usual = head.word in FACT_ROLES["head"].split() or tail.word in FACT_ROLES["tail"].split()
    if is_usual or paired_titles([head.title, tail.title]):
        return False
    of_head, of_tail = (set(end.tokens) - set(ID_WORDS) for end in (head, tail))
    if not of_head or not of_tail or of_head & of_tail or (of_head | of_tail) & PART_WORDS:
        return False
    if (of_head | of_tail) & PEOPLE and (of_head | of_tail) & _THINGS:
        return True
    found, expected = _loops(facts)
    are_ids = names_id(head.title) or names_id(tail.title) or (of_head | of_tail) & _THINGS
    are_kinds = of_head | of_tail <= ENTITY_NOUNS
    return found > 0 or (expected < _TELLING_LOOPS and bool(are_ids or are_kinds or has_ratings))


def _are_ratings(head: Profile, tail: Profile, facts: pl.DataFrame) -> bool:
    """Without titles: two numberings of different lengths, which coincide only by chance."""
    shorter, longer = sorted([head.span[1], tail.span[1]])
    if shorter > 0.8 * longer:
        return False
    found, expected = _loops(facts)
    if expected < _TELLING_LOOPS and WEIGHT in facts.columns and STEP in facts.columns:
        return bool(facts[WEIGHT].is_in(_STARS).all())  # as in MovieLens
    return found > 1 and expected / 3 <= found <= 3 * expected


def _loops(facts: pl.DataFrame) -> tuple[int, float]:
    """How many rows have the same number twice, and how many would by chance.

    Few things are linked to themselves, but user 7 may well rate film 7.
    """
    heads, tails = (facts[end].alias("id").value_counts(name=end) for end in ("head", "tail"))
    both = heads.join(tails, on="id").select(pl.col("head").cast(pl.Float64) * pl.col("tail"))
    return int((facts["head"] == facts["tail"]).sum()), float(both.to_series().sum()) / facts.height
