"""Question analysis: whether the words point to a table or an image, and so the question's type."""

import re
from collections.abc import Sequence

import polars as pl

from kenner.language.answering.fusion import best_blocks, best_tables
from kenner.language.answering.keywords import (
    LOOKS,
    PICTURES,
    SHOWING,
    direction,
    tokenise,
    visual_phrase,
)
from kenner.language.answering.query import Query
from kenner.language.answering.question_types import IMAGE_LIST_Q, IMAGE_Q, TABLE_Q, TEXT_Q
from kenner.language.answering.table_module import Selection, select
from kenner.language.answering.tables import Table, table_of
from kenner.language.asking.words import FUNCTION_WORDS
from kenner.language.indexing.chunks import IMAGE, PASSAGE
from kenner.language.mentions import keys_for
from kenner.support.caching import cached_property

_IMAGES = 6  # whose names are compared with the question
_TABLES = 3  # that are tried
_PICKING = ("which", "what", "find", "show", "list")
_DESCRIBING = re.compile(r"\b(has|have|had|whose|with|featuring|features|that)\b", re.I)


class QuestionAnalysis:
    def __init__(self, query: Query) -> None:
        self.query, self.index = query, query.index
        self.tokens = tokenise(query.question)
        self.phrase = visual_phrase(query.question)

    @cached_property
    def selection(self) -> Selection | None:
        """In the table that accounts for the most of the question."""
        encoder, question = self.query.models.encoder, self.query.question
        tried = [select(table, question, encoder, aside=self.aside) for table in self.tables]
        return min(tried, key=lambda own: (len(own.unused), not own.items), default=None)

    def titled(self, names: Sequence[str], kind: str | None = None) -> list[int]:
        keys = keys_for(names).to_list()
        named = self.index.titles.names.filter(pl.col("key").is_in(keys))
        found = named["entity"].unique().sort().to_list()
        found = [chunk for chunk in found if kind is None or chunk in self.index.numbers[kind]]
        if found or kind != IMAGE:
            return found
        # An image's name often has a word more, as in "Acme logo".
        wanted = [f" {key} " for key in keys]
        is_wanted = (" " + pl.col("key") + " ").str.contains_any(wanted)
        return self.index.titles.names.filter(is_wanted, kind=IMAGE)["entity"].to_list()

    def images_named_in(self, text: str) -> list[int]:
        found = self.index.titles.find([text], overlapping=True).filter(pl.col("kind") == IMAGE)
        longest = found.sort(pl.col("start") - pl.col("end"), maintain_order=True)
        return longest["entity"].unique(maintain_order=True).to_list()

    def rows_about(self, names: Sequence[str]) -> list[int]:
        """Those with a cell that is one of the names, or else with one that is linked to it."""
        keys = keys_for(names).to_list()
        rows = [
            row
            for table in self.tables
            for column in table.keys
            for row in table.rows[column.is_in(keys).to_numpy()].tolist()
        ]
        linked = self.index.links.filter(pl.col("target").is_in(self.titled(names)))
        best = linked.filter(pl.col("strength") >= 0.8 * pl.col("strength").max().over("target"))
        return rows or best["row"].to_list()

    @cached_property
    def tables(self) -> list[Table]:
        best = best_tables(self.query, best_blocks(self.query)[0], _TABLES)
        return [table for rows in best if len((table := table_of(self.index, rows)).rows)]

    @cached_property
    def pictured(self) -> list[int]:
        """The images whose names the question has, but for a word such as "logo"."""
        index, asked = self.index, set(self.tokens) | PICTURES
        near = index.best(self.query.bm25_scores, _IMAGES, IMAGE).tolist()
        titles = {chunk: set(tokenise(index[chunk].title)) for chunk in near}
        named = [n for n in near if titles[n] <= asked and titles[n] - PICTURES]
        longest = self.images_named_in(self.query.question)
        return [chunk for chunk in [*longest, *named] if titles.get(chunk, {""}) - PICTURES][:1]

    @cached_property
    def asks_about_pixels(self) -> bool:
        """Rather than describing an image, to say which thing is meant."""
        visual = [n for n, word in enumerate(self.tokens) if word in PICTURES | LOOKS]
        if not visual or _DESCRIBING.search(" ".join(self.tokens[: visual[0]])):
            return False
        if self.tokens[0] in ("who", "whom", "when", "why"):
            return False
        if self.pictured:
            return True
        if PICTURES.isdisjoint(self.tokens):
            return False
        if self.tokens[0] in _PICKING and self.tokens[visual[0]] in PICTURES and self.phrase:
            return visual[0] > 3  # "which picture shows a dog"
        # Not "what does the insurance cover".
        is_inside = re.search(rf"\b[io]n \w+ ({'|'.join(PICTURES)})\b", " ".join(self.tokens))
        return bool(is_inside or (LOOKS | SHOWING) & set(self.tokens))

    @cached_property
    def aside(self) -> list[str]:
        """The words that are for the image module."""
        if not self.index.numbers[IMAGE] or PICTURES.isdisjoint(self.tokens):
            return []
        shown = [] if self.asks_about_pixels else tokenise(self.phrase or "")
        return [*(set(shown) - FUNCTION_WORDS), *PICTURES, *LOOKS, *SHOWING]

    @cached_property
    def content(self) -> list[str]:
        return [w for w in self.tokens if w not in FUNCTION_WORDS and w not in self.aside]

    @cached_property
    def rest(self) -> list[str]:
        """The words that neither a table nor an image accounts for."""
        return self.selection.unused if self.selection else self.content


def likely_type(analysis: QuestionAnalysis) -> str:
    """With no classifier: from the words, and what a table makes of them."""
    selection, tokens = analysis.selection, analysis.tokens
    has_images = bool(analysis.index.numbers[IMAGE])
    is_visual = has_images and (analysis.asks_about_pixels or analysis.phrase is not None)
    has_text = bool(analysis.index.numbers[PASSAGE])
    is_unsupported = selection is None or selection.is_unsupported
    unused = len(selection.unused) if selection else 0
    conditions = selection.conditions if selection else 0
    needs_text = has_text and (is_unsupported or unused > 1)
    asks_cell = selection and selection.column not in (None, selection.table.subject_column)
    if selection and "or" in tokens and direction(tokens)[0]:
        image, text = ("Compose(TableQ,ImageQ)", "Compose(TableQ,TextQ)")
        needs_text = has_text and unused > 2
        if is_visual:
            return f"Compare({image},{text if needs_text else TABLE_Q})"
        return f"Compare({TABLE_Q},{text})" if needs_text else TABLE_Q
    if is_visual and analysis.asks_about_pixels:
        if analysis.pictured or not (conditions or has_text):
            return IMAGE_Q
        is_row = conditions and not is_unsupported
        return f"Compose({IMAGE_Q},{TABLE_Q if is_row else TEXT_Q})"
    if is_visual:
        if selection and (asks_cell or selection.operation != "cells"):
            return f"Compose({TABLE_Q},{IMAGE_LIST_Q})"
        if conditions and not is_unsupported:
            return f"Intersect({IMAGE_LIST_Q},{TABLE_Q})"
        if not has_text or not analysis.rest:
            return IMAGE_LIST_Q
        return _through_text(IMAGE_LIST_Q, tokens)
    if selection is None or not (conditions or asks_cell or selection.operation != "cells"):
        return TEXT_Q
    if not needs_text and selection.items and (conditions or not unused):
        return TABLE_Q
    if not conditions:
        return f"Compose({TABLE_Q},{TEXT_Q})" if asks_cell else TEXT_Q
    return _through_text(TABLE_Q, tokens)


def _through_text(module: str, tokens: list[str]) -> str:
    is_choice = tokens[0] == "which"
    return f"Intersect({module},{TEXT_Q})" if is_choice else f"Compose({TEXT_Q},{module})"


def single_type(analysis: QuestionAnalysis, modality: str) -> str:
    images = IMAGE_Q if analysis.asks_about_pixels else IMAGE_LIST_Q
    return {"text": TEXT_Q, "table": TABLE_Q, "image": images}[modality]
