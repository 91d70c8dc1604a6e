import pytest

from kenner.io.readers import read, read_facts, read_tables
from kenner.support.errors import InputError

UNREADABLE = b"\xff\x00"  # opening it would raise


def test_folder_of_splits(write, tmp_path):
    write("train.tsv.gz", "a\tr\tb\n")
    write("Dev.csv", "b,r,c\n")
    write("entities.tsv", "id\tlabel\ttypes\na\tAlder\tQ1\n")
    write("relations.tsv", "id\tlabel\nr\tshades\n")
    write("types.tsv", "id\tlabel\nQ1\ttree\n")
    unread = ["ind/train.tsv", "open_world.tsv", "other.tsv", "test.tsv", "valid_negatives.tsv"]
    for name in unread:
        write(name, UNREADABLE)
    graph = read(tmp_path)
    assert graph.name(graph.facts, labels=True).rows() == [("Alder", "shades", "b")]
    assert graph.name(graph.valid).rows() == [("b", "r", "c")]
    assert graph.members("tree").tolist() == [0]
    assert graph.notices[0].endswith("not read: ind/, " + ", ".join(unread[1:]) + ".")


def test_any_other_folder_is_read_whole(write, tmp_path):
    write("train_stations.csv", "a,r,b\n")
    write("relations.csv", "from,type,to\nb,r,c\n")
    for name in ["test.csv", "kg_test.txt", "README.txt", ".hidden.csv", "~$book.xlsx", "a.pkl"]:
        write(name, UNREADABLE)
    assert read_tables(tmp_path).facts.rows() == [("a", "r", "b"), ("b", "r", "c")]


def test_splits_with_a_prefix(write, tmp_path):
    for split in ["train", "valid", "test"]:
        write(f"kg-{split}.txt", f"a r {split}\n")
    tables = read_tables(tmp_path)
    assert (tables.facts["tail"].item(), tables.valid["tail"].item()) == ("train", "valid")
    assert read_facts(tmp_path, split="test").facts["tail"].item() == "test"


def test_valid_source():
    tables = read_tables([("a", "r", "b")], valid=[("b", "r", "c")])
    assert tables.valid.rows() == [("b", "r", "c")]


def test_folder_without_facts(write, tmp_path):
    write("notes.md", "hello")
    with pytest.raises(InputError, match=r"(?s)holds no facts.*not read: notes.md"):
        read(tmp_path)
    with pytest.raises(InputError, match="has no test file"):
        read_facts(tmp_path, split="test")
    assert read_tables(need_facts=False).facts.is_empty()
