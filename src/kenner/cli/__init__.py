"""The command line: parse, call, show. Heavy imports wait until a command runs."""

import logging
import sys

import typer

from kenner.cli import (
    asking,
    building,
    indexing,
    logic,
    querying,
    reading,
    reviewing,
    serving,
    studying,
    wording,
    writing,
)
from kenner.cli.show import NoticeHandler, printable
from kenner.support.errors import KennerError

app = typer.Typer(
    help="Find what a knowledge graph is missing, how likely each finding is, and why.",
    epilog="Start with: kenner demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    building.demo,
    building.inspect,
    building.fit,
    building.update,
    asking.predict,
    querying.query,
    asking.score,
    asking.explain,
    asking.similar,
    reviewing.suggest,
    reviewing.audit,
    reviewing.evaluate,
    reviewing.rules,
    reviewing.export,
    studying.relations,
    studying.compare,
    reading.link,
    reading.extract,
    reading.classify,
    reading.fit_linker,
    reading.fit_extractor,
    indexing.index,
    wording.ask,
    writing.describe,
    writing.fit_writer,
    writing.evaluate_writer,
    serving.serve,
):
    app.command()(command)
ltl = typer.Typer(
    help="Solve and check linear temporal logic.", no_args_is_help=True, rich_markup_mode=None
)
for command in (logic.solve, logic.check, logic.generate, logic.train):
    ltl.command()(command)
app.add_typer(ltl, name="ltl")


def main(arguments: list[str] | None = None) -> None:
    log, handler = logging.getLogger("kenner"), NoticeHandler()
    log.addHandler(handler)
    try:
        app(arguments, prog_name="kenner")
    except KennerError as error:
        print(f"kenner: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    finally:
        log.removeHandler(handler)
