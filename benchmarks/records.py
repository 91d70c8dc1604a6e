"""Accuracy from the training file alone, on the papers' terms, and on what curators really add."""

import polars as pl
from accuracy import SEEDS, over_seeds
from harness import table

SMALL = ("codex-s", "wd-singer", "wk-25", "cora")  # on which the seeds differ most
DEVELOPED_ON = ("fb15k-237", "wn18rr", "codex-m", *SMALL)
NEVER_TUNED_TO = ("ddb14", "products-uk", "conceptnet-100k")
UNDIRECTED = ("cora",)
RELEASES = ("cell-ontology", "schemaorg", "attack", "hpo")


def _scrambled(bench, graph):
    """Each split as a file, with ids that say nothing: WordNet's offsets carry hints."""
    parts = [part for part in ("train", "valid", "test") if bench.file(graph, part).exists()]
    splits = {part: bench.facts(graph, part).select("head", "relation", "tail") for part in parts}
    ids = pl.concat(own[end] for own in splits.values() for end in ("head", "tail"))
    ids = ids.unique().sort().shuffle(seed=0)
    renamed = pl.col("head", "tail").replace_strict(ids, [f"e{n}" for n in range(len(ids))])
    return {
        part: bench.write(f"{graph}-scrambled-{part}", own.with_columns(renamed))
        for part, own in splits.items()
    }


def papers_terms(bench, graphs=DEVELOPED_ON + NEVER_TUNED_TO):
    """No types and no text. `valid` only chooses settings, and is filtered out of the ranks."""

    def row(graph):
        files = _scrambled(bench, graph)
        given = ["--undirected"] * (graph in UNDIRECTED)
        tuning, ignored = (
            [flag, files["valid"]] if "valid" in files else [] for flag in ("--tune-on", "--ignore")
        )
        seeds = SEEDS if graph in SMALL else SEEDS[:1]
        fits = [bench.fit(graph, files["train"], *given, *tuning, "--seed", own) for own in seeds]
        results = [bench.evaluate(fitted, files["test"], *ignored) for fitted in fits]
        return over_seeds(graph, fits, results)

    table("From train alone", map(row, graphs))


def real_additions(bench, releases=RELEASES):
    """With names and descriptions, but no example of what was added."""

    def row(name):
        folder = bench.graphs.parent / "releases" / name
        fitted = bench.fit(name, folder / "before.tsv.gz", "--entities", folder / "entities.tsv.gz")
        result = bench.evaluate(fitted, folder / "added.tsv.gz")
        return {"release": name, "mrr": result["mrr"], "hits@10": result["hits@10"]}

    table("Real additions, without --earlier", map(row, releases))
