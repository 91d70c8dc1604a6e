"""Training the pair network with the losses of Ding et al. (2021), and one for descriptions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, softplus

from kenner.language.relations.network import PairNetwork, turned
from kenner.language.relations.pairs import Pair
from kenner.learn import tuning
from kenner.learn.neural import seeded
from kenner.support.progress import Deadline
from kenner.support.settings import Between, Count, Rate, Share, parse_settings

_SCALE = 10.0  # turns a cosine into a logit
_MIDDLE = 0.4  # the cosine at which a sentence is as likely to be a prototype's as not
_EACH = 2  # sentences of a relation in a batch
_TABLE_RATE, _MAP_RATE = 3e-3, 3e-4


@dataclass(frozen=True)
class Settings:
    steps: Count = 400
    relations: Annotated[int, Between(2, 256)] = 16  # in a batch
    rate: Rate = 1e-4
    blank: Share = 0.1  # of the names are hidden


def settings_for(given: Mapping[str, Any], examples: int) -> Settings:
    """By default no example is met more than about ten times."""
    return parse_settings(Settings, given, steps=min(Settings.steps, max(examples // 3, 1)))


def contrastive_loss(points: Tensor, labels: Tensor) -> Tensor:
    """Each sentence must pick those of its own relation out of the batch. -1 has no partners."""
    itself = torch.eye(len(points), dtype=torch.bool, device=points.device)
    logs = (_SCALE * points @ points.T).masked_fill(itself, -torch.inf).log_softmax(1)
    return -logs[(labels[:, None] == labels) & ~itself & (labels >= 0)].mean()


def prototype_loss(points: Tensor, labels: Tensor, prototypes: Tensor) -> Tensor:
    """-log sim(z, own sentence) - log(1 - sim(z, other sentence)), where sim is a sigmoid."""
    logits = _SCALE * (points @ prototypes.T - _MIDDLE)  # (sentences, relations)
    own = labels[:, None] == torch.arange(len(prototypes), device=points.device)
    return softplus(-logits[own]).mean() + softplus(logits[~own]).sum() / (~own).sum().clamp(min=1)


def train(
    network: PairNetwork,
    examples: Sequence[Pair],
    descriptions: Mapping[str, str],
    settings: Settings,
    deadline: Deadline,
    seed: int,
) -> int:
    """Returns the number of steps made."""
    groups: dict[str | None, list[Pair]] = {}
    for pair in examples:
        groups.setdefault(pair.relation, []).append(pair)
    unrelated, device = groups.pop(None, []), network.maps.device
    texts, members = [descriptions[str(relation)] for relation in groups], list(groups.values())
    # Common relations come more often, but far less than in proportion.
    often = np.sqrt([len(group) for group in members])
    size, turn = min(settings.relations, len(members)), turned(network.width)

    def loss() -> Tensor:
        chosen = rng.choice(len(members), size, replace=False, p=often / often.sum())
        batch = [pair for relation in chosen for pair in _sample(rng, members[relation], _EACH)]
        batch += _sample(rng, unrelated, size) if unrelated else []
        points = network(network.marked(batch, rng.random((len(batch), 2)) < settings.blank))
        place = (torch.arange(len(batch), device=device) // _EACH).clamp(max=size)
        labels = place.new_tensor([*chosen, -1])[place]
        prototypes = normalize(table, dim=1)
        # The options: each description, then "none", then each description turned round.
        described = network.described([texts[relation] for relation in chosen])
        none = normalize(nothing + nothing[:, turn], dim=1)
        options = torch.cat([described, none, described[:, turn]])
        return (
            contrastive_loss(points, labels)
            + 0.5 * prototype_loss(points, labels, prototypes)
            + 0.5 * cross_entropy(classifier(prototypes), torch.arange(len(table), device=device))
            + cross_entropy(_SCALE * points @ options.T, place)
        )

    with seeded(seed) as rng:
        table = nn.Parameter(torch.from_numpy(network.description_vectors(texts)).to(device))
        nothing = nn.Parameter(table.detach().mean(0, keepdim=True))
        classifier = nn.Linear(network.width, len(table), device=device)
        weights = [
            {"params": list(tuning.tunable(network.encoder.network).values()), "lr": settings.rate},
            {"params": [network.maps], "lr": _MAP_RATE},
            {"params": [table, nothing, *classifier.parameters()], "lr": _TABLE_RATE},
        ]
        with tuning.plain_attention(network.encoder.network):
            return tuning.tune(weights, loss, settings.steps, deadline, clip=1.0)


def _sample(rng: np.random.Generator, pairs: list[Pair], count: int) -> list[Pair]:
    return [pairs[n] for n in rng.choice(len(pairs), count, replace=len(pairs) < count)]
