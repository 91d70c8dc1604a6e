"""Arguments and options that several commands share."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli.read_flags import READING
from kenner.support.errors import InputError

Command = Callable[..., None]

ModelOrIndex = Annotated[
    Path, Argument(metavar="MODEL", help="A file that `kenner fit` or `kenner index` wrote.")
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A file that `kenner fit` wrote.")]
Sources = Annotated[
    list[str] | None,  # a Path would change a URL
    Argument(metavar="SOURCE...", help="Files, folders, or a PostgreSQL or SPARQL URL."),
]
Json = Annotated[bool, Option("--json", help="Print JSON Lines instead of a table.")]
Output = Annotated[
    Path | None,
    Option("--output", "-o", help="Write the result to a file, such as .csv, .xlsx or .parquet."),
]
Top = Annotated[int, Option(min=1, metavar="K", help="How many rows to give.")]
Why = Annotated[bool, Option("--why", help="Give the reasons for each row.")]
Among = Annotated[Path | None, Option(help="Offer only the entities that this file names.")]
Type = Annotated[str | None, Option("--type", help="Offer only entities of this type.")]
Relation = Annotated[str | None, Option(help="List only this relation.")]
Entities = Annotated[
    Path | None,
    Option(help="A table of the entities' ids, labels, descriptions, types and attributes."),
]
FalseFacts = Annotated[
    Path | None, Option("--false", help="A file of facts that are known to be false.")
]
Shapes = Annotated[
    list[Path] | None,
    Option(
        "--shapes",
        metavar="FILE",
        help="SHACL shapes or OWL axioms that no suggestion may break, or `none`.",
    ),
]
MergeFrom = Annotated[
    float | None,
    Option(
        metavar="P",
        help="For --merge: the lowest probability of a pair that is joined. Default: 0.5.",
    ),
]
Missing = Annotated[
    float | None,
    Option(
        metavar="SHARE",
        help="Assume that each relation lacks this share of its facts. Default: estimated.",
    ),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change a setting of the method. May be repeated."),
]
Plot = Annotated[Path | None, Option(help="Draw a plot in this file: .png, .svg or .pdf.")]
Seed = Annotated[int, Option(help="The random seed. The same one gives the same result.")]
Executor = Annotated[
    str, Option("--method", help="How to run a query: default, cqd-beam or cqd-continuous.")
]
TNorm = Annotated[str, Option(help="How CQD joins edges: product or minimum.")]
Beam = Annotated[int | None, Option(metavar="K", help="How many bindings a beam search keeps.")]
Time = Annotated[
    str | None, Option(help="The time to forecast, for a dated model. Default: the next time step.")
]
Phrasebook = Annotated[Path | None, Option(help="A file that `kenner ask --learn` wrote.")]
Tuning = Annotated[Path | None, Option(help="A file that `kenner ask INDEX --learn` wrote.")]
SentenceEncoder = Annotated[
    str | None, Option(metavar="NAME", help="A sentence encoder on the hub, or its folder.")
]
Device = Annotated[str, Option(help="Where PyTorch trains: cpu, cuda, cuda:1, mps.")]
_LLM: dict[str, tuple[Any, Any]] = {
    "llm": (
        str | None,
        Option("--llm", metavar="URL", help="Send the text to this OpenAI-compatible endpoint."),
    ),
    "llm_model": (str | None, Option(metavar="NAME", help="Its model, if it has several.")),
    "llm_key_from": (
        str | None,
        Option(metavar="VARIABLE", help="The environment variable that holds its key."),
    ),
    "llm_timeout": (
        float | None,
        Option(metavar="SECONDS", help="How long to wait for a reply. Default: 120."),
    ),
}


def named_values(settings: list[str] | None) -> dict[str, str]:
    parts = (setting.partition("=") for setting in settings or [])
    return {name.strip(): value for name, _, value in parts}


def reads_files(command: Command) -> Command:
    """Replace the command's `options` parameter with a flag for each of the `ReadOptions`."""

    def gather(**given: Any) -> "kenner.ReadOptions":
        reading = {name.removeprefix("read_"): value for name, value in given.items()}
        if reading.pop("no_time"):
            reading["time"] = False
        return kenner.ReadOptions(**reading)

    flags = [
        Parameter(
            f"read_{name}",
            Parameter.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=Annotated[kind, option],
        )
        for name, (kind, option) in READING.items()
    ]
    return _spread(command, "options", flags, gather)


def takes_llm(command: Command) -> Command:
    """Replace the command's `llm` parameter, a `LanguageModel` or None, with the `--llm` flags."""

    def gather(llm: str | None, **given: Any) -> "kenner.LanguageModel | None":
        how = {name.removeprefix("llm_"): one for name, one in given.items() if one is not None}
        if llm is None and how:
            raise InputError("--llm-model, --llm-key-from and --llm-timeout need --llm URL.")
        return None if llm is None else kenner.LanguageModel(llm, **how)

    flags = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])
        for name, (kind, option) in _LLM.items()
    ]
    return _spread(command, "llm", flags, gather)


def spreads_flags(command: Command) -> Command:
    """Replace the command's `flags` parameter, a `Flags`, with a flag for each of its fields."""
    kind = signature(command).parameters["flags"].annotation
    return _spread(command, "flags", list(signature(kind).parameters.values()), kind)


@dataclass
class Flags:
    """Flags that travel together. Each field has the name of its Python keyword."""

    def keywords(self, names: Iterable[str] | None = None) -> dict[str, Any]:
        chosen = {name: getattr(self, name) for name in names or vars(self)}
        if "settings" in chosen:
            chosen["settings"] = named_values(chosen["settings"])
        return chosen

    def refuse(self, names: Iterable[str], message: str) -> None:
        """Fail if any of these, which do not apply, was given."""
        if any(getattr(self, name) != getattr(type(self), name) for name in names):
            raise InputError(message)

    def allow_only(self, names: Iterable[str], message: str) -> None:
        self.refuse(vars(self).keys() - names, message)


def _spread(
    command: Command, name: str, flags: list[Parameter], gather: Callable[..., Any]
) -> Command:
    @functools.wraps(command)
    def run(**given: Any) -> None:
        gathered = gather(**{flag.name: given.pop(flag.name) for flag in flags})
        command(**given, **{name: gathered})

    parameters = [
        one.replace(kind=Parameter.KEYWORD_ONLY)
        for own in signature(command).parameters.values()
        for one in (flags if own.name == name else [own])
    ]
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
