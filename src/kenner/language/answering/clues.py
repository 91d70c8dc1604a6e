"""What the words of a question point to in an index: a table, an image, or neither."""

import re
from collections.abc import Sequence

import polars as pl

from kenner.language.answering import cues
from kenner.language.answering.fusion import best_blocks, best_tables
from kenner.language.answering.probe import Probe
from kenner.language.answering.sheets import Sheet, sheet_of
from kenner.language.answering.table_module import Selection, select
from kenner.language.asking.words import FUNCTION_WORDS
from kenner.language.library import units as kinds
from kenner.language.mentions import keys_of
from kenner.support.caching import cached_property

_IMAGES = 6  # whose names are compared with the question
_TABLES = 3  # that are tried
_PICKING = ("which", "what", "find", "show", "list")
_DESCRIBING = re.compile(r"\b(has|have|had|whose|with|featuring|features|that)\b", re.I)


class Clues:
    def __init__(self, probe: Probe) -> None:
        self.probe, self.library = probe, probe.library
        self.said = cues.words(probe.question)
        self.phrase = cues.visual_phrase(probe.question)

    @cached_property
    def selection(self) -> Selection | None:
        """In the table that accounts for the most of the question."""
        encoder, question = self.probe.models.encoder, self.probe.question
        tried = [select(sheet, question, encoder, aside=self.aside) for sheet in self.sheets]
        return min(tried, key=lambda own: (len(own.unused), not own.items), default=None)

    def titled(self, names: Sequence[str], kind: str | None = None) -> list[int]:
        named = self.library.titles.names.filter(pl.col("key").is_in(folded_names(names)))
        found = named["entity"].unique().sort().to_list()
        found = [unit for unit in found if kind is None or unit in self.library.numbers[kind]]
        if found or kind != kinds.IMAGE:
            return found
        # An image's name often has a word more, as in "Acme logo".
        wanted = [f" {key} " for key in folded_names(names)]
        images = self.library.titles.names.filter(pl.col("kind") == kinds.IMAGE)
        return images.filter((" " + pl.col("key") + " ").str.contains_any(wanted))[
            "entity"
        ].to_list()

    def mentioned(self, text: str, kind: str) -> list[int]:
        found = self.library.titles.find([text], overlapping=True).filter(pl.col("kind") == kind)
        longest = found.sort(pl.col("start") - pl.col("end"), maintain_order=True)
        return longest["entity"].unique(maintain_order=True).to_list()

    def rows_about(self, names: Sequence[str]) -> list[int]:
        """Those with a cell that is one of the names, or else with one that is linked to it."""
        keys = folded_names(names)
        rows = [
            row
            for sheet in self.sheets
            for column in sheet.keys
            for row in sheet.rows[column.is_in(keys).to_numpy()].tolist()
        ]
        linked = self.library.links.filter(pl.col("target").is_in(self.titled(names)))
        best = linked.filter(pl.col("strength") >= 0.8 * pl.col("strength").max().over("target"))
        return rows or best["row"].to_list()

    @cached_property
    def sheets(self) -> list[Sheet]:
        tables = best_tables(self.probe, best_blocks(self.probe)[0], _TABLES)
        return [sheet for rows in tables if len((sheet := sheet_of(self.library, rows)).rows)]

    @cached_property
    def pictured(self) -> list[int]:
        """The images whose names the question has, but for a word such as "logo"."""
        library, asked = self.library, set(self.said) | cues.PICTURES
        near = library.best(self.probe.lexical, _IMAGES, kinds.IMAGE).tolist()
        titles = {unit: set(cues.words(library[unit].title)) for unit in near}
        named = [u for u in near if titles[u] <= asked and titles[u] - cues.PICTURES]
        longest = self.mentioned(self.probe.question, kinds.IMAGE)
        return [unit for unit in [*longest, *named] if titles.get(unit, {""}) - cues.PICTURES][:1]

    @cached_property
    def asks_about_pixels(self) -> bool:
        """Rather than describing an image, to say which thing is meant."""
        visual = [n for n, word in enumerate(self.said) if word in cues.PICTURES | cues.LOOKS]
        if not visual or _DESCRIBING.search(" ".join(self.said[: visual[0]])):
            return False
        if self.said[0] in ("who", "whom", "when", "why"):
            return False
        if self.pictured:
            return True
        if cues.PICTURES.isdisjoint(self.said):
            return False
        if self.said[0] in _PICKING and self.said[visual[0]] in cues.PICTURES and self.phrase:
            return visual[0] > 3  # "which picture shows a dog"
        # Not "what does the insurance cover".
        is_inside = re.search(rf"\b[io]n \w+ ({'|'.join(cues.PICTURES)})\b", " ".join(self.said))
        return bool(is_inside or (cues.LOOKS | cues.SHOWING) & set(self.said))

    @cached_property
    def aside(self) -> list[str]:
        """The words that are for the image module."""
        if not self.library.numbers[kinds.IMAGE] or cues.PICTURES.isdisjoint(self.said):
            return []
        shown = [] if self.asks_about_pixels else cues.words(self.phrase or "")
        return [*(set(shown) - FUNCTION_WORDS), *cues.PICTURES, *cues.LOOKS, *cues.SHOWING]

    @cached_property
    def content(self) -> list[str]:
        return [w for w in self.said if w not in FUNCTION_WORDS and w not in self.aside]

    @cached_property
    def rest(self) -> list[str]:
        """The words that neither a table nor an image accounts for."""
        return self.selection.unused if self.selection else self.content


def folded_names(names: Sequence[str]) -> list[str]:
    frame = pl.DataFrame({"name": list(names)}, {"name": pl.String})
    return frame.select(keys_of(pl.col("name"))).to_series().to_list()
