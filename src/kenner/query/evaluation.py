"""Measuring executors on files of queries whose hard answers need facts that the model lacks."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kenner.core.contract import HasLogits, capable
from kenner.evaluation.ranks import fair_ranks
from kenner.graph.facts import fully_named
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

_FIGURES = ("mrr", "mr", "hits@1", "hits@3", "hits@10")
_QUERIES_AT_ONCE = 48


@dataclass(frozen=True)
class QueryEvaluation:
    by_shape: pl.DataFrame  # shape, questions, and the figures

    def to_dict(self) -> dict[str, Any]:
        """The figures are means over the shapes."""
        return {
            **self.by_shape.select(_FIGURES).mean().row(0, named=True),
            "questions": self.by_shape["questions"].sum(),
            "by_shape": self.by_shape.to_dicts(),
        }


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
    graph, easy_index = engine.method.graph, engine.stored.index
    if ignored is not None:
        facts = graph.number(ignored, labels=True)
        easy_index = graph.index_of(np.concatenate([graph.known, facts[fully_named(facts)]]))
    if len(graph.valid):  # as in the papers, validation facts make answers easy but are no edges
        engine = Engine(capable(engine.method, HasLogits).without_validation(), engine.missing)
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
    by_shape = rows.group_by("shape", maintain_order=True)
    return QueryEvaluation(by_shape.agg(pl.len().alias("questions"), pl.mean(*_FIGURES)))


def _measure(engine: Engine, executor: Executor, easy_index: Index, case: _Case) -> dict[str, Any]:
    """Each hard answer is ranked with the easy ones and the other hard ones taken out."""
    ranks, differs = np.full(len(case.hard), np.inf), False
    if case.plan is not None:
        (target,), named = case.plan.selected, case.hard >= 0
        found = engine.run(case.plan, executor, Deadline())
        scores = np.zeros(easy_index.n_entities)
        scores[found[target].to_numpy()] = found[TRUTH].to_numpy()
        easy = stored_solutions(easy_index, case.plan, Deadline())[target].to_numpy()
        own = scores[case.hard[named]]
        scores[easy] = scores[case.hard[named]] = -np.inf
        if named.any():
            ranks[named] = fair_ranks(own, scores)
        differs = case.n_easy not in (None, len(easy))
    hits = {f"hits@{k}": np.mean(ranks <= k) for k in (1, 3, 10)}
    mean_rank = np.minimum(ranks, easy_index.n_entities + 1).mean()
    return {
        "shape": case.shape,
        "mrr": np.mean(1 / ranks),
        "mr": mean_rank,
        **hits,
        "differs": differs,
    }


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
