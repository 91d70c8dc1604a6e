"""Language models on loopback: a scripted one, and a real small one."""

import json
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
from servers import _running, free_port

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Raw(NamedTuple):
    """A whole HTTP reply. With no status, the server never answers."""

    status: int | None
    body: str = ""
    headers: tuple = ()


class Scripted(ThreadingHTTPServer):
    """Gives the `replies` in turn, and then the last one again.

    Each is the model's text, a dictionary that it writes as JSON, a `Raw`, or a function from
    the request's material to one of those.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models, self.replies, self.requests, self.headers = ["scripted"], [""], [], []
        self.closing = threading.Event()

    def says(self, *replies):
        self.replies = list(replies)
        return self.url

    @property
    def materials(self):
        return [json.loads(request["messages"][-1]["content"]) for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(Raw(200, json.dumps({"data": [{"id": name} for name in self.server.models]})))

    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        reply = reply(server.materials[-1]) if callable(reply) else reply
        if not isinstance(reply, Raw):
            message = {"content": reply if isinstance(reply, str) else json.dumps(reply)}
            reply = Raw(200, json.dumps({"choices": [{"message": message}]}))
        self._send(reply)

    def _send(self, reply):
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        if reply.status is None:
            self.server.closing.wait()
            return
        self.send_response(reply.status)
        for header in (("Content-Type", "application/json"), *reply.headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply.body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def scripted():
    with Scripted() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture(scope="session")
def real_llm():
    """The URL of `transformers serve`, which is too costly to start for more than one file."""
    address = "127.0.0.1", free_port()
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", SMALL_MODEL]
    command += "--host {} --port {} --dtype float32 --log-level error".format(*address).split()
    with _running(command, lambda: socket.create_connection(address)):
        yield "http://{}:{}/v1".format(*address)
