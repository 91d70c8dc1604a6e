"""Fits the weights of the parser of questions, and writes its weights.json.

    python benchmarks/parser_weights.py DATA

It starts from questions/prior.json, which was set by judgement. It learns from development.tsv and
further.tsv, and from MetaQA's development questions, each of another form.
"""

import gzip
import json
import random
import re
import sys
from pathlib import Path

import everyday
import numpy as np

from kenner.io.weights import write_weights
from kenner.language import choice
from kenner.language.asking import scoring
from kenner.language.asking.execution import Execution
from kenner.language.asking.forms import Asks
from kenner.language.asking.parser import parser_for
from kenner.language.asking.understanding import tried

PRIOR = json.loads((everyday.FOLDER / "prior.json").read_text())
_PULL, _ROUNDS, _FILMS = 1.0, 2, 200
# Nearly all the answerable questions have stored answers, so they would teach that a reading is
# wrong if its facts are missing. And they would reward a reading for each loose word.
_FIXED = {"empty", "opening", "kind", "join", "measure_gap", "passed_verb", "rest_of_name"}


def labels(parser, execution, reading):
    members = np.flatnonzero(execution.members(reading.form))
    if reading.asks == Asks.WHETHER:
        return ["yes" if len(members) else "no"]
    if reading.asks == Asks.COUNT:
        return [str(len(members))]
    return parser.nodes.labels.gather(members).to_list()


def fitted(sets, rounds=_ROUNDS):
    """`sets` holds (parser, {question: its right answers}). Each round parses them anew."""
    names, weights = [name for name in PRIOR if name != "bias"], dict(scoring.WEIGHTS)
    pull = np.array([1e4 if name in _FIXED else _PULL for name in ["bias", *names]])
    for _ in range(rounds):
        rows, group, right, number = [], [], [], 0
        for parser, golds in sets:
            for parsed, gold in zip(parser.parse(list(golds)), golds.values(), strict=True):
                execution = Execution(parser.schema)
                readings = tried(parser, parsed, execution)
                marks = [everyday.are_same(labels(parser, execution, r), gold) for r in readings]
                # Of the right readings, the best stands for all.
                first = marks.index(True) if any(marks) else -1
                for place, reading in enumerate(readings):
                    if place == first or not marks[place]:
                        rows.append(
                            [sum(v for n, v in reading.features if n == name) for name in names]
                        )
                        group.append(number)
                        right.append(place == first)
                number += 1
        features = dict(zip(names, np.array(rows, float).T, strict=True))
        weights = choice.fitted(features, np.array(group), np.array(right), PRIOR, pull)
        scoring.WEIGHTS.update(weights)
    return {name: round(weight, 2) for name, weight in weights.items()}


def film_questions(data):
    with gzip.open(data / "text" / "metaqa" / "dev.jsonl.gz", "rt", encoding="utf-8") as lines:
        forms = {re.sub(r"\[.*\]", "", row["question"]): row for row in map(json.loads, lines)}
    rows = random.Random(0).sample(list(forms.values()), _FILMS)
    return {re.sub(r"[][]", "", row["question"]): set(row["answers"]) for row in rows}


def main(data):
    golds = {"films": film_questions(data)}
    for name, question, gold in everyday.cases("development", "further"):
        golds.setdefault(name, {})[question] = everyday.right_answers(
            everyday.graph_of(data, name), gold
        )
    scoring.WEIGHTS.update(PRIOR)
    sets = [
        (parser_for(everyday.graph_of(data, name), None, None), own) for name, own in golds.items()
    ]
    write_weights(scoring.WEIGHTS_FILE, fitted(sets))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
