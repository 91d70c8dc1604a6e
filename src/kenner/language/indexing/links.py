"""Linking the cells of tables to the passages and images that they name.

A cell is often short for a title: "Siena", in a table on basketball, for "Siena Saints men's
basketball". So titles that share words with the cell are weighed by how much of the rest the row
and its headings supply, and by the similarity of the row and the passage.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import diags_array
from scipy.special import expit

from kenner.io.weights import read_weights
from kenner.language.choice import scores
from kenner.language.indexing.bm25 import BM25Index
from kenner.language.indexing.chunks import ROW
from kenner.language.mentions import unqualified
from kenner.support.parallel import slices
from kenner.support.progress import track

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS = read_weights(WEIGHTS_FILE)
LINK_SCHEMA = pl.Schema(
    {"row": pl.Int32, "column": pl.Int32, "target": pl.Int32, "strength": pl.Float32}
)
_WEAKEST = 0.05
_COMMON = 500  # titles; a word that is in more proposes none of them
_CHUNKS_A_TITLE = 4  # of a long document, only the opening passages are linked
_ROWS_AT_ONCE = 500


def link_cells(chunks: pl.DataFrame, vectors: np.ndarray, bm25: BM25Index) -> pl.DataFrame:
    """(row, column, target, strength), in order of row. Rows and targets are chunks' numbers."""
    found = [LINK_SCHEMA.to_frame()]
    for candidates in link_candidates(chunks, vectors, bm25):
        features = {name: candidates[name].to_numpy() for name in WEIGHTS if name != "bias"}
        strong = candidates.with_columns(strength=expit(scores(features, WEIGHTS)))
        kept = strong.filter(pl.col("strength") >= _WEAKEST).explode("target")
        found.append(kept.select(LINK_SCHEMA.names()).cast(LINK_SCHEMA))
    ordered = pl.concat(found).sort(pl.col("row"), -pl.col("strength"), "target", "column")
    return ordered.unique(["row", "target"], keep="first", maintain_order=True)


def link_candidates(
    chunks: pl.DataFrame, vectors: np.ndarray, bm25: BM25Index
) -> Iterator[pl.DataFrame]:
    """A row for each cell and each title that it may name, with the features of `WEIGHTS`."""
    numbered = chunks.drop("pixels").with_row_index("chunk")
    rows = numbered.filter(pl.col("kind") == ROW)
    titles = (
        numbered.filter(pl.col("kind") != ROW)
        .select("chunk", "kind", title=pl.concat_list("title", "within"))
        .explode("title")
        .filter(pl.col("title") != "")
        .group_by("kind", "title", maintain_order=True)
        .agg(target=pl.col("chunk").head(_CHUNKS_A_TITLE))
        .with_columns(name=unqualified(pl.col("title")).str.replace(", .*", ""))
    )
    if rows.is_empty() or titles.is_empty():
        return
    idf = diags_array(bm25.idf(np.arange(len(bm25.numbers))).astype(np.float32))
    in_title, in_name = (bm25.presence(titles[own]) @ idf for own in ("title", "name"))
    telling = in_title @ diags_array(((in_title > 0).sum(0) <= _COMMON).astype(np.float32))
    title_total, name_total = in_title.sum(1), in_name.sum(1).clip(1e-6)
    openings = titles["target"].list.first().to_numpy()
    parts = slices(rows.height, _ROWS_AT_ONCE)
    for part in track(parts, "Linking cells", len(parts)):
        own = rows[part].with_row_index("line")
        cells = (
            own.select("line", "chunk", "cells", column=pl.int_ranges(pl.col("cells").list.len()))
            .explode("cells", "column")
            .with_columns(numeric=~pl.col("cells").str.contains(r"\p{L}"))
        )
        in_cell = bm25.presence(cells["cells"])
        cell_total, proposed = (in_cell @ idf).sum(1), (in_cell @ telling.T).tocoo()
        cell, title = proposed.coords
        near = proposed.data >= np.minimum(0.5 * cell_total[cell], 0.6 * name_total[title])
        cell, title = cell[near], title[near]
        line, chunk = (cells[name].to_numpy()[cell] for name in ("line", "chunk"))
        shared = (in_cell[cell] * in_title[title]).sum(1)
        of_cell = shared / cell_total[cell]
        of_name = (in_cell[cell] * in_name[title]).sum(1) / name_total[title]
        in_row = bm25.presence(own["within"] + " " + own["title"] + " " + own["text"])
        nearby = (in_row[line] * in_title[title]).sum(1)
        similarity = np.einsum("ij,ij->i", vectors[chunk], vectors[openings[title]], dtype="f4")
        yield pl.DataFrame(
            {
                "row": chunk,
                "column": cells["column"].gather(cell),
                "target": titles["target"].gather(title),
                "of_cell": of_cell,
                "of_name": of_name,
                "whole_name": of_name > 0.999,
                "whole_cell": of_cell > 0.999,
                "rest_nearby": nearby / title_total[title],
                "similarity": similarity,
                "numeric": cells["numeric"].gather(cell),
                "shared_idf": np.log1p(shared / idf.data.max()),
            }
        )
