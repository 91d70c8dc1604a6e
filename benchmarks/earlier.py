"""Learning from real additions: fit on a release and half of what was added, and rank the rest."""

import numpy as np
from harness import table
from truth import LISTED, is_among

import kenner
from kenner.io.readers import read_facts

DRAWS = {"cell-ontology": 3, "schemaorg": 3, "attack": 1}


def earlier(bench):
    def draw(name, seed):
        folder = bench.graphs.parent / "releases" / name
        before, entities = folder / "before.tsv.gz", folder / "entities.tsv.gz"
        added = read_facts(folder / "added.tsv.gz").facts
        added = added[np.random.default_rng(seed).permutation(added.height)]
        seen = bench.write(f"{name}-seen{seed}", added[: added.height // 2])
        test = bench.write(f"{name}-test{seed}", added[added.height // 2 :])
        flags = "--entities", entities, "--earlier", before
        fitted = bench.fit(f"{name}-earlier{seed}", before, seen, *flags)
        result = bench.evaluate(fitted, test)
        found = kenner.load(fitted.path).suggest(top=LISTED)
        listed = found["probability"].sum(), is_among(found, added).sum()
        return result["mrr"], result["hits@10"], fitted.held_out_mrr, fitted.cpu_seconds, *listed

    def row(name):
        draws = np.array([draw(name, seed) for seed in range(DRAWS[name])])
        mrr, hits, reported, seconds, expected, found = draws.T
        return {
            "graph": name,
            "mrr": mrr.mean(),
            "lowest": mrr.min(),
            "highest": mrr.max(),
            "hits@10": hits.mean(),
            "mrr that fit reports": reported.mean(),
            "sum of 100 probabilities": expected.mean(),
            "in the other half": found.mean(),
            "cpu seconds": seconds.mean(),
        }

    table("The other half of the real additions", map(row, DRAWS))
