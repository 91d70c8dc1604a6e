"""A MkDocs hook that writes the command reference from the command line's own help."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import typer

from kenner.cli import app

PLACEHOLDER = "<!-- commands -->"
READING = "read_"  # how `reads_files` names the options that many commands share


def on_page_markdown(markdown: str, **_: Any) -> str:
    return markdown.replace(PLACEHOLDER, reference()) if PLACEHOLDER in markdown else markdown


def reference() -> str:
    commands = list(_commands(typer.main.get_command(app)))
    parts = []
    for job, members in groupby(commands, key=lambda one: one[0]):
        parts += [f"## {job}", *(_section(name, command) for _, name, command in members)]
    inspect = next(command for _, name, command in commands if name == "inspect")
    reading = [one for one in inspect.params if one.name.startswith(READING)]
    return "\n\n".join([*parts, "## Reading options", _table(inspect, reading)])


def _commands(group: Any, job: str = "", prefix: str = "") -> Iterator[tuple[str, str, Any]]:
    """Each command with its job and its full name, such as `ltl solve`."""
    for name, command in group.commands.items():
        own_job = job or command.rich_help_panel
        if hasattr(command, "commands"):
            yield from _commands(command, own_job, f"{prefix}{name} ")
        else:
            yield own_job, prefix + name, command


def _section(name: str, command: Any) -> str:
    own = [one for one in command.params if not one.name.startswith(READING)]
    own.sort(key=lambda one: one.param_type_name != "argument")
    arguments = [one.metavar for one in own if one.param_type_name == "argument"]
    parts = [
        f"### {name}",
        f"```text\n{' '.join(['kenner', name, *arguments, '[OPTIONS]'])}\n```",
        _markdown(command.help),
        _table(command, own),
    ]
    if len(own) < len(command.params):
        parts.append("It also takes the [reading options](#reading-options).")
    return "\n\n".join(parts)


def _table(command: Any, parameters: list[Any]) -> str:
    context = typer.Context(command)
    rows = ["| Argument or option | Meaning |", "|---|---|"]
    for one in parameters:
        if not one.help:
            raise ValueError(f"`{one.name}` of `kenner {command.name}` has no help text.")
        if record := one.get_help_record(context):  # a hidden option has none
            spelling = one.metavar if one.param_type_name == "argument" else record[0]
            rows.append(f"| `{spelling}` | {_markdown(record[1])} |")
    return "\n".join(rows)


def _markdown(text: str) -> str:
    """Plain help, with its options set as code and no sign outside code taken for markup."""
    parts = text.split("`")
    for place in range(0, len(parts), 2):
        escaped = re.sub(r"([|*\[\]\\])", r"\\\1", parts[place]).replace("<", "&lt;")
        parts[place] = re.sub(r"(?<![\w-])--?[a-z][a-z-]*", r"`\g<0>`", escaped)
    return "`".join(parts)
