"""Making, loading and changing models."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from kenner.api import merging, storage
from kenner.api.earlier import added_since
from kenner.api.methods import FORECASTERS, method_class
from kenner.api.model import Model
from kenner.core.beliefs import Beliefs
from kenner.core.contract import FitRequest, HasValidation, capable
from kenner.curation import learning
from kenner.encoders import DEFAULT_ENCODER
from kenner.evaluation.report import FitReport
from kenner.graph.facts import distinct, fully_named, without
from kenner.graph.graph import Graph
from kenner.io import changes
from kenner.io.readers import ReadOptions, Source, read_tables
from kenner.io.readers.options import DETECT
from kenner.support.errors import InputError
from kenner.support.extras import require
from kenner.support.files import PathLike, locked
from kenner.support.forks import check_not_forked
from kenner.support.progress import Deadline, notify, progress_bars
from kenner.support.settings import checked_seed


def fit(
    *sources: Source | Graph,
    valid: Source | None = None,
    tune_on: Source | None = None,
    false: Source | None = None,
    entities: Source | None = None,
    merge: Source | None = None,
    min_probability: float | None = None,
    shapes: PathLike | Sequence[PathLike] | None = None,
    start: Model | PathLike | None = None,
    earlier: Source | Graph | Model | None = None,
    text: bool = False,
    encoder: str | None = None,
    method: str = "default",
    minutes: float | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
    checkpoint: PathLike | None = None,
    distributed: bool = False,
    overrule: bool = False,
    names: str | None = None,
    allow_gap: bool = False,
    options: ReadOptions = DETECT,
    progress: bool = True,
    on_read: Callable[[Graph], None] | None = None,
    **reading: Any,
) -> Model:
    """Learn a model from files, folders, frames, tuples or a `Graph`.

    `valid` facts fit the ranker and count as known, but are never evidence. `tune_on` facts only
    choose settings, and the model does not know them. `false` facts teach `score` what wrong looks
    like.

    With `start`, the sources are added to that model's graph and
    its training continues. With `text`, names and descriptions are evidence too, read by `encoder`:
    a hub model's name or a folder. A fit that was stopped goes on from its `checkpoint`. With
    `distributed`, the processes that `torchrun` started share the fit, and each gets the model.
    With `earlier`, an older export or model, the ranker adapts to what has been added since.

    `merge`, `min_probability`, `shapes`, `overrule`, `names` and `allow_gap` are those of
    `Model.update`. Any other keyword is one of `read`'s, such as `head`. `on_read` is given the
    graph before the learning begins.
    """
    check_not_forked()
    began, deadline = time.monotonic(), Deadline.in_minutes(minutes)
    checked_seed(seed)
    method_class(method)  # a slip in its name should not wait for the files
    begun = start if start is None or isinstance(start, Model) else load(start)

    policy = changes.Policy(overrule, names, allow_gap, min_probability)
    graph, options = _starting_graph(begun, method, replace(options, **reading))
    graph = _with_sources(graph, sources, valid, entities, options, policy)
    if shapes is not None:
        from kenner.api.constraining import with_shapes

        graph = with_shapes(graph, shapes)
    graph = merging.with_pairs(graph, merge, None, options, policy)
    method, graph = _matched(method, graph)
    if (text or encoder) and graph.time_kind:
        raise InputError("--text is for undated graphs. Leave it out, or add --no-time.")
    if false is not None:
        graph = changes.deny(graph, changes.read_false_rows(graph, false, options))
    graph = graph.with_merges(replace(graph.merges, unmerged_arrays=None))
    merging.notify_conflicts(Graph() if begun is None else begun.graph, graph)
    if on_read is not None:
        on_read(graph)
    if tune_on is not None:
        graph = _with_tuning_facts(graph, changes.read_rows(graph, tune_on, options))

    request = FitRequest(
        seed,
        deadline,
        start=None if begun is None else begun.method,
        settings=dict(settings or {}),
        device=device,
        checkpoint=None if checkpoint is None else Path(checkpoint),
        encoder=encoder or (DEFAULT_ENCODER if text else None),
        minutes=minutes or math.inf,
        valid_only_tunes=tune_on is not None,
        added=None if earlier is None else added_since(earlier, graph, method, options),
    )
    with progress_bars(progress), _group(method) if distributed else nullcontext():
        model = fit_graph(method, graph, request, began)
    if tune_on is not None:
        blind = capable(model.method, HasValidation).without_validation()
        model = Model(model.name, Beliefs(blind), model.report)
    if begun is None or graph.time_kind:
        return model
    # Facts that a new merge has moved are no accepted suggestions.
    decisions = learning.after_update(begun.beliefs, model.graph.with_merges(begun.graph.merges))
    return Model(model.name, Beliefs(model.method, decisions), model.report)


def fit_graph(method: str, graph: Graph, request: FitRequest, began: float | None = None) -> Model:
    """Fit a method, by its name, on a graph that is already read. `began` is a monotonic time."""
    began = time.monotonic() if began is None else began
    method, graph = _matched(method, graph)
    if not len(graph.facts):
        raise InputError("there are no facts to learn from. Give a file or folder of facts.")
    changes.check_size(graph)
    fitted, ranks = method_class(method).fit(graph, request)
    report = FitReport.of(time.monotonic() - began, request.seed, ranks)
    if request.added is not None and len(ranks):
        report = replace(report, added=len(request.added) or None)
    return Model(method, Beliefs(fitted), report)


def load(path: PathLike) -> Model:
    """Open a model file."""
    return Model(*storage.load(path))


def update(
    path: PathLike,
    *sources: Source,
    entities: Source | None = None,
    retract: Source | None = None,
    false: Source | None = None,
    merge: Source | None = None,
    unmerge: Source | None = None,
    min_probability: float | None = None,
    shapes: PathLike | Sequence[PathLike] | None = None,
    output: PathLike | None = None,
    overrule: bool = False,
    names: str | None = None,
    allow_gap: bool = False,
    options: ReadOptions = DETECT,
) -> Model:
    """`Model.update` on a model file. Updates of one file take turns, so none is lost."""
    target = path if output is None else output
    with locked(target):
        model = load(path)
        model.update(
            *sources,
            entities=entities,
            retract=retract,
            false=false,
            merge=merge,
            unmerge=unmerge,
            min_probability=min_probability,
            shapes=shapes,
            overrule=overrule,
            names=names,
            allow_gap=allow_gap,
            options=options,
        )
        model.save(target)
    return model


def _starting_graph(
    earlier: Model | None, method: str, options: ReadOptions
) -> tuple[Graph, ReadOptions]:
    """The graph to add to, and how to read: both without times, if the fit cannot use them."""
    graph = Graph() if earlier is None else earlier.graph.as_written()
    uses_times = method in ("default", *FORECASTERS) and options.time is not False
    if not uses_times:
        graph, options = graph.undated(), replace(options, time=False)
    if len(graph.facts):
        return graph, changes.suited(options, graph)
    return graph, replace(options, event_times="any") if method in FORECASTERS else options


def _with_sources(
    graph: Graph,
    sources: Sequence[Source | Graph],
    valid: Source | None,
    entities: Source | None,
    options: ReadOptions,
    policy: changes.Policy,
) -> Graph:
    files = [source for source in sources if not isinstance(source, Graph)]
    for given in sources:
        if isinstance(given, Graph):
            own = given.undated() if options.time is False else given
            graph = changes.merge(graph, own, policy)
    if not files and valid is None and entities is None:
        return graph
    tables = read_tables(
        *files,
        valid=valid,
        entities=entities,
        options=options,
        need_facts=not len(graph.facts),
        held=graph if len(graph.entities) else None,
    )
    return changes.add(graph, tables, policy)


def _with_tuning_facts(graph: Graph, rows: pl.DataFrame) -> Graph:
    """As its validation facts, for the length of the fit. They bring no names of their own."""
    if graph.time_kind:
        raise InputError("--tune-on is for undated graphs. Leave it out, or add --no-time.")
    facts = graph.number(rows, labels=True)
    facts = without(distinct(graph.with_mirrors(facts[fully_named(facts)])), graph.facts)
    if len(without(graph.valid, facts)):
        raise InputError(
            "--tune-on cannot be combined with other validation facts, from --valid or a folder's "
            "valid file. Give the file of training facts alone."
        )
    if not len(facts := without(facts, graph.false)):
        raise InputError("--tune-on has no new fact about the graph's entities and relations.")
    return replace(graph, valid=facts)


def _group(method: str) -> AbstractContextManager[None]:
    if method != "default":
        raise InputError("only the default method, on undated facts, can be distributed.")
    require("neural", "a distributed fit")
    from kenner.learn.torch_group import launched

    return launched()


def _matched(method: str, graph: Graph) -> tuple[str, Graph]:
    """The method that the default stands for, and the graph as that method needs it."""
    times = graph.history[:, 3]
    if len(times) and times[0] < times[-1]:
        return "history" if method == "default" else method, graph
    if method in FORECASTERS:
        raise InputError(
            f"the method {method} needs facts from at least two times. See with `kenner inspect` "
            "whether their time column was read, and name it with --time-column."
        )
    if len(times):
        notify("All facts have the same time, so there is nothing to forecast from. It is ignored.")
    return method, graph.undated()
