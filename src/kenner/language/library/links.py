"""Linking the cells of tables to the passages and images that they name.

A cell is often short for a title: "Siena", in a table on basketball, for "Siena Saints men's
basketball". So titles that share words with the cell are weighed by how much of the rest the row
and its headings supply, and by the likeness of the row and the passage.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array, diags_array
from scipy.special import expit

from kenner.language.library.lexicon import Lexicon
from kenner.language.library.units import ROW
from kenner.language.linking.choice import scores
from kenner.language.mentions import unqualified
from kenner.support.parallel import slices
from kenner.support.progress import track

# Fitted on Wikipedia's links, by the benchmark part `link_weights`.
WEIGHTS = {
    "bias": -10.18,
    "of_cell": -0.78,
    "of_name": 0.47,
    "whole_name": 0.85,
    "whole_cell": 2.19,
    "rest_nearby": 5.79,
    "likeness": 4.19,
    "numeric": 0.02,
    "rarity": 3.72,
}
SCHEMA = pl.Schema(
    {"row": pl.Int32, "column": pl.Int32, "target": pl.Int32, "strength": pl.Float32}
)
_WEAKEST = 0.05
_COMMON = 500  # titles; a word that is in more proposes none of them
_UNITS_A_TITLE = 4  # of a long document, only the opening passages are linked
_ROWS_AT_ONCE = 500


def link_cells(units: pl.DataFrame, vectors: np.ndarray, lexicon: Lexicon) -> pl.DataFrame:
    """(row, column, target, strength), in order of row. Rows and targets are units' numbers."""
    found = [SCHEMA.to_frame()]
    for options in link_options(units, vectors, lexicon):
        features = {name: options[name].to_numpy() for name in WEIGHTS if name != "bias"}
        strong = options.with_columns(strength=expit(scores(features, WEIGHTS)))
        kept = strong.filter(pl.col("strength") >= _WEAKEST).explode("target")
        found.append(kept.select(SCHEMA.names()).cast(SCHEMA))
    ordered = pl.concat(found).sort(pl.col("row"), -pl.col("strength"), "target", "column")
    return ordered.unique(["row", "target"], keep="first", maintain_order=True)


def link_options(
    units: pl.DataFrame, vectors: np.ndarray, lexicon: Lexicon
) -> Iterator[pl.DataFrame]:
    """A row for each cell and each title that it may name, with the features of `WEIGHTS`."""
    numbered = units.drop("pixels").with_row_index("unit")
    rows = numbered.filter(pl.col("kind") == ROW)
    titles = (
        numbered.filter(pl.col("kind") != ROW)
        .select("unit", "kind", title=pl.concat_list("title", "within"))
        .explode("title")
        .filter(pl.col("title") != "")
        .group_by("kind", "title", maintain_order=True)
        .agg(target=pl.col("unit").head(_UNITS_A_TITLE))
        .with_columns(name=unqualified(pl.col("title")).str.replace(", .*", ""))
    )
    if rows.is_empty() or titles.is_empty():
        return
    rarity = diags_array(lexicon.rarity(np.arange(len(lexicon.numbers))).astype(np.float32))
    in_title, in_name = (lexicon.presence(titles[own]) @ rarity for own in ("title", "name"))
    telling = in_title @ diags_array(((in_title > 0).sum(0) <= _COMMON).astype(np.float32))
    title_total, name_total = in_title.sum(1), in_name.sum(1).clip(1e-6)
    openings = titles["target"].list.first().to_numpy()
    parts = slices(rows.height, _ROWS_AT_ONCE)
    for part in track(parts, "Linking cells", len(parts)):
        own = rows[part].with_row_index("line")
        cells = (
            own.select("line", "unit", "cells", column=pl.int_ranges(pl.col("cells").list.len()))
            .explode("cells", "column")
            .with_columns(numeric=~pl.col("cells").str.contains(r"\p{L}"))
        )
        in_cell = lexicon.presence(cells["cells"])
        cell_total, proposed = (in_cell @ rarity).sum(1), (in_cell @ telling.T).tocoo()
        cell, title = proposed.coords
        near = proposed.data >= np.minimum(0.5 * cell_total[cell], 0.6 * name_total[title])
        cell, title = cell[near], title[near]
        line, unit = (cells[name].to_numpy()[cell] for name in ("line", "unit"))
        shared = _overlap(in_cell[cell], in_title[title])
        of_cell = shared / cell_total[cell]
        of_name = _overlap(in_cell[cell], in_name[title]) / name_total[title]
        in_row = lexicon.presence(own["within"] + " " + own["title"] + " " + own["text"])
        nearby = _overlap(in_row[line], in_title[title])
        yield pl.DataFrame(
            {
                "row": unit,
                "column": cells["column"].gather(cell),
                "target": titles["target"].gather(title),
                "of_cell": of_cell,
                "of_name": of_name,
                "whole_name": of_name > 0.999,
                "whole_cell": of_cell > 0.999,
                "rest_nearby": nearby / title_total[title],
                "likeness": np.einsum(
                    "ij,ij->i", vectors[unit], vectors[openings[title]], dtype="f4"
                ),
                "numeric": cells["numeric"].gather(cell),
                "rarity": np.log1p(shared / rarity.data.max()),
            }
        )


def _overlap(these: csr_array, those: csr_array) -> np.ndarray:
    return (these * those).sum(1)
