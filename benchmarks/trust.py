"""Whether probabilities and reasons mean what they say."""

from copy import copy

import numpy as np
import polars as pl
from harness import ROLES, command, table

import kenner

CALIBRATED = ("fb15k-237", "wn18rr", "codex-m")
QUESTIONS, ABLATED, TOGETHER = 2000, 300, 25


def one_file(bench):
    def row(graph):
        both = pl.concat(bench.facts(graph, part) for part in ("train", "valid"))
        fitted = bench.fit(f"{graph}-one-file", bench.write(graph, both))
        (result,) = command("evaluate", fitted.path, bench.file(graph, "test")).lines
        return {
            "graph": graph,
            "calibration_error": result["calibration_error"],
            "test mrr": result["mrr"],
            "held-out mrr": fitted.held_out_mrr,
            "fit s": fitted.seconds,
        }

    table("Training and validation facts as one file", map(row, CALIBRATED))


def suggestions(bench):
    def row(graph):
        fitted, test = bench.standard(graph), bench.facts(graph, "test")
        missing = test.height / len(kenner.load(fitted.path).graph.known)
        run = command("suggest", fitted.path, "--top", 1000, "--missing", missing)
        found = pl.DataFrame(run.lines)
        return {
            "graph": graph,
            "mean probability": found["probability"].mean(),
            "share in test": found.join(test, on=ROLES, how="semi").height / found.height,
            "suggest / fit": run.seconds / fitted.seconds,
        }

    table("The top 1,000 suggestions", map(row, CALIBRATED))


def hard_negatives(bench, graphs=("codex-s", "codex-m")):
    def row(graph):
        valid, test = (bench.file(graph, f"{part}_negatives") for part in ("valid", "test"))
        fitted = bench.fit(f"{graph}-false", bench.graphs / graph, "--false", valid)
        (result,) = command(
            "evaluate", fitted.path, bench.file(graph, "test"), "--false", test
        ).lines
        return {"graph": graph, "accuracy": result["accuracy"], "f1": result["f1"]}

    table("Hard negatives", map(row, graphs))


def reasons(bench, graphs=("codex-s", "wd-singer")):
    table("Reasons for correct first answers", (_reasons(bench, graph) for graph in graphs))


def _reasons(bench, graph):
    model, test = kenner.load(bench.standard(graph).path), bench.facts(graph, "test")
    true, asked = set(test.rows()), pl.lit("?")
    questions = pl.concat([test.with_columns(head=asked), test.with_columns(tail=asked)])
    questions = questions.unique().sort(ROLES).sample(QUESTIONS, seed=0, shuffle=True).rows()
    right = [
        question
        for question, one in zip(questions, model.predict_many(questions, top=1), strict=True)
        if not one.error and _first_fact(one) in true
    ]
    answers = list(model.predict_many(right, top=1, why=True))
    cited = [_cited(one) for one in answers]
    tried = [(one, facts) for one, facts in zip(answers, cited, strict=True) if facts][:ABLATED]
    stored, rng = model.graph.to_frame(), np.random.default_rng(0)
    neighbours = [(one, _neighbours(stored, facts, rng)) for one, facts in tried]
    return {
        "graph": graph,
        "answers": len(answers),
        "cite facts": np.mean([bool(facts) for facts in cited]),
        "by a counted rule": np.mean([bool(_cited(one, ("rule", "peers"))) for one in answers]),
        "share": np.mean([one.answers["share"][0] for one, _ in tried]),
        "without the cited": _share_without(model, tried),
        "without as many others": _share_without(model, neighbours),
    }


def _first_fact(one):
    first = one.answers["entity"][0]
    return one.head or first, one.relation, one.tail or first


def _cited(one, kinds=None):
    given = [r for r in one.answers["reasons"].to_list()[0] if kinds is None or r["kind"] in kinds]
    return sorted({tuple(fact) for reason in given for fact in reason["facts"]})


def _neighbours(stored, cited, rng):
    """As many other facts about the entities in the cited ones, going further out if need be."""
    near = cited
    for _ in range(4):
        ends = [name for head, _, tail in near for name in (head, tail)]
        near = stored.filter(pl.col("head").is_in(ends) | pl.col("tail").is_in(ends)).rows()
        if len(others := sorted(set(near) - set(cited))) >= len(cited):
            break
    return [others[place] for place in rng.permutation(len(others))[: len(cited)]]


def _share_without(model, cases):
    """The answers' mean share after a retraction. A few unrelated cases share each one."""
    chances = []
    for start in range(0, len(cases), TOGETHER):
        part, changed = cases[start : start + TOGETHER], copy(model)
        changed.update(retract=[fact for _, facts in part for fact in facts])
        for one, _ in part:
            answer = [one.answers["entity"][0]]
            chances += list(
                changed.predict(one.head, one.relation, one.tail, among=answer)["share"]
            )
    return np.mean(chances)
