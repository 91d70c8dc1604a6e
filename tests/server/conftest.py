import os
import re
import shutil
import subprocess
import sys
import time

import pytest
from fastapi.testclient import TestClient
from planted import careers

import kenner
from kenner.server.app import create_app
from kenner.server.workspace import Workspace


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
