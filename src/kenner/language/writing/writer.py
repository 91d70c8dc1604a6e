"""Every way of writing behind one set of verbs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from kenner.encoders.hub import lasting
from kenner.io import store
from kenner.io.schema import Record, Via
from kenner.language.writing.brief import Brief, label_of
from kenner.language.writing.coverage import Written, readings
from kenner.language.writing.examples import read_examples
from kenner.support.errors import InputError
from kenner.support.extras import require
from kenner.support.files import PathLike
from kenner.support.progress import Deadline, progress_bars
from kenner.support.settings import checked_seed, parse_settings

if TYPE_CHECKING:
    from kenner.language.writing.graphwriter.method import GraphWriter
    from kenner.language.writing.seq2seq import Seq2Seq

METHODS = ("seq2seq", "graphwriter", "gat", "entitywriter", "rewriter")
_BLIND = ("entitywriter", "rewriter")  # these are not shown the relations
_USUAL = 0.99  # the share of the examples that are no larger than what a writer is given at once
UNTRAINED_MODEL = "google/flan-t5-base"
_UNTRAINED_PROMPT = "Rewrite this as fluent text, and keep every fact:"
_UNTRAINED_FACTS = 3
_LABELS = Via([str], frozenset, sorted)
_SCHEMA = Record[dict[str, Any]](
    dict, {"method": str, "most_facts": int, "relations": _LABELS, "examples": int, "steps": int}
)


@dataclass(frozen=True)
class Writer:
    """It holds no graph, so it serves any whose relations are named like those of its examples."""

    method: str
    model: "GraphWriter | Seq2Seq"
    most_facts: int  # more than these are written in parts
    relations: frozenset[str] = frozenset()  # the labels that it was taught
    examples: int = 0  # the texts that it learned from
    steps: int = 0

    @classmethod
    def untrained(cls, encoder: str | None = None) -> "Writer":
        """A model that follows instructions, as it comes."""
        model = _seq2seq(encoder or UNTRAINED_MODEL, {"prompt": _UNTRAINED_PROMPT})
        return cls("seq2seq", model, _UNTRAINED_FACTS)

    @classmethod
    def load(cls, path: PathLike) -> "Writer":
        with store.WRITER.opened(path) as stored:
            own = _SCHEMA.load(*stored)
            if own["method"] not in METHODS or own["most_facts"] < 1:
                raise ValueError("its method or its size is not one that kenner writes")
            return cls(model=_module(own["method"]).SCHEMA.load(*stored), **own)

    def save(self, path: PathLike) -> None:
        contents, arrays = _module(self.method).SCHEMA.dump(self.model)
        store.WRITER.write(path, contents | _SCHEMA.dump(self).contents, arrays)

    def write(self, briefs: Sequence[Brief]) -> list[Written]:
        """A part's text counts only for the facts of that part."""
        most = self.most_facts
        split = [[brief] if self.method == "rewriter" else brief.parts(most) for brief in briefs]
        parts = [part for own in split for part in own]
        with progress_bars():
            read = readings(parts, self.model.write(parts))
        return [Written.of([next(read) for _ in own], self.relations) for own in split]


def fit_writer(
    *examples: Any,
    method: str = "seq2seq",
    encoder: str | None = None,
    minutes: float | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
) -> Writer:
    """Learn from files, frames or lists of rows that have `facts` and a `text`."""
    deadline, seed = Deadline.in_minutes(minutes), checked_seed(seed)
    _check_method(method, encoder)
    read, module = read_examples(*examples), _module(method)
    from kenner.learn.neural import device_named, keep_few_kernels

    keep_few_kernels()
    place = device_named(device)
    with progress_bars():
        if method == "seq2seq":
            model = _seq2seq(encoder, settings or {})
            steps = model.fit(read, deadline, seed, place)
        else:
            model, steps = module.GraphWriter.fitted(
                method, read, settings or {}, deadline, seed, place
            )
    sizes = [len(example.brief.facts) for example in read]
    labels = {label_of(name) for name in {fact[1] for one in read for fact in one.brief.facts}}
    return Writer(
        method,
        model,
        max(int(np.quantile(sizes, _USUAL, method="higher")), 1),
        frozenset(() if method in _BLIND else labels),
        sum(len(example.texts) for example in read),
        steps,
    )


def writer_from(
    given: "Writer | PathLike | None", method: str | None = None, encoder: str | None = None
) -> Writer | None:
    """None stands for the rules."""
    if method not in (None, "default"):
        _check_method(method, encoder)
    if encoder and (given is not None or method != "seq2seq"):
        raise InputError("--encoder is for --method seq2seq without a --writer, which has its own.")
    if given is not None:
        writer = given if isinstance(given, Writer) else Writer.load(given)
        if method not in (None, writer.method):
            raise InputError(f"this writer's method is {writer.method}. Leave out --method.")
        return writer
    if method in (None, "default"):
        return None
    if method != "seq2seq":
        raise InputError(
            f"{method} starts from nothing, so train it first: kenner fit-writer EXAMPLES "
            f"--method {method} -o WRITER. Then give --writer WRITER."
        )
    return Writer.untrained(encoder)


def _check_method(method: str | None, encoder: str | None) -> None:
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}. Choose from: {', '.join(METHODS)}")
    if encoder and method != "seq2seq":
        raise InputError(f"{method} uses no pretrained model. --encoder is for --method seq2seq.")


def _module(method: str) -> ModuleType:
    """Imported late, as each needs an extra."""
    if method == "seq2seq":
        require("text", method, "anyascii")
        from kenner.language.writing import seq2seq

        return seq2seq
    require("neural", method)
    from kenner.language.writing.graphwriter import method as graphwriter

    return graphwriter


def _seq2seq(encoder: str | None, settings: Mapping[str, Any]) -> "Seq2Seq":
    module = _module("seq2seq")
    from kenner.language.generator import DEFAULT_GENERATOR

    chosen = parse_settings(module.Settings, settings)
    return module.Seq2Seq(lasting(encoder or DEFAULT_GENERATOR), chosen)
