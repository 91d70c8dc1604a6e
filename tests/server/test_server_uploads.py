"""The Data page reads any format, and nothing but the files that were uploaded."""

import io
import sqlite3
import zipfile
from contextlib import closing

import pytest

FACTS = "head,relation,tail\nJosé,knows,Zoë\nZoë,knows,Ann\n"


@pytest.fixture
def inspect(api_for, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    api = api_for(None)

    def run(files, **options):
        upload = api.post("/api/uploads", files=[("files", one) for one in files.items()]).json()
        return api.post("/api/inspect", json={"upload": upload["id"], "options": options})

    return run


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def test_the_encoding_and_the_direction_can_be_set(inspect):
    found = inspect({"a.csv": FACTS.encode("mac-roman")}, encoding="mac-roman", undirected=True)
    assert {("José", "knows", "Zoë"), ("Zoë", "knows", "José")} < {
        *map(tuple, found.json()["examples"])
    }
    assert inspect({"a.csv": FACTS}, encoding="no such").status_code == 400


def test_an_archive_and_a_database_are_read(inspect, tmp_path):
    assert inspect({"a.zip": zipped({"a.csv": FACTS})}).json()["summary"]["facts"] == 2
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as database:
        database.executescript(
            "CREATE TABLE town (id INTEGER PRIMARY KEY, name); INSERT INTO town VALUES (1, 'York');"
            "CREATE TABLE shop (id INTEGER PRIMARY KEY, name, town REFERENCES town);"
            "INSERT INTO shop VALUES (1, 'Hobbs', 1)"
        )
    assert inspect({"shop.db": path.read_bytes()}).json()["examples"][0][::2] == ["Hobbs", "York"]


def test_no_request_reads_a_file_beside_the_uploads(inspect, tmp_path):
    (private := tmp_path / "private.csv").write_text("from,to\nhidden,away\n")
    assert inspect({"a.csv": FACTS}, mapping=str(private)).status_code == 422
    exported = {
        "schema.cypher": "CREATE NODE TABLE `P` (`name` STRING, PRIMARY KEY(`name`));\n"
        "CREATE REL TABLE `r` (FROM `P` TO `P`, MANY_MANY);\n",
        "copy.cypher": f'COPY `P` FROM "{private}" (header=true);\n'
        f'COPY `r` FROM "{private}" (header=true);\n',
    }
    for files in (exported, {"db.zip": zipped(exported)}, {str(private): ""}):
        reply = inspect(files)
        assert reply.status_code == 200
        assert "hidden" not in reply.text
