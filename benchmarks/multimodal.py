"""Questions that need images too. docs/documents.md gives the method."""

import ast
import random
import time

import corpora
import numpy as np
import pixels
from harness import table
from retrieval import evaluated

import kenner
from kenner.language import answering


def question_types(bench):
    """MultiModalQA has no tables or pictures here, so any index will do to learn on."""
    rows = corpora.lines(bench, "multimodalqa", "dev_questions")
    rows = random.Random(0).sample(rows, len(rows))
    held_out, training = rows[: len(rows) // 5], rows[len(rows) // 5 :]
    index = corpora.indexed(bench, "one-passage", {"passage": [{"text": "A passage."}]})
    began = time.process_time()
    tuning = answering.learn(index, [{k: row[k] for k in ("question", "type")} for row in training])
    seconds = time.process_time() - began
    classifier = answering.pipeline_for(index, "implicit-decomp", tuning).models.classifier
    right = [classifier.classify(row["question"]) == row["type"] for row in held_out]
    sizes = {"examples": len(training), "held out": len(held_out)}
    table("MultiModalQA's types", [sizes | {"accuracy": np.mean(right), "CPU s to learn": seconds}])


def generated_pixels(bench):
    """The league of seed 0 gives the examples, and that of seed 1 the test, in other words."""
    pixels.write_folder(clubs := pixels.league(1), bench.work / "league", 1)
    index = kenner.index(bench.work / "league", output=bench.work / "league.index")
    examples = pixels.questions(pixels.league(0), 0, 20, wording=0)
    typed = [{key: row[key] for key in ("question", "type")} for row in examples]
    tuning = answering.learn(index, typed)

    def rows():
        for wording, title in enumerate(("as in the examples", "other")):
            questions = pixels.questions(clubs, 1 + wording, 3, wording)
            runs = {
                "learned types": ("implicit-decomp", {"tuning": tuning}),
                "untrained": ("default", {}),
                **{
                    f"{own} alone": ("implicit-decomp", {"settings": {"modality": own}})
                    for own in ("text", "table", "image")
                },
            }
            for name, (method, how) in runs.items():
                figures = evaluated(index, questions, method, **how)
                shown = ("questions", "answered", "exact_match", "f1", "type_accuracy", "CPU s")
                yield {"wording": title, "run": name, **{key: figures[key] for key in shown}}

    table("The generated league", rows())


def mmlongbench_doc(bench):
    """Each question is put to an index of its own paper."""
    rows = corpora.lines(bench, "mmlongbench_doc", "questions")

    def example(row):
        answers = {"None": list, "List": lambda: ast.literal_eval(row["answer"])}
        return {
            "question": row["question"],
            "answers": answers.get(row["answer_format"], lambda: [row["answer"]])(),
            "evidence": [f"{row['document']}, page {page}" for page in row["evidence_pages"]],
        }

    def results():
        for name in sorted({row["document"] for row in rows}):
            path = bench.text / "mmlongbench_doc" / name
            index = kenner.index(path, output=bench.work / f"{name}.index")
            own = [example(row) for row in rows if row["document"] == name]
            answerable = [one for one in own if one["answers"]]
            others = [one["question"] for one in own if not one["answers"]]
            refused = sum(found.answer is None for found in answering.ask_many(index, others))
            figures = evaluated(index, answerable, "default")
            yield {"paper": name, **figures, "unanswerable": len(others), "refused": refused}

    table("MMLongBench-Doc", results())


PARTS = (question_types, generated_pixels, mmlongbench_doc)
