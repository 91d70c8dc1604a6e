"""The explorer under load, during a fit, on a hub and in a review. They need Linux, for /proc.

`python benchmarks/server.py MODEL...` times a review of saved models. The first run fills their
queues, and keeps them beside each model.
"""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from harness import HERE, python, table
from reviewing import review_calibration

import kenner
from kenner.api.applying import fit_of
from kenner.api.reviewing import store_beside
from kenner.server.workspace import Workspace
from kenner.support.parallel import thread_count

GRAPH, CLIENTS = "fb15k-237", 20
# Served and in-process slices take turns, so that other work on the machine slows both alike.
SLICES, SERVED_SECONDS, LOCAL_SECONDS, FIT_SECONDS = 6, 10, 3, 40
QUEUES, DECISIONS, SEARCHES = ("suggest", "audit", "duplicates"), 40, 100
MILLION = 0.0405  # of the generator's full size
# From a key to the frame after the next row's reasons, or its two entities, are in the page.
NEXT_ROW = """async (key) => {
  const row = () => document.querySelector(".queue [aria-current]");
  const frame = () => new Promise(requestAnimationFrame);
  const [before, began] = [row(), performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  while (row() === before || document.querySelector(".stage p.loading")) await frame();
  await frame();
  const shown = performance.now();
  while (document.querySelector(".queue[aria-busy]")) await frame();
  return [(shown - began) / 1000, (performance.now() - began) / 1000];
}"""


@contextmanager
def serving(path):
    """A client of `kenner serve` on a copy of the model and its queues, and its process id."""
    import httpx

    with tempfile.TemporaryDirectory() as folder:
        model = shutil.copy(path, folder)
        if store_beside(path).exists():
            shutil.copy(store_beside(path), folder)
        command = [sys.executable, "-m", "kenner", "serve", model, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                link = re.search(r"http://\S+", process.stdout.readline())[0]
                with httpx.Client(base_url=link, timeout=120, trust_env=False) as client:
                    yield client, process.pid
            finally:
                process.terminate()


@contextmanager
def _browsing():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"]).new_page()


def server_load(bench):
    model = kenner.load(bench.standard(GRAPH).path)
    questions = _questions(bench, model)
    local, served, statuses, waits = cycle(questions), cycle(questions), Counter(), []
    totals = {name: np.zeros(3) for name in ("one thread", "all threads", "served")}

    def timed(name, work, cpu_clock):
        began, used = time.perf_counter(), cpu_clock()
        answered = work()
        totals[name] += answered, time.perf_counter() - began, cpu_clock() - used

    def predict(seconds):
        end, answered = time.perf_counter() + seconds, 0
        while time.perf_counter() < end:
            model.predict(**next(local))
            answered += 1
        return answered

    with (
        serving(bench.standard(GRAPH).path) as (client, pid),
        ThreadPoolExecutor(thread_count()) as pool,
    ):
        # As in a real review, each answer is checked against a file of decisions.
        for head, relation, tail in model.graph.name(model.graph.facts[::1000]).rows():
            fact = {"head": head, "relation": relation, "tail": tail, "verdict": "accepted"}
            client.post("api/decisions", json=fact).raise_for_status()
        for question in questions[:100]:
            answers = client.get("api/predict", params=question).json()["answers"]
            assert answers == model.predict(**question).to_dicts()
        crowd = partial(_crowd, client.base_url.port, served, statuses, waits)
        each, megabytes = [LOCAL_SECONDS] * thread_count(), []
        for _ in range(SLICES):
            timed("one thread", lambda: predict(LOCAL_SECONDS), time.process_time)
            timed("all threads", lambda: sum(pool.map(predict, each)), time.process_time)
            timed("served", lambda: asyncio.run(crowd()), lambda: cpu_seconds(pid))
            megabytes.append(_megabytes(pid))

    count, seconds, cpu = totals["served"]
    table(
        f"predict on {GRAPH}, in process and served to {CLIENTS} clients",
        (
            {
                "how": name,
                "answers": int(own[0]),
                "a second": own[0] / own[1],
                "served, as a share": count / seconds / (own[0] / own[1]),
                "a CPU-second": own[0] / own[2],
                "served, as a share of that": count / cpu / (own[0] / own[2]),
            }
            for name, own in totals.items()
        ),
    )
    errors = statuses.total() - statuses[200]
    memory = " ".join(f"{size:.0f}" for size in megabytes)
    table("The server", [{"errors": errors, **_spread(waits), "MB after each slice": memory}])


def server_waits(bench):
    """How long requests take during a fit, and a browser to draw the largest hub."""
    question = _questions(bench, kenner.load(bench.standard(GRAPH).path))[0]
    with serving(bench.standard(GRAPH).path) as (client, _):
        hub = client.get("api/search").json()[0]
        requests = {
            "search": {"text": "united"},
            "entity": {"entity": hub["id"]},
            "predict": question,
            "missing": {"entity": hub["id"]},
        }

        def wait(name):
            began = time.perf_counter()
            client.get(f"api/{name}", params=requests[name]).raise_for_status()
            return time.perf_counter() - began

        list(map(wait, requests))
        row = {"entity": hub["label"], "facts": hub["facts"]}
        table("From a link to the drawn page", [row | _spread(_drawn(client.base_url, hub["id"]))])

        with bench.file(GRAPH, "train").open("rb") as file:
            upload = client.post("api/uploads", files={"files": file}).json()["id"]
        job = client.post("api/jobs/fit", json={"upload": upload}).json()["id"]
        end, waits = time.perf_counter() + FIT_SECONDS, {name: [] for name in requests}
        while time.perf_counter() < end:
            for name in requests:
                waits[name].append(wait(name))
            time.sleep(0.5)
        assert client.delete(f"api/jobs/{job}").json()["state"] == "cancelled"
        table("During a fit", ({"request": name, **_spread(own)} for name, own in waits.items()))


def review_waits(bench):
    python(HERE / "generator.py", MILLION, folder := bench.work / "a-million")
    million = bench.fit("a-million", folder / "facts.parquet", "--minutes", 2)
    _review_waits([bench.standard("hetionet-core").path, million.path])


def _review_waits(paths):
    def rows(page, path):
        _fill_queues(path)
        with serving(path) as (client, pid):
            size = client.get("api/status").json()["model"]["summary"]["facts"]
            for what, waits, cpu in (*_searches(client, pid, path), *_decisions(client, pid, page)):
                yield {
                    "model": re.sub(r"(-seed0)?-\w{12}$", "", path.stem),
                    "facts": size,
                    "wait": what,
                    "times": len(waits),
                } | {
                    f"{name}, {unit}": 1000 * float(np.quantile(own, share)) if len(own) else ""
                    for unit, own in (("ms", waits), ("server's CPU ms", cpu))
                    for name, share in (("median", 0.5), ("95%", 0.95))
                }

    with _browsing() as page:
        table("A review", (row for path in paths for row in rows(page, path)))


def _fill_queues(path):
    from fastapi.testclient import TestClient

    from kenner.server.app import create_app

    if store_beside(path).exists():
        return
    space = Workspace(path, None, None)
    with TestClient(create_app(space), "http://localhost") as client:
        for kind in QUEUES:
            job = client.post(f"/api/jobs/{kind}", json={}).json()
            while job["state"] == "running":
                time.sleep(1)
                job = client.get(f"/api/jobs/{job['id']}").json()
            assert job["state"] == "done", job["error"]
        _add_pairs(space.decisions, space.current.model)


def _add_pairs(decisions, model):
    """Clean graphs have too few doubles to time. The heads of random facts, hubs too, fill up."""
    found, names = decisions.result(fit_of(model), "duplicates"), model.graph.entities
    heads = np.random.default_rng(0).choice(model.graph.known[:, 0], (found["top"], 2))
    found["facts"] += [
        {"entity": names.ids[one], "other": names.ids[other], "probability": 0.2, "reasons": []}
        | {"entity_label": names.shown[one], "other_label": names.shown[other]}
        for one, other in heads[len(found["facts"]) :].tolist()
        if one != other
    ]
    decisions.keep_result(fit_of(model), "duplicates", found)


def _searches(client, pid, path):
    """Of whole names, their beginnings, ids, and names with two letters swapped."""
    names = kenner.load(path).graph.entities
    places = np.random.default_rng(0).integers(len(names), size=SEARCHES // 4)
    texts = [
        text
        for label, id_ in zip(names.shown[places], names.ids[places], strict=True)
        for text in (label, label[:3], id_, label[:1] + label[2:0:-1] + label[3:])
    ]
    timed = [_timed(pid, partial(client.get, "api/search", params={"text": t})) for t in texts]
    yield "search", *np.transpose(timed)


def _decisions(client, pid, page):
    """Two in three are accepted. Half go by the API, and then half by a key in the page."""
    for kind in QUEUES:
        path, timed = f"api/queues/{kind}", []
        found = client.get(path).json()
        count = min(DECISIONS, (len(found["facts"] + found["pairs"]) - 1) // 3)
        choices = ["reject" if n % 3 == 2 else "accept" for n in range(count)]
        for choice in choices:
            body = {
                "rows": [{"key": (found["facts"] + found["pairs"])[0]["key"]}],
                "choice": choice,
            }
            saved = _timed(pid, partial(client.post, path, json=body))
            timed.append(np.add(saved, _timed(pid, partial(client.get, path))))
            found = client.get(path).json()
        if not timed:
            continue
        yield f"{kind}: a decision and the reordered queue", *np.transpose(timed)
        page.goto(f"{client.base_url}#/review?tab={kind}")
        page.wait_for_function(f"() => location.hash.includes('{kind}&row=')", timeout=120_000)
        shown, reordered = np.transpose([page.evaluate(NEXT_ROW, own[0]) for own in choices])
        yield f"{kind}: from a key to the next row", shown, []
        if kind == "suggest":
            yield f"{kind}: from a key to the new order", reordered, []


def _timed(pid, request):
    """Seconds of waiting, and of the server's threads running."""

    def running():
        threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
        return {path: int(path.read_text().split()[0]) for path in threads}

    before, began = running(), time.perf_counter()
    request().raise_for_status()
    waited = time.perf_counter() - began
    return waited, sum(own - before.get(path, 0) for path, own in running().items()) / 1e9


def _questions(bench, model):
    facts = bench.facts(GRAPH, "test").sample(2000, seed=0, shuffle=True)
    rows = facts.filter((model.graph.number(facts) >= 0).all(axis=1)).to_dicts()
    ends = cycle(["head", "tail"])
    return [
        {end: row[end], "relation": row["relation"]} for row, end in zip(rows, ends, strict=False)
    ]


async def _crowd(port, questions, statuses, waits):
    """Plain sockets: an HTTP library would take a good part of the cores from the server."""
    end, before = time.perf_counter() + SERVED_SECONDS, statuses[200]

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (began := time.perf_counter()) < end:
            path = f"/api/predict?{urlencode(next(questions))}"
            writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            statuses[int(head[9:12]) if json.loads(body).get("answers") else 0] += 1
            waits.append(time.perf_counter() - began)
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return statuses[200] - before


def _drawn(link, entity):
    with _browsing() as page:
        waits = []
        for _ in range(6):
            page.goto(f"{link}#/entity")
            page.locator(".steps").wait_for()
            began = time.perf_counter()
            page.goto(f"{link}#/entity?{urlencode({'id': entity})}")
            page.wait_for_function("() => document.querySelector('.canvas canvas')")
            waits.append(time.perf_counter() - began)
    return waits


def _spread(waits):
    return {"median ms": 1000 * float(np.median(waits)), "longest ms": 1000 * max(waits)}


def cpu_seconds(pid):
    """With those of its jobs that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


PARTS = (server_load, server_waits, review_waits, review_calibration)

if __name__ == "__main__":
    _review_waits([*map(Path, sys.argv[1:])])
