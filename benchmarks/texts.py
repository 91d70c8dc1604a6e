"""Text as evidence: on the usual splits, and for entities that have nothing but a description."""

from functools import cache
from itertools import chain
from unittest.mock import patch

import numpy as np
import polars as pl
from accuracy import SEEDS
from harness import command, table

import kenner
from kenner.core.rows import by_relation
from kenner.encoders import DEFAULT_ENCODER
from kenner.evaluation.ranks import rank_answers, relation_ranks

PARTS_OF_A_GRAPH = ("train", "valid", "test")
OPEN_WORLD_FACTS = 4000  # of the test facts, drawn at random
DEFINITION_FACTS = 50_000
OPEN_WORLD_FITS = (["--text"], ["--method", "owe"])


def _text_accuracy(bench, graphs):
    def row(graph):
        fitted = bench.fit(f"{graph}-text", bench.graphs / graph, "--text")
        result = bench.evaluate(fitted, bench.file(graph, "test"))
        figures = {name: result[name] for name in ("mrr", "hits@1", "hits@10", "calibration_error")}
        return {"graph": graph, **figures, "CPU s": fitted.cpu_seconds, "GB": fitted.gigabytes}

    table("With --text", map(row, graphs))


def text_wordnet(bench):
    _text_accuracy(bench, ["wn18rr"])


def text_others(bench):
    _text_accuracy(bench, ["fb15k-237", "codex-s", "codex-m", "umls", "kinship"])


def open_wordnet(bench, fits=OPEN_WORLD_FITS):
    _open_world(bench, "wn18rr", *fits)


def open_freebase(bench, fits=OPEN_WORLD_FITS):
    _open_world(bench, "fb15k-237", *fits)


def open_train_alone(bench):
    _open_world(bench, "wn18rr", ["--text"], valid=False)


def definitions(bench):
    """DBpedia50's entities have titles only. Its test facts are asked for their tails."""
    test, seen = bench.facts("dbpedia50", "test"), bench.facts("dbpedia50", "train")
    names = pl.concat([test["head"], test["tail"]]).unique().sort().to_frame("id")
    titles = bench.write("titles", names.with_columns(label="id"))

    def row(how):
        fitted = bench.fit("-".join(["dbpedia50", *how]), bench.graphs / "dbpedia50", *how)
        model = kenner.load(fitted.path)
        model.update(entities=titles)
        among_all = model.evaluate(test, tails_only=True)
        in_batch = model.evaluate(test, tails_only=True, in_batch=128)
        figures = {"mrr": among_all.mrr, **{f"hits@{k}": among_all.hits[k] for k in (1, 10)}}
        figures["in-batch hits@1"] = in_batch.hits[1]
        return {"fit": " ".join(how), **figures, "CPU s": fitted.cpu_seconds}

    method = ["--method", "definition-tucker"]
    title = f"DBpedia50, learning from {seen.height:,} facts"
    table(title, map(row, [method, [*method, "--set", "attention=false"]]))


def relational_attention(bench, graphs=("fb15k-237", "wn18rr")):
    """A short training on a sample of the facts, the same with and without the attention."""
    from kenner.encoders.text import shared_encoder

    encoder = shared_encoder(DEFAULT_ENCODER)
    read = cache(encoder.token_states)  # every fit would read the same texts

    def rows(graph):
        train, valid, test = (bench.facts(graph, part) for part in PARTS_OF_A_GRAPH)
        entities = kenner.read(bench.graphs / graph).entities.table["id", "label", "description"]
        some = kenner.read(train.sample(DEFINITION_FACTS, seed=0), valid=valid, entities=entities)
        for attention in (True, False):
            settings = {"attention": attention, "dimensions": 64, "tokens": 20, "epochs": 1}
            models = (
                kenner.fit(some, method="definition-tucker", settings=settings, seed=seed)
                for seed in SEEDS
            )
            asked, true = test.sample(2000, seed=0), pl.concat([train, test])
            mrrs = [model.evaluate(asked, ignore=true).mrr for model in models]
            by_seed = " ".join(f"{mrr:.4f}" for mrr in mrrs)
            yield {
                "graph": graph,
                "attention": str(attention).lower(),
                "mrr": np.mean(mrrs),
                "mrr by seed": by_seed,
            }

    with patch.object(encoder, "token_states", lambda texts, most: read(tuple(texts), most)):
        table("Relational attention", chain.from_iterable(map(rows, graphs)))


def _open_world(bench, graph, *fits, valid=True):
    """`fit` meets neither the test entities nor their text. `update` then brings their text."""
    facts, entities = _split(bench, graph)
    met = PARTS_OF_A_GRAPH[: 1 + valid]
    known = bench.write(f"{graph}-met", pl.concat(entities[part] for part in met))
    given = [bench.write(f"{graph}-open-train", facts["train"]), "--entities", known]
    given += ["--valid", bench.write(f"{graph}-open-valid", facts["valid"])] * valid
    everyone = bench.write(f"{graph}-everyone", pl.concat(entities.values()))

    def row(how):
        fitted = bench.fit("-".join([graph, "open", *met, *how]), *given, *how)
        command("update", fitted.path, "--entities", everyone)
        model = kenner.load(fitted.path)
        return {"fit": " ".join(how), **_unseen(model, facts), "CPU s": fitted.cpu_seconds}

    table(f"Unseen entities of {graph}, fitted on {' and '.join(met)}", map(row, fits))


def _unseen(model, facts):
    """Both ends of each sampled test fact against all entities, filtering every true fact."""
    graph, every = model.graph, pl.concat(facts.values())
    sample = facts["test"].sample(OPEN_WORLD_FACTS, seed=0)
    numbered, true = graph.number(sample), graph.number(every)
    named = numbered[(numbered >= 0).all(axis=1)]
    truth, ignored = graph.index_of(named), graph.index_of(true[(true >= 0).all(axis=1)])
    questions = truth.queries[by_relation(truth.queries)]
    is_new = graph.index.degrees[questions[:, 0]] == 0
    new, known = (
        relation_ranks(rank_answers(model.method, truth, questions[kind], ignored=ignored))[:, 1]
        for kind in (is_new, ~is_new)
    )
    ranks = np.concatenate([new, known, np.full(2 * (len(numbered) - len(named)), np.inf)])
    heads = sample.filter(graph.index.degrees[numbered[:, 0]] == 0)
    # OWE's own test facts all have a tail that occurs in training.
    to_known = heads.filter(graph.index.degrees[graph.number(heads)[:, 2]] > 0)
    filtered, as_in_owe = (
        model.evaluate(own, ignore=every, tails_only=True, target_filtering=True).mrr
        for own in (heads, to_known)
    )
    unseen = graph.index.degrees == 0
    among_new = rank_answers(model.method, truth, questions[~is_new], unseen, ignored)
    return {
        "mrr": np.mean(1 / ranks),
        "hits@10": np.mean(ranks <= 10),
        "asking the new": np.mean(1 / new),
        "asking the known": np.mean(1 / known),
        "the same, among the new": np.mean(1 / relation_ranks(among_new)[:, 1]),
        "tails of new heads, target filtering": filtered,
        "the same, if the tail is known": as_in_owe,
    }


@cache
def _split(bench, graph):
    """A fact is in the latest part that either of its ends is in."""
    folder = bench.graphs / graph
    parts = pl.read_csv(folder / "open_world.tsv.gz", separator="\t", infer_schema=False)
    described = kenner.read(folder).entities.table.join(parts, on="id", how="right")
    level = {name: PARTS_OF_A_GRAPH.index(part) for name, part in parts.iter_rows()}
    pooled = pl.concat(bench.facts(graph, part) for part in PARTS_OF_A_GRAPH).unique(
        maintain_order=True
    )
    latest = pl.max_horizontal(pl.col("head", "tail").replace_strict(level))
    facts = {part: pooled.filter(latest == n) for n, part in enumerate(PARTS_OF_A_GRAPH)}
    entities = {
        part: described.filter(split=part).select("id", "label", "description")
        for part in PARTS_OF_A_GRAPH
    }
    return facts, entities


PARTS = (
    text_wordnet,
    text_others,
    open_wordnet,
    open_freebase,
    open_train_alone,
    definitions,
    relational_attention,
)
