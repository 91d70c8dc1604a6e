"""An instruction-tuned text-to-text model, which reads texts and writes an answer."""

import re
from collections.abc import Sequence
from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import torch

from kenner.encoders.hub import frozen, pretrained
from kenner.encoders.text import unaccented
from kenner.learn.neural import half_precision
from kenner.learn.tuning import FineTuner

_KIND = "AutoModelForSeq2SeqLM"
REFUSAL = "unanswerable"
# As FLAN words the task of SQuAD 2.0.
_ASKING = f'\n{{}} (If the question is unanswerable, say "{REFUSAL}")'
_ANSWER_TOKENS = 32
_SHORTEST = 24  # tokens; less of a text is not worth reading
_TUNED_LAYERS = 2  # the decoder's last, so that no gradient is needed for the long input
_BATCH = 4
_RATE = 3e-4
_MARKS = str.maketrans("“”‘’–—", "\"\"''--")  # noqa: RUF001


class Reading(NamedTuple):
    answer: str
    probability: float  # the model's probability of these words
    refusal: float  # and of saying that there is no answer


class Reader:
    def __init__(self, name: str) -> None:
        self.tokenizer, self.network = frozen(name, _KIND)
        self._turn = Lock()  # as in `Encoder`

    def prompt(self, question: str, texts: Sequence[str], budget: int) -> tuple[list[int], int]:
        """The tokens of as many of the texts as fit, the last perhaps cut; and how many that is."""
        tokens: list[int] = []
        count = 0
        for text in texts:
            if budget - len(tokens) < _SHORTEST:
                break
            tokens += self.tokens(text)[: budget - len(tokens)]
            count += 1
        return [*tokens, *self.tokens(_ASKING.format(question)), self.tokenizer.eos_token_id], count

    def tokens(self, text: str) -> list[int]:
        """Without accents, most of which the vocabulary lacks. A written "</s>" stays text."""
        plain = re.sub(r"<(?=/?\w+>)", "< ", unaccented(text.translate(_MARKS)))
        with self._turn:
            return self.tokenizer.encode(plain, add_special_tokens=False, verbose=False)

    @torch.no_grad()
    def read(self, prompt: Sequence[int]) -> Reading:
        """The best answer other than a refusal: the model refuses many questions of two hops."""
        states = self.network.get_encoder()(input_ids=torch.tensor([prompt]))
        opening = self.tokens(REFUSAL)[0]
        # The refusal's first token may also start a word of the texts, such as "uninhabited".
        is_needed = list(prompt).count(opening) > _ASKING.count(f" {REFUSAL}")
        answer, probability, refusal = self._write(states, opening, [] if is_needed else [opening])
        if answer == REFUSAL:
            answer, probability, _ = self._write(states, opening, [opening])
        elif self.tokens(answer)[:1] == [opening]:
            refusal = 0.0
        return Reading(answer, min(probability / max(1 - refusal, 1e-6), 1.0), refusal)

    def _write(self, states: Any, opening: int, barred: list[int]) -> tuple[str, float, float]:
        """Greedily. Also gives the probability that the text starts with `opening`."""
        written = self.network.generate(
            encoder_outputs=states,
            max_new_tokens=_ANSWER_TOKENS,
            num_beams=1,
            do_sample=False,
            begin_suppress_tokens=barred or None,
            output_logits=True,
            return_dict_in_generate=True,
        )
        probabilities = torch.cat(written.logits).float().softmax(1)  # (tokens, vocabulary)
        tokens = written.sequences[0, -len(probabilities) :]
        text = self.tokenizer.decode(tokens, skip_special_tokens=True).strip()
        return (
            text,
            float(probabilities.gather(1, tokens[:, None]).prod()),
            float(probabilities[0, opening]),
        )


shared_reader = lru_cache(maxsize=1)(Reader)


def tuned_reader(
    name: str, pairs: list[tuple[list[int], list[int]]], tuner: FineTuner
) -> dict[str, np.ndarray]:
    """The weights that fine-tuning on the tokens of prompts and their answers changes."""
    tokenizer, network = pretrained(name, _KIND)
    layers = next(m for m in network.get_decoder().modules() if isinstance(m, torch.nn.ModuleList))
    network.requires_grad_(False)
    layers[-_TUNED_LAYERS:].requires_grad_(True)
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
