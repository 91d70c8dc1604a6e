"""Measuring executors on files of queries whose hard answers need facts that the model lacks."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kenner.core.contract import HasValidation, capable
from kenner.evaluation.complex_queries import QueryEvaluation, easy_edges, hard_answer_metrics
from kenner.graph.graph import Graph
from kenner.graph.index import Index
from kenner.io.readers.content import plain_text, read_bytes
from kenner.query import tree
from kenner.query.executors import Engine, Executor, stored_solutions
from kenner.query.plan import Branch, Plan, plan
from kenner.query.search import TRUTH
from kenner.support.errors import InputError, UnknownNameError, UnsupportedError
from kenner.support.files import PathLike
from kenner.support.parallel import parallel_map, slices
from kenner.support.progress import Deadline, notify, track

_QUERIES_AT_ONCE = 48


@dataclass(frozen=True)
class _Case:
    shape: str
    plan: Plan | None  # None if it has a name that the model does not know
    hard: np.ndarray  # negative for such a name
    n_easy: int | None


def holds_queries(path: PathLike) -> bool:
    """Whether this is a file of JSON lines whose first one has a query and hard answers."""
    if ".jsonl" not in Path(path).name.lower() or not Path(path).is_file():
        return False
    try:
        return {"query", "hard"} <= set(json.loads(next(_lines(path), (0, "{}"))[1]))
    except (ValueError, TypeError, RecursionError):
        return False


def evaluate_queries(
    engine: Engine, path: PathLike, executor: Executor, ignored: pl.DataFrame | None
) -> QueryEvaluation:
    graph = engine.method.graph
    easy_index = engine.stored.index if ignored is None else easy_edges(graph, ignored)
    if len(graph.valid):  # as in the papers, validation facts make answers easy but are no edges
        blind = capable(engine.method, HasValidation).without_validation()
        engine = Engine(replace(engine.base, method=blind), engine.missing)
    cases = [_case(graph, f"{path}, line {number}", line) for number, line in _lines(path)]
    if not cases:
        raise InputError(f"{path} holds no queries.")

    def work(part: slice) -> list[dict[str, Any]]:
        if executor.method == "default":  # rows come cheaper in batches
            branches = [b for case in cases[part] if case.plan for b in case.plan.branches]
            engine.likely.full_rows(np.array([*_anchors(branches)], np.int32).reshape(-1, 2))
        return [_measure(engine, executor, easy_index, case) for case in cases[part]]

    parts = slices(len(cases), _QUERIES_AT_ONCE)
    done = track(parallel_map(work, parts), "Answering queries", len(parts))
    rows = pl.DataFrame([row for part in done for row in part])
    if unknown := sum(case.plan is None for case in cases):
        notify(f"Queries with a name that the model does not know count as misses: {unknown:,}.")
    if differing := rows["differs"].sum():
        notify(
            f"Queries whose easy answers are not as many as the file says: {differing:,}. "
            "Give the validation facts with --ignore."
        )
    return QueryEvaluation.of(rows)


def _measure(engine: Engine, executor: Executor, easy_index: Index, case: _Case) -> dict[str, Any]:
    scores, easy, differs = np.zeros(easy_index.n_entities), None, False
    if case.plan is not None:
        (target,) = case.plan.selected
        found = engine.run(case.plan, executor, Deadline())
        scores[found[target].to_numpy()] = found[TRUTH].to_numpy()
        easy = stored_solutions(easy_index, case.plan, Deadline())[target].to_numpy()
        differs = case.n_easy not in (None, len(easy))
    return {"shape": case.shape, **hard_answer_metrics(scores, easy, case.hard), "differs": differs}


def _anchors(branches: list[Branch]) -> Iterator[tuple[int, int]]:
    for branch in branches:
        yield from _anchors([negation.branch for negation in branch.negations])
        for head, relation, tail in branch.atoms:
            for start, end in enumerate((head, tail)):
                if isinstance(end, int):
                    yield end, 2 * relation + start


def _lines(path: PathLike) -> Iterator[tuple[int, str]]:
    lines = enumerate(plain_text(read_bytes(Path(path)), str(path)).split("\n"), 1)
    return ((number, line) for number, line in lines if line.strip())


def _case(graph: Graph, place: str, line: str) -> _Case:
    try:
        record = json.loads(line)
        if not isinstance(record["hard"], list) or not record["hard"]:
            raise ValueError("`hard` must list at least one answer")
        hard = graph.entities.match(pl.Series(list(map(str, record["hard"]))).unique())
        try:
            planned = plan(query_of(record["query"]), graph)
        except UnknownNameError:
            planned = None
        if planned is not None and len(planned.selected) != 1:
            raise ValueError("it must select exactly one variable")
    except (ValueError, LookupError, TypeError, RecursionError, UnsupportedError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{place} is not a query with hard answers: {reason}") from None
    return _Case(str(record.get("shape", "all")), planned, hard, record.get("n_easy"))


def query_of(given: Any) -> tree.Query:
    """From SPARQL, or from nested operations: entity, project, and, or, not."""
    if isinstance(given, str):
        from kenner.query.sparql import parse

        return parse(given)
    numbers = count()

    def pattern(node: Any, end: tree.Variable) -> tree.Pattern:
        if node["op"] == "entity":
            return tree.values(end, [node["id"]])
        if node["op"] == "project":
            source, start = node["of"], tree.Variable(f"v{next(numbers)}")
            is_anchor = source["op"] == "entity"
            ends = [source["id"] if is_anchor else start, end][:: -1 if node.get("inverse") else 1]
            walked = tree.edge(ends[0], node["relation"], ends[1])
            return walked if is_anchor else pattern(source, start) & walked
        if node["op"] == "or":
            return reduce(tree.Either, (pattern(part, end) for part in node["of"]))
        if node["op"] == "and":
            held = reduce(tree.Both, (pattern(p, end) for p in node["of"] if p["op"] != "not"))
            return reduce(
                tree.Unless, (pattern(p["of"], end) for p in node["of"] if p["op"] == "not"), held
            )
        raise ValueError(f"the operation {node['op']!r} cannot stand here")

    target = tree.Variable("answer")
    return tree.select(target, where=pattern(given, target))
