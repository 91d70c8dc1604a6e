import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from unittest.mock import Mock

import openpyxl
import polars as pl
import pytest
import typer

import kenner
from kenner.cli import app
from kenner.methods.ensemble.method import EnsembleMethod

FACT_KEYS = {"head", "relation", "tail", "probability", "known"}


def test_help_imports_nothing_heavy():
    script = (
        "import sys, kenner.cli; print({'numpy', 'polars', 'numba', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("path", [(), ("ltl",)])
def test_help_gives_each_command_one_whole_line_at_80_columns(cli, monkeypatch, path):
    monkeypatch.setenv("COLUMNS", "80")
    group = typer.main.get_command(app)
    commands = (group.commands["ltl"] if path else group).commands
    lines = cli(*path, "--help").out.splitlines()
    assert len(commands) == (4 if path else 34)
    assert max(map(len, lines)) <= 80
    for name, command in commands.items():
        assert [name, command.short_help or command.help] in [line.split(None, 1) for line in lines]


def test_help_groups_the_commands_by_job(cli):
    jobs = {part.splitlines()[0]: part for part in cli("--help").out.split("\n\n")}
    assert "\n  fit " in jobs["Build a model:"]
    assert "\n  audit " in jobs["Review a graph:"]
    assert "Commands:" not in jobs


def test_version(cli):
    run = cli("--version")
    assert (run.status, run.out) == (0, f"kenner {version('kenner')}\n")


def test_fit_reports_its_mrr_with_an_interval(cli, model, cases, tmp_path, monkeypatch):
    monkeypatch.setattr(kenner, "fit", lambda *sources, **keywords: model)
    arguments = "fit", cases / "leading-zeros.csv", "-o", tmp_path / "m.kenner"
    (line,) = cli(*arguments, "--json").lines
    assert line["mrr_low"] < line["mrr"] < line["mrr_high"]
    assert f"95% interval {line['mrr_low']:.3f} to {line['mrr_high']:.3f}" in cli(*arguments).out


@pytest.mark.parametrize(
    ("line", "flag", "message"),
    [
        ('{"question": "Who?", "answers": ["a"]}', "--multi-step", "takes only --phrasebook"),
        ('{"query": "SELECT ?x {}", "hard": []}', "--tails-only", "for facts, not for queries"),
        ('{"head": "a", "relation": "b", "tail": "c"}', "--beam=3", "are for queries"),
        ('{"head": "a", "relation": "b", "tail": "c"}', "--set=a=1", "are for an index"),
        ('{"head": "a", "relation": "b", "tail": "c"}', "--phrasebook=p", "questions in words"),
    ],
)
def test_evaluate_refuses_the_flags_of_another_kind_of_test(
    cli, model_file, tmp_path, line, flag, message
):
    (test := tmp_path / "test.jsonl").write_text(line + "\n")
    run = cli("evaluate", model_file, test, flag)
    assert run.status == 2
    assert message in run.err


@pytest.mark.slow
def test_the_demo_finds_hidden_facts_and_its_next_steps_work(cli, tmp_path):
    path = tmp_path / "countries.kenner"
    run = cli("demo", "-o", path)
    rows = [line.split() for line in run.out.splitlines() if re.search(r" 0\.\d{3}( +yes)?$", line)]
    assert len(rows) == 10
    assert sum(row[-1] == "yes" for row in rows) >= 9
    assert "What is missing:" in run.out
    assert "Try next" in run.out
    assert cli("suggest", path, "--why").status == 0


def test_the_demos_data_is_a_folder_for_fit_and_replaces_nothing(cli, tmp_path):
    folder = tmp_path / "countries"
    (counts,) = cli("demo", "--data", folder, "--json").lines
    assert counts == {"train": 1517, "test": 36}
    graph = kenner.read(folder)
    assert (len(graph.facts), graph.summary()["types"]) == (1517, 4)
    assert len(kenner.read(folder / "train.tsv", folder / "test.tsv").facts) == 1553
    assert "GeoNames" in (folder / "LICENSE.txt").read_text(encoding="utf-8")
    assert "Name a new folder" in cli("demo", "--data", folder).err
    assert "fits no model" in cli("demo", "--data", tmp_path / "new", "-o", tmp_path / "m").err


def test_relations_shows_a_range_where_the_missing_number_is_unsettled(cli, monkeypatch):
    names = "label", "missing", "missing_low", "missing_high", "completeness", "text"
    rows = [("borders", 123, 0, 424, "unsettled", ""), ("lies_in", 11, 7, 15, "incomplete", "")]
    loaded = Mock(relations=Mock(return_value=pl.DataFrame(rows, names, orient="row")))
    monkeypatch.setattr(kenner, "load", lambda path: loaded)
    shown = [line.split(None, 1) for line in cli("relations", "m.kenner").out.splitlines()[2:4]]
    assert shown == [["borders", "0 to 424"], ["lies_in", "11"]]
    assert cli("relations", "m.kenner", "--json").lines[0]["missing"] == 123


def test_inspect_counts_and_names_what_was_set_aside(cli, cases):
    (summary,) = cli("inspect", cases / "column-order.csv", "--json").lines
    assert (summary["facts"], summary["entities"], summary["relations"]) == (6, 7, 3)
    assert "page" in summary["notices"][0]
    assert "Ada Stream" in cli("inspect", cases / "column-order.csv").out
    assert (
        cli("inspect", cases / "short-row.tsv", "--skip-bad-rows", "--json").lines[0]["facts"] == 5
    )


def test_fit_then_predict_keeps_names_exactly(cli, cases, tmp_path):
    path = tmp_path / "m.kenner"
    run = cli("fit", cases / "leading-zeros.csv", "-o", path, "--json")
    assert run.lines[0]["mrr"] is None
    assert run.lines[0]["seconds"] > 0
    assert "too little" in run.err
    (line,) = cli(
        "predict", path, "--head", "007", "--relation", "part_of", "--known", "--json"
    ).lines
    assert (line["head"], line["tail"], line["answers"][0]["entity"]) == ("007", None, "07")


def test_a_file_of_questions_gives_a_line_each(cli, model_file, tsv, tmp_path):
    questions = tsv("q.tsv", [("?", "works_in", "Town 3"), ("nobody", "likes", "?")])
    good, bad = cli(
        "predict", model_file, "--questions", questions, "--top", 2, "--why", "--json"
    ).lines
    assert set(good) == {"head", "relation", "tail", "stored", "answers"}
    assert {"entity", "label", "probability", "reasons"} <= set(good["answers"][1])
    assert (bad["answers"], bad["error"]) == ([], "unknown entity 'nobody'")
    cli("predict", model_file, "--questions", questions, "--top", 2, "-o", tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert written["head"].to_list() == [
        *(answer["entity"] for answer in good["answers"]),
        "nobody",
    ]
    assert written["tail"].to_list() == ["city3", "city3", None]


def test_json_lines_have_the_fixed_keys(cli, model_file, tsv, hidden):
    test = tsv("test.tsv", hidden)
    expected = {
        ("score", test): FACT_KEYS,
        ("suggest", "--top", 2): FACT_KEYS,
        ("audit", "--relation", "based_in", "--top", 2): FACT_KEYS,
        ("explain", *hidden[0]): {"probability", "reasons", "shares"},
        ("evaluate", test): {"mrr", "mr", "hits@1", "hits@3", "hits@10", "questions"},
        ("rules",): {"rule", "confidence", "support"},
        ("export",): {"entity", "vector"},
        ("similar", "p7"): {"entity", "similarity"},
    }
    for (command, *rest), keys in expected.items():
        assert keys <= set(cli(command, model_file, *rest, "--json").lines[0]), command
        assert cli(command, model_file, *rest).out.strip(), command


def test_evaluate_draws_a_reliability_plot(cli, model_file, tsv, hidden, tmp_path):
    cli("evaluate", model_file, tsv("test.tsv", hidden), "--plot", tmp_path / "plot.svg")
    assert "Calibration error" in (tmp_path / "plot.svg").read_text()


def test_names_stay_text_on_screen_and_in_a_spreadsheet(cli, model_file, tsv, tmp_path):
    path, name = tmp_path / "m.kenner", "=1+1 [red]\x1b[2J"
    new = tsv("new.tsv", [(name, "member_of", "team3")])
    (size,) = cli("update", model_file, new, "-o", path, "--json").lines
    assert size["facts"] == len(kenner.load(model_file).graph.facts) + 1
    shown = cli("predict", path, "--tail", "city3", "--relation", "works_in", "--why").out
    assert r"=1+1 [red]\x1b[2J" in shown
    assert "\x1b" not in shown
    cli("score", path, new, "-o", tmp_path / "out.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (cell.value[:4], cell.data_type) == ("=1+1", "s")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "--head", "p7"], "needs a relation"),
        (["predict", "--head", "p7", "--relation", "like"], "Nearest: 'likes'"),
        (["predict", "--head", "p7", "--relation", "likes", "--type", "cty"], "Nearest: 'city'"),
        (["explain", "Twin", "likes", "book1"], "p0, p1"),
        (["evaluate", "absent.tsv"], "absent.tsv"),
        (["suggest", "-o", "out.doc"], "out.doc"),
        (["update"], "nothing to update"),
    ],
)
def test_a_mistake_gives_a_short_message_and_status_2(cli, model_file, arguments, message):
    run = cli(arguments[0], model_file, *arguments[1:])
    assert (run.status, run.out) == (2, "")
    assert message in run.err
    assert len(run.err.splitlines()) == 1


def test_a_bad_output_path_is_refused_before_training(cli, cases, tmp_path, monkeypatch):
    monkeypatch.setattr(EnsembleMethod, "fit", lambda *_: pytest.fail("training began"))
    data = shutil.copy(cases / "quotes.tsv", tmp_path / "facts.tsv")
    for output in (tmp_path / "absent" / "m.kenner", tmp_path, data):
        run = cli("fit", data, "-o", output)
        assert run.status == 2
        assert str(output) in run.err
    assert data.read_bytes() == (cases / "quotes.tsv").read_bytes()


def test_results_never_replace_the_model(cli, model_file, tmp_path):
    path = shutil.copy(model_file, tmp_path / "m.kenner")
    assert cli("suggest", path, "-o", path).status == 2
    assert path.read_bytes() == model_file.read_bytes()


def test_an_interrupted_fit_leaves_the_old_model(cli, cases, model_file, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(EnsembleMethod, "fit", interrupt)
    path = shutil.copy(model_file, tmp_path / "m.kenner")
    assert cli("fit", cases / "quotes.tsv", "-o", path).status == 130
    assert path.read_bytes() == model_file.read_bytes()
    assert not list(tmp_path.glob("*.tmp"))


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_fit_shows_three_facts_by_label_before_it_learns(cli, tsv, tmp_path, monkeypatch, flags):
    def stop(*arguments):
        raise kenner.KennerError("the learning began")

    monkeypatch.setattr("kenner.api.lifecycle.fit_graph", stop)
    rows = [(f"p{n}", relation, "c") for n in range(4) for relation in ("born_in", "lives_in")]
    labels = tsv("labels.tsv", [("id", "label"), ("c", "Cork\u202e")])
    run = cli("fit", tsv("in.tsv", rows), "--entities", labels, "-o", tmp_path / "m.kenner", *flags)
    shown = re.findall(r"p\d +(\w+) +Cork\\u202e", run.err if flags else run.out)
    assert (len(shown), set(shown)) == (3, {"born_in", "lives_in"})
    assert "the learning began" in run.err
    assert not (flags and run.out)
