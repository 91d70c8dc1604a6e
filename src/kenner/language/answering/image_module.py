"""The image module. It looks at pixels, to pick images by what they show or to answer about one."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from kenner.encoders.images import shared_matcher, shared_visual_reader
from kenner.language.answering.probe import Probe
from kenner.language.answering.reading import Outcome
from kenner.language.library import pictures
from kenner.language.library.units import IMAGE

_MARGIN = 4.5  # logits; an image this close to the best one matches too
_MOST_MATCHES = 20
_MOST_ASKED = 3  # images; the visual reader takes about a second for each


def matching(probe: Probe, phrase: str, among: Sequence[int]) -> Outcome:
    """The images that show `phrase`. One must be more like it than like "a picture"."""
    library, images = probe.library, np.array(among, np.int64)
    if not len(images):
        return Outcome()
    matcher = shared_matcher(library.image_model)
    wanted = matcher.text_vectors([f"a picture of {phrase}.", "a picture."])
    looks = library.looks[images - library.numbers[IMAGE].start].astype(np.float32)
    logits, anything = matcher.scale * wanted @ looks.T  # each (images,)
    order = np.argsort(-logits, kind="stable")[:_MOST_MATCHES]
    chosen = order[(logits[order] > logits.max() - _MARGIN) & (logits[order] > anything[order])]
    chance = softmax([*logits, anything[order[0]]])[chosen].sum()
    units = images[chosen].tolist()
    return Outcome(list(dict.fromkeys(library[unit].title for unit in units)), float(chance), units)


def answering(probe: Probe, images: Sequence[int]) -> Outcome:
    """The surest of the answers that the first few images give."""
    best = Outcome()
    for unit in images[:_MOST_ASKED]:
        reader = shared_visual_reader(probe.settings.visual_reader)
        answer, chance = reader.answer(pictures.opened(probe.library[unit].pixels), probe.question)
        if answer and chance > best.confidence:
            best = Outcome([answer], chance, [unit])
    return best
