import datetime

import numpy as np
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
     "%Y-%m-%d 02:00:00+02:00", "%m/%d/%Y 12:00 AM", " %Y-%m-%d ", "%d%b%Y", "%Y%m%dT000000Z",
     "%Y年%m月%d日", "%B %d, %Y at 12:00 AM", "%d.%m.%Y  00:00 Uhr", "%Y-%m-%d 00:00:00,000"],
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


def test_a_constant_column_does_not_hide_the_steps(tmp_path):
    (path := tmp_path / "train.txt").write_text(
        "".join(f"{n % 7}\t{n % 2}\t{n % 5 + 3}\t{n // 6 * 24}\t0\n" for n in range(24))
    )
    assert set(times_of(kenner.read(path))) == {"0", "24", "48", "72"}


def test_local_midnights_are_days_through_summer_time(tmp_path):
    times = [f"{day}T00:00:00+0{hours}:00" for day, hours in zip(ISO, "121", strict=True)]
    assert times_of(kenner.read(table(tmp_path, times))) == ISO


def test_times_of_day_keep_the_zone_that_they_share(tmp_path):
    times = [f"{day}T23:30:00-03:30" for day in ISO]
    assert times_of(kenner.read(table(tmp_path, times))) == times


def dated_rows(heads, tails, **more):
    days = np.datetime64("2020-01-01") + np.random.default_rng(0).integers(90, size=len(heads))
    ends = {"head": [f"h{n}" for n in heads], "tail": [f"t{n}" for n in tails]}
    return pl.DataFrame({**ends, "relation": "r", "date": days.astype(str), **more})


PAIRS = np.random.default_rng(1).permutation(900)[:300]


@pytest.mark.parametrize(
    ("rows", "are_events"),
    [
        (dated_rows(range(100), np.arange(100) % 7), False),  # one for each head
        (dated_rows(PAIRS // 30, PAIRS % 30), False),  # no pair recurs, though many could
        (dated_rows([0, 0, 1], [0, 1, 0], rating=[1.5, 4, 3]), False),
        (dated_rows([0, 1], [0, 0]).with_columns(date=pl.Series([1901, 1950])), False),
        (dated_rows([0, 0], [0, 0]).with_columns(date=pl.Series([1901, 1950])), True),
        (dated_rows(PAIRS % 20, PAIRS // 60), True),
        (dated_rows([0, 1], [0, 0], date=["1901-03-04", "1950-05-06"]), False),
        (dated_rows([0, 1, 2], [1, 2, 3]), True),  # too few to tell
    ],
)
def test_only_events_are_dated_unless_the_column_is_named(rows, are_events):
    graph = kenner.read(rows)
    assert bool(graph.time_kind) == are_events
    assert any("only qualify" in notice for notice in graph.notices) != are_events
    assert kenner.read(rows, time="date").time_kind


def test_dates_on_which_facts_recur_are_the_times_whatever_their_title():
    assert kenner.read(dated_rows(PAIRS % 5, PAIRS % 7).rename({"date": "Päivä"})).time_kind
    assert not kenner.read(dated_rows(range(50), range(50)).rename({"date": "Päivä"})).time_kind
