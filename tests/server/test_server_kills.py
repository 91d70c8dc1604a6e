"""A server that is killed at any point of a decision, a merge or an apply loses nothing."""

import json
import shutil
import sys
import threading
from contextlib import closing, suppress
from itertools import count

import httpx

import kenner
from kenner.server.workspace import Workspace

WRITERS = ("reviewing.py", "decisions.py", "workspace.py", "files.py", "store.py")


def recovered(path, facts, pairs):
    """Check the files that a kill left, given the acknowledged rejections and merges."""
    with closing(Workspace(path, None, None)) as space:
        standing = space.review.against(space.current.model)
        assert {(r["head"], r["relation"], r["tail"]) for r in standing.facts} >= set(facts)
        assert {(row["entity"], row["other"]) for row in standing.pairs} >= set(pairs)
        # Each is applied and heeded, or else waits and can be undone.
        assert all(row["applied"] != row["pending"] for row in standing.rows)
        space.apply_decisions()
    model = kenner.load(path)
    assert not facts or not model.score(facts)["probability"].sum()
    assert set(model.merges()["entity", "other"].rows()) >= set(pairs)
    return len(standing.rows)


def test_every_state_that_the_files_pass_through_is_whole(own_model, kept, tmp_path_factory):
    """A kill leaves the files as they are, so they are copied whenever a line has changed them."""
    facts, pairs, states = [], [], {}

    def copy_files(frame, event, argument):
        if not frame.f_code.co_filename.endswith(WRITERS):
            return None
        files = [path for path in own_model.parent.glob("company.*") if path.stat().st_size]
        state = (
            *sorted((p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in files),
            len(facts),
        )
        if state not in states:
            copy = shutil.copytree(own_model.parent, tmp_path_factory.mktemp("killed") / "files")
            states[state] = copy / own_model.name, facts.copy(), pairs.copy()
        return copy_files

    rows = [dict(zip(("head", "relation", "tail"), fact, strict=True)) for fact in kept[40:42]]
    with closing(Workspace(own_model, None, None)) as space:
        model, found = space.current.model, json.dumps({"facts": rows, "top": 2})
        shown, tracing = space.review.queue(model, "audit", found)["facts"], sys.gettrace()
        sys.settrace(copy_files)
        try:
            space.review.decide_rows(model, "audit", found, shown, "reject", False)
            facts += kept[40:42]
            space.review.decide_pair(model, "book1", "book2", "accepted")
            pairs.append(("book1", "book2"))
            space.apply_decisions()
        finally:
            sys.settrace(tracing)
    assert {recovered(*state) for state in states.values()} == {0, 2, 3}  # never half a group


def test_a_real_kill_amid_decisions_merges_and_applies(serve, own_model):
    process, link = serve(own_model)
    facts, pairs, applied = [], [], threading.Event()

    def reject(client, n):
        fact = {"head": f"team{n % 30}", "relation": "likes", "tail": f"p{n // 30}"}
        client.post("decisions", json=fact | {"verdict": "rejected"}).raise_for_status()
        facts.append(tuple(fact.values()))

    def merge_and_apply(client, n):
        pair = {"entity": f"p{239 - 2 * n}", "other": f"p{238 - 2 * n}"}
        client.post("decisions/pairs", json=pair | {"verdict": "accepted"}).raise_for_status()
        pairs.append(tuple(pair.values()))
        if n:
            applied.set()
        client.post("decisions/apply").raise_for_status()

    def repeat(work):
        client = httpx.Client(base_url=f"{link}api/", timeout=120, trust_env=False)
        with client, suppress(httpx.TransportError):
            for n in count():
                work(client, n)

    users = [threading.Thread(target=repeat, args=[work]) for work in (reject, merge_and_apply)]
    for user in users:
        user.start()
    assert applied.wait(120)
    process.kill()
    for user in users:
        user.join()
    assert recovered(own_model, facts, pairs) >= len(facts) + 2 > 2
