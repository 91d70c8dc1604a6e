"""ImplicitDecomp (Talmor et al., 2021): a question's type says which module takes each hop.

No sub-question is written. Each module gets the whole question and the answers of the hop before.
"""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from kenner.language.answering import cues, image_module
from kenner.language.answering.fusion import best_blocks, best_tables
from kenner.language.answering.probe import Found, Probe
from kenner.language.answering.question_types import IMAGE, IMAGE_LIST, PROGRAMS, TABLE, TEXT
from kenner.language.answering.reading import Outcome, read
from kenner.language.answering.searching import passage_chains
from kenner.language.answering.sheets import Sheet, sheet_of
from kenner.language.answering.table_module import Selection, select
from kenner.language.asking.words import FUNCTION_WORDS
from kenner.language.library import units as kinds
from kenner.language.mentions import keys_of
from kenner.support.caching import cached_property
from kenner.support.progress import notify

_TABLES = 3  # that are tried
_PASSAGES = 6  # that each search proposes for a hop through text
_MARGIN = 1.5  # of the reranker's logit; a passage this close to the best one fits too
_MOST_ROWS = 50  # that are given as evidence
_PICKING = ("which", "what", "find", "show", "list")
_DESCRIBING = re.compile(r"\b(has|have|had|whose|with|featuring|features|that)\b", re.I)


class Hops:
    """The modules, for one question."""

    def __init__(self, probe: Probe) -> None:
        self.probe, self.library = probe, probe.library
        self.said = cues.words(probe.question)
        self.phrase = cues.visual_phrase(probe.question)

    def run(self, kind: str) -> Outcome:
        operation, modules = PROGRAMS[kind]
        if not operation:
            return self._last(modules[0], None)
        if operation == "Compose":
            first = self._entities(modules[1], leading_to=modules[0])
            return _after([first], self._last(modules[0], first.items)) if first.items else first
        sides = [self._entities(module, leading_to=TABLE) for module in modules]
        if not all(side.items for side in sides):
            return Outcome()
        if operation == "Compare":
            options = [side.items[0] for side in sides]
            return _after(sides, self._table_answer(options, comparing=True))
        shared = set(_keys(sides[1].items))
        items = [
            i for i, k in zip(sides[0].items, _keys(sides[0].items), strict=True) if k in shared
        ]
        about = {*self._titled(items), *self._rows_about(items)}
        evidence = [unit for side in sides for unit in side.evidence if unit in about]
        return Outcome(items, sides[0].confidence * sides[1].confidence, evidence)

    def likely_type(self) -> str:
        """With no classifier: from the question's words, and from what a table accounts for."""
        table, said = self.selection, self.said
        has_images = bool(self.library.numbers[kinds.IMAGE])
        is_visual = has_images and (self._asks_about_pixels or self.phrase is not None)
        has_text = bool(self.library.numbers[kinds.PASSAGE])
        needs_text = has_text and (table is None or table.is_beyond or len(table.unused) > 1)
        conditions = table.conditions if table else 0
        asks_cell = table is not None and table.column not in (None, table.sheet.naming)
        if table and "or" in said and cues.direction(said)[0]:
            image, text = ("Compose(TableQ,ImageQ)", "Compose(TableQ,TextQ)")
            needs_text = has_text and len(table.unused) > 2
            if is_visual:
                return f"Compare({image},{text if needs_text else TABLE})"
            return f"Compare({TABLE},{text})" if needs_text else TABLE
        if is_visual and self._asks_about_pixels:
            if self._pictured or not (conditions or has_text):
                return IMAGE
            is_row = table and conditions and not table.is_beyond
            return f"Compose({IMAGE},{TABLE if is_row else TEXT})"
        if is_visual:
            if table and (asks_cell or table.operation != "cells"):
                return f"Compose({TABLE},{IMAGE_LIST})"
            if table and conditions and not table.is_beyond:
                return f"Intersect({IMAGE_LIST},{TABLE})"
            if not has_text or not self._rest:
                return IMAGE_LIST
            kind = "Intersect({1},{0})" if said[0] == "which" else "Compose({0},{1})"
            return kind.format(TEXT, IMAGE_LIST)
        if table is None or not (conditions or asks_cell or table.operation != "cells"):
            return TEXT
        if not needs_text and table.items and (conditions or not table.unused):
            return TABLE
        if not conditions:
            return f"Compose({TABLE},{TEXT})" if asks_cell else TEXT
        return f"Intersect({TABLE},{TEXT})" if said[0] == "which" else f"Compose({TEXT},{TABLE})"

    def single_type(self, modality: str) -> str:
        images = IMAGE if self._asks_about_pixels else IMAGE_LIST
        return {"text": TEXT, "table": TABLE, "image": images}[modality]

    @cached_property
    def selection(self) -> Selection | None:
        """In the table that accounts for the most of the question."""
        encoder, question = self.probe.models.encoder, self.probe.question
        tried = [select(sheet, question, encoder, aside=self._aside) for sheet in self._sheets]
        return min(tried, key=lambda own: (len(own.unused), not own.items), default=None)

    def table_outcome(self, selection: Selection | None) -> Outcome:
        if selection is None or not selection.items:
            return Outcome()
        for doubt in selection.doubts:
            notify(f"{selection.sheet.source}: {doubt}")
        rows = selection.rows[:_MOST_ROWS].tolist()
        return Outcome(selection.items, selection.confidence, rows, selection.unused)

    def _last(self, module: str, given: Sequence[str] | None) -> Outcome:
        if module == TABLE:
            return self._table_answer(given)
        if module == IMAGE_LIST:
            return self._matching_images()
        if module == IMAGE:
            images = self._titled(given, kinds.IMAGE) if given else self._pictured
            return image_module.answering(self.probe, images or self._images_of_subject())
        if given is None:
            return read(self.probe, passage_chains(self.probe))
        return self._text_answer(given)

    def _entities(self, module: str, leading_to: str) -> Outcome:
        """A hop whose answers are names, which the next one takes up."""
        if module == IMAGE_LIST:
            return self._matching_images()
        if module == TEXT:
            return self._subjects_of_passages(leading_to)
        if not (table := self.selection) or not table.conditions:
            return Outcome()
        rows, sheet = table.rows[:_MOST_ROWS].tolist(), table.sheet
        column = sheet.naming if table.column is None else table.column
        wanted = self.library.numbers[kinds.IMAGE if leading_to == IMAGE else kinds.PASSAGE]
        links = self.library.links.filter(
            pl.col("row").is_in(rows), pl.col("target").is_between(wanted.start, wanted.stop - 1)
        )
        own = links.filter(pl.col("column") == column)
        strongest = (own if own.height else links).unique(
            ["row", "column"], keep="first", maintain_order=True
        )
        names = [self.library[target].title for target in strongest["target"]]
        if leading_to == TABLE or not names:
            names = [self.library[row].cells[sheet.naming] for row in rows]
        return Outcome(list(dict.fromkeys(names)), 0.9, rows)

    def _table_answer(self, given: Sequence[str] | None, *, comparing: bool = False) -> Outcome:
        if given is None:
            table = self.selection
            return Outcome() if table and table.is_beyond else self.table_outcome(table)
        encoder, about = self.probe.models.encoder, self._rows_about(given)
        sheets = [self.selection.sheet] if self.selection else []
        for sheet in [*sheets, *self._sheets]:
            if (rows := np.isin(sheet.rows, about)).any():
                # Names that are not in this table were the business of the hop before.
                how = {"given": rows, "comparing": comparing, "aside": self._aside}
                found = select(sheet, self.probe.question, encoder, **how)  # type: ignore[arg-type]
                return self.table_outcome(found._replace(unused=[]))
        return Outcome()

    def _text_answer(self, given: Sequence[str]) -> Outcome:
        """From the passages about `given`, or else those that mention it."""
        probe, lexicon = self.probe, self.library.lexicon
        if not (passages := self._titled(given, kinds.PASSAGE)):
            mentioning = lexicon.scores(lexicon.terms(" ".join(given)))
            passages = self.library.best(mentioning, _PASSAGES).tolist()
        chains = [(unit,) for unit in sorted(passages, key=lambda n: -probe.lexical[n])[:_PASSAGES]]
        order = np.argsort(-probe.relevance(chains), kind="stable")
        return read(probe, Found([chains[place] for place in order]), is_part=True)

    def _subjects_of_passages(self, leading_to: str) -> Outcome:
        """What the passages that fit best are about, as far as the next module knows of it."""
        probe, library = self.probe, self.library
        rest = library.lexicon.scores(library.lexicon.terms(" ".join(self._rest)))
        proposed = [*library.best(rest, _PASSAGES), *library.nearest(probe.vector, _PASSAGES // 2)]
        chains = [(int(unit),) for unit in dict.fromkeys(proposed)]
        # The rest of the question is what only text can account for, so its words count extra.
        merit = probe.relevance(chains) + 6 * rest[[c[0] for c in chains]] / max(rest.max(), 1e-6)
        names, evidence, best = list[str](), [], -np.inf
        for place in np.argsort(-merit, kind="stable"):
            if merit[place] < best - _MARGIN:
                break
            unit = library[chains[place][0]]
            if found := self._known_to(leading_to, unit):
                names, best = names + found, max(best, merit[place])
                evidence.append(chains[place][0])
        return Outcome(list(dict.fromkeys(names)), 0.8, evidence)

    def _known_to(self, module: str, passage: kinds.Unit) -> list[str]:
        """The passage's title or else the names in its text, if those have rows or images."""
        if module == IMAGE:
            images = self._mentioned(passage.heading, kinds.IMAGE) or self._mentioned(
                passage.text, kinds.IMAGE
            )
            return [self.library[image].title for image in images]
        titles = [title for title in (passage.title, passage.within) if title]
        if not self._sheets or self._rows_about(titles):
            return titles
        text = f" {_keys([passage.text])[0]} "
        return [
            cell
            for sheet in self._sheets
            for cell, key in zip(sheet.cells[sheet.naming], sheet.keys[sheet.naming], strict=True)
            if key and f" {key} " in text
        ]

    def _matching_images(self) -> Outcome:
        """Among the images of the table that the question speaks of, or else among all."""
        among: Sequence[int] = self.library.numbers[kinds.IMAGE]
        if (table := self.selection) and len(table.unused) < len(self._content):
            linked = self.library.links.filter(
                pl.col("row").is_in(table.sheet.rows),
                pl.col("target") >= among[0] if among else False,
            )
            among = linked["target"].unique().sort().to_list() or among
        return image_module.matching(self.probe, self.phrase or " ".join(self._rest), among)

    def _images_of_subject(self) -> list[int]:
        """For "what colour is the dog in the photo": the image that is most like the question."""
        among = self.library.numbers[kinds.IMAGE]
        if not (phrase := self.phrase or " ".join(self._content)):
            return list(among) if len(among) == 1 else []
        return list(image_module.matching(self.probe, phrase, among).evidence[:1])

    def _titled(self, names: Sequence[str], kind: str | None = None) -> list[int]:
        named = self.library.titles.names.filter(pl.col("key").is_in(_keys(names)))
        found = named["entity"].unique().sort().to_list()
        found = [unit for unit in found if kind is None or unit in self.library.numbers[kind]]
        if found or kind != kinds.IMAGE:
            return found
        # An image's name often has a word more, as in "Acme logo".
        wanted = [f" {key} " for key in _keys(names)]
        images = self.library.titles.names.filter(pl.col("kind") == kinds.IMAGE)
        return images.filter((" " + pl.col("key") + " ").str.contains_any(wanted))[
            "entity"
        ].to_list()

    def _mentioned(self, text: str, kind: str) -> list[int]:
        found = self.library.titles.find([text], overlapping=True).filter(pl.col("kind") == kind)
        longest = found.sort(pl.col("start") - pl.col("end"), maintain_order=True)
        return longest["entity"].unique(maintain_order=True).to_list()

    def _rows_about(self, names: Sequence[str]) -> list[int]:
        """Those with a cell that is one of the names, or else with one that is linked to it."""
        keys = _keys(names)
        rows = [
            row
            for sheet in self._sheets
            for column in sheet.keys
            for row in sheet.rows[column.is_in(keys).to_numpy()].tolist()
        ]
        linked = self.library.links.filter(pl.col("target").is_in(self._titled(names)))
        best = linked.filter(pl.col("strength") >= 0.8 * pl.col("strength").max().over("target"))
        return rows or best["row"].to_list()

    @cached_property
    def _sheets(self) -> list[Sheet]:
        tables = best_tables(self.probe, best_blocks(self.probe)[0], _TABLES)
        return [sheet for rows in tables if len((sheet := sheet_of(self.library, rows)).rows)]

    @cached_property
    def _pictured(self) -> list[int]:
        """The images whose names the question has, but for a word such as "logo"."""
        library, asked = self.library, set(self.said) | cues.PICTURES
        near = library.best(self.probe.lexical, _PASSAGES, kinds.IMAGE).tolist()
        titles = {unit: set(cues.words(library[unit].title)) for unit in near}
        named = [u for u in near if titles[u] <= asked and titles[u] - cues.PICTURES]
        longest = self._mentioned(self.probe.question, kinds.IMAGE)
        return [unit for unit in [*longest, *named] if titles.get(unit, {""}) - cues.PICTURES][:1]

    @cached_property
    def _asks_about_pixels(self) -> bool:
        """Rather than describing an image, to say which thing is meant."""
        visual = [n for n, word in enumerate(self.said) if word in cues.PICTURES | cues.LOOKS]
        if not visual or _DESCRIBING.search(" ".join(self.said[: visual[0]])):
            return False
        if self.said[0] in ("who", "whom", "when", "why"):
            return False
        if self._pictured:
            return True
        if cues.PICTURES.isdisjoint(self.said):
            return False
        if self.said[0] in _PICKING and self.said[visual[0]] in cues.PICTURES and self.phrase:
            return visual[0] > 3  # "which picture shows a dog"
        # Not "what does the insurance cover".
        is_inside = re.search(rf"\b[io]n \w+ ({'|'.join(cues.PICTURES)})\b", " ".join(self.said))
        return bool(is_inside or (cues.LOOKS | cues.SHOWING) & set(self.said))

    @cached_property
    def _aside(self) -> list[str]:
        """The words that are for the image module."""
        if not self.library.numbers[kinds.IMAGE] or cues.PICTURES.isdisjoint(self.said):
            return []
        shown = [] if self._asks_about_pixels else cues.words(self.phrase or "")
        return [*(set(shown) - FUNCTION_WORDS), *cues.PICTURES, *cues.LOOKS, *cues.SHOWING]

    @cached_property
    def _content(self) -> list[str]:
        return [w for w in self.said if w not in FUNCTION_WORDS and w not in self._aside]

    @cached_property
    def _rest(self) -> list[str]:
        """The words that neither a table nor an image accounts for."""
        return self.selection.unused if self.selection else self._content


def _after(earlier: Sequence[Outcome], last: Outcome) -> Outcome:
    if not last.items:
        return Outcome()
    confidence = last.confidence * float(np.prod([hop.confidence for hop in earlier]))
    evidence = dict.fromkeys(unit for hop in (*earlier, last) for unit in hop.evidence)
    return Outcome(last.items, confidence, list(evidence), last.unused)


def _keys(names: Sequence[str]) -> list[str]:
    frame = pl.DataFrame({"name": list(names)}, {"name": pl.String})
    return frame.select(keys_of(pl.col("name"))).to_series().to_list()
