"""All that a server holds: its model, and the files, decisions and jobs around it."""

import json
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kenner import Model, load
from kenner.api.applying import fit_of
from kenner.api.browsing import Browser
from kenner.api.files import model_checksum
from kenner.api.querying import Queries
from kenner.api.reviewing import Review, stem_of, store_beside
from kenner.server import limits
from kenner.server.jobs import Jobs
from kenner.server.lanes import Lane
from kenner.server.limits import Refusal
from kenner.server.uploads import Uploads
from kenner.support.errors import DatabaseError, KennerError, ModelFileError
from kenner.support.files import replacing, stamp
from kenner.support.parallel import thread_count
from kenner.support.progress import notify


@dataclass(frozen=True)
class Opened:
    """Replaced whole, so that a request works on one model from start to end."""

    path: Path
    model: Model  # with the applied decisions, even if it was fitted without them
    browser: Browser
    mark: str  # the file's checksum, which measurements are kept under
    stamp: object  # changes whenever the file does
    unsaved: int  # how many of those decisions the file lacks


class Workspace:
    """Models that are fitted or uploaded become new files beside the decisions."""

    def __init__(self, model: Path | None, decisions: Path | None, sample: Path | None) -> None:
        self.stem = stem_of(named := model or Path("explorer.kenner"))
        self.review = Review(decisions or store_beside(named))
        self.decisions = self.review.decisions
        self.sample, self.changing = sample, threading.RLock()
        self._scratch = TemporaryDirectory(prefix="kenner-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name)
        self.opened: Opened | None = None
        if model is not None:
            self.serve(model)
        self.uploads = Uploads(self.scratch)
        self.jobs = Jobs(self.uploads.without_paths)
        self.quick = Lane(thread_count(), limits.QUICK_WAITING)
        self.slow = Lane(limits.SLOW_RUNNING, limits.SLOW_WAITING)
        # A lane of its own, so that a program's queries never hold up the page.
        self.endpoint = Lane(limits.SLOW_RUNNING, limits.QUICK_WAITING)
        self.queries = Queries(self.scratch)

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
                    self.serve(old.path)

    def serve(self, path: Path) -> None:
        """Answer from this file from now on. It is not changed."""
        with self.changing:
            before, model, unsaved = stamp(path), load(path), 0
            try:
                model, unsaved = self.review.restored(model)
            except KennerError as error:
                notify(f"The decisions that were applied earlier wait again: {error}")
            if unsaved:
                self._with_decisions(path).parent.mkdir(exist_ok=True)
                model.save(self._with_decisions(path))
            browser = Browser(model).prepared()
            self.opened = Opened(path, model, browser, model_checksum(path), before, unsaved)
            self.review.release()

    def model_file(self) -> Path:
        """A file that holds the model as it is served."""
        self.refresh()
        opened = self.current
        if not opened.path.is_file():
            raise ModelFileError(f"{opened.path.name} has been moved or deleted.")
        return self._with_decisions(opened.path) if opened.unsaved else opened.path

    def saved_models(self) -> list[Path]:
        """The models that share the decisions, the newest first."""
        beside = self.decisions.path.parent.glob("*.kenner")
        own = [path for path in beside if stem_of(path) == self.stem and path.is_file()]
        return sorted(own, key=lambda path: -path.stat().st_mtime_ns)

    def free_path(self) -> Path:
        paths = (self.decisions.path.with_name(f"{self.stem}.{n}.kenner") for n in count(1))
        return next(path for path in paths if not path.exists())

    def adopt(self, file: Path) -> None:
        """Serve a copy of a model, with the applied decisions, under a name that nothing has."""
        load(file)
        with self.changing:
            target = self.free_path()
            with replacing(target) as draft:
                shutil.copyfile(file, draft)
            with suppress(KennerError):  # `serve` tries again, and says why not
                self.review.apply(target, only_lost=True)
            self.serve(target)

    def reviewed(self) -> tuple[Model, list[dict[str, Any]]]:
        """The file's present model once it has learned from the decisions, and those."""
        self.refresh()
        model = self.current.model
        return self.review.informed(model), self.review.standing(model)

    def waiting(self) -> int:
        """How many decisions are yet to be applied."""
        return len(self.review.against(self.current.model).pending().rows)

    def apply_decisions(self) -> dict[str, Any]:
        with self.changing:
            self.model_file()
            old = self.current
            if (made := self.review.apply(old.path)).rows:
                self.serve(old.path)
                self.decisions.pass_results_on(old.mark, self.current.mark)
        return made.counts()

    def result(self, kind: str) -> dict[str, Any] | None:
        return self.decisions.result(self.current.mark, kind)

    def search_result(self, opened: Opened, kind: str) -> str | None:
        """What the last search found. It is kept under the fit, and so outlasts updates."""
        fit = fit_of(opened.model)
        if found := self.decisions.result_text(fit, kind):
            return found
        if found := self.decisions.result_text(opened.mark, kind):  # as release 0.4.0 kept it
            with suppress(DatabaseError):
                self.decisions.keep_result(fit, kind, json.loads(found))
        return found

    def _with_decisions(self, path: Path) -> Path:
        return self.scratch / "served" / path.name

    def close(self) -> None:
        if job := self.jobs.running:
            self.jobs.stop(job)
        for part in (self.quick, self.slow, self.endpoint, self.queries, self.decisions):
            part.close()
        self._scratch.cleanup()
