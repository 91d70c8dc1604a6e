"""`ltl check`: event logs, dated facts and deadlines."""

import random
import re
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from test_ltl import LETTERS, SEEDS, holds, random_formula

import kenner
from kenner.logic import check, parse, solve
from kenner.logic.finite import Clock, FiniteTraces
from kenner.logic.parsing import written
from kenner.support.errors import InputError

LOG = [
    ("A1", "ordered", "2026-11-02 09:00"),
    ("A2", "ordered", "2026-11-02 10:00"),
    ("A1", "shipped", "2026-11-05 09:00"),
    ("A3", "ordered", "2026-11-06 13:00"),
    ("A3", "shipped", "2026-11-10 10:00"),
    ("A4", "ordered", "2026-11-10 09:58"),
]
HEADER = ("order_id", "activity", "timestamp")
SHIPPED = "G (ordered -> F shipped)"
IN_TIME = "G (ordered -> F shipped within 3 days)"


def cases(source, formula=SHIPPED, **how):
    return check(source, formula, **how).breaches["entity"].to_list()


@settings(max_examples=150)
@given(SEEDS)
def test_histories_follow_the_definitions_on_finite_traces(seed):
    rng = random.Random(seed)
    formula = parse(random_formula(rng, rng.randint(1, 10)))
    words = [rng.choices(LETTERS, k=rng.randint(1, 5)) for _ in range(4)]
    atoms = {atom: np.array([letter[atom] for word in words for letter in word]) for atom in "ab"}
    ends = np.cumsum([len(word) for word in words])
    last = np.repeat(ends - 1, np.diff(ends, prepend=0))
    traces = FiniteTraces(formula, atoms, last, Clock(last, {}, rng.choice([0, np.inf])))
    blamed = {end for breach in traces.breaches() for end in last[breach.places]}
    assert [end - 1 not in blamed for end in ends] == [holds(formula, word) for word in words]
    assert parse(written(formula, formula.root)).nodes[-1].operator == formula.nodes[-1].operator


@given(SEEDS)
def test_deadlines_agree_with_a_plain_search(seed):
    rng = random.Random(seed)
    rows = [("x", "a", 0), ("x", "b", 1)]
    rows += [(rng.choice("xyz"), rng.choice("abc"), t) for t in rng.sample(range(2, 40), 20)]
    now = max(row[2] for row in rows)
    starts = [(case, time) for case, activity, time in rows if activity == "a"]
    met = {(c, t) for c, t in starts if any((c, "b", t + wait) in rows for wait in range(6))}

    def events(table):
        return {(case, int(time)) for case, time in table.select("entity", "time").rows()}

    report = check(rows, "G (a -> F b within 5)")
    assert events(report.events) == {(c, t) for c, t in set(starts) - met if t + 5 <= now}
    assert events(report.pending) == {(c, t) for c, t in set(starts) - met if t + 5 > now}
    assert events(check(rows, "G (a -> !F b within 5)").events) == met


def test_the_command_names_cases_events_and_deadlines(cli, tsv):
    path = tsv("orders.tsv", [HEADER, *LOG, ("A2", "ordered", "2026-11-03 10:00")])
    keys = ("entity", "happened", "line", "due", "came", "pending")
    assert [
        [line[key] for key in keys] for line in cli("ltl", "check", path, IN_TIME, "--json").lines
    ] == [
        ["A2", "ordered", 3, "2026-11-05T10:00:00", None, False],
        ["A3", "ordered", 5, "2026-11-09T13:00:00", "2026-11-10T10:00:00", False],
        ["A4", "ordered", 7, "2026-11-13T09:58:00", None, True],
    ]
    out = cli("ltl", "check", path, IN_TIME).out
    assert "break the formula: 2 of 4" in out
    assert "--all lists: 1" in out
    assert "F shipped within 3 days" in out
    assert len(cli("ltl", "check", path, IN_TIME, "--all", "--json").lines) == 4
    assert "Nearest: 'shipped'" in cli("ltl", "check", path, "F shiped").err


@pytest.mark.parametrize(
    "header",
    [
        None,
        HEADER,
        ("Case ID", "Activity", "Complete Timestamp", "Resource"),
        ("case:concept:name", "concept:name", "time:timestamp", "org:resource"),
        ("TicketNo", "Status", "changed_at", "customer_id"),
        ("Auftrag", "Was", "Wann", "Wer"),
        ("Bestelling", "Stap", "Moment"),
    ],
)
def test_a_log_is_read_under_the_headers_that_people_use(tsv, header):
    rows = [(*row, "Ann")[: len(header or row)] for row in LOG]
    rows = [header, *rows] if header else rows
    assert (
        cases(tsv("log.tsv", rows))
        == cases(tsv("mirror.tsv", [r[::-1] for r in rows]))
        == ["A2", "A4"]
    )


def test_frames_spellings_stages_and_a_separate_time_of_day():
    frame = pl.DataFrame(LOG, HEADER, orient="row")
    timestamp = pl.col("timestamp")
    dated = frame.with_columns(timestamp.str.to_datetime(), pl.col("activity").str.to_uppercase())
    apart = frame.with_columns(date=timestamp.str.head(10), time=timestamp.str.tail(5))
    staged = pl.concat([frame.with_columns(lifecycle=pl.lit(s)) for s in ("start", "complete")])
    millis = dated.with_columns(timestamp.dt.epoch("ms"))
    for own in (dated, apart.drop("timestamp"), staged, millis):
        assert check(own, IN_TIME).events["time"].to_list() == [
            "2026-11-02T10:00:00",
            "2026-11-06T13:00:00",
        ]


def test_an_unclear_column_is_asked_for():
    rows = [{"user_id": "u", "customer_id": c, "event": a, "time": t} for c, a, t in LOG]
    with pytest.raises(InputError, match="--case-column"):
        check(rows, SHIPPED)
    assert cases(rows, case="customer_id") == ["A2", "A4"]


def test_events_of_one_day_keep_the_order_of_their_rows():
    days = [("A", "ordered", 1), ("A", "paid", 1), ("A", "shipped", 2), ("A", "closed", 3)]
    rows = [(case, activity, f"2026-01-0{day}") for case, activity, day in days]
    rule = "ordered & !paid & X paid"
    assert cases(rows, rule) == cases(rows[::-1], rule) == []
    assert cases([rows[2], *rows[:2], rows[3]], "ordered & paid") == []


@pytest.mark.parametrize(
    ("ordered", "shipped", "deadline", "is_late"),
    [
        ("2026-01-31 09:00", "2026-02-28 09:00", "a month", False),
        ("2026-01-31 09:00", "2026-03-01 09:00", "1 month", True),
        ("2026-11-06 09:00", "2026-11-09 09:00", "one working day", False),
        ("2026-11-06 09:00", "2026-11-10 09:00", "1 business day", True),
        ("2026-11-06T09:00:00+02:00", "2026-11-06T09:00:00Z", "1.5h", True),
        ("2026-11-06T09:00:00.900", "2026-11-06T09:00:01.400", "0.5 seconds", False),
        ("11/25/2026 11:30 AM", "11/25/2026 1:00 PM", "90 minutes", False),
        (datetime(2026, 1, 1), datetime(2026, 1, 9), "1 week", True),
    ],
)
def test_a_deadline_follows_the_calendar(ordered, shipped, deadline, is_late):
    rows = [("A", "ordered", ordered), ("A", "shipped", shipped)]
    for rule in ("G (ordered -> shipped within {})", "ordered U shipped within {}"):
        assert cases(rows, rule.format(deadline)) == ["A"] * is_late


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("G (ordered -> F shipped) within 3 days", "not clear what the deadline limits"),
        ("G !shipped within 3 days", "not clear what the deadline limits"),
        ("F shipped within 3 fortnights", "is no deadline"),
        ("F shipped within 3", "give the deadline a unit"),
        ("F shipped within 2 hours", "no times of day"),
        ("F shipped within 999999 years", "limit"),
    ],
)
def test_a_deadline_that_cannot_be_checked_is_refused(formula, message):
    with pytest.raises(InputError, match=message):
        check([(*row[:2], row[2][:10]) for row in LOG], formula)


def test_a_bad_time_and_a_deadline_to_solve_are_refused():
    with pytest.raises(InputError, match=r"row 7.*2026-13-45"):
        check([*LOG, ("A5", "ordered", "2026-13-45 10:00")], SHIPPED)
    with pytest.raises(InputError, match="ltl check"):
        solve(IN_TIME)


ORDERS = [
    ("ann", "ordered", "lamp", "2024-01-01"),
    ("ann", "shipped", "lamp", "2024-01-03"),
    ("ann", "ordered", "desk", "2024-02-01"),
    ("ann", "paid for", "desk", "2024-02-02"),
    ("bob", "paid for", "rug", "2024-01-05"),
    ("bob", "shipped", "rug", "2024-01-06"),
    ("cat", "ordered", "vase", "2024-01-09"),
    ("cat", "shipped", "vase", "2024-01-09"),
]


@pytest.mark.parametrize(
    ("formula", "role", "expected"),
    [
        ("G (ordered -> F shipped)", "head", [("ann", "2024-02-01")]),
        ("G (!ordered | F shipped)", "tail", [("desk", "2024-02-01")]),
        ("!shipped W ordered", "head", [("bob", "2024-01-06")]),
        ('!F "paid for"', "head", [("bob", "2024-01-05"), ("ann", "2024-02-02")]),
        ("G (ordered -> X true)", "any", [("cat", "2024-01-09"), ("vase", "2024-01-09")]),
        ("F shipped", "head", []),
        ("G (ordered -> F shipped within 1 day)", "head", [("ann", "2024-01-01")]),
    ],
)
def test_check_lists_who_breaks_a_formula_and_when(formula, role, expected):
    assert check(ORDERS, formula, role=role).breaches.select("entity", "time").rows() == expected


def test_check_on_the_command_line(cli, tsv, tmp_path):
    path, model = tsv("orders.tsv", ORDERS), tmp_path / "m.kenner"
    kenner.fit(path, method="recurrency").save(model)
    for source in (path, model):
        (line,) = cli("ltl", "check", source, "G(ordered -> F shipped)", "--json").lines
        assert [*line.values()][:4] == ["ann", "ann", "2024-02-01", "ordered"]
    assert re.search(
        r"break the formula: 1 of 3", cli("ltl", "check", path, "G(ordered -> F shipped)").out
    )
    assert "Nearest: 'shipped'" in cli("ltl", "check", path, "F shiped").err
    assert "no times" in cli("ltl", "check", path, "F shipped", "--no-time").err
