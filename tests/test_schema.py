from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

from kenner import KennerError
from kenner.io import store
from kenner.io.schema import Array, Arrays, As, Maybe, Record, Settings, Table, Via
from kenner.support.settings import Count


@dataclass(frozen=True)
class Knobs:
    epochs: Count = 3


TABLE = {"codes": Array(np.int8, ("rows", 2)), "owner": Array(np.int32, ("rows",), "entities")}
THING = Record(
    dict,
    {
        "old_name": As("new_name", float),
        "pairs": {str: [(int, str)]},
        "tags": Via([str], frozenset, sorted),
        "settings": Settings(Knobs),
        "added_later": Maybe(int, 1),
        "table": Maybe(Record(dict, TABLE)),
        "names": Table({"id": pl.String}),
        "network": Arrays(),
    },
)


@pytest.fixture
def thing():
    return {
        "new_name": np.float32(0.5),
        "pairs": {"a": [(1, "x")]},
        "tags": frozenset("ba"),
        "settings": Knobs(7),
        "added_later": 2,
        "table": {"codes": np.ones((3, 2), np.int8), "owner": np.arange(3, dtype=np.int32)},
        "names": pl.DataFrame({"id": ["p"]}),
        "network": {"layer.bias": np.zeros(1)},
    }


def test_the_schema_alone_names_what_is_stored(thing):
    contents, arrays = THING.dump(thing)
    assert contents == {
        "old_name": 0.5,
        "pairs": {"a": [[1, "x"]]},
        "tags": ["a", "b"],
        "settings": {"epochs": 7},
        "added_later": 2,
    }
    assert set(arrays) == {"table.codes", "table.owner", "names", "network.layer.bias"}


def test_everything_comes_back_from_a_file(thing, tmp_path):
    store.LINKER.save(path := tmp_path / "file", THING, thing)
    again = store.LINKER.load(path, THING, entities=3)
    assert again.pop("names").equals(thing.pop("names"))
    np.testing.assert_equal(again, thing)
    assert store.LINKER.holds(path) and not store.WRITER.holds(path)
    with pytest.raises(KennerError, match=r"not a kenner writer.*fit-writer"):
        store.WRITER.load(path, THING)


def test_what_is_optional_may_be_missing_and_unknown_keys_are_passed_over(thing):
    contents, arrays = THING.dump(thing | {"table": None})
    del contents["added_later"]
    again = THING.load(contents | {"from_the_future": 1}, arrays)
    assert (again["table"], again["added_later"]) == (None, 1)


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"old_name": "0.5"}, "old_name is of the wrong kind"),
        ({"pairs": {"a": [[1]]}}, "pairs is of the wrong kind"),
        ({"settings": {"epochs": 0}}, "epochs cannot be"),
        ({"table.codes": np.ones((3, 2), np.int32)}, "table.codes cannot be int32"),
        ({"table.codes": np.ones(3, np.int8)}, "table.codes cannot be"),
        ({"table.owner": np.zeros(2, np.int32)}, "table.owner cannot be"),
        ({"table.owner": np.array([0, 1, 3], np.int32)}, "out of range"),
        ({"table.owner": np.array([0, 1, -1], np.int32)}, "out of range"),
        ({"names": np.zeros(20, np.uint8)}, "parquet"),
    ],
)
def test_what_does_not_fit_is_laid_to_the_file(thing, tmp_path, changed, cause):
    contents, arrays = THING.dump(thing)
    (arrays if changed.keys() <= arrays.keys() else contents).update(changed)
    store.LINKER.write(path := tmp_path / "file", contents, arrays)
    with pytest.raises(KennerError, match=f"file is damaged: .*{cause}.*fit-linker"):
        store.LINKER.load(path, THING, entities=3)
