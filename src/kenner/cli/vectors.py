"""Printing entities' vectors as JSON lines."""

import json

import polars as pl

_ROWS = 2000  # at a time, since text is several times the size of its numbers


def print_vectors(table: pl.DataFrame) -> None:
    """The values that `show.json_lines` would print. Polars spells numbers far sooner."""
    spelt = pl.col("vector").cast(pl.List(pl.Float64)).cast(pl.List(pl.String)).list.join(", ")
    for part in table.iter_slices(_ROWS):
        for entity, label, numbers in part.select("entity", "label", spelt).iter_rows():
            names = f'"entity": {json.dumps(entity)}, "label": {json.dumps(label)}'
            print(f'{{{names}, "vector": [{numbers}]}}')
