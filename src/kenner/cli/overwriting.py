"""No command writes over a file that it reads."""

import os
import sys
from collections.abc import Iterator
from inspect import signature
from pathlib import Path
from typing import Any, get_args

from typer.core import TyperCommand

from kenner.support.errors import OutputError

OUTPUTS = {"output", "data", "rdf", "checkpoint", "trie", "decisions", "plot", "attention"}
# Paths that are declared as text, since they may also be an address, a sentence or a hub's name.
_TEXTS = {"sources", "texts", "sparql", "earlier", "encoder", "image_model", "left", "right"}
# A model may be replaced by its own successor.
_SUCCEEDED = {("update", "model"), ("fit", "start"), ("fit", "earlier")}

Given = tuple[Any, Path]  # a parameter, and one of its values


class KeepsInputs(TyperCommand):
    """Refuses an output that is one of the inputs, by whatever path or link."""

    def invoke(self, ctx: Any) -> Any:
        given = list(self._paths(ctx.params))
        outputs = [one for one in given if one[0].name in OUTPUTS]
        inputs = [one for one in given if one[0].name not in OUTPUTS]
        for place, output in enumerate(outputs):
            _check_apart(output, outputs[:place])
            if output[1].is_file():
                _check_is_no_input(self.name, output, inputs)
        return super().invoke(ctx)

    @property
    def path_names(self) -> set[str]:
        """The parameters that may name a file or folder."""
        assert self.callback is not None
        declared = signature(self.callback).parameters.values()
        return {one.name for one in declared if _holds_paths(one.annotation) or one.name in _TEXTS}

    def _paths(self, values: dict[str, Any]) -> Iterator[Given]:
        names = self.path_names
        for one in self.params:
            value = values.get(one.name) if one.name in names else None
            for text in filter(None, value if isinstance(value, list | tuple) else [value]):
                yield one, Path(text)


def _holds_paths(annotation: Any) -> bool:
    return annotation is Path or any(map(_holds_paths, get_args(annotation)))


def _check_apart(output: Given, others: list[Given]) -> None:
    for other, path in others:
        if os.path.realpath(path) == os.path.realpath(output[1]):
            raise OutputError(
                f"{other.opts[0]} and {output[0].opts[0]} both name {path}. Give each its own file."
            )


def _check_is_no_input(command: str | None, output: Given, inputs: list[Given]) -> None:
    from kenner.api.files import kind_of

    flag, target = output
    kind = kind_of(target)
    for parameter, source in inputs:
        if (flag.name, kind) == ("output", "model") and (command, parameter.name) in _SUCCEEDED:
            continue
        if any(_is_same(spelling, target) for spelling in _spellings(source)):
            raise OutputError(
                f"{flag.opts[0]} {target} would overwrite the input {source}. Choose another name."
            )
        # Of a folder, kenner never reads its own saved files, nor a picture where it draws one.
        is_data = kind is None and flag.name in ("output", "trie") and target.stat().st_size
        as_facts = command != "index" and parameter.name != "texts"
        if is_data and any(_is_same(path, target) for path in _files_in(source, as_facts)):
            raise OutputError(
                f"{flag.opts[0]} {target} would overwrite a file of the input folder {source}. "
                "Write it outside that folder."
            )


def _spellings(source: Path) -> list[Path]:
    return [source, Path(os.path.expanduser(source))]  # noqa: PTH111 (Path's raises on "~$a.xlsx")


def _files_in(source: Path, as_facts: bool) -> Iterator[Path]:
    from kenner.api.files import passed_over

    for folder in filter(os.path.isdir, set(_spellings(source))):
        unread = passed_over(folder) if as_facts else []
        for parent, _, names in os.walk(folder):
            yield from (path for name in names if (path := Path(parent, name)) not in unread)


def _is_same(path: Path, target: Path) -> bool:
    try:
        status = os.fstat(sys.stdin.fileno()) if str(path) == "-" else path.stat()
        return os.path.samestat(status, target.stat())
    except (OSError, ValueError):  # an argument may be a whole sentence
        return False
