"""Run small seeded fits, and compare their scores with those in recorded_scores.json.

Moving or renaming code must change none of them. Training magnifies rounding, so they repeat only
on one kind of processor and one set of libraries: elsewhere, `--record` before the change.
"""

import os

# Before any library reads them: the number of threads changes the order of sums.
os.environ.update(NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1", POLARS_MAX_THREADS="1")
os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import hashlib
import json
import logging
import sys
import time
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

import polars as pl

import kenner

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from released import cases, world
from released.stand_ins import ENCODER, GENERATOR, scratch_folder

RECORD = Path(__file__).resolve().with_suffix(".json")
SAMPLE = 40  # numbers of each kind that are recorded beside the digest of all
FIGURES = ("mrr", "hits@1", "calibration_error")
SETTINGS = {  # that are enough for graphs of this size
    **dict.fromkeys(("transe", "stranse", "itransf", "distmult"), None),
    **dict.fromkeys(("complex", "rotate", "tucker", "mure"), None),
    "deeppath": {"episodes": 100},
    "rnnlogic": {"rounds": 1, "rules": 30},
    "owe": {"dimensions": 48, "map_steps": 300, "map_rate": 0.02},
    "definition-tucker": {"dimensions": 64, "layers": 1, "epochs": 15},
}
XERTE = {"epochs": 2, "width": 32, "rate": 0.005, "batch": 32, "sampled": 6, "kept": 12}
KEPT, HIDDEN = world.company()


def fit(facts, **options):
    return kenner.fit(facts, progress=False, **options)


@cache
def planted():
    return fit(KEPT, entities=world.entities())


def measured(model, test, **options):
    """Each entry gives its figures, and the rows whose digest is taken."""
    evaluation = model.evaluate(test, **options).to_dict()
    figures = {name: evaluation[name] for name in FIGURES + ("accuracy",) * ("false" in options)}
    queries = [(head, relation, None) for head, relation, *_ in test[:12]]
    queries += [(None, relation, tail) for _, relation, tail, *_ in test[-12:]]
    rows = cases.predictions(model, queries) | cases.scores(model, test[:40])
    return figures | {"fit_mrr": model.report.mrr}, rows


def default():
    return measured(planted(), HIDDEN)


def demo():
    folder = files("kenner.demo") / "countries"
    facts = pl.read_csv(folder / "facts.tsv", separator="\t", quote_char=None).rows()
    kept = [fact for number, fact in enumerate(facts) if number % 10]
    return measured(fit(kept, entities=folder / "entities.tsv"), facts[::10])


def perceptrons():
    """Enough queries for the ranker to train its perceptron."""
    kept, hidden = world.company(400)
    return measured(fit(kept, settings={"dimensions": 16}), hidden)


def valid():
    kept, hidden = world.company(120)
    return measured(fit([f for n, f in enumerate(kept) if n % 5], valid=kept[::5]), hidden)


def false():
    wrong = world.false_facts()
    model = fit(KEPT, false=[fact for n, fact in enumerate(wrong) if n % 3])
    return measured(model, HIDDEN, false=wrong[::3])


def text():
    kept, hidden = world.company(72)
    model = fit(kept, entities=world.entities(72), encoder=ENCODER)
    figures, rows = measured(model, hidden)
    described = model.predict(relation="works_in", description="a baker by the glacier")
    return figures, [rows, cases.rows(described, "entity", "score", "probability")]


def large():
    cases.write_large("large.kenner", people=96)
    return measured(kenner.load("large.kenner"), HIDDEN)


def continued():
    return measured(fit(HIDDEN[::2], start=planted()), HIDDEN[1::2])


def updated():
    planted().save("updated.kenner")
    model = kenner.update(
        "updated.kenner", [("Zoe New", "member_of", "Red Owls")], retract=KEPT[-9:]
    )
    return measured(model, [("Zoe New", "works_in", "Harbour"), *KEPT[-9:], *HIDDEN])


def suggest_and_audit():
    columns = "head", "relation", "tail", "score", "probability"
    suggested, suspect = planted().suggest(top=20), planted().audit(top=20)
    found = set(suggested.select(columns[:3]).rows()) & set(HIDDEN)
    return {"precision": len(found) / 20}, [
        cases.rows(own, *columns) for own in (suggested, suspect)
    ]


def published(method):
    kept, hidden = world.company(240)
    how = {"encoder": ENCODER} if method in ("owe", "definition-tucker") else {}
    how |= {"entities": world.entities(240), "false": world.false_facts(240)}
    return measured(fit(kept, method=method, settings=SETTINGS[method], **how), hidden)


def dated(method="default", settings=None):
    facts = world.careers()
    past, future = ([fact for fact in facts if (fact[3] == 2013) == own] for own in (False, True))
    return measured(fit(past, method=method, settings=settings), future)


def compare():
    kept, hidden = world.company(120)
    train = [fact for number, fact in enumerate(kept) if number % 5]
    table = kenner.compare(train, valid=kept[::5], test=hidden, methods=["distmult"]).sort("method")
    return dict(table.select(pl.col("method") + "_mrr", "mrr").rows()), cases.rows(table, *FIGURES)


def queries(method="default"):
    model = planted() if method == "default" else fit(KEPT, method="complex")
    city_of = {head: tail for head, relation, tail in KEPT if relation == "based_in"}
    members = [(head, tail) for head, relation, tail in HIDDEN if relation == "member_of"]
    workers = [(head, tail) for head, relation, tail in HIDDEN if relation == "works_in"]
    team_of = {head: tail for head, relation, tail in KEPT if relation == "member_of"}
    shaped = [("2p", f"<{p}> <member_of> ?t . ?t <based_in> ?x", city_of[t]) for p, t in members]
    shaped += [
        ("2i", f"?x <works_in> <{c}> . ?x <member_of> <{team_of[p]}>", p) for p, c in workers
    ]
    tests = [{"shape": s, "query": f"SELECT ?x {{ {q} }}", "hard": [a]} for s, q, a in shaped]
    evaluation = model.evaluate_queries(world.json_lines("queries.jsonl", tests), method=method)
    answers = (model.query(test["query"], top=5, method=method) for test in tests)
    rows = [cases.rows(own, "entity", "score", "probability") for own in answers]
    return {"mrr": evaluation.to_dict()["mrr"]}, rows


def linker(**options):
    examples = world.json_lines("marked.jsonl", world.marked_texts(KEPT[:100]))
    fitted = kenner.fit_linker(world.entities(), examples, **options)
    tests = world.marked_texts(KEPT[80:140])
    found = kenner.link(world.entities(), world.json_lines("test.jsonl", tests), linker=fitted)
    right = pl.Series([mention["entity"] for test in tests for mention in test["mentions"]])
    accuracy = found["entity"].eq_missing(right).mean()
    return {"accuracy": accuracy}, cases.rows(found, "entity", "probability")


def extractor():
    from kenner.language.relations.verbs import classify

    cases.write_extractor("own.extractor")
    tests = pl.DataFrame(world.pairs(HIDDEN))
    classified = classify(tests.drop("relation"), extractor="own.extractor")
    found = planted().extract(*tests["text"], extractor="own.extractor", linker=_linker())
    accuracy = classified["relation"].eq_missing(tests["relation"]).mean()
    columns = "head", "relation", "tail", "probability"
    return {"accuracy": accuracy}, [cases.rows(own, *columns) for own in (classified, found)]


def _linker():
    examples = world.json_lines("marked.jsonl", world.marked_texts(KEPT[:100]))
    return kenner.fit_linker(world.entities(), examples, encoder=ENCODER)


def phrasebook(learned=True):
    from kenner.language.asking import evaluate_questions, learn_questions

    how, tests = {"encoder": ENCODER}, world.questions(KEPT[-20:] + HIDDEN[:12])
    if learned:
        how = {"phrasebook": learn_questions(planted(), world.questions(KEPT[:120]), **how)}
    replies = [planted().ask(question, **how) for question, _ in tests]
    rows = [{"query": reply.query, "confidence": reply.confidence} for reply in replies]
    return {"hits@1": evaluate_questions(planted(), tests, **how).hits_at_1}, rows


def index(tuned=False):
    from kenner.language import answering

    cases.write_index("documents.index")
    if tuning := "documents.tuning" if tuned else None:
        cases.write_tuning(tuning)
    tests, figures = world.json_lines("questions.jsonl", world.document_questions()), {}
    for method in ("default", "mdr"):
        how = {"method": method, "tuning": tuning, "settings": cases.READING}
        figures[f"{method}_recall@5"] = answering.evaluate(
            "documents.index", tests, **how
        ).recall_at_5
    return figures, cases.ask_index("documents.index", tuning)


def writer(method=None):
    path = method and f"{method}.writer"
    if method:
        cases.CASES[path].write(path)
    scores = kenner.evaluate_writer(world.written(HIDDEN), writer=path)
    figures = {name: getattr(scores, name) for name in ("bleu", "chrf", "covered")}
    return figures, [cases.rows(scores.texts, "text"), path and weights(path)]


def ltl():
    accuracy = cases.write_ltl(path := "ltl.safetensors")
    figures = {name: accuracy[name] for name in ("semantic", "syntactic")}
    return figures, [cases.ask_ltl(path), weights(path)]


def weights(path):
    """For what writes text, and so has no scores to show a small change."""
    from safetensors.numpy import load_file

    return [{"weight": float(abs(array).mean())} for _, array in sorted(load_file(path).items())]


ENTRIES = {
    **{own.__name__: own for own in (default, demo, valid, false, text, large, continued, updated)},
    **{own.__name__: own for own in (perceptrons, suggest_and_audit, compare, queries, dated)},
    **{method: partial(published, method) for method in SETTINGS},
    "recurrency": partial(dated, "recurrency"),
    "xerte": partial(dated, "xerte", XERTE),
    "cqd-beam": partial(queries, "cqd-beam"),
    "cqd-continuous": partial(queries, "cqd-continuous"),
    "linker": partial(linker, encoder=ENCODER),
    "genre": partial(
        linker, method="genre", encoder=GENERATOR, settings={"steps": 200, "rate": 0.01}
    ),
    "extractor": extractor,
    "ask": partial(phrasebook, learned=False),
    "phrasebook": phrasebook,
    "index": index,
    "tuning": partial(index, tuned=True),
    "rule_writer": writer,
    "graphwriter": partial(writer, "graphwriter"),
    "seq2seq": partial(writer, "seq2seq"),
    "ltl": ltl,
}


def leaves(value, key=None):
    if isinstance(value, dict):
        return [leaf for name, inner in value.items() for leaf in leaves(inner, name)]
    if isinstance(value, list):
        return [leaf for inner in value for leaf in leaves(inner, key)]
    return [(key, value)]


def summary(figures, rows):
    """Digests of the answers and of each kind of number, with a sample of those numbers."""
    columns = {}
    for key, value in leaves(rows):
        columns.setdefault(key if isinstance(value, float) else "answers", []).append(value)
    samples = {
        key: [float(f"{value:.7g}") for value in own[:: -(-len(own) // SAMPLE)]]
        for key, own in columns.items()
        if key != "answers"
    }
    digests = {
        k: hashlib.sha256(json.dumps(v).encode()).hexdigest()[:16] for k, v in columns.items()
    }
    return {"figures": figures, "digests": digests, "samples": samples}


def differences(old, new):
    if old is None:
        return ["not recorded"]
    found = []
    for key in old["digests"] | new["digests"]:
        if old["digests"].get(key) != new["digests"].get(key):
            before, after = (own["samples"].get(key, []) for own in (old, new))
            gaps = [abs(a - b) for a, b in zip(before, after, strict=False) if a != b]
            comparable = len(before) == len(after) > 0
            found.append(
                f"{key} by up to {max(gaps, default=0):.2g}" if comparable else f"other {key}"
            )
    for name in old["figures"] | new["figures"]:
        before, after = old["figures"].get(name), new["figures"].get(name)
        if None in (before, after) and before != after:
            found.append(f"{name} {before} -> {after}")
        elif before != after:
            found.append(f"{name} {before:.4f} -> {after:.4f} ({after - before:+.2g})")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=ENTRIES, metavar="NAME", help=" ".join(ENTRIES)
    )
    parser.add_argument("--record", action="store_true", help="keep the results as the new record")
    given = parser.parse_args()
    recorded = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    logging.getLogger("kenner").setLevel(logging.ERROR)
    print(f"Scores of {Path(kenner.__file__).parent}")
    changed = False
    with scratch_folder():
        for name in given.only or ENTRIES:
            began, new = time.process_time(), summary(*ENTRIES[name]())
            found = differences(recorded.get(name), new)
            seconds, changed = time.process_time() - began, changed or bool(found)
            print(f"{name:18}{seconds:4.0f} s  {'; '.join(found) or 'same'}", flush=True)
            if given.record:
                recorded[name] = new
                lines = (
                    f'"{own}": {json.dumps(recorded[own])}' for own in ENTRIES if own in recorded
                )
                RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return changed and not given.record


if __name__ == "__main__":
    sys.exit(main())
