"""How well and how fast `kenner duplicates` finds them, beside Splink.

The part `splink` needs SPLINK_PYTHON to name an interpreter that has Splink.
"""

import os
import subprocess

import numpy as np
import planted_duplicates as planted
import polars as pl
from harness import HERE, command, table
from match_weights import reverb

import kenner
from kenner.curation.matching.groups import components
from kenner.curation.matching.names import normalised
from kenner.graph.facts import both_ways, pair_keys

SPLIT, SEEDS = ("codex-s", "hetionet-core"), range(10, 15)


def scored(graph, found, pairs):
    """The listed pairs by number, each with whether it is true."""
    ends = np.sort([graph.entities.numbers(found[end]) for end in ("entity", "other")], axis=0)
    truth = np.isin(pair_keys(*ends), pair_keys(*np.sort(pairs, axis=1).T))
    return found.with_columns(first=ends[0], second=ends[1], right=truth)


def figures(rows, n_true):
    said = rows.filter(pl.col("probability") >= 0.5)
    right = said["right"].sum()
    return {
        "F1": 2 * right / (said.height + n_true),
        "precision": right / max(said.height, 1),
        "expected": said["probability"].mean(),
        "recall": right / n_true,
    }


def splits(bench):
    def row(name, fewest):
        graph, parts, n_true = kenner.read(bench.graphs / name), [], 0
        for seed in SEEDS:
            doubled, pairs = planted.split(graph, 0.01, seed, fewest=fewest)
            parts.append(scored(doubled, kenner.duplicates(doubled), pairs))
            n_true += len(pairs)
        return {"graph": name, "fewest facts": fewest} | figures(pl.concat(parts), n_true)

    cases = ("codex-s", 4), ("hetionet-core", 4), ("hetionet-core", 10), ("hetionet-core", 20)
    table("1% of entities split in two", (row(*case) for case in cases))


def namesakes(bench):
    def row(name):
        graph, halves = planted.split(kenner.read(bench.graphs / name), 0.01, SEEDS[0])
        graph, pairs = planted.with_namesakes(graph, 200, SEEDS[0], spared=halves.ravel())
        over = scored(graph, kenner.duplicates(graph), pairs)["right"].sum()
        return {"graph": name, "share over 0.5": over / len(pairs)}

    table("200 entities given the label of another of their type", map(row, SPLIT))


def reverb45k(bench):
    graph, pairs, is_set_aside = reverb(bench.graphs.parent)
    rows = scored(graph, kenner.duplicates(graph, min_probability=0.05), pairs)

    def row(part, is_counted):
        own = rows.filter(is_counted[rows["first"]] & is_counted[rows["second"]])
        first = {"right of the first 1,000": own["right"].head(1000).mean()}
        return {"entities": part} | figures(own, is_counted[pairs].all(axis=1).sum()) | first

    parts = ("all", np.ones_like(is_set_aside)), ("not trained on", ~is_set_aside)
    table("ReVerb45K", (row(*part) for part in parts))


def _run_kenner(bench, graph, pairs):
    """From files, as a user would."""
    facts = bench.write("facts", graph.name(graph.known))
    types = pl.DataFrame(graph.typed, ["entity", "type"]).group_by("entity").first()
    types = pl.DataFrame(
        {
            "id": graph.entities.at(types["entity"].to_numpy()),
            "type": graph.types.at(types["type"].to_numpy()),
        }
    )
    described = graph.entities.table.join(types, on="id", how="left", maintain_order="left")
    described = described.select(column for column in described if column.count())
    entities = ["--entities", bench.write("entities", described)] if described.width > 1 else []
    run = command("duplicates", facts, *entities)
    return run, figures(scored(graph, pl.DataFrame(run.lines), pairs), len(pairs)), described


def many_entities(bench, sizes=(100_000, 1_000_000)):
    def row(size):
        run, found, _ = _run_kenner(bench, *planted.split(planted.people(size, 0), 0.01, 0))
        costs = {"seconds": run.seconds, "CPU s": run.cpu_seconds, "GB": run.gigabytes}
        return {"entities": size} | costs | found

    table("Generated people, 1% of them split", map(row, sizes))


def _run_splink(bench, graph, pairs, described, training):
    given = {key: described[key] for key in ("type", "description") if key in described}
    clusters = components(pairs, len(graph.entities))
    rows = pl.DataFrame({"name": normalised(graph.entities.shown), "cluster": clusters} | given)
    words = pl.col("name").str.split(" ")
    rows = rows.with_columns(words=words, sorted_words=words.list.sort().list.join(" "))
    edges = pl.DataFrame(both_ways(graph.known), ["unique_id", "relation", "neighbours"])
    neighbours = edges.group_by("unique_id").agg(pl.col("neighbours").unique())
    rows = rows.with_row_index("unique_id").join(neighbours, on="unique_id", how="left")
    files = bench.write("rows", rows), bench.work / "splink.parquet"
    script = HERE / "splink_peer.py", *files, str(len(pairs)), training
    began = os.times()
    subprocess.run([os.environ["SPLINK_PYTHON"], *script], check=True, capture_output=True)
    _, _, user, system, seconds = np.subtract(os.times(), began)
    first, second, chances = pl.read_parquet(files[1]).sort("match_probability", descending=True)
    ids = graph.entities.ids
    found = pl.DataFrame({"entity": ids[first], "other": ids[second], "probability": chances})
    return scored(graph, found, pairs), float(seconds), float(user + system)


def splink(bench):
    def cases():
        for name in SPLIT:
            yield name, *planted.split(kenner.read(bench.graphs / name), 0.01, SEEDS[0])
        yield "reverb45k", *reverb(bench.graphs.parent)[:2]
        yield "people", *planted.split(planted.people(30_000, 0), 0.01, 0)

    def row(name, graph, pairs):
        run, own, described = _run_kenner(bench, graph, pairs)
        found, seconds, cpu_seconds = _run_splink(bench, graph, pairs, described, "unlabelled")
        taught = _run_splink(bench, graph, pairs, described, "labelled")[0]["right"].to_numpy()
        at_each_cut = 2 * taught.cumsum() / (np.arange(len(taught)) + 1 + len(pairs))
        return {
            "graph": name,
            "F1": own["F1"],
            "Splink's": figures(found, len(pairs))["F1"],
            "with labels, at its best cut": float(at_each_cut.max(initial=0)),
            "seconds": run.seconds,
            "Splink's seconds": seconds,
            "CPU s": run.cpu_seconds,
            "Splink's CPU s": cpu_seconds,
        }

    table("Beside Splink", (row(*case) for case in cases()))


PARTS = splits, namesakes, reverb45k, many_entities, splink
