"""Learning from examples whatever they can teach: retriever, rankers, reader and question types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from kenner.encoders import reader as readers
from kenner.encoders.text import Encoder
from kenner.language import tuning as training
from kenner.language.answering import contrastive
from kenner.language.answering.asker import TOO_LONG, Asker, too_long
from kenner.language.answering.probe import Chain
from kenner.language.answering.question_types import PROGRAMS, Classifier
from kenner.language.answering.ranker_fitting import fitted_rankers
from kenner.language.answering.reader_tuning import tuned_reader
from kenner.language.answering.reading import prompt_for
from kenner.language.answering.scoring import holds, names_of
from kenner.language.answering.searching import either
from kenner.language.answering.settings import Settings
from kenner.language.answering.tuned import Tuning
from kenner.language.asking.examples import Example
from kenner.language.library.contents import Library
from kenner.language.library.units import PASSAGE, ROW, Unit, tidy
from kenner.support.errors import InputError
from kenner.support.progress import Deadline, notify, track
from kenner.support.settings import Between, Rate

MOST_EXAMPLES = 20_000
Passes = Annotated[int, Between(0, 1000)]


@dataclass(frozen=True)
class Learning(Settings):
    shared_passes: Passes = 0  # MDR's first stage, after which every passage is encoded anew
    query_passes: Passes = 2  # and its second
    rate: Rate = 5e-5  # of both
    rankers: bool = True
    reader_passes: Passes = 0
    type_passes: Passes = 4


def learn(
    library: Library, examples: Sequence[Example], settings: Learning, deadline: Deadline, seed: int
) -> Tuning:
    if len(examples) > MOST_EXAMPLES:
        raise InputError(f"the examples are over the limit of {MOST_EXAMPLES:,}. Give fewer.")
    for number, example in enumerate(examples, 1):
        if too_long(example.question):
            raise InputError(f"example {number}: {TOO_LONG} Shorten it.")
    learned = Tuning(library.fingerprint, len(examples))
    lessons = _Lessons(library, examples, settings, seed)
    steps = [lessons.types, lessons.retriever, lessons.rankers]
    steps += [lessons.reader] if settings.reader_passes else []
    for number, step in enumerate(steps):
        learned = step(learned, deadline.share(1 / (len(steps) - number)))
    if not learned.parts:
        raise InputError(
            "the examples teach nothing: their answers were not found, and none has a `type`, or "
            "`evidence` that names a title or file of the index."
        )
    return learned


def gold_chain(library: Library, example: Example, titled: Mapping[str, list[int]]) -> Chain:
    """A passage for each name of the evidence, with the one that has the answer last."""
    if not all(tidy(name) in titled for name in example.evidence):
        return ()

    def has_answer(unit: int) -> bool:
        return holds(library[unit].wording, example.answers)

    lexical = library.lexicon.scores(library.lexicon.terms(example.question))
    chosen = {
        max(titled[tidy(name)], key=lambda n: (has_answer(n), lexical[n]))
        for name in example.evidence
    }
    return tuple(sorted(chosen, key=lambda unit: (has_answer(unit), -lexical[unit], unit)))


@dataclass(frozen=True)
class _Lessons:
    """Each takes what is learned so far, and adds to it if the examples allow."""

    library: Library
    examples: Sequence[Example]
    settings: Learning
    seed: int

    def types(self, learned: Tuning, deadline: Deadline) -> Tuning:
        given = [(e.question, e.type.replace(" ", "")) for e in self.examples if e.type]
        typed = [(question, kind) for question, kind in given if kind in PROGRAMS]
        if len(typed) < len(given):
            notify(f"Examples whose `type` is none that kenner knows: {len(given) - len(typed):,}.")
        types = tuple(sorted({kind for _, kind in typed}))
        if len(types) < 2 or not self.settings.type_passes:
            return learned
        classifier = Classifier(Encoder(self.library.encoder), types)
        classifier.learn(typed, self.settings.type_passes, deadline, self.seed)
        return _with(replace(learned, types=types), "types", classifier.arrays())

    def retriever(self, learned: Tuning, deadline: Deadline) -> Tuning:
        library, titled = self.library, dict[str, list[int]]()
        for number, row in enumerate(library.units[: len(library.numbers[PASSAGE])].iter_rows()):
            for name in names_of(Unit(*row)):
                titled.setdefault(name, []).append(number)
        hops = [
            hop
            for example in self.examples
            for hop in contrastive.hops_of(
                library, example.question, gold_chain(library, example, titled)
            )
        ]
        stages = {"passages": self.settings.shared_passes, "queries": self.settings.query_passes}
        stages = {name: passes for name, passes in stages.items() if passes and hops}
        if not stages:
            return learned
        encoder = Encoder(library.encoder)
        for number, (name, passes) in enumerate(stages.items()):
            contrastive.train(
                encoder,
                self._asker(learned).library,
                hops,
                shared=name == "passages",
                steps=passes * -(-len(hops) // contrastive.BATCH),
                rate=self.settings.rate,
                deadline=deadline.share(1 / (len(stages) - number)),
                seed=self.seed,
            )
            arrays = training.tuned_arrays(encoder.network)
            learned = _with(learned, name, {key: array.copy() for key, array in arrays.items()})
        return learned

    def rankers(self, learned: Tuning, deadline: Deadline) -> Tuning:
        # With the encoder untuned: a tuned one knows these examples, and would be trusted too much.
        plain, weights = self._asker(Tuning()), dict(learned.weights)
        shuffled = (
            self.examples[n]
            for n in np.random.default_rng(self.seed).permutation(len(self.examples))
        )
        answered = [example for example in shuffled if example.answers and self.settings.rankers]
        for kind, unit in (("passages", PASSAGE), ("blocks", ROW)):
            if plain.library.numbers[unit]:
                timely = track(deadline.share(0.2).limit(answered), "Searching", len(answered))
                weights |= fitted_rankers(
                    kind, ((plain.probe(e.question), e) for e in timely), weights
                )
        return replace(learned, weights=weights)

    def reader(self, learned: Tuning, deadline: Deadline) -> Tuning:
        asker, pairs = self._asker(learned), []
        for example in track(
            deadline.share(0.4).limit(self.examples), "Searching", len(self.examples)
        ):
            prompt, units = prompt_for(probe := asker.probe(example.question), either(probe))
            answer = ", ".join(example.answers) or readers.REFUSAL
            texts = " ".join([*self.library.wordings(units), "yes no", readers.REFUSAL])
            if holds(texts, [answer]):
                pairs.append((prompt, asker.models.reader.tokens(answer)))
        if not pairs:
            return learned
        arrays = tuned_reader(
            self.settings.reader, pairs, self.settings.reader_passes, deadline, self.seed
        )
        return _with(replace(learned, reader=self.settings.reader), "reader", arrays)

    def _asker(self, learned: Tuning) -> Asker:
        return Asker(self.library, "default", self.settings, learned)


def _with(learned: Tuning, name: str, arrays: Mapping[str, np.ndarray]) -> Tuning:
    return replace(learned, networks={**learned.networks, name: arrays})
