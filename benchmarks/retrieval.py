"""Questions over indexed passages and tables. docs/documents.md gives the method."""

import os
import random
import tempfile
import time
from unittest.mock import patch

import corpora
import numpy as np
from harness import command, table

import kenner
from kenner.language import answering
from kenner.language.asking.examples import read_examples

_TABLE_SAMPLE = 200  # of OTT-QA's 500 questions; each takes over a second
_MDR_TUNED_ON = 100  # dev questions, which chose the search's settings
_TIMED = 15


def hotpotqa(bench):
    _passage_set(bench, "hotpotqa")


def two_wiki(bench):
    _passage_set(bench, "2wikimultihopqa")


def office(bench):
    """Everyday questions on everyday documents, a quarter of which have no answer."""
    index, questions = corpora.office_set("test")
    figures = dict.fromkeys(("right", "wrong", "refused", "rightly refused"), 0)
    for own in questions:
        answer = kenner.ask(index, own["question"]).answer
        if answer is None:
            figures["refused" if own["answers"] else "rightly refused"] += 1
        else:
            is_right = any(text.lower() in answer.lower() for text in own["answers"])
            figures["right" if is_right else "wrong"] += 1
    table("Everyday documents", [figures])


def mdr(bench):
    """Retrieval alone, after training on the other corpus."""
    training, hotpot, templated = corpora.training_set(bench)
    index, questions = corpora.text_set(bench, "hotpotqa", "dev")
    sample = random.Random(0).sample(questions, 150)
    others = [own for own in questions if own not in sample][_MDR_TUNED_ON:]
    stages = {"rankers": False, "shared_passes": 2, "query_passes": 1}
    began = time.process_time()
    tuning = answering.learn(training, hotpot + templated[:150], settings=stages)
    seconds = time.process_time() - began

    def rows():
        search = {"beam": 8, "chains": 16, "cosine": 10}
        for method, own in (("dense", None), ("mdr", tuning)):
            for asked in (sample, others):
                figures = _recalls(index, asked, method, own, search)
                cost = {"CPU s to learn": seconds if own else 0}
                yield {"method": method, "questions": len(asked), **figures, **cost}

    table("MDR on HotpotQA", rows())


def ottqa(bench):
    index, questions = corpora.table_set(bench, "dev")
    questions = random.Random(0).sample(questions, _TABLE_SAMPLE)
    methods = ("fusion", "iterative")
    table("OTT-QA", (evaluated(index, questions, method) for method in methods))


def ottqa_default(bench):
    """The default method must also choose between tables and passages."""
    index, questions = corpora.table_set(bench, "dev")
    questions = random.Random(0).sample(questions, _TABLE_SAMPLE)
    table("OTT-QA", [evaluated(index, questions, "default")])


def question_time(bench):
    """On the tenfold index too, if `index_scale` has left it in the work folder."""
    index, questions = corpora.text_set(bench, "hotpotqa", "dev")
    indexes = {"HotpotQA": index}
    if (bench.work / "tenfold.index").exists():
        indexes["tenfold"] = kenner.open_index(bench.work / "tenfold.index")

    def rows():
        for name, own in indexes.items():
            spent = []
            for asked in random.Random(0).sample(questions, _TIMED + 1):
                began = time.process_time()
                kenner.ask(own, asked["question"])
                spent.append(time.process_time() - began)
            median, most = np.median(spent[1:]), max(spent[1:])
            yield {"index": name, "first": spent[0], "median": median, "longest": most}

    table("CPU seconds a question", rows())


def evaluated(index, questions, method, **how):
    began = time.process_time()
    figures = answering.evaluate(index, questions, method=method, **how).to_dict()
    return {"method": method, **figures, "CPU s": time.process_time() - began}


def _passage_set(bench, name):
    index, questions = corpora.text_set(bench, name, "dev")
    methods = ("bm25", "dense")
    table(f"{name}: one hop", ({"method": m, **_recalls(index, questions, m)} for m in methods))
    table(name, [evaluated(index, questions, "default")])


def _recalls(index, questions, method, tuning=None, settings=None):
    """As `evaluate` gives them, without the cost of reading."""
    from kenner.language.answering.evaluation import recall
    from kenner.language.answering.query import chunks_in
    from kenner.language.answering.retrieval import RETRIEVERS

    pipeline, figures = answering.pipeline_for(index, method, tuning, settings), []
    for example in read_examples(questions):
        chains = RETRIEVERS[method](pipeline.query(example.question))
        chunks = [index[n] for n in chunks_in(chains)]
        figures.append([recall(chunks, example.evidence, count) for count in (2, 5)])
    return dict(zip(("recall@2", "recall@5"), np.mean(figures, axis=0).tolist(), strict=True))


def index_scale(bench):
    files, words = corpora.tenfold(bench)
    folder = bench.work / "tenfold"
    for stem, rows in files.items():
        corpora.write_lines(folder / f"{stem}.jsonl", rows)
    (path := bench.work / "tenfold.index").unlink(missing_ok=True)

    def row(title):
        run = command("index", folder, "-o", path)
        sizes = {name: run.lines[0][name] for name in ("passages", "rows", "read")}
        costs = {"CPU s": run.cpu_seconds, "GB": run.gigabytes, "MB": path.stat().st_size / 1e6}
        return {"indexing": title, "words": words, **sizes, **costs}

    def rows():
        yield row("from nothing")
        corpora.write_lines(folder / "notes-0.jsonl", [*files["notes-0"], {"text": "A new note."}])
        yield row("one file changed")

    with patch.dict(os.environ, KENNER_CACHE=tempfile.mkdtemp(prefix="vectors", dir=bench.work)):
        table("Indexing ten times the HotpotQA corpus", rows())


PARTS = (hotpotqa, two_wiki, office, mdr, ottqa, ottqa_default, index_scale, question_time)
