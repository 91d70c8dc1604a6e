"""Fine-tuning the reader on prompts and their answers."""

import numpy as np
import torch

from kenner.encoders.hub import pretrained
from kenner.encoders.reader import KIND
from kenner.language.answering.fine_tuning import FineTuner
from kenner.learn.neural import half_precision

_LAYERS = 2  # the decoder's last, so that no gradient is needed for the long input
_BATCH = 4
_RATE = 3e-4


def tuned_reader(
    name: str, pairs: list[tuple[list[int], list[int]]], tuner: FineTuner
) -> dict[str, np.ndarray]:
    tokenizer, network = pretrained(name, KIND)
    layers = next(m for m in network.get_decoder().modules() if isinstance(m, torch.nn.ModuleList))
    network.requires_grad_(False)
    layers[-_LAYERS:].requires_grad_(True)
    weights = {key: own for key, own in network.named_parameters() if own.requires_grad}

    def loss(rows: np.ndarray, _: np.random.Generator) -> torch.Tensor:
        prompts, answers = zip(*(pairs[row] for row in rows), strict=True)
        given = tokenizer.pad({"input_ids": list(prompts)}, return_tensors="pt")
        ended = [torch.tensor([*answer, tokenizer.eos_token_id]) for answer in answers]
        labels = torch.nn.utils.rnn.pad_sequence(ended, batch_first=True, padding_value=-100)
        with half_precision():
            return network(**given, labels=labels).loss

    groups = [{"params": list(weights.values()), "lr": _RATE}]
    tuner.run(network, groups, loss, [len(prompt) for prompt, _ in pairs], _BATCH)
    return {key: own.detach().numpy() for key, own in weights.items()}
