"""Training a GraphWriter, writing with it, and keeping it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import torch

from kenner.encoders.text import batches_by_length
from kenner.language import tuning
from kenner.language.writing.brief import Brief
from kenner.language.writing.coverage import readings
from kenner.language.writing.examples import LONGEST_TEXT, Example
from kenner.language.writing.graphwriter.batch import batch_of, padded
from kenner.language.writing.graphwriter.network import Network
from kenner.language.writing.graphwriter.search import search
from kenner.language.writing.graphwriter.settings import Settings
from kenner.language.writing.graphwriter.vocabulary import Input, Vocabulary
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
        self.vocabulary, self.settings = vocabulary, settings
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
        settings = parse_settings(Settings, given)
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
        inputs = [vocabulary.input(reading.brief) for reading in read]
        targets = list(map(vocabulary.target, read, inputs))
        with seeded(seed) as rng, fast_products():
            writer = cls(method, vocabulary, settings, max(map(len, targets)))
            return writer, writer._train(inputs, targets, deadline, rng, device)

    def write(self, briefs: Sequence[Brief]) -> list[str]:
        if self.network.method == "rewriter":
            briefs = [Brief.of((), brief.title) for brief in briefs]
        inputs, texts = list(map(self.vocabulary.input, briefs)), [""] * len(briefs)
        sizes, beams = [len(given.slots) for given in inputs], self.settings.beams
        with task("Writing", len(briefs)) as advance, torch.no_grad():
            for rows in batches_by_length(sizes, _BEAM_SLOTS // beams):
                memory = self.network.encode(batch_of([inputs[row] for row in rows]))
                found = search(self.network, memory, beams, self.longest)
                for _ in range(1, self.passes):
                    memory = self.network.revising(memory, found)
                    found = search(self.network, memory, beams, self.longest)
                for row, outputs in zip(rows.tolist(), found.tolist(), strict=True):
                    texts[row] = self.vocabulary.text(outputs, inputs[row])
                advance(len(rows))
        return texts

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        lists = [self.vocabulary.words, self.vocabulary.labels, self.vocabulary.tokens]
        contents = {"vocabulary": lists, "settings": asdict(self.settings), "longest": self.longest}
        return contents, arrays_of(self.network)

    @classmethod
    def restore(cls, contents: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> "GraphWriter":
        vocabulary = Vocabulary(*(list(map(str, own)) for own in contents["vocabulary"]))
        if not 1 <= (longest := int(contents["longest"])) <= 2 * LONGEST_TEXT + 1:
            raise ValueError("its texts have an impossible length")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("a weight is not a number")
        with seeded(0):
            settings = parse_settings(Settings, contents["settings"])
            writer = cls(contents["method"], vocabulary, settings, longest)
        load_into(writer.network, arrays)
        return writer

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
        network.zero_grad()
        network.cpu().eval()
        return made
