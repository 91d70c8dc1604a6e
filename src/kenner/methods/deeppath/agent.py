"""The policy: taught by imitation, retrained by REINFORCE, and then asked for its paths."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import nn

from kenner.learn.neural import tensor_like
from kenner.learn.training import Trainer
from kenner.methods.deeppath.environment import Environment, Path, without_loops

Body = tuple[int, ...]
Example = tuple[int, int, int, float]  # where the agent was, its goal, its action, and the reward

_LONGEST_EPISODE = 50
_SUCCESS, _EFFICIENCY, _DIVERSITY, _FAILURE = 0.1, 0.9, 0.1, -0.05  # as in the released code
_TEACHERS = 3  # paths for each example


@dataclass
class Episode:
    start: int
    goal: int
    path: Path = field(default_factory=list)
    invalid: list[tuple[int, int]] = field(default_factory=list)  # entity, and an invalid action

    @property
    def at(self) -> int:
        return self.path[-1][1] if self.path else self.start

    @property
    def body(self) -> Body:
        return tuple(directed for directed, _ in without_loops(self.start, self.path))

    def examples(self, reward: float) -> list[Example]:
        left = [self.start, *(entity for _, entity in self.path)]
        return [(left[i], self.goal, directed, reward) for i, (directed, _) in enumerate(self.path)]


class Agent:
    def __init__(self, world: Environment, rate: float, device: str) -> None:
        self.world, self.device = world, device
        self.policy = nn.Sequential(
            nn.Linear(2 * world.vectors.shape[1], 512),
            nn.ReLU(),
            nn.Linear(512, 1024),
            nn.ReLU(),
            nn.Linear(1024, world.index.n_directed),
            nn.LogSoftmax(-1),
        ).to(device)
        self.trainer = Trainer(torch.optim.Adam(self.policy.parameters(), rate, fused=True))

    def imitate(self, pairs: np.ndarray) -> None:
        paths = (self._taught(*pair) for pair in pairs.tolist() * _TEACHERS)
        self._learn([example for path in paths for example in path])

    def reinforce(self, pairs: np.ndarray) -> list[Body]:
        """Reward success and shortness. A failure is followed by one teacher's path.

        Returns the paths that succeeded.
        """
        examples: list[Example] = []
        for episode in (episodes := self._play(pairs)):
            examples += [(at, episode.goal, directed, _FAILURE) for at, directed in episode.invalid]
            if episode.at == episode.goal:
                examples += episode.examples(_SUCCESS + _EFFICIENCY / max(len(episode.path), 1))
            else:
                examples += episode.examples(_FAILURE) + self._taught(episode.start, episode.goal)
        self._learn(examples)
        return [own.body for own in episodes if own.at == own.goal and own.body]

    def collect(self, pairs: np.ndarray, found: Counter[Body], *, diversify: bool) -> None:
        """Add the paths that succeed to `found`, and steer away from those that it holds."""
        examples: list[Example] = []
        for episode in self._play(pairs):
            if episode.at == episode.goal and (body := episode.body):
                if found and diversify:
                    earlier = np.array([self.world.direction(other) for other in found])
                    cosines = earlier @ self.world.direction(body)
                    cosine = np.average(cosines, weights=[*found.values()])
                    examples += episode.examples(-_DIVERSITY * float(cosine))
                found[body] += 1
        self._learn(examples)

    def _taught(self, start: int, goal: int) -> list[Example]:
        return Episode(start, goal, self.world.teacher_path(start, goal)).examples(1.0)

    @torch.no_grad()
    def _play(self, pairs: np.ndarray) -> list[Episode]:
        episodes = [Episode(*pair) for pair in pairs.tolist()]
        for _ in range(_LONGEST_EPISODE):
            if not (going := [episode for episode in episodes if episode.at != episode.goal]):
                break
            at, goals = np.array([(episode.at, episode.goal) for episode in going]).T.copy()
            actions = self._log_chances(at, goals).exp().multinomial(1)[:, 0].cpu().numpy()
            ends = self.world.move(at, actions).tolist()
            for episode, directed, reached in zip(going, actions.tolist(), ends, strict=True):
                if reached < 0:
                    episode.invalid.append((episode.at, directed))
                else:
                    episode.path.append((directed, reached))
        return episodes

    def _learn(self, examples: list[Example]) -> None:
        """One step up the reward-weighted log-likelihood."""
        if not examples:
            return
        *moves, rewards = map(np.array, zip(*examples, strict=True))
        # An agent that is stuck repeats its state, which needs only one pass through the network.
        states, which = np.unique(np.column_stack(moves[:2]), axis=0, return_inverse=True)
        log_chances = self._log_chances(*states.T)[which, moves[2]]
        # Penalties alone would drive a chance to zero, and its logarithm beyond all bounds.
        self.trainer.step(-log_chances.clamp_min(-12) @ tensor_like(rewards, log_chances))

    def _log_chances(self, at: np.ndarray, goals: np.ndarray) -> torch.Tensor:
        return self.policy(torch.from_numpy(self.world.states(at, goals)).to(self.device))
