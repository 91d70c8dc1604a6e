"""Forecasts follow the calendar where the facts do, and only there."""

from functools import cache

import numpy as np
import pytest

import kenner
from kenner.methods.ensemble.sources.history.cycles import Grain
from kenner.methods.ensemble.sources.history.periods import find_cycles
from kenner.methods.ensemble.sources.history.rhythms import PERIODS

MONDAY, JANUARY = np.datetime64("2024-01-01"), np.datetime64("2021-01")


def visits(times, stop_at, vans=8, kept=1.0, strays=0):
    """At its stop number `n`, van `v` visits town `v + n`. None is no stop."""
    rng = np.random.default_rng(0)
    rows = [
        (van, van + stop, time)
        for number, time in enumerate(times)
        for van in range(vans)
        if (stop := stop_at(number, time)) is not None and rng.random() < kept
    ]
    rows += [(rng.integers(vans), rng.integers(7), rng.choice(times)) for _ in range(strays)]
    return [(f"van{van}", "visits", f"town{town % 7}", str(time)) for van, town, time in rows]


def date_of(day):
    return int(str(day)[-2:])


# The facts; a time at which van0 is due at town3, and one at which it is not; the reason.
TIMETABLES = {
    "weekly": (
        visits(MONDAY + np.arange(84), lambda n, _: n % 7),
        ("2024-03-28", "2024-03-25"),
        "on each of the last 12 Thursdays (12 of its 12 times",
    ),
    "weekly, with noise and two weeks off": (
        visits(MONDAY + np.r_[:42, 56:112], lambda n, _: n % 7, kept=0.9, strays=60),
        ("2024-05-02", "2024-05-03"),
        "of the last 12 Thursdays",
    ),
    "every third day": (
        visits(MONDAY + np.arange(90), lambda n, _: None if n % 3 else 3),
        ("2024-04-03", "2024-04-01"),
        "each of the last 12 cycles of 3 days",
    ),
    "fortnightly": (
        visits(MONDAY + np.arange(0, 210, 7), lambda n, _: 3 * (n % 2)),
        ("2024-08-05", "2024-07-29"),
        "each of the last 12 alternate Mondays",
    ),
    "monthly": (
        visits(MONDAY + np.arange(456), lambda _, day: {1: 0, 22: 3}.get(date_of(day))),
        ("2025-04-22", "2025-04-21"),
        "on the 22nd of each of the last 12 months",
    ),
    "the month's end": (
        visits(MONDAY + np.arange(400), lambda _, day: 3 if date_of(day + 1) == 1 else None, 20),
        ("2025-02-28", "2025-03-28"),
        "on the last day of each of the last 12 months",
    ),
    "seasons": (
        visits(JANUARY + np.arange(36), lambda n, _: n % 12 // 3),
        ("2024-11", "2024-02"),
        "in November of each of the last 3 years",
    ),
    "hour of day": (
        visits(
            MONDAY + np.arange(480).astype("m8[h]") + np.timedelta64(0, "m"),
            lambda n, _: {9: 0, 15: 3}.get(n % 24),
        ),
        ("2024-01-21 15:00", "2024-01-21 09:00"),
        "between 15:00 and 16:00 on each of the last 12 days",
    ),
    "Unix seconds": (
        visits(1_704_096_000 + 86_400 * np.arange(42), lambda n, _: n % 7),  # from a Monday, 8:00
        (1_707_984_000, 1_707_724_800),
        "each of the last 6 Thursdays",
    ),
    "steps": (
        visits(np.arange(60), lambda n, _: n % 5),
        (63, 61),
        "each of the last 12 cycles of 5 steps",
    ),
}


@cache
def fitted(name):
    return kenner.fit(TIMETABLES[name][0], options=kenner.ReadOptions(time=4))


@pytest.mark.parametrize("name", TIMETABLES)
def test_a_fact_is_likely_only_when_it_is_due_and_the_reason_says_why(name):
    _, (due, other), words = TIMETABLES[name]
    first = fitted(name).predict("van0", "visits", time=due, why=True).row(0, named=True)
    assert first["entity"] == "town3"
    assert first["probability"] > 0.6
    assert words in " ".join(own["text"] for own in first["reasons"] if own["kind"] == "period")
    answers = fitted(name).predict("van0", "visits", time=other, why=True, top=20)
    undue = answers.filter(entity="town3").row(0, named=True)
    assert undue["probability"] < 0.1
    assert "period" not in [reason["kind"] for reason in undue["reasons"]]


def test_each_fact_may_keep_a_gap_of_its_own():
    rng = np.random.default_rng(0)
    facts = [
        (f"pump{gap}", "needs", "oil", str(MONDAY - age))
        for gap in range(12, 36)
        for age in np.cumsum(gap + rng.integers(-1, 2, size=400 // gap)) - gap
    ]
    model = kenner.fit(facts)
    early, due = (model.explain("pump20", "needs", "oil", time=str(MONDAY + n)) for n in (8, 20))
    assert early.probability < 0.03 < 0.15 < due.probability
    assert "about every 20 days" in due.reasons[0].text


def test_the_next_time_is_one_at_which_something_is_due():
    working_days = visits(MONDAY + np.arange(54), lambda n, _: 0 if n % 7 < 5 else None)
    assert kenner.fit(working_days).time() == "2024-02-26"
    assert fitted("the month's end").time() == "2025-02-28"


def test_periods_are_saved_and_later_facts_never_change_a_forecast(tmp_path):
    fitted("weekly").save(tmp_path / "weekly.kenner")
    model, asked = kenner.load(tmp_path / "weekly.kenner"), {"time": "2024-03-28", "top": 20}
    model.update([(f"van{n}", "visits", f"town{n}x", f"2024-03-{28 + n}") for n in range(3)])
    before, after = (own.predict("van0", "visits", **asked) for own in (fitted("weekly"), model))
    assert before["entity"].equals(after["entity"])
    np.testing.assert_allclose(before["probability"], after["probability"], rtol=1e-6)


def test_a_saved_period_that_is_out_of_range_is_refused():
    saved = PERIODS.dump(fitted("weekly").method.periods).contents
    saved["facts"]["day"][0]["period"] = 0
    with pytest.raises(ValueError, match="out of range"):
        PERIODS.load(saved)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["even", "bursts", "the same few days", "growing"])
def test_no_period_is_found_in_random_times(kind, seed):
    rng = np.random.default_rng(seed)
    days = {
        "even": lambda: rng.integers(400, size=(30, 60)),
        "bursts": lambda: rng.integers(900, size=(90, 3)).repeat(10, axis=1) + np.arange(30) % 10,
        "the same few days": lambda: np.tile(rng.integers(200, size=12), (200, 1)),
        "growing": lambda: (900 * rng.random((30, 60)) ** 0.3).astype(int),
    }[kind]()
    keys, times = (
        np.arange(len(days)).repeat(days.shape[1]),
        Grain.DAY.starts(np.sort(days).ravel()),
    )
    assert find_cycles(keys, times, [Grain.DAY, Grain.MONTH]) == {Grain.DAY: []}


def test_a_graph_without_periods_is_forecast_without_the_calendar():
    rng = np.random.default_rng(0)
    model = kenner.fit(visits(MONDAY + np.arange(60), lambda n, _: rng.integers(3), kept=0.7))
    assert model.method.periods is None
    answers = model.predict("van0", "visits", why=True)
    assert answers["probability"].max() < 0.5
    assert "period" not in [reason["kind"] for own in answers["reasons"] for reason in own]
