"""The extractor: a pair network, and what its examples taught about each relation."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
import torch

from kenner.encoders import DEFAULT_ENCODER
from kenner.encoders.hub import lasting
from kenner.encoders.text import shared_encoder, unit_vectors
from kenner.evaluation.texts import held_out_by_text
from kenner.io import store
from kenner.io.schema import Maybe, Record
from kenner.language import choice
from kenner.language.relations import training
from kenner.language.relations.network import PairNetwork, turned
from kenner.language.relations.pairs import Pair, usual_wordings
from kenner.language.relations.prototypes import WEIGHTS, Prototypes, sums_by_relation
from kenner.learn import tuning
from kenner.learn.neural import load_into
from kenner.support.errors import InputError
from kenner.support.files import PathLike
from kenner.support.progress import Deadline, notify

_KEPT = 64  # examples of a relation that make its prototype after training
_KEPT_NONE = 2500
_FEWEST_TO_TRAIN = 50  # examples; with fewer, a network would only learn them by heart


@dataclass(frozen=True)
class Report:
    examples: int = 0
    relations: int = 0
    steps: int = 0
    held_out: int = 0
    accuracy: float | None = None  # on the held-out examples, "none" included


@dataclass(frozen=True)
class Extractor:
    network: PairNetwork
    descriptions: Mapping[str, str] = field(default_factory=dict)  # of the relations it has met
    sums: Mapping[str | None, np.ndarray] = field(default_factory=dict)  # of their examples' points
    corrections: Mapping[str, np.ndarray] = field(default_factory=dict)
    counts: Mapping[str, int] = field(default_factory=dict)
    weights: choice.Weights = field(default_factory=lambda: WEIGHTS)
    report: Report = Report()
    wordings: Mapping[str, str] = field(default_factory=dict)  # see `usual_wordings`
    fingerprint: str | None = None  # of the encoder, before it was tuned

    @property
    def encoder(self) -> str:
        return self.network.encoder.name

    @classmethod
    def untrained(cls, encoder: str | None = None) -> "Extractor":
        shared = shared_encoder(lasting(encoder or DEFAULT_ENCODER))
        return cls(PairNetwork(shared), fingerprint=shared.fingerprint)

    @classmethod
    def fit(
        cls,
        examples: Sequence[Pair],
        descriptions: Mapping[str, str],
        encoder: str | None,
        settings: Mapping[str, Any],
        deadline: Deadline,
        seed: int,
        device: torch.device,
    ) -> "Extractor":
        """Train the network, make the prototypes, and calibrate them on held-out texts."""
        chosen = training.settings_for(settings, len(examples))
        rng = np.random.default_rng(seed)
        pairs = [examples[n] for n in rng.permutation(len(examples))]
        is_held = held_out_by_text([p.text for p in pairs], [p.relation for p in pairs])
        held, rest = (list(compress(pairs, np.equal(is_held, side))) for side in (True, False))
        shared, steps = shared_encoder(lasting(encoder or DEFAULT_ENCODER)), 0
        network = PairNetwork(shared.copied())
        network.to(device).encoder.network.to(device)
        stated = Counter(pair.relation for pair in rest if pair.relation is not None)
        if stated.total() >= _FEWEST_TO_TRAIN and len(stated) > 1:
            steps = training.train(network, rest, descriptions, chosen, deadline.share(0.8), seed)
        else:
            notify(
                f"Training the encoder takes {_FEWEST_TO_TRAIN} examples, of two relations or "
                "more. These only make the prototypes."
            )
        report = Report(len(examples), len(stated), steps)
        fitted = cls(
            network,
            descriptions,
            counts=stated,
            report=report,
            wordings=usual_wordings(pairs),
            fingerprint=shared.fingerprint,
        )
        return fitted._with_prototypes(rest, held, rng)

    def prototypes(
        self,
        descriptions: Mapping[str, str],
        examples: Sequence[Pair] = (),
        counts: Mapping[str, int] | None = None,
    ) -> Prototypes:
        """For these relations: the direction of all their examples, and their description as one.

        `counts` says how common each is, unless the extractor's own examples did.
        """
        network, relations = self.network, list(descriptions)
        shown = sums_by_relation(network.vectors(examples), [pair.relation for pair in examples])
        zero = np.zeros(network.width, np.float32)
        sums = np.array([shown.get(r, zero) + self.sums.get(r, zero) for r in [*relations, None]])
        points = unit_vectors(sums[:-1] + network.description_vectors(list(descriptions.values())))
        none = unit_vectors(sums[-1] + sums[-1, turned(network.width)])
        if counts is None or self.counts.keys() & descriptions.keys():
            counts = self.counts
        often = np.array([1 + counts.get(relation, 0) for relation in relations])
        corrections = np.array([self.corrections.get(relation, zero) for relation in relations])
        shares, bare = often / often.sum(), np.count_nonzero(sums[:-1], axis=1) == 0
        return Prototypes(relations, points, none, shares, bare, corrections, self.weights)

    def likeliest(self, prototypes: Prototypes, pairs: Sequence[Pair]) -> pl.DataFrame:
        """(option, chance, any): each pair's best relation, and the chance of any at all."""
        tables = []
        for part in prototypes.batches(len(pairs)):
            vectors = self.network.vectors(pairs[part])
            chances = prototypes.chances(pairs[part], vectors, both_ways=False)
            columns = chances.argmax(1), chances.max(1), chances.sum(1)
            tables.append(pl.DataFrame(dict(zip(_OPTIONS, columns, strict=True))))
        return pl.concat([_OPTIONS.to_frame(), *tables])

    def save(self, path: PathLike) -> None:
        network = self.network
        arrays: dict[str, Any] = {}
        for name, table in (("sums", self.sums), ("corrections", self.corrections)):
            arrays[name] = np.array(list(table.values()), np.float32).reshape(-1, network.width)
        if self.report.steps:
            arrays |= tuning.tuned_arrays(network.encoder.network)
            arrays |= {"maps": network.maps.detach().cpu().numpy(), "metric": network.metric}
        store.EXTRACTOR.write(path, _SCHEMA.dump(self).contents, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Extractor":
        with store.EXTRACTOR.opened(path) as (contents, arrays):
            own = _SCHEMA.load(contents)
            encoder = shared_encoder(own.pop("encoder"))
            encoder = encoder.as_saved(own["fingerprint"], "this extractor", "fit it again")
            network = PairNetwork(encoder.copied())
            width = network.width
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise ValueError("a weight is not a number")
            if own["report"].steps:
                tuning.restore_tuned(network.encoder.network, arrays)
                load_into(network, arrays)
                network.metric = arrays["metric"].reshape(width, width)
            for name in ("sums", "corrections"):
                own[name] = dict(zip(own[name], arrays[name].reshape(-1, width), strict=True))
            return cls(network, **own)

    def _with_prototypes(
        self, examples: Sequence[Pair], held: Sequence[Pair], rng: np.random.Generator
    ) -> "Extractor":
        network, kept = self.network, _first_of_each(examples)
        points, labels = network.vectors(kept), [pair.relation for pair in kept]
        if self.report.steps:
            sums, sizes = sums_by_relation(points, labels), Counter(labels)
            means = np.array([sums[relation] / sizes[relation] for relation in labels])
            points = network.fit_metric(points, points - means)
        fitted = replace(self, sums=sums_by_relation(points, labels))
        if not held:
            return fitted
        found, checks = fitted.prototypes(self.descriptions), network.vectors(held)
        found = found.calibrated(held, checks, rng).corrected(kept, points, rng)
        found = found.calibrated(held, checks, rng)
        chances = found.chances(held, checks, both_ways=True)
        given = np.where(chances.max(1) > 1 - chances.sum(1), chances.argmax(1), -1)
        accuracy = float(np.mean(given == found.answers(held)))
        return replace(
            fitted,
            corrections=dict(zip(found.relations, found.corrections, strict=True)),
            weights=found.weights,
            report=replace(self.report, held_out=len(held), accuracy=accuracy),
        )


_REPORT = Record(
    Report,
    {"examples": int, "relations": int, "steps": int, "held_out": int, "accuracy": Maybe(float)},
)
_SCHEMA = Record[dict[str, Any]](
    dict,
    {
        "encoder": str,
        "fingerprint": Maybe(str),
        "wordings": Maybe({str: str}, {}),
        "descriptions": {str: str},
        "counts": {str: int},
        "weights": choice.weights_schema(WEIGHTS),
        "report": _REPORT,
        # The relations of the rows of the arrays with the same keys.
        "sums": [Maybe(str)],
        "corrections": [str],
    },
)
_OPTIONS = pl.Schema({"option": pl.Int64, "chance": pl.Float64, "any": pl.Float64})


def extractor_from(given: "Extractor | PathLike | None", encoder: str | None) -> Extractor:
    if given is None:
        return Extractor.untrained(encoder)
    if encoder is not None:
        raise InputError("a fitted extractor has its own encoder. Leave --encoder out.")
    return given if isinstance(given, Extractor) else Extractor.load(given)


def _first_of_each(examples: Iterable[Pair]) -> list[Pair]:
    counts: Counter[str | None] = Counter()
    kept = []
    for pair in examples:
        counts[pair.relation] += 1
        if counts[pair.relation] <= (_KEPT_NONE if pair.relation is None else _KEPT):
            kept.append(pair)
    return kept
