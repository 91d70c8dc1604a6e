"""Train PyTorch-BigGraph's ComplEx for one epoch, and print its facts a second as a JSON line."""

import argparse
import json
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import h5py
import numpy as np
from torchbiggraph.config import parse_config
from torchbiggraph.train import train_and_report_stats


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("facts", type=Path, help="a .npy file: head, relation and tail numbers")
    for name in ("width", "negatives", "workers"):
        parser.add_argument(name, type=int)
    given = parser.parse_args()
    facts = np.load(given.facts)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "entity_count_all_0.txt").write_text(f"{facts[:, [0, 2]].max() + 1}\n")
        Path(scratch, "dynamic_rel_count.txt").write_text(f"{facts[:, 1].max() + 1}\n")
        with h5py.File(Path(scratch, "edges_0_0.h5"), "w") as edges:
            edges.attrs["format_version"] = 1
            for name, column in zip(("lhs", "rel", "rhs"), facts.T, strict=True):
                edges[name] = column.astype(np.int64)
        relation = {"name": "any", "lhs": "all", "rhs": "all", "operator": "complex_diagonal"}
        config = {
            "entity_path": scratch,
            "edge_paths": [scratch],
            "checkpoint_path": f"{scratch}/model",
            "entities": {"all": {"num_partitions": 1}},
            "relations": [relation],
            "dynamic_relations": True,
            "dimension": given.width,
            "global_emb": False,
            "comparator": "dot",
            "loss_fn": "softmax",
            "lr": 0.1,
            "num_batch_negs": given.negatives // 2,
            "num_uniform_negs": given.negatives // 2,
            "batch_size": 8 * given.negatives,
            "eval_fraction": 0.0,
            "hogwild_delay": 0.0,
            "workers": given.workers,
        }
        began = time.perf_counter()
        with redirect_stdout(sys.stderr):
            list(train_and_report_stats(parse_config(config)))
        print(json.dumps({"facts a second": len(facts) / (time.perf_counter() - began)}))


if __name__ == "__main__":
    main()
