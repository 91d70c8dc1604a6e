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
