"""What makes commands quick changes nothing that they print, and nothing in a calling program."""

import gc
import io
import json
import random
import sys

import numpy as np
import polars as pl
import pytest
from rich.console import Console

from kenner.cli import main, tables
from kenner.cli.vectors import print_vectors

TEXTS = ["", "a", "0.250", " led", "trailed ", "two words", "東京", "e\u0301", "[bold]", "x" * 30]


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
@pytest.mark.parametrize(
    "texts", [TEXTS, [*TEXTS, "two\nlines", "y" * 4000]], ids=["plain", "folded"]
)
def test_a_table_is_what_rich_draws(monkeypatch, encoding, texts):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    rng = random.Random(0)
    for _ in range(25):
        numeric = rng.choices([True, False], k=rng.randint(1, 4))
        headings = rng.choices(texts[1:], k=len(numeric))
        rows = [rng.choices(texts, k=len(numeric)) for _ in range(rng.randint(0, 4))]
        expected = tables.drawn(Console(width=10_000), headings, rows, numeric)
        assert tables.lines(headings, rows, numeric) == expected


def test_a_calling_program_keeps_its_collector():
    before = gc.get_threshold()
    with pytest.raises(SystemExit):
        main(["--version"])
    assert gc.get_threshold() == before


def test_printed_vectors_keep_every_value(capsys):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(len(TEXTS), 20)) * 10.0 ** rng.integers(-30, 30, (len(TEXTS), 20))
    numbers[0] = 0
    table = pl.DataFrame({"entity": TEXTS, "label": 'a "b"', "vector": numbers.astype(np.float32)})
    print_vectors(table)
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == table.to_dicts()
