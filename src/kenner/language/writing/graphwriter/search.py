"""Beam search, for a batch of briefs at once."""

import torch
from torch import Tensor

from kenner.language.writing.graphwriter.network import Memory, Network, State
from kenner.language.writing.graphwriter.vocabulary import END, PAD, START, UNKNOWN

_TIE = 1e-3


@torch.no_grad()
def search(
    network: Network, memory: Memory, beams: int, longest: int, coverage: float = 0
) -> Tensor:
    """(batch, length): the text with the best mean log-probability, then END, then PAD.

    A finished text keeps its place in the beam until likelier ones push it out. `coverage` is added
    to the log-probability for each slot that a text copies, once.
    """
    state, size, device = network.first_state(memory, beams), len(memory.start), memory.start.device
    texts = torch.full((size, beams, 1), START, device=device)
    totals = torch.full((size, beams), -torch.inf, device=device)
    totals[:, 0] = 0
    best, best_mean = torch.full((size, longest), PAD, device=device), totals[:, 0] - torch.inf
    is_done = torch.zeros_like(totals, dtype=torch.bool)
    for length in range(1, longest + 1):
        state = network.advance(memory, state, texts[..., -1])
        chances = network.log_chances(memory, state)  # (batch, beams, outputs)
        # New names with the same facts are encoded alike. Of those, take one not yet written.
        repeated = torch.zeros_like(chances).scatter_(-1, texts, _TIE)
        chances[..., network.token_count :] -= repeated[..., network.token_count :]
        chances[..., network.token_count :] += coverage * (
            repeated[..., network.token_count :] == 0
        )
        chances[..., [PAD, UNKNOWN, START]] = -torch.inf
        if length == longest:
            chances[..., END + 1 :] = -torch.inf
        elif length == 1:
            chances[..., END] = -torch.inf
        chances[is_done] = -torch.inf
        chances[..., PAD].masked_fill_(is_done, 0)
        totals, chosen = (totals[..., None] + chances).flatten(1).topk(beams)
        parent, output = chosen[..., None] // chances.shape[-1], chosen % chances.shape[-1]
        texts = torch.cat([texts.take_along_dim(parent, 1), output[..., None]], -1)
        state = State(*(part.take_along_dim(parent, 1) for part in state))
        mean, beam = (totals / length).masked_fill(output != END, -torch.inf).max(1)
        better = mean > best_mean
        best[better, :length] = texts[better, beam[better], 1:]
        best_mean = torch.maximum(best_mean, mean)
        if (is_done := (output == END) | (output == PAD) | totals.isinf()).all():
            break
    best[best_mean.isinf(), 0] = END
    return best[:, :length]
