"""The benchmarks reuse only what the same code made from the same arguments."""

import json
from importlib import import_module
from pathlib import Path

import pytest

import kenner


@pytest.fixture
def harness(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return import_module("harness")


def test_other_code_or_data_gets_another_work_folder(harness, tmp_path):
    (code := tmp_path / "code").mkdir()

    def work_after_writing(name, text, data="data"):
        (code / name).parent.mkdir(exist_ok=True)
        (code / name).write_text(text)
        return harness.work_folder(code / "work", tmp_path / data, [code])

    first = work_after_writing("fit.py", "one")
    (first / "model.kenner").touch()
    assert work_after_writing("__pycache__/fit.nbi", "compiled") == first
    assert work_after_writing("fit.py", "two") != first
    assert work_after_writing("fit.py", "one", data="other") != first
    assert work_after_writing("fit.py", "one") == first
    assert work_after_writing("part/weights.json", "[1]") != first


def test_the_code_is_kenner_and_the_benchmarks(harness, tmp_path):
    code = Path(kenner.__file__).parent, harness.HERE
    assert harness.work_folder(tmp_path, tmp_path) == harness.work_folder(tmp_path, tmp_path, code)


def test_a_result_is_reused_only_for_the_same_arguments(harness, monkeypatch, tmp_path):
    calls = []

    def command(*arguments):
        calls.append(arguments)
        return harness.Run(1, 1, json.dumps({"mrr": len(calls)}), 1)

    monkeypatch.setattr(harness, "command", command)
    bench = harness.Bench(tmp_path, tmp_path, tmp_path)
    fits = [bench.fit("model", "facts.csv", "--seed", seed) for seed in (0, 1, 0)]
    assert [fitted.held_out_mrr for fitted in fits] == [1, 2, 1]
    assert [bench.evaluate(fits[0], test)["mrr"] for test in ("a", "b", "a")] == [3, 4, 3]
    assert bench.evaluate(fits[1], "a")["mrr"] == 5


def test_a_new_run_replaces_its_own_rows_in_the_manual(harness, tmp_path, monkeypatch):
    results = harness.results
    monkeypatch.setattr(results, "FILE", tmp_path / "results.json")
    monkeypatch.setenv(harness.RECORDING, "1")
    for commit, rows in {"old": [("a", 0.1), ("b", 0.2)], "new": [("a", 0.3)]}.items():
        monkeypatch.setattr(results, "commit", commit.__str__)
        harness.table("MRR", ({"graph": graph, "mrr": mrr} for graph, mrr in rows))
    page = "Before.\n<!-- results: MRR -->\nstale\n<!-- end -->\nAfter."
    lines = results.filled(page, json.loads(results.FILE.read_text())).splitlines()
    assert lines[5:7] == ["| b | 0.200 | old |", "| a | 0.300 | new |"]
    assert "stale" not in lines and (lines[0], lines[-1]) == ("Before.", "After.")


def test_a_table_of_the_usual_commit_has_only_the_chosen_columns(harness):
    rows = [{"graph": graph, "mrr": 0.1, "hits_at_10": 0.2, "commit": "abc"} for graph in "ab"]
    found = {"MRR": rows, "Other": [rows[0] | {"commit": "old"}]}

    def shown(title):
        return harness.results.filled(f"<!-- results: {title} -->\n<!-- end -->", found)

    assert "| hits at 10 | graph |\n|--:|---|\n| 0.200 | a |\n" in shown("MRR | hits_at_10 | graph")
    assert "| a | old |" in shown("Other | graph")
    assert "`abc`" in shown("Commit")
