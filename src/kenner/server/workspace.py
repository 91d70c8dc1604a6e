"""All that a server holds: its model, and the files, decisions and jobs around it."""

import re
import shutil
import threading
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kenner import Model, load
from kenner.api.browsing import Browser
from kenner.api.files import model_checksum
from kenner.api.reviewing import Review
from kenner.server import limits
from kenner.server.jobs import Jobs
from kenner.server.lanes import Lane
from kenner.server.limits import Refusal
from kenner.server.uploads import Uploads
from kenner.support.errors import ModelFileError
from kenner.support.files import replacing, stamp
from kenner.support.parallel import thread_count


@dataclass(frozen=True)
class Opened:
    """Replaced whole, so that a request works on one model from start to end."""

    path: Path
    model: Model
    browser: Browser
    mark: str  # the file's checksum, which results are kept under
    stamp: object  # changes whenever the file does

    @classmethod
    def read(cls, path: Path) -> "Opened":
        before, model = stamp(path), load(path)
        return cls(path, model, Browser(model), model_checksum(path), before)


class Workspace:
    """Models that are fitted or uploaded become new files beside the decisions."""

    def __init__(self, model: Path | None, decisions: Path | None, sample: Path | None) -> None:
        self.opened = None if model is None else Opened.read(model)
        # drugs.kenner and drugs.2.kenner share drugs.decisions.sqlite.
        self._stem = "explorer" if model is None else re.sub(r"\.\d+$", "", model.stem)
        folder = Path() if model is None else model.parent
        self.review = Review(decisions or folder / f"{self._stem}.decisions.sqlite")
        self.decisions = self.review.decisions
        self.sample, self.changing = sample, threading.RLock()
        self._scratch = TemporaryDirectory(prefix="kenner-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name)
        self.uploads = Uploads(self.scratch)
        self.jobs = Jobs(self.uploads.without_paths)
        self.quick = Lane(thread_count(), limits.QUICK_WAITING)
        self.slow = Lane(limits.SLOW_RUNNING, limits.SLOW_WAITING)

    @property
    def current(self) -> Opened:
        if self.opened is None:
            raise Refusal(409, "there is no model yet. Upload facts and fit one.")
        return self.opened

    def refresh(self) -> None:
        """Take up a model file that a command has rewritten since it was opened."""
        old = self.opened
        if old is not None and stamp(old.path) not in (None, old.stamp):
            with self.changing:
                if self.opened is old:
                    self.opened = Opened.read(old.path)

    def model_file(self) -> Path:
        self.refresh()
        if not self.current.path.is_file():
            raise ModelFileError(f"{self.current.path.name} has been moved or deleted.")
        return self.current.path

    def free_path(self) -> Path:
        paths = (self.decisions.path.with_name(f"{self._stem}.{n}.kenner") for n in count(1))
        return next(path for path in paths if not path.exists())

    def adopt(self, file: Path) -> None:
        """Keep a copy of a model under a name that nothing has, and serve that."""
        load(file)
        with self.changing:
            target = self.free_path()
            with replacing(target) as draft:
                shutil.copyfile(file, draft)
            self.opened = Opened.read(target)

    def apply_decisions(self) -> dict[str, Any]:
        with self.changing:
            path, old = self.model_file(), self.current
            verdicts = [row["verdict"] for row in self.review.apply(old.model, path)]
            if verdicts:
                self.opened = Opened.read(path)
                self.decisions.pass_results_on(old.mark, self.current.mark)
        return {verdict: verdicts.count(verdict) for verdict in ("accepted", "rejected")}

    def result(self, kind: str) -> dict[str, Any] | None:
        return self.decisions.result(self.current.mark, kind)

    def close(self) -> None:
        if job := self.jobs.running:
            self.jobs.stop(job)
        self.quick.close()
        self.slow.close()
        self.decisions.close()
        self._scratch.cleanup()
