import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest
import uvicorn
from fastapi.testclient import TestClient
from planted import careers

import kenner
from kenner.server import running, tasks
from kenner.server.app import create_app
from kenner.server.jobs import Job, Jobs
from kenner.server.workspace import Workspace

PATIENCE = 180_000  # milliseconds: a first run compiles


@pytest.fixture
def own_model(model_file, tmp_path):
    return shutil.copy(model_file, tmp_path / "company.kenner")


@pytest.fixture(scope="session")
def dated_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("dated") / "careers.kenner"
    kenner.fit(careers(), minutes=0.05).save(path)
    return path


class Api(TestClient):
    def json(self, path, body=None, **values):
        response = self.get(path, params=values) if body is None else self.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def refusal(self, method, path, **request):
        response = self.request(method, path, **request)
        return response.status_code, response.json()["error"]

    def upload(self, **files):
        parts = [("files", (name.replace("_", "."), data)) for name, data in files.items()]
        return self.post("/api/uploads", files=parts).json()["id"]

    def decide(self, head, relation, tail, verdict, **more):
        fact = {"head": head, "relation": relation, "tail": tail}
        return self.json("/api/decisions", fact | {"verdict": verdict} | more)

    def queue(self, kind):
        found = self.json(f"/api/queues/{kind}")
        return found["facts"] or found["pairs"]

    def search(self, kind, **asked):
        job = self.finish(self.json(f"/api/jobs/{kind}", asked))
        assert job["state"] == "done", job["error"]
        return self.queue(kind)

    def choose(self, kind, rows, choice, **more):
        shown = [{"key": row["key"], "probability": row["probability"]} for row in rows]
        return self.post(f"/api/queues/{kind}", json={"rows": shown, "choice": choice} | more)

    def finish(self, job):
        while job["state"] == "running":
            time.sleep(0.05)
            job = self.json(f"/api/jobs/{job['id']}")
        return job


@pytest.fixture
def api_for(request):
    def open_api(path, token=None):
        client = Api(create_app(Workspace(path, None, None), token), "http://localhost:8737")
        request.addfinalizer(lambda: client.__exit__(None, None, None))
        return client.__enter__()

    return open_api


@pytest.fixture
def api(api_for, own_model):
    return api_for(own_model)


@pytest.fixture
def serve(tmp_path):
    """Run the command on a free port of loopback. Gives the process and the link it prints."""
    started = []

    def start(*arguments, token=""):
        process = subprocess.Popen(
            [sys.executable, "-m", "kenner", "serve", *map(str, arguments), "--port", "0"],
            stdout=subprocess.PIPE,
            text=True,
            cwd=tmp_path,
            env=os.environ | {"KENNER_TOKEN": token, "TMPDIR": str(tmp_path)},
        )
        started.append(process)
        return process, re.search(r"http://\S+", process.stdout.readline())[0]

    yield start
    for process in started:
        process.terminate()
        process.communicate()


@pytest.fixture
def jobs_in_process(monkeypatch):
    """A job is then done when it has started, and spares a new process its imports."""

    def start(self, kind, arguments, finish, upload=None):
        job = Job(len(self._jobs) + 1, kind, upload, None, "done")
        finish(json.loads(json.dumps(getattr(tasks, kind)(**arguments))), [])
        self._jobs.append(job)
        return replace(job, state="running")

    monkeypatch.setattr(Jobs, "start", start)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """As `serve`, but on a thread of this process, which is far cheaper. Gives the link."""
    monkeypatch.chdir(tmp_path)

    def start(path=None, token=None):
        listener = stack.enter_context(running.listen("127.0.0.1", 0))
        app = create_app(Workspace(path, None, None), token)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        return running.link(listener, token)

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def browser():
    """Not of the session: Playwright's event loop would be in the way of other tests."""
    from playwright.sync_api import expect, sync_playwright

    # The shell has no windows to draw, and so takes far less time.
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-background-networking"]
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def open_tab(browser, site):
    """Any message on a tab's console fails the test, unless it is taken from `complaints`.

    It takes `site` so that the tabs are closed before their server stops.
    """
    size, complaints = {"width": 1280, "height": 800}, []
    context = browser.new_context(viewport=size, reduced_motion="reduce")  # spinners cost CPU
    context.set_default_timeout(PATIENCE)

    def new_page():
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("request", lambda r: "//127.0.0.1:" in r.url or complaints.append(r.url))
        page.complaints = complaints
        return page

    yield new_page
    context.close()
    assert complaints == []


@pytest.fixture
def page(open_tab):
    return open_tab()
