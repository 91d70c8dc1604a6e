"""The prior over rules: an LSTM that writes a body for a given head, relation by relation."""

import numpy as np
import torch
from torch import Tensor, nn

from kenner.learn.training import Trainer
from kenner.rules.book import LONGEST

_BATCH = 256


class Generator(nn.Module):
    def __init__(self, n_directed: int, width: int, longest: int) -> None:
        super().__init__()
        self.stop, self.longest = n_directed, longest  # the token that ends a body
        self.token, self.head = nn.Embedding(n_directed + 1, width), nn.Embedding(n_directed, width)
        self.lstm = nn.LSTM(2 * width, 2 * width, batch_first=True)
        self.out = nn.Linear(2 * width, n_directed + 1)

    def forward(self, head: Tensor, tokens: Tensor, state: object = None) -> tuple[Tensor, object]:
        """(n, length, tokens): the log chances of what follows each of `tokens`."""
        read = self.token(tokens)
        inputs = torch.cat([read, self.head(head)[:, None].expand_as(read)], 2)
        outputs, state = self.lstm(inputs, state)
        return self.out(outputs).log_softmax(-1), state

    def log_prior(self, heads: np.ndarray, bodies: np.ndarray) -> Tensor:
        """(n,) of whole rules."""
        device = self.out.weight.device
        head, body = (torch.from_numpy(part).to(device).long() for part in (heads, bodies))
        body = nn.functional.pad(body[:, : self.longest], (1, 1), value=-1)
        tokens = body.where(body >= 0, self.stop)  # the stop token also starts a body
        log_chances = self(head, tokens[:, :-1])[0].gather(2, tokens[:, 1:, None])[..., 0]
        written = torch.arange(self.longest + 1, device=device) <= (body >= 0).sum(1, keepdim=True)
        return (log_chances * written).sum(1)

    def learn(
        self,
        heads: np.ndarray,
        bodies: np.ndarray,
        merit: np.ndarray,
        steps: int,
        rate: float,
        rng: np.random.Generator,
    ) -> None:
        """Raise the likelihood of rules, each in proportion to its merit among its head's."""
        if not merit.any():
            return
        share = merit / np.maximum(np.bincount(heads, merit), 1e-30)[heads]
        batches = rng.choice(len(heads), (steps, _BATCH), p=share / share.sum())
        losses = (-self.log_prior(heads[rows], bodies[rows]).mean() for rows in batches)
        optimiser = torch.optim.Adam(self.parameters(), rate, fused=True)
        Trainer(optimiser).run(losses, steps, "Training the rule generator")

    @torch.no_grad()
    def sample(self, directed: int, count: int) -> np.ndarray:
        """(at most `count`, LONGEST): the commonest distinct bodies among thrice as many draws."""
        device = self.out.weight.device
        head = torch.full((3 * count,), directed, device=device)
        token, state = torch.full((3 * count, 1), self.stop, device=device), None
        bodies = np.full((3 * count, LONGEST), -1, np.int32)
        for place in range(self.longest):
            log_chances, state = self(head, token, state)
            token = log_chances[:, 0].exp().multinomial(1)
            bodies[:, place] = token[:, 0].cpu()
        bodies[np.logical_or.accumulate(bodies == self.stop, axis=1)] = -1
        # The rule r <- r would read a training answer off the graph.
        useful = (bodies[:, 0] >= 0) & ((bodies[:, 0] != directed) | (bodies[:, 1] >= 0))
        bodies, counts = np.unique(bodies[useful], axis=0, return_counts=True)
        return np.asarray(bodies[np.argsort(-counts, kind="stable")[:count]])
