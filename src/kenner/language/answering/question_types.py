"""The question types of MultiModalQA (Talmor et al., 2021), and a classifier that learns them."""

import re
import zlib
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from kenner.encoders.text import Encoder
from kenner.learn.neural import arrays_of
from kenner.learn.tuning import FineTuner, tunable, tuned_arrays

TEXT_Q, TABLE_Q, IMAGE_Q, IMAGE_LIST_Q = "TextQ", "TableQ", "ImageQ", "ImageListQ"


class Program(NamedTuple):
    """Compose(A, B) runs B first. The sides of a Compare each find one row of the table."""

    operation: str  # "Compose", "Intersect", "Compare", or "" for one hop
    modules: tuple[str, ...]


PROGRAMS = {
    **{module: Program("", (module,)) for module in (TEXT_Q, TABLE_Q, IMAGE_Q, IMAGE_LIST_Q)},
    **{
        f"{operation}({one},{other})": Program(operation, (one, other))
        for operation, one, other in (
            ("Compose", TEXT_Q, TABLE_Q),
            ("Compose", TEXT_Q, IMAGE_LIST_Q),
            ("Compose", TABLE_Q, TEXT_Q),
            ("Compose", TABLE_Q, IMAGE_LIST_Q),
            ("Compose", IMAGE_Q, TABLE_Q),
            ("Compose", IMAGE_Q, TEXT_Q),
            ("Intersect", TABLE_Q, TEXT_Q),
            ("Intersect", IMAGE_LIST_Q, TABLE_Q),
            ("Intersect", IMAGE_LIST_Q, TEXT_Q),
        )
    },
    "Compare(Compose(TableQ,ImageQ),TableQ)": Program("Compare", (IMAGE_LIST_Q,)),
    "Compare(TableQ,Compose(TableQ,TextQ))": Program("Compare", (TEXT_Q,)),
    "Compare(Compose(TableQ,ImageQ),Compose(TableQ,TextQ))": Program(
        "Compare", (IMAGE_LIST_Q, TEXT_Q)
    ),
}

_BUCKETS = 1 << 15
_SCALE = 20.0  # a unit vector would give logits too small to learn from in a few passes
_RATES = {"encoder": 1.5e-4, "meaning": 2e-3, "wording": 2e-2}


class Classifier:
    """A fine-tuned encoder, plus word pairs and capitals, which an uncased encoder cannot see."""

    def __init__(self, encoder: Encoder, types: Sequence[str]) -> None:
        self.encoder, self.types = encoder, list(types)
        ngrams = nn.EmbeddingBag(_BUCKETS, len(types), mode="sum")
        self.heads = nn.ModuleDict(
            {"meaning": nn.Linear(encoder.width, len(types)), "wording": ngrams}
        )
        for weight in self.heads.parameters():
            nn.init.zeros_(weight)

    def logits(self, questions: Sequence[str]) -> Tensor:
        bags = [_buckets(question) for question in questions]
        starts = torch.tensor([0, *accumulate(map(len, bags[:-1]))])
        ngrams = self.heads["wording"](torch.tensor(list(chain(*bags))), starts)
        return self.heads["meaning"](_SCALE * self.encoder.pooled(questions)) + ngrams / 4

    @torch.no_grad()
    def classify(self, question: str) -> str:
        return self.types[int(self.logits([question]).argmax())]

    def learn(self, examples: Sequence[tuple[str, str]], tuner: FineTuner) -> None:
        questions, network = [question for question, _ in examples], self.encoder.network
        labels = torch.tensor([self.types.index(kind) for _, kind in examples])

        def loss(batch: np.ndarray, _: np.random.Generator) -> Tensor:
            logits = self.logits([questions[row] for row in batch])
            return cross_entropy(logits, labels[batch], label_smoothing=0.1)

        groups = [{"params": list(tunable(network).values()), "lr": _RATES["encoder"]}]
        groups += [{"params": list(h.parameters()), "lr": _RATES[n]} for n, h in self.heads.items()]
        tuner.run(network, groups, loss, list(map(len, questions)))

    def arrays(self) -> dict[str, np.ndarray]:
        return tuned_arrays(self.encoder.network) | arrays_of(self.heads)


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
