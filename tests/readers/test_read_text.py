"""Encodings, packed files, and text as spreadsheets save it."""

import bz2
import io
import lzma
import zipfile

import pytest

from kenner.io.readers import ReadOptions, read_facts
from kenner.io.readers.content import read_bytes, zip_members
from kenner.support.errors import InputError

TEXT = "head,relation,tail\r\nJosé,lives_in,São Paulo\r\nZoë,lives_in,Köln\r\n"
FACTS = [("José", "lives_in", "São Paulo"), ("Zoë", "lives_in", "Köln")]


def zipped(**members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_read_and_named(write, encoding):
    tables = read_facts(write("f.csv", TEXT.encode(encoding)))
    assert tables.facts.rows() == FACTS
    assert f"read as {encoding}" in tables.notices[0]


@pytest.mark.parametrize("name", ["Søren", "O’Neil", "£5 – €6"])  # noqa: RUF001
def test_one_windows_character_among_many_rows(write, name):
    rows = "".join(f"Oak{n}ton,borders,Elm{n}ton\n" for n in range(200)) + f"{name},lives_in,Århus"
    assert read_facts(write("f.csv", rows.encode("cp1252"))).facts["head"][-1] == name


def test_a_late_accent_is_utf8(write):
    tables = read_facts(write("f.csv", "a+AOk-,r,b\n" * 30_000 + "José,r,b"))
    assert (tables.facts["head"][[0, -1]].to_list(), tables.notices) == (["a+AOk-", "José"], [])


def test_the_given_encoding_counts(write):
    path = write("f.csv", TEXT.encode("cp850"))
    assert read_facts(path, ReadOptions(encoding="cp850")).facts.rows() == FACTS
    with pytest.raises(InputError, match="line 2: this is not utf-8"):
        read_facts(path, ReadOptions(encoding="utf-8"))
    with pytest.raises(InputError, match="--encoding 'zip' is not known"):
        ReadOptions(encoding="zip")


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress])
def test_packed_files(write, pack):
    packed = pack(TEXT.encode())
    assert read_bytes(write("f", packed)) == TEXT.encode()
    with pytest.raises(InputError, match="cut off"):
        read_bytes(write("f", packed[:-9]))
    with pytest.raises(InputError, match="more than 200 times"):
        read_bytes(write("f", pack(b"a" * 2**20) * 70))


def test_zip_members():
    data = zipped(**{"a/f.csv": TEXT, "__MACOSX/a/._f.csv": "x", "a/": ""})
    assert zip_members(data, "f.zip") == {"a/f.csv": TEXT.encode()}
    with pytest.raises(InputError, match="cut off"):
        zip_members(data[:-30], "f.zip")


def test_tab_delimited_text_as_excel_quotes_it(write):
    path = write("f.txt", '"Smith, John"\tknows\t"The ""Rock"""\r\nAnn\tknows\tBen\r\n')
    assert read_facts(path).facts.row(0) == ("Smith, John", "knows", 'The "Rock"')
    assert read_facts(path, ReadOptions(format="tsv")).facts["head"][0] == '"Smith, John"'


def test_guarding_apostrophes_are_removed(write):
    facts = read_facts(write("f.csv", "head,relation,tail\n'=x,r,'-1\n''+y,r,'s-Hage")).facts
    assert facts.rows() == [("=x", "r", "-1"), ("'+y", "r", "'s-Hage")]
