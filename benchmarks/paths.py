"""DeepPath's mean average precision, and RNNLogic's accuracy."""

import numpy as np
import polars as pl
from embeddings import accuracy_row
from harness import ROLES, table

import kenner

FINDERS = ("reinforce", "imitation", "walks")
FREEBASE = (
    "/people/person/nationality",
    "/people/person/place_of_birth",
    "/film/film/language",
    "/film/film/country",
)
SHUFFLES = 10
RNNLOGIC = {  # with the published MRR
    "wn18rr rnnlogic embedding=true dimensions=128 rules=400": 0.483,
    "wn18rr rnnlogic-plus embedding=true dimensions=128": "",
    "kinship rnnlogic embedding=true": 0.722,
    "umls rnnlogic embedding=true": 0.842,
}


def rnnlogic(bench, runs=tuple(RNNLOGIC)):
    def row(run):
        found = accuracy_row(bench, *run.split())
        figures = {name: found[name] for name in ("mrr", "hits@10", "CPU s")}
        return {"graph, method and settings": f"`{run}`", "published": RNNLOGIC[run], **figures}

    table("RNNLogic", map(row, runs))


def deeppath(bench, finders=FINDERS):
    tasks = sorted((bench.graphs / "nell-995" / "tasks").iterdir())
    train, test = (pl.concat(_pairs(task, part) for task in tasks) for part in ("train", "test"))
    true = pl.concat(bench.facts("nell-995", part) for part in ("train", "valid"))
    false = bench.write(
        "nell-false", train.filter(~pl.col("true")).join(true, ROLES, "anti")[ROLES]
    )
    _compare(bench, "nell-995", test, finders, "--false", false, "--set", "episodes=2500")


def deeppath_freebase(bench):
    """Each test fact against ten other tails of its relation that are not known to be true."""
    true = pl.concat(bench.facts("fb15k-237", part) for part in ("train", "valid", "test"))
    test = bench.facts("fb15k-237", "test").filter(pl.col("relation").is_in(FREEBASE))
    rng, wrong = np.random.default_rng(0), []
    for (relation,), facts in test.group_by("relation", maintain_order=True):
        tails = true.filter(relation=relation)["tail"].unique().sort()
        rows = facts[np.repeat(np.arange(facts.height), 10)]
        wrong.append(rows.with_columns(tails.gather(rng.integers(len(tails), size=rows.height))))
    false = pl.concat(wrong).join(true, ROLES, "anti").unique().sort(ROLES)
    pairs = pl.concat([test.with_columns(true=True), false.with_columns(true=False)])
    _compare(bench, "fb15k-237", pairs, ("reinforce", "walks"))


def _pairs(task, part):
    names = ["head", "tail", "sign"]
    rows = pl.read_csv(
        task / f"{part}_pairs.tsv.gz", has_header=False, separator="\t", new_columns=names
    )
    relation = pl.lit(f"concept:{task.name}").alias("relation")
    return rows.select("head", relation, "tail", true=pl.col("sign") == "+")


def _compare(bench, graph, pairs, finders, *more):
    relations = pairs["relation"].unique().sort().to_list()
    columns, seconds = {"relation": relations}, {}
    for finder in finders:
        settings = "--set", f"relations={','.join(relations)}", "--set", f"finder={finder}"
        name = f"{graph}-deeppath-{finder}"
        fitted = bench.fit(name, bench.graphs / graph, "--method", "deeppath", *settings, *more)
        model, seconds[finder] = kenner.load(fitted.path), round(fitted.cpu_seconds)
        columns[finder] = [_precision(model, pairs.filter(relation=r)) for r in relations]
        columns[f"{finder} paths"] = [model.rules(r).height for r in relations]
    rows = pl.DataFrame(columns)
    mean = {**rows.mean().row(0, named=True), "relation": "mean"}
    table(f"DeepPath's MAP on {graph}", [*rows.iter_rows(named=True), mean])
    print(f"\nCPU seconds to fit: {seconds}")


def _precision(model, pairs):
    """Over the heads that have a true pair. Ties are broken at random."""
    facts = model.graph.number(pairs)
    named = (facts >= 0).all(axis=1)
    # No path reaches an entity that the graph lacks, so its pair gets the classifier's bias.
    scores = np.full(len(facts), model.method.bias[facts[0, 1]], float)
    scores[named] = model.method.assess(facts[named]).score
    pairs = pairs.with_columns(score=scores.round(4)).filter(pl.col("true").any().over("head"))
    true = pl.col("true")
    precision = (true.cum_sum() / (pl.int_range(pl.len()) + 1)).filter(true).mean()
    means = []
    for seed in range(SHUFFLES):
        ranked = pairs.sample(fraction=1, shuffle=True, seed=seed)
        ranked = ranked.sort("score", descending=True, maintain_order=True)
        means.append(ranked.group_by("head").agg(precision)["true"].mean())
    return float(np.mean(means))
