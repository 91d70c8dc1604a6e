"""New entities, attributes, and the cost of working with a fitted model."""

from dataclasses import replace

import numpy as np
from accuracy import LARGEST
from harness import command, table

import kenner
from kenner.graph.facts import distinct

FEW_ROUTES = 3


def new_entities(bench):
    def row(graph):
        fitted, updated = bench.standard(graph), bench.work / f"{graph}-updated.kenner"
        train, valid, test = (
            bench.file(graph, f"ind/{part}") for part in ("train", "valid", "test")
        )
        command("update", fitted.path, train, "-o", updated)
        (result,) = command("evaluate", updated, test, "--among", train, "--ignore", valid).lines
        return {"graph": graph, "mrr": result["mrr"], "hits@10": result["hits@10"]}

    graphs = (f"grail-{name}-v1" for name in ("fb237", "wn18rr", "nell"))
    table("A graph of new entities", map(row, graphs))


def attributes(bench):
    """Hide one route, both ways, from 500 small airports, and ask for it from their end."""
    whole = kenner.read(bench.wild / "air-routes")
    route = whole.relations.find("route")
    routes = np.random.default_rng(0).permutation(whole.facts[whole.facts[:, 1] == route])
    count = np.bincount(routes[:, 0], minlength=len(whole.entities))
    small = routes[(count[routes[:, 0]] <= FEW_ROUTES + 1) & (count[routes[:, 2]] > FEW_ROUTES + 1)]
    hidden = small[np.sort(np.unique(small[:, 0], return_index=True)[1])[:500]]
    rest = whole.retracting(distinct(hidden, hidden[:, ::-1]))
    rest = replace(rest, retracted=rest.retracted[:0])
    bare = replace(rest, typed=rest.typed[:0], attributes=rest.attributes.clear())

    def row(name, graph):
        model, ranks = kenner.fit(graph, minutes=2), []
        for head, relation, tail in whole.name(hidden).rows():
            answers = model.predict(head, relation, top=len(graph.entities))
            own = answers.filter(entity=tail)["score"].item()
            ranks.append((answers["score"] > own).sum() + ((answers["score"] == own).sum() + 1) / 2)
        reciprocal, left = 1 / np.array(ranks), count[hidden[:, 0]] - 1
        return {
            "attributes": name,
            "mrr": reciprocal.mean(),
            "no route left": reciprocal[left == 0].mean(),
            f"1 to {FEW_ROUTES} left": reciprocal[left > 0].mean(),
        }

    table(
        "Small airports in air-routes", (row(*case) for case in (("with", rest), ("without", bare)))
    )


def costs(bench):
    fitted, test = bench.standard(LARGEST), bench.facts(LARGEST, "test")
    new = bench.write("new", test.head(1000))
    update = command("update", fitted.path, new, "-o", bench.work / "updated.kenner")
    # No two rows share a question at either end, so nothing is saved by grouping them.
    rows = test.unique(["head", "relation"], keep="first", maintain_order=True)
    rows = rows.unique(["relation", "tail"], keep="first", maintain_order=True)
    start_up = command("score", fitted.path, bench.write("one-row", rows.head(1))).seconds
    row = {
        "update / fit": update.seconds / fitted.seconds,
        "score start-up s": start_up,
        "then test rows a second": _rate(fitted, bench.file(LARGEST, "test"), start_up),
        "or unrelated rows a second": _rate(fitted, bench.write("unrelated", rows), start_up),
    }
    table(f"Costs on {LARGEST}", [row])


def _rate(fitted, path, start_up):
    run = command("score", fitted.path, path)
    return len(run.lines) / (run.seconds - start_up)
