"""The process that compiles ahead of the first demo."""

import os
import subprocess
import sys

import psutil

from kenner.demo import compiling


def test_its_job_runs_and_leaves_a_cache():
    compiling.compile_kernels()
    assert not compiling.is_first_run()


def test_an_empty_cache_means_a_first_run(tmp_path):
    code = "from kenner.demo.compiling import is_first_run; print(is_first_run())"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"True"


def test_it_ends_with_the_demo(monkeypatch):
    monkeypatch.setattr(compiling, "is_first_run", lambda: True)
    monkeypatch.setattr(compiling, "thread_count", lambda: 2)
    before = set(psutil.Process().children())
    with compiling.compiling_ahead():
        (started,) = set(psutil.Process().children()) - before
    assert not started.is_running()
