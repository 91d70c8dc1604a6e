"""Making an index from files, and taking over from an earlier one whatever has not changed."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kenner.encoders.images import shared_matcher
from kenner.encoders.text import shared_encoder
from kenner.language.library import files, pictures
from kenner.language.library.contents import Library
from kenner.language.library.lexicon import Lexicon
from kenner.language.library.links import link_cells
from kenner.language.library.units import IMAGE, KINDS, Unit
from kenner.language.mentions import valid_text
from kenner.support.errors import InputError
from kenner.support.progress import notify, track

MOST_UNITS = 1_000_000
_NAMED_SKIPS = 20


@dataclass
class Changes:
    """What one indexing did, in files."""

    read: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # the reasons, by path


def build(
    paths: Sequence[Path], earlier: Library | None, encoder: str, image_model: str, changes: Changes
) -> Library:
    units, digests = _gather(paths, earlier, changes)
    text_encoder = shared_encoder(encoder)
    wordings, pixels = _wordings(units), _pixels(units)
    known_vectors, known_looks = {}, {}
    if earlier and earlier.fingerprint == text_encoder.fingerprint:
        known_vectors = dict(zip(_wordings(earlier.units), earlier.vectors, strict=True))
    if earlier and earlier.image_model == image_model:
        known_looks = dict(zip(_pixels(earlier.units), earlier.looks, strict=True))

    def look_at(images: list[bytes]) -> np.ndarray:
        return shared_matcher(image_model).image_vectors([pictures.opened(one) for one in images])

    vectors = _encoded(wordings, known_vectors, text_encoder.vectors)
    looks = _encoded(pixels, known_looks, look_at)
    lexicon = Lexicon.of(wordings)
    links = link_cells(units, vectors, lexicon)
    fingerprint = text_encoder.fingerprint
    return Library(
        units, vectors, looks, lexicon, links, digests, encoder, fingerprint, image_model
    )


def _gather(
    paths: Sequence[Path], earlier: Library | None, changes: Changes
) -> tuple[pl.DataFrame, dict[str, str]]:
    before = earlier.digests if earlier else {}
    digests, unchanged, frames, count = {}, [], [], 0
    for path in track(paths, "Reading files", len(paths)):
        name = valid_text(str(path))
        try:
            if (digest := files.digest_of(path)) == before.get(name):
                unchanged.append(name)
            else:
                frames.append(files.read_file(path).with_columns(file=pl.lit(name)))
                count += frames[-1].height
            digests[name] = digest
        except InputError as error:
            changes.skipped[name] = str(error).removeprefix(str(path)).lstrip(",: ")
        _check_size(count)
    _name_skipped(changes.skipped)
    if not digests:
        raise InputError("no file could be read, so nothing was indexed or changed.")
    changes.read, changes.unchanged = len(frames), len(unchanged)
    changes.removed = len(before.keys() - digests.keys())
    if earlier:
        frames.append(earlier.units.filter(pl.col("file").is_in(unchanged)))
    units = pl.concat(frames).sort(pl.col("kind").cast(pl.Enum(KINDS)), "file", maintain_order=True)
    _check_size(units.height)
    return units.rechunk(), digests


def _check_size(count: int) -> None:
    if count > MOST_UNITS:
        raise InputError(
            f"the files hold over {MOST_UNITS:,} passages, rows and images, which is the limit "
            "of one index. Index fewer at a time."
        )


def _name_skipped(skipped: dict[str, str]) -> None:
    # Damaged files matter more than those of other kinds.
    ordered = sorted(skipped.items(), key=lambda item: item[1] == files.OTHER_KIND)
    for name, reason in ordered[:_NAMED_SKIPS]:
        notify(f"Skipped {name}: {reason}")
    if len(skipped) > _NAMED_SKIPS:
        notify(f"Further files skipped: {len(skipped) - _NAMED_SKIPS:,}. --json names them all.")


def _wordings(units: pl.DataFrame) -> list[str]:
    return [Unit(*row).wording for row in units.select(Unit._fields[:4]).iter_rows()]


def _pixels(units: pl.DataFrame) -> list[bytes]:
    return units.filter(pl.col("kind") == IMAGE)["pixels"].to_list()


def _encoded(
    items: Sequence[Hashable], known: dict[Any, np.ndarray], encode: Callable[[Any], np.ndarray]
) -> np.ndarray:
    """(items, width) float16. Only those that are not `known` go to `encode`."""
    if lacking := [item for item in dict.fromkeys(items) if item not in known]:
        known = known | dict(zip(lacking, encode(lacking).astype(np.float16), strict=True))
    return np.stack([known[item] for item in items]) if items else np.zeros((0, 1), np.float16)
