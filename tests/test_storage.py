import json
import lzma
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import kenner
from kenner.io import store


def test_a_new_process_gives_the_same_answers(cases, tmp_path):
    model = kenner.fit(cases / "save-and-reload.tsv")
    model.save(tmp_path / "m.kenner")
    question = [
        "predict",
        "m.kenner",
        "--head",
        "w5",
        "--relation",
        "works_at",
        "--top",
        "99",
        "--json",
    ]
    output = subprocess.check_output([sys.executable, "-m", "kenner", *question], cwd=tmp_path)
    assert json.loads(output)["answers"] == model.predict("w5", "works_at", top=99).to_dicts()


def test_everything_survives_saving(model, hidden, kept, tmp_path):
    model.update([("new", "likes", "book1")], retract=kept[40:42], false=hidden[:2])
    model.save(tmp_path / "m.kenner")
    again = kenner.load(tmp_path / "m.kenner")
    assert again.report == model.report
    assert again.score(hidden + kept[40:42]).equals(model.score(hidden + kept[40:42]))
    assert again.predict("new", "speaks", why=True).equals(model.predict("new", "speaks", why=True))
    assert again.suggest().equals(model.suggest())


def flip(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:5],
        lambda data: data[: len(data) // 2],
        lambda data: data[:-1],
        lambda data: flip(data, len(data) - 100),
        lambda data: flip(data, data.index(b"leaf_value=") + 14),
        lambda data: b"head,relation,tail\na,b,c\n",
    ],
)
def test_a_damaged_file_is_named_with_a_remedy(model_file, tmp_path, damage):
    path = tmp_path / "bad.kenner"
    path.write_bytes(damage(model_file.read_bytes()))
    with pytest.raises(kenner.KennerError, match=r"bad\.kenner.*(damaged|cut off).*kenner fit"):
        kenner.load(path)


def rewrite(source, target, metadata=None, arrays=None):
    with safe_open(source, "np") as file:
        own = file.metadata()
    tensors = load_file(source) | (arrays or {})
    save_file(
        tensors,
        target,
        own | {"crc32": store.checksum(own["contents"], tensors)} | (metadata or {}),
    )
    return target


@pytest.mark.slow
def test_format_1_goes_on_learning(kept, hidden, tmp_path):
    """It has no path networks, no EASE and no perceptrons."""
    packed = Path(__file__).parent / "released" / "files" / "default-1.kenner.xz"
    (path := tmp_path / "m.kenner").write_bytes(lzma.decompress(packed.read_bytes()))
    assert kenner.fit(kept, start=path).evaluate(hidden).mrr > 0.4


def test_format_2_keeps_the_samples_that_it_learned_from(model_file, kept, tmp_path):
    """It has no `detail`."""
    with safe_open(model_file, "np") as file:
        metadata, arrays = file.metadata(), load_file(model_file)
    assert arrays.pop("method.detail") > 1
    metadata |= {"kenner_format": "2", "crc32": store.checksum(metadata["contents"], arrays)}
    save_file(arrays, path := tmp_path / "m.kenner", metadata)
    for model in (kenner.load(path), kenner.fit(kept[:5], start=path)):
        assert model.method.evidence.sample_factor == 1
        assert model.predict("p7", "likes")["probability"].sum() > 0


def test_a_newer_format_asks_for_an_upgrade(model_file, tmp_path):
    with pytest.raises(kenner.KennerError, match=r"format 99.*Upgrade"):
        kenner.load(rewrite(model_file, tmp_path / "m", {"kenner_format": "99"}))


@pytest.mark.parametrize(
    "arrays",
    [
        {"graph.facts": np.array([[0, 0, 10**6]], np.int32)},
        {"method.vectors.scale": np.ones(3, np.float32)},
        {"method.rules.head": np.array([10**6], np.int32)},
        {"method.flows.size": np.array([10**6], np.int32)},
        {"method.detail": np.array([10**6], np.int32)},
        {"method.kin.entity": np.array([10**6], np.int32)},
    ],
)
def test_numbers_out_of_range_never_reach_a_kernel(model_file, tmp_path, arrays):
    with pytest.raises(kenner.KennerError, match="damaged"):
        kenner.load(rewrite(model_file, tmp_path / "m", arrays=arrays))


def test_other_files_are_told_apart(tmp_path):
    save_file({"weights": np.zeros(3, np.float16)}, tmp_path / "other")
    for name, message in (
        ("other", "not a kenner model"),
        ("none", "cannot open"),
        ("", "cannot open"),
    ):
        with pytest.raises(kenner.KennerError, match=message):
            kenner.load(tmp_path / name)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and links")
def test_saving_keeps_a_private_file_private_and_a_link_a_link(model, tmp_path):
    path, link = tmp_path / "m.kenner", tmp_path / "latest"
    path.touch(mode=0o600)
    link.symlink_to(path)
    model.save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert kenner.load(path).report == model.report
