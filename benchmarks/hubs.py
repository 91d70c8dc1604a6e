"""What one very large hub costs."""

import numpy as np
import polars as pl
from harness import table

import kenner


def generate(people, rng):
    """About five facts a person. `works_in` follows a rule; `likes` has a long tail."""
    person, teams = np.arange(people), people // 20
    team, city = rng.integers(teams, size=people), rng.integers(teams // 20, size=teams)
    friend = (person + rng.integers(1, 50, people)) % people
    columns = [
        ("person", person, "member_of", "team", team),
        ("team", np.arange(teams), "based_in", "city", city),
        ("person", person, "works_in", "city", city[team]),
        ("person", person, "knows", "person", friend),
        *(
            ("person", person, "likes", "book", (teams * rng.random(people) ** 3).astype(int))
            for _ in range(2)
        ),
    ]
    return pl.concat(
        pl.DataFrame({"h": heads, "t": tails}).select(
            head=head_kind + pl.col("h").cast(str),
            relation=pl.lit(relation),
            tail=tail_kind + pl.col("t").cast(str),
        )
        for head_kind, heads, relation, tail_kind, tails in columns
    )


def _row(bench, name, facts, *options):
    test = facts.filter(relation="works_in").sample(300, seed=0)
    fitted = bench.fit(
        name, bench.write(name, facts.join(test, on=facts.columns, how="anti")), *options
    )
    model = kenner.load(fitted.path)
    return {
        "graph": name,
        "facts": len(model.graph.facts),
        "entities": len(model.graph.entities),
        "fit s": fitted.seconds,
        "GB": fitted.gigabytes,
        "mrr on the rule": model.evaluate(test).mrr,
    }


def hub(bench):
    rng = np.random.default_rng(0)
    facts = generate(10_000, rng)
    valid = facts.sample(10_000, seed=0)
    facts = facts.join(valid, on=facts.columns, how="anti")
    options = "--valid", bench.write("hub-valid", valid)
    half = facts["head"].unique().sort().sample(fraction=0.55, seed=0).to_frame()
    spokes = half.with_columns(relation=pl.lit("in"), tail=pl.lit("hub"))
    spread = spokes.with_columns(tail=pl.format("group{}", pl.int_range(pl.len()) // 10))
    cases = (("no-hub", spread), ("hub", spokes))
    table("A hub", (_row(bench, name, pl.concat([facts, more]), *options) for name, more in cases))
