import io
import os
import shutil

import pytest
import typer

from kenner.cli import app
from kenner.cli.overwriting import OUTPUTS
from kenner.support.errors import OutputError

FACTS = "p1\tborn_in\tcity1\n"
# The files that commands read. A new parameter has to be listed here or among the outputs.
INPUTS = """model sources entities valid false start earlier retract read_mapping questions among
    facts sparql test ignore phrasebook tuning learn catalogue texts linker pairs relations examples
    extractor graph source writer unlike encoder image_model tune_on
    decided left left_entities merge right right_entities shapes unmerge"""


def _commands(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, (*path, name))
        else:
            yield (*path, name), command


COMMANDS = dict(_commands(typer.main.get_command(app)))
WRITING = [path for path, own in COMMANDS.items() if OUTPUTS & {one.name for one in own.params}]


def _line(command, chosen):
    """With every argument and required option filled in."""
    for one in command.params:
        if one.param_type_name == "argument":
            yield chosen.get(one.name, f"no-{one.name}")
        elif one.name in chosen or one.required:
            yield from (one.opts[0], chosen.get(one.name, f"no-{one.name}"))


def test_every_path_is_an_input_or_an_output():
    paths = {name for command in COMMANDS.values() for name in command.path_names}
    assert paths == OUTPUTS | set(INPUTS.split())
    assert len(WRITING) > 20


@pytest.mark.parametrize("path", WRITING, ids=" ".join)
def test_no_command_overwrites_any_of_its_inputs(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (mine := tmp_path / "mine.csv").write_text(FACTS)
    command = COMMANDS[path]
    files = command.path_names - OUTPUTS
    outputs = OUTPUTS & {one.name for one in command.params}
    assert files or path == ("demo",)
    for output in outputs:
        for source in files:
            line = list(_line(command, {source: "mine.csv", output: str(mine)}))
            with pytest.raises(OutputError, match="would overwrite the input mine"):
                command.main(line, standalone_mode=False)
    assert mine.read_text() == FACTS


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("order", [1, -1])
def test_links_are_the_same_file(cli, model_file, tmp_path, link, order):
    (facts := tmp_path / "facts.tsv").write_text(FACTS)
    link(facts, alias := tmp_path / "alias.csv")
    source, output = [facts, alias][::order]
    run = cli("score", model_file, source, "-o", output)
    assert (run.status, facts.read_text()) == (2, FACTS)
    assert "would overwrite the input" in run.err


def test_home_and_standard_input_are_followed(cli, model_file, tmp_path, monkeypatch):
    (facts := tmp_path / "facts.tsv").write_text(FACTS)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert "would overwrite" in cli("score", model_file, "~/facts.tsv", "-o", facts).err
    with facts.open("rb") as stream:
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(stream))
        assert "would overwrite" in cli("link", model_file, "-", "-o", facts).err


def test_the_files_of_an_input_folder_are_kept(cli, model_file, tmp_path):
    (folder := tmp_path / "data").mkdir()
    (inside := folder / "a.tsv").write_text(FACTS)
    (outside := tmp_path / "b.tsv").write_text(FACTS)
    (folder / "b.tsv").symlink_to(outside)
    for output in (inside, folder / ".." / "data" / "a.tsv", outside):
        run = cli("score", model_file, folder, "-o", output)
        assert (run.status, output.read_text()) == (2, FACTS)
        assert "a file of the input folder" in run.err
    # Beside a training file no other table is read, so earlier results may be replaced.
    (folder / "train.tsv").write_text(FACTS)
    assert cli("score", model_file, folder, "-o", inside).status == 0
    assert cli("score", model_file, folder, "-o", folder / "train.tsv").status == 2


def test_a_model_may_be_replaced_by_its_successor(cli, model_file, tmp_path):
    (tmp_path / "facts.tsv").write_text(FACTS)
    shutil.copy(model_file, own := tmp_path / "own.kenner")
    assert cli("update", own, tmp_path, "-o", own).status == 0
    assert "would overwrite" in cli("fit-extractor", own, "-o", own).err


def test_python_saves_no_model_over_a_table(model, tmp_path):
    (path := tmp_path / "facts.tsv").write_text(FACTS)
    with pytest.raises(OutputError, match="not a kenner model"):
        model.save(path)
    assert path.read_text() == FACTS


def test_two_outputs_need_two_files(cli, tmp_path):
    run = cli("fit", "facts.tsv", "-o", tmp_path / "m", "--checkpoint", tmp_path / "." / "m")
    assert "--output and --checkpoint both name" in run.err
