"""The question types of MultiModalQA (Talmor et al., 2021), and a classifier that learns them."""

import re
import zlib
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from kenner.encoders.text import Encoder
from kenner.language import tuning
from kenner.language.answering.probe import pooled
from kenner.learn.neural import arrays_of, load_into, seeded
from kenner.support.progress import Deadline

TEXT, TABLE, IMAGE, IMAGE_LIST = "TextQ", "TableQ", "ImageQ", "ImageListQ"


class Program(NamedTuple):
    """Compose(A, B) runs B first. The sides of a Compare each find one row of the table."""

    operation: str  # "Compose", "Intersect", "Compare", or "" for one hop
    modules: tuple[str, ...]


PROGRAMS = {
    **{module: Program("", (module,)) for module in (TEXT, TABLE, IMAGE, IMAGE_LIST)},
    **{
        f"{operation}({one},{other})": Program(operation, (one, other))
        for operation, one, other in (
            ("Compose", TEXT, TABLE),
            ("Compose", TEXT, IMAGE_LIST),
            ("Compose", TABLE, TEXT),
            ("Compose", TABLE, IMAGE_LIST),
            ("Compose", IMAGE, TABLE),
            ("Compose", IMAGE, TEXT),
            ("Intersect", TABLE, TEXT),
            ("Intersect", IMAGE_LIST, TABLE),
            ("Intersect", IMAGE_LIST, TEXT),
        )
    },
    "Compare(Compose(TableQ,ImageQ),TableQ)": Program("Compare", (IMAGE_LIST,)),
    "Compare(TableQ,Compose(TableQ,TextQ))": Program("Compare", (TEXT,)),
    "Compare(Compose(TableQ,ImageQ),Compose(TableQ,TextQ))": Program("Compare", (IMAGE_LIST, TEXT)),
}

_BUCKETS = 1 << 15
_BATCH = 16
_SCALE = 20.0  # a unit vector would give logits too small to learn from in a few passes
_RATES = {"encoder": 1.5e-4, "meaning": 2e-3, "wording": 2e-2}


class Classifier:
    """A fine-tuned encoder, plus word pairs and capitals, which an uncased encoder cannot see."""

    def __init__(self, encoder: Encoder, types: Sequence[str]) -> None:
        self.encoder, self.types = encoder, list(types)
        wording = nn.EmbeddingBag(_BUCKETS, len(types), mode="sum")
        self.heads = nn.ModuleDict(
            {"meaning": nn.Linear(encoder.width, len(types)), "wording": wording}
        )
        for weight in self.heads.parameters():
            nn.init.zeros_(weight)

    def logits(self, questions: Sequence[str]) -> Tensor:
        bags = [_buckets(question) for question in questions]
        starts = torch.tensor([0, *accumulate(map(len, bags[:-1]))])
        wording = self.heads["wording"](torch.tensor(list(chain(*bags))), starts)
        return self.heads["meaning"](_SCALE * pooled(self.encoder, questions)) + wording / 4

    @torch.no_grad()
    def classify(self, question: str) -> tuple[str, float]:
        chance, best = self.logits([question])[0].softmax(0).max(0)
        return self.types[int(best)], float(chance)

    def learn(
        self, examples: Sequence[tuple[str, str]], passes: int, deadline: Deadline, seed: int
    ) -> None:
        questions, network = [question for question, _ in examples], self.encoder.network
        labels = torch.tensor([self.types.index(kind) for _, kind in examples])

        def loss() -> Tensor:
            batch = next(stream)
            logits = self.logits([questions[row] for row in batch])
            return cross_entropy(logits, labels[batch], label_smoothing=0.1)

        groups = [{"params": list(tuning.tunable(network).values()), "lr": _RATES["encoder"]}]
        groups += [{"params": list(h.parameters()), "lr": _RATES[n]} for n, h in self.heads.items()]
        with seeded(seed) as rng, tuning.plain_attention(network):
            stream = tuning.endless_batches(list(map(len, questions)), _BATCH, rng)
            tuning.tune(groups, loss, passes * -(-len(examples) // _BATCH), deadline, clip=1.0)

    def arrays(self) -> dict[str, np.ndarray]:
        return tuning.tuned_arrays(self.encoder.network) | arrays_of(self.heads)

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """The heads; the encoder comes tuned."""
        load_into(self.heads, arrays)


def _buckets(question: str) -> list[int]:
    tokens = ["<", *re.findall(r"\w+|\S", question), ">"]
    plain = [token.lower() for token in tokens]
    # Names and numbers as their shapes, one for a run of them.
    outline = re.sub(r"(?<!^< )\b[A-Z]\w*(?: [A-Z]\w*)*", "N", re.sub(r"\d", "0", " ".join(tokens)))
    shapes = outline.split()
    grams = {
        " ".join(own[at : at + size])
        for own, sizes in ((plain, (1, 2)), (shapes, (1, 2, 3)))
        for size in sizes
        for at in range(len(own) - size + 1)
    }
    return sorted(zlib.crc32(gram.encode()) % _BUCKETS for gram in grams)
