"""An instruction-tuned text-to-text model, which reads texts and writes an answer."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import torch

from kenner.encoders.frozen import frozen
from kenner.encoders.text import unaccented

KIND = "AutoModelForSeq2SeqLM"
REFUSAL = "unanswerable"
# As FLAN words the task of SQuAD 2.0.
_ASKING = f'\n{{}} (If the question is unanswerable, say "{REFUSAL}")'
_ANSWER_TOKENS = 32
_SHORTEST = 24  # tokens; less of a text is not worth reading
_MARKS = str.maketrans("“”‘’–—", "\"\"''--")  # noqa: RUF001


class Reading(NamedTuple):
    answer: str
    probability: float  # the model's probability of these words
    refusal: float  # and of saying that there is no answer


class Reader:
    def __init__(self, name: str) -> None:
        self.tokenizer, self.network = frozen(name, KIND)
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

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take tuned weights in place of some of the network's."""
        own = dict(self.network.named_parameters())
        for name, stored in arrays.items():
            if stored.shape != own[name].shape or not np.isfinite(stored).all():
                raise ValueError(f"{name} does not fit the pretrained model")
            own[name].data.copy_(torch.from_numpy(stored))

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
