"""Fusion retrieval (Chen et al., 2021): a row and the passages of its cells are one block.

Blocks are found in one step. A chain is then a row with one of its passages, or a row alone.
"""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from kenner.language.answering.keywords import ORDINALS, direction, tokenise
from kenner.language.answering.query import Candidates, Query
from kenner.language.answering.tables import table_of
from kenner.language.indexing.bm25 import stems_of
from kenner.language.indexing.chunks import PASSAGE, ROW, Chunk

_BLOCKS = 30  # that each search proposes
_TABLES = 4  # whose other rows are weighed too: a mark may be all that picks a row out
_ROWS_A_TABLE = 60
_MARKED_ROWS = 2000  # a larger table is left to the table module
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_YEAR = re.compile(r"(?<![\d.,])(1\d{3}|20\d\d)(?:-(\d\d)-(\d\d))?(?![\d,.]\d)")
_DAY = re.compile(rf"(?:\b(\d\d?) )?\b({_MONTHS.replace(' ', '|')})[a-z]*\b(?: (\d\d?)\b)?", re.I)
_NUMBER = re.compile(r"\D{0,3}?(-?\d[\d,]*(?:\.\d+)?)")


def best_blocks(query: Query) -> tuple[np.ndarray, np.ndarray]:
    """Rows, best first; and (chunks, terms) matches in which a row has its passages' too."""
    index, links = query.index, _passage_links(query)
    fused = query.matches.copy()
    rows, starts = np.unique(links["row"].to_numpy(), return_index=True)
    if len(rows) and len(query.terms):
        linked = np.maximum.reduceat(query.matches[links["target"].to_numpy()], starts)
        fused[rows] = np.maximum(fused[rows], linked)
    score = fused.sum(1) + 0.5 * query.bm25_scores
    by_vector = index.nearest(query.vector, _BLOCKS, ROW)
    found = np.union1d(index.best(score, _BLOCKS, ROW), by_vector)
    score = score[found] + 0.5 * index.similarity(query.vector, found)
    return found[np.argsort(-score, kind="stable")], fused


def best_tables(query: Query, rows: np.ndarray, count: int) -> list[range]:
    return list(dict.fromkeys(map(query.index.rows_beside, rows.tolist())))[:count]


def block_candidates(query: Query) -> Candidates:
    index = query.index
    found, fused = best_blocks(query)
    if not len(found):
        return Candidates([], {})
    blocks, marks = fused.sum(1), dict[int, set[str]]()
    rows = found[:_BLOCKS].tolist()
    for span in best_tables(query, found, _TABLES):
        own = _marks(query, span)
        best = np.argsort(-blocks[span.start : span.stop], kind="stable")[:_ROWS_A_TABLE]
        rows, marks = [*rows, *(best + span.start).tolist(), *own], marks | own
    rows = sorted(set(rows))
    chunks = {row: index[row] for row in rows}
    about_rows = pl.DataFrame(
        [_about_row(query, row, chunks[row], fused, marks.get(row, set())) for row in rows]
    )
    links = _passage_links(query).filter(pl.col("row").is_in(rows)).cast({"row": pl.Int64})
    # A link's strength counts only against the row's other links. That a row has links at all
    # says nothing about whether the question is about it.
    links = links.with_columns(
        weaker=pl.col("strength").log() - pl.col("strength").max().over("row").log(),
        rival=pl.col("strength").log() - pl.col("strength").max().over("row", "column").log(),
    )
    pairs = about_rows.join(links, on="row", how="left", maintain_order="left_right")
    is_linked = pairs["target"].is_not_null().to_numpy()
    row, other = pairs["row"].to_numpy(), pairs["target"].fill_null(pairs["row"]).to_numpy()
    together = np.maximum(query.matches[row], query.matches[other])
    dense, other_dense = (index.similarity(query.vector, own) for own in (row, other))
    columns = list(zip(row.tolist(), pairs["column"].fill_null(0), strict=True))
    header_asked = _asked(query, [chunks[n].header[column] for n, column in columns])
    cell_asked = _asked(query, [chunks[n].cells[column] for n, column in columns])
    features = {name: pairs[name].to_numpy() for name in about_rows.columns[1:]} | {
        "meaning": dense,
        "meaning_gained": (other_dense - dense).clip(0),
        "words_together": together.sum(1),
        "coverage": (together > 0) @ query.shares,
        "weaker_link": pairs["weaker"].fill_null(0).to_numpy(),
        "rival_link": pairs["rival"].fill_null(0).to_numpy(),
    }
    for name, values in (
        ("header_asked", header_asked),
        ("cell_asked", cell_asked),
        ("passage_meaning", other_dense),
        ("passage_words", query.bm25_scores[other]),
    ):
        frame = pl.DataFrame({"row": row, "value": values * is_linked})
        centred = frame.select(pl.col("value") - pl.col("value").max().over("row"))  # as above
        features[name] = centred.to_series().to_numpy()
    chunk_pairs = zip(row.tolist(), other.tolist(), strict=True)
    return Candidates([tuple(dict.fromkeys(pair)) for pair in chunk_pairs], features)


def _passage_links(query: Query) -> pl.DataFrame:
    return query.index.links.filter(pl.col("target") < query.index.numbers[PASSAGE].stop)


def _about_row(
    query: Query, row: int, chunk: Chunk, fused: np.ndarray, marks: set[str]
) -> dict[str, float]:
    span = query.index.rows_beside(row)
    near = slice(max(span.start, row - _ROWS_A_TABLE), min(span.stop, row + _ROWS_A_TABLE))
    in_rows, in_blocks = query.matches[near] > 0, fused[near] > 0
    tokens = tokenise(query.question)
    tokens += [str(ORDINALS[word]) for word in tokens if word in ORDINALS]
    line = f" {' '.join(tokens)} "
    cells = [
        own for cell in chunk.cells if (own := " ".join(tokenise(cell))) and f" {own} " in line
    ]
    heading = tokenise(chunk.heading)
    return {
        "row": row,
        "row_words": float(query.bm25_scores[row]),
        "row_coverage": float((query.matches[row] > 0) @ query.shares),
        "block_words": float(fused[row].sum()),
        "heading_coverage": float(in_rows.all(0) @ query.shares),
        "heading_asked": sum(word in tokens for word in heading) / max(len(heading), 1),
        "table_coverage": float(in_rows.any(0) @ query.shares),
        # Words that this row has and its neighbours lack.
        "row_stands_out": float((query.matches[row] > 0) @ (query.shares / in_rows.sum(0).clip(1))),
        "block_stands_out": float((fused[row] > 0) @ (query.shares / in_blocks.sum(0).clip(1))),
        "cells_quoted": float(min(len(cells), 3)),
        "longest_quote": float(np.log1p(max(map(len, cells), default=0))),
        **{name: float(name in marks) for name in ("mark_named", "mark_timed", "mark_other")},
    }


def _asked(query: Query, texts: Sequence[str]) -> np.ndarray:
    """The share of each text's words that the question has."""
    asked, distinct = set(stems_of([query.question])[0]), list(dict.fromkeys(texts))
    shares = [sum(stem in asked for stem in own) / max(len(own), 1) for own in stems_of(distinct)]
    by_text = dict(zip(distinct, shares, strict=True))
    return np.array([by_text[text] for text in texts])


def _marks(query: Query, span: range) -> dict[int, set[str]]:
    """The rows that hold the greatest or least of a column, where the question asks for such."""
    tokens = tokenise(query.question)
    sign, timed = direction(tokens)
    if not sign or len(span) > _MARKED_ROWS:
        return {}
    nth = max((ORDINALS.get(word, 1) for word in tokens), default=1)
    table, marks = table_of(query.index, span), dict[int, set[str]]()
    for cells, asked in zip(table.cells, _asked(query, table.header), strict=True):
        times = [_time(cell) for cell in cells]
        is_time = 2 * np.isfinite(times).sum() > len(cells)
        values = sign * np.array(times if is_time else [_amount(cell) for cell in cells])
        distinct = np.unique(values[np.isfinite(values)])
        if 2 * np.isfinite(values).sum() > len(cells) and len(distinct) > nth:
            fitting = "mark_timed" if is_time else "mark_named"
            name = fitting if is_time == timed and (timed or asked) else "mark_other"
            for place in np.flatnonzero(values == distinct[-nth]).tolist():
                marks.setdefault(int(table.rows[place]), set()).add(name)
    return marks


def _time(cell: str) -> float:
    """In years, roughly: it only orders rows."""
    if not (year := _YEAR.search(cell)):
        return np.nan
    month, day = int(year[2] or 0), int(year[3] or 0)
    if spelt := _DAY.search(cell):
        month, day = _MONTHS.index(spelt[2].lower()) // 4 + 1, int(spelt[1] or spelt[3] or 0)
    return int(year[1]) + month / 13 + day / 420


def _amount(cell: str) -> float:
    return float(found[1].replace(",", "")) if (found := _NUMBER.match(cell)) else np.nan
