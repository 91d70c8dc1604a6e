"""The command line: parse, call, show. Heavy imports wait until a command runs."""

import logging
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from kenner.cli import (
    aligning,
    asking,
    building,
    constraining,
    duplicates,
    evaluating,
    inspecting,
    linking,
    logic,
    merging,
    querying,
    questions,
    reading,
    reviewing,
    serving,
    studying,
    writing,
)
from kenner.cli.options import Command
from kenner.cli.overwriting import KeepsInputs
from kenner.cli.show import NoticeHandler, printable
from kenner.support.errors import KennerError
from kenner.support.garbage import collect_rarely
from kenner.support.passwords import without_passwords

# By job, each with the line that `kenner --help` shows for it.
_COMMANDS: dict[str, dict[Command, str]] = {
    "Build a model": {
        building.demo: "Try kenner on a small graph of countries.",
        inspecting.inspect: "Show how files are read, and what is set aside.",
        building.fit: "Learn a model from facts.",
        building.update: "Add or retract facts, or merge entities, without a refit.",
    },
    "Ask a model": {
        asking.predict: "Rank the likely missing heads or tails.",
        asking.score: "Give the probability of each fact in a file.",
        asking.explain: "Give one fact's probability, and the reasons for it.",
        querying.query: "Answer SPARQL with the stored and the likely answers.",
        querying.mcp: "Serve a model as tools for agents, over MCP.",
        asking.similar: "List the entities most like a given one.",
    },
    "Review a graph": {
        reviewing.suggest: "List the likeliest missing facts.",
        reviewing.audit: "List the stored facts most likely to be wrong.",
        duplicates.duplicates: "List the entities that are probably one thing.",
        reviewing.report: "Write one page of what is missing, wrong and doubled.",
        aligning.align: "Match the entities of two graphs.",
        merging.merge: "Copy your files, with doubled entities joined.",
        constraining.constraints: "List what nearly always holds, and the exceptions.",
        serving.serve: "Explore and review in a web page, with an HTTP API.",
    },
    "Measure and study": {
        evaluating.evaluate: "Measure accuracy on test facts, queries or questions.",
        studying.compare: "Compare several methods on one split.",
        studying.relations: "Describe each relation's shape and accuracy.",
        reviewing.rules: "List the learned rules, the most reliable first.",
        reviewing.export: "Write each entity's vector, or the facts or merges.",
    },
    "Answer questions in words": {
        questions.ask: "Answer from a model or an index, with the evidence.",
        questions.index: "Index documents, tables and images for `ask`.",
    },
    "Read text": {
        linking.link: "Find the entities that a text mentions.",
        reading.extract: "Turn documents into candidate facts.",
        reading.classify: "Name the relation that a sentence states.",
        linking.fit_linker: "Learn from your own examples, for `link`.",
        reading.fit_extractor: "Learn how relations are put into words, for `extract`.",
    },
    "Write text": {
        writing.describe: "Write a paragraph from facts.",
        writing.fit_writer: "Learn from your own examples, for `describe`.",
        writing.evaluate_writer: "Score a writer's texts against examples.",
    },
}
_LTL_COMMANDS: dict[Command, str] = {
    logic.solve: "Find a trace that satisfies a formula, if there is one.",
    logic.check: "List the entities whose history breaks a formula.",
    logic.generate: "Make random formulas with traces, to train on.",
    logic.train: "Train the Transformer of Hahn et al. to write traces.",
}


class _ByJob(TyperGroup):
    """Typer groups commands only when Rich draws the help, and Rich is slow to import."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:  # a usage error quotes the arguments
            error.message = without_passwords(error.message)
            raise

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        jobs: dict[str, list[tuple[str, str]]] = {}
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            row = name.ljust(width), command.short_help or command.help or ""
            jobs.setdefault(getattr(command, "rich_help_panel", ""), []).append(row)
        for job, rows in jobs.items():
            with formatter.section(job):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_ByJob,
    help="Find what a knowledge graph is missing, how likely each finding is, and why.",
    epilog="Start with: kenner demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for job, commands in _COMMANDS.items():
    for command, summary in commands.items():
        app.command(cls=KeepsInputs, short_help=summary, rich_help_panel=job)(command)
ltl = typer.Typer(
    help="Solve and check linear temporal logic.", no_args_is_help=True, rich_markup_mode=None
)
for command, summary in _LTL_COMMANDS.items():
    ltl.command(cls=KeepsInputs, short_help=summary)(command)
app.add_typer(ltl, name="ltl", rich_help_panel="Reason about time")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"kenner {version('kenner')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_show_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # the process is this command, and not a program that calls it
        collect_rarely()
    log, handler = logging.getLogger("kenner"), NoticeHandler()
    log.addHandler(handler)
    try:
        app(arguments, prog_name="kenner")
    except KennerError as error:
        print(f"kenner: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    finally:
        log.removeHandler(handler)
