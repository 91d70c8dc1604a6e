"""Every file that a release wrote opens and answers as it did. See released/README.md."""

import json
import lzma
import os
import sqlite3
from contextlib import closing
from functools import cache
from io import BytesIO
from operator import itemgetter
from pathlib import Path

import polars as pl
import pytest
from released import cases
from released.cases import BY_FORMAT, CASES
from released.stand_ins import scratch_folder
from safetensors import safe_open

import kenner
from kenner.curation import decisions

MODELS = [name for name in BY_FORMAT[3] if name.endswith(".kenner")]
# The other kinds have no public way to be opened and saved, so they are fitted again, briefly.
REFITTED = {
    "default.linker": {},
    "genre.linker": {"settings": {"steps": 1}},
    "names.trie": {},
    "company.extractor": {"steps": 1},
    "company.phrasebook": {},
    "documents.index": {},
    "documents.tuning": {"passes": 1},
    "graphwriter.writer": {"steps": 1},
    "seq2seq.writer": {"steps": 1},
    "ltl.safetensors": {"count": 100, "epochs": 1},
}


@pytest.fixture(scope="module", autouse=True)
def unpacked():
    with scratch_folder():
        cases.unpack()
        yield


@cache
def answers(name):
    """(question, the recorded rows, today's rows). A recorded ranking ends before any near tie."""
    recorded = json.loads((cases.FILES / f"{name}.json").read_text())
    found = CASES[name].ask(name)
    return [
        (question, rows, found[question][: len(rows) if question.startswith("predict") else None])
        for question, rows in recorded.items()
    ]


def near(value):
    """Another processor rounds differently."""
    return pytest.approx(value, rel=1e-3, abs=1e-4) if isinstance(value, float) else value


def test_every_released_file_is_asked():
    assert {path.stem for path in cases.FILES.iterdir()} == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_a_released_file_gives_the_same_answers_in_the_same_order(name):
    assert answers(name)
    for question, recorded, found in answers(name):
        # A reading's confidence allows today for "the graph cannot answer this", and an
        # extracted fact is checked by an entailment model.
        changed = ["probability", "text_probability"]
        changed += ["confidence"] * name.endswith(".phrasebook")
        keys = [key for key in recorded[0] if key not in changed]
        expected = [{key: near(row[key]) for key in keys} for row in recorded]
        if question == "queue":  # the same facts, ordered by what is believed of them today
            assert found == sorted(found, key=lambda row: -row["probability"])
            expected, found = (sorted(own, key=itemgetter(*keys)) for own in (expected, found))
        assert [{key: row[key] for key in keys} for row in found] == expected, question


def test_a_released_phrasebook_is_still_sure_of_what_it_learned():
    assert min(found[0]["confidence"] for *_, found in answers("company.phrasebook")) > 0.9


def has_probabilities(name):
    return '"probability"' in (cases.FILES / f"{name}.json").read_text()


@pytest.mark.parametrize("name", [name for name in CASES if has_probabilities(name)])
def test_a_released_file_gives_the_same_shares(name):
    """What a released model gave as `predict`'s probability is its `share` today."""
    for question, recorded, found in answers(name):
        key = "share" if question.startswith("predict") else "probability"
        of_a_model = name.endswith((".kenner", ".phrasebook")) or question in ("queue", "extract")
        if key == "share" or not of_a_model:
            expected = [near(row.get("probability")) for row in recorded]
            assert [row.get(key) for row in found] == expected, question
        assert all(0 <= (row.get("probability") or 0) <= 1 for row in found), question


def key_paths(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield (own := f"{path}.{Path(key).name}")  # an index has its files' paths as keys
            yield from key_paths(inner, own)
    elif isinstance(value, list):
        for inner in value:
            yield from key_paths(inner, f"{path}[]")


def layout(path):
    """The names of a file's arrays with their types, of its tables' columns, and of its keys."""
    found = set()
    with safe_open(path, "np") as file:
        for key, text in file.metadata().items():
            found.add(f"{key} = {text}" if key.startswith("kenner") else key)
            if text.startswith("{"):
                found.update(key_paths(json.loads(text), key))
        for name in file.keys():  # noqa: SIM118
            array = file.get_tensor(name)
            found.add(f"{name}: {array.dtype}, {array.ndim} axes")
            if (data := array.tobytes()).startswith(b"PAR1"):
                schema = pl.read_parquet_schema(BytesIO(data))
                found.update(f"{name}.{column}: {kind}" for column, kind in schema.items())
    return found


@pytest.mark.parametrize("name", MODELS)
def test_a_model_that_is_saved_again_keeps_every_released_key(name):
    kenner.load(name).save(again := f"again-{name}")
    assert layout(name) - layout(again) == {"kenner_format = 3"}


@pytest.mark.parametrize("name", [*BY_FORMAT[1], *BY_FORMAT[2]])
def test_an_older_model_that_is_saved_again_answers_alike(name):
    kenner.load(name).save(again := f"again-{name}")
    assert CASES[name].ask(again) == CASES[name].ask(name)


@pytest.mark.parametrize("name", REFITTED)
def test_a_file_that_is_made_today_has_the_released_layout(name):
    CASES[name].write(again := f"again-{name}", **REFITTED[name])
    assert layout(again) >= layout(name)


def test_a_store_of_decisions_that_is_made_today_has_the_released_layout():
    def schema(path):
        with closing(sqlite3.connect(path)) as store:
            columns = (
                "SELECT m.name, c.name, c.type FROM sqlite_master m, pragma_table_info(m.name) c"
            )
            return {*store.execute(columns), *store.execute("PRAGMA application_id")}

    with cases.api_of("again.sqlite") as call:
        fact = {"head": "Ada Ash", "relation": "works_in", "tail": "Canyon"}
        call("decisions", fact | {"verdict": "rejected"})
    assert schema("again.sqlite") >= schema("decisions.sqlite")


def test_a_released_store_of_decisions_takes_new_ones_and_keeps_its_own(tmp_path):
    path = tmp_path / "decisions.sqlite"
    path.write_bytes(released := lzma.decompress((cases.FILES / f"{path.name}.xz").read_bytes()))
    with closing(decisions.Decisions(path)) as store:
        before = store.standing()
        assert path.read_bytes() == released
        (made,) = store.record(
            [decisions.Entry(decisions.key(before[0]), "rejected", None, "suggest")]
        )
        assert store.standing() == [made, *before[1:]]
        store.undo(made["batch"])
        assert store.standing() == before
        store.undo(before[1]["id"])  # which had reversed an earlier one
        assert [row["id"] for row in store.standing()] == [4, 2, 1]


def test_a_released_trie_is_used_and_not_built_again():
    trie = Path("unchanged.trie")
    trie.write_bytes(lzma.decompress((cases.FILES / "names.trie.xz").read_bytes()))
    os.utime(trie, (0, 0))
    cases.ask_trie(trie)
    assert trie.stat().st_mtime == 0
