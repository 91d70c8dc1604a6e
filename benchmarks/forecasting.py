"""Forecasts on ICEWS14, and on generated yearly data in which most facts persist."""

import numpy as np
import polars as pl
from harness import ROLES, command, table

import kenner


def forecasts(bench):
    test, default = bench.file("icews14", "test"), bench.standard("icews14")
    fits = {"default": default} | {
        m: bench.published("icews14", m) for m in ("recurrency", "xerte")
    }

    def row(method):
        fitted = fits[method]
        result = bench.evaluate(fitted, test)
        figures = {name: result[name] for name in ("mrr", "hits@1", "hits@10", "calibration_error")}
        multi_step = command("evaluate", fitted.path, test, "--multi-step").lines[0]["mrr"]
        times = {"fit s": fitted.seconds, "CPU s": fitted.cpu_seconds}
        times["default / this"] = default.cpu_seconds / fitted.cpu_seconds
        return {"method": method, **figures, "multi-step mrr": multi_step, **times}

    table("Forecasts on ICEWS14", map(row, fits))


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
