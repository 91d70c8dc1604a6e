"""Training a GraphWriter, writing with it, and keeping it."""

import math
from collections.abc import Container, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import torch

from kenner.encoders.text import batches_by_length
from kenner.io import schema
from kenner.language.writing.brief import Brief
from kenner.language.writing.coverage import readings
from kenner.language.writing.examples import LONGEST_TEXT, Example
from kenner.language.writing.graphwriter.batch import batch_of, padded
from kenner.language.writing.graphwriter.network import Network
from kenner.language.writing.graphwriter.search import search
from kenner.language.writing.graphwriter.settings import THOROUGH, Settings
from kenner.language.writing.graphwriter.vocabulary import Input, Vocabulary, spelt_relations
from kenner.learn import tuning
from kenner.learn.neural import arrays_of, fast_products, load_into, seeded
from kenner.support.errors import InputError
from kenner.support.progress import Deadline, task
from kenner.support.settings import parse_settings

_BEAM_SLOTS = 2000  # entities and title words, times beams, in a batch
_CYCLE, _LOWEST = 5, 0.2  # the paper's SGD falls from 0.25 to 0.05 in 5 epochs, and starts again


class GraphWriter:
    def __init__(
        self, method: str, vocabulary: Vocabulary, settings: Settings, longest: int
    ) -> None:
        self.method, self.vocabulary, self.settings = method, vocabulary, settings
        self.longest = longest  # the outputs in the longest text that it learned from
        self.passes = settings.drafts if method == "rewriter" else 1
        self.network = Network(method, vocabulary.sizes, settings).eval()

    @classmethod
    def fitted(
        cls,
        method: str,
        examples: Sequence[Example],
        given: Mapping[str, Any],
        deadline: Deadline,
        seed: int,
        device: torch.device,
    ) -> tuple["GraphWriter", int]:
        """With the number of steps made."""
        settings = parse_settings(Settings, given, **THOROUGH)
        if method == "rewriter" and not any(example.brief.title for example in examples):
            raise InputError("rewriter writes from a title alone, and no example has a `title`.")
        briefs = [example.brief for example in examples for _ in example.texts]
        read = list(readings(briefs, [text for example in examples for text in example.texts]))
        if method == "rewriter":
            read = list(readings([Brief.of((), b.title) for b in briefs], [r.text for r in read]))
        vocabulary = Vocabulary.of(read, settings.rare)
        if not vocabulary.tokens:
            raise InputError(
                f"no word occurs {settings.rare} times in the texts. Give more, or --set rare=1."
            )
        with seeded(seed) as rng, fast_products():
            writer = cls(method, vocabulary, settings, 0)
            inputs = [
                writer.input(own.brief, spelt_relations(own) if hides else ())
                for own, hides in zip(
                    read, rng.random(len(read)) < settings.hidden_relations, strict=True
                )
            ]
            targets = list(map(vocabulary.target, read, inputs))
            writer.longest = max(map(len, targets))
            return writer, writer._train(inputs, targets, deadline, rng, device)

    def input(self, brief: Brief, hidden: Container[str] = ()) -> Input:
        if self.settings.hidden_relations and self.network.reads_relations:
            return self.vocabulary.copying_labels(brief, hidden)
        return self.vocabulary.input(brief)

    def write(self, briefs: Sequence[Brief]) -> list[str]:
        if self.method == "rewriter":
            briefs = [Brief.of((), brief.title) for brief in briefs]
        inputs, texts = list(map(self.input, briefs)), [""] * len(briefs)
        sizes, beams = [len(given.slots) for given in inputs], self.settings.beams
        coverage = self.settings.coverage * (self.method != "rewriter")
        with task("Writing", len(briefs)) as advance, torch.no_grad():
            for rows in batches_by_length(sizes, _BEAM_SLOTS // beams):
                memory = self.network.encode(batch_of([inputs[row] for row in rows]))
                found = search(self.network, memory, beams, self.longest, coverage)
                for _ in range(1, self.passes):
                    memory = self.network.revising(memory, found)
                    found = search(self.network, memory, beams, self.longest)
                for row, outputs in zip(rows.tolist(), found.tolist(), strict=True):
                    texts[row] = self.vocabulary.text(outputs, inputs[row])
                advance(len(rows))
        return texts

    @property
    def weights(self) -> dict[str, np.ndarray]:
        return arrays_of(self.network)

    def _train(
        self,
        inputs: list[Input],
        targets: list[list[int]],
        deadline: Deadline,
        rng: np.random.Generator,
        device: torch.device,
    ) -> int:
        settings, network, lengths = self.settings, self.network, list(map(len, targets))
        batches = math.ceil(len(targets) / settings.batch)
        steps = min(settings.steps, settings.epochs * batches)
        stream = tuning.endless_batches(lengths, settings.batch, rng)
        usual_length = np.mean(lengths)

        def loss() -> torch.Tensor:
            rows = next(stream)
            wanted = torch.from_numpy(padded([targets[row] for row in rows])).to(device)
            memory = network.encode(batch_of([inputs[row] for row in rows], device))
            total = network.log_likelihood(memory, wanted).sum()
            for _ in range(1, self.passes):
                memory = network.revising(memory, search(network, memory, 1, wanted.shape[1]))
                total = total + network.log_likelihood(memory, wanted).sum()
            return -total / (len(rows) * usual_length)

        def restarts(done: float) -> float:
            return 1 - (1 - _LOWEST) * (done * steps / batches % _CYCLE) / _CYCLE

        groups = [{"params": list(network.to(device).train().parameters()), "lr": settings.rate}]
        paper: Any = partial(torch.optim.SGD, momentum=0.9), restarts
        how = paper if settings.optimiser == "sgd" else ()
        made = tuning.tune(groups, loss, steps, deadline, 1.0, *how)
        network.cpu().eval()
        return made


def _restored(weights: Mapping[str, np.ndarray], **parts: Any) -> GraphWriter:
    if not 1 <= parts["longest"] <= 2 * LONGEST_TEXT + 1:
        raise ValueError("its texts have an impossible length")
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise ValueError("a weight is not a number")
    with seeded(0):
        writer = GraphWriter(**parts)
    load_into(writer.network, weights)
    return writer


_VOCABULARY = schema.Via(
    ([str], [str], [str]), lambda lists: Vocabulary(*lists), attrgetter("words", "labels", "tokens")
)
SCHEMA = schema.Record(
    _restored,
    {
        "method": str,
        "vocabulary": _VOCABULARY,
        "settings": schema.Settings(Settings),
        "longest": int,
        "": schema.As("weights", schema.Arrays()),
    },
)
