"""Training the Transformer, and measuring how often its first trace is right."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import torch

from kenner.learn.neural import check_finite, device_named, fast_products, seeded
from kenner.logic.checking import satisfies
from kenner.logic.transformer import language
from kenner.logic.transformer.data import Example, read_examples
from kenner.logic.transformer.network import TraceTransformer, TransformerSettings
from kenner.support.errors import InputError
from kenner.support.files import PathLike
from kenner.support.parallel import slices
from kenner.support.progress import Deadline, log, progress_bars, task
from kenner.support.settings import parse_settings

_WARM_UP = 0.03  # of the training
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 1000


@dataclass(frozen=True)
class Accuracy:
    syntactic: float  # the first trace is the solver's
    semantic: float  # the first trace satisfies the formula
    formulas: int


def train(
    examples: PathLike,
    *,
    minutes: float | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
) -> tuple[TraceTransformer, Accuracy]:
    """A model, and its accuracy on formulas that were kept from it."""
    deadline = Deadline.in_minutes(minutes).share(0.97)
    own, place = parse_settings(TransformerSettings, settings or {}), device_named(device)
    distinct = list({example.formula: example for example in read_examples(examples)}.values())
    if (count := min(int(_HELD_OUT_SHARE * len(distinct)), _MOST_HELD_OUT)) < 1:
        raise InputError(f"{examples} has too few examples to learn from. Generate more.")
    with seeded(seed) as rng, progress_bars():
        distinct = [distinct[place] for place in rng.permutation(len(distinct))]
        model = TraceTransformer(own).to(place)
        _descend(model, distinct[count:], deadline, rng)
    return model.cpu().eval(), accuracy(model, distinct[:count])


def accuracy(model: TraceTransformer, examples: Sequence[Example]) -> Accuracy:
    same = satisfying = 0
    for batch in _batches(list(examples), 256):
        with fast_products():
            found = model.search([example.formula for example in batch])
        for example, (text, *_) in zip(batch, found, strict=True):
            same += text == example.trace
            trace = language.read_trace(text)
            satisfying += bool(trace and satisfies(trace, language.from_polish(example.formula)))
    return Accuracy(same / len(examples), satisfying / len(examples), len(examples))


def _descend(
    model: TraceTransformer, examples: list[Example], deadline: Deadline, rng: np.random.Generator
) -> None:
    """Adam, with a rate that warms up and then falls to zero as the epochs or the time run out."""
    settings, device = model.settings, model.sinusoids.device
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), fused=True)
    began, seconds, seen, done = time.monotonic(), deadline.left + 1e-9, 0, 0.0
    with task("Training the Transformer", 1) as advance, fast_products():
        while done < 1:
            batches = list(
                _batches([examples[i] for i in rng.permutation(len(examples))], settings.batch)
            )
            for number in rng.permutation(len(batches)):
                seen += len(batch := batches[number])
                before = done
                done = max(
                    seen / settings.epochs / len(examples), (time.monotonic() - began) / seconds
                )
                if done >= 1:
                    break
                optimiser.param_groups[0]["lr"] = settings.rate * min(done / _WARM_UP, 1 - done)
                with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
                    loss = model.loss(*zip(*batch, strict=True))
                check_finite(loss)
                optimiser.zero_grad()
                # A short last batch of its size counts for less.
                (loss * len(batch) / settings.batch).backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0, foreach=True)
                optimiser.step()
                advance(done - before)
    log.debug("Examples seen: %d", seen)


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


def _has_bfloat16(device: torch.device) -> bool:
    """Without instructions for it, bfloat16 is many times slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
