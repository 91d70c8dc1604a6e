"""Workbooks, Parquet, JSON, data frames and Python rows."""

import datetime
import io
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from kenner.io.readers import ReadOptions, read, read_facts, read_tables
from kenner.io.readers.workbook import sheets_of
from kenner.support.errors import InputError

HEADER = ["head", "relation", "tail"]
FACTS = [("NA", "r", "7"), ("b", "r", "1.5")]
COLUMNS = {"Object": [7.0, 1.5], "Subject": ["NA", "b"], "Predicate": ["r", "r"]}


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def parquet(frame):
    frame.write_parquet(data := io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize(
    "source",
    [
        [("NA", "r", 7), ("b", "r", 1.5)],
        [HEADER, ["NA", "r", 7.0], ["b", "r", 1.5]],
        [[FACTS[0]], pl.DataFrame([FACTS[1]], orient="row")],
        (fact for fact in FACTS),
        [dict(zip(HEADER, fact, strict=True)) for fact in FACTS],
        np.array(FACTS),
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS).cast({"Predicate": pl.Categorical}),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).set_index("Subject"),
        pd.DataFrame(FACTS),
        pd.DataFrame(FACTS, columns=["who", "does", "what"], dtype="category"),
    ],
)
def test_python_sources(source):
    assert read_facts(source).facts.rows() == FACTS


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "holds no facts"),
        (pd.DataFrame(), "holds no facts"),
        ([("a", "r", "b"), ("c", "r", None)], "row 2: expected 3 fields, found 2"),
        ([("a", "r", "b"), "c"], "row 2: 'c' is not a list of fields"),
        (pd.DataFrame({**COLUMNS, "Object": [1, np.nan]}), "row 2: the tail .* is empty"),
        (pl.DataFrame({name: ["x"] for name in "abcd"}), "--head-column"),
        (7, "Cannot read from a value of type int"),
    ],
)
def test_bad_python_sources(source, message):
    with pytest.raises(InputError, match=message):
        read(source)


def test_workbook_with_notes_title_and_entities(write):
    path = write(
        "f.xlsx",
        workbook(
            Notes=[["Read me"]],
            Links=[[], ["My graph"], [None, *HEADER], [None, "NA", "r", 7], [None, "b", "r", 1.5]],
            Nodes=[["id", "name", "built"], [7, "Seven", datetime.date(1970, 1, 11)]],
            Old=[["x", "y", "z"]],
        ),
    )
    tables = read_tables(path)
    assert tables.facts.rows() == FACTS
    assert "header in row 3" in tables.understood[0]
    assert tables.attributes.rows() == [("7", "built", "date", "1970-01-11", 10)]
    assert "'Notes', 'Old'" in tables.notices[0]
    assert read_facts(path, ReadOptions(sheet="old")).facts.rows() == [("x", "y", "z")]
    with pytest.raises(InputError, match=r"no sheet 'New'.*Notes, Links"):
        read(path, sheet="New")


def test_parquet_path_is_literal(write):
    assert read_facts(write("[a]*.parquet", parquet(pl.DataFrame(COLUMNS)))).facts.rows() == FACTS


@pytest.mark.parametrize(
    ("name", "data"),
    [("f.xlsx", workbook(Links=FACTS)), ("f.parquet", parquet(pl.DataFrame(COLUMNS)))],
    ids=["xlsx", "parquet"],
)
def test_cut_off_binary_files(write, name, data):
    with pytest.raises(InputError, match=f"{name} is cut off"):
        read(write(name, data[: len(data) // 2]))


@pytest.mark.parametrize(
    "text",
    [
        '{"s": "a", "p": "r", "o": 1.10}\n\n{"o": 9007199254740993, "s": "b", "p": "r", "n": {}}',
        '["a", "r", 1.10]\r["b", "r", 9007199254740993]',
        '[\n["a", "r", 1.10],\n["b", "r", 9007199254740993]]',
    ],
)
def test_json_numbers_stay_as_written(write, text):
    facts = read_facts(write("f.jsonl", text)).facts
    assert facts.rows() == [("a", "r", "1.10"), ("b", "r", "9007199254740993")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('["a", "r", "b"]\n\n["c", "r"]', "line 3: expected 3 fields, found 2"),
        ('["a", "r", "b"]\n["c", "r', "line 2, column 7: this JSON is cut off"),
        ('["a", "r", "b"]\n["\\ud800", "r", "b"]', "not valid Unicode"),
        ("\n" + "[" * 5000, "line 2: JSON is nested more than 100"),
    ],
    ids=["short", "cut", "surrogate", "deep"],
)
def test_bad_json(write, text, message):
    with pytest.raises(InputError, match=message):
        read(write("f.jsonl", text))


def test_import_is_light():
    heavy = "{'pyoxigraph', 'fastexcel', 'pandas', 'networkx'}"
    code = f"import sys, kenner.io.readers; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_workbook_keeps_every_digit_that_excel_does():
    cells = [3e-12, 0.123456789012, 29.020000000000003, 0, 7, "007", "1.50", True, None]
    (grid,) = sheets_of(workbook(Sheet=[cells, ["x"] * len(cells)]), "book", None).values()
    wanted = ("3e-12", "0.123456789012", "29.02", "0", "7", "007", "1.50", "true")
    assert grid.rows.row(0)[1:-1] == wanted
