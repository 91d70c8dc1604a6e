"""Both ways of linking behind one set of verbs, in the user's names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kenner.encoders import DEFAULT_ENCODER
from kenner.encoders.hub import lasting
from kenner.io import store
from kenner.io.schema import Record
from kenner.language import choice
from kenner.language.documents import Document, Span, read_documents
from kenner.language.linking import default, spotting
from kenner.language.linking.catalogue import Catalogue
from kenner.language.linking.default import DefaultLinker
from kenner.language.linking.lexicon import Lexicon
from kenner.language.linking.spans import NONE, examples_in, given_spans, placed
from kenner.language.linking.whole_names import with_whole_names
from kenner.support.errors import InputError
from kenner.support.extras import require
from kenner.support.files import PathLike
from kenner.support.progress import Deadline, notify, progress_bars
from kenner.support.settings import checked_seed, parse_settings

if TYPE_CHECKING:
    from kenner.language.linking.genre import Genre

_BATCH = 300_000  # characters of text that are linked together
_SUREST = 0.999
_EXHAUSTIVE = 2  # mentions a document, from which on examples teach where mentions are
_SCHEMA = Record[dict[str, Any]](
    dict, {"method": str, "spotter": choice.weights_schema(spotting.WEIGHTS), "examples": int}
)


@dataclass(frozen=True)
class Linker:
    """It holds no catalogue, so it serves one that has grown, or another."""

    method: str
    chooser: "DefaultLinker | Genre"
    spotter: choice.Weights = field(default_factory=lambda: spotting.WEIGHTS)
    examples: int = 0  # that it was fitted on

    @classmethod
    def untrained(
        cls,
        method: str | None = None,
        encoder: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> "Linker":
        require("text", "linking")
        if method == "genre":
            from kenner.language.generator import DEFAULT_GENERATOR
            from kenner.language.linking import genre

            chosen = parse_settings(genre.Settings, settings or {})
            return cls(method, genre.Genre(lasting(encoder or DEFAULT_GENERATOR), chosen))
        if method not in (None, "default"):
            raise InputError(f"unknown method {method!r}. Choose from: default, genre")
        if settings:
            raise InputError("the default linker has no settings. --set is for --method genre.")
        return cls("default", DefaultLinker.reading_with(lasting(encoder or DEFAULT_ENCODER)))

    @classmethod
    def load(cls, path: PathLike) -> "Linker":
        require("text", "linking")
        with store.LINKER.opened(path) as stored:
            own = _SCHEMA.load(*stored)
            return cls(chooser=_chooser_schema(own["method"]).load(*stored), **own)

    def save(self, path: PathLike) -> None:
        contents, arrays = _chooser_schema(self.method).dump(self.chooser)
        store.LINKER.write(path, contents | _SCHEMA.dump(self).contents, arrays)

    def links(
        self,
        lexicon: Lexicon,
        documents: Sequence[Document],
        trie: PathLike | None = None,
        *,
        every_name: bool = False,
    ) -> pl.DataFrame:
        """(text, start, end, mention, entity, probability), with texts and entities by number.

        `every_name` also looks for the names that the catalogue does not spell, which takes longer.
        """
        choose = self.chooser.choosing(lexicon, trie)
        results = [_answered(given_spans([]), np.empty(0), np.empty(0))]
        for first, batch in _batches(documents):
            for spans in (given_spans(batch), self.found(lexicon, batch, every_name)):
                if spans is not None and spans.height:
                    entity, probability = choose(batch, spans)
                    answered = _answered(spans, lexicon.catalogue.current(entity), probability)
                    results.append(answered.with_columns(pl.col("text") + first))
        return pl.concat(results).sort("text", maintain_order=True)

    def found(
        self, lexicon: Lexicon, documents: Sequence[Document], every_name: bool
    ) -> pl.DataFrame | None:
        """The mentions in those documents that come without spans."""
        unmarked = [document.text if document.spans is None else "" for document in documents]
        if not any(unmarked):
            return None
        learned = self.chooser.learned_names(lexicon.catalogue)
        spots = spotting.Spots(lexicon, unmarked, learned)
        spelt = spots.chosen(self.spotter)
        if not self.chooser.judges_whole_names:
            return _without_unspelt(with_whole_names(spelt, unmarked, every_name=False))
        spans = with_whole_names(spelt, unmarked, every_name)
        if self.spotter == spotting.WEIGHTS:
            return spans
        # The tagger must not bring back the names that the examples taught to pass over.
        place = ["text", "start", "end"]
        passed = spots.spans.join(spelt, on=place, how="anti")
        return spans.join(passed, on=place, how="anti", maintain_order="left")


def link(
    catalogue: Any,
    *texts: Any,
    spans: Iterable[tuple[int, int]] | None = None,
    find: bool = False,
    linker: "Linker | PathLike | None" = None,
    method: str | None = None,
    encoder: str | None = None,
    threshold: float = 0.0,
    trie: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
) -> pl.DataFrame:
    """Find the mentions of a catalogue's entities in texts, or link the spans that are given.

    `catalogue` is a model, a graph, a table of entities, or a file of one. A `str` among `texts` is
    a text and a `Path` a file or folder. `find` sets aside the spans that documents come with. An
    entity whose probability is below `threshold` becomes null.
    """
    check_threshold(threshold)
    documents = read_documents(*texts)
    if find:
        documents = [document._replace(spans=None) for document in documents]
    if spans is not None:
        if len(documents) != 1:
            raise InputError(f"spans can be given for one text, but there are {len(documents)}.")
        documents = read_documents(
            documents[0]._replace(spans=tuple(Span(*span) for span in spans))
        )
    listed = Catalogue.of(catalogue)
    if linker is not None and (method or encoder or settings):
        raise InputError(
            "a fitted linker has its own method, encoder and settings. Leave them out."
        )
    with progress_bars():
        found = linker_from(linker, method, encoder, settings).links(
            Lexicon(listed), documents, trie, every_name=True
        )
    sure = (found["probability"] >= threshold).to_numpy()
    numbers, linked = found["entity"].to_numpy(), (found["entity"] != NONE).to_numpy()
    entities, kept = listed.graph.entities, np.where(sure, numbers, NONE)
    return found.select(
        "start",
        "end",
        "mention",
        entity=entities.at(kept),
        probability=pl.when(pl.Series(linked & ~sure))
        .then(1 - pl.col("probability"))
        .otherwise("probability"),
        label=entities.at(kept, labels=True),
        source=pl.Series([document.source for document in documents], dtype=pl.String).gather(
            found["text"]
        ),
        deprecated=pl.Series((kept != NONE) & (listed.graph.successors[kept] != kept)),
    )


def fit_linker(
    catalogue: Any,
    *examples: Any,
    method: str | None = None,
    encoder: str | None = None,
    minutes: float | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> Linker:
    """Learn from documents whose `mentions` have a `start`, an `end` and an `entity` or null."""
    deadline = Deadline.in_minutes(minutes)
    listed, documents = Catalogue.of(catalogue), read_documents(*map(as_file, examples))
    spans = examples_in(documents, listed)
    if method == "genre":
        from kenner.language.linking.genre import FITTED_PROMPT

        settings = {"prompt": FITTED_PROMPT, **(settings or {})}
    linker, lexicon = Linker.untrained(method, encoder, settings), Lexicon(listed)
    with progress_bars():
        chooser = linker.chooser.fit(lexicon, documents, spans, deadline, checked_seed(seed))
        linker = replace(linker, chooser=chooser, examples=spans.height)
        marked = [d.text if len(d.spans or ()) >= _EXHAUSTIVE else "" for d in documents]
        if not any(marked):
            notify("No document has several mentions marked, so finding mentions is not fitted.")
            return linker
        spots = spotting.Spots(lexicon, marked, pl.DataFrame())
        return replace(linker, spotter=spotting.fitted_weights(spots, given_spans(documents)))


def linker_from(given: "Linker | PathLike | None", *otherwise: Any) -> Linker:
    if given is None:
        return Linker.untrained(*otherwise)
    return given if isinstance(given, Linker) else Linker.load(given)


def as_file(source: Any) -> Any:
    """Where a bare text is of no use, a `str` is a path."""
    return Path(source) if isinstance(source, str) else source


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"--threshold must be a probability from 0 to 1, not {threshold}.")


def _chooser_schema(method: str) -> Record[Any]:
    if method != "genre":
        return default.SCHEMA
    from kenner.language.linking import genre  # it loads PyTorch

    return genre.SCHEMA


def _without_unspelt(spans: pl.DataFrame) -> pl.DataFrame:
    """Without the names that the catalogue does not spell, or their short forms."""
    if not (is_unspelt := spans["entities"].is_null()).any():
        return spans
    return spans.filter(~is_unspelt & ~is_unspelt.gather(placed(spans)["fuller"]).fill_null(False))


def _answered(spans: pl.DataFrame, entity: np.ndarray, probability: np.ndarray) -> pl.DataFrame:
    answers = (
        pl.Series("entity", entity).cast(pl.Int32),
        pl.Series("probability", probability.clip(0, _SUREST), pl.Float64),
    )
    return spans.select("text", "start", "end", "mention").with_columns(answers)


def _batches(documents: Sequence[Document]) -> Iterable[tuple[int, Sequence[Document]]]:
    first = size = 0
    for last, document in enumerate(documents, 1):
        size += len(document.text)
        if size >= _BATCH or last == len(documents):
            yield first, documents[first:last]
            first, size = last, 0
