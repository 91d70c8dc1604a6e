"""A PDF's tables give the rows that were written, however they are ruled."""

import pytest
from fpdf import FPDF

import kenner
from kenner.language.indexing.chunks import ROW
from kenner.language.indexing.pdf import read_pdf

HEADER = ["Name", "Team", "Home town", "Pay"]
TEAMS, TOWNS = ["Sales", "Legal", "Field service"], ["Oslo", "Rio de Janeiro"]
PROSE = "The staff were counted in March, and each of them belongs to one team only. " * 6
RULINGS = ["ALL", "HORIZONTAL_LINES", "NO_HORIZONTAL_LINES", "SINGLE_TOP_LINE"]


def staff(count):
    return [[f"Worker {n}", TEAMS[n % 3], TOWNS[n % 2], f"{1000 + 7 * n:,}"] for n in range(count)]


def written(path, *parts, **style):
    """Of paragraphs and tables."""
    document = FPDF()
    document.add_page()
    document.set_font("helvetica", size=10)
    for part in parts:
        if isinstance(part, str):
            document.multi_cell(0, 6, part, new_x="LMARGIN", new_y="NEXT")
        else:
            with document.table(part, padding=(0, 2), **style):
                pass
    document.output(path)
    return path


def rows_of(path):
    return [chunk for chunk in read_pdf(path, "report") if chunk.kind == ROW]


@pytest.mark.parametrize("ruling", RULINGS)
@pytest.mark.parametrize("align", ["LEFT", "CENTER", "RIGHT"])
def test_a_table_gives_its_rows(tmp_path, ruling, align):
    parts = PROSE, "Table 1: Staff", [HEADER, *staff(7)], PROSE
    rows = rows_of(written(tmp_path / "a.pdf", *parts, borders_layout=ruling, text_align=align))
    assert [row.cells for row in rows] == staff(7)
    assert {(row.title, row.place, *row.header) for row in rows} == {
        ("Table 1: Staff", "page 1", *HEADER)
    }


def test_a_wrapped_cell_stays_in_its_row(tmp_path):
    wordy = [
        [name, f"{team} and the care of older customers abroad", *rest]
        for name, team, *rest in staff(4)
    ]
    rows = rows_of(written(tmp_path / "a.pdf", [HEADER, *wordy], text_align="LEFT"))
    assert [row.cells for row in rows] == wordy


@pytest.mark.parametrize("repeats_header", [0, 1])
def test_a_table_goes_on_over_pages(tmp_path, repeats_header):
    rows = rows_of(
        written(tmp_path / "a.pdf", [HEADER, *staff(90)], repeat_headings=repeats_header)
    )
    assert [row.cells for row in rows] == staff(90)
    assert len({row.table for row in rows}) == 1 < len({row.place for row in rows})


def test_prose_parts_two_tables_and_is_in_neither(tmp_path):
    parts = [HEADER, *staff(3)], PROSE, [HEADER, *staff(2)], "Table 3: More", [HEADER, *staff(1)]
    assert [row.table for row in rows_of(written(tmp_path / "a.pdf", *parts))] == [1, 1, 1, 2, 2, 3]


def test_text_in_a_box_is_no_table(tmp_path):
    assert rows_of(written(tmp_path / "a.pdf", [["Note"], [PROSE], [PROSE]])) == []


def test_a_count_is_over_all_the_pages(tmp_path):
    index = kenner.index(written(tmp_path / "staff.pdf", "Table 1: Staff", [HEADER, *staff(90)]))
    assert kenner.ask(index, "How many of the staff are in the Legal team?").answer == "30"
