"""Training the Transformer, and measuring how often its first trace is right."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Any

import numpy as np

from kenner.evaluation.formulas import Accuracy, split_formulas
from kenner.learn.muon import Muon
from kenner.learn.neural import device_named, fast_products, half_precision, seeded
from kenner.learn.training import Trainer
from kenner.logic.checking import satisfies
from kenner.logic.transformer import language
from kenner.logic.transformer.data import Example, read_examples
from kenner.logic.transformer.network import TraceTransformer, TransformerSettings
from kenner.support.errors import InputError
from kenner.support.extras import require
from kenner.support.files import PathLike
from kenner.support.parallel import slices
from kenner.support.progress import Deadline, log, progress_bars, task
from kenner.support.settings import parse_settings

_WARM_UP = 0.03  # of the training


def train(
    examples: PathLike,
    *,
    minutes: float | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
) -> tuple[TraceTransformer, Accuracy]:
    """A model, and its accuracy on formulas that were kept from it."""
    require("logic", "`kenner ltl train`")  # to check its traces, at the very end
    deadline = Deadline.in_minutes(minutes).share(0.97)
    own, place = parse_settings(TransformerSettings, settings or {}), device_named(device)
    given = read_examples(examples)
    with seeded(seed) as rng, progress_bars():
        held_out, rest = split_formulas([example.formula for example in given], rng)
        if not len(held_out):
            raise InputError(f"{examples} has too few examples to learn from. Generate more.")
        model = TraceTransformer(own).to(place)
        _descend(model, [given[row] for row in rest], deadline, rng)
    return model.cpu().eval(), accuracy(model, [given[row] for row in held_out])


def accuracy(model: TraceTransformer, examples: Sequence[Example]) -> Accuracy:
    outcomes = []
    for batch in _batches(list(examples), 256):
        with fast_products():
            found = model.search([example.formula for example in batch])
        for example, (text, *_) in zip(batch, found, strict=True):
            trace, formula = language.read_trace(text), language.from_polish(example.formula)
            outcomes.append((text == example.trace, bool(trace and satisfies(trace, formula))))
    return Accuracy.of(outcomes)


def _descend(
    model: TraceTransformer, examples: list[Example], deadline: Deadline, rng: np.random.Generator
) -> None:
    """With a rate that warms up and then falls to zero as the epochs or the time run out."""
    settings, seen, done = model.settings, 0, 0.0
    layers = chain(model.encoder.parameters(), model.decoder.parameters())
    hidden = [w for w in layers if w.ndim == 2 and settings.optimiser == "muon"]
    others = [w for w in model.parameters() if not any(w is own for own in hidden)]
    optimiser = Muon(hidden, others, settings.rate)
    trainer = Trainer(optimiser, deadline, lambda done: min(done / _WARM_UP, 1 - done), clip=5.0)
    with task("Training the Transformer", 1) as advance, fast_products():
        # Batches differ in size, so the schedule counts examples rather than steps.
        for batch in _endless_batches(examples, settings.batch, rng):
            seen += len(batch)
            before, done = done, trainer.done(seen / settings.epochs / len(examples))
            if done == 1:
                break
            with half_precision(model.sinusoids.device, on_gpu=True):
                loss = model.loss(*zip(*batch, strict=True))
            trainer.step(loss * len(batch) / settings.batch, done)  # a short batch counts for less
            advance(done - before)
    log.debug("Examples seen: %d", seen)


def _endless_batches(
    examples: list[Example], size: int, rng: np.random.Generator
) -> Iterator[list[Example]]:
    while True:
        batches = list(_batches([examples[i] for i in rng.permutation(len(examples))], size))
        yield from (batches[number] for number in rng.permutation(len(batches)))


def _batches(examples: list[Example], size: int) -> Iterator[list[Example]]:
    """Formulas of one size together, so that the encoder needs no padding."""
    for _, group in groupby(sorted(examples, key=_size), _size):
        alike = list(group)
        # Traces of like length waste less padding, but a batch of one length would be biased.
        for part in slices(len(alike), 2 * size):
            ordered = sorted(alike[part], key=lambda example: len(example.trace))
            yield from (ordered[half] for half in slices(len(ordered), size))


def _size(example: Example) -> int:
    return len(example.formula)
