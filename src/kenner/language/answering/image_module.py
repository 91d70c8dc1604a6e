"""The image module. It looks at pixels, to pick images by what they show or to answer about one."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from kenner.encoders.images import shared_image_encoder, shared_visual_reader
from kenner.language.answering.query import Query
from kenner.language.answering.reading import HopAnswer
from kenner.language.indexing.chunks import IMAGE
from kenner.language.indexing.images import decode_image

_MARGIN = 4.5  # logits; an image this close to the best one matches too
_MOST_MATCHES = 20
_MOST_ASKED = 3  # images; the visual reader takes about a second for each


def matching_images(query: Query, phrase: str, among: Sequence[int]) -> HopAnswer:
    """The images that show `phrase`. One must be more like it than like "a picture"."""
    index, images = query.index, np.array(among, np.int64)
    if not len(images):
        return HopAnswer()
    encoder = shared_image_encoder(index.image_model)
    wanted = encoder.text_vectors([f"a picture of {phrase}.", "a picture."])
    image_vectors = index.image_vectors[images - index.numbers[IMAGE].start].astype(np.float32)
    logits, anything = encoder.scale * wanted @ image_vectors.T  # each (images,)
    order = np.argsort(-logits, kind="stable")[:_MOST_MATCHES]
    chosen = order[(logits[order] > logits.max() - _MARGIN) & (logits[order] > anything[order])]
    probability = softmax([*logits, anything[order[0]]])[chosen].sum()
    chunks = images[chosen].tolist()
    titles = dict.fromkeys(index[chunk].title for chunk in chunks)
    return HopAnswer(list(titles), float(probability), chunks)


def visual_answer(query: Query, images: Sequence[int]) -> HopAnswer:
    """The surest of the answers that the first few images give."""
    best = HopAnswer()
    for chunk in images[:_MOST_ASKED]:
        reader = shared_visual_reader(query.settings.visual_reader)
        answer, probability = reader.answer(decode_image(query.index[chunk].pixels), query.question)
        if answer and probability > best.confidence:
            best = HopAnswer([answer], probability, [chunk])
    return best
