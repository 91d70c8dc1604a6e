"""Questions in words: everyday ones, and MetaQA's. docs/questions.md gives the method."""

import gzip
import json
import random
import re
import time
from itertools import pairwise

import polars as pl
from everyday import everyday_questions
from harness import ROLES, table

import kenner
from kenner.language import asking
from kenner.language.asking.execution import Execution
from kenner.language.asking.forms import as_path
from kenner.language.asking.parser import parser_for
from kenner.language.asking.understanding import meanings

_HALF_SAMPLES = {1: 1000, 2: 300, 3: 200}  # questions by hops; predicting is the dear part
_PATH_WORDS = {
    "actor": "starred_actors",
    "director": "directed_by",
    "genre": "has_genre",
    "imdbrating": "has_imdb_rating",
    "imdbvotes": "has_imdb_votes",
    "language": "in_language",
    "tag": "has_tags",
    "tags": "has_tags",
    "writer": "written_by",
    "year": "release_year",
}


def metaqa(bench):
    facts = bench.write("films", _films(bench))
    model = kenner.load(bench.fit("films", facts, "--minutes", 1).path)
    dev, test = _questions(bench, "dev"), _questions(bench, "test")

    def rows():
        for size in (0, 100, len(dev)):
            began = time.process_time()
            examples = _pairs(random.Random(0).sample(dev, size))
            book = asking.learn_questions(model, examples) if size else None
            seconds = time.process_time() - began
            for hops in (1, 2, 3):
                own = _pairs(q for q in test if q["hops"] == hops)
                found = asking.evaluate_questions(model, own, phrasebook=book).to_dict()
                yield {"examples": size, "CPU s to learn": seconds, "hops": hops, **found}

    table("MetaQA", rows())


def metaqa_half(bench):
    facts = _films(bench)
    half = facts.sample(fraction=0.5, seed=0)
    names = pl.concat([facts["head"], facts["tail"]]).unique().sort().to_frame("id")
    given = bench.write("films-half", half), "--entities", bench.write("film-entities", names)
    model = kenner.load(bench.fit("films-half", *given, "--minutes", 8).path)
    book = asking.learn_questions(model, _pairs(_questions(bench, "dev")))
    test, neighbours = _questions(bench, "test"), {}
    for head, relation, tail in half.iter_rows():
        neighbours.setdefault((head, relation, False), set()).add(tail)
        neighbours.setdefault((tail, relation, True), set()).add(head)

    def traversed(start, path, answers):
        """The chance that an entity drawn from the end of the path is right."""
        reached = {start}
        for step in path:
            reached = {far for near in reached for far in neighbours.get((near, *step), ())}
            reached -= {start} if len(path) > 1 else set()
        return len(reached & set(answers)) / max(len(reached), 1)

    def traversed_as_read(parser, parsed, answers):
        found = meanings(parser, parsed, Execution(parser.schema))
        if not found or not (path := as_path(found[0].reading.form)):
            return 0
        steps = [(model.graph.relations.ids[d // 2], bool(d & 1)) for d in path[1]]
        return traversed(model.graph.entities.ids[path[0]], steps, answers)

    def rows():
        parser = parser_for(model.graph, None, book)
        for hops, size in _HALF_SAMPLES.items():
            own = random.Random(0).sample([q for q in test if q["hops"] == hops], size)
            read = zip(own, parser.parse([q["question"] for q in own]), strict=True)
            plain = sum(traversed_as_read(parser, parsed, q["answers"]) for q, parsed in read)
            gold = sum(traversed(q["topic_entity"], _gold_path(q), q["answers"]) for q in own)
            began = time.process_time()
            found = asking.evaluate_questions(model, _pairs(own), phrasebook=book, missing=1.0)
            yield {
                "hops": hops,
                "traversal": plain / len(own),
                "traversal of the gold path": gold / len(own),
                **found.to_dict(),
                "CPU s a question": (time.process_time() - began) / len(own),
            }

    table("MetaQA with half of the facts", rows())


def _lines(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def _films(bench):
    return pl.DataFrame(_lines(bench.text / "metaqa" / "kb.jsonl.gz")).select(ROLES)


def _questions(bench, part):
    """Without the brackets that mark the topic."""
    rows = _lines(bench.text / "metaqa" / f"{part}.jsonl.gz")
    return [row | {"question": re.sub(r"[][]", "", row["question"])} for row in rows]


def _pairs(rows):
    return [(row["question"], row["answers"]) for row in rows]


def _gold_path(question):
    """For the strongest baseline only."""
    kinds = question["question_type"].split("_to_")
    return [
        (_PATH_WORDS[far], False) if near == "movie" else (_PATH_WORDS[near], True)
        for near, far in pairwise(kinds)
    ]


PARTS = (everyday_questions, metaqa, metaqa_half)
