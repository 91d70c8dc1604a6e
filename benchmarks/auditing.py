"""Whether `audit` finds wrong facts, and whether its probabilities hold."""

import csv

import planted_errors as planted
import polars as pl
from harness import ROLES, command, table
from scipy.stats import mannwhitneyu

import kenner
from kenner.demo import FOLDER

SHARE, SEEDS = 0.02, (0, 1, 2)
# The order and the probabilities of an audit do not depend on the method, so a quick one is fitted.
QUICK = {"method": "distmult", "settings": {"epochs": 1, "dimensions": 8}}


def audited(*sources, **options):
    return kenner.fit(*sources, **options, **QUICK).audit(top=10**9)


def figures(found, wrong, first=100):
    """A planted fact is found if it is listed, or its mirror is listed for it."""
    mirrored = wrong.rename({"head": "tail", "tail": "head"}).select(ROLES)
    unlisted = mirrored.filter(~is_among(wrong, found))
    is_wrong, doubt = is_among(found, pl.concat([wrong, unlisted])), 1 - found["probability"]
    return {
        "planted": wrong.height,
        "found": int(is_wrong[:first].sum()),
        "expected": doubt[:first].sum(),
        "estimated in all": doubt.sum(),
        "AUC": auc(found["score"].filter(~is_wrong), found["score"].filter(is_wrong)),
    }


def is_among(rows, others):
    known = set(others.select(ROLES).rows())
    return pl.Series([row in known for row in rows.select(ROLES).rows()])


def auc(higher, lower):
    return float(mannwhitneyu(higher, lower).statistic) / len(higher) / len(lower)


def planted_errors(bench):
    def hard_negatives(facts, _, seed):
        false = bench.facts("codex-s", "test_negatives")
        return planted.with_false(facts, false.sample(600, seed=seed))

    def any_tails(facts, share, seed):
        return planted.other_tails(facts, share, seed, evenly=True)

    def rows():
        for graph in ("codex-s", "hetionet-core"):
            facts = pl.concat(bench.facts(graph, part) for part in ("train", "valid"))
            ways = [planted.other_tails, any_tails, planted.bystanders, planted.conflated]
            for way in ways + [hard_negatives] * (graph == "codex-s"):
                for seed in SEEDS if way in (planted.other_tails, hard_negatives) else SEEDS[:1]:
                    dirty, wrong = way(facts, SHARE, seed)
                    found = audited(dirty, entities=bench.file(graph, "entities"))
                    yield {"graph": graph, "errors": way.__name__, **figures(found, wrong)}

    table("Planted errors among the first 100 of an audit", rows())


def northwind_orders(data):
    """As published, some addresses hold a comma that is not quoted."""
    with (data / "tables/northwind/orders.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    at, after = header.index("shipAddress"), header[::-1].index("shipAddress")
    mended = [[*row[:at], ",".join(row[at:-after]), *row[-after:]] for row in rows]
    return pl.DataFrame(mended, header, orient="row")


def changed_cells(bench):
    orders = northwind_orders(bench.graphs.parent)

    def row(seed):
        columns = "customerID", "shipCity", "shipCountry"
        dirty, wrong = planted.changed_cells(orders, columns, 30, seed)
        dirty.write_csv(path := bench.work / "orders.csv")
        found = audited(path).drop(ROLES).rename({f"{role}_label": role for role in ROLES})
        return figures(found, wrong, 50)

    table("Changed cells of Northwind's orders among the first 50 of an audit", map(row, SEEDS))


def clean_graphs(bench):
    releases = bench.graphs.parent / "releases"
    sources = {"demo": (FOLDER / "facts.tsv", FOLDER / "entities.tsv")}
    for name in ("codex-s", "hetionet-core"):
        sources[name] = bench.file(name, "train"), bench.file(name, "entities")
    for name in ("cell-ontology", "schemaorg", "attack"):
        sources[name] = releases / name / "before.tsv.gz", releases / name / "entities.tsv.gz"

    def row(name):
        chances = audited(sources[name][0], entities=sources[name][1])["probability"]
        return {"graph": name, "facts": len(chances), "under 0.5": int((chances < 0.5).sum())}

    table("Audits of graphs as they were published", map(row, sources))


def judged_beliefs(bench):
    folder = bench.graphs.parent / "cleaning/nell-judged"
    names = {"has_header": False, "new_columns": [*ROLES, "true"], "quote_char": None}
    judged = pl.read_csv(folder / "judged.tsv.gz", separator="\t", **names)
    found = audited(folder / "facts.tsv.gz").join(judged, ROLES, maintain_order="left")
    row = {
        "judged": found.height,
        "false": int((~found["true"]).sum()),
        "expected": (1 - found["probability"]).sum(),
        "false in the first 50": int((~found["true"][:50]).sum()),
        "AUC": auc(*(found.filter(true=own)["score"] for own in (True, False))),
    }
    table("Audit of NELL's beliefs", [row])


def audit_cost(bench):
    def row(graph):
        fitted = bench.standard(graph)
        run = command("audit", fitted.path, "--why")
        share = run.seconds / fitted.seconds
        return {"graph": graph, "seconds": run.seconds, "audit / fit": share, "GB": run.gigabytes}

    table("The cost of an audit", map(row, ("codex-s", "fb15k-237")))


PARTS = planted_errors, changed_cells, clean_graphs, judged_beliefs, audit_cost
