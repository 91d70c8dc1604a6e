"""Tune weights.json again, by coordinate ascent on the F1 of the stored answers.

Each graph is followed by its questions, which name one entity each. A question without answers is
one to refuse. The benchmark part `parser_weights` prepares them from MetaQA.
"""

import sys
from itertools import product
from pathlib import Path

from kenner.evaluation.metrics import classification_metrics
from kenner.io.readers import read
from kenner.io.weights import write_weights
from kenner.language.asking.examples import Example, read_examples
from kenner.language.asking.learning import numbered_answers
from kenner.language.asking.matching import WEIGHTS, WEIGHTS_FILE, Weights
from kenner.language.asking.parser import Parser, parser_for
from kenner.language.asking.understanding import understand
from kenner.language.asking.walks import as_paths, overlaps

_FACTORS = (0.7, 1.4, 0.9, 1.1)  # that each weight is tried with


def fitted(*paths: Path) -> dict[str, float]:
    sets = [
        (parser_for(read(graph), None, None), read_examples(questions, answered=False))
        for graph, questions in zip(paths[::2], paths[1::2], strict=True)
    ]
    best, most = WEIGHTS, sum(_total_f1(WEIGHTS, *own) for own in sets)
    for factor, name in product(_FACTORS, Weights._fields):
        tried = best._replace(**{name: round(factor * getattr(best, name), 2)})
        if (total := sum(_total_f1(tried, *own) for own in sets)) > most:
            best, most = tried, total
    return best._asdict()


def _total_f1(weights: Weights, parser: Parser, examples: list[Example]) -> float:
    parser.weights, total = weights, 0.0
    meanings = understand(parser, [example.question for example in examples])
    for meaning, answers in zip(meanings, numbered_answers(parser.graph, examples), strict=True):
        if isinstance(meaning, str):
            total += not len(answers)
        else:
            entity, path, _ = meaning.branches[0]
            [(hits, reached)] = overlaps(parser.index, entity, as_paths([path]), answers)
            total += classification_metrics(hits, reached - hits, len(answers))["f1"]
    return total


if __name__ == "__main__":
    write_weights(WEIGHTS_FILE, fitted(*map(Path, sys.argv[1:])))
