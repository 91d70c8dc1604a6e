"""Training the retriever as MDR does: each hop's query picks its passage from hard negatives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from kenner.encoders.text import Encoder
from kenner.language.answering.query import Chain, next_query
from kenner.language.indexing.chunks import PASSAGE
from kenner.language.indexing.contents import Index
from kenner.learn.tuning import FineTuner, tunable

_SCALE = 20.0  # turns a cosine into a logit, as when the encoders were pretrained
_BANK = 76_800  # stored vectors, as in the paper
_HARD = 8  # the nearest wrong passages, of which one is drawn


class Hop(NamedTuple):
    query: str
    passage: int
    others: Chain  # right too, or found already: never negatives


def hops_of(index: Index, question: str, chain: Chain) -> list[Hop]:
    return [
        Hop(next_query(index, question, chain[:n]), passage, (*chain[:n], *chain[n + 1 :]))
        for n, passage in enumerate(chain)
    ]


def contrastive_loss(
    queries: Tensor, vectors: Tensor, chunks: np.ndarray, hops: Sequence[Hop]
) -> Tensor:
    """`vectors` are of the distinct, ascending `chunks`, which include each hop's passage."""
    barred = torch.from_numpy(np.array([np.isin(chunks, hop.others) for hop in hops]))
    right = torch.from_numpy(np.searchsorted(chunks, [hop.passage for hop in hops]))
    return cross_entropy((_SCALE * queries @ vectors.T).masked_fill(barred, -torch.inf), right)


def train_retriever(
    encoder: Encoder,
    index: Index,
    hops: Sequence[Hop],
    tuner: FineTuner,
    *,
    shared: bool,
    rate: float,
) -> None:
    """If `shared`, the first stage: passages are encoded too, and a batch's are its negatives,
    with a hard one for each hop. Else the second: the index's stored vectors are the negatives."""
    count = len(index.numbers[PASSAGE])

    def negatives(queries: Tensor, batch: list[Hop], rng: np.random.Generator) -> np.ndarray:
        hard = [
            np.setdiff1d(index.nearest(vector, _HARD), [hop.passage, *hop.others])
            for vector, hop in zip(queries.detach().numpy(), batch, strict=True)
        ]
        if shared:
            return np.array([rng.choice(own) for own in hard if len(own)], np.int64)
        return np.concatenate([*hard, rng.choice(count, min(count, _BANK), replace=False)])

    def loss(rows: np.ndarray, rng: np.random.Generator) -> Tensor:
        batch = [hops[row] for row in rows]
        queries = encoder.pooled([hop.query for hop in batch])
        chunks = np.union1d([hop.passage for hop in batch], negatives(queries, batch, rng))
        if shared:
            vectors = encoder.pooled(index.full_texts(chunks))
        else:
            vectors = torch.from_numpy(index.vectors[chunks]).float()
        return contrastive_loss(queries, vectors, chunks, batch)

    groups = [{"params": list(tunable(encoder.network).values()), "lr": rate}]
    tuner.run(encoder.network, groups, loss, [len(hop.query) for hop in hops])
