"""ImplicitDecomp (Talmor et al., 2021): a question's type says which module takes each hop.

No sub-question is written. Each module gets the whole question and the answers of the hop before.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from kenner.language.answering import image_module
from kenner.language.answering.clues import Clues, folded_names
from kenner.language.answering.probe import Found
from kenner.language.answering.question_types import IMAGE, IMAGE_LIST, PROGRAMS, TABLE, TEXT
from kenner.language.answering.reading import Outcome, read
from kenner.language.answering.searching import passage_chains
from kenner.language.answering.table_module import Selection, select
from kenner.language.library import units as kinds
from kenner.support.progress import notify

_PASSAGES = 6  # that each search proposes for a hop through text
_MARGIN = 1.5  # of the reranker's logit; a passage this close to the best one fits too
_MOST_ROWS = 50  # that are given as evidence


class Hops:
    """The modules, for one question."""

    def __init__(self, clues: Clues) -> None:
        self.clues, self.probe, self.library = clues, clues.probe, clues.library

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
        shared = set(folded_names(sides[1].items))
        items = [
            i
            for i, k in zip(sides[0].items, folded_names(sides[0].items), strict=True)
            if k in shared
        ]
        about = {*self.clues.titled(items), *self.clues.rows_about(items)}
        evidence = [unit for side in sides for unit in side.evidence if unit in about]
        return Outcome(items, sides[0].confidence * sides[1].confidence, evidence)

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
            images = self.clues.titled(given, kinds.IMAGE) if given else self.clues.pictured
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
        if not (table := self.clues.selection) or not table.conditions:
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
            table = self.clues.selection
            return Outcome() if table and table.is_beyond else self.table_outcome(table)
        encoder, about = self.probe.models.encoder, self.clues.rows_about(given)
        sheets = [self.clues.selection.sheet] if self.clues.selection else []
        for sheet in [*sheets, *self.clues.sheets]:
            if (rows := np.isin(sheet.rows, about)).any():
                # Names that are not in this table were the business of the hop before.
                how = {"given": rows, "comparing": comparing, "aside": self.clues.aside}
                found = select(sheet, self.probe.question, encoder, **how)  # type: ignore[arg-type]
                return self.table_outcome(found._replace(unused=[]))
        return Outcome()

    def _text_answer(self, given: Sequence[str]) -> Outcome:
        """From the passages about `given`, or else those that mention it."""
        probe, lexicon = self.probe, self.library.lexicon
        if not (passages := self.clues.titled(given, kinds.PASSAGE)):
            mentioning = lexicon.scores(lexicon.terms(" ".join(given)))
            passages = self.library.best(mentioning, _PASSAGES).tolist()
        chains = [(unit,) for unit in sorted(passages, key=lambda n: -probe.lexical[n])[:_PASSAGES]]
        order = np.argsort(-probe.relevance(chains), kind="stable")
        return read(probe, Found([chains[place] for place in order]), is_part=True)

    def _subjects_of_passages(self, leading_to: str) -> Outcome:
        """What the passages that fit best are about, as far as the next module knows of it."""
        probe, library = self.probe, self.library
        rest = library.lexicon.scores(library.lexicon.terms(" ".join(self.clues.rest)))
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
            images = self.clues.mentioned(passage.heading, kinds.IMAGE) or self.clues.mentioned(
                passage.text, kinds.IMAGE
            )
            return [self.library[image].title for image in images]
        titles = [title for title in (passage.title, passage.within) if title]
        if not self.clues.sheets or self.clues.rows_about(titles):
            return titles
        text = f" {folded_names([passage.text])[0]} "
        return [
            cell
            for sheet in self.clues.sheets
            for cell, key in zip(sheet.cells[sheet.naming], sheet.keys[sheet.naming], strict=True)
            if key and f" {key} " in text
        ]

    def _matching_images(self) -> Outcome:
        """Among the images of the table that the question speaks of, or else among all."""
        among: Sequence[int] = self.library.numbers[kinds.IMAGE]
        if (table := self.clues.selection) and len(table.unused) < len(self.clues.content):
            linked = self.library.links.filter(
                pl.col("row").is_in(table.sheet.rows),
                pl.col("target") >= among[0] if among else False,
            )
            among = linked["target"].unique().sort().to_list() or among
        return image_module.matching(
            self.probe, self.clues.phrase or " ".join(self.clues.rest), among
        )

    def _images_of_subject(self) -> list[int]:
        """For "what colour is the dog in the photo": the image that is most like the question."""
        among = self.library.numbers[kinds.IMAGE]
        if not (phrase := self.clues.phrase or " ".join(self.clues.content)):
            return list(among) if len(among) == 1 else []
        return list(image_module.matching(self.probe, phrase, among).evidence[:1])


def _after(earlier: Sequence[Outcome], last: Outcome) -> Outcome:
    if not last.items:
        return Outcome()
    confidence = last.confidence * float(np.prod([hop.confidence for hop in earlier]))
    evidence = dict.fromkeys(unit for hop in (*earlier, last) for unit in hop.evidence)
    return Outcome(last.items, confidence, list(evidence), last.unused)
