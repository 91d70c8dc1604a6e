"""Pairs of mentions in a sentence, and the relations to choose from, as users give them."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.io.readers import read_tables
from kenner.io.readers.name_list import plain_names
from kenner.language.linking.catalogue import in_words
from kenner.language.mentions import valid_text
from kenner.language.records import Record, records
from kenner.support.errors import InputError
from kenner.support.forks import check_not_forked

_NO_RELATION = ("none", "no_relation", "")
_LONGEST_WORDING = 8  # words beside the two mentions


class Pair(NamedTuple):
    text: str
    head: tuple[int, int]  # start and end, in characters
    tail: tuple[int, int]
    relation: str | None = None  # in an example, None says that the text states none

    def mention(self, role: str) -> str:
        return self.text[slice(*getattr(self, role))]


def read_pairs(source: Any) -> list[Pair]:
    """Rows of `text`, `head`, `tail` and perhaps `relation`. The ends are words of the text."""
    check_not_forked()
    if isinstance(source, list) and all(isinstance(item, Pair) for item in source):
        return source
    pairs = []
    for row in records(source):
        text = valid_text(row.text())
        head = _place(row, text, "head", (0, 0))
        relation = (row.name("relation") or "").strip()
        stated = None if relation.lower() in _NO_RELATION else valid_text(relation)
        pairs.append(Pair(text, head, _place(row, text, "tail", head), stated))
    return pairs


def read_relations(source: Any) -> dict[str, str]:
    """What the encoder reads of each relation, by id. From a graph, table, list or dictionary."""
    if isinstance(source, Graph | Names):
        names = source.relations if isinstance(source, Graph) else source
    else:
        if isinstance(source, str | os.PathLike):
            listed = plain_names(Path(source).expanduser())
            source = source if listed is None or listed.is_empty() else listed.to_list()
        if isinstance(source, Mapping):
            source = pl.DataFrame({"id": list(source), "description": list(source.values())})
        elif isinstance(source, list) and all(isinstance(name, str) for name in source):
            source = pl.DataFrame({"id": source}, {"id": pl.String})
        table = read_tables(entities=source, need_facts=False).entities
        names = Names.empty("relation").extended(table["id"], table)
    parts = pl.lit(in_words(names)), pl.col("description")
    texts = names.table.select("id", text=pl.concat_str(parts, separator=": ", ignore_nulls=True))
    return dict(texts.iter_rows())


def usual_wordings(examples: Iterable[Pair]) -> dict[str, str]:
    """Each relation's commonest short sentence, with {head} and {tail} in place of the mentions."""
    counts: Counter[tuple[str, str]] = Counter()
    for text, head, tail, relation in examples:
        ((a, b), first), ((c, d), second) = sorted([(head, "{head}"), (tail, "{tail}")])
        rest = f"{text[:a]} {text[b:c]} {text[d:]}"
        has_names = re.search(r"\d|\s[A-Z]", rest)  # it would say something of them too
        if relation is not None and not has_names and 0 < len(rest.split()) <= _LONGEST_WORDING:
            counts[relation, text[:a] + first + text[b:c] + second + text[d:]] += 1
    return dict(sorted(counts, key=lambda key: (counts[key], -len(key[1]), key)))


def _place(row: Record, text: str, role: str, taken: tuple[int, int]) -> tuple[int, int]:
    """At `ROLE_start`, or else where the words first stand, as whole words if they ever do."""
    mention = valid_text(row.name(f"{role}_mention", role) or "")
    if not mention.strip():
        raise InputError(f"{row.place}: there is no `{role}`. Give its words as the text has them.")
    escaped = re.escape(mention)
    if row.get(f"{role}_start") is not None:
        start = row.offset(f"{role}_start")
        places = [(start, start + len(mention))] * (start >= 0 and text.startswith(mention, start))
    else:
        patterns = rf"(?<!\w){escaped}(?!\w)", rf"(?i)(?<!\w){escaped}(?!\w)", escaped
        places = [found.span() for pattern in patterns for found in re.finditer(pattern, text)]
    for start, end in places:
        if end <= taken[0] or start >= taken[1]:
            return start, end
    fault = "overlaps the head" if places else "is not in the text, or not at its given start"
    raise InputError(f"{row.place}: the {role} {mention!r:.60} {fault}.")
