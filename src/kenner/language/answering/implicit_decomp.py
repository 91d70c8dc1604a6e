"""ImplicitDecomp (Talmor et al., 2021): a question's type says which module takes each hop.

No sub-question is written. Each module gets the whole question and the answers of the hop before.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import polars as pl

from kenner.language.answering.analysis import QuestionAnalysis
from kenner.language.answering.image_module import matching_images, visual_answer
from kenner.language.answering.question_types import (
    IMAGE_LIST_Q,
    IMAGE_Q,
    PROGRAMS,
    TABLE_Q,
    TEXT_Q,
)
from kenner.language.answering.ranking import ranked
from kenner.language.answering.reading import HopAnswer, read
from kenner.language.answering.table_module import Selection, select
from kenner.language.indexing.chunks import IMAGE, PASSAGE, Chunk
from kenner.language.mentions import keys_for
from kenner.support.progress import notify

_PASSAGES = 6  # that each search proposes for a hop through text
_MARGIN = 1.5  # of the reranker's logit; a passage this close to the best one fits too
_MOST_ROWS = 50  # that are given as evidence


class Executor:
    """The modules, for one question."""

    def __init__(self, analysis: QuestionAnalysis) -> None:
        self.analysis, self.query, self.index = analysis, analysis.query, analysis.index

    def run(self, kind: str) -> HopAnswer:
        operation, modules = PROGRAMS[kind]
        if not operation:
            return self._last(modules[0], None)
        if operation == "Compose":
            first = self._entities(modules[1], leading_to=modules[0])
            return _after([first], self._last(modules[0], first.items)) if first.items else first
        sides = [self._entities(module, leading_to=TABLE_Q) for module in modules]
        if not all(side.items for side in sides):
            return HopAnswer()
        if operation == "Compare":
            candidates = [side.items[0] for side in sides]
            return _after(sides, self._table_answer(candidates, comparing=True))
        keys, others = (keys_for(side.items).to_list() for side in sides)
        items = list(compress(sides[0].items, np.isin(keys, others)))
        about = {*self.analysis.titled(items), *self.analysis.rows_about(items)}
        evidence = [chunk for side in sides for chunk in side.evidence if chunk in about]
        return HopAnswer(items, sides[0].confidence * sides[1].confidence, evidence)

    def selected_answer(self, selection: Selection) -> HopAnswer:
        if not selection.items:
            return HopAnswer()
        for doubt in selection.doubts:
            notify(f"{selection.table.source}: {doubt}")
        rows = selection.rows[:_MOST_ROWS].tolist()
        return HopAnswer(selection.items, selection.confidence, rows, selection.unused)

    def _last(self, module: str, given: Sequence[str] | None) -> HopAnswer:
        if module == TABLE_Q:
            return self._table_answer(given)
        if module == IMAGE_LIST_Q:
            return self._matching_images()
        if module == IMAGE_Q:
            images = self.analysis.titled(given, IMAGE) if given else self.analysis.pictured
            return visual_answer(self.query, images or self._images_of_subject())
        if given is None:
            return read(self.query, ranked(self.query, "passages"))
        return self._text_answer(given)

    def _entities(self, module: str, leading_to: str) -> HopAnswer:
        """A hop whose answers are names, which the next one takes up."""
        if module == IMAGE_LIST_Q:
            return self._matching_images()
        if module == TEXT_Q:
            return self._subjects_of_passages(leading_to)
        if not (selection := self.analysis.selection) or not selection.conditions:
            return HopAnswer()
        rows, table = selection.rows[:_MOST_ROWS].tolist(), selection.table
        column = table.subject_column if selection.column is None else selection.column
        wanted = self.index.numbers[IMAGE if leading_to == IMAGE_Q else PASSAGE]
        links = self.index.links.filter(
            pl.col("row").is_in(rows), pl.col("target").is_between(wanted.start, wanted.stop - 1)
        )
        own = links.filter(pl.col("column") == column)
        strongest = (own if own.height else links).unique(
            ["row", "column"], keep="first", maintain_order=True
        )
        names = [self.index[target].title for target in strongest["target"]]
        if leading_to == TABLE_Q or not names:
            names = [self.index[row].cells[table.subject_column] for row in rows]
        return HopAnswer(list(dict.fromkeys(names)), 0.9, rows)

    def _table_answer(self, given: Sequence[str] | None, *, comparing: bool = False) -> HopAnswer:
        if given is None:
            if (found := self.analysis.selection) and not found.is_unsupported:
                return self.selected_answer(found)
            return HopAnswer()
        encoder, about = self.query.models.encoder, self.analysis.rows_about(given)
        tables = [self.analysis.selection.table] if self.analysis.selection else []
        for table in [*tables, *self.analysis.tables]:
            if (rows := np.isin(table.rows, about)).any():
                # Names that are not in this table were the business of the hop before.
                how = {"given": rows, "comparing": comparing, "aside": self.analysis.aside}
                found = select(table, self.query.question, encoder, **how)  # type: ignore[arg-type]
                return self.selected_answer(found._replace(unused=[]))
        return HopAnswer()

    def _text_answer(self, given: Sequence[str]) -> HopAnswer:
        """From the passages about `given`, or else those that mention it."""
        query = self.query
        if not (passages := self.analysis.titled(given, PASSAGE)):
            passages = self.index.best(self.index.bm25.scores(" ".join(given)), _PASSAGES).tolist()
        best = sorted(passages, key=lambda n: -query.bm25_scores[n])[:_PASSAGES]
        return read(query, query.reranked([(chunk,) for chunk in best]), is_part=True)

    def _subjects_of_passages(self, leading_to: str) -> HopAnswer:
        """What the passages that fit best are about, as far as the next module knows of it."""
        query, index = self.query, self.index
        rest = index.bm25.scores(" ".join(self.analysis.rest))
        proposed = [*index.best(rest, _PASSAGES), *index.nearest(query.vector, _PASSAGES // 2)]
        chains = [(int(chunk),) for chunk in dict.fromkeys(proposed)]
        # The rest of the question is what only text can account for, so its words count extra.
        score = query.relevance(chains) + 6 * rest[[c[0] for c in chains]] / max(rest.max(), 1e-6)
        names, evidence, best = list[str](), [], -np.inf
        for place in np.argsort(-score, kind="stable"):
            if score[place] < best - _MARGIN:
                break
            chunk = index[chains[place][0]]
            if found := self._known_to(leading_to, chunk):
                names, best = names + found, max(best, score[place])
                evidence.append(chains[place][0])
        return HopAnswer(list(dict.fromkeys(names)), 0.8, evidence)

    def _known_to(self, module: str, passage: Chunk) -> list[str]:
        """The passage's title or else the names in its text, if those have rows or images."""
        if module == IMAGE_Q:
            pictured = self.analysis.images_named_in
            images = pictured(passage.heading) or pictured(passage.text)
            return [self.index[image].title for image in images]
        titles = [title for title in (passage.title, passage.within) if title]
        if not self.analysis.tables or self.analysis.rows_about(titles):
            return titles
        text = f" {keys_for([passage.text])[0]} "
        pairs = (pair for table in self.analysis.tables for pair in table.subjects())
        return [cell for cell, key in pairs if key and f" {key} " in text]

    def _matching_images(self) -> HopAnswer:
        """Among the images of the table that the question speaks of, or else among all."""
        among: Sequence[int] = self.index.numbers[IMAGE]
        analysis, selection = self.analysis, self.analysis.selection
        if selection and len(selection.unused) < len(analysis.content):
            linked = self.index.links.filter(
                pl.col("row").is_in(selection.table.rows),
                pl.col("target") >= among[0] if among else False,
            )
            among = linked["target"].unique().sort().to_list() or among
        return matching_images(self.query, analysis.phrase or " ".join(analysis.rest), among)

    def _images_of_subject(self) -> list[int]:
        """For "what colour is the dog in the photo": the image that is most like the question."""
        among = self.index.numbers[IMAGE]
        if not (phrase := self.analysis.phrase or " ".join(self.analysis.content)):
            return list(among) if len(among) == 1 else []
        return list(matching_images(self.query, phrase, among).evidence[:1])


def _after(earlier: Sequence[HopAnswer], last: HopAnswer) -> HopAnswer:
    if not last.items:
        return HopAnswer()
    confidence = last.confidence * float(np.prod([hop.confidence for hop in earlier]))
    evidence = dict.fromkeys(chunk for hop in (*earlier, last) for chunk in hop.evidence)
    return HopAnswer(last.items, confidence, list(evidence), last.unused)
