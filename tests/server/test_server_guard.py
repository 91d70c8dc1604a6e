"""Who may ask, and how much."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kenner.server import limits, running
from kenner.server.lanes import Lane
from kenner.server.limits import Refusal
from kenner.support.errors import InputError

TOKEN = "a-token-for-these-tests"
DECISION = {"head": "p3", "relation": "likes", "tail": "book1", "verdict": "rejected"}


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.test:8737"},
        {"host": "localhost.other.test"},
        {"host": "["},
        {"origin": "http://other.test"},
        {"origin": "http://localhost:9999"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_another_site_can_neither_read_nor_write(api, headers):
    for path in ("/api/status", "/api/model", "/sparql", "/openapi.json"):
        assert api.get(path, headers=headers).status_code == 403
    assert api.post("/api/decisions", json=DECISION, headers=headers).status_code == 403
    assert api.json("/api/decisions") == []


def test_the_page_itself_and_links_to_it_pass(api):
    own = {"origin": "http://localhost:8737", "sec-fetch-site": "same-origin"}
    assert api.post("/api/decisions", json=DECISION, headers=own).status_code == 201
    assert api.get("/api/status", headers={"host": "[::1]:9000"}).status_code == 200
    page = api.get("/", headers={"sec-fetch-site": "cross-site"})
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert page.status_code == 200


def test_any_address_but_loopback_gets_a_token():
    for host in ("127.0.0.1", "localhost", "::1"):
        assert running.choose_token(host, None) is None
    tokens = {running.choose_token(host, "") for host in ("0.0.0.0", "::", "", "other.test")}
    assert len(tokens) == 4 and all(len(token) >= 32 for token in tokens)
    assert running.choose_token("127.0.0.1", TOKEN) == TOKEN
    with pytest.raises(InputError, match="at least 16"):
        running.choose_token("0.0.0.0", "short")


def test_with_a_token_only_the_empty_page_is_open(api_for, own_model):
    api = api_for(own_model, TOKEN)
    for wrong in ("", "Bearer ", f"Bearer {TOKEN}x", "Basic a", TOKEN):
        for path in ("/api/status", "/sparql", "/openapi.json"):
            assert api.get(path, headers={"authorization": wrong}).status_code == 401
    right = {"authorization": f"Bearer {TOKEN}", "host": "other.test"}
    assert api.get("/api/status", headers=right).status_code == 200
    assert api.get("/api/status", headers=right | {"origin": "null"}).status_code == 403
    assert api.get("/api/status", auth=("anyone", TOKEN)).status_code == 200
    assert api.get("/page/main.js").status_code == 200


def test_a_files_name_is_never_a_path(api, own_model):
    before = own_model.read_bytes()
    for name in (str(own_model), "../company.kenner", "..\\company.kenner"):
        kept = api.post("/api/uploads", files={"files": (name, b"a,b,c")}).json()
        assert kept["files"] == [{"name": "company.kenner", "bytes": 5}]
    assert own_model.read_bytes() == before
    assert api.refusal("POST", "/api/inspect", json={"upload": str(own_model)})[0] == 404
    assert api.get("/page/%2e%2e/app.py").status_code == 404


def test_sizes_are_limited_whether_or_not_they_are_stated(api, monkeypatch):
    large = b" " * (limits.BODY_BYTES + 1)
    for content in (large, iter([large])):
        refusal = api.refusal("POST", "/api/query", content=content)
        assert refusal == (413, "a request may have 256 KiB at most.")
    assert "limit is 20,000" in api.refusal("POST", "/api/query", json={"query": "x" * 20_001})[1]
    many = [("files", (f"{n}.csv", b"a")) for n in range(limits.UPLOAD_FILES + 1)]
    assert api.refusal("POST", "/api/uploads", files=many)[0] == 413
    uploads = [api.upload(a_csv=b"a,b,c") for _ in range(limits.UPLOADS_KEPT + 1)]
    assert [api.get(f"/api/uploads/{u}").status_code for u in uploads[:2]] == [404, 200]
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 1 << 20)
    status, message = api.refusal("POST", "/api/uploads", files={"files": b"a" * (1 << 20)})
    assert status == 413 and "1 MiB" in message


def test_a_query_is_stopped_at_its_time_limit(api, monkeypatch):
    monkeypatch.setattr(limits, "QUERY_SECONDS", 1e-9)
    query = {"query": "SELECT ?p { ?p :member_of ?t . ?t :based_in :city1 }"}
    status, message = api.refusal("POST", "/api/query", json=query)
    assert status == 400 and "time" in message


def test_a_full_lane_refuses_at_once_and_recovers():
    async def crowd():
        lane, release = Lane(1, 2), threading.Event()
        inside = [asyncio.ensure_future(lane.run(release.wait)) for _ in range(2)]
        await asyncio.sleep(0)
        with pytest.raises(Refusal, match="busy"):
            await lane.run(int)
        release.set()
        await asyncio.gather(*inside)
        return await lane.run(int, "7")

    # In a thread, because the browser's driver may hold this one's event loop.
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(asyncio.run, crowd()).result() == 7


def test_the_command_refuses_a_taken_port_and_another_programs_file(cli, own_model, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = cli("serve", own_model, "--port", taken.getsockname()[1])
    assert run.status == 2 and "--port" in run.err
    (notes := tmp_path / "notes.txt").write_text("not a database, and not to be lost\n" * 9)
    run = cli("serve", own_model, "--port", 0, "--decisions", notes)
    assert run.status == 2 and "--decisions" in run.err
    assert notes.read_text().count("lost") == 9
