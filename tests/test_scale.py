"""What large graphs need: searching in place of scoring, room, checkpoints, and many processes."""

import os
import socket
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
from safetensors.numpy import load_file

import kenner
from kenner.graph import index
from kenner.learn import stages
from kenner.methods.ensemble import fitting
from kenner.methods.ensemble.ranking.noise import draw_answers
from kenner.methods.ensemble.sources.base import Batch
from kenner.methods.ensemble.sources.embedding import source as embedding_source
from kenner.methods.ensemble.sources.embedding import trainer
from kenner.methods.ensemble.sources.embedding.source import Embedding
from kenner.methods.ensemble.sources.embedding.table import LocalTable
from kenner.methods.ensemble.sources.popularity import Popularity
from kenner.support import machine, sizes

QUERIES = np.array([[70, 2], [71, 6], [45, 7], [100, 4]], np.int32)


@pytest.fixture(scope="module")
def large_file(kept, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sizes, "_LARGE", 100)
        kenner.fit(kept).save(path := tmp_path_factory.mktemp("large") / "m.kenner")
    return path


@pytest.fixture
def large(large_file, monkeypatch):
    monkeypatch.setattr(sizes, "_LARGE", 100)
    monkeypatch.setattr(embedding_source, "LISTED", 60)
    return kenner.load(large_file)


def test_a_searched_model_is_about_as_good_and_serves_every_verb(large, model, hidden):
    assert large.method.evidence.warm.listed
    assert large.evaluate(hidden).mrr > model.evaluate(hidden).mrr - 0.08
    assert large.predict("p7", "likes", among=["book3", "city1"], why=True).height == 2
    assert set(large.suggest(top=10).select("head", "relation", "tail").rows()) & set(hidden)
    large.update([("new", "member_of", "team3")], retract=[("p7", "works_in", "city7")])
    assert large.predict("new", "works_in")["entity"][0] == "city3"
    assert large.predict("p7", "works_in")["entity"][0] == "city7"


def test_a_searched_row_sums_to_one_and_ignores_its_batch(large):
    together = large.method.rank(QUERIES, None)
    np.testing.assert_allclose(np.exp(together).sum(axis=1), 1, atol=1e-4)
    assert np.array_equal(together, np.vstack([large.method.rank(q[None], None) for q in QUERIES]))


def test_a_shortlist_gives_the_features_of_full_rows(large, monkeypatch):
    graph, vectors = large.graph, large.method.evidence.vectors
    batch = Batch(QUERIES, graph.settled(QUERIES))
    pairs = large.method.evidence.warm.examine(QUERIES).candidates()
    listed = [Embedding(vectors, graph.index).score(batch), Popularity(graph.index).score(batch)]
    monkeypatch.setattr(sizes, "_LARGE", 10**6)
    plain = Embedding(replace(vectors, cells=None), graph.index), Popularity(graph.index)
    for short, whole in zip(listed, (own.score(batch) for own in plain), strict=True):
        real = pairs.entity >= 0
        fast, full = (own.features(pairs)[real] for own in (short, whole))
        np.testing.assert_allclose(fast[:, [0, 1, 3, 4]], full[:, [0, 1, 3, 4]], atol=0.05)


def test_answers_are_drawn_from_a_list_at_the_rates_that_are_claimed(large):
    found = large.method.evidence.warm.examine(QUERIES[:1])
    (answers,), (chances,) = draw_answers(found, np.empty(0), 200_000, np.random.default_rng(0))
    np.testing.assert_allclose(chances, np.bincount(answers)[answers] / 200_000, atol=0.004)


def test_a_large_model_brings_its_index_and_checks_it(large_file, monkeypatch):
    graph = kenner.load(large_file).graph
    built = graph.index_of(graph.facts)
    with pytest.raises(ValueError, match="index"):
        graph.with_index(built._replace(target=built.target - 1))
    monkeypatch.setattr(index, "build_index", None)
    assert all(map(np.array_equal, kenner.load(large_file).graph.index, built))


def test_a_fit_without_room_is_refused_with_the_setting_that_has(kept, monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda: (0, 4 * 10**8))
    with pytest.raises(kenner.KennerError, match=r"0\.4 GB is free.*--set dimensions=\d+") as error:
        kenner.fit(kept[:200], settings={"dimensions": 10_000})
    advised = int(str(error.value).rpartition("=")[2].strip("."))
    assert 256 < advised < 10_000
    monkeypatch.setattr(machine, "memory", lambda: (0, 10**6))
    with pytest.raises(kenner.KennerError, match="more memory"):
        kenner.fit(kept[:200])


def test_room_is_checked_for_a_continuation_and_shared_among_processes(model, kept, monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda: (0, 10**9))
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "10")
    with pytest.raises(kenner.KennerError, match=r"0\.1 GB is free"):
        kenner.fit(kept[:5], start=model)


def test_a_checkpoint_cut_short_by_one_budget_is_refused_under_another(kept, tmp_path):
    kenner.fit(kept, minutes=1e-4, checkpoint=tmp_path)
    with pytest.raises(kenner.KennerError, match="--minutes"):
        kenner.fit(kept, minutes=10, checkpoint=tmp_path)


def test_a_part_that_the_other_processes_lack_is_dropped(tmp_path, monkeypatch):
    own = stages.Stages(tmp_path)
    own.keep(16, {"rows": np.ones(1)})
    (path,) = tmp_path.iterdir()
    path.with_name(path.name.replace("16", "32")).write_bytes(path.read_bytes())
    monkeypatch.setattr(type(stages.process_group()), "all_reduce_min", lambda *_: 16)
    assert own.kept()[0] == 16
    assert list(tmp_path.iterdir()) == [path]


def test_a_long_fit_says_what_it_will_take(kept, monkeypatch, caplog):
    monkeypatch.setattr(fitting, "_build_folds", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        kenner.fit(kept, settings={"epochs": 10**6, "n3-weight": 0.1})
    assert "min and" in caplog.text
    assert "--checkpoint" in caplog.text


def same_arrays(one, other):
    one, other = load_file(one), load_file(other)
    return one.keys() == other.keys() and all(np.array_equal(one[n], other[n]) for n in one)


def test_a_fit_stopped_again_and_again_ends_in_the_same_model(kept, hidden, tmp_path, monkeypatch):
    how = {"valid": hidden, "settings": {"dimensions": 8, "n3_weight": 0.05}}
    steps, step = [], LocalTable.step

    def fragile(*arguments):
        steps.append(None)
        if stopping and len(steps) % 450 == 0:
            raise KeyboardInterrupt
        step(*arguments)

    monkeypatch.setattr(LocalTable, "step", fragile)
    monkeypatch.setattr(trainer, "_SAVED_EVERY", 0.0)
    monkeypatch.setattr(trainer, "_SAVING_SHARE", 1e9)
    stopping, resumed = False, None
    (whole := kenner.fit(kept[:150], **how)).save(tmp_path / "whole")
    needed, stopping = len(steps), True
    steps.clear()
    for _ in range(30):
        try:
            resumed = kenner.fit(kept[:150], checkpoint=tmp_path / "stages", **how)
            break
        except KeyboardInterrupt:
            continue
    assert 900 < needed < len(steps) < 1.1 * needed
    resumed.save(tmp_path / "resumed")
    assert same_arrays(tmp_path / "whole", tmp_path / "resumed")
    assert resumed.method.state().settings == whole.method.state().settings
    with pytest.raises(kenner.KennerError, match="other facts"):
        kenner.fit(kept[:151], checkpoint=tmp_path / "stages", **how)
    with pytest.raises(kenner.KennerError, match="must be a folder"):
        kenner.fit(kept[:150], checkpoint=tmp_path / "whole")


@pytest.mark.slow
def test_a_device_writes_an_ordinary_model(kept, hidden, tmp_path):
    how = {"valid": kept[900:], "settings": {"dimensions": 16, "batch": 200, "epochs": 10}}
    kenner.fit(kept[:900], device="cpu:0", **how).save(tmp_path / "m")
    assert kenner.load(tmp_path / "m").evaluate(hidden).mrr > 0.4
    with pytest.raises(kenner.KennerError, match="cannot be used"):
        kenner.fit(kept, device="nonsense")


@pytest.mark.slow
def test_three_processes_survive_a_killed_worker_and_agree_with_one(tsv, kept, hidden, tmp_path):
    settings = {"dimensions": 16, "batch": 500, "epochs": 8, "n3_weight": 0.05}
    alone = kenner.fit(kept, settings=settings)  # first, so that the workers need not compile
    launch = "-m torch.distributed.run --nproc-per-node 3 --master-addr 127.0.0.1 --max-restarts 1"
    fit = f"-m kenner fit {tsv('facts.tsv', kept).name} -o m.kenner --checkpoint stages"
    flags = [f"--set={name}={value}" for name, value in settings.items()]
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = f"--master-port={free.getsockname()[1]}"
    launcher = psutil.Popen(
        [sys.executable, *launch.split(), port, *fit.split(), *flags],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    try:
        while launcher.poll() is None and not list(tmp_path.glob("stages/*round1-evidence*")):
            time.sleep(0.05)
        launcher.children()[-1].kill()
        said = launcher.communicate(timeout=300)[0]
    finally:
        if launcher.poll() is None:
            launcher.terminate()
    assert launcher.returncode == 0, said
    assert said.count("Going on from the checkpoint") == said.count("Learned m.kenner") == 1

    shared = kenner.load(tmp_path / "m.kenner")
    one, three = (own.method.evidence.vectors.rows(slice(None)) for own in (alone, shared))
    assert np.corrcoef(one.ravel(), three.ravel())[0, 1] > 0.99
    assert shared.rules().equals(alone.rules())
    assert shared.evaluate(hidden).mrr == pytest.approx(alone.evaluate(hidden).mrr, abs=0.04)
    (part,) = tmp_path.glob("stages/*all-part2*")
    assert len(load_file(part)["vectors"]) == (len(alone.graph.entities) + 10) // 3


def test_a_distributed_fit_needs_its_launcher(kept):
    with pytest.raises(kenner.KennerError, match="torchrun"):
        kenner.fit(kept, distributed=True)
