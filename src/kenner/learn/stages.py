"""A fit's finished stages in a folder, so that a killed fit can go on where it was.

A fit is repeatable. Run again, it takes the same course, and finds each stage's result waiting.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kenner.io.store import STAGE
from kenner.learn.process_group import Arrays, process_group
from kenner.support.errors import InputError, OutputError
from kenner.support.files import check_writable
from kenner.support.progress import notify

_REMEDY = "Give --checkpoint another folder, or delete this one to start again."


@dataclass(frozen=True)
class Stages:
    folder: Path | None = None  # None keeps nothing
    identity: str = ""  # of everything that decides the fit's course
    prefix: str = "kenner"

    @classmethod
    def opened(cls, folder: Path, identity: str) -> "Stages":
        """Another fit's folder is refused, and so never overwritten."""
        stages = cls(folder, identity)
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise OutputError(
                f"cannot keep a checkpoint in {folder}: {error.strerror}. It must be a folder."
            ) from None
        check_writable(stages._path("probe"))
        if found := sorted(folder.glob(stages._path("*").name)):
            for path in found:
                stages._check(path)
            notify(f"Going on from the checkpoint in {folder}.")
        return stages

    def within(self, name: str) -> "Stages":
        return replace(self, prefix=f"{self.prefix}-{name}")

    def once(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """`compute()`, unless an earlier run finished it. The leader keeps the result."""
        if self.folder is None:
            return compute()
        own, path = process_group(), self._path(name)
        if not own.all_reduce_min(not (own.leads and path.exists())):
            return own.broadcast(self._read(path) if own.leads else {})
        arrays = compute()
        if own.leads:
            STAGE.write(path, self.identity, arrays)
        return arrays

    def once_json(self, name: str, compute: Callable[[], Any]) -> Any:
        """Every process gets the leader's result."""

        def as_arrays() -> Arrays:
            return process_group().broadcast(
                {"json": np.frombuffer(json.dumps(compute()).encode(), np.uint8)}
            )

        return json.loads(self.once(name, as_arrays)["json"].tobytes())

    def keep(self, position: int, part: Arrays) -> None:
        """Save this process's part of unfinished work. The last stays until all have saved."""
        if self.folder is not None:
            earlier = self._positions()
            STAGE.write(self._part(position), self.identity, part)
            process_group().all_reduce_min(0)
            for old in set(earlier) - {position}:
                self._part(old).unlink()

    def kept(self) -> tuple[int, Arrays]:
        """The furthest position that every process has saved, and this one's part; or 0."""
        position = process_group().all_reduce_min(max(self._positions(), default=0))
        for ahead in self._positions():
            if ahead > position:  # the others lack it, and a later stop must not count on it
                self._part(ahead).unlink()
        return position, self._read(self._part(position)) if position else {}

    def _path(self, name: str) -> Path:
        return (self.folder or Path()) / f"{self.prefix}-{name}.safetensors"

    def _part(self, position: int | str) -> Path:
        return self._path(f"part{process_group().rank}-{position}")

    def _positions(self) -> list[int]:
        found = self.folder.glob(self._part("*").name) if self.folder else ()
        return [int(path.stem.rpartition("-")[2]) for path in found]

    def _check(self, path: Path) -> None:
        if not (metadata := STAGE.metadata(path)):
            raise InputError(f"{path} is not a whole checkpoint of this release. {_REMEDY}")
        if metadata["contents"] != json.dumps(self.identity):
            raise InputError(
                f"{self.folder} is from other facts, settings, seed, --minutes, number of "
                f"processes or release. {_REMEDY}"
            )

    def _read(self, path: Path) -> Arrays:
        self._check(path)
        with STAGE.opened(path) as stored:
            return stored.arrays
