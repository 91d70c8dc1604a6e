"""The extractor: a pair network, and what its examples taught about each relation."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from zlib import crc32

import numpy as np
import polars as pl
import torch

from kenner.encoders import DEFAULT_ENCODER
from kenner.encoders.hub import lasting
from kenner.encoders.text import Encoder, shared_encoder
from kenner.language import saving, tuning
from kenner.language.linking import choice
from kenner.language.relations import training
from kenner.language.relations.network import PairNetwork, turned
from kenner.language.relations.pairs import Pair
from kenner.language.relations.prototypes import (
    WEIGHTS,
    Prototypes,
    calibrated,
    corrected,
    directions,
    sums_by_relation,
)
from kenner.support.errors import InputError
from kenner.support.files import PathLike
from kenner.support.parallel import slices
from kenner.support.progress import Deadline, notify

_KEPT = 64  # examples of a relation that make its prototype after training
_KEPT_NONE = 2500
_TABLES = ("sums", "corrections")
_HELD_SHARE, _MOST_HELD, _FEWEST_HELD = 10, 1000, 20  # one text in so many; pairs; pairs
_FEWEST_TO_TRAIN = 50  # examples; with fewer, a network would only learn them by heart
_CELLS = 1 << 21  # of (pairs, options) at a time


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

    @classmethod
    def untrained(cls, encoder: str | None = None) -> "Extractor":
        return cls(PairNetwork(shared_encoder(lasting(encoder or DEFAULT_ENCODER))))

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
        held, rest = _held_out([examples[n] for n in rng.permutation(len(examples))])
        name, steps = lasting(encoder or DEFAULT_ENCODER), 0
        network = PairNetwork(Encoder(name))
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
        return cls(network, descriptions, counts=stated, report=report)._taught(rest, held, rng)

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
        points = directions(sums[:-1] + network.description_vectors(list(descriptions.values())))
        none = directions(sums[-1] + sums[-1, turned(network.width)])
        if counts is None or self.counts.keys() & descriptions.keys():
            counts = self.counts
        often = np.array([1 + counts.get(relation, 0) for relation in relations])
        corrections = np.array([self.corrections.get(relation, zero) for relation in relations])
        shares, bare = often / often.sum(), np.count_nonzero(sums[:-1], axis=1) == 0
        return Prototypes(relations, points, none, shares, bare, corrections, self.weights)

    def likeliest(
        self, prototypes: Prototypes, pairs: Sequence[Pair], top: int, *, both_ways: bool
    ) -> pl.DataFrame:
        """(pair, option, chance, any): each pair's `top` options, and the chance of any at all."""
        tables, options = [], len(prototypes.relations) * (1 + both_ways)
        for part in slices(len(pairs), max(min(_CELLS // options, 4096), 1)):
            vectors = self.network.vectors(pairs[part])
            chances = prototypes.chances(pairs[part], vectors, both_ways=both_ways)
            best = np.argsort(-chances, axis=1, kind="stable")[:, :top]
            row = np.repeat(np.arange(len(best)), best.shape[1])
            columns = (
                part.start + row,
                best.ravel(),
                chances[row, best.ravel()],
                chances.sum(1)[row],
            )
            tables.append(pl.DataFrame(dict(zip(_OPTIONS, columns, strict=True))))
        return pl.concat([_OPTIONS.to_frame(), *tables])

    def save(self, path: PathLike) -> None:
        network = self.network
        contents = {name: getattr(self, name) for name in ("descriptions", "counts", "weights")}
        contents |= {"encoder": network.encoder.name, "report": vars(self.report)}
        arrays = {}
        for name in _TABLES:
            contents[name], rows = list(getattr(self, name)), list(getattr(self, name).values())
            arrays[name] = np.array(rows, np.float32).reshape(-1, network.width)
        if self.report.steps:
            arrays |= tuning.tuned_arrays(network.encoder.network)
            arrays["maps"] = network.maps.detach().cpu().numpy()
            arrays["metric"] = np.asarray(network.metric)
        saving.save(path, "extractor", contents, arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Extractor":
        with saving.opened(path, "extractor") as (contents, arrays):
            network = PairNetwork(Encoder(str(contents["encoder"])))
            report, width = Report(**contents["report"]), network.width
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise ValueError("a weight is not a number")
            if report.steps:
                tuning.restore_tuned(network.encoder.network, arrays)
                network.maps.data[:] = torch.from_numpy(arrays["maps"].reshape(network.maps.shape))
                network.metric = np.array(arrays["metric"]).reshape(width, width)
            sums, corrections = (
                dict(zip(contents[name], np.array(arrays[name]).reshape(-1, width), strict=True))
                for name in _TABLES
            )
            descriptions, counts = dict(contents["descriptions"]), dict(contents["counts"])
            weights = choice.restored(contents["weights"], WEIGHTS)
            return cls(network, descriptions, sums, corrections, counts, weights, report)

    def _taught(
        self, examples: Sequence[Pair], held: Sequence[Pair], rng: np.random.Generator
    ) -> "Extractor":
        network, kept = self.network, _first_of_each(examples)
        points, labels = network.vectors(kept), [pair.relation for pair in kept]
        if self.report.steps:
            sums, sizes = sums_by_relation(points, labels), Counter(labels)
            means = np.array([sums[relation] / sizes[relation] for relation in labels])
            points = network.fit_metric(points, points - means)
        taught = replace(self, sums=sums_by_relation(points, labels))
        if not held:
            return taught
        found, checks = taught.prototypes(self.descriptions), network.vectors(held)
        found = replace(found, weights=calibrated(found, held, checks, rng))
        found = replace(found, corrections=corrected(found, kept, points, rng))
        found = replace(found, weights=calibrated(found, held, checks, rng))
        chances = found.chances(held, checks, both_ways=True)
        given = np.where(chances.max(1) > 1 - chances.sum(1), chances.argmax(1), -1)
        accuracy = float(np.mean(given == found.answers(held)))
        return replace(
            taught,
            corrections=dict(zip(found.relations, found.corrections, strict=True)),
            weights=found.weights,
            report=replace(self.report, held_out=len(held), accuracy=accuracy),
        )


_OPTIONS = pl.Schema(
    {"pair": pl.Int64, "option": pl.Int64, "chance": pl.Float64, "any": pl.Float64}
)


def extractor_from(given: "Extractor | PathLike | None", encoder: str | None) -> Extractor:
    if given is None:
        return Extractor.untrained(encoder)
    if encoder is not None:
        raise InputError("a fitted extractor has its own encoder. Leave --encoder out.")
    return given if isinstance(given, Extractor) else Extractor.load(given)


def _held_out(examples: Sequence[Pair]) -> tuple[list[Pair], list[Pair]]:
    """By text, so that no sentence is on both sides. A relation's first example always stays."""
    held: list[Pair] = []
    rest: list[Pair] = []
    sides: dict[str, list[Pair]] = {}
    met: set[str | None] = set()
    for pair in examples:
        due = crc32(pair.text.encode()) % _HELD_SHARE == 0 and len(held) < _MOST_HELD
        side = sides.setdefault(pair.text, held if due and pair.relation in met else rest)
        side.append(pair)
        if side is rest:
            met.add(pair.relation)
    return (held, rest) if len(held) >= _FEWEST_HELD else ([], list(examples))


def _first_of_each(examples: Iterable[Pair]) -> list[Pair]:
    counts: Counter[str | None] = Counter()
    kept = []
    for pair in examples:
        counts[pair.relation] += 1
        if counts[pair.relation] <= (_KEPT_NONE if pair.relation is None else _KEPT):
            kept.append(pair)
    return kept
