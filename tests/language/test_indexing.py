"""Reading a folder into an index, and keeping the index up to date."""

import io
import json
import math
import os
from dataclasses import replace

import docx
import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import kenner
from kenner.encoders.text import Encoder
from kenner.io import store
from kenner.language.indexing import building, files
from kenner.language.indexing.bm25 import BM25Index, stems_of
from kenner.language.indexing.chunks import PASSAGE_LENGTH, Chunk, passages
from kenner.language.indexing.images import decode_image

STAFF = "Name,Team,Pay\nIda Holm,Sales,100\nOda Berg,Legal,200\n"
ROWS = [
    "Name is Ida Holm; Team is Sales; Pay is 100.",
    "Name is Oda Berg; Team is Legal; Pay is 200.",
]


def chunks_of(folder, name, content):
    (path := folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [Chunk(*row) for row in files.read_file(path).iter_rows()]


def pdf(*pages):
    from matplotlib import rc_context
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    with rc_context({"pdf.use14corefonts": True}), PdfPages(data := io.BytesIO()) as document:
        for text in pages:
            (figure := Figure()).text(0.1, 0.5, text, weight="medium")
            document.savefig(figure)
    return data.getvalue()


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "notes").mkdir()
    (made / "staff.csv").write_text(STAFF)
    (made / "ida.md").write_text("# Ida Holm (manager)\n\nIda Holm grew up in Bergen.\n")
    (made / "river.txt").write_text("The Cold Beck flows into the Wharfe.\n")
    return made


@pytest.mark.parametrize(
    "content",
    [
        STAFF,
        "\ufeff" + STAFF.replace("\n", "\r\n"),
        STAFF.replace(",", ";"),
        "sep=;\n" + STAFF.replace(",", ";"),
        "Staff list,,\n\n" + STAFF + ",,\n",
        STAFF.replace("\n", ",\n"),
        STAFF.replace("Oda", "Name,Team,Pay\nOda"),
    ],
)
def test_a_table_is_read_however_it_was_saved(tmp_path, content):
    assert [chunk.text for chunk in chunks_of(tmp_path, "staff.csv", content)] == ROWS


def test_every_visible_sheet_is_read(tmp_path):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        for name in ("North", "Secret", "South"):
            sheet = book.add_worksheet(name)
            for number, line in enumerate(STAFF.splitlines()):
                sheet.write_row(number + 1, 0, line.split(","))
            sheet.hidden = name == "Secret"
    chunks = chunks_of(tmp_path, "staff.xlsx", data.getvalue())
    assert [chunk.text for chunk in chunks] == ROWS * 2
    assert (chunks[3].heading, chunks[3].place) == ("staff, South", "sheet 'South', row 4")


def test_json_lines_hold_passages_tables_or_rows(tmp_path):
    objects = [
        {"title": "Wharfe", "text": "A river.", "length": "104 km"},
        {"title": "Pay", "header": ["Name", "Pay"], "rows": [["Ida", 100]]},
        {"first_name": "Oda", "teams": ["Legal", "Sales"]},
    ]
    chunks = chunks_of(tmp_path, "all.jsonl", "\n".join(map(json.dumps, objects)))
    assert [chunk.full_text for chunk in chunks] == [
        "Wharfe: A river. length: 104 km.",
        "Pay: Name is Ida; Pay is 100.",
        "all: first name is Oda; teams is Legal, Sales.",
    ]


def test_a_page_keeps_its_headings_and_tables_and_loses_its_scripts(tmp_path):
    page = """<meta charset="windows-1252"><title>Acme</title><nav>Home</nav><script>x()</script>
        <p>A caf\xe9 <b>chain</b>.<p>It is old.<h2>Shops</h2><ul><li>One</li><li>Two</li></ul>
        <table><tr><th>City<th>Shop<tr><td rowspan=2>Oslo<td>East<tr><td>West</table>"""
    assert {chunk.full_text for chunk in chunks_of(tmp_path, "a.html", page.encode("cp1252"))} == {
        "Acme: A café chain. It is old.",
        "Acme, Shops: One Two",
        "Acme, Shops: City is Oslo; Shop is East.",
        "Acme, Shops: City is Oslo; Shop is West.",
    }


def test_markdown_is_read_as_its_page(tmp_path):
    text = "---\nauthor: Ida\n---\n# Acme\n\nSee [the *shops*](x.md).\n\n"
    text += "| City | Shops |\n|--|--|\n| Oslo | 2 |\n"
    assert {
        chunk.full_text for chunk in chunks_of(tmp_path, "a.md", text.replace("\n", "\r\n"))
    } == {
        "Acme: author: Ida",
        "Acme: See the shops.",
        "Acme: City is Oslo; Shops is 2.",
    }


def test_a_word_document_keeps_its_headings_lists_and_tables(tmp_path):
    def table(*rows):
        made = document.add_table(len(rows), len(rows[0]))
        for row, texts in zip(made.rows, rows, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text

    document = docx.Document()
    document.add_heading("Summary", 1)
    table(("Budget:", "5,000"), ("Owner:", "Ida <b>Holm</b>"))
    document.add_heading("Heron", 1)
    document.add_heading("Sales", 2)
    document.add_paragraph("They rose.", "List Bullet")
    table(("City", "Shops", "Staff"), ("Oslo", "2", "9"))
    document.save(content := io.BytesIO())
    assert {chunk.full_text for chunk in chunks_of(tmp_path, "plan.docx", content.getvalue())} == {
        "plan, Summary: Budget: 5,000. Owner: Ida <b>Holm</b>.",
        "plan, Heron, Sales: They rose.",
        "plan, Heron, Sales: City is Oslo; Shops is 2; Staff is 9.",
    }
    with pytest.raises(kenner.KennerError, match="damaged"):
        chunks_of(tmp_path, "cut.docx", content.getvalue()[:-100])


def test_a_pdf_gives_its_pages(tmp_path):
    chunks = chunks_of(tmp_path, "annual_report.pdf", pdf("Sales rose.", "", "Costs fell."))
    assert [(u.full_text, u.place) for u in chunks] == [
        ("annual report: Sales rose.", "page 1"),
        ("annual report: Costs fell.", "page 3"),
    ]


def test_an_image_is_kept_small_upright_and_on_white(tmp_path):
    image, turned = Image.new("RGBA", (1000, 500), (0, 0, 0, 0)), Image.Exif()
    turned[0x0112] = 6
    image.save(data := io.BytesIO(), "PNG", exif=turned)
    copy = decode_image(chunks_of(tmp_path, "Blank.PNG", data.getvalue())[0].pixels)
    assert (copy.size, copy.getpixel((9, 9))) == ((192, 384), (255, 255, 255))


@given(st.lists(st.tuples(st.text("ab. \n", max_size=12), st.integers(1, 400)), max_size=5))
def test_passages_lose_no_letter_and_stay_short(parts):
    paragraphs = [text * times for text, times in parts]
    texts = [chunk.text for chunk in passages(paragraphs, "title")]
    assert "".join("".join(texts).split()) == "".join("".join(paragraphs).split())
    assert all(0 < len(text) <= PASSAGE_LENGTH for text in texts)


@given(
    st.lists(
        st.lists(st.sampled_from(["river", "Rivers", "café", "the", "1,200"]), min_size=1),
        min_size=1,
    )
)
def test_lexical_scores_are_those_of_plain_bm25(documents):
    texts = ["x " + " ".join(words) for words in documents]
    stems, bm25 = stems_of(texts), BM25Index.of(texts)
    mean = sum(map(len, stems)) / len(stems)

    def weight(term, own):
        holders, count = sum(term in other for other in stems), own.count(term)
        idf = math.log(1 + (len(stems) - holders + 0.5) / (holders + 0.5))
        return idf * count / (count + 0.9 * (0.6 + 0.4 * len(own) / mean))

    plain = [weight("river", own) + weight("cafe", own) for own in stems]
    assert bm25.scores("the CAFE by a river") == pytest.approx(plain, rel=1e-4)


def test_an_index_comes_back_from_its_file_and_links_cells(folder, tmp_path):
    made = kenner.index(folder, output=tmp_path / "notes.index")
    opened = kenner.open_index(tmp_path / "notes.index")
    assert opened.sizes == {"files": 3, "passages": 2, "rows": 2, "images": 0}
    assert opened.chunks.equals(made.chunks) and np.array_equal(opened.vectors, made.vectors)
    assert (opened.bm25.weights != made.bm25.weights).nnz == 0
    ((row, column, target, _),) = opened.links.rows()
    assert (opened[row].cells[column], opened[target].title) == ("Ida Holm", "Ida Holm (manager)")
    vector = opened.vectors[1].astype(np.float32)
    assert opened.nearest(vector, 9).tolist() == np.argsort(-(opened.vectors[:2] @ vector)).tolist()


def test_dense_search_is_exact_within_a_kind_and_gives_ties_in_order(folder):
    (folder / "many.csv").write_text("Name,Size\n" + "".join(f"Lake,{n}\n" for n in range(20)))
    index, rng = kenner.index(folder), np.random.default_rng(0)
    vectors = rng.integers(-3, 4, index.vectors.shape).astype(np.float16)  # so that sums are exact
    rows = np.array(index.numbers["row"])
    vectors[rows[[5, 9]]] = vector = vectors[rows[2]]
    wanted = rows[np.argsort(-(vectors[rows].astype(float) @ vector), kind="stable")]
    index = replace(index, vectors=vectors)
    assert index.nearest(vector, 99, "row").tolist() == wanted.tolist()
    assert index.nearest(vector, 3, "row").tolist() == rows[[2, 5, 9]].tolist()
    assert index.nearest(vector, 3, "image").size == 0


def test_only_what_changed_is_read_and_encoded_again(folder, cli, monkeypatch):
    path, encoded, plain = folder / "notes.index", [], Encoder.vectors
    cli("index", folder, "-o", path)
    monkeypatch.setattr(
        Encoder, "vectors", lambda self, texts: encoded.extend(texts) or plain(self, texts)
    )
    (folder / "staff.csv").write_text(STAFF + "Una Lund,Legal,300\n")
    (folder / "river.txt").unlink()
    os.utime(folder / "ida.md", (0, 0))
    (report,) = cli("index", folder, "-o", path, "--json").lines
    assert [report[name] for name in ("read", "unchanged", "removed", "skipped")] == [1, 1, 1, {}]
    assert encoded == ["staff: Name is Una Lund; Team is Legal; Pay is 300."]
    assert kenner.open_index(path).chunks.equals(kenner.index(folder).chunks)


def test_what_cannot_be_read_is_named_and_skipped(folder, tmp_path, cli, monkeypatch):
    bad = {
        "old.txt": ("café".encode("cp1252"), "UTF-8"),
        "old.html": ("<p>café".encode("cp1252"), "UTF-8"),
        "cut.pdf": (pdf("Text")[:200], "damaged"),
        "scan.pdf": (pdf(""), "scan"),
        "cut.xlsx": (b"PK\x03\x04", "damaged"),
        "fake.png": (b"text", "not an image"),
        "bad.jsonl": (b'{"text": "a"}\n{oops', "line 2"),
        "empty.md": (b"", "no text"),
        "song.mp3": (b"ID3", "not read"),
        "huge.txt": (b"word " * 300_000, "limit"),
    }
    monkeypatch.setattr(files, "MOST_BYTES", 1 << 20)
    for name, (content, _) in bad.items():
        (folder / name).write_bytes(content)
    (folder / ".hidden.txt").write_text("Not to be read.")
    run = cli("index", folder, "-o", tmp_path / "notes.index", "--json")
    skipped = run.lines[0]["skipped"]
    assert run.lines[0]["files"] == 3 and len(skipped) == len(bad)
    for name, (_, cause) in bad.items():
        assert cause in skipped[str(folder / name)] and name in run.err


def test_a_mistake_changes_nothing(folder, tmp_path, cli, monkeypatch):
    path = tmp_path / "notes.index"
    cli("index", folder, "-o", path)
    before = path.read_bytes()
    (tmp_path / "empty").mkdir()
    monkeypatch.setattr(building, "MOST_CHUNKS", 3)
    for source, output, cause in (
        (folder, folder / "staff.csv", "outside that folder"),
        (folder, folder, "cannot write"),
        (tmp_path / "missing", path, "no such file"),
        (tmp_path / "empty", path, "no file could be read"),
        (folder, path, "limit"),
    ):
        run = cli("index", source, "-o", output)
        assert run.status == 2 and cause in run.err
    assert (path.read_bytes(), (folder / "staff.csv").read_text()) == (before, STAFF)


def test_a_newer_index_is_left_alone_and_a_damaged_one_is_made_again(folder, tmp_path, cli):
    replace(store.INDEX, format=99).write(tmp_path / "newer", {}, {})
    assert "Upgrade" in cli("index", folder, "-o", tmp_path / "newer").err
    store.INDEX.write(path := tmp_path / "damaged", {}, {"units": np.zeros(9, np.uint8)})
    assert "damaged" in cli("ask", path, "Where?").err
    assert cli("index", folder, "-o", path, "--json").lines[0]["read"] == 3


def test_a_missing_library_gives_the_install_command(folder, cli, monkeypatch):
    monkeypatch.setattr(
        "kenner.support.extras.find_spec", lambda name: None if name == "bm25s" else name
    )
    run = cli("index", folder, "-o", folder / "notes.index")
    assert run.status == 2 and 'pip install ".[text]"' in run.err
