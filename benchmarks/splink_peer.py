"""Splink on a table of entities: `python splink_peer.py IN OUT TRUE_PAIRS labelled|unlabelled`.

It gets what kenner gets: labels, types, descriptions and neighbours. As in its own tutorials, u is
estimated from random pairs and m by expectation maximisation, or else from the true clusters. It is
also told the true share of duplicates, which kenner is not.
"""

import logging
import sys

import pyarrow.parquet as pq
import splink.comparison_library as cl
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

source, output, true_pairs, training = sys.argv[1:]
logging.disable(logging.WARNING)
rows = pq.read_table(source)
comparisons = [
    cl.JaroWinklerAtThresholds("name", [0.95, 0.88, 0.7]),
    cl.ArrayIntersectAtSizes("words", [2, 1]),
    cl.ArrayIntersectAtSizes("neighbours", [5, 2, 1]),
]
comparisons += [
    cl.ExactMatch(name) for name in ("type", "description") if name in rows.column_names
]
rules = [block_on(key) for key in ("substr(name, 1, 4)", "right(name, 4)", "sorted_words")]
settings = SettingsCreator(
    "dedupe_only",
    comparisons=comparisons,
    blocking_rules_to_generate_predictions=rules,
    probability_two_random_records_match=2 * int(true_pairs) / len(rows) ** 2,
)
linker = Linker(DuckDBAPI().register(rows), settings)
linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=0)
if training == "labelled":
    linker.training.estimate_m_from_label_column("cluster")
else:
    for key in ("sorted_words", "substr(name, 1, 6)"):
        linker.training.estimate_parameters_using_expectation_maximisation(block_on(key))
found = linker.inference.predict(threshold_match_probability=0.001).as_duckdbpyrelation()
found.select("unique_id_l, unique_id_r, match_probability").write_parquet(output)
