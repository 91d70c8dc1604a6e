"""Every command, its Python call and its HTTP route, on a small and a large input.

It needs Linux, for /proc.
"""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest import mock

import polars as pl
from corpora import lines, passages, write_lines
from harness import python, table
from server import cpu_seconds, serving

import kenner
from kenner.api.browsing import Browser
from kenner.demo import run_demo

GRAPHS = {"small": ("ddb14", 3_000), "large": ("products-uk", None)}  # and how many facts of each
TEXTS = {"small": 4, "large": 20}
FIT_MINUTES, TRAINING_MINUTES = 0.3, 0.05
POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Case:
    name: str
    arguments: tuple  # of the command
    call: Callable  # takes `model`, freshly opened, if there is one
    model: Path | None = None
    route: Callable | None = None  # takes a client of a server that has freshly opened `model`
    trains: bool = False  # then it is too slow to rehearse


@mock.patch.dict(os.environ, KENNER_CACHE="")  # no run reuses the text vectors of another
def commands(bench):
    with serving(graph_model(bench, "small")) as server:
        cases = (case for make in CASES for case in make(bench, "small"))
        large = {case.name: case for make in CASES for case in make(bench, "large")}
        rows = (_row(bench, server, case, large.get(case.name)) for case in cases)
        table("Every command", rows)


def graph_facts(bench, size):
    graph, count = GRAPHS[size]
    facts = bench.facts(graph, "train")
    return facts.sample(count, seed=0) if count else facts


def graph_model(bench, size):
    return bench.fit(
        size, _tsv(bench, size, graph_facts(bench, size)), "--minutes", FIT_MINUTES
    ).path


def graph_cases(bench, size):
    facts, model = graph_facts(bench, size), graph_model(bench, size)
    source = _tsv(bench, size, facts)
    # One further fact for every 50, between the same entities.
    unseen = bench.facts(GRAPHS[size][0], "test")
    unseen = unseen.filter((kenner.load(model).graph.number(unseen) >= 0).all(axis=1))
    test = _tsv(bench, f"{size}-test", unseen.head(len(facts) // 50))
    head, relation, tail = unseen.row(0)
    sparql = Browser(kenner.load(model)).example_query()
    sides = [_tsv(bench, f"{size}-{n}", facts.sample(fraction=0.7, seed=n)) for n in (1, 2)]
    pairs = _tsv(bench, f"{size}-pairs", unseen.select(entity="head", other="tail").head(20))
    out = bench.work / "written"

    def on_model(name, call, *arguments, route=None):
        return Case(name, (name, model, *arguments), call, model, route)

    def on_source(name, call, *arguments, route=None, trains=False):
        return Case(name, (name, source, *arguments), partial(call, source), None, route, trains)

    yield on_source(
        "inspect",
        lambda path: kenner.read(path).summary(),
        route=_post("inspect", upload=source),
    )
    yield on_source(
        "fit",
        lambda path: kenner.fit(path, minutes=FIT_MINUTES).save(f"{out}.kenner"),
        *("--minutes", FIT_MINUTES, "-o", f"{out}.kenner"),
        route=_post("jobs/fit", upload=source, minutes=FIT_MINUTES),
        trains=True,
    )
    yield on_model("update", lambda own: own.update(test), test, "-o", f"{out}.kenner")
    yield on_model(
        "predict",
        lambda own: own.predict(head, relation),
        *("--head", head, "--relation", relation),
        route=_get("predict", head=head, relation=relation),
    )
    yield on_model("score", lambda own: own.score(test), test)
    yield on_model(
        "explain",
        lambda own: own.explain(head, relation, tail),
        *(head, relation, tail),
        route=_get("explain", head=head, relation=relation, tail=tail),
    )
    yield on_model(
        "query", lambda own: own.query(sparql), sparql, route=_post("query", query=sparql, top=20)
    )
    yield on_model("similar", lambda own: own.similar(head), head)
    yield on_model("suggest", lambda own: own.suggest(), route=_post("jobs/suggest", top=20))
    yield on_model(
        "audit", lambda own: own.audit(why=True), "--why", route=_post("jobs/audit", top=20)
    )
    yield on_source("duplicates", kenner.duplicates)
    yield on_model("report", lambda own: own.write_report(f"{out}.html"), "-o", f"{out}.html")
    yield Case("align", ("align", *sides), lambda: kenner.align(*sides))
    yield on_source(
        "merge",
        partial(kenner.merge, pairs=pairs, output=f"{out}.tsv"),
        *("--pairs", pairs, "-o", f"{out}.tsv"),
    )
    yield on_source("constraints", kenner.constraints)
    yield on_model(
        "evaluate", lambda own: own.evaluate(test), test, route=_post("jobs/evaluate", upload=test)
    )
    yield on_model("relations", lambda own: own.relations(), route=_get("relations"))
    yield on_model("rules", lambda own: own.rules(top=30), route=_get("rules"))
    yield on_model("export", lambda own: own.export())
    yield on_model(
        "describe", lambda own: own.describe(head), head, route=_get("describe", entity=head)
    )
    if size == "small":
        yield Case("demo", ("demo",), run_demo, trains=True)
        yield on_source(
            "compare",
            partial(kenner.compare, methods=["transe"], minutes=TRAINING_MINUTES),
            *("--methods", "transe", "--minutes", TRAINING_MINUTES),
            trains=True,
        )


def text_cases(bench, size):
    count, out = TEXTS[size], bench.work / "written"

    def file(name, rows):
        return write_lines(bench.work / f"{size}-{name}.jsonl", rows)

    stated = lines(bench, "webnlg", "dev")[::-4][:count]
    examples = file(
        "examples", ({"facts": r["triples"], "text": r["references"][0]} for r in stated)
    )
    texts = file("texts", ({"text": row["references"][0]} for row in stated))
    facts = sorted({tuple(fact) for row in stated for fact in row["triples"]})
    source = _tsv(
        bench, f"{size}-stated", pl.DataFrame(facts, ["head", "relation", "tail"], orient="row")
    )
    model = bench.fit(f"{size}-stated", source, "--minutes", TRAINING_MINUTES).path
    question = "What is the {1} of {0}?".format(*stated[0]["triples"][0]).replace("_", " ")
    pairs = file("pairs", map(_pair, lines(bench, "fewrel", "val_wiki")[::50][:count]))
    relations = file("relations", ({"id": name} for name in sorted({fact[1] for fact in facts})))
    corpus = file("passages", passages(bench, "hotpotqa", "train")[:count])
    asked, index = lines(bench, "hotpotqa", "train")[0]["question"], corpus.with_suffix(".index")
    kenner.index(corpus, output=index)

    yield Case(
        "ask MODEL",
        ("ask", model, question),
        lambda own: own.ask(question),
        model,
        _post("ask", question=question),
    )
    yield Case(
        "index",
        ("index", corpus, "-o", f"{out}.index"),
        lambda: kenner.index(corpus, output=f"{out}.index"),
    )
    yield Case("ask INDEX", ("ask", index, asked), lambda: kenner.ask(index, asked))
    yield Case("link", ("link", model, texts), lambda own: own.link(texts), model)
    yield Case("extract", ("extract", model, texts), lambda own: own.extract(texts), model)
    yield Case(
        "classify",
        ("classify", pairs, "--relations", relations),
        lambda: kenner.classify(pairs, relations=relations),
    )
    yield Case(
        "evaluate-writer", ("evaluate-writer", examples), lambda: kenner.evaluate_writer(examples)
    )
    if size == "small":
        marked = file("marked", map(_marked, stated))
        for name, fit, inputs in (
            ("linker", kenner.fit_linker, (model, marked)),
            ("extractor", kenner.fit_extractor, (model, texts)),
            ("writer", kenner.fit_writer, (examples,)),
        ):
            yield Case(
                f"fit-{name}",
                (f"fit-{name}", *inputs, "--minutes", TRAINING_MINUTES, "-o", f"{out}.{name}"),
                partial(fit, *inputs, minutes=TRAINING_MINUTES),
                trains=True,
            )


def logic_cases(bench, size):
    count, out = TEXTS[size], bench.work / "written"
    formula = " & ".join(f"G (p{n} -> F p{n + 1})" for n in range(count)) + " & G F p0"
    events = bench.facts("icews14", "train").head(3000 * count)
    source, rule = _tsv(bench, f"{size}-events", events), "G (Consult -> F Consult)"
    yield Case("ltl solve", ("ltl", "solve", formula), lambda: kenner.logic.solve(formula))
    yield Case(
        "ltl check", ("ltl", "check", source, rule), lambda: kenner.logic.check(source, rule)
    )
    yield Case(
        "ltl generate",
        ("ltl", "generate", "-o", f"{out}.jsonl", "--count", 100 * count),
        lambda: kenner.logic.generate(f"{out}.jsonl", count=100 * count),
    )
    if size == "small":
        kenner.logic.generate(examples := bench.work / "formulas.jsonl", count=100 * count)
        yield Case(
            "ltl train",
            ("ltl", "train", examples, "--minutes", TRAINING_MINUTES, "-o", f"{out}.safetensors"),
            lambda: kenner.logic.train(examples, minutes=TRAINING_MINUTES),
            trains=True,
        )


CASES = (graph_cases, text_cases, logic_cases)


def _row(bench, server, small, large):
    def afresh(measure, case):
        for path in bench.work.glob("written.*"):  # `index` would keep what has not changed
            path.unlink()
        return measure(case)

    row = {"what": small.name}
    for way, measure in (
        ("command", _command),
        ("call", _call),
        ("route", partial(_route, *server)),
    ):
        if way != "command" and not small.trains:
            afresh(measure, small)  # a rehearsal, so that only commands pay for imports
        for size, case in (("small", small), ("large", large)):
            taken = case and afresh(measure, case)
            row[f"{way}, {size}"] = "" if taken is None else f"{taken:.2f}"
    return row


def _command(case):
    return python("-m", "kenner", *case.arguments).cpu_seconds


def _call(case):
    opened = [kenner.load(case.model)] if case.model else []
    return _timed(partial(case.call, *opened), time.process_time)


def _route(client, pid, case):
    if case.route is None:
        return None
    if case.model:
        client.post(f"api/uploads/{_uploaded(client, case.model)}/open").raise_for_status()
    return _timed(partial(case.route, client), partial(cpu_seconds, pid))


def _timed(work, cpu_clock):
    used = cpu_clock()
    work()
    return cpu_clock() - used


def _get(path, **asked):
    return lambda client: client.get(f"api/{path}", params=asked).raise_for_status()


def _post(path, upload=None, **asked):
    """With the upload before it, and the wait for a job after it."""

    def request(client):
        body = asked | ({"upload": _uploaded(client, upload)} if upload else {})
        reply = client.post(f"api/{path}", json=body).raise_for_status().json()
        while reply.get("state") == "running":
            time.sleep(POLL_SECONDS)
            reply = client.get(f"api/jobs/{reply['id']}").json()
        assert not reply.get("error"), reply

    return request


def _uploaded(client, path):
    with path.open("rb") as file:
        return client.post("api/uploads", files={"files": file}).raise_for_status().json()["id"]


def _tsv(bench, name, rows):
    rows.write_csv(path := bench.work / f"{name}.tsv", separator="\t")
    return path


def _pair(row):
    """From FewRel's tokens and spans."""
    spans = {end: slice(*row[end]["spans"][0]) for end in ("head", "tail")}
    ends = {end: " ".join(row["tokens"][span]) for end, span in spans.items()}
    return {"text": " ".join(row["tokens"]), **ends}


def _marked(row):
    """A WebNLG text, with the entities that it spells as their ids do."""
    text, names = row["references"][0], {name for fact in row["triples"] for name in fact[::2]}
    starts = {name: text.find(name.replace("_", " ")) for name in sorted(names)}
    mentions = [
        {"start": start, "end": start + len(name), "entity": name}
        for name, start in starts.items()
        if start >= 0
    ]
    return {"text": text, "mentions": mentions}
