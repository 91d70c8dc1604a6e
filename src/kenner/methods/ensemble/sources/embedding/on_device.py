"""Training and candidate search on a PyTorch device, such as a GPU."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from kenner.learn.adagrad import EPSILON
from kenner.learn.process_group import Arrays
from kenner.methods.ensemble.sources.embedding.batches import TrainingBatch
from kenner.methods.ensemble.sources.embedding.table import Shape
from kenner.methods.ensemble.sources.embedding.vectors import Vectors
from kenner.methods.ensemble.sources.quantised import Quantised
from kenner.support.caching import cached_property
from kenner.support.parallel import slices

_CELLS = 2**26  # queries times entities scored at once


def _tensor(array: np.ndarray, device: str | torch.device) -> torch.Tensor:
    """Never of float64, which Apple's `mps` lacks."""
    narrow = array.astype(np.float32) if array.dtype == np.float64 else array
    return torch.from_numpy(narrow).to(device)


def batch_loss(mentioned: torch.Tensor, batch: TrainingBatch, n3_weight: float) -> torch.Tensor:
    """The loss of `gradient`, from a vector for each of `batch.rows`."""
    tensor = partial(_tensor, device=mentioned.device)
    counts = np.diff(batch.first)
    query = tensor(np.repeat(np.arange(len(counts)), counts))  # (answers,)
    asked, directed, answer, negative = mentioned.split([len(part) for part in batch[:4]])
    (h, h_im), (r, r_im) = asked.chunk(2, dim=1), directed.chunk(2, dim=1)
    wanted = torch.cat([h * r - h_im * r_im, h * r_im + h_im * r], dim=1)
    own = (wanted[query] * answer).sum(dim=1)

    # Each query's answers side by side, the last repeated as padding.
    places = batch.first[:-1, None] + np.arange(counts.max())
    padding = tensor(places >= batch.first[1:, None])
    places = np.minimum(places, batch.first[1:, None] - 1)
    hit = (tensor(batch.answer[places])[:, :, None] == tensor(batch.negative)).any(dim=1)
    against = (wanted @ negative.T - tensor(batch.log_chance)).masked_fill(hit, -torch.inf)
    logits = torch.cat([own[tensor(places)].masked_fill(padding, -torch.inf), against], dim=1)

    def cubes(rows: torch.Tensor) -> torch.Tensor:
        return (rows**2).unflatten(1, (2, -1)).sum(dim=1).pow(1.5).sum(dim=1)

    penalty = (cubes(asked) + cubes(directed))[query] + cubes(answer)
    return (logits.logsumexp(dim=1)[query] - own + n3_weight * penalty).sum()


class DeviceTable:
    def __init__(self, shape: Shape, seed: int, device: str) -> None:
        self._tensor = partial(_tensor, device=device)
        self._vectors, self._squares = map(self._tensor, shape.untrained(seed))

    def step(self, batch: TrainingBatch, n3_weight: float, rate: float, pool: Executor) -> None:
        distinct = np.unique(batch.rows.astype(np.int64), return_inverse=True)
        rows, mention = map(self._tensor, distinct)
        used = self._vectors[rows].requires_grad_()
        (gradient,) = torch.autograd.grad(batch_loss(used[mention], batch, n3_weight), used)
        row_wise = self._squares.shape[1] == 1
        squared = (gradient**2).mean(dim=1, keepdim=True) if row_wise else gradient**2
        self._squares[rows] = squares = self._squares[rows] + squared
        self._vectors[rows] = used.detach() - rate * gradient / (squares.sqrt() + EPSILON)

    def assign(self, rows: np.ndarray, vectors: np.ndarray, squares: np.ndarray) -> None:
        places = self._tensor(rows.astype(np.int64))
        self._vectors[places] = self._tensor(vectors)
        self._squares[places] = self._tensor(squares[:, None])

    def last_rows(self, first: int) -> np.ndarray:
        return self._vectors[first:].cpu().numpy().copy()

    def quantised(self) -> Quantised:
        return Quantised.of(self._vectors.cpu().numpy())

    def state(self) -> Arrays:
        return {"vectors": self._vectors.cpu().numpy(), "squares": self._squares.cpu().numpy()}

    def restore(self, state: Arrays) -> None:
        self._vectors, self._squares = (self._tensor(state[n]) for n in ("vectors", "squares"))


@dataclass(frozen=True, eq=False)
class DeviceVectors(Vectors):
    """The same scores. The search looks at every entity, so it misses none."""

    device: str = "cpu"

    def whole_products(self, wanted: np.ndarray) -> np.ndarray:
        return (_tensor(wanted, self.device) @ self._table[0].T).cpu().numpy()

    def nearest(self, wanted: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
        whole, scale = self._table
        found: list[np.ndarray] = []
        for part in slices(len(wanted), max(1, _CELLS // len(scale))):
            scores = _tensor(wanted[part], self.device) @ whole.T * scale
            most = min(int(counts[part].max()), len(scale))
            best = scores.masked_fill(scale == 0, -torch.inf).topk(most)
            found += list(best.indices.cpu().numpy())
        return [own[:count] for own, count in zip(found, counts, strict=True)]

    @cached_property
    def _table(self) -> tuple[torch.Tensor, torch.Tensor]:
        return _tensor(self.codes, self.device).float(), _tensor(self.scale, self.device)
