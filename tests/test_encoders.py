"""Pretrained models load safely, read as their cards say, and run where nothing can be written."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from released import world
from released.stand_ins import ENCODER, GENERATOR, RERANKER, scratch_folder
from safetensors.torch import load_file, save_file
from tensor_types import TensorTypes

import kenner
from kenner.encoders import DEFAULT_ENCODER, REVISIONS, cards, hub
from kenner.encoders.classifier import PairClassifier
from kenner.encoders.text import Encoder, shared_encoder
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


@pytest.fixture
def carded():
    """The stand-in with a card: prompts, 16 tokens, the greatest state, and a narrowing layer."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    with scratch_folder():
        parts = [modules.Transformer(ENCODER, max_seq_length=16)]
        parts += [modules.Pooling(24, "max", include_prompt=False), modules.Dense(24, 8)]
        prompts = {"query": "who: ", "document": "book: "}
        model = SentenceTransformer(modules=parts, prompts=prompts, device="cpu")
        model.save("carded", create_model_card=False)
        yield model


def test_an_encoder_reads_as_its_card_says_and_older_files_as_they_were_made(carded):
    encoder, plain, texts = Encoder("carded"), Encoder(ENCODER), [TEXTS[0], "Ada"]
    assert (encoder.window, encoder.width, encoder.state_width) == (16, 8, 24)
    for role in (None, "query", "document"):
        expected = carded.encode(texts, prompt_name=role, normalize_embeddings=True)
        np.testing.assert_allclose(encoder.vectors(texts, role), expected, atol=1e-3)
        np.testing.assert_allclose(encoder.pooled(texts, role=role).detach(), expected, atol=1e-3)
    assert encoder.as_saved(encoder.fingerprint, "", "") is encoder
    for stored in (plain.fingerprint, None):
        older = encoder.as_saved(stored, "", "").copied()
        assert older.fingerprint == plain.fingerprint != encoder.fingerprint
        np.testing.assert_array_equal(older.vectors(texts, "query"), plain.vectors(texts))

    pooling = Path("carded/1_Pooling/config.json")
    pooling.write_text(pooling.read_text().replace('"max"', '"cls"'))
    with pytest.raises(kenner.KennerError, match="has changed since this index"):
        Encoder("carded").as_saved(encoder.fingerprint, "this index", "index again")


def test_e5_gets_the_prompts_that_only_its_prose_asks_for(carded):
    carded.prompts = {}
    carded.save("e5-small-v2", create_model_card=False)
    assert Encoder("e5-small-v2").card.prompts == ("query: ", "query: ", "passage: ")


def test_the_default_encoders_card_is_the_plain_one():
    with hub.loading(DEFAULT_ENCODER) as folder:
        assert folder.name == REVISIONS[DEFAULT_ENCODER]
        assert cards._by_sentence_transformers(DEFAULT_ENCODER, folder)[2] == shared_encoder().card


def test_missing_weights_are_refused(carded):
    with pytest.raises(kenner.KennerError, match=r"lacks 2 of its weights, such as classifier"):
        PairClassifier(ENCODER)
    for name in (ENCODER, "carded"):
        weights = load_file(path := f"{name}/model.safetensors")
        kept = {key: own.clone() for key, own in weights.items() if "word_emb" not in key}
        Path(path).unlink()
        save_file(kept, path)
        with pytest.raises(kenner.KennerError, match="lacks 1 of its weights"):
            Encoder(name)


def test_weights_that_are_not_safetensors_are_never_opened(carded, monkeypatch):
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("unpickled"))
    Path("carded/2_Dense/model.safetensors").rename("carded/2_Dense/pytorch_model.bin")
    Path(ENCODER, "model.safetensors").rename(Path(ENCODER, "part.bin"))
    index = {"metadata": {}, "weight_map": {"any": "part.bin"}}
    Path(ENCODER, "model.safetensors.index.json").write_text(json.dumps(index))
    for name in ("carded", ENCODER):
        with pytest.raises(kenner.KennerError, match="not safetensors"):
            Encoder(name)
