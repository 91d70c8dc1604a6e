"""Training and candidate search on a PyTorch device, such as a GPU."""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
import torch

from kenner.learn.adagrad import EPSILON
from kenner.learn.process_group import Arrays
from kenner.methods.ensemble.sources.embedding.batches import Bundles
from kenner.methods.ensemble.sources.embedding.table import Shape
from kenner.methods.ensemble.sources.embedding.vectors import Rounded, Vectors
from kenner.support.caching import cached_property
from kenner.support.parallel import slices

_CELLS = 2**26  # questions times entities scored at once


def batch_loss(mentioned: torch.Tensor, batch: Bundles, n3_weight: float) -> torch.Tensor:
    """The loss of `gradient`, from a vector for each of `batch.rows`."""

    def tensor(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(mentioned.device)

    counts = np.diff(batch.first)
    bundle = tensor(np.repeat(np.arange(len(counts)), counts))  # (answers,)
    asked, directed, answer, negative = mentioned.split([len(part) for part in batch[:4]])
    (h, h_im), (r, r_im) = asked.chunk(2, dim=1), directed.chunk(2, dim=1)
    wanted = torch.cat([h * r - h_im * r_im, h * r_im + h_im * r], dim=1)
    own = (wanted[bundle] * answer).sum(dim=1)

    # Each bundle's answers side by side, the last repeated as padding.
    places = batch.first[:-1, None] + np.arange(counts.max())
    padding = tensor(places >= batch.first[1:, None])
    places = np.minimum(places, batch.first[1:, None] - 1)
    hit = (tensor(batch.answer[places])[:, :, None] == tensor(batch.negative)).any(dim=1)
    rivals = (wanted @ negative.T - tensor(batch.log_chance)).masked_fill(hit, -torch.inf)
    field = torch.cat([own[tensor(places)].masked_fill(padding, -torch.inf), rivals], dim=1)

    def cubes(rows: torch.Tensor) -> torch.Tensor:
        return (rows**2).unflatten(1, (2, -1)).sum(dim=1).pow(1.5).sum(dim=1)

    penalty = (cubes(asked) + cubes(directed))[bundle] + cubes(answer)
    return (field.logsumexp(dim=1)[bundle] - own + n3_weight * penalty).sum()


class DeviceTable:
    def __init__(self, shape: Shape, seed: int, device: str) -> None:
        self._device = device
        self._vectors, self._squares = map(self._tensor, shape.untrained(seed))

    def step(self, batch: Bundles, n3_weight: float, rate: float, pool: Executor) -> None:
        rows, mention = map(
            self._tensor, np.unique(batch.rows.astype(np.int64), return_inverse=True)
        )
        used = self._vectors[rows].requires_grad_()
        (slope,) = torch.autograd.grad(batch_loss(used[mention], batch, n3_weight), used)
        squared = (slope**2).mean(dim=1, keepdim=True) if self._squares.shape[1] == 1 else slope**2
        self._squares[rows] = squares = self._squares[rows] + squared
        self._vectors[rows] = used.detach() - rate * slope / (squares.sqrt() + EPSILON)

    def assign(self, rows: np.ndarray, vectors: np.ndarray, squares: np.ndarray) -> None:
        places = self._tensor(rows.astype(np.int64))
        self._vectors[places] = self._tensor(vectors.astype(np.float32))
        self._squares[places] = self._tensor(squares[:, None].astype(np.float32))

    def last_rows(self, first: int) -> np.ndarray:
        return self._vectors[first:].cpu().numpy().copy()

    def rounded(self) -> Rounded:
        return Rounded.of(self._vectors.cpu().numpy())

    def state(self) -> Arrays:
        return {"vectors": self._vectors.cpu().numpy(), "squares": self._squares.cpu().numpy()}

    def restore(self, state: Arrays) -> None:
        self._vectors, self._squares = (self._tensor(state[n]) for n in ("vectors", "squares"))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)


@dataclass(frozen=True, eq=False)
class DeviceVectors(Vectors):
    """The same scores. The search looks at every entity, so it misses none."""

    device: str = "cpu"

    def whole_products(self, wanted: np.ndarray) -> np.ndarray:
        return (torch.from_numpy(wanted).to(self.device) @ self._table[0].T).cpu().numpy()

    def nearest(self, wanted: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
        whole, scale = self._table
        found: list[np.ndarray] = []
        for part in slices(len(wanted), max(1, _CELLS // len(scale))):
            scores = torch.from_numpy(wanted[part]).to(self.device) @ whole.T * scale
            most = min(int(counts[part].max()), len(scale))
            found += list(
                scores.masked_fill(scale == 0, -torch.inf).topk(most).indices.cpu().numpy()
            )
        return [own[:count] for own, count in zip(found, counts, strict=True)]

    @cached_property
    def _table(self) -> tuple[torch.Tensor, torch.Tensor]:
        codes, scale = (torch.from_numpy(part).to(self.device) for part in (self.codes, self.scale))
        return codes.float(), scale
