"""What `ask --learn` learns for an index, its file, and the models that answer with it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from kenner.encoders.reader import Reader, shared_reader
from kenner.encoders.text import Encoder, shared_encoder
from kenner.io import store
from kenner.io.schema import Arrays, As, Maybe, Record, Via
from kenner.io.weights import read_weights
from kenner.language.answering.question_types import Classifier
from kenner.language.choice import Weights, weights_schema
from kenner.language.indexing.contents import Index
from kenner.learn.neural import load_into
from kenner.learn.tuning import restore_tuned, restore_weights
from kenner.support.caching import cached_property
from kenner.support.errors import InputError, ModelFileError
from kenner.support.files import PathLike

# Before `ask --learn`. `passage_chains`, `fusion` and `reading` make the features.
WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS = read_weights(WEIGHTS_FILE)
NamedArrays = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Tuning:
    """It holds no text, and fits any index that has the same encoder."""

    fingerprint: str = ""  # of the encoder before tuning
    examples: int = 0
    weights: Mapping[str, Weights] = field(default_factory=lambda: WEIGHTS)
    types: tuple[str, ...] = ()  # that the classifier tells apart
    reader: str | None = None
    # By network: "passages", "queries", "types" and "reader", as far as each was tuned.
    networks: Mapping[str, NamedArrays] = field(default_factory=dict, repr=False)

    @property
    def parts(self) -> list[str]:
        changed = [name for name, own in self.weights.items() if own != WEIGHTS[name]]
        return [*self.networks, *changed]

    def save(self, path: PathLike) -> None:
        store.TUNING.save(path, _FILE, self)

    @classmethod
    def load(cls, path: PathLike) -> "Tuning":
        return store.TUNING.load(path, _FILE)


UNTUNED = Tuning()


def _by_network(arrays: NamedArrays) -> dict[str, NamedArrays]:
    networks: dict[str, Any] = {}
    for key, array in arrays.items():
        network, name = key.split("/")
        networks.setdefault(network, {})[name] = array
    return networks


def _flat(networks: Mapping[str, NamedArrays]) -> NamedArrays:
    return {f"{n}/{name}": array for n, own in networks.items() for name, array in own.items()}


_FILE = Record(
    Tuning,
    {
        "fingerprint": str,
        "examples": int,
        "weights": Record(dict, {name: weights_schema(own) for name, own in WEIGHTS.items()}),
        "types": Via([str], tuple),
        "reader": Maybe(str),
        "": As("networks", Via(Arrays(), _by_network, _flat)),
    },
)


class Models:
    """Each is loaded when it is first needed."""

    def __init__(self, index: Index, tuning: Tuning, reader: str) -> None:
        self.encoder, self._tuning, self._reader = shared_encoder(index.encoder), tuning, reader
        self.weights = tuning.weights
        if self.encoder.fingerprint != index.fingerprint:
            raise InputError(
                f"the encoder {index.encoder} has changed since the index was made. "
                "Run `kenner index` again."
            )
        if tuning.fingerprint not in ("", index.fingerprint):
            raise InputError("the tuning was learned on an index with another encoder. Learn anew.")
        if tuning.reader not in (None, reader):
            raise InputError(f"the tuning is of the reader {tuning.reader}, not of {reader}.")

    def reencoded(self, index: Index) -> Index:
        """With the vectors of a tuned passage encoder. The vector cache keeps them."""
        if "passages" not in self._tuning.networks:
            return index
        vectors = self._tuned("passages").vectors(index.full_texts(range(index.chunks.height)))
        return replace(index, vectors=vectors.astype(np.float16))

    @cached_property
    def query_encoder(self) -> Encoder:
        tuned = [name for name in ("queries", "passages") if name in self._tuning.networks]
        return self._tuned(tuned[0]) if tuned else self.encoder

    @cached_property
    def classifier(self) -> Classifier | None:
        if "types" not in self._tuning.networks:
            return None
        classifier = Classifier(self._tuned("types"), self._tuning.types)
        self._restore("types", load_into, classifier.heads)
        return classifier

    @cached_property
    def reader(self) -> Reader:
        if "reader" not in self._tuning.networks:
            return shared_reader(self._reader)
        reader = Reader(self._reader)
        self._restore("reader", restore_weights, reader.network)
        return reader

    def _tuned(self, name: str) -> Encoder:
        encoder = Encoder(self.encoder.name)
        self._restore(name, restore_tuned, encoder.network)
        return encoder

    def _restore(self, name: str, restore: Callable[[Any, NamedArrays], None], into: Any) -> None:
        try:
            restore(into, self._tuning.networks[name])
        except (LookupError, ValueError, RuntimeError) as error:
            raise ModelFileError(f"the tuning is damaged: {error!s:.200}. Learn anew.") from None
