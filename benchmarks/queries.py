"""Complex queries: accuracy by shape for each executor, and the time of a query."""

import gzip
import json
import statistics
import time

import numpy as np
from harness import command, table

import kenner
from kenner.core.beliefs import Beliefs
from kenner.query.evaluation import query_of
from kenner.query.executors import stored_solutions
from kenner.query.plan import plan
from kenner.support.progress import Deadline

VALIDATION_QUERIES, CONTINUOUS_QUERIES, TIMED_QUERIES = 60, 60, 20  # of each shape
BEAMS = (4, 32)
T_NORMS = ("product", "minimum")


def queries_train_alone(bench):
    """As in `papers_terms`, the validation facts only choose settings."""
    train, valid = (bench.file("fb15k-237", part) for part in ("train", "valid"))
    fitted = bench.fit("fb15k-237-tuned", train, "--tune-on", valid)
    _default_executor(bench, "fb15k-237", fitted, "train alone")


def queries_nell(bench):
    _default_executor(bench, "nell-betae", bench.train_alone("nell-betae"), "train alone")


def _default_executor(bench, graph, fitted, how):
    test = bench.graphs / graph / "queries" / "test.jsonl.gz"
    run = command("evaluate", fitted.path, test, "--ignore", bench.file(graph, "valid"))
    rows = run.lines[0]["by_shape"]
    table(f"The default executor on {graph}, with {how}", [*rows, *_means(rows)])
    print(f"\nThe evaluation took {run.cpu_seconds:.0f} CPU seconds and {run.gigabytes:.1f} GB.")


def cqd(bench, graph="fb15k-237"):
    """The t-norm and the beam are chosen for each shape on queries made from `valid`."""
    model = kenner.load(bench.published(graph, "complex").path)
    model = kenner.Model(model.name, Beliefs(model.method.without_validation()), model.report)
    ignore, beam_rows, continuous_rows = bench.file(graph, "valid"), [], []
    for shape, cases in _by_shape(bench, graph).items():
        validation = _write(bench, "validation", validation_cases(bench, graph, model, cases))

        def best(method, beams, validation=validation):
            choices = [{"method": method, "t_norm": t, "beam": k} for t in T_NORMS for k in beams]
            return max(
                choices, key=lambda c: model.evaluate_queries(validation, **c).by_shape["mrr"][0]
            )

        for rows, choice, tested in (
            (beam_rows, best("cqd-beam", BEAMS if "p" in shape and shape != "1p" else [1]), cases),
            (continuous_rows, best("cqd-continuous", [None]), cases[:CONTINUOUS_QUERIES]),
        ):
            found = model.evaluate_queries(_write(bench, "test", tested), ignore=ignore, **choice)
            rows.append({**found.by_shape.row(0, named=True), **choice})
    table(f"CQD beam on {graph}", [*beam_rows, *_means(beam_rows)])
    table(f"CQD continuous on {graph}", [*continuous_rows, *_means(continuous_rows)])


def query_time(bench, graph="fb15k-237"):
    """Queries one at a time, each with new anchors, on a loaded model."""
    model = kenner.load(bench.standard(graph).path)
    asked = [
        query_of(c["query"])
        for own in _by_shape(bench, graph).values()
        for c in own[:TIMED_QUERIES]
    ]

    def row(method):
        waits = []
        for query in [asked[-1], *asked[:-1]]:
            began = time.perf_counter()
            model.query(query, method=method, known=False)
            waits.append(time.perf_counter() - began)
        slow = np.quantile(waits[1:], 0.9)
        return {"method": method, "median s": statistics.median(waits[1:]), "90% within s": slow}

    table(f"A query on {graph}", map(row, ("default", "cqd-beam", "cqd-continuous")))


def validation_cases(bench, graph, model, templates):
    """Queries in the shape of the templates, walked backwards from random entities."""
    known = model.graph
    valid = known.number(bench.facts(graph, "valid"))
    index = known.index_of(np.concatenate([known.facts, valid[(valid >= 0).all(axis=1)]]))
    rng, cases = np.random.default_rng(0), []

    def redrawn(node, entity, onward=-1):
        """As in Query2box, no hop undoes the one before, and no two branches are the same."""
        if node["op"] == "entity":
            return {"op": "entity", "id": known.entities.ids[entity]}
        if node["op"] == "not":
            return {"op": "not", "of": redrawn(node["of"], entity)}
        if node["op"] != "project":
            parts = [redrawn(part, entity, onward) for part in node["of"]]
            if len(set(map(json.dumps, parts))) < len(parts):
                raise LookupError
            return {**node, "of": parts}
        edge = rng.integers(*index.first_edge[index.first_group[[entity, entity + 1]]])
        if (step := int(index.edge_relation[edge])) == onward ^ 1:
            raise LookupError
        source = redrawn(node["of"], int(index.target[edge]), step)
        relation = known.relations.ids[step // 2]
        return {"op": "project", "relation": relation, "inverse": step % 2 == 0, "of": source}

    while len(cases) < VALIDATION_QUERIES:
        try:
            query = redrawn(templates[0]["query"], int(rng.choice(index.group_source)))
        except LookupError:
            continue
        planned = plan(query_of(query), known)
        easy, full = (
            set(stored_solutions(own, planned, Deadline())["?answer"])
            for own in (known.index, index)
        )
        if 0 < len(hard := full - easy) <= 100:
            names = known.entities.ids.gather(sorted(hard)).to_list()
            cases.append({"shape": templates[0]["shape"], "query": query, "hard": names})
    return cases


def _by_shape(bench, graph):
    shapes = {}
    with gzip.open(bench.graphs / graph / "queries" / "test.jsonl.gz") as lines:
        for case in map(json.loads, lines):
            shapes.setdefault(case["shape"], []).append(case)
    return shapes


def _write(bench, name, cases):
    path = bench.work / f"{name}-queries.jsonl"
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))
    return path


def _means(rows):
    for name, negated in (("positive", False), ("negation", True)):
        if own := [row for row in rows if ("n" in row["shape"]) == negated]:
            figures = (key for key, value in own[0].items() if isinstance(value, float))
            means = {key: statistics.mean(row[key] for row in own) for key in figures}
            yield dict.fromkeys(own[0], "") | means | {"shape": name}
