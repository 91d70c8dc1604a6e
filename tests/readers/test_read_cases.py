"""The made-up files of tests/cases, each built around one fault."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from kenner.io.readers import read, read_facts
from kenner.support.errors import InputError

CASES = Path(__file__).parents[1] / "cases"


def counts(graph):
    return len(graph.facts), len(graph.entities), len(graph.relations)


@pytest.mark.parametrize(
    ("case", "expected", "names"),
    [
        ("missing-value-names.tsv", (10, 14, 5), ["NA", "N/A", "nan", "NaN", "null", "None"]),
        ("leading-zeros.csv", (8, 11, 2), ["007", "07", "7", "1e3", "1.10", "9007199254740993"]),
        ("quotes.tsv", (7, 9, 2), ['"Blue" Harbour', '"Unfinished', "Side A\\B", "#1 Again"]),
        ("column-order.csv", (6, 7, 3), ["Weir, Upper"]),
        ("semicolons.csv", (6, 8, 2), ["Brine 2,5%", "Oven 2; left deck"]),
        ("empty-split", (5, 5, 2), []),
        ("literals.ttl", (5, 5, 2), ["http://lights.example.org/tern_head"]),
        ("repeated-facts", (15, 6, 2), []),
        ("unseen-names", (10, 7, 2), []),
        ("too-sparse.tsv", (12, 24, 1), []),
        ("ties", (5, 9, 2), []),
        ("save-and-reload.tsv", (60, 39, 3), ["Amber", "amber"]),
    ],
)
def test_counts_and_names(case, expected, names):
    graph = read(CASES / case)
    assert counts(graph) == expected
    assert set(names) <= set(graph.entities.ids)


def test_header_gives_the_order_of_columns():
    tables = read_facts(CASES / "column-order.csv")
    assert tables.facts.row(0) == ("Ada Stream", "powers", "Copper Mill")
    assert "'page'" in tables.notices[0]


def test_short_row():
    with pytest.raises(InputError, match=r"short-row.tsv, line 4: expected 3 fields, found 2"):
        read(CASES / "short-row.tsv")
    graph = read(CASES / "short-row.tsv", skip_bad_rows=True)
    assert counts(graph) == (5, 6, 2)
    assert "1 bad row skipped (line 4)" in graph.notices[0]


def test_empty_valid_file():
    with pytest.raises(InputError, match=r"valid.tsv holds no facts"):
        read(CASES / "empty-split/valid.tsv")
    assert "valid.tsv holds no facts" in read(CASES / "empty-split").notices[0]


def test_facts_keep_their_repeats():
    assert read_facts(CASES / "repeated-facts").facts.height == 35
    assert read_facts(CASES / "repeated-facts", split="test").facts.height == 5


def test_literals_are_counted():
    graph = read(CASES / "literals.ttl")
    assert "12 statements: 5 links and 7 literals" in graph.understood[0]
    assert (graph.entities.shown == "Seal Rock").sum() == 2


def test_many_entities_with_integer_names(tmp_path):
    ring = np.arange(100_000)
    rows = {"head": ring, "relation": "precedes", "tail": np.roll(ring, -1)}
    pl.DataFrame(rows).write_parquet(tmp_path / "train.parquet")
    assert counts(read(tmp_path)) == (100_000, 100_000, 1)
    assert read_facts(tmp_path).facts.row(-1) == ("99999", "precedes", "0")
