"""Learning from examples whatever they can teach: retriever, rankers, reader and question types."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from kenner.encoders.reader import REFUSAL, tuned_reader
from kenner.encoders.text import Encoder
from kenner.evaluation.answers import contains_answer
from kenner.language.answering.contrastive import hops_of, train_retriever
from kenner.language.answering.pipeline import TOO_LONG, Pipeline, too_long
from kenner.language.answering.query import Chain, Query
from kenner.language.answering.question_types import PROGRAMS, Classifier
from kenner.language.answering.ranking import fitted_rankers
from kenner.language.answering.reading import prompt_for
from kenner.language.answering.retrieval import default_retrieval
from kenner.language.answering.settings import Settings
from kenner.language.answering.tuning import UNTUNED, Tuning
from kenner.language.asking.examples import Example
from kenner.language.indexing.chunks import PASSAGE, ROW, Chunk, tidy
from kenner.language.indexing.contents import Index
from kenner.learn.tuning import FineTuner, tuned_arrays
from kenner.support.errors import InputError
from kenner.support.progress import Deadline, notify, track
from kenner.support.settings import Between, Rate

MOST_EXAMPLES = 20_000
Passes = Annotated[int, Between(0, 1000)]


@dataclass(frozen=True)
class TrainingSettings(Settings):
    shared_passes: Passes = 0  # MDR's first stage, after which every passage is encoded anew
    query_passes: Passes = 2  # and its second
    rate: Rate = 5e-5  # of both
    rankers: bool = True
    reader_passes: Passes = 0
    type_passes: Passes = 4


def gold_chain(index: Index, example: Example, titled: Mapping[str, list[int]]) -> Chain:
    """A passage for each name of the evidence, with the one that has the answer last."""
    if not all(tidy(name) in titled for name in example.evidence):
        return ()

    def has_answer(chunk: int) -> bool:
        return contains_answer(index[chunk].full_text, example.answers)

    bm25_scores = index.bm25.scores(example.question)
    chosen = {
        max(titled[tidy(name)], key=lambda n: (has_answer(n), bm25_scores[n]))
        for name in example.evidence
    }
    return tuple(sorted(chosen, key=lambda chunk: (has_answer(chunk), -bm25_scores[chunk], chunk)))


@dataclass(frozen=True)
class Training:
    """Each stage takes what is learned so far, and adds to it if the examples allow."""

    index: Index
    examples: Sequence[Example]
    settings: TrainingSettings
    seed: int

    def run(self, deadline: Deadline) -> Tuning:
        if len(self.examples) > MOST_EXAMPLES:
            raise InputError(f"the examples are over the limit of {MOST_EXAMPLES:,}. Give fewer.")
        for number, example in enumerate(self.examples, 1):
            if too_long(example.question):
                raise InputError(f"example {number}: {TOO_LONG} Shorten it.")
        learned = Tuning(self.index.fingerprint, len(self.examples))
        stages = [self.types, self.retriever, self.rankers]
        stages += [self.reader] if self.settings.reader_passes else []
        for number, stage in enumerate(stages):
            learned = stage(learned, deadline.share(1 / (len(stages) - number)))
        if not learned.parts:
            raise InputError(
                "the examples teach nothing: their answers were not found, and none has a `type`, "
                "or `evidence` that names a title or file of the index."
            )
        return learned

    def types(self, learned: Tuning, deadline: Deadline) -> Tuning:
        given = [(e.question, e.type.replace(" ", "")) for e in self.examples if e.type]
        typed = [(question, kind) for question, kind in given if kind in PROGRAMS]
        if len(typed) < len(given):
            notify(f"Examples whose `type` is none that kenner knows: {len(given) - len(typed):,}.")
        types = tuple(sorted({kind for _, kind in typed}))
        if len(types) < 2 or not self.settings.type_passes:
            return learned
        classifier = Classifier(Encoder(self.index.encoder), types)
        classifier.learn(typed, FineTuner(self.settings.type_passes, deadline, self.seed))
        return _with(replace(learned, types=types), "types", classifier.arrays())

    def retriever(self, learned: Tuning, deadline: Deadline) -> Tuning:
        index, titled = self.index, dict[str, list[int]]()
        for number, row in enumerate(index.chunks[: len(index.numbers[PASSAGE])].iter_rows()):
            for name in Chunk(*row).names:
                titled.setdefault(name, []).append(number)
        hops = [
            hop
            for example in self.examples
            for hop in hops_of(index, example.question, gold_chain(index, example, titled))
        ]
        stages = {"passages": self.settings.shared_passes, "queries": self.settings.query_passes}
        stages = {name: passes for name, passes in stages.items() if passes and hops}
        if not stages:
            return learned
        encoder = Encoder(index.encoder)
        for number, (name, passes) in enumerate(stages.items()):
            current, shared = self._pipeline(learned).index, name == "passages"
            tuner = FineTuner(passes, deadline.share(1 / (len(stages) - number)), self.seed)
            train_retriever(encoder, current, hops, tuner, shared=shared, rate=self.settings.rate)
            arrays = tuned_arrays(encoder.network)
            learned = _with(learned, name, {key: array.copy() for key, array in arrays.items()})
        return learned

    def rankers(self, learned: Tuning, deadline: Deadline) -> Tuning:
        # With the encoder untuned: a tuned one knows these examples, and would be trusted too much.
        plain, weights = self._pipeline(UNTUNED), dict(learned.weights)
        order = np.random.default_rng(self.seed).permutation(len(self.examples))
        answered = [self.examples[n] for n in order if self.examples[n].answers]
        for name, kind in (("passages", PASSAGE), ("blocks", ROW)):
            if self.settings.rankers and self.index.numbers[kind]:
                asked = _queries(plain, answered, deadline.share(0.2))
                weights |= fitted_rankers(name, asked, weights)
        return replace(learned, weights=weights)

    def reader(self, learned: Tuning, deadline: Deadline) -> Tuning:
        pipeline, pairs = self._pipeline(learned), []
        for query, example in _queries(pipeline, self.examples, deadline.share(0.4)):
            prompt, chunks = prompt_for(query, default_retrieval(query))
            answer = ", ".join(example.answers) or REFUSAL
            texts = " ".join([*self.index.full_texts(chunks), "yes no", REFUSAL])
            if contains_answer(texts, [answer]):
                pairs.append((prompt, pipeline.models.reader.tokens(answer)))
        if not pairs:
            return learned
        tuner = FineTuner(self.settings.reader_passes, deadline, self.seed)
        arrays = tuned_reader(self.settings.reader, pairs, tuner)
        return _with(replace(learned, reader=self.settings.reader), "reader", arrays)

    def _pipeline(self, learned: Tuning) -> Pipeline:
        return Pipeline(self.index, "default", self.settings, learned)


def _queries(
    pipeline: Pipeline, examples: Sequence[Example], deadline: Deadline
) -> Iterator[tuple[Query, Example]]:
    timely = track(deadline.limit(examples), "Searching", len(examples))
    return ((pipeline.query(example.question), example) for example in timely)


def _with(learned: Tuning, name: str, arrays: Mapping[str, np.ndarray]) -> Tuning:
    return replace(learned, networks={**learned.networks, name: arrays})
