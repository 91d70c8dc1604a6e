"""Starting, watching and stopping the one process that does long work."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from kenner.server import limits
from kenner.server.limits import Refusal
from kenner.support.errors import KennerError

_JOBS_KEPT = 20


@dataclass
class Job:
    id: int
    kind: str
    upload: str | None
    process: "subprocess.Popen[str]"
    state: str = "running"  # then done, failed or cancelled
    progress: list[tuple[str, float]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    error: str | None = None
    began: float = field(default_factory=time.monotonic)
    ended: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("id", "kind", "state", "notices", "error")},
            "upload": self.upload,
            "progress": [{"task": task, "share": share} for task, share in self.progress],
            "seconds": (self.ended or time.monotonic()) - self.began,
        }


class Jobs:
    def __init__(self, reword: Callable[[str], str]) -> None:
        self._reword, self._turn = reword, threading.RLock()
        self._jobs: list[Job] = []

    @property
    def running(self) -> Job | None:
        return next((job for job in self._jobs[-1:] if job.state == "running"), None)

    @property
    def upload_in_use(self) -> str | None:
        job = self.running
        return job.upload if job else None

    def check_idle(self) -> None:
        if job := self.running:
            raise Refusal(409, f"one job runs at a time. Wait for the {job.kind}, or cancel it.")

    def start(
        self,
        kind: str,
        arguments: dict[str, Any],
        finish: Callable[[Any, list[str]], None],
        upload: str | None = None,
    ) -> Job:
        """Run a function of `tasks`. `finish` gets its result and notices, unless it is stopped."""
        with self._turn:
            self.check_idle()
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "kenner.server.tasks"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,  # Ctrl+C is for the server, which then stops the job
            )
            job = Job(self._jobs[-1].id + 1 if self._jobs else 1, kind, upload, process)
            self._jobs = [*self._jobs[1 - _JOBS_KEPT :], job]
        orders = json.dumps({"kind": kind, "arguments": arguments})
        threading.Thread(target=self._watch, args=(job, orders, finish), daemon=True).start()
        return job

    def get(self, number: int) -> Job:
        for job in self._jobs:
            if job.id == number:
                return job
        raise Refusal(404, f"there is no job {number}.")

    def stop(self, job: Job, error: str | None = None) -> None:
        with self._turn:
            job.process.kill()
            job.process.wait()
            self._end(job, "failed" if error else "cancelled", error)

    def _watch(self, job: Job, orders: str, finish: Callable[[Any, list[str]], None]) -> None:
        late = f"it was stopped at the limit of {limits.JOB_MINUTES} minutes. Use the command line."
        timer = threading.Timer(60 * limits.JOB_MINUTES, self.stop, (job, late))
        timer.daemon = True
        timer.start()
        outcome: dict[str, Any] = {}
        # A process that is stopped breaks its pipes, perhaps in the middle of a line.
        with suppress(OSError, json.JSONDecodeError), job.process as process:
            assert process.stdin is not None and process.stdout is not None
            print(orders, file=process.stdin, flush=True)
            for line in process.stdout:
                outcome = json.loads(line)
                job.progress = outcome.get("progress", [])
        timer.cancel()
        error = "it ended early, perhaps for lack of memory. The server's terminal may say more."
        with self._turn:
            try:
                job.notices = list(map(self._reword, outcome.get("notices", [])))
                if job.state == "running" and "result" in outcome:
                    finish(outcome["result"], job.notices)
                    self._end(job, "done", None)
            except KennerError as failure:
                error = str(failure)
            finally:
                self._end(job, "failed", self._reword(outcome.get("error", error)))

    def _end(self, job: Job, state: str, error: str | None) -> None:
        if job.state == "running":
            job.error, job.ended, job.progress, job.state = error, time.monotonic(), [], state
