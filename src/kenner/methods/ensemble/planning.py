"""Before a fit: whether it can be done, with which settings, and at what cost."""

import json
import math
import zlib
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from typing import NamedTuple

from kenner.core.contract import FitRequest
from kenner.evaluation.splits import Split
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.learn.process_group import process_group
from kenner.learn.stages import Stages
from kenner.methods.ensemble.building import CONTINUATION
from kenner.methods.ensemble.ensemble import Ensemble
from kenner.methods.ensemble.sources.embedding import training
from kenner.methods.ensemble.sources.embedding.batches import count_training_queries
from kenner.methods.ensemble.sources.embedding.trainer import EmbeddingSettings
from kenner.methods.ensemble.sources.path_network.training import count_examples
from kenner.support import machine
from kenner.support.errors import InputError
from kenner.support.extras import require
from kenner.support.parallel import local_processes, thread_count
from kenner.support.progress import notify
from kenner.support.settings import Amount, Count, Width, parse_settings
from kenner.support.sizes import is_large

_WORTH_TELLING, _WORTH_A_CHECKPOINT = 60, 900  # seconds
_EFFICIENCY = 0.6  # of the embedding's steps, against bare matrix products
# Seconds on one core of the machine in docs/benchmarks.md.
_AN_EDGE, _A_TRAINING_QUERY, _AN_EXAMPLE, _A_HELD_OUT_FACT = 4e-6, 3e-6, 2.5e-4, 5e-3
# Bytes.
_FIXED, _FOR_AN_EDGE, _FOR_A_HELD_OUT_FACT = 0.3e9, 40, 70_000


@dataclass(frozen=True)
class _Settable:
    dimensions: Width
    batch: Count
    negatives: Count
    n3_weight: Amount
    epochs: Count


class Estimate(NamedTuple):
    seconds: float
    bytes: float  # of each process, besides what it already holds


def check(graph: Graph, request: FitRequest) -> None:
    if request.device != "cpu":
        require("neural", "--device")
        from kenner.learn.neural import device_named

        device_named(request.device)
    if (own := process_group()).size == 1:
        return
    # The processes must take the same course, whatever their clocks and libraries say.
    given = request.minutes < math.inf, request.encoder, request.device != "cpu"
    for flag, value in zip(("--minutes", "--text", "--device"), given, strict=True):
        if value:
            raise InputError(f"a distributed fit does not take {flag}. Leave it out.")
    if request.added is not None:
        raise InputError("a distributed fit does not take --earlier. Leave it out.")
    code = zlib.crc32(f"{_identity(graph, request)} {request.checkpoint is None}".encode())
    if own.all_reduce_min(code) != -own.all_reduce_min(-code):
        raise InputError(
            "the processes differ in their facts, options or releases. Give each machine the same."
        )


def chosen_settings(index: Index, request: FitRequest, seconds: float) -> EmbeddingSettings:
    """Those that suit the graph and `seconds` for the embedding, unless the user set them."""
    planned = training.plan(index, seconds * _EFFICIENCY * machine.product_rate() / 12)
    settings = parse_settings(_Settable, request.settings, **asdict(planned))
    if settings.negatives < 2:
        raise InputError("the setting negatives must be at least 2.")
    return EmbeddingSettings(**asdict(settings))


def fold_settings(
    index: Index, settings: EmbeddingSettings, request: FitRequest
) -> EmbeddingSettings:
    """What the user set holds for the folds too."""
    return settings if request.settings else training.for_folds(index, settings)


def estimate(
    splits: list[Split], settings: EmbeddingSettings, request: FitRequest, continued: bool
) -> Estimate:
    """On the CPU, and without text."""
    index, processes = splits[0].graph.index, process_group().size
    n_edges, held_out = len(index.target), min(sum(len(s.held_out) for s in splits), 15_000)
    rough = fold_settings(index, settings, request)
    if rough == settings:
        runs = [(settings, len(splits) + CONTINUATION * continued)]
    else:
        runs = [(settings, 1), (rough, len(splits) - (not continued))]
    epochs = sum(own.epochs * count for own, count in runs)
    work = sum(training.epoch_work(index, own) * own.epochs * count for own, count in runs)
    on_a_core = (
        _AN_EDGE * n_edges
        + _A_TRAINING_QUERY * count_training_queries(index) * epochs
        + _AN_EXAMPLE * count_examples(index)
        + _A_HELD_OUT_FACT * held_out
    )
    numbers, width = index.n_entities * 2 * settings.dimensions, 2 * settings.dimensions
    # The table and Adagrad's state are shared out. The rounded vectors are not.
    learning, rounded = (4, 4) if is_large(index.n_entities) else (8, 5 * (1 + len(splits)))
    negatives = min(settings.negatives, index.n_entities)
    directed = 4 * (min(settings.batch, n_edges) * (negatives + 12 * width) + 3 * negatives * width)
    return Estimate(
        12 * work / (_EFFICIENCY * machine.product_rate()) + on_a_core / thread_count(),
        _FIXED
        + _FOR_AN_EDGE * n_edges * len(splits)
        + _FOR_A_HELD_OUT_FACT * held_out
        + numbers * (learning / processes + rounded)
        + directed,
    )


def announce(
    graph: Graph, splits: list[Split], settings: EmbeddingSettings, request: FitRequest
) -> None:
    """Say what a long fit will take, and refuse one that has no room."""
    continued = len(splits[0].graph.facts) < len(graph.facts)
    needed, (held, free) = estimate(splits, settings, request, continued), machine.memory()
    if needed.bytes > (free := process_group().all_reduce_min(free // local_processes())):
        fewer = (replace(settings, dimensions=2**power) for power in range(13, 2, -1))
        roomy = (own for own in fewer if estimate(splits, own, request, continued).bytes <= free)
        remedy = "Fit on a part of the facts, or on a machine with more memory."
        if (narrower := next(roomy, None)) is not None:
            remedy = f"It would fit with --set dimensions={narrower.dimensions}"
            remedy += ", which starts afresh." if request.start else "."
        raise InputError(
            f"this fit needs about {needed.bytes / 1e9:,.1f} GB more memory, and "
            f"{free / 1e9:,.1f} GB is free. {remedy}"
        )
    if (seconds := min(needed.seconds, request.deadline.left)) > _WORTH_TELLING:
        gigabytes = (held + needed.bytes) / 1e9
        advised = seconds > _WORTH_A_CHECKPOINT and request.checkpoint is None
        notify(
            f"Expect about {seconds / 60:,.0f} min and {gigabytes:,.1f} GB of memory"
            + (", and more for reading the text." if request.encoder else ".")
            + " With --checkpoint FOLDER, a stopped fit goes on where it was." * advised
        )


def stages_of(graph: Graph, request: FitRequest) -> Stages:
    if request.checkpoint is None:
        return Stages()
    return Stages.opened(request.checkpoint, _identity(graph, request))


def _identity(graph: Graph, request: FitRequest) -> str:
    """Of all that decides a fit's course."""
    tables = graph.entities.table, graph.relations.table, graph.attributes
    arrays = [graph.facts, graph.valid, graph.false, graph.retracted, graph.typed, graph.weights]
    arrays += [table.hash_rows().to_numpy() for table in tables]
    if isinstance(request.start, Ensemble):
        arrays.append(request.start.evidence.vectors.scale)
    if request.added is not None:
        arrays.append(request.added)
    parts = [
        [zlib.crc32(array.reshape(-1).data) for array in arrays],
        [request.seed, request.encoder, request.minutes, process_group().size, version("kenner")],
        sorted((name, str(value)) for name, value in request.settings.items()),
    ]
    return json.dumps(parts)
