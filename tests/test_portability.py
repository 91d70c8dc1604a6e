"""kenner runs wherever Python users put it, or says in one line why it cannot."""

import errno
import hashlib
import http.server
import importlib.util
import io
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import filelock
import pytest

import kenner
from kenner.io import store
from kenner.support import files

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests" / "released" / "files"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, /proc or mounts")
KERNEL = """
from kenner.support.parallel import kernel

@kernel
def double(number):
    return 2 * number
"""


def released(name, folder):
    (path := folder / name).write_bytes(lzma.decompress((RELEASED / f"{name}.xz").read_bytes()))
    return path


@pytest.fixture
def path(tmp_path):
    return released("default-3.kenner", tmp_path)


def query_of(path):
    graph = kenner.load(path).graph
    head, relation, _ = graph.facts[0].tolist()
    return graph.entities.ids[head], graph.relations.ids[relation]


def python(script, *arguments, within=(), **how):
    """What a new process prints. The limit turns a hang into a failure."""
    command = [*within, sys.executable, "-c", script, *map(str, arguments)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, **how)
    assert run.returncode == 0, run.stderr
    return run.stdout


def mounted(setup):
    """A command's prefix that gives it mounts of its own, which hold even for root."""
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-ec", f'{setup}\nexec "$@"', "-"]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], check=False).returncode:
        pytest.skip("this system allows no private mounts")
    return prefix


# A read-only container


@pytest.fixture
def read_only():
    each = "findmnt --list --noheadings --output TARGET | while read -r place"
    return mounted(f'{each}; do mount -o remount,bind,ro "$place" 2>/dev/null || true; done')


def test_a_model_answers_with_no_writable_folder(path, read_only):
    query = query_of(path)
    expected = kenner.load(path).predict(*query).to_dicts()
    script = """
import os, sys, tempfile, kenner
places = "/tmp", os.path.expanduser("~"), *kenner.__path__, os.path.dirname(sys.argv[1])
assert not any(os.access(place, os.W_OK) for place in places)
print(kenner.load(sys.argv[1]).predict(*sys.argv[2:]).to_dicts())
"""
    assert python(script, path, *query, within=read_only) == f"{expected}\n"


def test_a_read_only_folder_compiles_kernels_or_gives_those_that_it_has(tmp_path, read_only):
    (tmp_path / "own.py").write_text(KERNEL)
    script = "from own import double; print(double(2), len(double.stats.cache_hits))"
    runs = [python(script, within=within, cwd=tmp_path) for within in (read_only, (), read_only)]
    assert runs == ["4 0\n", "4 0\n", "4 1\n"]


# Forks

IN_CHILDREN = """
import multiprocessing, sys, kenner

def attempt(call):
    try:
        eval(call)
        print(call, "works", flush=True)
    except kenner.KennerError as error:
        print(call, "is refused" if "spawn" in str(error) else error, flush=True)

def in_child(call):
    child = multiprocessing.get_context("fork").Process(target=attempt, args=(call,), daemon=True)
    child.start()
    child.join(20)
    assert child.exitcode == 0, f"{call} hangs or fails"
"""


@linux_only
def test_every_verb_is_refused_at_once_in_a_child_that_has_lost_its_threads(path):
    calls = [
        "model.predict(*query)",
        *(f"model.{verb}(facts)" for verb in ("score", "evaluate", "update")),
        *(f"model.{verb}()" for verb in ("suggest", "audit", "rules", "relations")),
        "model.explain(*facts[0])",
        "model.describe(query[0])",
        "model.save('other.kenner')",
        "kenner.load(path)",
        "kenner.update(path, facts)",
        "kenner.fit(facts)",
        "kenner.fit(graph)",
        "kenner.compare(graph, methods=['default'])",
        "kenner.read(facts)",
        "kenner.write(frame, 'out.csv')",
        "kenner.ask(model, 'Who?')",
        "kenner.describe(graph, query[0])",
        "kenner.link('Text.', graph)",
        "kenner.extract(model, 'Text.')",
        "kenner.index('.')",
        "kenner.open_index(path)",
        "kenner.describe_facts(facts)",
        "kenner.fit_writer([], method='graphwriter')",
    ]
    script = f"""{IN_CHILDREN}
path, *query = sys.argv[1:]
model = kenner.load(path)
graph, facts, frame = model.graph, [(*query, query[0])], model.graph.entities.table
[getattr(kenner, name) for name in kenner.__all__]
for call in {calls}:
    in_child(call)
"""
    lines = python(script, path, *query_of(path), cwd=path.parent).splitlines()
    assert lines == [f"{call} is refused" for call in calls]


@linux_only
def test_a_child_works_if_its_parent_has_only_imported(path):
    """As under the start method forkserver, which imports the main module and then forks."""
    call = "kenner.load(sys.argv[1]).predict(*sys.argv[2:])"
    script = f"{IN_CHILDREN}\nfrom kenner import *\nin_child({call!r})"
    assert python(script, path, *query_of(path)) == f"{call} works\n"


# A file that is overwritten in place


def test_a_loaded_model_outlives_its_file_being_overwritten(path):
    script = """
import sys, kenner
path, *query = sys.argv[1:]
asked, unasked = kenner.load(path), kenner.load(path)
before = asked.predict(*query, why=True)
open(path, "wb").close()
print([model.predict(*query, why=True).equals(before) for model in (asked, unasked)])
"""
    assert python(script, path, *query_of(path)) == "[True, True]\n"


@linux_only
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (store.MODEL, "large.kenner"),
        (store.INDEX, "documents.index"),
        (store.TUNING, "documents.tuning"),
        (store.PHRASEBOOK, "company.phrasebook"),
        (store.LINKER, "genre.linker"),
        (store.TRIE, "names.trie"),
        (store.EXTRACTOR, "company.extractor"),
        (store.WRITER, "seq2seq.writer"),
        (store.LTL, "ltl.safetensors"),
    ],
)
def test_no_saved_file_stays_mapped_or_open(kind, name, tmp_path):
    """Either would keep Windows from replacing it, and a mapping dies of SIGBUS after `cp`."""
    with kind.opened(path := released(name, tmp_path)) as stored:
        assert stored.arrays
        assert str(path) not in Path("/proc/self/maps").read_text()
        assert path not in [held.resolve() for held in Path("/proc/self/fd").iterdir()]


@pytest.mark.parametrize("cut", [0, 1])
def test_a_file_that_is_overwritten_while_it_is_read_is_refused(tmp_path, monkeypatch, cut):
    path = released("names.trie", tmp_path)
    os.utime(path, (0, 0))
    data = path.read_bytes()
    overwrite = lambda *_: path.write_bytes(data[: len(data) - cut])  # noqa: E731
    monkeypatch.setattr(store.FileKind, "_check_format", overwrite)
    with pytest.raises(kenner.KennerError, match=r"overwritten|cut off"), store.TRIE.opened(path):
        pass


# Full disks, locks and kills


def test_a_full_disk_gives_one_line_and_leaves_nothing(path, tmp_path):
    (full := tmp_path / "full").mkdir()
    (tmp_path / "own.py").write_text(KERNEL)
    names = ["m.kenner", *(f"out.{end}" for end in ("csv", "xlsx", "parquet", "jsonl", "ttl"))]
    script = f"""
import gc, os, sys, zipfile, kenner, polars as pl
from own import double
sys.stderr = sys.stdout
model = kenner.load(sys.argv[1])
frame = pl.DataFrame({{"head": [f"h{{n}}" for n in range(999)], "relation": "r", "tail": "t"}})
os.chdir("full")
with open("filler", "wb", buffering=0) as filler:
    filler.write(bytes(2**20))
assert double(2) == 4
for name in {names}:
    try:
        model.save(name) if name.endswith("kenner") else kenner.write(frame, name)
    except kenner.KennerError as error:
        print(error)
        assert not [own for own in gc.get_objects() if type(own) is zipfile.ZipFile and own.fp]
print(sorted(os.listdir()))
"""
    within = mounted(f"mount -t tmpfs -o size=64k tmpfs '{full}'")
    setting = f"import os; os.environ['NUMBA_CACHE_DIR'] = '{full}/cache'\n"
    *lines, left = python(setting + script, path, within=within, cwd=tmp_path).splitlines()
    assert [line.partition(":")[0] for line in lines] == [f"cannot write {name}" for name in names]
    assert all("space" in line for line in lines)
    assert left == "['cache', 'filler']"


def test_a_lock_that_cannot_be_made_gives_one_line(path, cli, tsv):
    path.with_name(f".{path.name}.lock").mkdir()
    run = cli("update", path, tsv("new.tsv", [("a", "b", "c")]))
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert "cannot lock" in run.err


def test_a_file_system_without_locks_can_be_written(tmp_path, monkeypatch):
    refusal = Mock(side_effect=OSError(errno.ENOLCK, "No locks available"))
    monkeypatch.setattr(filelock.FileLock, "acquire", refusal)
    with files.replacing(path := tmp_path / "file") as draft:
        draft.write_text("new")
    assert path.read_text() == "new"


def test_writers_take_turns_and_leave_no_lock_file(tmp_path):
    (path := tmp_path / "count").write_text("0")

    def add_one(_):
        with files.locked(path), files.replacing(path) as draft:
            draft.write_text(str(int(path.read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(40)))
    assert (path.read_text(), list(tmp_path.iterdir())) == ("40", [path])


def test_the_next_write_clears_up_after_a_kill_but_not_after_the_living(tmp_path):
    script = """
import os
from kenner.support.files import replacing
with replacing("killed") as draft:
    draft.with_name(".tmpOfALibrary").touch()
    os._exit(0)
"""
    with files.replacing(tmp_path / "slow") as living:
        living.write_text("whole")
        python(script, cwd=tmp_path)
        for name in (".kenner-0123456789ab.tmp", ".kenner-notes.tmp"):  # 0.4.0's, and not ours
            (tmp_path / name).touch()
            os.utime(tmp_path / name, (0, 0))
        assert len(list(tmp_path.iterdir())) == 4
        with files.replacing(tmp_path / "next"):
            pass
    assert {own.name for own in tmp_path.iterdir()} == {"slow", "next", ".kenner-notes.tmp"}
    assert (tmp_path / "slow").read_text() == "whole"


# The build's download


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Runs the hook against a registry on loopback that sends these bytes. Gives the warnings."""
    specification = importlib.util.spec_from_file_location("hook", ROOT / "hatch_build.py")
    specification.loader.exec_module(hook := importlib.util.module_from_spec(specification))
    (tmp_path / hook.FOLDER).parent.mkdir(parents=True)

    def run(response, pinned=b""):
        class Registry(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.wfile.write(response)

        with http.server.HTTPServer(("127.0.0.1", 0), Registry) as server:
            monkeypatch.setenv("NPM_CONFIG_REGISTRY", f"http://127.0.0.1:{server.server_port}")
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            checksum = hashlib.sha256(pinned).hexdigest()
            monkeypatch.setattr(hook, "PACKAGES", f"@some/library 1.0 index.js {checksum}")
            threading.Thread(target=server.handle_request, daemon=True).start()
            app = Mock()
            hook.PageLibraries(tmp_path, {}, None, None, "", "wheel", app).initialize(
                "standard", {"artifacts": []}
            )
        return app.display_warning.call_count

    return run


@pytest.mark.parametrize(
    "response",
    [
        b"HTTP/1.0 200 OK\r\n\r\n<html>Please sign in</html>",
        b"HTTP/1.0 200 OK\r\nContent-Length: 999\r\n\r\ncut off",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nff\r\ncut off",
        b"HTTP/1.0 407 Proxy Authentication Required\r\n\r\n",
        b"not HTTP at all\r\n",
        b"",
    ],
)
def test_a_spoilt_download_builds_without_the_libraries(build, tmp_path, response):
    assert build(response) == 1
    assert not list(tmp_path.rglob("vendor"))


def test_the_pinned_download_is_unpacked(build, tmp_path):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, text in {"index.js": b"import { a } from '@an/other';", "LICENSE": b""}.items():
            (entry := tarfile.TarInfo(f"package/{name}")).size = len(text)
            archive.addfile(entry, io.BytesIO(text))
    assert build(b"HTTP/1.0 200 OK\r\n\r\n" + packed.getvalue(), packed.getvalue()) == 0
    (script,) = tmp_path.rglob("vendor/some-library.js")
    assert script.read_text() == 'import { a } from "./an-other.js";'
    assert script.with_name("LICENSE-some-library-1.0.txt").exists()


# macOS


@linux_only
def test_where_openmps_clash_pytorch_comes_first_and_the_others_start_no_thread():
    script = """
import ctypes, sys
from kenner.support import openmp
openmp._CLASHES = True
openmp.prepare("lightgbm")
openmp.prepare("faiss")
import faiss, lightgbm
lightgbm.basic._LIB.LGBM_GetMaxThreads(ctypes.byref(most := ctypes.c_int()))
order = [name for name in sys.modules if name in ("torch", "lightgbm", "faiss")]
print(order, most.value, faiss.omp_get_max_threads())
"""
    printed = python(script, env=os.environ | {"OMP_NUM_THREADS": "2"})
    assert printed == "['torch', 'lightgbm', 'faiss'] 1 1\n"
