"""Run the console examples of the manual, and write their real output into the pages.

Only pages that hold MARK are run. Each starts in a new folder with the tutorial's `countries`
and `countries.kenner`. `$ cat FILE` creates a file that does not exist yet from the lines below
it. Output that ends in a line `...` keeps its present length.
"""

import argparse
import io
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

from kenner import cli

MARK = "<!-- scripts/run_examples.py writes the output of this page's examples. -->"
DOCS = Path(__file__).parents[1] / "docs"
SETUP = "kenner demo --data countries", "kenner fit countries -o countries.kenner"
BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.M | re.S)
STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)

failures: list[str] = []  # reported at the end, so that one costs no other example's work


def run(command: str) -> str:
    """What a command prints on both streams. kenner runs in this process, to import it once."""
    program, *arguments = shlex.split(command)
    if program != "kenner":
        return subprocess.check_output(command, shell=True, stderr=subprocess.STDOUT, text=True)
    printed = io.StringIO()
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            cli.main(arguments)
    except SystemExit as stop:
        if stop.code:
            failures.append(f"$ {command}\n{printed.getvalue()}")
    return printed.getvalue()


def rerun(step: re.Match[str]) -> str:
    command, shown = step[1], step[2].splitlines()
    if (name := command.removeprefix("cat ")) != command and not Path(name).exists():
        Path(name).write_text(step[2].rstrip("\n") + "\n", encoding="utf-8")
        return step[0]
    lines = run(command).rstrip().splitlines()
    if shown[-1:] == ["..."] and len(lines) >= len(shown):
        lines = [*lines[: len(shown) - 1], "..."]
    return "".join(f"{line.rstrip()}\n" for line in [f"$ {command}", *lines])


def refresh(page: Path, start: Path) -> None:
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if f"$ {SETUP[0]}" not in text:
            shutil.copytree(start, folder, dirs_exist_ok=True)
        text = BLOCK.sub(lambda block: STEP.sub(rerun, block[0]), text)
    page.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, nargs="*", help="default: all that hold the mark")
    parser.add_argument("--work", type=Path, help="keep the tutorial's model here between runs")
    given = parser.parse_args()
    os.environ["COLUMNS"] = "96"
    with tempfile.TemporaryDirectory() as scratch:
        (start := (given.work or Path(scratch)).resolve()).mkdir(exist_ok=True)
        if not any(start.iterdir()):
            with chdir(start):
                for command in SETUP:
                    run(command)
        for page in given.pages or sorted(DOCS.glob("*.md")):
            if MARK in page.read_text(encoding="utf-8"):
                print(page, flush=True)
                refresh(page.resolve(), start)
    if failures:
        raise SystemExit("".join(failures))


if __name__ == "__main__":
    main()
