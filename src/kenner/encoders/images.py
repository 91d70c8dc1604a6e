"""Models that look at pixels: one matches images with words, and one answers questions on them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from kenner.encoders.hub import frozen
from kenner.encoders.text import unit_vectors
from kenner.support.errors import InputError
from kenner.support.parallel import slices
from kenner.support.progress import task

if TYPE_CHECKING:
    from PIL.Image import Image

_BATCH = 8
_QUESTION_TOKENS = 40
_ANSWER_TOKENS = 10


class ImageTextEncoder:
    """An image-text model such as SigLIP or CLIP. Both kinds of vector have length 1."""

    def __init__(self, name: str) -> None:
        self.processor, self.network = frozen(name, "AutoModel", "AutoProcessor")
        if not hasattr(self.network, "logit_scale"):
            raise InputError(f"{name!r} is not an image-text model, such as SigLIP or CLIP.")
        self.scale = float(self.network.logit_scale.float().exp())  # turns a cosine into a logit

    def image_vectors(self, images: Sequence["Image"]) -> np.ndarray:
        found = []
        with task("Looking at images", len(images)) as advance:
            for part in slices(len(images), _BATCH):
                copies = [image.copy() for image in images[part]]  # so that pixels are not kept
                given = self.processor(images=copies, return_tensors="pt").to(self.network.dtype)
                found.append(_pooled(self.network.get_image_features(**given)))
                advance(len(copies))
        return np.concatenate(found)

    def text_vectors(self, texts: Sequence[str]) -> np.ndarray:
        # SigLIP was trained on padded text, and reads its last position.
        length = self.network.config.text_config.max_position_embeddings
        given = self.processor.tokenizer(
            list(texts),
            padding="max_length",
            max_length=length,
            truncation=True,
            return_tensors="pt",
        )
        return _pooled(self.network.get_text_features(**given))


class VisualReader:
    """A model for visual questions that writes its answer, such as BLIP."""

    def __init__(self, name: str) -> None:
        self.processor, self.network = frozen(
            name, "AutoModelForVisualQuestionAnswering", "AutoProcessor"
        )
        if not hasattr(self.network, "generate"):
            raise InputError(f"{name!r} is not a visual reader that writes answers, such as BLIP.")

    def answer(self, image: "Image", question: str) -> tuple[str, float]:
        """The answer, and the model's probability of it, as a mean over its tokens."""
        given = self.processor(
            images=image,
            text=question,
            truncation=True,
            max_length=_QUESTION_TOKENS,
            return_tensors="pt",
        ).to(self.network.dtype)
        written = self.network.generate(
            **given, max_new_tokens=_ANSWER_TOKENS, output_logits=True, return_dict_in_generate=True
        )
        probability = torch.cat(written.logits).float().log_softmax(1).amax(1).mean().exp()
        answer = self.processor.decode(written.sequences[0], skip_special_tokens=True)
        return answer.strip(), float(probability)


shared_image_encoder = lru_cache(maxsize=1)(ImageTextEncoder)
shared_visual_reader = lru_cache(maxsize=1)(VisualReader)


def _pooled(output: Any) -> np.ndarray:
    return unit_vectors(output.pooler_output.float().numpy())
