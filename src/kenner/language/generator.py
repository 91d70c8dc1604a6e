"""A pretrained sequence-to-sequence model, as GENRE and the default writer fine-tune it."""

from collections.abc import Callable, Mapping

import numpy as np
from torch import Tensor

from kenner.encoders.hub import pretrained
from kenner.io.schema import Arrays, As
from kenner.learn import tuning
from kenner.support.progress import Deadline

DEFAULT_GENERATOR = "google-t5/t5-small"
STORED_KEYS = {"encoder": As("name", str), "": As("tuned", Arrays())}


class Generator:
    def __init__(self, name: str, tuned: Mapping[str, np.ndarray] | None = None) -> None:
        self.name = name
        self.tokenizer, self.network = pretrained(name, "AutoModelForSeq2SeqLM")
        if tuned is not None:
            tuning.restore_tuned(self.network, tuned)

    @property
    def tuned(self) -> dict[str, np.ndarray]:
        return tuning.tuned_arrays(self.network)

    def _tune(
        self, loss: Callable[[], Tensor], rate: float, steps: int, deadline: Deadline, clip: float
    ) -> int:
        """Returns the number of steps made."""
        group = {"params": list(tuning.tunable(self.network).values()), "lr": rate}
        with tuning.plain_attention(self.network):
            made = tuning.tune([group], loss, steps, deadline, clip)
        self.network.cpu().eval()
        return made

    def _padded(self, rows: list[list[int]], multiple: int | None = None) -> tuple[Tensor, Tensor]:
        """(rows, longest) tokens, and 1 where they are not padding."""
        how = {"return_tensors": "pt", "padding_side": "right", "pad_to_multiple_of": multiple}
        padded = self.tokenizer.pad({"input_ids": rows}, **how).to(self.network.device)
        return padded["input_ids"], padded["attention_mask"]
