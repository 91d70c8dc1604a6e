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


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("report.pdf", b"%PDF-1.7\n1 0 obj\n", "report.pdf is a PDF document"),
        ("facts.csv", b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n", "facts.csv is a PDF document"),
        ("chart.png", b"\x89PNG\r\n\x1a\n\0\0", "chart.png is an image"),
        ("old.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old.xls is an old Office file"),
        ("notes.docx", zipped({"word/document.xml": ""}), "an Office document"),
        ("graph.pkl", b"\x80\x04\x95\0", "a Python pickle"),
        ("dump.sql", b"CREATE TABLE a (b, c, d);", "as a SQLite file"),
    ],
)
def test_a_file_of_another_kind_is_called_what_it_is(inspect, name, content, cause):
    assert cause in inspect({name: content}).json()["error"]


def test_a_cut_off_model_is_called_that(inspect, model_file):
    whole = model_file.read_bytes()
    for length in (50, len(whole) // 2, len(whole) - 1):
        error = inspect({"my.kenner": whole[:length]}).json()["error"]
        assert error.startswith("my.kenner is a saved model that is cut off")


def test_a_file_that_is_left_out_for_its_name_says_so(inspect):
    assert inspect({"my test facts.csv": FACTS}).json()["summary"]["facts"] == 2
    found = inspect({"my test facts.csv": FACTS, "labels.csv": "id,label\nAnn,Anna\n"}).json()
    assert 'my test facts.csv: a file with "test" in its name' in found["error"]


def test_tables_that_were_not_seen_to_be_related_can_be_mapped(api_for, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    api = api_for(None)
    tables = {
        "town.csv": "id,name\n1,York\n2,Bath\n",
        "shop.csv": "id,name,wo,password\n7,Hobbs,1,hunter2\n8,Lush,2,swordfish\n",
    }
    for files in (tables, {"all.zip": zipped(tables)}):
        upload = api.post("/api/uploads", files=[("files", one) for one in files.items()]).json()
        reply = api.post("/api/tables", json={"upload": upload["id"]})
        assert "Hobbs" in reply.text and "hunter2" not in reply.text
        mapping = {table["name"]: table["mapping"] for table in reply.json()}
        mapping["shop"] = {
            "key": ["id"],
            "label": ["name"],
            "references": [{"columns": ["wo"], "table": "town", "to": ["id"]}],
        }
        asked = {"upload": upload["id"], "options": {"mapping": mapping}}
        assert ["Hobbs", "wo", "York"] in api.json("/api/inspect", asked)["examples"]
        assert api.json(f"/api/uploads/{upload['id']}")["options"] == asked["options"]
    mapping["shop"]["key"] = 7
    assert 'write it as key = ["name"' in api.json("/api/inspect", asked)["error"]


def test_a_mapping_reads_only_the_uploaded_tables(inspect, tmp_path):
    (private := tmp_path / "private.csv").write_text("id,town\nhidden,away\n")
    for name in (str(private), "../../private", "private"):
        mapping = {name: {"key": ["id"], "categories": {"town": "town"}}}
        reply = inspect({"a.csv": FACTS}, mapping=mapping)
        assert "hidden" not in reply.text and "the mapping is for" in reply.json()["error"]
