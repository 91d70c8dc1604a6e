import datetime

import openpyxl
import pandas as pd
import polars as pl
import pytest

import kenner

FACTS = [("a", "met", "b"), ("b", "met", "c"), ("a", "met", "b")]
DAYS = [datetime.date(2014, 1, 2), datetime.date(2014, 3, 4), datetime.date(2014, 12, 25)]
ISO = [day.isoformat() for day in DAYS]


def table(tmp_path, times, header="head,relation,tail,date", facts=FACTS):
    rows = [f'{",".join(fact)},"{time}"' for fact, time in zip(facts, times, strict=True)]
    (path := tmp_path / "facts.csv").write_text("\n".join([header, *rows]).lstrip())
    return path


def times_of(graph):
    return graph.to_frame()["time"].to_list()


@pytest.mark.parametrize(
    "header", ["head,relation,tail,date", "Subject,Predicate,Object,Event Date", ""]
)
@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y",
     "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y", "%Y-%m-%dT00:00:00Z",
     "%Y-%m-%d 02:00:00+02:00", "%m/%d/%Y 12:00 AM", " %Y-%m-%d "],
)  # fmt: skip
def test_a_date_reads_the_same_in_any_spelling(tmp_path, spelling, header):
    assert (
        times_of(kenner.read(table(tmp_path, [day.strftime(spelling) for day in DAYS], header)))
        == ISO
    )


@pytest.mark.parametrize(
    ("given", "header", "expected"),
    [
        (["20140102", "20140304", "20141225"], "h,r,t,date", ISO),
        (["41641", "41702", "41998"], "head,relation,tail,date", ISO),
        (["2nd Jan 2014", "March 4th, 2014", "25th of December 2014"], "", ISO),
        (
            ["2014-01", "3/2014", "Dec 2014"],
            "head,relation,tail,month",
            ["2014-01-01", "2014-03-01", "2014-12-01"],
        ),
        (
            ["2014-01-02 09:30", "2014-01-02T10:00:01.5", "2014-01-03"],
            "",
            ["2014-01-02T09:30:00", "2014-01-02T10:00:01", "2014-01-03"],
        ),
        (["2001", "1999.0", "2003"], "", ["1999", "2001", "2003"]),
        (["0", "24", "48"], "", ["0", "24", "48"]),
        (["7", "-1", "3"], "head,relation,tail,Time", ["-1", "3", "7"]),
    ],
)
def test_other_kinds_of_time(tmp_path, given, header, expected):
    assert times_of(kenner.read(table(tmp_path, given, header))) == expected


def test_typed_dates_in_frames_tuples_and_workbooks(tmp_path):
    rows = [(*fact, day) for fact, day in zip(FACTS, DAYS, strict=True)]
    columns = ["head", "relation", "tail", "when"]
    book = openpyxl.Workbook()
    for row in [("Meetings",), (), columns, *rows]:
        book.active.append(row)
    book.save(tmp_path / "facts.xlsx")
    frame = pl.DataFrame(rows, columns, orient="row")
    stamps = pd.DataFrame(rows, columns=columns).astype({"when": "datetime64[ns]"})
    for source in (rows, frame, frame.cast({"when": pl.Datetime}), stamps, tmp_path / "facts.xlsx"):
        assert times_of(kenner.read(source)) == ISO


@pytest.mark.parametrize("mark", "/.-")
def test_day_and_month_are_never_guessed(cli, tmp_path, mark):
    path = table(
        tmp_path, [text.replace("/", mark) for text in ("01/02/2014", "03/02/2014", "05/05/2014")]
    )
    run = cli("inspect", path)
    assert (run.status, "--date-order" in run.err) == (2, True)
    for order, first in (("dmy", "2014-02-01"), ("mdy", "2014-01-02")):
        assert cli("inspect", path, "--date-order", order, "--json").lines[0]["first_time"] == first
    assert cli("inspect", path, "--no-time", "--json").lines[0]["facts"] == 2


@pytest.mark.parametrize(
    ("given", "header"),
    [
        (["3", "1", "2"], ""),
        (["0.5", "0.9", "0.1"], ""),
        (ISO, "head,relation,tail,retrieved"),
        (["soon", "", "2014"], "head,relation,tail,when"),
    ],
)
def test_a_column_that_may_be_something_else_is_set_aside(tmp_path, given, header):
    graph = kenner.read(table(tmp_path, given, header))
    assert graph.time_kind is None
    assert "--time-column" in graph.notices[0]


def test_a_time_column_may_be_named_or_stand_anywhere(tmp_path):
    assert (
        times_of(
            kenner.read(table(tmp_path, ISO, "head,relation,tail,retrieved"), time="Retrieved")
        )
        == ISO
    )
    assert times_of(kenner.read(table(tmp_path, ["3", "1", "2"], ""), time=4)) == ["1", "2", "3"]
    frame = pl.DataFrame({"date": ISO, "source": ["a", "b", "a"], "target": ["b", "c", "b"]})
    assert kenner.read(frame).to_frame().row(0) == ("a", "related_to", "b", ISO[0])


def test_a_bad_time_is_named_with_its_row(tmp_path):
    path = table(
        tmp_path,
        ["2014-01-02"] * 19 + ["2014-02-30"],
        facts=[("a", "met", f"b{n}") for n in range(20)],
    )
    with pytest.raises(kenner.KennerError, match=r"line 21.*'2014-02-30' is not a date"):
        kenner.read(path)
    assert len(kenner.read(path, skip_bad_rows=True).events) == 19


def test_sources_must_agree_on_having_times_and_on_their_kind():
    dated = [(*fact, day) for fact, day in zip(FACTS, ISO, strict=True)]
    mixed = kenner.read(dated, [("c", "met", "d")])
    assert (mixed.time_kind, len(mixed.facts)) == (None, 3)
    assert "All times are set aside, because 1 facts have none." in mixed.notices
    with pytest.raises(kenner.KennerError, match="as dates and others as whole numbers"):
        kenner.read(dated, [("c", "met", "d", 2014)])
