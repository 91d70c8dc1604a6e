"""Training the head: each edge's answer against the other answers in its batch, and random ones."""

from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from kenner.graph.facts import both_ways
from kenner.graph.graph import Graph
from kenner.learn.neural import dropout, half_precision, seeded
from kenner.learn.training import Trainer
from kenner.methods.ensemble.sources.text.head import Head
from kenner.methods.ensemble.sources.text.lexicon import Lexicon
from kenner.support.progress import Deadline

_EPOCHS, _MOST_EDGES = 6, 1_000_000  # that a whole training sees
_FEWEST_BATCHES, _BATCH = 100, 512
_RATE, _DECAY, _DROPOUT = 0.018, 0.05, 0.1
_WARM_UP = 20  # steps
_NEVER = -1e4


def train(
    start: Head,
    vectors: np.ndarray,
    lexicon: Lexicon,
    graph: Graph,
    share: float,
    seed: int,
    deadline: Deadline,
) -> Head:
    """This `share` of a whole training; a smaller one is also gentler."""
    edges, degrees = both_ways(graph.facts), graph.index.degrees
    work = share * min(_EPOCHS * len(edges), _MOST_EDGES)
    size = int(np.clip(work / _FEWEST_BATCHES, 32, _BATCH))
    count = int(np.ceil(work / size))
    head = Head(*(torch.tensor(part).requires_grad_() for part in start))
    optimiser = torch.optim.AdamW(head[1:], _RATE * share**0.5, weight_decay=_DECAY, fused=True)
    # Entities without facts are never rivals, or they would be learned as unlikely answers.
    table, linked = torch.from_numpy(vectors), np.flatnonzero(degrees)
    log_count = np.log(size * (degrees / len(edges) + 1 / len(linked)), dtype=np.float32)

    def loss(rows: np.ndarray) -> torch.Tensor:
        candidates = np.concatenate([edges[rows, 2], rng.choice(linked, size)])
        return batch_loss(head, table, lexicon, edges[rows], candidates, log_count)

    trainer = Trainer(
        optimiser, deadline, lambda done: min(1 - done, (done * count + 1) / _WARM_UP)
    )
    with seeded(seed) as rng:
        batches = np.resize(rng.permutation(len(edges)), (count, size))
        trainer.run(map(loss, batches), count, "Learning from text")
    return Head(*(part.detach().numpy() for part in head))


def batch_loss(
    head: Head,
    table: torch.Tensor,
    lexicon: Lexicon,
    edges: np.ndarray,
    candidates: np.ndarray,
    log_count: np.ndarray,
) -> torch.Tensor:
    """The first `candidates` are the edges' answers. `log_count`: how often each entity is one."""
    asked, directed_relations, _ = torch.from_numpy(edges).long().T
    with half_precision():
        queries = head.query(table[asked], directed_relations, _dropped)
        logits = (queries @ head.answer(table[candidates], _dropped).T).float()
    for kind, found in enumerate(lexicon.overlaps(edges[:, 0], candidates)):
        cells = found.tocoo()
        row, column = (torch.from_numpy(part).long() for part in cells.coords)
        lift = head.lift(kind, directed_relations[row], torch.from_numpy(cells.data))
        logits.view(-1).index_add_(0, row * len(candidates) + column, lift)
    excused = (candidates == edges[:, :1]) | (candidates == edges[:, 2:])
    np.fill_diagonal(excused, False)
    offset = np.where(excused, np.float32(_NEVER), -log_count[candidates])
    return cross_entropy(logits + torch.from_numpy(offset), torch.arange(len(edges)))


def _dropped(values: Any) -> Any:
    return dropout(values, _DROPOUT)
