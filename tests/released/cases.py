"""How each released file is written, and what is asked of it. Only public names are used.

Both run in `stand_ins.scratch_folder()`, where the files of the earlier cases lie. An answer is a
dictionary of questions, each with its rows.
"""

import json
import lzma
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

import kenner
from released import world
from released.stand_ins import ENCODER, GENERATOR, RERANKER

FILES = Path(__file__).parent / "files"
COMMITS = {1: "2def586", 2: "75568ab", 3: "febd38f"}  # by the model format that they write
KEPT, HIDDEN = world.company()
GRAPH = "default-2.kenner"  # the model that linkers, extractors and phrasebooks go with
READING = {"reader": GENERATOR, "reranker": RERANKER, "threshold": 0}
FORMULAS = ("a U b", "a & X b", "!a & b", "X X a", "X !a", "(a & b) U c", "a & X !a & X X a")
NARROW = {"dimensions": 8, "epochs": 20}


class Case(NamedTuple):
    write: Callable[[str], object]
    ask: Callable[[str], dict[str, list[dict]]]


def unpack(but=()):
    """Put the released files into the working directory."""
    for packed in FILES.glob("*.xz"):
        if packed.stem not in but:
            Path(packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))


def command(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "kenner", *map(str, arguments), "--json"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def flags(settings):
    return [part for name, value in settings.items() for part in ("--set", f"{name}={value}")]


def rows(frame, *columns):
    return frame.select(columns).to_dicts()


def answer_rows(frame):
    return rows(frame, "entity", "score", "probability", *["share"] * ("share" in frame))


def write_default(path, people=96, **options):
    known = {"entities": world.entities(people), "false": world.false_facts(people)}
    kenner.fit(world.company(people)[0], **known, **options, progress=False).save(path)


def write_large(path, people=48):
    """Entities without facts take a graph past 100,000, and compress to next to nothing."""
    idle = pl.DataFrame({"id": [f"idle {n:06}" for n in range(100_000)]})
    entities = pl.concat([world.entities(people), idle], how="diagonal")
    kenner.fit(world.company(people)[0], entities=entities, settings=NARROW, progress=False).save(
        path
    )


def published(method, **settings):
    def write(path):
        text = {"encoder": ENCODER} if method in ("owe", "definition-tucker") else {}
        how = {"method": method, "settings": settings, "progress": False, **text}
        known = {"entities": world.entities(240), "false": world.false_facts(240)}
        kenner.fit(world.company(240)[0], **known, **how).save(path)

    return Case(write, ask_text if method in ("owe", "definition-tucker") else ask_model)


def dated(method="default", **settings):
    def write(path):
        kenner.fit(world.careers(), method=method, settings=settings, progress=False).save(path)

    return Case(write, ask_dated)


def predictions(model, queries, **options):
    return {
        f"predict {query}": answer_rows(model.predict(*query, top=5, **options))
        for query in queries
    }


def scores(model, facts):
    columns = "head", "relation", "tail", "known", "score", "probability"
    return {"score": rows(model.score(facts), *columns)}


def ask_model(path):
    model = kenner.load(path)
    queries = [(head, relation, None) for head, relation, _ in HIDDEN[:4]]
    queries += [(None, relation, tail) for _, relation, tail in HIDDEN[4:6]]
    wrong = [(head, "works_in", "Canyon") for head, *_ in HIDDEN[:2]]
    return predictions(model, queries) | scores(model, HIDDEN[:4] + wrong)


def ask_default(path):
    """Also of an entity without a vector, which the other ranker answers."""
    model = kenner.load(path)
    found = ask_model(path) | predictions(model, [("Zoe New", "works_in", None)], type="city")
    found["rules"] = rows(model.rules(top=5), "relation", "length", "support", "cases")
    found["similar"] = rows(model.similar("Harbour", top=3), "entity", "similarity")
    found["score without a vector"] = scores(model, [("Zoe New", "works_in", "Harbour")])["score"]
    return found


def ask_text(path):
    described = kenner.load(path).predict(
        relation="works_in", description="a baker by the glacier", top=5
    )
    return ask_model(path) | {"predict by description": answer_rows(described)}


def ask_dated(path):
    model = kenner.load(path)
    queries = [(world.PEOPLE[n], r, None) for n in (0, 5) for r in ("member_of", "works_in")]
    facts = [(world.PEOPLE[0], "works_in", city) for city in world.CITIES[:3]]
    return predictions(model, [*queries, (None, "member_of", "Red Owls")]) | scores(model, facts)


def write_linker(path, **options):
    examples = world.json_lines("marked.jsonl", world.marked_texts(KEPT[:100]))
    kenner.fit_linker(kenner.load(GRAPH), examples, **options).save(path)


def ask_linker(path, **options):
    model, columns = kenner.load(GRAPH), ("start", "end", "entity", "probability")
    texts = "Ada A works in Harbour.", "Ben Ash joined Red Foxes, and can talk in Southish."
    found = model.link(*texts, linker=path, **options)
    spans = [(0, 8), (10, 15), (20, 23), (32, 36)]
    given = model.link("Cai Asch, Ben B and Eli are the Owls.", spans=spans, linker=path, **options)
    return {"found mentions": rows(found, *columns), "given spans": rows(given, *columns)}


def ask_trie(path):
    return ask_linker("genre.linker", trie=path)


def write_extractor(path, steps=30):
    how = {"encoder": ENCODER, "settings": {"steps": steps, "rate": 0.003}}
    kenner.fit_extractor(examples=world.pairs(KEPT[:200]), **how).save(path)


def ask_extractor(path):
    from kenner.language.relations.verbs import classify

    pairs = pl.DataFrame(world.pairs(HIDDEN[:8]))
    found = kenner.load(GRAPH).extract(
        *pairs["text"][:3], extractor=path, linker="default.linker", threshold=0.2, weigh=False
    )
    classified = classify(pairs.drop("relation"), extractor=path)
    return {
        "classify": rows(classified, "head", "relation", "tail", "probability"),
        "extract": rows(
            found.sort("head", "relation"), "head", "relation", "tail", "text_probability"
        ),
    }


def write_phrasebook(path):
    from kenner.language.asking import learn_questions

    learn_questions(kenner.load(GRAPH), world.questions(KEPT[:120]), encoder=ENCODER).save(path)


def ask_phrasebook(path):
    model, found = kenner.load(GRAPH), {}
    for question, _ in world.questions(KEPT[-10:]):
        reply = model.ask(question, phrasebook=path)
        # The answer is stored, so that the confidence is the reading's share alone.
        found[question] = [
            {"answer": reply.answer, "query": reply.query, "confidence": reply.confidence}
        ]
    return found


def write_index(path):
    kenner.index(world.documents("documents"), output=path, encoder=ENCODER)


def ask_index(path, tuning=None):
    index, found = kenner.open_index(path), {}
    questions = [row["question"] for row in world.document_questions()[:3]]
    for method in ("default", "bm25", "dense", "mdr", "fusion", "implicit-decomp"):
        for question in questions:
            own = kenner.ask(index, question, method=method, tuning=tuning, settings=READING)
            evidence = [unit["text"] for unit in own.evidence]
            row = {"answer": own.answer, "type": own.type, "confidence": own.confidence}
            found[f"{method}: {question}"] = [row | {"evidence": evidence}]
    return found


def write_tuning(path, passes=3):
    from kenner.language import answering

    examples = world.json_lines("questions.jsonl", world.document_questions())
    settings = {f"{part}_passes": passes for part in ("shared", "query", "type")}
    settings |= {"reader_passes": 1, "rate": 0.003}
    answering.learn("documents.index", examples, settings=READING | settings).save(path)


def writer(method, encoder=None, **settings):
    def write(path, steps=200):
        own = {"steps": steps, "epochs": 100, "batch": 16, "rate": 0.01, "beams": 2, **settings}
        examples = world.written(KEPT)
        kenner.fit_writer(examples, method=method, encoder=encoder, settings=own).save(path)

    def ask(path):
        texts = kenner.evaluate_writer(world.written(HIDDEN[:4]), writer=path).texts
        return {"texts": rows(texts, "text")}

    return Case(write, ask)


def write_ltl(path, count=1500, epochs=12):
    command("ltl", "generate", "-o", "formulas.jsonl", "--count", count, "--largest", 8)
    sizes = {"width": 16, "layers": 1, "decoder_layers": 1, "heads": 2, "feed_forward": 32}
    settings = flags(sizes | {"epochs": epochs, "batch": 32, "rate": 0.01})
    return command("ltl", "train", "formulas.jsonl", "-o", path, *settings)[0]


def ask_ltl(path):
    from kenner import logic

    solutions = {formula: logic.solve(formula, model=path) for formula in FORMULAS}
    return {f: [{"solver": own.solver, "trace": str(own.trace)}] for f, own in solutions.items()}


@contextmanager
def served(*arguments):
    """The address of `kenner serve`, on a free port of loopback."""
    with subprocess.Popen(
        [sys.executable, "-m", "kenner", "serve", *arguments, "--port", "0", "--no-open"],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"KENNER_TOKEN": ""},
    ) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


@contextmanager
def api_of(decisions):
    import httpx

    def call(path, body=None):
        response = client.request("GET" if body is None else "POST", f"api/{path}", json=body)
        return response.raise_for_status().json()

    with (
        served("reviewed.kenner", "--decisions", decisions) as address,
        httpx.Client(base_url=address, timeout=600, trust_env=False) as client,
    ):
        yield call


def write_decisions(path):
    """One is applied, which rewrites the model, one is reversed, and a queue is left waiting."""
    with api_of(path) as call:

        def decide(fact, verdict, **more):
            named = dict(zip(("head", "relation", "tail"), fact, strict=True))
            call("decisions", named | {"verdict": verdict} | more)

        decide(HIDDEN[0], "accepted", probability=0.75)
        call("decisions/apply", {})
        decide(HIDDEN[1], "accepted")
        decide(HIDDEN[1], "rejected")
        decide(HIDDEN[2], "accepted")
        job = call("jobs/suggest", {"relation": "works_in", "top": 5})
        while call(f"jobs/{job['id']}")["state"] == "running":
            time.sleep(0.2)


def ask_decisions(path):
    fact = "head", "relation", "tail"
    with api_of(path) as call:
        decided, queue = call("decisions"), call("queues/suggest")["facts"]
    return {
        "decisions": rows(
            pl.DataFrame(decided), *fact, "id", "verdict", "decided", "applied", "pending"
        ),
        "queue": [{name: row[name] for name in (*fact, "probability")} for row in queue],
    }


def of_format(number, **default):
    return {
        f"default-{number}.kenner": Case(partial(write_default, **default), ask_default),
        f"dated-{number}.kenner": dated(),
        f"rotate-{number}.kenner": published("rotate", **NARROW),
    }


_SMALL_WRITER = {"width": 16, "feed_forward": 16, "blocks": 1, "heads": 2, "rare": 2}
_GENRE = {"method": "genre", "encoder": GENERATOR, "settings": {"steps": 400, "rate": 0.01}}
_EMBEDDINGS = ("transe", "stranse", "itransf", "distmult", "complex", "tucker", "mure")
BY_FORMAT = {
    1: of_format(1),
    2: of_format(2, settings=NARROW),
    # With so many people, the ranker has perceptrons.
    3: of_format(3, people=400, settings=NARROW)
    | {
        "text.kenner": Case(
            partial(write_default, people=48, encoder=ENCODER, settings=NARROW),
            lambda path: ask_default(path) | ask_text(path),
        ),
        "large.kenner": Case(write_large, ask_default),
        **{f"{method}.kenner": published(method, **NARROW) for method in _EMBEDDINGS},
        "deeppath.kenner": published("deeppath", episodes=20, dimensions=8),
        "rnnlogic.kenner": published("rnnlogic", rounds=1, rules=20, embedding=True, dimensions=8),
        "owe.kenner": published("owe", **NARROW, map_steps=100, map_rate=0.02),
        "definition-tucker.kenner": published(
            "definition-tucker", dimensions=16, relation_dimensions=4, layers=1, epochs=10
        ),
        "recurrency.kenner": dated("recurrency"),
        "xerte.kenner": dated("xerte", epochs=2, width=16, rate=0.005, sampled=6, kept=12),
        "default.linker": Case(partial(write_linker, encoder=ENCODER), ask_linker),
        "genre.linker": Case(partial(write_linker, **_GENRE), ask_linker),
        "names.trie": Case(ask_trie, ask_trie),
        "company.extractor": Case(write_extractor, ask_extractor),
        "company.phrasebook": Case(write_phrasebook, ask_phrasebook),
        "documents.index": Case(write_index, ask_index),
        "documents.tuning": Case(write_tuning, partial(ask_index, "documents.index")),
        "graphwriter.writer": writer("graphwriter", **_SMALL_WRITER),
        "seq2seq.writer": writer("seq2seq", GENERATOR),
        "ltl.safetensors": Case(write_ltl, ask_ltl),
        "reviewed.kenner": Case(partial(write_default, people=48, settings=NARROW), ask_model),
        "decisions.sqlite": Case(write_decisions, ask_decisions),
    },
}
CASES = {name: case for cases in BY_FORMAT.values() for name, case in cases.items()}
