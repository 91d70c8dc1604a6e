import json
import subprocess
import sys

import pytest

_PROBE = """
import os, stat, threading
from kenner.server import tasks

def probe(waits):
    print("a library's chatter")
    if waits:
        threading.Event().wait()
    return stat.S_ISFIFO(os.fstat(0).st_mode)

tasks._TASKS["probe"] = probe
tasks.main()
"""


@pytest.fixture
def start(request):
    def run(**arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([sys.executable, "-u", "-c", _PROBE], text=True, **pipes)
        request.addfinalizer(process.kill)
        print(json.dumps({"kind": "probe", "arguments": arguments}), file=process.stdin, flush=True)
        return process

    return run


def test_the_pipe_that_a_job_waits_on_is_not_its_standard_input(start):
    """On Windows, loading a DLL that looks at standard input would wait for the pending read."""
    with start(waits=False) as process:
        assert json.loads(process.stdout.read()) == {"result": False, "notices": []}


def test_a_job_ends_when_the_server_does(start):
    with start(waits=True) as process:
        assert "a library's chatter\n" in process.stderr
        process.stdin.close()
        assert process.wait(60) == 1
