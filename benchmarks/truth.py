"""Whether the one probability is true: on facts hidden at random, and on what curators added."""

import numpy as np
import polars as pl
from harness import ROLES, table

import kenner
from kenner.demo import FOLDER
from kenner.io.readers import read_facts

COMPLETE = ("demo", "umls", "kinship")
RELEASES = ("attack", "schemaorg", "cell-ontology", "hpo")
LISTED, A_TURN = 100, 25


def whole(bench, graph):
    """All its facts, and the options that go with them."""
    if graph == "demo":
        return read_facts(FOLDER / "facts.tsv").facts, ["--entities", FOLDER / "entities.tsv"]
    parts = [bench.facts(graph, part) for part in ("train", "valid", "test")]
    return pl.concat(parts).unique(maintain_order=True), []


def with_hidden(bench, graph, share, relation=None):
    """A model that lacks a share of the facts, or of one relation's; and those facts."""
    facts, options = whole(bench, graph)
    pool = np.flatnonzero(facts["relation"] == relation) if relation else np.arange(facts.height)
    is_hidden = np.zeros(facts.height, bool)
    is_hidden[np.random.default_rng(0).permutation(pool)[: round(share * len(pool))]] = True
    name = f"{graph}-{share}-{relation}"
    fitted = bench.fit(name, bench.write(name, facts.filter(~is_hidden)), *options)
    return kenner.load(fitted.path), facts.filter(is_hidden)


def is_among(rows, facts):
    true = set(facts.select(ROLES).rows())
    return np.array([fact in true for fact in rows.select(ROLES).rows()], bool)


def listing(model, hidden):
    found = model.suggest(top=max(LISTED, hidden.height))
    true, sure = is_among(found, hidden), found["probability"].to_numpy() >= 0.9
    return {
        "hidden": hidden.height,
        "estimated": int(model.gaps()["missing"].sum()),
        "rows": found.height,
        "sum of probabilities": found["probability"].sum(),
        "true": int(true.sum()),
        "at 0.9 or more": int(sure.sum()),
        "true of those": int((true & sure).sum()),
    }


def hidden_at_random(bench):
    rows = (
        {"graph": graph, "share": share} | listing(*with_hidden(bench, graph, share))
        for graph in COMPLETE
        for share in (0.0, 0.03, 0.25)
    )
    table("Suggestions on complete graphs with facts hidden at random", rows)


def hidden_in_one_relation(bench):
    def row(graph, relation):
        model, hidden = with_hidden(bench, graph, 0.25, relation)
        named = model.gaps().filter(completeness="incomplete")["relation"]
        return {"graph": graph, "relation": relation, "named": ", ".join(named)} | listing(
            model, hidden
        )

    cases = [("demo", own) for own in ("borders", "speaks", "pays_with", "lies_in")]
    cases += [("umls", "affects"), ("kinship", "term16")]
    table("With a quarter of one relation hidden", (row(*case) for case in cases))


def reviews(bench):
    """The first 100 suggestions are answered by what the curators added, 25 at a time."""

    def row(release):
        folder = bench.graphs.parent / "releases" / release
        entities, added = folder / "entities.tsv.gz", read_facts(folder / "added.tsv.gz").facts
        model = kenner.load(
            bench.fit(release, folder / "before.tsv.gz", "--entities", entities).path
        )
        first = model.suggest(top=LISTED)
        for _ in range(LISTED // A_TURN):
            found = model.suggest(top=A_TURN).select(ROLES)
            right, wrong = (found.filter(is_among(found, added) == own) for own in (True, False))
            model.update(*[right] * bool(right.height), false=wrong if wrong.height else None)
        later = model.suggest(top=LISTED)
        return {
            "release": release,
            "first 100: sum": first["probability"].sum(),
            "added of those": int(is_among(first, added).sum()),
            "next 100: sum": later["probability"].sum(),
            "added of these": int(is_among(later, added).sum()),
        }

    table("Suggestions before and after 100 decisions", map(row, RELEASES))


PARTS = (hidden_at_random, hidden_in_one_relation, reviews)
