"""What `ask --learn` learns for an index, its file, and the models that answer with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kenner.encoders.frozen import frozen
from kenner.encoders.reader import KIND as READER_KIND
from kenner.encoders.reader import Reader, shared_reader
from kenner.encoders.text import Encoder, shared_encoder
from kenner.language import saving
from kenner.language.answering.question_types import Classifier
from kenner.language.answering.weights import WEIGHTS
from kenner.language.library.contents import Library
from kenner.language.linking.choice import Weights, restored
from kenner.language.tuning import restore_tuned
from kenner.support.caching import cached_property
from kenner.support.errors import InputError, ModelFileError
from kenner.support.files import PathLike

KIND = "tuning"
Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Tuning:
    """It holds no text, and fits any index that has the same encoder."""

    fingerprint: str = ""  # of the encoder before tuning
    examples: int = 0
    weights: Mapping[str, Weights] = field(default_factory=lambda: WEIGHTS)
    types: tuple[str, ...] = ()  # that the classifier tells apart
    reader: str | None = None
    # By network: "passages", "queries", "types" and "reader", as far as each was tuned.
    networks: Mapping[str, Arrays] = field(default_factory=dict, repr=False)

    @property
    def parts(self) -> list[str]:
        changed = [name for name, own in self.weights.items() if own != WEIGHTS[name]]
        return [*self.networks, *changed]

    def save(self, path: PathLike) -> None:
        contents = {name: value for name, value in vars(self).items() if name != "networks"}
        arrays = {f"{n}/{k}": v for n, own in self.networks.items() for k, v in own.items()}
        saving.save(path, KIND, contents, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Tuning":
        with saving.opened(path, KIND) as (contents, arrays):
            networks: dict[str, dict[str, np.ndarray]] = {}
            for key, array in arrays.items():
                network, name = key.split("/")
                networks.setdefault(network, {})[name] = array
            weights = {name: restored(contents["weights"][name], w) for name, w in WEIGHTS.items()}
            contents |= {"weights": weights, "types": tuple(contents["types"])}
            return cls(**contents, networks=networks)


class Models:
    """Each is loaded when it is first needed."""

    def __init__(self, library: Library, tuning: Tuning, reader: str) -> None:
        self.encoder, self._tuning, self._reader = shared_encoder(library.encoder), tuning, reader
        self.weights = tuning.weights
        if self.encoder.fingerprint != library.fingerprint:
            raise InputError(
                f"the encoder {library.encoder} has changed since the index was made. "
                "Run `kenner index` again."
            )
        if tuning.fingerprint not in ("", library.fingerprint):
            raise InputError("the tuning was learned on an index with another encoder. Learn anew.")
        if tuning.reader not in (None, reader):
            raise InputError(f"the tuning is of the reader {tuning.reader}, not of {reader}.")

    def seen_by_tuning(self, library: Library) -> Library:
        """With the vectors of a tuned passage encoder. The vector cache keeps them."""
        if "passages" not in self._tuning.networks:
            return library
        vectors = self._tuned("passages").vectors(library.wordings(range(library.units.height)))
        return replace(library, vectors=vectors.astype(np.float16))

    @cached_property
    def query_encoder(self) -> Encoder:
        tuned = [name for name in ("queries", "passages") if name in self._tuning.networks]
        return self._tuned(tuned[0]) if tuned else self.encoder

    @cached_property
    def classifier(self) -> Classifier | None:
        if "types" not in self._tuning.networks:
            return None
        classifier = Classifier(self._tuned("types"), self._tuning.types)
        self._restore(classifier.restore, "types")
        return classifier

    @cached_property
    def reader(self) -> Reader:
        if "reader" not in self._tuning.networks:
            return shared_reader(self._reader)
        reader = Reader(*frozen(self._reader, READER_KIND))
        self._restore(reader.restore, "reader")
        return reader

    def _tuned(self, name: str) -> Encoder:
        encoder = Encoder(self.encoder.name)
        self._restore(lambda arrays: restore_tuned(encoder.network, arrays), name)
        return encoder

    def _restore(self, restore: Any, name: str) -> None:
        try:
            restore(self._tuning.networks[name])
        except (LookupError, ValueError, RuntimeError) as error:
            raise ModelFileError(f"the tuning is damaged: {error!s:.200}. Learn anew.") from None
