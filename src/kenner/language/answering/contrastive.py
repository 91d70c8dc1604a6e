"""Training the retriever as MDR does: each hop's query picks its passage from hard negatives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from kenner.encoders.text import Encoder
from kenner.language import tuning
from kenner.language.answering.probe import Chain, pooled, rebuilt
from kenner.language.library.contents import Library
from kenner.language.library.units import PASSAGE
from kenner.learn.neural import seeded
from kenner.support.progress import Deadline

BATCH = 16
_SCALE = 20.0  # turns a cosine into a logit, as when the encoders were pretrained
_BANK = 76_800  # stored vectors, as in the paper
_HARD = 8  # the nearest wrong passages, of which one is drawn


class Hop(NamedTuple):
    query: str
    passage: int
    others: Chain  # right too, or found already: never negatives


def hops_of(library: Library, question: str, chain: Chain) -> list[Hop]:
    return [
        Hop(rebuilt(library, question, chain[:n]), passage, (*chain[:n], *chain[n + 1 :]))
        for n, passage in enumerate(chain)
    ]


def contrastive_loss(
    queries: Tensor, vectors: Tensor, units: np.ndarray, hops: Sequence[Hop]
) -> Tensor:
    """`vectors` are of the distinct, ascending `units`, which include each hop's passage."""
    barred = torch.from_numpy(np.array([np.isin(units, hop.others) for hop in hops]))
    right = torch.from_numpy(np.searchsorted(units, [hop.passage for hop in hops]))
    return cross_entropy((_SCALE * queries @ vectors.T).masked_fill(barred, -torch.inf), right)


def train(
    encoder: Encoder,
    library: Library,
    hops: Sequence[Hop],
    *,
    shared: bool,
    steps: int,
    rate: float,
    deadline: Deadline,
    seed: int,
) -> None:
    """If `shared`, the first stage: passages are encoded too, and a batch's are its negatives,
    with a hard one for each hop. Else the second: the index's stored vectors are the negatives."""
    count = len(library.numbers[PASSAGE])

    def negatives(queries: Tensor, batch: list[Hop]) -> np.ndarray:
        hard = [
            np.setdiff1d(library.nearest(query, _HARD), [hop.passage, *hop.others])
            for query, hop in zip(queries.detach().numpy(), batch, strict=True)
        ]
        if shared:
            return np.array([rng.choice(own) for own in hard if len(own)], np.int64)
        return np.concatenate([*hard, rng.choice(count, min(count, _BANK), replace=False)])

    def loss() -> Tensor:
        batch = [hops[row] for row in next(stream)]
        queries = pooled(encoder, [hop.query for hop in batch])
        units = np.union1d([hop.passage for hop in batch], negatives(queries, batch))
        if shared:
            vectors = pooled(encoder, library.wordings(units))
        else:
            vectors = torch.from_numpy(library.vectors[units]).float()
        return contrastive_loss(queries, vectors, units, batch)

    with seeded(seed) as rng, tuning.plain_attention(encoder.network):
        stream = tuning.endless_batches([len(hop.query) for hop in hops], BATCH, rng)
        weights = list(tuning.tunable(encoder.network).values())
        tuning.tune([{"params": weights, "lr": rate}], loss, steps, deadline, clip=1.0)
