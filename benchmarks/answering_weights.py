"""Fits and rewrites `weights.json` in `kenner.language.indexing` and `kenner.language.answering`.

Only training data is read: HotpotQA's and 2WikiMultihopQA's `train`, and the `tune` parts of OTT-QA
and of `office`. The blocks depend on the links, and the confidence on all the rest. So run each
part by itself, in order, and delete the work folder's indexes after `link_weights`.
"""

import random
from collections import defaultdict
from functools import partial

import corpora
import numpy as np
import polars as pl
from harness import table

from kenner.evaluation.answers import contains_answer, token_f1
from kenner.io.weights import write_weights
from kenner.language import answering
from kenner.language.asking.examples import read_examples
from kenner.language.choice import chances, fitted
from kenner.language.indexing import links
from kenner.language.indexing.chunks import tidy

_TEMPLATED = 150  # of 2WikiMultihopQA's questions; all 500 would outweigh HotpotQA's 100
_L2 = 0.1


def link_weights(bench):
    index, _ = corpora.table_set(bench, "tune")
    tuning_tables = {row["table_id"] for row in corpora.lines(bench, "ottqa", "tune")}
    chunks = index.chunks.with_row_index("row")
    rows = {place: row for row, place in chunks.select("row", "place").iter_rows()}
    gold = {
        (rows.get(f"line {line}, table row {row + 1}"), tidy(title))
        for line, own in enumerate(corpora.lines(bench, "ottqa", "tables"), 1)
        if own["id"] in tuning_tables
        for row, _, title in own["links"]
    }
    candidates = pl.concat(links.link_candidates(index.chunks, index.vectors, index.bm25))
    candidates = candidates.filter(pl.col("row").is_in([row for row, _ in gold if row is not None]))
    titles = index.chunks["title"].gather(candidates["target"].list.first())
    pairs = list(zip(candidates["row"], titles, strict=True))
    right, alone = np.array([pair in gold for pair in pairs]), np.arange(len(pairs))
    features = {name: candidates[name].to_numpy() for name in links.WEIGHTS if name != "bias"}
    weights = fitted(features, alone, right, defaultdict(float), _L2)
    write_weights(links.WEIGHTS_FILE, _rounded("Cell links", weights))
    strengths = chances(features, weights, alone)

    def row(least):
        kept = {pair for pair, own in zip(pairs, strengths, strict=True) if own >= least}
        hits = len(kept & gold)
        return {"strength": least, "precision": hits / len(kept), "recall": hits / len(gold)}

    table("Cell links, on the tables that they were fitted to", map(row, (0.0, 0.05, 0.5)))


def ranker_weights(bench):
    from kenner.language.answering.ranking import fitted_rankers
    from kenner.language.answering.tuning import WEIGHTS_FILE

    passages, hotpot, templated = corpora.training_set(bench)
    for kind, index, questions in (
        ("passages", passages, hotpot + templated[:_TEMPLATED]),
        ("blocks", *_tuning_tables(bench)),
    ):
        pipeline = answering.pipeline_for(index)
        asked = (
            (pipeline.query(example.question), example) for example in read_examples(questions)
        )
        prior = defaultdict(lambda: defaultdict(float))
        for name, weights in fitted_rankers(kind, asked, prior, _L2).items():
            write_weights(WEIGHTS_FILE, {name: _rounded(name, weights)})


def confidence_weights(bench):
    """On questions of each set; on some that are put to another set's index; and on some from
    whose evidence the answer is withheld, so that the topic is right but nothing answers."""
    from kenner.language.answering.query import chunks_in
    from kenner.language.answering.ranking import ranked
    from kenner.language.answering.reading import predict
    from kenner.language.answering.tuning import WEIGHTS_FILE

    passages, hotpot, templated = corpora.training_set(bench)
    tables, tabular = _tuning_tables(bench)
    of_passages, of_blocks = partial(ranked, kind="passages"), partial(ranked, kind="blocks")
    rows, right = [], []

    def withheld(query):
        answers = next(own["answers"] for own in hotpot if tidy(own["question"]) == query.question)
        chunks = chunks_in(of_passages(query))
        return [(n,) for n in chunks if not contains_answer(passages[n].full_text, answers)]

    bridging = [
        own for own in hotpot if not contains_answer(f"{own['question']} yes no", own["answers"])
    ]
    for index, search, questions in (
        (passages, of_passages, hotpot[:80] + templated[:20] + tabular[-25:]),
        (passages, withheld, bridging[:40]),
        (tables, of_blocks, tabular[:70] + hotpot[:15]),
    ):
        pipeline = answering.pipeline_for(index)
        for own in questions:
            query = pipeline.query(own["question"])
            if (prediction := predict(query, search(query))).answer is not None:
                rows.append(prediction.features)
                right.append(token_f1(prediction.answer, own["answers"][0]) >= 0.5)
    features = {name: np.array([own[name] for own in rows]) for name in rows[0]}
    weights = fitted(features, np.arange(len(right)), np.array(right), defaultdict(float), 1)
    write_weights(WEIGHTS_FILE, {"confidence": _rounded("confidence", weights)})


def one_hop_weights(bench):
    """On everyday questions; and on half of them again, with the answer's passage withheld."""
    from kenner.language.answering import one_hop

    index, questions = corpora.office_set("tune")
    pipeline, rows, right = answering.pipeline_for(index), [], []
    for number, own in enumerate(questions):
        query, wanted = pipeline.query(own["question"]), [text.lower() for text in own["answers"]]
        chunks = one_hop.best_chunks(query)
        others = [n for n in chunks if not any(text in index[n].text.lower() for text in wanted)]
        for given in [chunks, others] if number % 2 and others and others != chunks else [chunks]:
            if (prediction := one_hop.predict_one_hop(query, given)).answer is not None:
                rows.append(prediction.features)
                right.append(any(text in prediction.answer.lower() for text in wanted))
    features = {name: np.array([own[name] for own in rows]) for name in rows[0]}
    weights = fitted(features, np.arange(len(right)), np.array(right), defaultdict(float), 1)
    write_weights(one_hop.WEIGHTS_FILE, {"confidence": _rounded("confidence", weights)})


def _tuning_tables(bench):
    index, questions = corpora.table_set(bench, "tune")
    return index, random.Random(0).sample(questions, len(questions))


def _rounded(title, weights):
    rounded = {name: round(weight, 2) for name, weight in weights.items()}
    print(f"\n{title}:", rounded, flush=True)
    return rounded


PARTS = (link_weights, ranker_weights, confidence_weights, one_hop_weights)
