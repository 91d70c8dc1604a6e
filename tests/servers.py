"""Real servers on loopback, started for the tests that import these fixtures."""

import itertools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import Request, urlopen

import psycopg
import pytest

PASSWORD = "s3cr3t-W0rd"
_START_SECONDS = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _program(name, *folders):
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    if found := shutil.which(name, path=path):
        return Path(found).resolve()
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on the PATH")


@contextmanager
def _running(command, connect, **how):
    """The server runs for the block, which starts once `connect` no longer raises."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **how) as server:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while True:
                try:
                    connect().close()
                    break
                except (OSError, psycopg.OperationalError):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise
                    time.sleep(0.05)
            yield
        finally:
            server.terminate()


@contextmanager
def running_postgres():
    """Gives the server's URL, which lacks the name of a database."""
    programs = _program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))).parent
    with tempfile.TemporaryDirectory() as folder:
        how = {"cwd": folder}
        if os.name == "posix" and os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            how["user"] = "nobody"
        Path(folder, "password").write_text(PASSWORD)
        options = "-D data -U owner --pwfile password -A password -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [programs / "initdb", *options.split()], check=True, stdout=subprocess.DEVNULL, **how
        )
        port = free_port()
        url = f"postgresql://owner:{PASSWORD}@127.0.0.1:{port}"
        options = f"-D data -F -h 127.0.0.1 -p {port} -c unix_socket_directories="
        command = [programs / "postgres", *options.split()]
        with _running(
            command, lambda: psycopg.connect(f"{url}/postgres"), stderr=subprocess.DEVNULL, **how
        ):
            yield url


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as url:
        yield url, itertools.count()


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty database."""
    url, numbers = postgres_server
    name = f"test{next(numbers)}"
    with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{url}/{name}"


@pytest.fixture(scope="session")
def oxigraph_server():
    address = "127.0.0.1", free_port()
    program = _program("oxigraph", Path(sys.executable).parent)
    command = [program, "serve", "--bind", "{}:{}".format(*address)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", address[0])
        with _running(command, lambda: socket.create_connection(address)):
            yield "http://{}:{}".format(*address)


@pytest.fixture
def oxigraph(oxigraph_server):
    """The URL of an empty store, which has `/query`, `/update` and `/store`."""
    sparql_update(oxigraph_server, "DROP ALL")
    return oxigraph_server


def sparql_update(server, text):
    headers = {"Content-Type": "application/sparql-update"}
    urlopen(Request(f"{server}/update", text.encode(), headers)).close()
