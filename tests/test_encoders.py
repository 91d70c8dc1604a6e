"""Pretrained models run where nothing can be written, and on devices that have no float64."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from released import world
from released.stand_ins import ENCODER, GENERATOR, RERANKER, scratch_folder
from tensor_types import TensorTypes

import kenner
from kenner.encoders.text import Encoder
from kenner.language import answering

READING = {"reader": GENERATOR, "reranker": RERANKER, "threshold": 0}
TEXTS = [f"Ada works in Harbour {n}" for n in range(40)]  # enough to be cached
# Permissions do not bind root, so Python itself refuses each write.
READ_ONLY = """
import errno, json, os, sys

def refuse_writes(event, arguments):
    opens = event == "open" and arguments[0] != os.devnull and not isinstance(arguments[0], int)
    if event == "os.mkdir" or (opens and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        raise OSError(errno.EROFS, "Read-only file system")

sys.addaudithook(refuse_writes)
import kenner
from kenner.encoders.text import Encoder

encoder, reading, cached, texts = json.loads(sys.argv[1])
answer = kenner.ask(kenner.index("documents", encoder=encoder), texts[0], settings=reading).answer
own = Encoder(encoder)
fresh = own.vectors(texts)
os.environ["KENNER_CACHE"], own._encode = cached, None
print(json.dumps([answer, fresh.tolist(), own.vectors(texts).tolist()]))
"""


@pytest.fixture
def documents():
    with scratch_folder():
        yield world.documents("documents")


def test_models_load_and_a_cache_is_read_with_no_writable_folder(documents, tmp_path, monkeypatch):
    monkeypatch.setenv("KENNER_CACHE", str(tmp_path / "cache"))
    vectors = Encoder(ENCODER).vectors(TEXTS)
    unset = ("KENNER_CACHE", "TORCHINDUCTOR_CACHE_DIR", "XDG_CACHE_HOME")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    given = json.dumps([ENCODER, READING, str(tmp_path / "cache"), TEXTS])
    done = subprocess.run(
        [sys.executable, "-c", READ_ONLY, given],
        env=environment | {"HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    answer, fresh, cached = json.loads(done.stdout)
    assert answer == "yes" and np.array_equal(cached, vectors)
    np.testing.assert_allclose(fresh, vectors, atol=0.02)  # the child may use bfloat16
    assert not (tmp_path / "home").exists()


def test_no_network_is_handed_float64(documents):
    """Apple's GPUs, which `--device mps` names, have no such type."""
    passes = {f"{part}_passes": 1 for part in ("shared", "query", "type", "reader")}
    examples, encoder = world.document_questions(), Encoder(ENCODER)
    with TensorTypes() as seen:
        encoder.token_states(TEXTS, 8)
        index = kenner.index(documents, encoder=ENCODER)
        tuning = answering.learn(index, examples, settings=READING | passes)
        for method in ("default", "implicit-decomp"):
            kenner.ask(index, TEXTS[0], method=method, tuning=tuning, settings=READING)
    assert set(tuning.networks) == {"passages", "queries", "types", "reader"}
    assert torch.float32 in seen.types and torch.float64 not in seen.types
