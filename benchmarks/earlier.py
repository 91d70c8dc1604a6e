"""Learning from real additions: fit on a release and half of what was added, and rank the rest."""

import numpy as np
from harness import table

from kenner.io.readers import read_facts

DRAWS = {"cell-ontology": 5, "schemaorg": 5, "attack": 5, "hpo": 1}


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
        return result["mrr"], result["hits@10"], fitted.held_out_mrr, fitted.cpu_seconds

    def row(name):
        mrr, hits, reported, seconds = np.array([draw(name, seed) for seed in range(DRAWS[name])]).T
        return {
            "graph": name,
            "mrr": mrr.mean(),
            "lowest": mrr.min(),
            "highest": mrr.max(),
            "hits@10": hits.mean(),
            "mrr that fit reports": reported.mean(),
            "cpu seconds": seconds.mean(),
        }

    table("The other half of the real additions", map(row, DRAWS))
