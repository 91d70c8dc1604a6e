"""Forecasts on ICEWS14, and on generated yearly data in which most facts persist."""

import numpy as np
import polars as pl
from harness import ROLES, command, table

import kenner


def forecasts(bench, methods=("default", "recurrency", "xerte")):
    test = bench.file("icews14", "test")

    def row(method):
        is_default = method == "default"
        fitted = bench.standard("icews14") if is_default else bench.published("icews14", method)
        result = bench.evaluate(fitted, test)
        figures = {name: result[name] for name in ("mrr", "hits@1", "hits@10", "calibration_error")}
        multi_step = command("evaluate", fitted.path, test, "--multi-step").lines[0]["mrr"]
        figures |= {"multi-step mrr": multi_step, "CPU s": fitted.cpu_seconds}
        return {"method": method, **figures}

    table("Forecasts on ICEWS14", map(row, methods))


def yearly(bench):
    facts = careers(np.random.default_rng(0))
    earlier, test = facts.filter(pl.col("year") < 2018), facts.filter(pl.col("year") >= 2018)

    def row(method):
        result = kenner.fit(earlier, method=method).evaluate(test)
        return {"method": method, "mrr": result.mrr, "calibration_error": result.calibration_error}

    table(f"{facts.height:,} yearly facts", map(row, ("default", "recurrency")))


def careers(rng, people=1500, firms=120, cities=40):
    """Each year one person in ten changes firm, and then mostly moves to its city a year later."""
    firm, seat = rng.integers(firms, size=people), rng.integers(cities, size=firms)
    home, party, rows = seat[firm], rng.integers(6, size=people), []
    for year in range(2000, 2021):
        home = np.where(rng.random(people) < 0.7, seat[firm], home)
        firm = np.where(rng.random(people) < 0.1, rng.zipf(1.3, people) % firms, firm)
        party = np.where(rng.random(people) < 0.03, rng.integers(6, size=people), party)
        rows += [(f"firm{f}", "based_in", f"city{seat[f]}", year) for f in range(firms)]
        for p in np.flatnonzero(rng.random(people) < 0.95):
            ends = f"firm{firm[p]}", f"city{home[p]}", f"party{party[p]}"
            relations = "works_for", "lives_in", "votes_for"
            rows += [(f"p{p}", *fact, year) for fact in zip(relations, ends, strict=True)]
    return pl.DataFrame(rows, [*ROLES, "year"], orient="row")


def periods(bench):
    def row(name):
        facts = rounds(name, np.random.default_rng(0))
        cut = facts["time"].sort()[int(0.85 * facts.height)]
        earlier, test = facts.filter(pl.col("time") < cut), facts.filter(pl.col("time") >= cut)
        ours, baseline = (
            kenner.fit(earlier, method=method).evaluate(test)
            for method in ("default", "recurrency")
        )
        figures = {"mrr": ours.mrr, "calibration_error": ours.calibration_error}
        return {"timetable": name, "facts": facts.height, **figures, "recurrency mrr": baseline.mrr}

    table("Generated timetables", map(row, TIMETABLES))


def month_of(day):
    return day.astype("datetime64[M]")


# The unit of time, how many pass, and whether a van is due at its stop number 0, 1 or 2.
TIMETABLES = {
    "weekly": ("D", 140, lambda time, own: (time.astype(int) + own) % 7 == 0),
    "every third day": ("D", 90, lambda time, own: (time.astype(int) + own) % 3 == 0),
    "fortnightly": ("D", 200, lambda time, own: (time.astype(int) + own) % 14 == 0),
    "monthly": ("D", 540, lambda time, own: (time - month_of(time)).astype(int) == own % 28),
    "seasons": ("D", 1200, lambda time, own: (month_of(time).astype(int) // 4 + own) % 3 == 0),
    "hour of day": ("h", 24 * 25, lambda time, own: (time.astype(int) + own) % 24 == 0),
    "steps": ("", 200, lambda time, own: (time + own) % 11 == 0),
    "no period": ("D", 140, lambda time, own: np.random.default_rng(own).random(len(time)) < 0.2),
}


def rounds(name, rng, vans=10, towns=15):
    """Each van has three stops. One due visit in seven is skipped, and one in ten is added."""
    unit, length, is_due = TIMETABLES[name]
    times = np.arange(length) + (np.datetime64("2021-01-01", unit) if unit else 1)
    rows = []
    for van in range(vans):
        for stop, town in enumerate(rng.choice(towns, 3, replace=False)):
            due = times[is_due(times, 5 * van + stop) & (rng.random(length) < 6 / 7)]
            rows += [(van, town, time) for time in due]
            rows += [(van, rng.integers(towns), time) for time in rng.choice(times, len(due) // 10)]
    written = (lambda time: str(time.astype("datetime64[s]"))) if unit else int
    rows = [(f"van{van}", "visits", f"town{town}", written(time)) for van, town, time in rows]
    return pl.DataFrame(rows, [*ROLES, "time"], orient="row").unique(maintain_order=True)
