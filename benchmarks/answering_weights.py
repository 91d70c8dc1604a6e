"""Fits the default weights of `kenner.language.answering.weights` and of the cell linker.

Only training data is read: HotpotQA's and 2WikiMultihopQA's `train`, and OTT-QA's `tune`. The
blocks depend on the links, and the confidence on all the rest, so copy each result in
before making the next.
"""

import random
from collections import defaultdict

import corpora
import numpy as np
import polars as pl
from harness import table

from kenner.language import answering
from kenner.language.asking.examples import read_examples
from kenner.language.library import links
from kenner.language.library.units import tidy
from kenner.language.linking.choice import chances, fitted

_TEMPLATED = 150  # of 2WikiMultihopQA's questions; all 500 would outweigh HotpotQA's 100
_PULL = 0.1


def link_weights(bench):
    library, _ = corpora.table_set(bench, "tune")
    tuning_tables = {row["table_id"] for row in corpora.lines(bench, "ottqa", "tune")}
    units = library.units.with_row_index("row")
    rows = {place: row for row, place in units.select("row", "place").iter_rows()}
    gold = {
        (rows.get(f"line {line}, table row {row + 1}"), tidy(title))
        for line, own in enumerate(corpora.lines(bench, "ottqa", "tables"), 1)
        if own["id"] in tuning_tables
        for row, _, title in own["links"]
    }
    options = pl.concat(links.link_options(library.units, library.vectors, library.lexicon))
    options = options.filter(pl.col("row").is_in([row for row, _ in gold if row is not None]))
    titles = library.units["title"].gather(options["target"].list.first())
    pairs = list(zip(options["row"], titles, strict=True))
    right, alone = np.array([pair in gold for pair in pairs]), np.arange(len(pairs))
    features = {name: options[name].to_numpy() for name in links.WEIGHTS if name != "bias"}
    weights = fitted(features, alone, right, defaultdict(float), _PULL)
    _show("Cell links", weights)
    strengths = chances(features, weights, alone)

    def row(least):
        kept = {pair for pair, own in zip(pairs, strengths, strict=True) if own >= least}
        hits = len(kept & gold)
        return {"strength": least, "precision": hits / len(kept), "recall": hits / len(gold)}

    table("Cell links, on the tables that they were fitted to", map(row, (0.0, 0.05, 0.5)))


def ranker_weights(bench):
    from kenner.language.answering.ranker_fitting import fitted_rankers

    passages, hotpot, templated = corpora.training_set(bench)
    for kind, library, questions in (
        ("passages", passages, hotpot + templated[:_TEMPLATED]),
        ("blocks", *_tuning_tables(bench)),
    ):
        asker = answering.asker_for(library)
        asked = ((asker.probe(example.question), example) for example in read_examples(questions))
        prior = defaultdict(lambda: defaultdict(float))
        for name, weights in fitted_rankers(kind, asked, prior, _PULL).items():
            _show(name, weights)


def confidence_weights(bench):
    """On questions of each set; on some that are put to another set's index; and on some from
    whose evidence the answer is withheld, so that the topic is right but nothing answers."""
    from kenner.language.answering.probe import Found
    from kenner.language.answering.reading import guessed
    from kenner.language.answering.scoring import holds, token_f1
    from kenner.language.answering.searching import fused_blocks, passage_chains

    passages, hotpot, templated = corpora.training_set(bench)
    tables, tabular = _tuning_tables(bench)
    signs, right = [], []

    def withheld(probe):
        answers = next(own["answers"] for own in hotpot if tidy(own["question"]) == probe.question)
        units = passage_chains(probe).units
        return Found([(n,) for n in units if not holds(passages[n].wording, answers)])

    bridging = [own for own in hotpot if not holds(f"{own['question']} yes no", own["answers"])]
    for library, search, questions in (
        (passages, passage_chains, hotpot[:80] + templated[:20] + tabular[-25:]),
        (passages, withheld, bridging[:40]),
        (tables, fused_blocks, tabular[:70] + hotpot[:15]),
    ):
        asker = answering.asker_for(library)
        for own in questions:
            probe = asker.probe(own["question"])
            if (guess := guessed(probe, search(probe))).answer is not None:
                signs.append(guess.signs)
                right.append(token_f1(guess.answer, own["answers"][0]) >= 0.5)
    features = {name: np.array([own[name] for own in signs]) for name in signs[0]}
    _show(
        "confidence",
        fitted(features, np.arange(len(right)), np.array(right), defaultdict(float), 1),
    )


def _tuning_tables(bench):
    library, questions = corpora.table_set(bench, "tune")
    return library, random.Random(0).sample(questions, len(questions))


def _show(title, weights):
    print(f"\n{title}:", {name: round(weight, 2) for name, weight in weights.items()}, flush=True)


PARTS = (link_weights, ranker_weights, confidence_weights)
