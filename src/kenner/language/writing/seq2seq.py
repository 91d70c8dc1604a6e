"""A pretrained sequence-to-sequence model that rewrites the rules' paragraph.

The paragraph is shorter than a list of triples, and is already a fair text for a relation that no
example has. So few steps are needed, and what is learned carries over to other subjects.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from anyascii import anyascii
from torch.nn.functional import cross_entropy

from kenner.encoders.text import batches_by_length
from kenner.io import schema
from kenner.language.generator import STORED_KEYS, Generator
from kenner.language.writing.brief import Brief
from kenner.language.writing.examples import Example
from kenner.learn.neural import half_precision, seeded
from kenner.support.progress import Deadline, notify, task
from kenner.support.settings import Between, Count, Rate

_MOST_TOKENS = 512  # of an input, and of a text
_BEAM_TOKENS = 4000  # input tokens times beams, in a batch
_UNREPEATED = 2  # passes over the examples, up to which dropout costs time and gains nothing
_DRAWN = 500  # tokens that join those of the examples in a step's softmax
_GRAIN = 4  # lengths are multiples of it: each new shape costs a kernel, and memory
_WORD = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class Settings:
    prompt: str = ""  # goes before the input
    beams: Annotated[int, Between(1, 32)] = 4
    steps: Count = 800
    epochs: Count = 10  # training ends with `steps` or with these, whichever is sooner
    batch: Annotated[int, Between(1, 512)] = 16
    rate: Rate = 1e-3


class Seq2Seq(Generator):
    def __init__(
        self,
        name: str,
        settings: Settings,
        longest: int = 0,  # the tokens of the longest text that it learned from
        tuned: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        super().__init__(name, tuned)
        self.settings, self.longest = settings, longest
        self._spellings: dict[str, str] = {}

    def fit(
        self, examples: Sequence[Example], deadline: Deadline, seed: int, device: torch.device
    ) -> int:
        """Returns the number of steps made."""
        settings, network = self.settings, self.network
        owner = [row for row, example in enumerate(examples) for _ in example.texts]
        inputs = self._tokens([self._source(example.brief) for example in examples], "text")
        targets = self._tokens([text for one in examples for text in one.texts], "text_target")
        self.longest = max(map(len, targets))
        batches = math.ceil(len(targets) / settings.batch)
        steps = min(settings.steps, settings.epochs * batches)

        def loss() -> torch.Tensor:
            batch = next(stream)
            ids, mask = self._padded([inputs[owner[row]] for row in batch], _GRAIN)
            labels, real = self._padded([targets[row] for row in batch], _GRAIN)
            rivals = torch.from_numpy(np.union1d(met, rng.permutation(unmet)[:_DRAWN])).to(device)
            with half_precision(device):
                logits = self._states(ids, mask, labels) @ output.weight[rivals].T
            wanted = torch.searchsorted(rivals, labels)[real == 1]
            return cross_entropy(logits[real == 1].float(), wanted, reduction="sum") / usual_tokens

        # A softmax over all tokens would take a third of the time, and most are never met.
        output, met = network.get_output_embeddings(), np.unique(np.concatenate(inputs + targets))
        unmet = np.setdiff1d(np.arange(len(output.weight)), met)
        usual_tokens = settings.batch * np.mean([len(target) for target in targets])
        lengths = np.array([(len(inputs[n]), len(t)) for n, t in zip(owner, targets, strict=True)])
        network.to(device).train(steps > _UNREPEATED * batches)
        with seeded(seed) as rng:
            stream = _even_batches(lengths, settings.batch, rng)
            return self._tune(loss, settings.rate, steps, deadline, clip=1.0)

    def write(self, briefs: Sequence[Brief]) -> list[str]:
        from transformers import GenerationConfig

        sources = list(map(self._source, briefs))
        inputs, texts = self._tokens(sources, "text"), [""] * len(briefs)
        # A checkpoint's own settings, such as a least length, are those of another task.
        own = self.network.generation_config.to_dict()
        self.network.generation_config = GenerationConfig(
            **{name: value for name, value in own.items() if name.endswith("_token_id")}
        )
        beams = self.settings.beams
        with task("Writing", len(briefs)) as advance, half_precision():
            for batch in batches_by_length(list(map(len, inputs)), _BEAM_TOKENS // beams):
                ids, mask = self._padded([inputs[row] for row in batch], _GRAIN)
                found = self.network.generate(
                    input_ids=ids,
                    attention_mask=mask,
                    num_beams=beams,
                    max_length=min(max(self.longest, 2 * ids.shape[1]) + 8, _MOST_TOKENS),
                )
                for row, tokens in zip(batch.tolist(), found, strict=True):
                    texts[row] = self._respelt(self._decoded(tokens), sources[row])
                advance(len(batch))
        return texts

    def _states(self, ids: torch.Tensor, mask: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """(batch, length, width): what the output layer would be given, without running it."""
        taken = []

        def take(_: torch.nn.Module, given: tuple[torch.Tensor]) -> torch.Tensor:
            taken.append(given[0])
            return given[0][:, :0]

        written = self.network.prepare_decoder_input_ids_from_labels(labels=labels)
        with self.network.get_output_embeddings().register_forward_pre_hook(take):
            self.network(ids, mask, decoder_input_ids=written, use_cache=False)
        return taken[0]

    def _source(self, brief: Brief) -> str:
        parts = [self.settings.prompt]
        if brief.title and brief.title not in brief.entities:
            parts.append(f"Title: {brief.title}")
        parts.append(brief.draft())
        if brief.loose:
            parts.append(f"Also: {'; '.join(brief.loose)}")
        return " ".join(filter(None, parts))

    def _tokens(self, texts: Sequence[str], side: str) -> list[list[int]]:
        spelt = [_WORD.sub(lambda word: self._spelling(word[0]), text) for text in texts]
        # A name that holds </s> must not end the input.
        special = re.compile("|".join(map(re.escape, self.tokenizer.all_special_tokens)))
        spelt = [special.sub(lambda token: " ".join(token[0]), text) for text in spelt]
        rows = self.tokenizer(**{side: spelt}, truncation=True, max_length=_MOST_TOKENS).input_ids
        if cut := sum(len(row) == _MOST_TOKENS for row in rows):
            notify(f"Inputs or texts that were cut at {_MOST_TOKENS} tokens: {cut:,}.")
        return rows

    def _spelling(self, word: str) -> str:
        """In ASCII, if the tokenizer lacks one of its letters, as T5's lacks the ş of Argeş."""
        if word not in self._spellings:
            is_lost = self.tokenizer.unk_token_id in self.tokenizer.encode(word)
            self._spellings[word] = anyascii(word) if is_lost else word
        return self._spellings[word]

    def _respelt(self, text: str, source: str) -> str:
        """With the source's own spelling of the words that `_spelling` changed."""
        words = dict.fromkeys(_WORD.findall(source))
        own = {self._spelling(word): word for word in words if word.isalnum()}
        return _WORD.sub(
            lambda word: word[0] if word[0] in words else own.get(word[0], word[0]), text
        )

    def _decoded(self, tokens: torch.Tensor) -> str:
        how = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return " ".join(self.tokenizer.decode(tokens, **how).split())


SCHEMA = schema.Record(
    Seq2Seq, {**STORED_KEYS, "settings": schema.Settings(Settings), "longest": int}
)


def _even_batches(lengths: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """`size` rows on average, and as many tokens in each, so that long rows need no more memory.

    `lengths` is (rows, 2), of input and target.
    """
    padded = -(-lengths // _GRAIN) * _GRAIN
    totals = padded.sum(axis=1)
    while True:
        order = np.lexsort((rng.random(len(padded)), padded[:, 1], padded[:, 0] // (2 * _GRAIN)))
        number = np.cumsum(totals[order]) // (size * totals.mean())
        batches = np.split(order, np.flatnonzero(np.diff(number)) + 1)
        yield from (batches[place] for place in rng.permutation(len(batches)))
